"""Some of a folder's rows: their columns' summaries, and their encoding as Dask arrays."""

import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import dask.array as da
import numpy as np
import pandas as pd

from rankone._core.matrix.threads import blocks
from rankone._core.types import Array
from rankone._distributed.arrays.heap import reusing_memory
from rankone._distributed.folder.folder import Folder
from rankone._distributed.folder.medians import Bins, Window, first_window
from rankone._distributed.folder.pieces import PIECE_CELLS, Piece
from rankone._features.columns.base import Column
from rankone._features.columns.reading import parse_all
from rankone._features.encoder import TableEncoder
from rankone._features.summaries import Numbers

MOST_CATEGORIES = 5000
# The bins of one pass, shared among the columns.
BINS = 200_000

# The sorted numbers of a piece's chosen rows; or the same with a value for each.
Select = Callable[[Piece], Array]
Vector = Callable[[Piece], tuple[Array, Array]]


class Selection:
    """The rows that `select` chooses. A row's place is its position among them."""

    def __init__(self, folder: Folder, select: Select = Piece.numbers) -> None:
        self.folder = folder
        self.select = select

    @cached_property
    def _lengths(self) -> list[int]:
        return list(self.folder.reduce(partial(_length, self.select)))

    def places_of(self, numbers: Array) -> Array:
        """Find the places among the selected rows of these `numbers`, which must be sorted."""
        holders = self.folder.pieces_holding(numbers)
        starts = np.cumsum([0, *self._lengths])
        found = self.folder.reduce(partial(_places, self.select, numbers), only=holders) or []
        return np.concatenate(
            [numbers[:0], *(starts[k] + places_in_piece for k, places_in_piece in zip(holders, found, strict=True))]
        )

    def numbers_at(self, places: Array) -> Array:
        """Give the numbers of the rows at these places among the selected rows."""
        starts = np.cumsum([0, *self._lengths])
        pieces = self.folder.pieces
        wanted, order = np.unique(places, return_inverse=True)
        holders = np.searchsorted(starts, wanted, side="right") - 1
        needed = np.unique(holders).tolist()
        wanted_by_piece = {pieces[k].first: wanted[holders == k] - starts[k] for k in needed}
        found = self.folder.reduce(partial(_numbers, self.select, wanted_by_piece), only=needed) or []
        return np.concatenate([wanted[:0], *found])[order]

    def measure(self, columns: list[Column], sample: Mapping[str, pd.Series]) -> dict[str, Any]:
        """Work out the columns' summaries, with exact medians. The parsed `sample` says where to look for those."""
        self.folder.require(column.name for column in columns)
        summaries: dict[str, Any] = {}
        windows: list[tuple[Column, Window | None]] = []
        for column in columns:
            if column.is_ordered:
                windows.append((column, first_window(column.numbers(sample[column.name]))))
                continue
            levels = _levels(column, sample[column.name])
            if levels.spellings is None:
                summaries[column.name] = levels
            else:
                windows.append((column, None))
        while windows:
            results = zip(windows, self.folder.reduce(partial(_summaries, self.select, windows)), strict=True)
            windows = []
            for (column, _), (summary, bins) in results:
                if column.is_ordered and summary.n_filled:
                    low, high = bins.narrowed(summary)
                    summary = replace(summary, median=low)
                    if low < high:
                        windows.append((column, (low, high)))
                summaries[column.name] = summary
        return summaries

    def encoded(self, encoder: TableEncoder, vector: Vector | None, dtype: Any) -> list[Any]:
        """Make Dask arrays of X and of any vector.

        A piece is read once, however many blocks its categories widen it to.
        """
        columns = encoder.columns_
        width = len(encoder.fill_)
        read, encode, values = (f"{job}-{uuid.uuid4().hex}" for job in ("read", "encode", "values"))
        pieces = {}
        X = {}
        y = {}
        lengths = list[int]()
        for k, (piece, length) in enumerate(zip(self.folder.pieces, self._lengths, strict=True)):
            if length:
                pieces[read, k] = (partial(reusing_memory, _parsed, self.select, columns, vector, piece),)
                for block in blocks(length, PIECE_CELLS // width):
                    X[encode, len(lengths), 0] = (partial(reusing_memory, _encoded, encoder, block), (read, k))
                    y[values, len(lengths)] = (partial(_values, block), (read, k))
                    lengths.append(block.stop - block.start)
        return [
            da.Array(pieces | X, encode, (tuple(lengths), (width,)), meta=np.empty((0, width))),
            vector and da.Array(pieces | y, values, (tuple(lengths),), meta=np.empty(0, dtype)),
        ]


def _length(select: Select, piece: Piece) -> list[int]:
    return [len(select(piece))]


def _places(select: Select, numbers: Array, piece: Piece) -> list[Array]:
    return [np.searchsorted(select(piece), piece.numbers_among(numbers))]


def _numbers(select: Select, places: dict[int, Array], piece: Piece) -> list[Array]:
    return [select(piece)[places[piece.first]]]


def _levels(column: Any, parsed: pd.Series) -> Any:
    return column.summarise(parsed, MOST_CATEGORIES)


def _summaries(select: Select, windows: list[tuple[Column, Window | None]], piece: Piece) -> Any:
    """Summarise each column on a piece's selected rows, with its bins if it has a window."""
    numbers = select(piece)
    if not len(numbers):
        return None
    frame = piece.frame([column.name for column, _ in windows], numbers)

    def summarise(column: Column, window: Window | None) -> tuple[Any, Any]:
        parsed = column.read(frame[column.name])
        if window is None:
            return _levels(column, parsed), 0
        values = column.numbers(parsed)
        n_bins = int(np.clip(BINS // len(windows), 16, 4096))
        return Numbers.of(values, median=False), Bins.of(values, window, n_bins)

    return tuple(summarise(*entry) for entry in windows)


def _parsed(select: Select, columns: list[Column], vector: Vector | None, piece: Piece) -> tuple[Any, Array | None]:
    numbers, values = vector(piece) if vector else (select(piece), None)
    return parse_all(columns, piece.frame([column.name for column in columns], numbers)), values


def _encoded(encoder: TableEncoder, block: slice, parsed: Sequence[Any]) -> Array:
    return encoder.encoding_.encode({name: cells.iloc[block] for name, cells in parsed[0].items()})


def _values(block: slice, parsed: Sequence[Any]) -> Array:
    return parsed[1][block]
