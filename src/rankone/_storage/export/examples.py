"""Made-up rows that a model could be given, to check an export by and to show in its README."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image as Pillow

from rankone._core.types import Record
from rankone._features.columns.amounts import Amount
from rankone._features.columns.base import Column
from rankone._features.columns.category import Category
from rankone._features.columns.number import Number
from rankone._features.columns.vector import Vector, VectorEncoding
from rankone._features.table_encoding import TableEncoding
from rankone._features.text.encoding import TextEncoding

N_ROWS = 200
# Each takes an embedding model a tenth of a second.
N_EMBEDDED_ROWS = 24
UNTIDY_SHARE = 0.15


class Examples:
    """Draws cells from what the model has learned of each column. Pictures are written to the `folder`."""

    def __init__(self, columns: Sequence[Column], encoding: TableEncoding | None, folder: Path) -> None:
        self._columns = columns
        self._encoding = encoding
        self._folder = folder
        self._random = np.random.default_rng(0)
        self._encodings: dict[type, Any] = {type(other): other for other in encoding.others} if encoding else {}

    def rows(self) -> list[Record]:
        """Draw rows of tidy cells, gaps, and other spellings."""
        count = N_EMBEDDED_ROWS if self._encoding and self._encoding.embeddings else N_ROWS
        return [{column.name: self._any_cell(column) for column in self._columns} for _ in range(count)]

    def _any_cell(self, column: Column) -> Any:
        cell = self._cell(column)
        if self._encoding is None or self._random.random() > UNTIDY_SHARE:
            return cell
        others: list[Any] = [None]
        if isinstance(column, Category):
            others += [f" {cell.upper()} ", "never seen in training", "NA"]
        elif isinstance(column, Amount):
            others += [f" {cell} ", "n/a"]
        elif column.is_prose:
            others += [f"{cell.upper()}!  Zzyzx’s ２ café", "N/A"]
        return others[self._random.integers(len(others))]

    def _cell(self, column: Column) -> Any:
        random = self._random
        if isinstance(column, Category):
            key, name = list(column.levels.items())[random.integers(len(column.levels))]
            return name if key else ""
        if isinstance(column, Amount):
            value = column.mean + column.deviation * random.normal() if column.is_fitted else random.normal()
            return typed(column, float(np.fmax(np.fmin(value, column.high), column.low)))
        if isinstance(column, Vector):
            vectors = self._encodings[VectorEncoding]
            place = vectors.columns.index(column)
            spread = np.sqrt(vectors.weight / column.width) / vectors.scales[place]
            return random.normal(vectors.centres[place], spread).tolist()
        if column.is_prose:
            words = self._encodings[TextEncoding].bags[0].terms
            return " ".join(random.choice(words, random.integers(1, 12))) if len(words) else "some text"
        path = self._folder / f"{random.integers(10**9)}.png"
        patches = Pillow.fromarray(random.integers(0, 256, (6, 6, 3), np.uint8))
        patches.resize(tuple(random.integers(100, 400, 2).tolist())).save(path)
        return str(path)


def typed(column: Amount, value: float) -> str:
    """Type an amount as the training table did."""
    if not isinstance(column, Number):
        return str(column.shown(value)).replace(", ", " ")
    digits = np.format_float_positional(100 * value if column.unit == "%" else value, 6, fractional=False, trim="-")
    digits = digits.replace(".", column.decimal or ".")
    return f"{digits} {column.unit}" if column.unit else digits


def typical_row(columns: Sequence[Column]) -> Record:
    """Make a row for the README. It has none of the training table's text."""
    row: Record = {}
    for column in columns:
        if isinstance(column, Category):
            levels = zip(column.shares, column.levels.items(), strict=True)
            row[column.name] = max((share, name) for share, (key, name) in levels if key)[1]
        elif isinstance(column, Amount):
            value = column.median if column.is_fitted else 0.0
            is_plain = isinstance(column, Number) and not column.unit
            row[column.name] = float(f"{value:.6g}") if is_plain else typed(column, value)
        elif isinstance(column, Vector):
            row[column.name] = [0.1] * column.width
        else:
            row[column.name] = "Your text goes here." if column.is_prose else "photo.jpg"
    return row
