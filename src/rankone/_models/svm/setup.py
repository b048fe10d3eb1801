"""An SVC's settings and data, as one two-class problem for each pair of classes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import issparse

from rankone import kernels
from rankone._core import inputs
from rankone._core.labels import Labels, encode_labels
from rankone._core.matrix.design import centre_of, centred, design_matrix
from rankone._core.types import Array, Stored
from rankone._models.base.kernel_choice import kernel_on
from rankone._models.svm.solve.choose import SvmOptions, SvmRows
from rankone._models.svm.solve.gram import Gram
from rankone._models.svm.solve.pairs import Pairs
from rankone.kernels._base import is_gram_matrix
from rankone.kernels._factor import CHECKED_ROWS
from rankone.kernels._products import products_against

# The most features for which a kernel other than the linear one is solved through its map.
SMALL_MAP = 300
WIDEST_LINEAR = 3000


@dataclass(frozen=True)
class Setup:
    """`kernel` is None if X is the Gram matrix. `rows` covers all of X, less `centre` if there is one."""

    kernel: kernels.Kernel | None
    labels: Labels
    rows: SvmRows
    centre: Array | None
    pairs: Pairs
    effort: SvmOptions


def set_up(svc: Any, X: Array, y: Array, weights: Array) -> Setup:
    inputs.require_number("C", svc.C, minimum=0, inclusive=False, infinite=True)
    inputs.require_number("tol", svc.tol, minimum=0, inclusive=False)
    inputs.require_number("cache_size", svc.cache_size, minimum=0, inclusive=False)
    inputs.require_count("max_iter", svc.max_iter, minimum=-1)
    inputs.require_flags(svc, "fit_intercept", "probability", "warm_start")
    labels = encode_labels(y, weights, svc.class_weight)
    kernel = kernel_on(svc, X, weights)
    weighted = np.flatnonzero(labels.weights)
    rows, centre = _rows(kernel, X, weighted, len(weighted) * 2 / len(labels.classes), svc.fit_intercept)
    if kernel is None or not kernel.is_surely_a_kernel():
        points = rows.gram.points[weighted[:: len(weighted) // CHECKED_ROWS + 1]]
        if not is_gram_matrix(rows.gram.against(points)(points)):
            raise ValueError(
                "The kernel is not symmetric and positive semi-definite on these rows, so no fit can be proved optimal."
            )
    costs = np.zeros(len(y))
    costs[weighted] = np.maximum(svc.C * labels.weights[weighted], np.finfo(float).smallest_subnormal)
    pairs = Pairs.of(labels.codes, costs, len(labels.classes), bool(svc.fit_intercept))
    effort = SvmOptions(svc.tol, None if svc.max_iter < 0 else svc.max_iter, svc.cache_size * 2**20)
    return Setup(kernel, labels, rows, centre, pairs, effort)


def _rows(
    kernel: kernels.Kernel | None, X: Stored, weighted: Array, pair_size: float, fit_intercept: bool
) -> tuple[SvmRows, Array | None]:
    if kernel is None:
        if X.shape[0] != X.shape[1]:
            raise ValueError(f"With kernel='precomputed', X must be a square matrix; got the shape {X.shape}.")
        return SvmRows(Gram.of_matrix(X), None), None
    size = kernel.map_size(X)
    linear = isinstance(kernel, kernels.Linear)
    explicit = (
        size is not None and size < pair_size and size <= (WIDEST_LINEAR if linear else SMALL_MAP * (not issparse(X)))
    )
    if not (linear or explicit):
        return SvmRows(Gram(*kernel.among(X.astype(np.float64, copy=False))), None), None
    features = X if linear else kernel.mapped(X.astype(np.float64, copy=False))
    # A free intercept absorbs a shift of the features, and their products then lose no digits to it.
    centre = centre_of(features[weighted[:: len(weighted) // 1000 + 1]]) if fit_intercept else np.zeros(size or 0)

    def against(columns: Array) -> Any:
        products = products_against(centred(columns, centre))
        return lambda rows: products(centred(rows, centre))

    matrix = design_matrix(features, ones=fit_intercept, centre=centre) if explicit else None
    return SvmRows(Gram(features, against), matrix), centre
