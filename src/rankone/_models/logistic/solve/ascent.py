"""Gradient ascent and stochastic gradient ascent on the log-posterior, which is minus the objective over C.

    gradient:    W ← shrink(W + rate · Σᵢ weightᵢ·(labelᵢ − pᵢ)·aᵢᵀ, 1)
    stochastic:  W ← shrink(W + rate · weightᵢ·(labelᵢ − pᵢ)·aᵢᵀ, 1/n), for each row of a fresh shuffle

This is the proximal gradient method, and its stochastic form with a reshuffle at each epoch.
`shrink` applies that share of the prior: it takes rate·share·l2·W/C off the old W, and then moves each
weight by rate·share·l1/C towards zero, and no further. W has a row for each class, or one for two.
"""

from dataclasses import dataclass

import numpy as np

from rankone._core.types import Array, Stored
from rankone._models.logistic.solve.epoch import stochastic_epoch
from rankone._models.logistic.solve.lasso.problem import Lasso, by_class, by_score
from rankone._models.logistic.solve.problem import Point

# A fit has diverged if it stays this many times worse than no weights at all, for so many epochs without a new best.
LOST_RATIO, LOST_EPOCHS = 2.0, 50


@dataclass(frozen=True)
class Schedule:
    """The learning rates and the stopping rule of an ascent.

    Epoch t, counted from `first_epoch`, has the rate `rate`/(1 + `decay`·t). A `seed` makes it stochastic.

    `n_rows` share the prior, which in a stream is more than are at hand.
    """

    rate: float | None
    decay: float
    step_tol: float
    max_epochs: int
    seed: int | None
    n_rows: int
    first_epoch: int = 0


@dataclass(frozen=True)
class AscentResult:
    """The end of an ascent. `history` has each epoch's objective, mean loss, rate and relative step."""

    point: Point
    history: Array
    settled: bool


def ascend(lasso: Lasso, X: Stored, C: float, weights: Array, schedule: Schedule) -> AscentResult:
    """Run the epochs from `weights`. `lasso` has the costs C·weight, and its matrix is X, with no centre."""
    loss, share = lasso.loss, lasso.matrix.n_rows / schedule.n_rows
    first_rate = schedule.rate or _default_rate(lasso, C, schedule)
    history: list[tuple[float, ...]] = []
    point, settled = None if schedule.seed is not None else _evaluate(lasso, weights), False
    lost, best, n_lost = LOST_RATIO * loss.costs.sum() * np.log(loss.n_classes), np.inf, 0
    X = np.ascontiguousarray(X) if isinstance(X, np.ndarray) and schedule.seed is not None else X
    while len(history) < schedule.max_epochs and not settled:
        epoch, before = schedule.first_epoch + len(history), weights
        rate = first_rate / (1 + schedule.decay * epoch) / C
        if schedule.seed is not None:
            order = np.random.default_rng([schedule.seed, epoch]).permutation(lasso.matrix.n_rows)
            weights = stochastic_epoch(lasso, X, weights, order, rate, rate / schedule.n_rows)
        elif point is not None:
            moved = weights - rate * (point.gradient + share * lasso.l2 * lasso.penalised * weights)
            weights = np.sign(moved) * np.maximum(np.abs(moved) - rate * share * lasso.l1 * lasso.penalised, 0) + 0.0
        point = _evaluate(lasso, weights)
        moved_by, size = np.linalg.norm(weights - before), np.linalg.norm(weights)
        mean_loss = (point.objective - lasso.penalty(weights)) / loss.costs.sum()
        history.append((point.objective, float(mean_loss), rate * C, float(moved_by / size) if size else 0.0))
        settled = bool(moved_by < schedule.step_tol * size or not moved_by)
        n_lost, best = (n_lost + 1) * (point.objective > max(lost, best)), min(best, point.objective)
        if not np.isfinite(point.objective) or n_lost >= LOST_EPOCHS:
            break
    point = point or _evaluate(lasso, weights)
    # One batch of a stream, or the first epochs at the default rate, may well fit badly.
    judged = bool(history) and schedule.first_epoch == 0 and (schedule.rate is not None and share == 1)
    if not np.isfinite(point.objective) or (judged and point.objective > lost * (1 if len(history) > 1 else 10)):
        raise ValueError(
            f"The ascent diverged at learning_rate={first_rate:.3g}: by epoch {len(history)} the objective rose from "
            f"{lost / LOST_RATIO:.4g} to {point.objective:.4g}. Lower learning_rate, or scale the columns."
        )
    return AscentResult(point, np.array(history).reshape(-1, 4), settled)


def _evaluate(lasso: Lasso, weights: Array) -> Point:
    """The whole objective, and the gradient of the loss alone."""
    point = lasso.loss.evaluate(by_score(weights))
    return Point(weights, point.scores, point.objective + float(lasso.penalty(weights)), by_class(point.gradient))


def _default_rate(lasso: Lasso, C: float, schedule: Schedule) -> float:
    matrix, weights, prior = lasso.matrix, lasso.loss.costs / C, lasso.l2 * lasso.penalised.any() / C
    if schedule.seed is not None:
        some = matrix.take(np.arange(0, matrix.n_rows, matrix.n_rows // 2000 + 1))
        typical_norm = np.sqrt(some.column_squares(np.ones(some.n_rows)).sum() / some.n_rows) or 1.0
        # A larger step would let the prior overshoot zero within an epoch.
        return float(min(0.1 / (np.sqrt(schedule.n_rows) * typical_norm * weights.mean()), 1 / (prior + 1e-300)))
    # One over the largest curvature, by the power method. Any rate under twice that converges.
    direction, largest = np.random.default_rng(0).standard_normal((1, matrix.width)), 0.0
    for _ in range(20):
        direction = matrix.fused_product(
            direction / np.linalg.norm(direction), lambda block, scores: weights[block] * scores
        )
        if not (largest := float(np.linalg.norm(direction))):
            break
    return 1 / (largest / (4 if lasso.loss.n_classes == 2 else 2) + prior or 1.0)
