"""How one column is read and encoded, as a record that a model file can hold."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar, NamedTuple, Self, get_origin

import numpy as np
import pandas as pd

from rankone._core.messages import Note
from rankone._core.state import Fields, State
from rankone._core.types import Array
from rankone._tables.cells import distinct, name_key
from rankone._tables.cells.numbers import plain_numbers, read_number, split_unit
from rankone._tables.notes import ColumnsConverted
from rankone._tables.options import ReadOptions


class Feature(NamedTuple):
    """An encoded column: `(value − centre) / scale`, with `fill` for a value that is not known."""

    name: str
    fill: float
    centre: float = 0.0
    scale: float = 1.0


@dataclass(frozen=True)
class Column(ABC):
    """A column is recognised, `settled` from its cells, parsed, summarised, `fitted` to that summary, and encoded.

    A subclass's fields are saved under their own names, so they are part of the model file's format.
    `missing` lists the codes that the user declared for a gap. `conversion` says what becomes of its
    values, if that is not plain; `filling` says what a missing cell is called, and what becomes of it.
    """

    kind: ClassVar[str]
    is_ordered: ClassVar[bool]
    filling: ClassVar[tuple[str, str]]
    conversion: ClassVar[str] = ""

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

    @property
    @abstractmethod
    def features(self) -> list[Feature]:
        """The columns that it is encoded to."""

    @abstractmethod
    def encode(self, parsed: pd.Series, unseen: Counter[tuple[str, str]]) -> Array:
        """Encode cells as (rows, features) before centring, with NaN where not known.

        Count the values that training lacked in `unseen`.
        """

    def to_state(self) -> State:
        return {"kind": self.kind, **{entry.name: getattr(self, entry.name) for entry in fields(self)}}

    @classmethod
    def restored(cls, state: Fields) -> Self:
        return cls(**{entry.name: state.take(entry.name, _checkable(entry.type)) for entry in fields(cls)})


def without_codes(cells: pd.Series, codes: Sequence[str]) -> pd.Series:
    """Give the cells, with a gap for each that is one of the codes, as text or as a number."""
    if not any(codes):
        return cells
    amounts = [amount for code in codes if not np.isnan(amount := read_number(code).point)]
    if (values := plain_numbers(cells)) is not None:
        return cells.mask(np.isin(values, amounts))
    places, spellings = distinct(cells)
    keys = {name_key(code) for code in codes}
    are_codes = [
        name_key(spelling).removesuffix(" 00:00:00") in keys
        or any(number in amounts for number in read_number(split_unit(spelling)[0])[:2])
        for spelling in spellings
    ]
    return cells.mask(np.array([*are_codes, False])[places])


def _checkable(annotation: Any) -> Any:
    return origin if (origin := get_origin(annotation)) in (list, dict) else annotation
