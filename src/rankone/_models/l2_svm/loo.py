"""Held-out scores of an L2-loss support vector machine.

On its support rows S it is least squares, with β = M·t and M = (K + D)⁻¹, where D = 1/(2·cost). Any other row can
leave with no effect. If S stays as it is, a row's held-out ξ is βᵢ/Mᵢᵢ: the one-step value, or span rule. Without the
hinge that is exact. With it, the rows that cross their margins are found, and enter or leave by Woodbury's identity,
until none does. Past some thousands of support rows M is too large, and whole folds are refitted.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rankone._core import progress
from rankone._core.matrix.threads import blas_threads, parallel_map, stop_if_abandoned
from rankone._core.types import EPS, Array, Stored
from rankone._models.base.held_out import HeldOut
from rankone._models.l2_svm.dual_process import inverse_root
from rankone._models.l2_svm.solve import DualSolution, L2Problem
from rankone.kernels._factor import times_lower
from rankone.kernels._products import inner_products

MOST_SUPPORT, N_FOLDS = 4000, 5
# The most rows whose whole Gram matrix is held, as exact values need.
MOST_EXACT = 7000
MOST_CROSSINGS = 30
FOLD_TOL = 1e-5


class Held(NamedTuple):
    """(scores, rows), and how they were found: "exact", "one-step" or "5-fold".

    For each score, `responses` has the part of a change in the mean target that reaches a row which is held out.
    """

    held_out: HeldOut
    method: str
    responses: Array


class L2Loo:
    """Some rows, of which each of the `units` (numbered from 0) leaves in turn."""

    def __init__(self, X: Stored, units: Array | None) -> None:
        self._X, self._units = X, np.arange(X.shape[0]) if units is None else units
        self._are_single = units is None

    @cached_property
    def _gram(self) -> Array:
        gram = inner_products(self._X, self._X)
        gram += 1
        return gram

    def __call__(
        self, problem: L2Problem, targets: Array, solutions: Sequence[DualSolution], *, exact: bool, centred: bool
    ) -> Held:
        """If the targets were `centred` on their mean, that is taken again without the rows that leave."""
        n_rows, hinge = len(self._units), problem.has_hinge
        supports = [np.flatnonzero(solution.beta if hinge else problem.costs) for solution in solutions]
        sizes, exact = np.array([len(support) for support in supports]), exact and hinge and n_rows <= MOST_EXACT
        method = f"{N_FOLDS}-fold" if sizes.max() > MOST_SUPPORT and not exact else "one-step"
        is_whole = method == "one-step" and n_rows <= MOST_EXACT and (exact or 4 * sizes @ sizes > n_rows**2)
        gram = self._gram if is_whole else vars(self).get("_gram")

        def visit(k: int) -> tuple[Array, Array, float]:
            solution, support = solutions[k], supports[k]
            if method != "one-step":
                # Whole folds hardly change the classes' shares.
                found = *self._by_folds(problem, targets[k], centred), 0.0
            else:
                rows = self._X[support] if gram is None else None
                among = inner_products(rows, rows) + 1 if gram is None else gram[support][:, support]
                root = inverse_root(among, 0.5 / problem.costs[support])
                if exact:
                    found = *self._exactly(problem, targets[k], solution, support, root), _response(root)
                else:
                    found = *self._one_step(problem, targets[k], solution, support, root, centred), _response(root)
            progress.advance(1 / len(solutions))
            return found

        values, bounds, responses = map(np.array, zip(*parallel_map(visit, range(len(solutions))), strict=True))
        is_exact = method == "one-step" and (exact or not hinge)
        return Held(HeldOut(values, bounds.max(axis=0)), "exact" if is_exact else method, responses)

    def _one_step(
        self, problem: L2Problem, targets: Array, fit: DualSolution, support: Array, root: Array, centred: bool
    ) -> tuple[Array, Array]:
        costs, units, values = problem.costs, self._units, fit.fitted.copy()
        rounding = _rounding(problem, fit)
        # The mean of the other rows' targets, whose mean over all the rows is 0.
        shifts = -np.bincount(units, costs * targets) / (costs.sum() - np.bincount(units, costs)).clip(1e-300) * centred
        beta, of_ones = (root.T @ (root @ vector) for vector in (targets[support], np.ones(len(support))))
        beta -= shifts[units[support]] * of_ones
        values[support] = targets[support] - beta / np.einsum("ij,ij->j", root, root)
        if not self._are_single:
            self._leave_groups_out(values, targets, support, root, shifts)
        # The optimum moves by at most the length of the gradient that leaves, and a single row's score falls.
        norms = np.sqrt(problem.squared_norms)
        solved = np.sqrt(2 * fit.certificate.gap) * norms
        if not problem.has_hinge:
            return values, np.where(np.bincount(units, costs)[units] > 0, rounding, solved)
        pulls = 2 * costs * (np.abs(problem.misses(targets, fit.fitted)) + solved) * norms
        reach, moved = norms * np.bincount(units, pulls)[units], np.abs(values - fit.fitted)
        return values, solved + np.where(
            np.bincount(units)[units] == 1, np.maximum(moved, reach - moved), reach + moved
        )

    def _leave_groups_out(self, values: Array, targets: Array, support: Array, root: Array, shifts: Array) -> None:
        """Put in `values` the scores of each group of several rows, from the fit to the other support rows."""
        units = self._units
        is_shared = (np.bincount(units) > 1) & (np.bincount(units[support], minlength=units.max() + 1) > 0)
        rows = np.flatnonzero(is_shared[units])
        if not len(rows):
            return
        rows = rows[np.argsort(units[rows], kind="stable")]
        whitened = times_lower(inner_products(self._X[rows], self._X[support]) + 1, root)
        of_targets = root @ targets[support]
        of_ones = root.sum(axis=1)
        for places in np.split(np.arange(len(rows)), np.flatnonzero(np.diff(units[rows])) + 1):
            unit = units[rows[places[0]]]
            leaving = root[:, units[support] == unit]
            left = of_targets - shifts[unit] * of_ones
            left -= leaving @ np.linalg.solve(leaving.T @ leaving, left @ leaving)
            values[rows[places]] = whitened[places] @ left + shifts[unit]

    def _exactly(
        self, problem: L2Problem, targets: Array, fit: DualSolution, support: Array, root: Array
    ) -> tuple[Array, Array]:
        costs, gram = problem.costs, self._gram
        noise, is_support = 0.5 / costs.clip(1e-300), np.isin(np.arange(len(costs)), support)
        with blas_threads(when=len(gram) > 1500):
            whitened = root @ gram[support]
            covariances = whitened.T @ whitened
        np.subtract(gram, covariances, out=covariances)
        fitted, signed_noise = (root @ targets[support]) @ whitened, np.where(is_support, -noise, noise)

        def scores_of(kept: Array, guess: Array) -> tuple[Array, Array]:
            """Without the other rows, and a bound on their error."""
            changed = np.flatnonzero((kept & (targets * guess < 1)) != is_support)
            for _ in range(MOST_CROSSINGS):
                block = covariances[changed]
                system = block[:, changed] + np.diag(signed_noise[changed])
                scores = fitted + np.linalg.solve(system, (targets - fitted)[changed]) @ block
                before, changed = changed, np.flatnonzero((kept & (targets * scores < 1)) != is_support)
                if np.array_equal(before, changed):
                    return scores, rounding
            # Rows that lie on their margins can cross back and forth for ever.
            refit = problem.solve(targets, 0.0, fit.beta, kept)
            return refit.fitted, np.sqrt(2 * refit.certificate.gap * problem.squared_norms)

        rounding = _rounding(problem, fit)
        whole, bound = scores_of(costs > 0, fitted)
        values, bounds = whole.copy(), bound.copy()
        for unit in np.unique(self._units[(costs > 0) & (targets * whole < 1)]):
            stop_if_abandoned()
            rows = self._units == unit
            values[rows], bounds[rows] = (scores[rows] for scores in scores_of((costs > 0) & ~rows, whole))
        return values, bounds

    def _by_folds(self, problem: L2Problem, targets: Array, centred: bool) -> tuple[Array, Array]:
        folds = np.random.default_rng(0).permutation(self._units.max() + 1)[self._units] % N_FOLDS

        def visit(fold: int) -> Array:
            mean = np.average(targets, weights=problem.costs * (folds != fold)) if centred else 0.0
            # A cold start, since the fit to all the rows has seen the fold.
            return (problem.solve(targets - mean, FOLD_TOL, None, folds != fold).fitted + mean) * (folds == fold)

        return np.sum(parallel_map(visit, np.unique(folds).tolist()), axis=0), np.full(len(targets), np.inf)


def _response(root: Array) -> float:
    """Give the support rows' mean held-out score in a fit to ones, where M is rootᵀ·root."""
    misses = (root.sum(axis=1) @ root) / np.einsum("ij,ij->j", root, root)
    return float(np.clip(1 - misses.mean(), 0, 1)) if len(root) else 0.0


def _rounding(problem: L2Problem, fit: DualSolution) -> Array:
    """To first order, a change E of K moves a score by at most ‖M·k‖·‖E‖·‖β‖, and ‖M·k‖² ≤ k(x, x)·max(cost)/2."""
    norms, costs = problem.squared_norms, problem.costs
    change = EPS * (8 + np.sqrt(len(norms))) * (norms.sum() + 0.5 / costs[costs > 0].min())
    # No fit to fewer rows has a greater objective, and Σ β²/(4·cost) is part of that.
    return change * (1 + np.sqrt(norms * costs.max() / 2)) * np.sqrt(4 * costs.max() * fit.certificate.objective)
