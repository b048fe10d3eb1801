"""Which of a folder's rows are labelled, a sample of those, and every piece's labels."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rankone._core.messages import InputError
from rankone._core.random_keys import random_keys
from rankone._core.types import Array
from rankone._distributed.folder.folder import Folder
from rankone._distributed.folder.pieces import Piece
from rankone._features.columns.category import Category
from rankone._features.summaries import Numbers
from rankone._tables import cells
from rankone._tables.counts import LabelCounts
from rankone._tables.marks import marks_column, read_marks
from rankone._targets.base import Target
from rankone._targets.classes import MAX_CLASSES
from rankone._targets.reading import predicted_as

# The sample has this many rows of each spelling in the target, however rare it is.
EACH_SPELLING = 10


def draw_labelled(folder: Folder, name: str, kind: str | None) -> tuple[Array, int]:
    """Draw a sample of the labelled rows that does not depend on the pieces.

    Return their numbers, and how many rows seem labelled.
    """
    size = folder.sample_size
    probe = Category(name, folder.header.options.codes_for(name))
    drawn, n_labelled = folder.reduce(
        partial(_draw, probe, predicted_as(kind) == "amounts", size), partial(_joined, size)
    )
    return np.sort(drawn.index.to_numpy()), n_labelled


def _draw(probe: Category, are_amounts: bool, size: int, piece: Piece) -> tuple[pd.DataFrame, int]:
    """Give a piece's candidates for the sample, each with a random key, and how many of its rows are labelled."""
    column = probe.read(piece.filled(probe.name)).dropna()
    labelled = np.ones(len(column), dtype=bool)
    if not cells.is_numeric(column):
        codes, values = cells.distinct(column)
        blanks = cells.MISSING_NUMBER if are_amounts else ()
        is_label = [bool(probe.key(value)) and cells.name_key(value) not in blanks for value in values]
        labelled = np.array(is_label, dtype=bool)[codes]
    rows = pd.DataFrame({"cell": column, "labelled": labelled, "key": random_keys(column.index.to_numpy(), 0)})
    return _thinned(rows, size), int(labelled.sum())


def _joined(size: int, one: tuple[pd.DataFrame, int], other: tuple[pd.DataFrame, int]) -> tuple[pd.DataFrame, int]:
    rows, n_labelled = one
    other_rows, other_n_labelled = other
    return _thinned(pd.concat([rows, other_rows]), size), n_labelled + other_n_labelled


def _thinned(rows: pd.DataFrame, size: int) -> pd.DataFrame:
    """Keep the `size` labelled rows with the lowest keys, and a few of each spelling if there are not too many."""
    rows = rows.sort_values("key")
    kept = rows["labelled"] & (rows["labelled"].cumsum() <= size)
    if rows["cell"].nunique() <= 2 * MAX_CLASSES:
        kept |= rows.groupby("cell", sort=False).cumcount() < EACH_SPELLING
    return rows[kept]


@dataclass(frozen=True)
class Labeller:
    """A reader of each piece's labels, which reads them as a sample's `column` was read.

    Unless they are amounts, `classes` gives each by its key.
    """

    name: str
    column: Any
    classes: dict[str, Any] | None
    dtype: Any

    @classmethod
    def of(cls, target: Target, column: pd.Series) -> "Labeller":
        if target.predicted_as == "amounts":
            return cls(target.name, target.column, None, np.float64)
        codes, spellings = cells.categories(target.column.read(column), target.column.key)
        firsts = np.unique(codes[target.labelled], return_index=True)[1]
        classes = dict(zip(spellings, target.values[firsts], strict=True))
        return cls(target.name, target.column, classes, target.values.dtype)

    def __call__(self, piece: Piece) -> tuple[Array, Array]:
        """Give the labelled rows' numbers, and their labels."""
        column = self.column.read(piece.filled(self.name))
        numbers = column.index.to_numpy()
        if self.classes is None:
            amounts = column.to_numpy()
            return numbers[~np.isnan(amounts)], amounts[~np.isnan(amounts)]
        codes, spellings = cells.categories(column, self.column.key)
        if not spellings.keys() <= self.classes.keys():
            raise InputError(
                "column {column!r} has too many classes; the limit is {most:,}.", column=self.name, most=MAX_CLASSES
            )
        classes = np.array([self.classes[key] for key in spellings], dtype=self.dtype)
        return numbers[codes >= 0], classes[codes[codes >= 0]]

    def numbers(self, piece: Piece) -> Array:
        return self(piece)[0]

    def mean(self, folder: Folder) -> float:
        return float(folder.reduce(self._summary).mean)

    def _summary(self, piece: Piece) -> Numbers:
        return Numbers.of(self(piece)[1], median=False)

    def counts(self, folder: Folder) -> LabelCounts:
        counts: LabelCounts = folder.reduce(partial(self._count, marks_column(folder.header, self.name)))
        return counts

    def _count(self, marks: str, piece: Piece) -> LabelCounts:
        marked = piece.filled(marks)
        return LabelCounts.among(piece.n_rows, self.numbers(piece), marked.index.to_numpy(), read_marks(marked))
