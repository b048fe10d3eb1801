"""The logistic problem, and its derivatives.

    minimise  Σᵢ costsᵢ · loss(W·aᵢ, labelsᵢ)  +  ½ Σⱼ penaltyⱼ · ‖W[:, j]‖²

The aᵢ are the rows of the matrix, W is (classes − 1, width), and a cost is C times a row's weight.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from rankone._core import row_losses
from rankone._core.matrix.base import BLOCK_CELLS, Matrix
from rankone._core.matrix.lazy import over_rows, parts_of
from rankone._core.matrix.threads import blocks, parallel_sum
from rankone._core.matrix.whitener import Whitener, stacked, triangular_factor, whiten
from rankone._core.types import Array
from rankone._models.logistic.solve.fused import can_fuse, fused_pass

# A Gram matrix multiplies so many times faster than a pass, which waits on memory.
GRAM_SPEEDUP = 25


@dataclass(frozen=True)
class Point:
    """Weights, and what one pass over the data says about them."""

    weights: Array
    scores: Array
    objective: float
    gradient: Array

    @property
    def parts(self) -> Any:
        return parts_of([self.scores])


@dataclass(frozen=True)
class Problem:
    """A logistic problem. `free_intercept` says that the last column is all ones and has no penalty.

    Partitioned rows may come with a `sample` in this process that stands for them. It decides only the speed.
    """

    matrix: Matrix
    labels: Array
    costs: Array
    penalty: Array
    n_classes: int
    free_intercept: bool
    sample: Problem | None = field(default=None, kw_only=True)

    def __getstate__(self) -> dict[str, Any]:
        # A problem travels with every pass, and the workers have no use for the sample.
        return vars(self) | {"sample": None}

    @property
    def parts(self) -> Any:
        """The partitions, if the rows are in some. Labels, costs and scores are then `RowValues`."""
        return self.matrix.parts

    @cached_property
    @over_rows()
    def class_totals(self) -> Array:
        return np.bincount(self.labels, self.costs, self.n_classes)

    @cached_property
    @over_rows(min)
    def least_cost(self) -> float:
        return float(self.costs.min())

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_classes - 1, self.matrix.width

    @property
    def n_unknowns(self) -> int:
        return (self.n_classes - 1) * self.matrix.width

    @property
    def passes_per_hessian(self) -> float:
        """Roughly how many passes over the rows take as long as one Hessian."""
        return (self.n_classes - 1) * self.matrix.gram_cost / max(self.matrix.pass_cost, 1) / GRAM_SPEEDUP

    @cached_property
    def is_penalised(self) -> bool:
        return bool(self.penalty.any())

    def take(self, rows: Array, costs: Array) -> Problem:
        return replace(self, matrix=self.matrix.take(rows), labels=self.labels[rows], costs=costs)

    def without(self, rows: Array) -> tuple[Problem, Array]:
        """The problem of the other rows and of their classes, and a mask of those classes."""
        kept = np.delete(np.arange(self.matrix.n_rows), rows)
        rest, present = self.take(kept, self.costs[kept]), np.bincount(self.labels[kept], minlength=self.n_classes) > 0
        return replace(rest, labels=(np.cumsum(present) - 1)[rest.labels], n_classes=int(present.sum())), present

    def columns(self, index: Array) -> Problem:
        """The problem on some columns. A free intercept must be the last of them."""
        return replace(self, matrix=self.matrix.columns(index), penalty=self.penalty[index])

    def null_weights(self) -> Array:
        """The best weights that ignore the columns."""
        weights = np.zeros(self.shape)
        totals = self.class_totals
        if self.free_intercept and totals.all():
            weights[:, -1] = row_losses.scores_of(np.log(totals / totals.sum()))
        return weights

    def evaluate(self, weights: Array) -> Point:
        if self.parts is None:
            loss, gradient, scores = self._one_pass(weights)
        else:
            (loss, gradient), scores = self._loss_and_gradient(weights), self.matrix.dot(weights)
        shrinkage = self.penalty * weights
        return Point(weights, scores, float(loss + np.vdot(shrinkage, weights) / 2), gradient + shrinkage)

    @over_rows()
    def _loss_and_gradient(self, weights: Array) -> tuple[float, Array]:
        return self._one_pass(weights)[:2]

    def _one_pass(self, weights: Array) -> tuple[float, Array, Array]:
        if can_fuse(self.matrix, self.n_classes):
            return fused_pass(self.matrix, weights, self.labels, self.costs)
        scores = np.empty((len(weights), self.matrix.n_rows))
        losses = np.empty(self.matrix.n_rows)

        def respond(block: slice, block_scores: Array) -> Array:
            scores[:, block] = block_scores
            losses[block], slopes = row_losses.loss_and_slope(block_scores, self.labels[block])
            slopes *= self.costs[block]
            return slopes

        gradient = self.matrix.fused_product(weights, respond)
        return float(np.sum(losses * self.costs)), gradient, scores

    def hessian(self, proba: Array) -> Array:
        """The Hessian over the flattened weights, where the classes have these probabilities."""
        hessian = self._loss_hessian(proba)
        hessian.flat[:: len(hessian) + 1] += self._ridge
        return hessian

    @cached_property
    def _ridge(self) -> Array:
        return np.concatenate([self.penalty] * (self.n_classes - 1))

    @over_rows()
    def _loss_hessian(self, proba: Array) -> Array:
        if self.n_classes == 2:
            return self.matrix.gram(self.costs * proba[0] * proba[1])
        return self._softmax_hessian(proba)

    def _softmax_hessian(self, proba: Array) -> Array:
        classes, width = self.n_classes, self.matrix.width
        pairs = self._pair_grams(proba)
        # A class's own block is minus the sum of the others, which avoids the cancellation in p − p².
        for k in range(classes):
            pairs[k, :, k] = 0.0
            pairs[k, :, k] = -pairs[k].sum(axis=1)
        basis = row_losses.contrasts(classes)
        half = (-basis.T @ pairs.reshape(classes, -1)).reshape(-1, classes, width)
        return np.matmul(basis.T, half).reshape(self.n_unknowns, self.n_unknowns)

    def _pair_grams(self, proba: Array) -> Array:
        """Σ cost·pₖ·pₗ·aaᵀ for every two classes k ≠ l, as (k, width, l, width)."""
        classes, width = self.n_classes, self.matrix.width
        roots = (proba * np.sqrt(self.costs)).T
        # Products of vanishing probabilities are subnormal, and those slow a processor a hundredfold.
        roots[roots < 1e-100 * roots.max(initial=0)] = 0.0
        if self.matrix.gram_cost < self.matrix.n_rows * width**2:
            pairs = np.empty((classes, width, classes, width))
            for one, other in combinations(range(classes), 2):
                pairs[one, :, other] = pairs[other, :, one] = self.matrix.gram(roots[:, one] * roots[:, other])
            return pairs

        def visit(block: slice) -> Array:
            spread = (roots[block, :, None] * self.matrix.rows(block)[:, None, :]).reshape(-1, classes * width)
            return spread.T @ spread

        size = max(512, BLOCK_CELLS // (classes * width))
        return parallel_sum(visit, blocks(self.matrix.n_rows, size)).reshape(classes, width, classes, width)

    def whitener(self, proba: Array) -> Whitener:
        """The inverse factor of the Hessian."""

        def roots() -> list[Array]:
            return [self._loss_factor(proba), np.diag(np.sqrt(self._ridge))]

        return whiten(self.hessian(proba), roots)

    @over_rows(stacked)
    def _loss_factor(self, proba: Array) -> Array:
        def roots_of(block: slice) -> Array:
            rows = self.matrix.rows(block) * np.sqrt(self.costs[block, None])
            roots = row_losses.curvature_roots(proba[:, block])
            return (roots[..., None] * rows[:, None, None, :]).reshape(-1, self.n_unknowns)

        size = max(4 * self.matrix.width, BLOCK_CELLS // (self.n_unknowns * (self.n_classes - 1)))
        return triangular_factor(map(roots_of, blocks(self.matrix.n_rows, size)))
