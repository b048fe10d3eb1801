"""The column to predict: which rows are labelled and with what, and how its answers are checked and compared."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from rankone._core.messages import Note
from rankone._core.result import HIDDEN
from rankone._core.types import Array
from rankone._features.columns.base import without_codes
from rankone._tables.cells.numbers import read_number
from rankone._tables.formats.editor import UnwritableError
from rankone._tables.options import ReadOptions
from rankone._tables.table import Table, find_columns


@dataclass(frozen=True)
class Agreement:
    """Of the `rows` that were labelled twice, blind, before any review. Amounts have a mean absolute `difference`.

    If it `is_pooled`, the `share` is of rows with all the same labels, and `kappa` is over every label of every row.
    """

    rows: int
    share: float
    kappa: float | None
    difference: float | None
    is_pooled: bool = field(default=False, metadata=HIDDEN)

    @property
    def kappa_in_words(self) -> str:
        if self.kappa is None:
            return ""
        if self.is_pooled:
            return f" of whole rows (label by label, Cohen's kappa is {self.kappa:.2f})"
        return f" (Cohen's kappa {self.kappa:.2f})"


@dataclass(frozen=True)
class Target(ABC):
    """`values` has one entry for each row that `labelled` marks. `column` and `options` say how they were read.

    A subclass is a kind of target. Models and measures take it as what it is `predicted_as`: "classes", "amounts",
    or "labels" for several a row. The user is told its `error_measure`, and answers with its `widget` on the page:
    "choices", "toggles" or "typed".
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
    def has_classes(self) -> bool:
        return self.predicted_as != "amounts"

    @property
    def class_counts(self) -> Counter[Any]:
        """How many rows have each class."""
        return Counter(self.values.tolist() if self.has_classes else ())

    def indicators(self, classes: Sequence[Any]) -> Array:
        """Say which of these classes each labelled row has, as (rows, classes)."""
        return self.values[:, None] == np.array(classes, object)

    def parts(self, label: Any) -> list[Any]:
        """List the classes that a label names. Only a target with several a row has other than one."""
        return [label]

    def of_parts(self, parts: list[Any]) -> Any:
        """Give the label that has these `parts`."""
        return parts[0]

    def renamed(self, label: str, old: str, new: str) -> str:
        """Give a label with one class's name in place of another's."""
        parts = self.parts(label)
        is_old = [self.key(part) == self.key(old) for part in parts]
        if not any(is_old):
            return label
        return str(self.of_parts([new if is_it else part for part, is_it in zip(parts, is_old, strict=True)]))

    @property
    def columns(self) -> list[str]:
        """The columns that hold a label. Only an experiment with several goals has more than one."""
        return [self.name]

    def spread(self, label: Any) -> dict[str, Any]:
        """Give a label's cell in each of the `columns`."""
        return {self.name: label}

    def label_at(self, table: Table, positions: Array) -> list[Any]:
        """Give these rows' labels as a table holds them."""
        return table.cells(find_columns(table.places, [self.name])[0] or self.name).iloc[positions].tolist()

    def over(self, label: Any, earlier: str) -> Any:
        """Fill in the columns that a label leaves open from an earlier one."""
        return label

    def changed_columns(self, label: str, earlier: str) -> list[str]:
        """List the columns in which two labels differ."""
        return [] if self.are_same(label, earlier) else self.columns

    def adds_to(self, label: str, earlier: str) -> bool:
        """Say whether a label only fills in columns that an earlier one left open."""
        return False

    def for_file(self, text: str) -> str:
        """Give a label's text as a file's editor takes it."""
        return text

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

    def _with_values(self, positions: Array, new_values: list[Any]) -> Self:
        """Label some rows that had no label."""
        labelled = self.labelled.copy()
        labelled[positions] = True
        order = np.argsort(positions)
        places = np.searchsorted(np.flatnonzero(self.labelled), positions[order])
        values = np.insert(self.values, places, [new_values[place] for place in order])
        return replace(self, labelled=labelled, values=values)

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
