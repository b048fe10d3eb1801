"""Unpenalised linear, logistic and softmax fits with their standard errors: plain, or by the sandwich formula."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.special import log_softmax

from rankone._core.matrix.dense import DenseMatrix
from rankone._core.matrix.threads import blocks, own_threads, parallel_sum
from rankone._core.types import Array
from rankone._models.logistic.solve.class_hessian import class_hessian

MOST_STEPS = 40
# On standardised columns, log-odds with a larger standard error than this are on their way to infinity.
RUNAWAY = 100.0


@dataclass(frozen=True)
class Inference:
    """`weights` and their `errors` are (scores, columns), where a score is the amount, or a class against the first.

    An error is NaN for a weight that the rows leave open, or that has no finite best value.
    """

    weights: Array
    errors: Array
    rank: int


def infer(X: Array, y: Array, n_classes: int, weights: Array, units: Array | None, start: Array) -> Inference:
    """X has a column of ones. Weights are counts, unless there are `units`, which are then the independent draws."""
    with own_threads():
        fitted, hessian, misses = _softmax(X, y, weights, start) if n_classes else _least_squares(X, y, weights)
        rank = X.shape[1] - (unspanned := null_space(X)).shape[1]
        inverse = _inverse(hessian)
        if units is None:
            freedom = weights.sum() - rank
            noise = 1.0 if n_classes else weights @ misses[0] ** 2 / freedom if freedom > 0 else np.nan
            variances = noise * inverse.diagonal()
        else:
            pulls = np.array(
                [np.bincount(units, weighted_misses * column) for weighted_misses in misses * weights for column in X.T]
            )
            count = len(np.unique(units))
            n_rows = len(y)
            # Stata's and statsmodels' correction for a small sample.
            factor = (
                count / (count - 1) * (n_rows - 1) / (n_rows - rank * len(fitted))
                if count > 1 and n_rows > rank * len(fitted)
                else np.nan
            )
            variances = factor * np.square(inverse @ pulls).sum(axis=1)
    errors = np.sqrt(variances).reshape(fitted.shape)
    is_lost = np.square(unspanned).sum(axis=1) > 1e-8
    if n_classes:
        is_lost = is_lost | (inverse.diagonal().reshape(fitted.shape) * weights.mean() > RUNAWAY**2)
    return Inference(fitted, np.where(is_lost, np.nan, errors), rank)


def null_space(X: Array) -> Array:
    """Find the directions, as columns, along which the weights can move and change no score."""
    spreads, axes = np.linalg.eigh(X.T @ X)
    return axes[:, ~(spreads > 1e-10 * spreads[-1])]


def _least_squares(X: Array, y: Array, weights: Array) -> tuple[Array, Array, Array]:
    hessian = _gram(X, weights)
    fitted = np.zeros(X.shape[1])
    inverse = _inverse(hessian)
    # The second step mends the rounding of the first.
    for _ in range(2):
        fitted += inverse @ ((weights * (y - X @ fitted)) @ X)
    return fitted[None], hessian, (y - X @ fitted)[None]


def _softmax(X: Array, y: Array, weights: Array, start: Array) -> tuple[Array, Array, Array]:
    """Fit a softmax model by Newton's method.

    If the classes are wholly separated, no weight has a best value, and the Hessian tends to 0.
    """

    def logs(fitted: Array) -> Array:
        return log_softmax(np.vstack([np.zeros(len(y)), fitted @ X.T]), axis=0)

    fitted, at_label = start, (y, np.arange(len(y)))
    current = logs(fitted)
    for _ in range(MOST_STEPS):
        proba = np.exp(current)
        misses = (y == np.arange(1, len(current))[:, None]) - proba[1:]
        if (current[at_label] > np.log(0.5 + 1e-9))[weights > 0].all():
            return fitted, np.zeros((fitted.size, fitted.size)), misses
        hessian = _softmax_hessian(X, proba, weights)
        gradient = (misses * weights @ X).ravel()
        step = _solve(hessian, gradient).reshape(fitted.shape)
        if (decrement := step.ravel() @ gradient) < 1e-14 * weights.mean():
            break
        # So near the optimum, the likelihood's own rounding could refuse a good step.
        while weights @ (trial := logs(fitted + step))[at_label] < weights @ current[at_label] and decrement > 1e-6:
            step = step / 2
            decrement = decrement / 2
        fitted = fitted + step
        current = trial
    return fitted, hessian, misses


def _softmax_hessian(X: Array, proba: Array, weights: Array) -> Array:
    """Give the Hessian in the weights of every class but the first."""
    if len(proba) == 2:
        return _gram(X, weights * proba[0] * proba[1])
    classes, columns = np.divmod(np.arange(X.shape[1], len(proba) * X.shape[1]), X.shape[1])
    return class_hessian(DenseMatrix(X), proba, weights, classes, columns)


def _solve(hessian: Array, gradient: Array) -> Array:
    """Solve for a Newton step, with a trace of ridge as in `_inverse`, which is far slower."""
    lower, failed = lapack.dpotrf(hessian + 1e-13 * hessian.trace() * np.eye(len(hessian)), lower=True)
    return _inverse(hessian) @ gradient if failed else lapack.dpotrs(lower, gradient, lower=True)[0]


def _gram(X: Array, weights: Array) -> Array:
    return parallel_sum(lambda rows: (X[rows].T * weights[rows]) @ X[rows], blocks(len(X), 8192))


def _inverse(hessian: Array) -> Array:
    """Invert a Hessian with a trace of ridge, so that a direction with no curvature shows as a vast variance."""
    spreads, axes = np.linalg.eigh(hessian)
    return (axes / np.maximum(spreads, max(1e-13 * spreads[-1], 1e-100))) @ axes.T
