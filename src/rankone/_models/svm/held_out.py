"""Held-out decisions of an SVC, for `leave_one_out` and for calibrating its probabilities."""

from dataclasses import replace

import numpy as np

from rankone._core import progress
from rankone._core.matrix.design import centred
from rankone._core.matrix.threads import parallel_map
from rankone._core.types import Array
from rankone._models.base.held_out import HeldOut
from rankone._models.base.voting import decide
from rankone._models.svm.loo import PairLoo
from rankone._models.svm.setup import Setup
from rankone._models.svm.solve.choose import SvmRows, solve
from rankone._models.svm.solve.duality import SvmSolution
from rankone._models.svm.solve.gram import Gram
from rankone._models.svm.solve.pairs import Pair

TIGHT = 1e-10
# So many pairs keep the threads busier side by side than the rows of one pair do.
MANY_PAIRS = 6


def kept_gram(setup: Setup) -> Gram:
    n_rows = len(setup.rows.gram)
    if (needed := 8 * n_rows**2) > setup.effort.cache_bytes:
        raise ValueError(
            f"Leave-one-out for an SVM may hold the Gram matrix of all {n_rows:,} rows, which takes "
            f"{needed / 2**20:,.0f} MB; the limit is cache_size, {setup.effort.cache_bytes / 2**20:,.0f} MB."
        )
    return setup.rows.gram.kept(np.arange(n_rows))


def _originals(setup: Setup) -> Array:
    """Find, for each row, the first with the same cells, class and weight. A hard margin has no costs to add up."""
    points = setup.rows.gram.points
    labels = setup.labels
    if not isinstance(points, np.ndarray) or points.dtype == object or np.isinf(setup.pairs.margins.costs).any():
        return np.arange(len(labels.codes))
    table = np.column_stack([points, labels.codes, labels.weights])
    firsts = dict[bytes, int]()
    return np.array([firsts.setdefault(row.tobytes(), number) for number, row in enumerate(table)])


class _Merged:
    """A `pair` in which a row's copies are one row, with all their costs. So much is `remaining` when one leaves."""

    def __init__(self, whole: Pair, originals: Array) -> None:
        _, kept, self._places = np.unique(originals[whole.members], return_index=True, return_inverse=True)
        self._counts = np.bincount(self._places)
        one = whole.margins[kept]
        self.pair = replace(whole, members=whole.members[kept], margins=replace(one, costs=one.costs * self._counts))
        self.remaining = np.where(self._counts > 1, one.costs, 0.0) * (self._counts - 1)

    def gathered(self, beta: Array) -> Array:
        return np.bincount(self._places, beta)

    def shared_out(self, beta: Array) -> Array:
        return (beta / self._counts)[self._places]


def hold_out(
    setup: Setup, gram: Gram, groups: Array | None, start: Array | None = None, *, signs_only: bool = False
) -> tuple[HeldOut, Array, Array]:
    """Give held-out decisions, (classes or 1, rows), then the training decisions, and the pairs' β."""
    n_rows = len(gram)
    n_classes = len(setup.labels.classes)
    lengths = np.sqrt(np.abs(gram.diagonal))
    originals = _originals(setup) if groups is None else np.arange(n_rows)
    groups = np.arange(n_rows) if groups is None else groups
    scores, trained, bounds = np.empty((3, n_rows, len(setup.pairs)))
    effort = replace(setup.effort, tol=1e-7 if signs_only else TIGHT, max_steps=None)

    def visit(place: int) -> Array:
        merged = _Merged(whole := setup.pairs[place], originals)
        pair = merged.pair
        own_start = None if start is None else merged.gathered(start[setup.pairs.span(place)])
        rows = SvmRows(gram.kept(pair.members), setup.rows[pair.members].features if setup.rows.features else None)
        solution = solve(rows, pair.margins, effort, own_start)
        loo = PairLoo(rows, pair.margins, solution, effort, merged.remaining)
        trained[:, place] = scores[:, place] = _scores(setup, gram, pair.members, solution, slice(None))
        bounds[:, place] = loo.bound(solution, lengths)
        with progress.part(1 / len(setup.pairs)):
            _hold_out_pair(setup, gram, merged, loo, groups, scores[:, place], bounds[:, place], signs_only)
        for column in (scores[:, place], bounds[:, place]):
            column[whole.members] = column[originals[whole.members]]
        return merged.shared_out(solution.beta)

    places = range(len(setup.pairs))
    betas = parallel_map(visit, places) if len(places) >= MANY_PAIRS else list(map(visit, places))
    decision = decide(scores, n_classes)
    bound = bounds[:, 0]
    if n_classes > 2:
        # A score within its bound of zero could change a vote.
        bound = np.minimum(bounds.sum(axis=1), 2) / 3 + np.minimum(
            (np.abs(scores) <= bounds).sum(axis=1), n_classes - 1
        )
    return HeldOut(decision.reshape(n_rows, -1).T, bound), decide(trained, n_classes), np.concatenate(betas)


def _scores(setup: Setup, gram: Gram, members: Array, solution: SvmSolution, queries: Array | slice) -> Array:
    if solution.weights is not None and setup.centre is not None:
        return centred(setup.rows.gram.points[queries], setup.centre) @ solution.weights + solution.intercept
    beta = np.zeros(len(gram))
    beta[members] = solution.beta
    if isinstance(queries, slice):
        return gram.dot(beta)[queries] + solution.intercept
    store, slots = gram.strip(queries)
    return store[slots] @ beta + solution.intercept


def _hold_out_pair(
    setup: Setup,
    gram: Gram,
    merged: _Merged,
    loo: PairLoo,
    groups: Array,
    scores: Array,
    bounds: Array,
    signs_only: bool,
) -> None:
    """Overwrite the scores of the rows whose group has a part in this pair."""
    pair = merged.pair
    signs = pair.margins.signs
    own_groups = groups[pair.members]
    has_company = (np.bincount(signs > 0)[(signs > 0).astype(int)] > 1) | (merged.remaining > 0)
    alone = (np.bincount(groups)[own_groups] == 1) & has_company
    each = loo.leave_each_out(leaving := np.flatnonzero(alone), signs_only=signs_only)
    scores[pair.members[leaving]], bounds[pair.members[leaving]] = each.values[0], each.bound
    others = np.unique(own_groups[~alone]).tolist()

    def visit(group: int) -> None:
        queries = np.flatnonzero(groups == group)
        remaining = np.unique(signs[own_groups != group])
        if len(remaining) < 2:
            # With one class left, every row is on its margin.
            scores[queries], bounds[queries] = remaining.sum(), 0.0
            return
        kept, solution = loo.without(np.flatnonzero(own_groups == group))
        scores[queries] = _scores(setup, gram, pair.members[kept], solution, queries)
        bounds[queries] = loo.bound(solution, np.sqrt(np.abs(gram.diagonal[queries])))
        progress.advance(0.0 if alone.any() else 1 / len(others))

    parallel_map(visit, others)
