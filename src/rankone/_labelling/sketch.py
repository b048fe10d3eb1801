"""A compact likeness of a table's cells, by which its rows are known again after the file has been edited.

How a sketch is made is part of the journal's format.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rankone._core.compiled import compiled
from rankone._core.types import Array
from rankone._tables.cells import MISSING_NUMBER, distinct, sample_of, tidy
from rankone._tables.cells.numbers import plain_numbers
from rankone._tables.table import Table

# A cell is one float: its number, NaN for a gap, or for text a hash that lies above this.
TEXT = 2.0**1000
# A row that had left the table before a column came has this in it.
UNKNOWN = -np.inf
# Columns beyond this many are hashed into one. A long table has fewer, so that its sketch stays near MOST_CELLS.
MOST_COLUMNS = 32
FEWEST_COLUMNS = 4
MOST_CELLS = 4_000_000
# The length of the MinHash of a text. The share of places in which two differ is about the share of the text that does.
N_BINS = 64
# How hard it is for two different rows to agree on a cell by chance, beyond what the column's variety shows.
PLAIN = 1
DECIMALS = 2
PROSE = 4


@dataclass(frozen=True)
class SketchColumn:
    """The `values` of one column of the table, or a hash of several. Cells of several words also have `minhashes`."""

    names: tuple[str, ...]
    strength: int
    values: Array
    minhashes: Array | None


@dataclass(frozen=True)
class Sketch:
    """A table's cells, reduced to one float for each row of each of a few columns."""

    n_rows: int
    columns: list[SketchColumn]

    @classmethod
    def of(cls, table: Table, names: Sequence[str], like: "Sketch | None" = None) -> "Sketch":
        """Sketch these columns of a table. As far as it can, it treats each as the sketch `like` did."""
        earlier = {column.names: column for column in like.columns} if like else {}
        singles, rest = _choose_columns(table, names, list(earlier))
        columns = [_sketch_column(table, name, earlier.get((name,))) for name in singles]
        if rest:
            hashes = row_hashes([cell_values(table.frame[name], table.options.decimal)[0] for name in rest])
            columns.append(SketchColumn(tuple(rest), PLAIN, _as_text(hashes), None))
        return cls(len(table.frame), columns)

    def placed(self, rows: Array, n_rows: int, earlier: "Sketch") -> "Sketch":
        """Put this sketch's rows at these places among `n_rows`. The others stay as in the `earlier` sketch."""
        kept = {column.names: column for column in earlier.columns}
        columns = []
        for column in self.columns:
            before = kept.get(column.names)
            values = np.full(n_rows, UNKNOWN)
            minhashes = None
            if before:
                values[: earlier.n_rows] = before.values
            values[rows] = column.values
            if column.minhashes is not None:
                minhashes = np.zeros((n_rows, N_BINS), dtype=np.uint8)
                if before and before.minhashes is not None:
                    minhashes[: earlier.n_rows] = before.minhashes
                minhashes[rows] = column.minhashes
            columns.append(replace(column, values=values, minhashes=minhashes))
        return Sketch(n_rows, columns)

    def has_same_cells(self, other: "Sketch") -> bool:
        if [column.names for column in self.columns] != [column.names for column in other.columns]:
            return False
        pairs = zip(self.columns, other.columns, strict=True)
        return all(np.array_equal(mine.values, theirs.values, equal_nan=True) for mine, theirs in pairs)


