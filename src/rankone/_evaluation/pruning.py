"""Score many settings, and spend precision only on those that could win."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from rankone._core import progress
from rankone._core.matrix.threads import own_threads, parallel_map
from rankone._core.types import Array
from rankone._evaluation.pipelines import flatten, make_scorer
from rankone._evaluation.statistics.measures import HeldRows, Measure
from rankone._models.base.loo_result import LooResult
from rankone._models.base.scorer import LARGE_WORK, RATIONED_WORK, Accuracy, NoOptimumError, Scorer

# A search with less work than this scores every candidate exactly.
SMALL_WORK = 1e9
SMALL_TOL = 1e-6
# A search that proves no winner refines this share of a leader's rows.
CHECKED_SHARE = 0.1
# One that does bounds its contenders' losses from below this well, and more tightly in each round.
FIRST_TOL = 2e-3
TIGHTENING = 30
FIRST_CAUTION = 1.3
SMALL_CELLS = 1_000_000


@dataclass
class Entry:
    """One candidate's latest score. Its loss is NaN if it has no optimum."""

    params: dict[str, Any]
    tol: float = np.inf
    mean_loss: float = np.nan
    lowest_loss: float = np.nan
    bound: float = np.nan
    train_loss: float = np.nan
    loss: Array | None = None
    start: Any = None
    failure: str | None = None

    def is_within(self, tol: float) -> bool:
        """Say whether the loss is known to within `tol`, or has already been asked for that tightly."""
        return self.tol <= tol or self.bound <= tol


def _leader(entries: list[Entry]) -> Entry:
    """Give the entry with the lowest loss. Raise ValueError if none could be fitted."""
    fitted = [entry for entry in entries if not entry.failure]
    if not fitted:
        raise ValueError(f"No candidate can be fitted. {entries[0].failure}")
    return min(fitted, key=attrgetter("mean_loss"))


