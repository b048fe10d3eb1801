"""Some of a folder's rows: their columns' summaries, and their encoding as Dask arrays."""

import uuid
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import dask.array as da
import numpy as np
import pandas as pd

from rankone._matrix.heap import reusing_memory
from rankone._matrix.threads import blocks
from rankone._tables import kinds
from rankone._tables.encoder import TableEncoder
from rankone._tables.folder.folder import Folder
from rankone._tables.folder.medians import Bins, Window, first_window
from rankone._tables.folder.parser import Parser
from rankone._tables.folder.pieces import PIECE_CELLS, Piece
from rankone._tables.summaries import Levels, Numbers, Summary
from rankone._types import Array

MOST_CATEGORIES = 5000
# The bins of one pass, shared among the columns.
BINS = 200_000

# The sorted numbers of a piece's chosen rows; or the same with a value for each.
Select = Callable[[Piece], Array]
Vector = Callable[[Piece], tuple[Array, Array]]


class Rows:
    """The rows that `select` chooses. A row's place is its position among them."""

    def __init__(self, folder: Folder, select: Select = Piece.numbers) -> None:
        self.folder, self.select = folder, select

    @cached_property
    def _lengths(self) -> list[int]:
        return list(self.folder.reduce(partial(_length, self.select)))

    def places_of(self, numbers: Array) -> Array:
        """`numbers` are sorted."""
        holders, starts = self.folder.holders(numbers), np.cumsum([0, *self._lengths])
        found = self.folder.reduce(partial(_places, self.select, numbers), only=holders) or []
        return np.concatenate([numbers[:0], *(starts[k] + own for k, own in zip(holders, found, strict=True))])

    def numbers_at(self, places: Array) -> Array:
        starts, pieces = np.cumsum([0, *self._lengths]), self.folder.pieces
        wanted, order = np.unique(places, return_inverse=True)
        holders = np.searchsorted(starts, wanted, side="right") - 1
        own = {pieces[k].first: wanted[holders == k] - starts[k] for k in np.unique(holders).tolist()}
        found = self.folder.reduce(partial(_numbers, self.select, own), only=np.unique(holders).tolist()) or []
        return np.concatenate([wanted[:0], *found])[order]

    def measure(self, found: dict[str, str], sample: pd.DataFrame) -> dict[str, Summary]:
        """The columns' summaries, with exact medians. The sample says where to look for those."""
        self.folder.require(found)
        parser = Parser.of(found, self.folder.header.options, sample)
        summaries: dict[str, Any] = {}
        windows: dict[str, Window | None] = {}
        for name, kind in found.items():
            if kind != kinds.CATEGORY:
                windows[name] = first_window(kinds.as_numbers(parser.column(sample[name]), kind))
            elif (levels := Levels.of(sample[name], MOST_CATEGORIES)).spellings is None:
                summaries[name] = levels
            else:
                windows[name] = None
        while windows:
            task = partial(
                _summaries, self.select, replace(parser, kinds={name: found[name] for name in windows}), windows
            )
            results, windows = zip(windows, self.folder.reduce(task), strict=True), {}
            for name, (summary, bins) in results:
                if found[name] != kinds.CATEGORY and summary.n_filled:
                    low, high = bins.narrowed(summary)
                    summary = replace(summary, median=low)
                    windows |= {name: (low, high)} if low < high else {}
                summaries[name] = summary
        return summaries

    def encoded(self, encoder: TableEncoder, sample: pd.DataFrame, vector: Vector | None, dtype: Any) -> list[Any]:
        """X and any vector, in blocks. A piece is read once, however many blocks its categories widen it to."""
        parser, width = Parser.of(encoder.kinds, self.folder.header.options, sample), len(encoder.fill_)
        read, encode, values = (f"{job}-{uuid.uuid4().hex}" for job in ("read", "encode", "values"))
        pieces, X, y, lengths = {}, {}, {}, list[int]()
        for k, (piece, length) in enumerate(zip(self.folder.pieces, self._lengths, strict=True)):
            if length:
                pieces[read, k] = (partial(reusing_memory, _parsed, self.select, parser, vector, piece),)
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
    return [np.searchsorted(select(piece), piece.holds(numbers))]


def _numbers(select: Select, places: dict[int, Array], piece: Piece) -> list[Array]:
    return [select(piece)[places[piece.first]]]


def _summaries(select: Select, parser: Parser, windows: dict[str, Window | None], piece: Piece) -> Any:
    if not len(numbers := select(piece)):
        return None
    frame, n_bins = piece.frame(list(windows), numbers), int(np.clip(BINS // len(windows), 16, 4096))

    def summarise(name: str, window: Window | None) -> tuple[Any, Any]:
        if window is None:
            return Levels.of(frame[name], MOST_CATEGORIES), 0
        values = kinds.as_numbers(parser.column(frame[name]), parser.kinds[name])
        return Numbers.of(values, median=False), Bins.of(values, window, n_bins)

    return tuple(summarise(*entry) for entry in windows.items())


def _parsed(select: Select, parser: Parser, vector: Vector | None, piece: Piece) -> tuple[pd.DataFrame, Array | None]:
    numbers, values = vector(piece) if vector else (select(piece), None)
    return parser(piece.frame(list(parser.kinds), numbers)), values


def _encoded(encoder: TableEncoder, block: slice, parsed: Sequence[Any]) -> Array:
    return encoder._encode(parsed[0].iloc[block])[0]


def _values(block: slice, parsed: Sequence[Any]) -> Array:
    return parsed[1][block]
