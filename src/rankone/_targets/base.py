"""The column to predict: which rows are labelled and with what, and how its answers are checked and compared."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from rankone._core.messages import Note
from rankone._core.types import Array
from rankone._features.columns.base import without_codes
from rankone._tables.cells.numbers import read_number
from rankone._tables.formats.editor import UnwritableError
from rankone._tables.options import ReadOptions


@dataclass(frozen=True)
class Agreement:
    """Of the `rows` that were labelled twice, blind, before any review. Amounts have a mean absolute `difference`."""

    rows: int
    share: float
    kappa: float | None
    difference: float | None


@dataclass(frozen=True)
class Target(ABC):
    """`values` has one entry for each row that `labelled` marks. `column` and `options` say how they were read.

    A subclass is a kind of target. Models and measures take it as what it is `predicted_as`: "classes" or "amounts".
    The user is told its `error_measure`, and answers with its `widget` on the page: "choices" or "typed".
    """

    predicted_as: ClassVar[str]
    error_measure: ClassVar[str]
    widget: ClassVar[str]

    name: str
    labelled: Array
    values: Array
    column: Any
    options: ReadOptions
    notes: list[Note]

    @classmethod
    @abstractmethod
    def recognises(cls, filled: pd.Series, options: ReadOptions) -> bool:
        """Say whether a column's labels, as typed, seem to be of this kind."""

    @classmethod
    @abstractmethod
    def read(cls, cells: pd.Series, options: ReadOptions) -> Self:
        """Read a column of labels. A cell that is not of this kind raises a CellError."""

    def notes_on_guess(self) -> list[Note]:
        """List what to tell a user who left the kind to be guessed."""
        return []

    @property
    def classes(self) -> list[Any]:
        """The classes that some row has, sorted. An amount has none."""
        return []

    @property
    def unit(self) -> str:
        """The sign or word that its amounts carry, if any. With "%", 12% has the value 0.12."""
        return str(getattr(self.column, "unit", ""))

    def key(self, label: Any) -> str:
        """Reduce a label to what all its spellings share. It is empty for one that would be read as no label."""
        if pd.isna(label) is True:
            return ""
        if self.column.missing and without_codes(pd.Series([label], dtype=object), self.column.missing).hasnans:
            return ""
        return self._key_of(label)

    @abstractmethod
    def _key_of(self, label: Any) -> str:
        """Do the work of `key`, for a label that is not one of the user's codes for a gap."""

    def are_same(self, one: str, other: str) -> bool:
        """Say whether two texts are one label."""
        return one == other or self.key(one) == self.key(other)

    @abstractmethod
    def check_answer(self, text: str) -> None:
        """Raise an UnwritableError if someone may not give this label, which is not a known class."""

    @abstractmethod
    def agreement(self, pairs: list[tuple[str, str]]) -> Agreement:
        """Measure how far two people agree, from their answers to the same rows."""

    def with_new_labels(self, positions: Array, labels: list[Any]) -> Self | None:
        """Give the target with these rows labelled, or None if that takes reading the whole column again."""
        return None

    def _share_alike(self, pairs: list[tuple[str, str]]) -> float:
        return float(np.mean([self.key(first) == self.key(second) for first, second in pairs]))

    def _check_number(self, text: str, *, is_required: bool) -> None:
        """Refuse a number with another decimal mark than the table's; and if one `is_required`, anything else."""
        decimal = self.options.decimal
        point, comma, _ = read_number(text)
        shows_its_mark = decimal is not None and math.isnan(point) != math.isnan(comma)
        if (is_required or shows_its_mark) and not math.isfinite(comma if decimal == "," else point):
            example = "12,5" if decimal == "," else "12.5"
            raise UnwritableError("For {name!r}, type a number such as {example}.", name=self.name, example=example)
