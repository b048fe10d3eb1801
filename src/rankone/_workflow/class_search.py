"""A search for one class in a table, whose marks keep the order of the picks. The stopping rule rests on that."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from rankone._messages import Note
from rankone._tables.cells import tidy
from rankone._tables.dataset import Features
from rankone._tables.journal import Step
from rankone._tables.marks import PENDING, RANDOM, SKIPPED, marks_column, pick_mark
from rankone._tables.table import Changes
from rankone._types import Array
from rankone._workflow.answers import label_key
from rankone._workflow.finding import Finder, Progress, Recall
from rankone._workflow.leases import last_pick, live_leases
from rankone._workflow.ledger import Ledger
from rankone._workflow.notes import Notes
from rankone._workflow.picks import Asking, Picks, plain_picks


class DuplicatesFound(Note):
    count: int
    template = "Copies and near copies of other rows are not asked about, and get no label: {count:#row}."


class NoneFoundYet(Note):
    find: Any
    classes: list[Any]
    template = "No row is labelled {find!r} yet; the labels are {classes:list}."


class PicksMarked(Note):
    column: str
    path: Path
    template = "The order of these picks is kept under {column!r} in {path}, for the stopping rule. Answer them all."


class PicksNotMarked(Note):
    template = "This file cannot be changed in place, so the stopping rule will not know of these picks. Use a CSV."


class Search:
    """The search for the class `sought`, in one state of the table."""

    def __init__(self, finder: Finder, ledger: Ledger, sought: Any) -> None:
        self.finder, self._ledger, self._sought, self._key = finder, ledger, sought, partial(label_key, ledger)
        # Each row's number among this process's picks, or 0. A file learns of it with the answer.
        self._offers = np.zeros(len(ledger.table.frame), dtype=np.int64)
        self._has_offered = False

    def on(self, ledger: Ledger) -> "Search":
        """The same search, with its ranker, for another state of the table."""
        return Search(self.finder, ledger, self._sought)

    @property
    def label(self) -> Any:
        """The class, as the table spells it."""
        wanted = self._key(self._sought)
        return next((own for own in set(self._ledger.target.values.tolist()) if self._key(own) == wanted), self._sought)

    def progress(self) -> Progress:
        target, marks, wanted = self._ledger.target, self._ledger.marks, self._key(self._sought)
        found, order, picked = target.labelled.copy(), np.zeros_like(marks.numbers), np.flatnonzero(marks.numbers)
        label = self.label
        found[found] = target.values == label if label in target.values.tolist() else False
        for name in set(marks.sought[picked]):
            if self._key(name) == wanted:
                own = picked[marks.sought[picked] == name]
                order[own] = marks.numbers[own]
        return Progress(target.labelled, found, self._ledger.has_mark(SKIPPED), order)

    def recall(self, pending: Array | bool = False) -> Recall:
        """Picks that are `pending` here, or leased to anyone, still need their answers."""
        progress, offers = self.progress(), self._offers * pending
        for position, lease in live_leases(self._ledger):
            offers[position] = lease.pick * (not lease.is_second and not progress.labelled[position])
        order = np.where(progress.order == 0, offers, progress.order)
        return self.finder.recall(self.label, replace(progress, order=order))

    def offer(self, count: int, pending: Array, seed: int, notes: Notes) -> tuple[Array, Array, int]:
        """Rows, their scores, and how many are of the random sample. Then come unanswered picks, then new ones."""
        progress, ledger = self.progress(), self._ledger
        closed = progress.labelled | progress.skipped | pending | ledger.has_mark(PENDING)
        sampled = np.flatnonzero(~closed & ledger.has_mark(RANDOM))[:count]
        closed[sampled] = True
        waiting = np.flatnonzero(~closed & (progress.order > 0))
        waiting = waiting[np.argsort(progress.order[waiting], kind="stable")][: count - len(sampled)]
        closed[waiting] = True
        new, scores = self.finder.best(progress, closed, count - len(sampled) - len(waiting), seed)
        self._offers[~progress.labelled & ~pending] = 0
        self._offers[new] = max(self._offers.max(), last_pick(ledger)) + np.arange(1, len(new) + 1)
        if not self._has_offered:
            notes.add(self.notes(progress))
        self._has_offered = True
        return np.r_[sampled, waiting, new], np.r_[np.full(len(sampled) + len(waiting), np.nan), scores], len(sampled)

    def notes(self, progress: Progress) -> list[Note]:
        count, classes = (
            int(self.finder.copies(progress.labelled).sum()),
            sorted(set(self._ledger.target.values.tolist())),
        )
        notes: list[Note] = [DuplicatesFound(count)] if count else []
        return [*notes, NoneFoundYet(self._sought, classes)] if classes and not progress.found.any() else notes

    def as_picks(
        self, rows: Array, scores: Array, n_random: int, features: Features, asking: Asking, notes: Notes
    ) -> Picks:
        table, counts = replace(self._ledger.table, frame=self._ledger.table.frame.iloc[rows]), self._ledger.counts
        return Picks(
            target=asking.target,
            aim="find",
            id_column=asking.id_column,
            labelled=counts.n_labelled,
            unlabelled=counts.n_open,
            rows=list(plain_picks(table, rows, scores, n_random, features, asking)),
            recall=self.recall(),
            notes=list(notes),
            _table=table,
            _row_offset=table.row_offset,
        )

    def mark(self, position: int, number: int) -> Changes:
        """That of a row as this pick of the search."""
        table, state = self._ledger.table, self._ledger.marks.states[position]
        return {(int(table.frame.index[position]), marks_column(table)): pick_mark(state, number, tidy(self._sought))}

    def marks_for(self, rows: Array | list[int], pending: Array) -> Changes:
        """For rows that are being answered. One that was chosen from further down a list of picks gets none."""
        ledger, rows = self._ledger, np.array(rows, dtype=np.intp)
        is_passed = (self._offers > 0) & ~ledger.target.labelled & ~pending & ~ledger.has_mark(SKIPPED)
        is_passed[rows] = False
        numbers = self._offers[rows]
        rows = rows[(numbers > 0) & (numbers < self._offers[is_passed].min(initial=2**62))]
        return {cell: own for row in rows for cell, own in self.mark(row, self._offers[row]).items()}

    def record_offers(self, annotator: str, notes: Notes) -> None:
        """Mark the latest picks now, for answers that will be typed into the table."""
        ledger, rows = self._ledger, np.flatnonzero(self._offers)
        if not len(rows):
            return
        if not ledger.file or not ledger.file.is_edited_in_place:
            notes.add([PicksNotMarked()])
            return
        with ledger.editing():
            ledger.write(self.marks_for(rows, np.zeros(len(self._offers), dtype=bool)), Step("pick", annotator))
        notes.add([PicksMarked(marks_column(ledger.table), ledger.file.editor.path)])
