"""Choose the solver for a pair of classes, and reach a hard margin through soft ones."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import lapack

from rankone._core.matrix.base import Matrix
from rankone._core.matrix.dense import DenseMatrix
from rankone._core.types import Array
from rankone._models.base.solution import Certificate
from rankone._models.svm.solve.decomposition import solve_by_smo
from rankone._models.svm.solve.duality import Margins, SvmSolution
from rankone._models.svm.solve.gram import Gram
from rankone._models.svm.solve.interior_point import solve_by_interior_point

# Up to this many rows, an ill-conditioned kernel that stalls SMO is factored and solved as features.
MAX_FACTORED = 3000
# A margin thinner than this, beside the spread of the rows, cannot be told from none.
THINNEST_MARGIN = 1e-6
CLEARANCE = 1e-9


class InseparableError(ValueError):
    """No hard margin exists. The message goes after the names of the classes."""


@dataclass(frozen=True)
class SvmRows:
    """Some rows, as a kernel sees them, and as explicit features if that is the quicker route."""

    gram: Gram
    features: Matrix | None

    def __getitem__(self, rows: Array) -> SvmRows:
        if len(rows) == len(self.gram) and (np.diff(rows) > 0).all():
            return self
        return SvmRows(self.gram[rows], None if self.features is None else self.features.take(rows))


@dataclass(frozen=True)
class SvmOptions:
    """The solver's tolerance and limits. `max_steps` limits SMO; None means a limit that grows with the rows."""

    tol: float
    max_steps: int | None
    cache_bytes: float


def solve(rows: SvmRows, margins: Margins, opts: SvmOptions, start: Array | None = None) -> SvmSolution:
    with np.errstate(all="ignore"):
        if np.isinf(margins.costs).any():
            return _solve_hard(rows, margins, opts)
        solution = _solve_soft(rows, margins, opts, start)
        # A huge cost magnifies the rounding in scores that lie on the margin, unless they are scaled clear of it.
        if solution.certificate.status != "optimal" and (scaled := _scaled(solution, margins, opts.tol, CLEARANCE)):
            return scaled if scaled.certificate.status == "optimal" else solution
        return solution


def _solve_soft(rows: SvmRows, margins: Margins, opts: SvmOptions, start: Array | None) -> SvmSolution:
    if rows.features is not None:
        return solve_by_interior_point(rows.features, margins, tol=opts.tol)
    n = len(rows.gram)
    can_factor = n <= MAX_FACTORED and opts.max_steps is None
    max_steps = (max(20_000, n * n // 2) if can_factor else 2000 * n) if opts.max_steps is None else opts.max_steps
    solution = solve_by_smo(rows.gram, margins, start, tol=opts.tol, max_steps=max_steps, cache_bytes=opts.cache_bytes)
    if solution.certificate.status == "optimal" or not can_factor:
        return solution
    square = rows.gram.whole()
    factor, pivots, rank, _ = lapack.dpstrf(square, lower=True)
    features = np.tril(factor)[np.argsort(pivots), : max(rank, 1)] * (rank > 0)
    found = solve_by_interior_point(DenseMatrix(features, ones=margins.fit_intercept), margins, tol=opts.tol)
    # What the interior point leaves is mostly in the kernel's strong directions, which SMO mends quickly.
    polished = solve_by_smo(
        Gram.of_matrix(square), margins, found.beta, tol=opts.tol, max_steps=max_steps, cache_bytes=opts.cache_bytes
    )
    n_steps = sum(attempt.certificate.n_iter for attempt in (solution, found, polished))
    best = min(solution, polished, key=lambda attempt: attempt.certificate.gap)
    return replace(best, certificate=replace(best.certificate, n_iter=n_steps))


def _scaled(solution: SvmSolution, margins: Margins, tol: float, clearance: float = 0.0) -> SvmSolution | None:
    """The solution scaled so that every row clears the margin. With no slack, its objective is ½‖w‖²."""
    positive, before = margins.signs > 0, solution.certificate
    lowest, highest = solution.scores[positive].min(), solution.scores[~positive].max()
    intercept = -(lowest + highest) / 2 if margins.fit_intercept else 0.0
    narrowest = float(min(lowest + intercept, -highest - intercept)) / (1 + clearance)
    if not (narrowest > 0.5 and (np.abs(solution.beta) / narrowest <= margins.costs).all()):
        return None
    objective = solution.squared_norm / narrowest**2 / 2
    gap = max(objective - (before.objective - before.gap), 0.0)
    certificate = Certificate("optimal" if gap <= tol * objective else "not_converged", objective, gap, before.n_iter)
    weights = None if solution.weights is None else solution.weights / narrowest
    beta, scores = solution.beta / narrowest, solution.scores / narrowest
    return SvmSolution(beta, scores, intercept / narrowest, 2 * objective, certificate, weights)


def _solve_hard(rows: SvmRows, margins: Margins, opts: SvmOptions) -> SvmSolution:
    """Raise a finite cost until no α reaches it. Any feasible α bounds the margin by ‖w‖/Σα on the way."""
    some = rows.gram.points[:: len(rows.gram) // 200 + 1]
    square = rows.gram.against(some)(some)
    spread = float(square.diagonal().mean() - square.mean() * margins.fit_intercept) or 1.0
    cost, start, n_steps, widest = 100 / spread, None, 0, np.inf
    for _ in range(12):
        soft = replace(margins, costs=np.full(len(margins.signs), cost))
        solution = _solve_soft(rows, soft, replace(opts, tol=opts.tol / 10), start)
        n_steps += solution.certificate.n_iter
        alphas, scaled = np.abs(solution.beta), _scaled(solution, margins, opts.tol)
        if scaled and (alphas.max() < cost or solution.certificate.status != "optimal"):
            return replace(scaled, certificate=replace(scaled.certificate, n_iter=n_steps))
        widest = min(widest, np.sqrt(solution.squared_norm) / alphas.sum())
        thinnest = THINNEST_MARGIN * np.sqrt(spread) * (1e-6 if rows.features is not None else 1.0)
        if widest < thinnest or solution.certificate.status != "optimal":
            break
        cost, start = 1000 * cost, solution.beta
    raise InseparableError(
        f"cannot be separated with this kernel, or only by a margin under {widest:.1g}. Use a finite C."
    )
