"""Blocks of a Gram matrix, and a bounded LRU cache of its rows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rankone._core.matrix.threads import blocks, parallel_map, shared_blocks
from rankone._core.types import Array
from rankone._models.svm.solve import smo

# A thread computes this many rows and columns at a time.
TILE_ROWS, TILE_COLUMNS = 256, 2048
# With so few columns, a kernel is about as quick to compute as to fetch. Beyond so many rows, it is not kept whole,
# and a working set's square is computed afresh.
NARROW, KEPT_ROWS = 32, 5000


@dataclass(frozen=True)
class Gram:
    """The kernel among some `points`: rows of data, or positions in a matrix. If it is at hand, it is `matrix`."""

    points: Array
    against: Callable[[Array], Callable[[Array], Array]]
    matrix: Array | None = None

    def __len__(self) -> int:
        return int(self.points.shape[0])

    @property
    def is_narrow(self) -> bool:
        return isinstance(self.points, np.ndarray) and self.points.ndim == 2 and self.points.shape[1] <= NARROW

    def __getitem__(self, rows: Array) -> Gram:
        return replace(self, points=self.points[rows], matrix=None)

    @classmethod
    def of_matrix(cls, matrix: Array) -> Gram:
        return cls(
            np.arange(len(matrix)),
            lambda columns: lambda rows: matrix[np.ix_(rows, columns)].astype(np.float64, copy=False),
            matrix if matrix.dtype == np.float64 and matrix.flags.c_contiguous and matrix.flags.writeable else None,
        )

    def times(self, coefficients: Array, rows: Array) -> Array:
        """K(rows, points) · coefficients, for other points `rows`."""
        parts = [
            (self.against(self.points[part]), coefficients[part])
            for part in blocks(len(self), TILE_COLUMNS)
            if len(self)
        ]
        out = np.zeros((rows.shape[0], *coefficients.shape[1:]))

        def visit(block: slice) -> None:
            for against, share in parts:
                out[block] += against(rows[block]) @ share

        parallel_map(visit, shared_blocks(len(out), TILE_ROWS) if len(out) else [])
        return out

    def dot(self, beta: Array) -> Array:
        """K·β, from the rows at which β is not zero."""
        used = np.flatnonzero(beta)
        if self.matrix is None:
            return self[used].times(beta[used], self.points)
        smo.subtract_rows(self.matrix, used, -beta[used], out := np.zeros(len(self)), 0, len(self))
        return out

    @cached_property
    def diagonal(self) -> Array:
        if self.matrix is not None:
            return self.matrix.diagonal()
        return np.concatenate(
            [self.against(self.points[block])(self.points[block]).diagonal() for block in blocks(len(self), 100)]
        )

    def strip(self, rows: Array) -> tuple[Array, Array]:
        """An array that holds these rows of K, and their slots in it."""
        if self.matrix is not None:
            return self.matrix, rows
        cache = RowCache(self, np.empty(len(rows) * len(self)))
        return cache.store, cache.fetch(rows)

    def whole(self) -> Array:
        return self.strip(np.arange(len(self)))[0]

    def square(self, rows: Array) -> Array:
        """K among these rows."""
        if self.matrix is None:
            return self[rows].whole()
        smo.gather(self.matrix, rows, rows, square := np.empty((len(rows), len(rows))))
        return square

    def kept(self, rows: Array) -> Gram:
        """The kernel among these rows, which are in order, for repeated use: whole, unless that would save little."""
        if self.is_narrow and len(rows) > KEPT_ROWS:
            return self[rows]
        return Gram.of_matrix(self.whole() if len(rows) == len(self) else self.square(rows))


class RowCache:
    """The rows of K used most recently, as many as fit in `memory`. A whole matrix is its own cache."""

    def __init__(self, gram: Gram, memory: Array) -> None:
        self.gram, n = gram, len(gram)
        self.store = memory[: min(n, len(memory) // n) * n].reshape(-1, n) if gram.matrix is None else gram.matrix
        self.capacity = len(self.store)
        self._slots, self._owners = np.full(n, -1) if gram.matrix is None else np.arange(n), np.full(self.capacity, -1)
        self._last_used, self._clock = np.zeros(self.capacity, dtype=np.int64), 0
        self._tiles = shared_blocks(n, TILE_COLUMNS)
        self._against = parallel_map(lambda tile: gram.against(gram.points[tile]), self._tiles)

    def fetch(self, rows: Array) -> Array:
        """The slots of these rows, at most `capacity` of them, computing those that are missing."""
        self._clock += 1
        known = self._slots[rows] >= 0
        self._last_used[self._slots[rows[known]]] = self._clock
        if len(missing := rows[~known]):
            slots = self._idle_slots(len(missing))
            evicted = self._owners[slots]
            self._slots[evicted[evicted >= 0]] = -1
            self._slots[missing], self._owners[slots], self._last_used[slots] = slots, missing, self._clock

            def fill(place: int) -> None:
                for block in blocks(len(missing), TILE_ROWS):
                    self.store[slots[block], self._tiles[place]] = self._against[place](
                        self.gram.points[missing[block]]
                    )

            parallel_map(fill, range(len(self._tiles)))
        return self._slots[rows]

    def _idle_slots(self, count: int) -> Array:
        """The first slots that were never used, or else those that have gone unused for longest."""
        unused = np.flatnonzero(self._last_used == 0)
        return unused[:count] if len(unused) >= count else np.argpartition(self._last_used, count - 1)[:count]

    def square(self, rows: Array) -> Array:
        """K among these rows. Those that are not cached get only this block, as many will never move."""
        square, slots = np.empty((len(rows), len(rows))), self._slots[rows]
        if self.gram.is_narrow and len(self.gram) > KEPT_ROWS:
            points = self.gram.points[rows]
            against = self.gram.against(points)
            parallel_map(lambda share: np.copyto(square[share], against(points[share])), shared_blocks(len(rows), 128))
            return square
        known, missing = np.flatnonzero(slots >= 0), np.flatnonzero(slots < 0)
        part = np.empty((len(known), len(rows)))
        shares = shared_blocks(len(known), len(known)) if part.size > 50_000 else [slice(None)]
        parallel_map(lambda share: smo.gather(self.store, slots[known[share]], rows, part[share]), shares)
        if not len(missing):
            return part
        square[known] = part
        points = self.gram.points[rows[missing]]
        square[np.ix_(missing, known)] = part[:, missing].T
        square[np.ix_(missing, missing)] = self.gram.against(points)(points)
        return square

    def subtract(self, rows: Array, amounts: Array, out: Array) -> None:
        """out −= K[:, rows] · amounts."""
        for block in blocks(len(rows), self.capacity):
            slots = self.fetch(rows[block])
            parts = shared_blocks(len(out), 8192) if len(slots) * len(out) > 400_000 else [slice(0, len(out))]
            parallel_map(
                lambda part, slots=slots, block=block: smo.subtract_rows(
                    self.store, slots, amounts[block], out, part.start, part.stop
                ),  # type: ignore[misc]
                parts,
            )
