"""The matrix products for a CSR array with no duplicate entries. Only blocks of rows are ever made dense."""

from __future__ import annotations

import copy
from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import sparse

from rankone._core.matrix import csr
from rankone._core.matrix.base import BLOCK_CELLS, HARMLESS_OFFSET, Matrix
from rankone._core.matrix.threads import blocks, parallel_map, parallel_sum, shared_blocks
from rankone._core.types import Array, Stored

# Fewer entries than this are not worth a second thread.
THREADED_ENTRIES = 200_000
# A scattered multiplication takes as long as this many in a dense pass, or in a dense Gram matrix.
PASS_SLOWNESS, GRAM_SLOWNESS = 4, 20


class SparseMatrix(Matrix):
    """A CSR design matrix. Products have the precision of X. The columns with a `centre` are stored in full."""

    is_sparse = True
    is_careful = False

    def __init__(self, X: Stored, *, ones: bool = False, centre: Array | None = None) -> None:
        self.n_rows, self.width = X.shape[0], X.shape[1] + ones
        self.n_stored_columns = X.shape[1]
        X = X if centre is None else shifted(X, centre)
        self._data, self._ones = X, ones
        # Unsigned indices spare the compiled loops a test for negative ones.
        self._entries = X.data, X.indices.astype(np.int32, copy=False).view(np.uint32)
        self._ends = X.indptr.astype(np.int64, copy=False)
        self.pass_cost = float(PASS_SLOWNESS * X.nnz + self.n_rows + self.width)
        self.gram_cost = GRAM_SLOWNESS * (X.nnz**2 / max(1, self.n_rows) + self.width**2)
        self._block_rows = max(1, BLOCK_CELLS * self.n_rows // max(X.nnz, self.n_rows, 1))

    @cached_property
    def blocks(self) -> list[slice]:  # type: ignore[override]
        return blocks(self.n_rows, max(8, BLOCK_CELLS // max(1, self.width)))

    def lanes(self) -> list[slice]:
        """A share of the rows for each thread."""
        return shared_blocks(self.n_rows, self.n_rows) if self._data.nnz > THREADED_ENTRIES else [slice(0, self.n_rows)]

    def part(self, block: slice) -> tuple[Array, Array, Array]:
        """All the values and their columns, and where each of these rows starts and ends among them."""
        return *self._entries, self._ends[block.start : block.stop + 1]

    def rows(self, index: slice | Array) -> Array:
        wanted = np.arange(*index.indices(self.n_rows)) if isinstance(index, slice) else np.asarray(index, np.intp)
        rows = np.zeros((len(wanted), self.width))
        rows[:, self._data.shape[1] :] = 1.0
        csr.spread_rows(*self._entries, self._ends, wanted, rows)
        return rows

    def slab(self, index: slice | Array) -> Stored:
        rows = self._data[index]
        return sparse.hstack([rows, sparse.csr_array(np.ones((rows.shape[0], 1)))], "csr") if self._ones else rows

    def careful(self) -> SparseMatrix:
        matrix = copy.copy(self)
        matrix.is_careful = True
        return matrix

    def _as_careful(self, derived: SparseMatrix) -> SparseMatrix:
        return derived.careful() if self.is_careful else derived

    def take(self, index: Array) -> SparseMatrix:
        return self._as_careful(SparseMatrix(self._data[index], ones=self._ones))

    def columns(self, index: Array) -> SparseMatrix:
        places = np.full(self._data.shape[1] + 1, -1, dtype=np.int32)
        places[index] = np.arange(len(index))
        # Pages that are never touched take no memory.
        room = self._data.nnz + self.n_rows + 1
        values, columns, ends = np.empty(room), np.empty(room, dtype=np.int32), np.zeros_like(self._ends)
        csr.keep_columns(*self._entries, self._ends, places, values, columns, ends)
        ends = ends.astype(np.int32) if room < 2**31 else ends
        kept = sparse.csr_array((self.n_rows, len(index)))
        # The constructor would copy views that are much smaller than their buffers.
        kept.data, kept.indices, kept.indptr = (
            values[: ends[-1]],
            columns[: ends[-1]].astype(ends.dtype, copy=False),
            ends,
        )
        return self._as_careful(SparseMatrix(kept))

    def columns_by_use(self) -> Array:
        """The columns with entries, commonest first, and rare ones in the order of their rows. The ones stay last."""
        counts, met = np.zeros(self.width, dtype=np.uint8), np.empty(self.width + 1, dtype=np.intp)
        csr.count_columns(*self._entries, counts, met)
        met = met[: np.count_nonzero(counts)]
        met = met[np.argsort(~counts[met], kind="stable")]
        # An intercept may be stored among the entries.
        last = self.width - 1
        return np.append(met[met != last], last) if self._ones or counts[last] else met

    def in_units(self, units: Array) -> SparseMatrix:
        """A float32 copy with each column divided by its unit."""
        X = self._data if units[-1] == 1 else self.slab(slice(None))
        values = np.divide(X.data, units.take(X.indices), out=np.empty(len(X.data), dtype=np.float32))
        return SparseMatrix(
            sparse.csr_array((values, X.indices, X.indptr), shape=X.shape), ones=X.shape[1] < self.width
        )

    def _scores(self, block: slice, by_column: Array) -> Array:
        scores = np.empty((block.stop - block.start, by_column.shape[1]), dtype=by_column.dtype)
        scores[:] = by_column[-1] if self._ones else 0.0
        csr.multiply(*self.part(block), by_column, scores)
        return np.ascontiguousarray(scores.T)

    def _by_column(self, array: Array) -> Array:
        return np.ascontiguousarray(array.T, dtype=self._data.dtype)

    def dot(self, weights: Array) -> Array:
        by_column = self._by_column(weights)
        return np.concatenate(parallel_map(lambda lane: self._scores(lane, by_column), self.lanes()), axis=1)

    def rmatvec(self, responses: Array) -> Array:
        return self._sum_over_blocks(lambda block: responses[:, block])

    def fused_product(self, weights: Array, respond: Callable[[slice, Array], Array]) -> Array:
        by_column = self._by_column(weights)
        return self._sum_over_blocks(lambda block: respond(block, self._scores(block, by_column)))

    def _sum_over_blocks(self, responses_of: Callable[[slice], Array]) -> Array:
        scatter = csr.scatter_carefully if self.is_careful else csr.scatter

        def visit(lane: slice) -> Array:
            totals: Stored = None
            for part in blocks(lane.stop - lane.start, self._block_rows):
                block = slice(lane.start + part.start, lane.start + part.stop)
                responses = responses_of(block)
                count = len(responses)
                if totals is None:
                    totals = np.zeros((self.width, count * (1 + self.is_careful)), dtype=self._data.dtype)
                scatter(*self.part(block), self._by_column(responses), totals)
                if self._ones:
                    # Along a contiguous axis NumPy adds in pairs, which gathers little rounding.
                    totals[-1, :count] += np.ascontiguousarray(responses).sum(axis=1)
            return totals[:, :count] + totals[:, count:] if self.is_careful else totals

        return np.ascontiguousarray(parallel_sum(visit, self.lanes()).T)

    def gram(self, row_weights: Array) -> Array:
        def visit(lane: slice) -> Array:
            half = np.zeros((self.width, self.width))
            csr.add_half_gram(*self.part(lane), row_weights[lane].astype(np.float64), self._ones, half)
            return half

        half = parallel_sum(visit, self.lanes())
        gram = half + half.T
        np.fill_diagonal(gram, half.diagonal())
        return gram

    def column_squares(self, row_weights: Array) -> Array:
        def visit(lane: slice) -> Array:
            totals, weights = np.zeros(self.width, dtype=self._data.dtype), row_weights[lane].astype(self._data.dtype)
            totals[self._data.shape[1] :] = weights.sum()
            csr.add_squares(*self.part(lane), weights, totals)
            return totals

        return parallel_sum(visit, self.lanes())

    def column_peaks(self) -> Array:
        return self._peaks.copy()

    @cached_property
    def _peaks(self) -> Array:
        peaks = np.zeros(self.width)
        peaks[self._data.shape[1] :] = 1.0
        csr.raise_peaks(*self._entries, peaks)
        return peaks


def shifted(X: Stored, centre: Array) -> Stored:
    """X − centre."""
    if not len(columns := np.flatnonzero(centre)):
        return X
    entries = (
        np.tile(centre[columns], X.shape[0]),
        np.tile(columns, X.shape[0]),
        np.arange(X.shape[0] + 1) * len(columns),
    )
    return X - sparse.csr_array(entries, shape=X.shape)


def sparse_centre(X: Stored, harmless: float = HARMLESS_OFFSET) -> Array:
    """A centre that is zero but for columns whose offset would cost digits. Those are mostly full already."""
    probe = X[:: max(1, X.shape[0] // 101) | 1]
    columns, counts = np.unique(probe.indices, return_counts=True)
    full = columns[counts > probe.shape[0] / 2]
    values = np.sort(SparseMatrix(probe).columns(full).rows(slice(None)), axis=0)
    medians, centre = values[len(values) // 2], np.zeros(X.shape[1])
    centre[full] = np.where(np.abs(medians) > harmless * np.abs(values - medians).mean(axis=0), medians, 0.0)
    return centre
