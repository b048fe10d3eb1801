"""The column in which the command remembers skipped rows and the random sample."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rankone._tables.cells import CellError, name_key
from rankone._tables.table import Table, find_columns
from rankone._types import Array

COLUMN = "rankone_state"
# Only a user marks a row as pending: its label is on the way.
SKIPPED, RANDOM, PENDING = "skipped", "random", "pending"


def marks_column(table: Table) -> str:
    return find_columns(table.places, [COLUMN])[0] or COLUMN


def read_marks(table: Table) -> Array:
    """Each row's mark, or an empty string."""
    if (name := marks_column(table)) not in table.places:
        return np.full(len(table.frame), "", dtype=object)
    return marks_of(table.frame[name])


def marks_of(column: pd.Series) -> Array:
    marks: pd.Series = column.astype(object).map(name_key, na_action="ignore").astype(object).fillna("")
    if (strays := ~marks.isin(["", SKIPPED, RANDOM, PENDING]).to_numpy()).any():
        raise CellError(column, int(strays.argmax()), f"should be {SKIPPED}, {RANDOM}, {PENDING} or empty.")
    return marks.to_numpy(dtype=object, copy=True)


@dataclass(frozen=True)
class LabelCounts:
    """The state of a table's rows.

    By number: those `skipped`, the random sample's `answered` and `waiting`, and any others that are `pending`.
    """

    n_rows: int
    n_labelled: int
    skipped: Array
    answered: Array
    waiting: Array
    pending: Array

    @classmethod
    def of(cls, table: Table, labelled: Array) -> "LabelCounts":
        numbers = table.frame.index.to_numpy()
        return cls.among(len(numbers), numbers[labelled], numbers, read_marks(table))

    @classmethod
    def among(cls, n_rows: int, labelled: Array, marked: Array, marks: Array) -> "LabelCounts":
        marked, marks = marked[is_marked := marks.astype(bool)], marks[is_marked]
        has_label = np.isin(marked, labelled)
        states = (SKIPPED, False), (RANDOM, True), (RANDOM, False), (PENDING, False)
        masks = ((marks == mark) & (has_label == is_labelled) for mark, is_labelled in states)
        return cls(n_rows, len(labelled), *(marked[mask] for mask in masks))

    def __add__(self, other: "LabelCounts") -> "LabelCounts":
        lists = (
            np.r_[getattr(self, name), getattr(other, name)] for name in ("skipped", "answered", "waiting", "pending")
        )
        return LabelCounts(self.n_rows + other.n_rows, self.n_labelled + other.n_labelled, *lists)

    @property
    def n_open(self) -> int:
        return self.n_rows - self.n_labelled - len(self.skipped)

    @property
    def is_answered(self) -> bool:
        """Until the random sample is complete, it is mostly rows that were labelled for being hard."""
        return bool(len(self.answered)) and not len(self.waiting)
