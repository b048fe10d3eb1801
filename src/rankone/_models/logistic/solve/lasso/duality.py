"""A proven bound on `objective − optimum`. docs/methods.md derives it.

Any class probabilities q that balance the intercepts give a lower bound on the optimum. Those that a
proximal Newton step predicts meet the L1 constraints already, so their gap is of second order.
"""

from dataclasses import dataclass

import numpy as np

from rankone._core import row_losses
from rankone._core.matrix.lazy import over_rows, row_wise
from rankone._core.types import Array
from rankone._models.logistic.solve.lasso.problem import Lasso, by_class, by_score
from rankone._models.logistic.solve.problem import Point, Problem


@dataclass(frozen=True)
class DualPoint:
    """Class probabilities q, as a point of the dual problem.

    `responses` are cost·(q − label) for each score, and `divergence` bounds Σ cost·KL(q ‖ p).
    """

    responses: Array
    divergence: float


def dual_point(lasso: Lasso, point: Point, step: Array | None = None, model_proba: Array | None = None) -> DualPoint:
    """The dual point after a `step`, by the curvature at `model_proba`, and one more that balances the intercepts."""
    loss, proba = lasso.loss, row_losses.probabilities(point.scores)
    slopes, basis, change = _slopes(loss, point.scores), row_losses.contrasts(loss.n_classes), 0.0 * proba
    if step is not None and model_proba is not None:
        change = _probability_change(model_proba, lasso.matrix.dot(by_score(step)))
    balanced = True
    if loss.free_intercept:
        pairs, imbalance = _intercept_sums(loss.costs, proba, slopes, change)
        np.fill_diagonal(pairs, 0.0)
        values, vectors = np.linalg.eigh(basis.T @ (np.diag(pairs.sum(axis=1)) - pairs) @ basis)
        if balanced := bool(values[0] > 1e-13 * values[-1] and values[0] > 1e-290):
            change = change - _probability_change(proba, (vectors @ (imbalance @ vectors / values))[:, None])
    fall, spread = _change_sizes(loss.costs, proba, change)
    divergence = (1 + fall) / 2 * spread if balanced and fall <= 1 else np.inf
    return DualPoint(slopes + loss.costs * (basis.T @ change), divergence)


@row_wise
def _slopes(loss: Problem, scores: Array) -> Array:
    return row_losses.loss_and_slope(scores, loss.labels)[1] * loss.costs


@over_rows()
def _intercept_sums(costs: Array, proba: Array, slopes: Array, change: Array) -> tuple[Array, Array]:
    return (proba * costs) @ proba.T, slopes.sum(axis=1) + row_losses.contrasts(len(proba)).T @ (change @ costs)


def _worst_and_total(one: tuple[float, float], other: tuple[float, float]) -> tuple[float, float]:
    return np.maximum(one[0], other[0]), one[1] + other[1]


@over_rows(_worst_and_total)
def _change_sizes(costs: Array, proba: Array, change: Array) -> tuple[float, float]:
    """The largest relative fall of a probability, and Σ cost·change²/p."""
    relative = np.divide(change, proba, out=np.zeros_like(change), where=change != 0)
    return max(0.0, -float(relative.min())), float((relative * change).sum(axis=0) @ costs)


@row_wise
def _probability_change(proba: Array, score_change: Array) -> Array:
    if len(proba) == 2:
        return np.array([[-1.0], [1.0]]) * (proba[0] * proba[1] * score_change)
    return proba * row_losses.centred_change(proba, np.broadcast_to(score_change, (len(proba) - 1, proba.shape[1])))


@over_rows()
def correlations_of(lasso: Lasso, responses: Array) -> Array:
    """Aᵀr, the loss's gradient with q in place of p, for one dual point's responses or a stack of them."""
    flat = lasso.matrix.rmatvec(responses.reshape(-1, responses.shape[-1]))
    return by_class(flat.reshape(*responses.shape[:-1], -1))


def gap(lasso: Lasso, weights: Array, objective: float, divergence: float, correlations: Array, noise: Array) -> float:
    """The duality gap. Correlations above l1 are paid for through l2, or else shrink the whole dual point."""
    excess = np.maximum(np.abs(correlations) - noise - lasso.l1, 0) * lasso.penalised
    slack = divergence + float(lasso.penalty(weights) + np.vdot(weights * lasso.penalised, correlations))
    worst = float(excess.max())
    shrunk = (lasso.l1 * slack + worst * objective) / (lasso.l1 + worst)
    paid = slack + float(np.vdot(excess, excess)) / (2 * lasso.l2) if lasso.l2 else np.inf
    return max(float(np.fmin.reduce([shrunk, paid, objective])), 0.0)