class PrunedSearch:
    """A search on one table. It keeps the preprocessing that the latest candidate needed."""

    def __init__(
        self,
        estimator: Any,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None,
        groups: ArrayLike | None,
        measure: Measure | None = None,
    ) -> None:
        """Set up a search on one table.

        Without a `measure`, candidates are judged by their own loss, whose bounds let it prune them.
        """
        self._measure = measure
        self._template = estimator
        self._table = (X, y, sample_weight, groups)
        self._prefix = flatten(estimator)[2]
        self._latest: tuple[list[tuple[str, int]], Any, Scorer] | None = None

    def default_grid(self) -> dict[str, list[Any]]:
        return {self._prefix + name: values for name, values in self.prepare({})[1].default_grid().items()}

    def prepare(self, params: dict[str, Any]) -> tuple[Any, Scorer]:
        """Give the estimator with this candidate's preprocessing fitted, and a scorer on its output."""
        key = self._preprocessing_key(params)
        if self._latest is None or self._latest[0] != key:
            earlier = {name: clone(params[name], safe=False) for name, _ in key}
            estimator = clone(self._template).set_params(**earlier)
            self._latest = key, estimator, make_scorer(estimator, *self._table)
        return self._latest[1:]

    def final_params(self, params: dict[str, Any]) -> dict[str, Any]:
        """Keep the parameters of a Pipeline's last step, without their prefix."""
        return {name.removeprefix(self._prefix): value for name, value in params.items() if self._is_final(name)}

    def _is_final(self, name: str) -> bool:
        return name.startswith(self._prefix)

    def _preprocessing_key(self, params: dict[str, Any]) -> list[tuple[str, int]]:
        return sorted((name, id(value)) for name, value in params.items() if not self._is_final(name))

    def run(self, candidates: list[dict[str, Any]], tol: float) -> list[Entry]:
        """Score the candidates, and give their entries in the same order.

        With an infinite `tol`, a large search proves no winner.
        """
        entries = [Entry(params) for params in candidates]
        ordered = sorted(entries, key=self._warm_order)
        scorer = self.prepare(ordered[0].params)[1]
        work = scorer.work()
        is_large = scorer.work() * scorer.slowness * len(entries) > SMALL_WORK
        if self._measure:
            is_large = False
            if work * len(entries) <= LARGE_WORK:
                first = Accuracy(max(tol, 1e-4) if tol < np.inf else 1e-4)
            else:
                first = Accuracy(np.inf, max_work=RATIONED_WORK)
        elif is_large:
            first = Accuracy(FIRST_TOL, "estimate", caution=FIRST_CAUTION)
        else:
            first = Accuracy(tol if tol < np.inf else SMALL_TOL, "mean")
        with progress.part(0.5 if is_large else 1.0):
            self._score(ordered, first)
        # This raises if no candidate could be fitted.
        _leader(ordered)
        if is_large and tol < np.inf and work <= LARGE_WORK:
            self._prove_winner(ordered, tol)
        elif is_large:
            self._check_leaders(ordered, Accuracy(FIRST_TOL, "mean", max_work=min(work * CHECKED_SHARE, RATIONED_WORK)))
        return entries

    def _check_leaders(self, entries: list[Entry], accuracy: Accuracy) -> None:
        """Refine the scores of whichever candidate leads, since one step flatters the rows that move a fit far."""
        while True:
            leader = _leader(entries)
            if leader.is_within(accuracy.tol) or leader.mean_loss - leader.train_loss <= accuracy.tol:
                return
            with progress.part(0.1):
                self._score([leader], accuracy)

    def _prove_winner(self, entries: list[Entry], tol: float) -> None:
        """Score the leader to `tol`, and the others ever more tightly until they are proved to lose."""
        exact = Accuracy(tol, "mean")
        level = FIRST_TOL * TIGHTENING
        while True:
            leader = _leader(entries)
            accuracy = exact
            contenders = [leader]
            if leader.is_within(tol):
                ceiling = leader.mean_loss + leader.bound
                contenders = [entry for entry in entries if not entry.is_within(tol) and entry.lowest_loss <= ceiling]
                caution = FIRST_CAUTION if level > 2 * FIRST_TOL else np.inf
                level /= TIGHTENING
                if level > 10 * tol:
                    accuracy = Accuracy(level, "lowest mean", rival_loss=ceiling, caution=caution)
            if not contenders:
                return
            with progress.part(0.1):
                self._score(contenders, accuracy)

    def _warm_order(self, entry: Entry) -> tuple[Any, ...]:
        """Give a key that sorts candidates so that each can start from the one before.

        Neighbours share their preprocessing and differ by the least step in their penalty.
        """
        final = self.final_params(entry.params)
        C = final.pop("C", final.pop("alpha", 0.0))
        others = [(name, repr(value), id(value)) for name, value in sorted(final.items())]
        return self._preprocessing_key(entry.params), others, C if isinstance(C, int | float) else 0.0

    def _score(self, entries: list[Entry], accuracy: Accuracy) -> None:
        """Score the entries to this accuracy, and update them in place."""
        for _, group in groupby(entries, key=lambda entry: self._preprocessing_key(entry.params)):
            alike = list(group)
            scorer = self.prepare(alike[0].params)[1]
            # On a small table, whole candidates keep the threads busier than shares of one candidate do.
            with own_threads() as n_threads:
                side_by_side = scorer.scores_in_parallel and scorer.X.size <= SMALL_CELLS
                n_lanes = n_threads if side_by_side and len(alike) >= 2 * n_threads else 1
                lanes = [alike[first::n_lanes] for first in range(n_lanes)]
                parallel_map(partial(self._score_in_turn, scorer, accuracy, 1 / len(entries)), lanes)

    def _score_in_turn(self, scorer: Scorer, accuracy: Accuracy, share: float, entries: list[Entry]) -> None:
        """Score entries one after another. One that has no solution yet starts from that of the one before."""
        start = None
        for entry in entries:
            try:
                with progress.part(share):
                    scored = scorer.score(
                        self.final_params(entry.params), accuracy, start if entry.start is None else entry.start
                    )
            except NoOptimumError as error:
                # Reset the entry in place, so that it keeps no earlier score.
                vars(entry).update(vars(Entry(entry.params, failure=str(error))))
                continue
            result = scored.result
            entry.mean_loss = result.mean_loss
            entry.bound = result.mean_loss_bound
            entry.loss = result.loss
            entry.tol = np.inf if accuracy.of == "estimate" else accuracy.tol
            entry.lowest_loss = scored.lowest_loss
            entry.train_loss = scored.train_loss
            entry.start = start = scored.start
            if self._measure:
                self._remeasure(entry, result, scorer, self._measure)
            if accuracy.of == "estimate":
                accuracy = replace(accuracy, rival_loss=min(accuracy.rival_loss, result.mean_loss))

    @staticmethod
    def _remeasure(entry: Entry, result: LooResult, scorer: Scorer, measure: Measure) -> None:
        """Replace an entry's losses by those of the caller's measure."""
        weights = scorer.weights * np.isfinite(result.loss)
        held = HeldRows.of(result, scorer.y, weights, scorer.groups)
        entry.loss = np.where(np.isfinite(result.loss), measure.losses(held), np.inf)
        # Among candidates that are level, the estimator's own loss decides.
        entry.mean_loss = entry.lowest_loss = scorer.mean(entry.loss, entry.loss) + 1e-12 * np.tanh(result.mean_loss)
        entry.train_loss = np.nan
