"""The column in which the command remembers skipped rows, the random sample, and the order of a search."""

import re
import unicodedata
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from rankone._tables.cells import CellError, distinct, tidy
from rankone._tables.table import Table, find_columns
from rankone._types import Array

COLUMN = "rankone_state"
# Only a user marks a row as pending: its label is on the way.
SKIPPED, RANDOM, PENDING = "skipped", "random", "pending"
_MARK = re.compile(rf"(?i)({SKIPPED}|{RANDOM}|{PENDING})?(?:(?:, )?pick ([0-9]{{1,15}}) for (.+))?")


def marks_column(table: Table) -> str:
    return find_columns(table.places, [COLUMN])[0] or COLUMN


def read_marks(table: Table) -> Array:
    """Each row's mark, or an empty string."""
    return marks_of(table.cells(marks_column(table)))


def marks_of(column: pd.Series) -> Array:
    return Marks.of(column).states


def pick_mark(state: str, number: int, sought: str) -> str:
    """The mark of a row that a search for the class `sought` picked, if its `number` is not 0."""
    return ", ".join(filter(None, (state, f"pick {number} for {sought}" if number else "")))


class Marks(NamedTuple):
    """Each row's state. If a search picked it, also its number among the picks, and the class that was sought."""

    states: Array
    numbers: Array
    sought: Array

    @classmethod
    def of(cls, column: pd.Series) -> "Marks":
        codes, spellings = distinct(column)
        parts = [_parts(spelling) for spelling in [*spellings, ""]]
        if None in parts:
            problem = f"should be {SKIPPED}, {RANDOM}, {PENDING}, empty, or a pick as rankone wrote it."
            raise CellError(column, int((codes == parts.index(None)).argmax()), problem)
        kinds = object, np.int64, object
        return cls(*(np.array(own, kind)[codes] for own, kind in zip(zip(*parts, strict=True), kinds, strict=True)))

    def with_cells(self, positions: Array, cells: pd.Series) -> "Marks":
        changed = Marks(*(own.copy() for own in self))
        for own, new in zip(changed, Marks.of(cells), strict=True):
            own[positions] = new
        return changed


def _parts(mark: object) -> tuple[str, int, str] | None:
    found = _MARK.fullmatch(unicodedata.normalize("NFKC", tidy(mark)))
    return found and ((found[1] or "").casefold(), int(found[2] or 0), found[3] or "")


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
