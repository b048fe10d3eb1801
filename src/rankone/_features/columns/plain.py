"""Columns that become a few features each, which a reader can name: numbers, dates, times and categories."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from rankone._core.messages import InputError
from rankone._core.state import Fields, State
from rankone._core.types import Array, Stored
from rankone._features.blocks import Block, Encoding, Parsed, Unseen
from rankone._features.columns.base import Column
from rankone._tables.table import MAX_CELLS, MAX_COLUMNS


class Feature(NamedTuple):
    """An encoded column: `(value − centre) / scale`, with `fill` for a value that is not known."""

    name: str
    fill: float
    centre: float = 0.0
    scale: float = 1.0


@dataclass(frozen=True)
class PlainColumn(Column):
    """A column that is encoded on its own."""

    @classmethod
    def encoding(cls) -> type[Encoding]:
        return PlainEncoding

    @property
    @abstractmethod
    def features(self) -> list[Feature]:
        """The features that it is encoded to."""

    @abstractmethod
    def encode(self, parsed: pd.Series, unseen: Unseen) -> Array:
        """Encode cells as (rows, features) before centring, with NaN where not known.

        Count the values that training lacked in `unseen`.
        """


class PlainEncoding(Encoding):
    """The plain columns' features side by side, as one dense block. Each array has an entry for each feature."""

    name = "plain"

    def __init__(self, columns: list[PlainColumn]) -> None:
        features = [feature for column in columns for feature in column.features]
        self.columns = columns
        self.names = [feature.name for feature in features]
        self.fill = np.array([feature.fill for feature in features], dtype=float)
        self.centre = np.array([feature.centre for feature in features], dtype=float)
        self.scale = np.array([feature.scale for feature in features], dtype=float)

    @classmethod
    def fitted(cls, columns: list[Any], parsed: Parsed, weight: float, embed: str | None) -> tuple[Self, list[Stored]]:
        encoding = cls(columns)
        encoding._check_size(_n_rows(parsed))
        return encoding, encoding.encode(parsed, Unseen())

    @classmethod
    def restored(cls, columns: list[Any], state: Fields) -> Self:
        encoding = cls(columns)
        encoding._check_size(0)
        return encoding

    def to_state(self) -> State:
        return {}

    @property
    def width(self) -> int:
        return len(self.names)

    @property
    def blocks(self) -> list[Block]:
        return [Block(self.name, self.width, max(1, len(self.columns)))]

    @property
    def sources(self) -> list[str]:
        """The name of the table's column behind each feature."""
        return [column.name for column in self.columns for _ in column.features]

    @property
    def is_ordered(self) -> Array:
        """Which features are standardised amounts. The others mark a category."""
        return np.array([column.is_ordered for column in self.columns for _ in column.features], dtype=bool)

    def feature_names(self) -> list[str]:
        return self.names

    def encode(self, parsed: Parsed, unseen: Unseen) -> list[Stored]:
        encoded = np.empty((_n_rows(parsed), self.width), order="F")
        start = 0
        # A column at a time, while it is in the cache.
        for column in self.columns:
            raw = column.encode(parsed[column.name], unseen)
            span = slice(start, start + raw.shape[1])
            start = span.stop
            centred = np.subtract(raw, self.centre[span], out=encoded[:, span])
            is_gap = np.isnan(centred)
            if is_gap.any():
                np.copyto(centred, self.fill[span] - self.centre[span], where=is_gap)
            centred /= self.scale[span]
        return [encoded]

    def _check_size(self, n_rows: int) -> None:
        if self.width <= MAX_COLUMNS and self.width * n_rows <= MAX_CELLS:
            return
        widest = max(self.columns, key=lambda column: len(column.features))
        raise InputError(
            f"the table encodes to {n_rows:,} rows by {self.width:,} columns; the limits are {MAX_COLUMNS:,} "
            f"columns and {MAX_CELLS:,} cells. {{column!r}} alone takes {len(widest.features):,}: {{drop=}} it.",
            column=widest.name,
        )


def _n_rows(parsed: Parsed) -> int:
    return len(next(iter(parsed.values())))