def _choose_columns(table: Table, names: Sequence[str], earlier: list[tuple[str, ...]]) -> tuple[list[str], list[str]]:
    """Choose the columns to keep one by one, the most varied first, and those to hash together."""
    present = set(names)
    singles = [group[0] for group in earlier if len(group) == 1 and group[0] in present]
    rest = [name for group in earlier if len(group) > 1 for name in group if name in present]
    planned = {*singles, *rest}
    new = [name for name in names if name not in planned]
    most = int(np.clip(MOST_CELLS // max(1, len(table.frame)), FEWEST_COLUMNS, MOST_COLUMNS))
    room = max(0, most - len(singles))
    if len(new) > room:
        variety = {name: sample_of(table.frame[name], 500).nunique() for name in new[:500]}
        new[:500] = sorted(variety, key=lambda name: -variety[name])
    singles += new[:room]
    rest = rest or new[room:]
    if len(rest) == 1:
        return [*singles, *rest], []
    return singles, rest


def _sketch_column(table: Table, name: str, earlier: SketchColumn | None) -> SketchColumn:
    """Sketch one column. If its `earlier` sketch had MinHashes, it keeps them while it has any text."""
    values, codes, texts = cell_values(table.frame[name], table.options.decimal)
    n_words = np.mean([text.count(" ") + 1 for text in texts[:2000] if text] or [0])
    has_words = n_words >= 2 or (earlier is not None and earlier.minhashes is not None and bool(texts))
    numbers = values[values < TEXT]
    if n_words >= 4:
        strength = PROSE
    elif len(numbers) and np.mean(numbers != np.round(numbers, 1)) > 0.5:
        strength = DECIMALS
    else:
        strength = PLAIN
    return SketchColumn((name,), strength, values, _minhashes(texts)[codes] if has_words else None)


def cell_values(cells: pd.Series, decimal: str | None) -> tuple[Array, Array, list[str]]:
    """Turn each cell into a float. Unless all are numbers, also return each one's place in a list of texts."""
    numbers = plain_numbers(cells, decimal)
    if numbers is not None:
        return _to_14_digits(numbers), np.empty(0, dtype=np.intp), []
    codes, spellings = distinct(cells)
    words = pd.Series([*(tidy(spelling).removesuffix(" 00:00:00") for spelling in spellings), ""], dtype=object)
    # Each is read as it would be in a column of numbers, so that no other cell has a say.
    short = words[words.str.len() < 30]
    amounts = pd.to_numeric(short.str.replace(",", ".") if decimal == "," else short, errors="coerce")
    values = _to_14_digits(amounts.reindex(words.index).to_numpy(dtype=float))
    is_text = np.isnan(values)
    is_text[short.index[short.str.casefold().isin(MISSING_NUMBER)]] = False
    texts = words.where(is_text, "").tolist()
    digests = b"".join(hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest() for text in texts)
    values[is_text] = _as_text(np.frombuffer(digests, dtype="<u8"))[is_text]
    return values[codes], codes, texts


def _to_14_digits(numbers: Array) -> Array:
    """Drop the digits that a spreadsheet may not keep."""
    fractions, powers = np.frexp(np.clip(numbers, -TEXT / 2, TEXT / 2))
    # Adding 0.0 turns −0.0 into 0.0, whose bytes differ.
    rounded = np.ldexp(np.round(fractions * 2.0**46), powers - 46) + 0.0
    return np.where(np.isnan(numbers), np.nan, rounded)


def _as_text(hashes: Array) -> Array:
    """Turn 64-bit hashes into the floats, from `TEXT` up, that stand for text."""
    return TEXT * (1 + (hashes >> np.uint64(12)) / 2.0**52)


def row_hashes(columns: Sequence[Array]) -> Array:
    """Hash the rows of some columns of floats."""
    hashes = np.zeros(len(columns[0]), dtype=np.uint64)
    for values in columns:
        hashes = (hashes ^ np.ascontiguousarray(values).view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        hashes = (hashes ^ (hashes >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9)
        hashes ^= hashes >> np.uint64(29)
    return hashes


def _minhashes(texts: list[str]) -> Array:
    """Give each text its MinHash, as a row of `N_BINS` bytes."""
    encoded = [text.lower().encode(errors="replace") for text in texts]
    ends = np.cumsum([len(text) for text in encoded])
    return _least_hashes(np.frombuffer(b"".join(encoded), dtype=np.uint8), ends)


@compiled
def _least_hashes(content: Array, ends: Array) -> Array:
    """Hash each run of four bytes into a bin, and keep one byte of each bin's least hash. An empty bin has 0."""
    minhashes = np.zeros((len(ends), N_BINS), dtype=np.uint8)
    empty = 1 << 32
    least = np.empty(N_BINS, dtype=np.int64)
    start = 0
    for text, end in enumerate(ends):
        least[:] = empty
        window = 0
        for position in range(start, end):
            window = ((window << 8) | int(content[position])) & 0xFFFFFFFF
            mixed = (window * 0x2C1B3C6D) & 0xFFFFFFFF
            mixed = ((mixed ^ (mixed >> 15)) * 0x297A2D39) & 0xFFFFFFFF
            mixed ^= mixed >> 15
            least[mixed % N_BINS] = min(least[mixed % N_BINS], mixed)
        for place in range(N_BINS):
            if least[place] < empty:
                minhashes[text, place] = 1 + (least[place] // N_BINS) % 255
        start = end
    return minhashes
