"""Checks on the priors, means and covariances that a caller gives to a Gaussian model."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp

from rankone._core.types import Array
from rankone._models.gaussian.covariance import Covariance


class TooFewRowsError(ValueError):
    """The settings are sound, but need more labelled rows than there are."""


def finite_array(name: str, values: Any) -> Array:
    try:
        array = np.array(values, dtype=np.float64)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be a rectangular array of numbers.") from None
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must hold no NaN or infinity.")
    return array


def checked_priors(priors: ArrayLike, n_classes: int) -> Array:
    shares = finite_array("priors", priors)
    # Each may have been rounded to three places.
    if shares.ndim != 1 or (shares < 0).any() or abs(shares.sum() - 1) > 5e-4 * min(shares.size, 100):
        raise ValueError(f"priors must be a list of numbers, none negative, that sum to 1; got {shares.tolist()}.")
    if len(shares) != n_classes:
        error = TooFewRowsError if len(shares) > n_classes else ValueError
        raise error(f"priors has {len(shares)} entries, but there are {n_classes} classes.")
    return shares / shares.sum()


def checked_log_priors(priors: ArrayLike | None, log_priors: ArrayLike | None, n_classes: int) -> Array:
    if log_priors is None:
        with np.errstate(divide="ignore"):
            return np.log(np.full(n_classes, 1 / n_classes) if priors is None else checked_priors(priors, n_classes))
    if priors is not None:
        raise ValueError("Give priors or log_priors, not both.")
    logs = np.array(log_priors, dtype=np.float64)
    if logs.shape != (n_classes,) or not np.isfinite(logs.max()):
        raise ValueError(f"log_priors must be {n_classes} numbers or -inf, some of them finite; got {logs.tolist()}.")
    logs -= logs.max()
    return logs - logsumexp(logs)


def checked_covariances(given: ArrayLike, kind: str | None, classes: Array, width: int) -> tuple[str, list[Covariance]]:
    """Give the kind of covariance, and one for each class or one for all."""
    values = finite_array("covariances", given)
    shapes = {"tied": (width, width), "full": (len(classes), width, width), "diag": (len(classes), width)}
    # Variances are never guessed from the shape: with as many classes as columns, they look like one matrix.
    read_as = kind or ("full" if values.ndim == 3 else "tied")
    if values.shape != shapes[read_as]:
        raise ValueError(
            f"covariances has shape {values.shape}. Give {shapes['tied']} for one shared matrix, {shapes['full']} "
            f"for one a class, or {shapes['diag']} with covariance='diag' for each class's variances."
        )
    if read_as == "tied" or (kind is None and (values == values[0]).all()):
        return "tied", [checked_covariance(values.reshape(-1, width, width)[0], "The covariance")]
    names = [f"The covariance of class {name!r}" for name in classes.tolist()]
    return read_as, list(map(checked_covariance, values, names))


def checked_covariance(values: Array, name: str) -> Covariance:
    variances = values if values.ndim == 1 else values.diagonal()
    if not (variances > 0).all():
        raise ValueError(
            f"{name} is not positive definite: column {variances.argmin()} has the variance {variances.min():g}."
        )
    if values.ndim == 2 and (np.abs(values - values.T) > 1e-8 * np.outer(*[np.sqrt(variances)] * 2)).any():
        raise ValueError(f"{name} is not symmetric. If its rows are each class's variances, pass covariance='diag'.")
    if (covariance := Covariance.regular((values + values.T) / 2, 1.0)) is None:
        raise ValueError(f"{name} is not positive definite: some combination of columns has no variance, or less.")
    return covariance
