"""How one column is read and encoded, as a record that a model file can hold."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar, Self, get_origin

import numpy as np
import pandas as pd

from rankone._core.messages import Note
from rankone._core.state import Fields, State
from rankone._core.types import Array
from rankone._features.blocks import Encoding
from rankone._tables.cells import distinct
from rankone._tables.cells.numbers import are_codes, code_amounts, plain_numbers
from rankone._tables.notes import ColumnsConverted, LikelyMissingCode
from rankone._tables.options import ReadOptions


@dataclass(frozen=True)
class Column(ABC):
    """A column is recognised, `settled` from its cells, parsed, summarised, `fitted` to that summary, and encoded.

    A subclass's fields are saved under their own names, so they are part of the model file's format.
    `missing` lists the codes that the user declared for a gap. `conversion` says what becomes of its
    values, if that is not plain; `filling` says what a missing cell is called, and what becomes of it.
    The cells of one that `is_prose` are shown as reading matter, and a new table may lack it altogether.
    """

    kind: ClassVar[str]
    is_ordered: ClassVar[bool]
    filling: ClassVar[tuple[str, str]]
    conversion: ClassVar[str] = ""
    is_prose: ClassVar[bool] = False

    name: str
    missing: list[str] = field(default_factory=list)

    @classmethod
    @abstractmethod
    def recognises(cls, cells: pd.Series) -> bool:
        """Say whether a sample of cells, as typed, is of this kind."""

    def settled(self, cells: pd.Series, options: ReadOptions) -> Self:
        """Take on the conventions that these cells and options show. What they leave open stays as it is."""
        return self

    @abstractmethod
    def parse(self, cells: pd.Series) -> pd.Series:
        """Give the cells' values. A cell that is not of this kind raises a CellError."""

    def adapted(self, cells: pd.Series, options: ReadOptions) -> Self:
        """Settle the conventions for a table's cells, with any codes that its options declare."""
        column = replace(self, missing=list(dict.fromkeys([*self.missing, *options.codes_for(str(cells.name))])))
        return column.settled(without_codes(cells, column.missing), options)

    def read(self, cells: pd.Series) -> pd.Series:
        return self.parse(without_codes(cells, self.missing))

    def notes(self, cells: pd.Series, parsed: pd.Series, summary: Any = None) -> list[Note]:
        """List what was guessed or noticed in reading these cells. If they are a sample, `summary` tells of all."""
        return [ColumnsConverted([self.name], self.conversion)] if self.conversion else []

    def doubts(self, cells: pd.Series, options: ReadOptions) -> list[Note]:
        """List what had to be assumed in adapting a fitted column to a new frame's cells."""
        return []

    def likely_codes(self, parsed: pd.Series) -> list[LikelyMissingCode]:
        """List the values that stand so far from the rest that they may mark a gap."""
        return []

    def is_far(self, parsed: pd.Series) -> Array:
        """Say which values are so unlike those of training that a prediction cannot be trusted."""
        return np.zeros(len(parsed), dtype=bool)

    @abstractmethod
    def numbers(self, parsed: pd.Series) -> Array:
        """Give a float for each value, which equal values share; NaN where one is missing."""

    @abstractmethod
    def summarise(self, parsed: pd.Series) -> Any:
        """Gather all that `fitted` needs to know, with `n_rows` and `n_filled`. Those of a column's parts add up."""

    @abstractmethod
    def flaw(self, summary: Any) -> str | None:
        """Say why no model can use the column, such as "constant"."""

    def identifier(self, summary: Any, parsed: pd.Series) -> str | None:
        """Say what to call the column if it only seems to name its rows."""
        return None

    @abstractmethod
    def fitted(self, summary: Any) -> Self:
        """Learn from a summary what it takes to encode any cell."""

    @classmethod
    @abstractmethod
    def encoding(cls) -> type[Encoding]:
        """Name what turns the columns of this kind into features."""

    def to_state(self) -> State:
        return {"kind": self.kind, **{entry.name: getattr(self, entry.name) for entry in fields(self)}}

    @classmethod
    def restored(cls, state: Fields) -> Self:
        return cls(**{entry.name: state.take(entry.name, _checkable(entry.type)) for entry in fields(cls)})


def without_codes(cells: pd.Series, codes: Sequence[str]) -> pd.Series:
    """Give the cells, with a gap for each that is one of the codes, as text or as a number."""
    if not any(codes):
        return cells
    values = plain_numbers(cells)
    if values is not None:
        return cells.mask(np.isin(values, code_amounts(codes)))
    places, spellings = distinct(cells)
    return cells.mask(np.array([*are_codes(spellings, codes), False])[places])


def _checkable(annotation: Any) -> Any:
    """Turn a field's type into one that `isinstance` takes: list[str] into list."""
    origin = get_origin(annotation)
    return origin if origin in (list, dict) else annotation
