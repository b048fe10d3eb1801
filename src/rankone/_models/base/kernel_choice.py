"""From an estimator's `kernel`, `gamma`, `degree` and `coef0` to a kernel."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import issparse

from rankone import kernels
from rankone._core import inputs
from rankone._core.matrix.threads import blocks
from rankone._core.types import Array, Stored

NAMES = ["linear", "poly", "rbf", "laplace", "additive", "delta", "precomputed"]
_BY_DISTANCE = {"rbf": kernels.RBF, "laplace": kernels.Laplace, "additive": kernels.Additive}
WITH_GAMMA = [*_BY_DISTANCE, "poly"]


def resolve_kernel(model: Any, variance: Callable[[], float], width: int) -> kernels.Kernel | None:
    """Make the kernel that a model's settings name, or None if X is the Gram matrix.

    `variance` gives that of the cells, for gamma="scale".
    """
    if isinstance(model.kernel, kernels.Kernel):
        return model.kernel.__sklearn_clone__()  # type: ignore[no-any-return]
    if callable(model.kernel):
        return kernels.Function(model.kernel)
    inputs.require_choice("kernel", model.kernel, NAMES)
    if model.kernel not in WITH_GAMMA:
        return {"linear": kernels.Linear(), "delta": kernels.Delta()}.get(model.kernel)
    gamma = _gamma(model, variance, width)
    if model.kernel == "poly":
        return kernels.Polynomial(model.degree, gamma, model.coef0)
    return _BY_DISTANCE[model.kernel](gamma)


def kernel_on(model: Any, X: Stored, weights: Array) -> Any:
    return resolve_kernel(model, partial(cell_variance, X, weights), X.shape[1])


def _gamma(model: Any, variance: Callable[[], float], width: int) -> float:
    if not isinstance(model.gamma, str):
        inputs.require_number("gamma", model.gamma, minimum=0, inclusive=False)
        return float(model.gamma)
    inputs.require_choice("gamma", model.gamma, ["scale", "auto"])
    spread = variance() if model.gamma == "scale" else 1.0
    if not spread > 0:
        return 1.0
    # Each kernel's exponent is then about 1 between two typical rows.
    spread = spread**0.5 if model.kernel in ("laplace", "additive") else spread
    return 1 / (spread * (1 if model.kernel == "additive" else width))


def cell_mean(X: Stored, weights: Array) -> float:
    return float(weights @ X.sum(axis=1, dtype=np.float64) / (weights.sum() * X.shape[1]))


def cell_variance(X: Stored, weights: Array) -> float:
    """Give the variance of all the cells, with each row counted as often as its weight says."""
    mean = cell_mean(X, weights)
    if issparse(X):
        counts = np.diff(X.indptr)
        squares = np.repeat(weights, counts) @ (X.data - mean) ** 2 + weights @ (X.shape[1] - counts) * mean**2
    else:
        parts = blocks(len(X), 100_000 // X.shape[1])
        deviations = ((X[block] - np.float64(mean), weights[block]) for block in parts)
        squares = sum(share @ np.vecdot(part, part) for part, share in deviations)
    return float(squares / (weights.sum() * X.shape[1]))
