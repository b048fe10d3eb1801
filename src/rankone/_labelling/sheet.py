"""A target's labels and marks as a table holds them, and what their differences from the journal mean."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from rankone._core.types import Array
from rankone._labelling.history import Act, RowState
from rankone._labelling.log import Log
from rankone._models.settings import Settings
from rankone._tables.cells import cell_text
from rankone._tables.marks import mark_text, pick_numbers, read_marks
from rankone._tables.table import Table
from rankone._targets.base import Target
from rankone._targets.outcomes import Outcomes
from rankone._targets.reading import read_target


@dataclass(frozen=True, eq=False)
class Sheet:
    """A table as it was read, with the `name` of the target and of the column for its marks.

    An experiment has the columns of its `outcomes`, of which the target is the first.
    """

    table: Table
    name: str
    marks_column: str
    settings: Settings
    outcomes: Sequence[str] = ()

    def read_target(self, table: Table) -> Target:
        """Read the labels of this table, or of a later version of it."""
        if self.outcomes:
            return Outcomes.of(table, self.outcomes)
        kind = self.settings.target_kind
        # Declared categories stay classes, though an answer makes their column plain text.
        if isinstance(self.table.cells(self.name).dtype, pd.CategoricalDtype):
            kind = kind or "classes"
        return read_target(table.cells(self.name), table.options, kind, is_firm=self.settings.is_firm)

    @cached_property
    def target(self) -> Target:
        return self.read_target(self.table)

    @cached_property
    def labels(self) -> Array:
        """Each row's label as text, which is empty if it has none."""
        labels = np.full(len(self.table.frame), "", dtype=object)
        positions = np.flatnonzero(self.target.labelled)
        labels[positions] = list(map(cell_text, self.target.label_at(self.table, positions)))
        return labels

    @cached_property
    def marks(self) -> Array:
        return read_marks(self.table.cells(self.marks_column))

    def in_reading_order(self, positions: Array) -> Array:
        """Sort rows as they were read, as far as the table says."""
        picks = pick_numbers(self.table.cells(self.marks_column))
        return positions[np.argsort(picks[positions], kind="stable")]

    def differences(self, log: Log, ids: Array, earlier_ids: Array) -> list[tuple[int, Act, str]]:
        """List the entries that bring the log in line with these cells, whose rows have these `ids`.

        `earlier_ids` are the rows that the table had when it was last read.
        """
        entries = list(self._changes(log, ids, earlier_ids))
        if not any(act == Act.LOSS for _, act, _ in entries):
            return entries
        # This may be an older copy, so whoever typed a label into it may never have seen the answer that it replaces.
        return [
            (row, Act.CLASH if act == Act.EDIT and log.state(row).answer else act, value) for row, act, value in entries
        ]

    def _changes(self, log: Log, ids: Array, earlier_ids: Array) -> Iterator[tuple[int, Act, str]]:
        has_returned = ~np.isin(ids, earlier_ids)
        may_differ = self.target.labelled | (self.marks > 0) | np.isin(ids, list(log.states))
        for position in self.in_reading_order(np.flatnonzero(may_differ)).tolist():
            row = int(ids[position])
            state = log.state(row)
            found = self.labels[position]
            if has_returned[position] and not found and state.filed and state.answer and not state.is_dismissed:
                # Nobody emptied this cell, so its answer is simply written again.
                yield row, Act.SAVED, ""
            elif not self.target.are_same(found, state.filed):
                for act, value in self._explain(found, state, log, row):
                    yield row, act, value
            if self.marks[position] != state.filed_marks:
                yield row, Act.MARK, mark_text(self.marks[position])

    def _explain(self, found: str, state: RowState, log: Log, row: int) -> list[tuple[Act, str]]:
        """Say what has happened to a cell that no longer holds what was filed there."""
        if self.target.are_same(found, state.label):
            return [(Act.SAVED, state.label)]
        if state.lost and self.target.are_same(found, state.lost.value):
            return [(Act.SAVED, state.lost.value), (Act.RESTORE, "")]
        if state.answer is None:
            return [(Act.EDIT, found)]
        if state.label != state.filed:
            return [(Act.CLASH, found) if found else (Act.SAVED, "")]
        earlier = (entry.value for entry in log.entries_by_row[row] if entry.act in (Act.SAVED, Act.EDIT, Act.CLASH))
        is_older = not found or any(self.target.are_same(found, value) for value in earlier)
        return [(Act.LOSS if is_older else Act.EDIT, found)]
