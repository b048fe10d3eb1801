"""A table as it was read, with the labels and marks that the journal has since given its rows."""

from typing import Any

import numpy as np
import pandas as pd

from rankone._labelling.layout import Layout
from rankone._labelling.log import Log
from rankone._labelling.sheet import Sheet
from rankone._tables.cells.numbers import exact_number
from rankone._tables.marks import mark_text
from rankone._tables.table import Table
from rankone._targets.base import Target


class View:
    """A table and its target, kept up to date with the labels and marks in the log.

    `relabelled` collects the positions of the rows whose labels are new to it, until its reader empties it.

    A frame's labels keep their types: `typed` has the value that was given for each text.
    """

    def __init__(self, sheet: Sheet, layout: Layout) -> None:
        self.sheet = sheet
        self.layout = layout
        self.table = sheet.table
        self.target = sheet.target
        self.typed: dict[str, Any] = {}
        self.relabelled: set[int] = set()
        self._labels = sheet.labels.copy()
        self._marks = sheet.marks.copy()

    def follow(self, log: Log) -> None:
        """Show the changes that the log has taken in since the last time."""
        if not log.changed:
            return
        rows = list(log.changed)
        labels = {}
        marks = {}
        for row, position in zip(rows, self.layout.positions_of(rows).tolist(), strict=True):
            if position < 0:
                continue
            state = log.state(row)
            self.relabelled.add(position)
            if state.label != self._labels[position]:
                labels[position] = state.label
            if state.marks != self._marks[position]:
                marks[position] = state.marks
        table, target = self.with_labels({position: self._cell(position, text) for position, text in labels.items()})
        numbers = table.frame.index
        cells: Any = {
            (numbers[position], self.sheet.marks_column): mark_text(mark) or None for position, mark in marks.items()
        }
        self.table = table.with_cells(cells) if cells else table
        self.target = target
        self._labels[list(labels)] = list(labels.values())
        self._marks[list(marks)] = list(marks.values())
        log.changed.clear()

    def _cell(self, position: int, label: str) -> Any:
        """Give the value that the table should hold for this label, in its original type where that is known."""
        if label == self.sheet.labels[position]:
            return self.sheet.target.label_at(self.sheet.table, np.array([position]))[0]
        return self.typed.get(label, label) if label else None

    def with_labels(self, cells: dict[int, Any]) -> tuple[Table, Target]:
        """Return the table and its target as they would be with these cells, which are given by position."""
        if not cells:
            return self.table, self.target
        numbers = self.table.frame.index
        spread = {position: self.target.spread(cell) for position, cell in cells.items()}
        if self.table.path is None and len(self.target.columns) > 1:
            spread = {position: {name: _typed(cell) for name, cell in row.items()} for position, row in spread.items()}
        table = self.table.with_cells(
            {(numbers[at], name): cell for at, row in spread.items() for name, cell in row.items()}
        )
        has_gap = any(pd.isna(cell) is True for cell in cells.values())
        # Updating the target is quicker than reading its whole column again, but is not always possible.
        updated = None if has_gap else self.target.with_new_labels(np.array(list(cells)), list(cells.values()))
        return table, updated or self.sheet.read_target(table)


def _typed(text: str | None) -> Any:
    """Give a frame's cell for one of several results, which is a number if the text plainly spells one."""
    number = exact_number(text, None) if text else None
    return text if number is None else number
