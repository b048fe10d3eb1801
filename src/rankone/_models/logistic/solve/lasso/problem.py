"""The L1 problem, and the derivatives of its smooth part."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rankone._core import row_losses
from rankone._core.matrix.base import Matrix
from rankone._core.matrix.lazy import over_rows, row_wise
from rankone._core.types import EPS, Array
from rankone._models.logistic.solve.class_hessian import class_hessian
from rankone._models.logistic.solve.problem import Point, Problem

# Rounding below this share of l1 is ignored, which only weakens a proof.
NEGLIGIBLE_NOISE = 1e-10


@dataclass(frozen=True)
class Lasso:
    """An L1 or elastic-net problem. `loss` has no penalty of its own. `penalised` masks the columns."""

    loss: Problem
    l1: float
    l2: float
    penalised: Array
    known_lengths: Array | None = None

    @classmethod
    def of(cls, problem: Problem, l1_ratio: float) -> Lasso:
        """An L2 problem with the share `l1_ratio` of its penalty moved to L1."""
        loss = replace(problem, penalty=np.zeros(problem.matrix.width))
        return cls(loss, float(l1_ratio), 1.0 - l1_ratio, problem.penalty > 0)

    @property
    def parts(self) -> Any:
        return self.loss.parts

    @cached_property
    def lengths(self) -> Array:
        """The columns' norms."""
        if self.known_lengths is not None:
            return self.known_lengths
        return np.sqrt(self.matrix.column_squares(self.matrix.ones()))

    def weakened(self, factor: float) -> Lasso:
        """The problem with its penalty divided by `factor`."""
        return Lasso(self.loss, self.l1 / factor, self.l2 / factor, self.penalised, self.lengths)

    @property
    def matrix(self) -> Matrix:
        return self.loss.matrix

    @property
    def shape(self) -> tuple[int, int]:
        return (1 if self.loss.n_classes == 2 else self.loss.n_classes), self.matrix.width

    def columns(self, index: Array) -> Lasso:
        return Lasso(self.loss.columns(index), self.l1, self.l2, self.penalised[index], self.lengths[index])

    def free_entries(self) -> Array:
        """A mask of the intercepts. Only their differences matter, so the first class's stays as it is."""
        free = np.tile(~self.penalised, (self.shape[0], 1))
        free[: int(len(free) > 1)] = False
        return free

    def null_weights(self) -> Array:
        return by_class(self.loss.null_weights())

    def penalty(self, weights: Array) -> Array:
        """The penalty of one W, or of a stack of them."""
        sizes = np.abs(weights) * self.penalised
        return (sizes * (self.l1 + self.l2 / 2 * sizes)).sum(axis=(-2, -1))

    def evaluate(self, weights: Array) -> Point:
        """The whole objective, and the gradient of its smooth part."""
        point = self.loss.evaluate(by_score(weights))
        gradient = by_class(point.gradient) + self.l2 * self.penalised * weights
        return Point(weights, point.scores, point.objective + float(self.penalty(weights)), gradient)

    def noise(self, responses: Array) -> Array:
        """Each column's allowance for the rounding in `responses · A`."""
        if 4 * EPS * np.sqrt(_sum_of_squares(responses)) * self.lengths.max() <= NEGLIGIBLE_NOISE * self.l1:
            return np.zeros(self.matrix.width)
        return 4 * EPS * np.sqrt(self.matrix.n_rows * self.matrix.column_squares(_row_squares(responses)))

    def hessian(self, proba: Array, costs: Array, entries: Array) -> Array:
        """The Hessian of the smooth part, among some entries in rising order."""
        hessian = self._loss_hessian(proba, costs, entries)
        hessian.flat[:: len(hessian) + 1] += self.l2 * self.penalised[entries % self.matrix.width]
        return hessian

    @over_rows()
    def _loss_hessian(self, proba: Array, costs: Array, entries: Array) -> Array:
        classes, columns = np.divmod(entries, self.matrix.width)
        used, places = (columns, columns) if len(proba) == 2 else np.unique(columns, return_inverse=True)
        matrix = self.matrix if len(used) == self.matrix.width else self.matrix.columns(used)
        if len(proba) == 2:
            return matrix.gram(costs * proba[0] * proba[1])
        return class_hessian(matrix, proba, costs, classes, places)


@over_rows()
def _sum_of_squares(responses: Array) -> float:
    return float(np.vdot(responses, responses))


@row_wise
def _row_squares(responses: Array) -> Array:
    return np.square(responses).sum(axis=0)


def by_score(weights: Array) -> Array:
    """Weights for each class, on the last axis but one, as weights for each free score."""
    return weights if weights.shape[-2] == 1 else row_losses.contrasts(weights.shape[-2]).T @ weights


def by_class(weights: Array) -> Array:
    """Weights for each free score, as weights for each class. It also maps a gradient."""
    return weights if weights.shape[-2] == 1 else row_losses.contrasts(weights.shape[-2] + 1) @ weights


def norm_change(weights: Array, step: Array) -> Array:
    """|w + d| − |w|, which keeps the digits of a small d."""
    moved = weights + step
    return np.where(moved * weights > 0, np.sign(weights) * step, np.abs(moved) - np.abs(weights))


def settle_ties(lasso: Lasso, weights: Array) -> Array:
    """The weights, shifted under pure L1 to zero each column's median. A shared shift changes no probability."""
    n_classes = weights.shape[-2]
    if n_classes == 1 or lasso.l2:
        return weights
    return weights - np.sort(weights, axis=-2)[..., (n_classes - 1) // 2, None, :] * lasso.penalised
