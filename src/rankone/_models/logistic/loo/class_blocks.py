"""Bring batches of held-out softmax problems to their optima, where the Hessian is too large to factor whole.

With weights for each class, the Hessian is one block for each class, less a term of rank one for each row. Woodbury's
identity inverts it from the blocks and one matrix of rows by rows, and L-BFGS goes on from that inverse. Nothing here
is a proof: `unfactored.py` checks each point, and goes on from it if need be.

A batch's weights are (problems, classes, width), and its scores (problems, classes, rows).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rankone._core import row_losses
from rankone._core.matrix import factors
from rankone._core.matrix.threads import parallel_sum, stop_if_abandoned
from rankone._core.types import Array
from rankone._models.logistic.loo.unfactored import hessian_floor
from rankone._models.logistic.solve.problem import Problem

# The blocks hold at most so many cells, and the rows' matrix has at most this order.
MOST_CELLS = 1e8
MOST_ROWS = 4000
# Fewer problems than this do not repay the inverse.
FEWEST_PROBLEMS = 16
BATCH_CELLS = 2_000_000
MAX_STEPS = 30
MEMORY = 6
# Gradients are updated in float32, and worked out afresh in float64 each time that they have fallen by this factor.
FLOAT32_FALL = 3e-5
# A free intercept gets this share of its curvature as a penalty. Without any, their shared shift would be singular.
INTERCEPT_RIDGE = 1e-3

# Changes of the weights and of the gradients, and one over their inner products.
History = list[tuple[Array, Array, Array]]


class InverseHessian:
    """The inverse of the Hessian at these probabilities, in float32."""

    def __init__(self, rows: Array, costs: Array, penalty: Array, proba: Array) -> None:
        n_classes, width = len(proba), len(penalty)
        self.rows = rows.astype(np.float32)
        self._pulls = (np.sqrt(costs) * proba).clip(1e-18).astype(np.float32)
        self._blocks = np.empty((n_classes, width, width), np.float32)

        def invert_block(code: int) -> Array:
            weighted = rows * np.sqrt(costs * proba[code])[:, None]
            block = weighted.T @ weighted
            block.flat[:: width + 1] += np.where(penalty > 0, penalty, INTERCEPT_RIDGE * block.diagonal())
            root = np.tril(factors.invert_lower(factors.factor(block.T)))
            self._blocks[code] = root.T @ root
            whitened = (weighted * np.sqrt(proba[code])[:, None]) @ root.T
            return whitened @ whitened.T

        capacitance = np.eye(len(rows)) - parallel_sum(invert_block, range(n_classes))
        self._core = factors.mirrored(factors.invert_factored(factors.factor(capacitance.T))).astype(np.float32)

    def _by_blocks(self, vectors: Array) -> Array:
        solved = np.empty_like(vectors)
        np.matmul(vectors.transpose(1, 0, 2), self._blocks, out=solved.transpose(1, 0, 2))
        return solved

    def times(self, vectors: Array) -> Array:
        solved = self._by_blocks(vectors)
        scores = _stack_times(solved, self.rows.T)
        shares = np.einsum("pkn,kn->pn", scores, self._pulls) @ self._core
        np.multiply(shares[:, None], self._pulls, out=scores)
        solved += self._by_blocks(_stack_times(scores, self.rows))
        # A shift that all the classes share changes no probability.
        solved -= solved.mean(axis=1, keepdims=True)
        return solved


@dataclass(frozen=True)
class ClassBlocks:
    """A problem's dense `rows`, its `optimum` as weights for each class, and its derivatives there.

    A gradient times `scales` has the length that a proof depends on.
    """

    problem: Problem
    rows: Array
    optimum: Array
    gradient: Array
    inverse: InverseHessian
    scales: Array

    @classmethod
    def of(cls, problem: Problem, weights: Array, n_problems: int) -> Self | None:
        """Invert the Hessian at the optimum; None if that would not pay for so many problems, or cannot be done."""
        matrix = problem.matrix
        is_small = problem.n_classes * matrix.width**2 <= MOST_CELLS and matrix.n_rows <= MOST_ROWS
        if problem.n_classes == 2 or matrix.is_sparse or n_problems < FEWEST_PROBLEMS or not is_small:
            return None
        rows = matrix.rows(slice(None))
        point = problem.evaluate(weights)
        proba = row_losses.probabilities(point.scores)
        try:
            inverse = InverseHessian(rows, problem.costs, problem.penalty, proba)
        except np.linalg.LinAlgError:
            return None
        optimum, gradient = row_losses.logits_of(weights), row_losses.logits_of(point.gradient)
        return cls(problem, rows, optimum, gradient, inverse, 1 / np.sqrt(hessian_floor(problem, proba)))

    @property
    def batch_size(self) -> int:
        return max(1, BATCH_CELLS // (self.problem.n_classes * max(self.rows.shape)))

    def optima_without(self, left_out: list[Array], tol: float) -> Array:
        """Give weights for each set of rows that is left out, at which its logits should be proved within `tol`."""
        costs = np.tile(self.problem.costs, (len(left_out), 1))
        for problem_costs, rows in zip(costs, left_out, strict=True):
            problem_costs[rows] = 0.0
        goal = 0.5 * tol / np.linalg.norm(self.rows * self.scales, axis=1).max()
        weights = np.tile(self.optimum, (len(costs), 1, 1))
        gradients = self._first_gradients(left_out)
        proba = np.tile(row_losses.softmax(self.optimum @ self.rows.T).astype(np.float32), (len(costs), 1, 1))
        best, best_sizes, places = weights.copy(), self._sizes(gradients), np.arange(len(costs))
        fresh_size = np.median(best_sizes)
        history: History = []
        for _ in range(MAX_STEPS):
            stop_if_abandoned()
            moves = self._moves(gradients, history)
            weights += moves
            changes = self._gradient_changes(moves, proba, costs[places])
            gradients += changes
            curvatures = _inner(moves, changes)
            history = [*history[1 - MEMORY :], (moves, changes, np.where(curvatures > 0, 1 / curvatures, 0))]
            sizes = self._sizes(gradients)
            if 10 * goal < FLOAT32_FALL * fresh_size and np.median(sizes) < FLOAT32_FALL * fresh_size:
                gradients = self._gradients(weights, costs[places])
                sizes = self._sizes(gradients)
                fresh_size = np.median(sizes)
                best_sizes[places] = np.inf
            falls = sizes / best_sizes[places]
            best[places[falls < 1]] = weights[falls < 1]
            best_sizes[places] = np.fmin(sizes, best_sizes[places])
            # One that has strayed far is left to the safeguarded refit.
            going = (sizes > goal) & (falls < 100)
            if not going.any():
                break
            if not going.all():
                places, weights, gradients, proba = places[going], weights[going], gradients[going], proba[going]
                history = [(move[going], change[going], rho[going]) for move, change, rho in history]
        return row_losses.contrasts(self.problem.n_classes).T @ best

    def _first_gradients(self, left_out: list[Array]) -> Array:
        """Give each problem's gradient at the optimum of all the rows."""
        gradients = np.empty((len(left_out), *self.optimum.shape), np.float32)
        for gradient, rows in zip(gradients, left_out, strict=True):
            misses = row_losses.softmax(self.optimum @ self.rows[rows].T)
            misses[self.problem.labels[rows], np.arange(len(rows))] -= 1
            gradient[:] = self.gradient - (misses * self.problem.costs[rows]) @ self.rows[rows]
        return gradients

    def _gradients(self, weights: Array, costs: Array) -> Array:
        """Work out the gradients in float64. Float32 then holds them well enough, however small they are."""
        weights -= weights.mean(axis=1, keepdims=True)
        odds = _stack_times(weights, self.rows.T)
        odds -= odds.max(axis=1, keepdims=True)
        np.exp(odds, out=odds)
        odds *= (costs / odds.sum(axis=1))[:, None]
        odds[:, self.problem.labels, np.arange(len(self.rows))] -= costs
        return (_stack_times(odds, self.rows) + self.problem.penalty * weights).astype(np.float32)

    def _gradient_changes(self, moves: Array, proba: Array, costs: Array) -> Array:
        """Work out what moves do to the gradients, with rounding that shrinks as they do. This updates `proba`."""
        rows = self.inverse.rows
        changes = _stack_times(moves, rows.T)
        np.expm1(changes, out=changes)
        mean_growth = np.einsum("pkn,pkn->pn", changes, proba)[:, None]
        changes -= mean_growth
        changes *= proba
        changes /= 1 + mean_growth
        proba += changes
        changes *= costs.astype(np.float32)[:, None]
        return _stack_times(changes, rows) + self.problem.penalty.astype(np.float32) * moves

    def _sizes(self, gradients: Array) -> Array:
        return np.sqrt(np.einsum("pkd,pkd->pd", gradients, gradients) @ self.scales**2)

    def _moves(self, gradients: Array, history: History) -> Array:
        """The two-loop recursion of L-BFGS, for every problem at once."""
        moves, alphas = -gradients, []
        for move, change, rho in reversed(history):
            alphas.append(rho * _inner(move, moves))
            moves -= alphas[-1] * change
        moves = self.inverse.times(moves)
        for (move, change, rho), alpha in zip(history, reversed(alphas), strict=True):
            moves += (alpha - rho * _inner(change, moves)) * move
        return moves


def _inner(left: Array, right: Array) -> Array:
    return np.vecdot(left.reshape(len(left), -1), right.reshape(len(right), -1))[:, None, None]


def _stack_times(stack: Array, matrix: Array) -> Array:
    """Multiply a stack of matrices by one, in a single product."""
    return (stack.reshape(-1, len(matrix)) @ matrix).reshape(*stack.shape[:2], -1)
