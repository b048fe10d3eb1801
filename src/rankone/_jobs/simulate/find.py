"""Replay a search: once as it would be read, to its stop, and once by the ranking alone."""

from functools import cached_property
from typing import Any

import numpy as np

from rankone._aims.search import Search
from rankone._core.messages import Note, OptionError
from rankone._core.notes import Notes
from rankone._core.types import Array
from rankone._jobs.simulate.replay import Advance, Replay
from rankone._jobs.simulate.result import Curve, Run
from rankone._jobs.team.offering import offer
from rankone._jobs.team.project import Project
from rankone._labelling.leases import Seat
from rankone._labelling.rules import Answer
from rankone._picking.likeliest import likeliest_ranker
from rankone._picking.picks import Reason
from rankone._picking.ranker import Known

SEAT = Seat("replay", "replay")
# The reading to the stop takes about this share of a run's time.
READING_SHARE = 0.85


class CopiesCounted(Note):
    count: int
    template = "Identical rows are asked for once, but all count as read and keep their own labels: {count:#extra row}."


class FindReplay(Replay):
    usual_batches = 100

    def default_budget(self) -> int:
        return self.n_rows

    @cached_property
    def checkpoints(self) -> Array:
        return np.unique(np.linspace(0, self.budget, 201).round().astype(int))

    @cached_property
    def _label(self) -> Any:
        search = Search(self.key.snapshot)
        if search.label not in search.classes:
            template = "no row is labelled {label!r}, so {option} has nothing to find. The labels are {classes:list}."
            raise OptionError("find", template, label=search.label, classes=search.classes)
        return search.label

    @cached_property
    def _is_sought(self) -> Array:
        return np.isin(self.key.labels, self._sought_classes)

    @cached_property
    def _sought_classes(self) -> list[Any]:
        """The class to find; and in a review, any other that sends a record on to its full text."""
        others = [name for name in self.key.target.classes if name != self._label and self.key.snapshot.is_sought(name)]
        return [self._label, *others]

    def notes(self) -> list[Note]:
        originals = self.key.snapshot.layout.originals[self.key.positions]
        n_copies = self.n_rows - len(np.unique(originals))
        return [CopiesCounted(n_copies)] if n_copies else []

    def run(self, seed: int, advance: Advance) -> Run:
        rows = self.shuffled(seed)
        is_sought = self._is_sought[rows]
        project = Project(self.key.cells.iloc[rows], self.key.target.name, self.key.options | {"random_state": seed})
        originals = project.store.snapshot().layout.originals
        before_check = self._read_to_stop(project, rows, advance)
        is_read = Search(project.store.snapshot()).is_read[originals]
        has_stopped = _can_stop(project)
        order = self._ranked_alone(project, is_sought, before_check)
        recalls = np.r_[0, np.cumsum(is_sought[order])] / is_sought.sum()
        n_to_95 = int(np.searchsorted(recalls, 0.95 - 1e-12))
        n_known = len(self.start)
        return Run(
            seed=seed,
            order=self.key.positions[rows[order]],
            picked=recalls[self.checkpoints],
            random=np.interp(self.checkpoints, [0, n_known, self.n_rows], [0, recalls[n_known], 1]),
            wss_95=0.95 - n_to_95 / self.n_rows if n_to_95 <= self.budget else None,
            read_at_stop=float(is_read.mean()) if has_stopped else None,
            recall_at_stop=float(is_read[is_sought].mean()) if has_stopped else None,
        )

    def _read_to_stop(self, project: Project, rows: Array, advance: Advance) -> list[int]:
        """Answer what the search offers until it says to stop. Return the positions read before any random check."""
        layout = project.store.snapshot().layout

        def answer(positions: Array) -> None:
            pairs = zip(layout.ids[positions].tolist(), self.key.labels[rows[positions]].tolist(), strict=True)
            project.store.answer(SEAT, [Answer(row, label) for row, label in pairs], may_be_new=True)

        known = np.argsort(rows)[self.start]
        answer(known)
        before_check: list[int] = known.tolist()
        has_checked = False
        while not _can_stop(project):
            n_left = self.budget - project.aim().progress.labelled
            offers = offer(project, SEAT, max(0, min(self.batch, n_left)), leases=True)
            if not offers:
                break
            positions = layout.positions_of([offered.row for offered in offers])
            answer(positions)
            has_checked = has_checked or any(offered.reason != Reason.CHOSEN for offered in offers)
            if not has_checked:
                before_check += positions.tolist()
            advance(READING_SHARE * len(offers) / self.budget)
        return before_check

    def _ranked_alone(self, project: Project, is_sought: Array, read: list[int]) -> Array:
        """Go on from the rows `read` by the ranking alone, and order all the rows. A copy follows its original."""
        pool = project.latest_pool
        # The search's own ranker has been told later labels, and may have kept something of them.
        ranker = likeliest_ranker(pool.features, pool.costs, pool.asking, "classes", Notes())
        originals = project.store.snapshot().layout.originals
        copies = np.flatnonzero(originals != np.arange(self.n_rows))
        order = list(dict.fromkeys(originals[read].tolist()))
        while len(order) < self.budget and not np.isin(originals[is_sought], order).all():
            labelled = np.sort(order).astype(np.intp)
            known = Known(labelled, is_sought[labelled], copies, copies[:0])
            order += ranker.rank(known, self.batch, project.seed, Notes())
        turns = np.full(self.n_rows, self.n_rows)
        turns[order] = np.arange(len(order))
        return np.argsort(turns[originals], kind="stable")

    def figures(self, curve: Curve, runs: list[Run]) -> dict[str, Any]:
        return {
            "measure": "recall",
            "find": self._label,
            "sought_classes": self._sought_classes,
            "sought_rows": int(self._is_sought.sum()),
            "recall": self.key.snapshot.setup.recall,
            "wss_95": _mean_of_all([run.wss_95 for run in runs]),
            "read_at_stop": _mean_of_all([run.read_at_stop for run in runs]),
            "recall_at_stop": _mean_of_all([run.recall_at_stop for run in runs]),
        }


def _can_stop(project: Project) -> bool:
    recall = project.aim().progress.recall
    return recall is not None and recall.can_stop


def _mean_of_all(figures: list[float | None]) -> float | None:
    """Average the runs' figures, unless one has none. The mean of the others would flatter the search."""
    known = [figure for figure in figures if figure is not None]
    return float(np.mean(known)) if len(known) == len(figures) else None
