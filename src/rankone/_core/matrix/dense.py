"""The matrix products for a dense array. A large X is never copied: it is centred and cast one block at a time."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from rankone._core.matrix import few_vectors
from rankone._core.matrix.base import BLOCK_CELLS, HARMLESS_OFFSET, Matrix
from rankone._core.matrix.threads import blocks, parallel_map, parallel_sum, shared_blocks
from rankone._core.types import Array

# Up to this size, one centred float64 copy is cheaper than centring in every pass.
COPY_CELLS = 1_000_000
SHORT_ROWS = 2000
# A Gram matrix of more work than this is shared among the threads, however few its rows.
THREADED_GRAM = 3e7
# A row with this many cells repays a call of its own.
LONG_ROW = 40


class DenseMatrix(Matrix):
    """A dense design matrix. `centre=None` means that X is used as it is."""

    is_sparse = False

    def __init__(self, X: Array, *, ones: bool = False, centre: Array | None = None, is_brief: bool = False) -> None:
        """Wrap X. A matrix that `is_brief` serves one pass, which does not repay a copy."""
        self.n_rows, self.width = X.shape[0], X.shape[1] + ones
        self.pass_cost, self.gram_cost = float(self.n_rows * self.width), float(self.n_rows * self.width**2)
        self._data, self._ones, self._centre = X, ones, centre
        if X.size <= COPY_CELLS and not is_brief:
            self._data, self._ones, self._centre = self.rows(slice(None)), False, None
        # An array that came over the network may be unaligned, which BLAS cannot take.
        is_plain = self._data.dtype == np.float64 and self._data.flags.forc and self._data.flags.aligned
        self._multiplies_in_place = is_plain and self._offsets_are_harmless()
        # Handing a block to another thread costs more than a short pass.
        is_short = self.n_rows <= SHORT_ROWS and X.size <= COPY_CELLS
        # With no copy to keep in the cache, longer blocks spend less of their time holding the GIL.
        cells = BLOCK_CELLS * (3 if self._multiplies_in_place and X.size > 20 * BLOCK_CELLS else 1)
        self.blocks = blocks(self.n_rows, self.n_rows if is_short else max(256, cells // max(1, self.width)))

    @property
    def stored(self) -> tuple[Array, Array]:
        """X as it is held, and what to take from each of its rows. Any column beyond those is all ones."""
        return self._data, np.zeros(self._data.shape[1]) if self._centre is None else self._centre

    def _offsets_are_harmless(self) -> bool:
        if self._centre is None or not self.n_rows:
            return True
        spread = np.abs(self._data[:: probe_stride(self.n_rows)] - self._centre).mean(axis=0)
        return bool((np.abs(self._centre) <= HARMLESS_OFFSET * spread).all())

    def rows(self, index: slice | Array) -> Array:
        raw = self._data[index]
        if not self._ones and self._centre is None:
            return np.asarray(raw, dtype=np.float64)
        rows = np.empty((len(raw), self.width), order="F" if np.isfortran(raw) else "C")
        if self._centre is None:
            rows[:, : raw.shape[1]] = raw
        else:
            np.subtract(raw, self._centre, out=rows[:, : raw.shape[1]])
        rows[:, raw.shape[1] :] = 1.0
        return rows

    def slab(self, index: slice | Array) -> Array:
        return self.rows(index)

    def columns(self, index: Array) -> DenseMatrix:
        # By columns, so that taking some of them again is quick.
        taken, stored = np.empty((len(index), self.n_rows)), np.minimum(index, self._data.shape[1] - 1)
        if self._data.flags.f_contiguous and self._data.dtype == np.float64:
            np.take(self._data.T, stored, axis=0, out=taken, mode="clip")
        else:

            def gather(block: slice) -> None:
                taken[:, block] = self._data[block].take(stored, axis=1).T

            parallel_map(gather, blocks(self.n_rows, max(64, BLOCK_CELLS // max(1, 2 * len(index)))))
        if self._centre is not None:
            taken -= self._centre[stored, None]
        taken[index > stored] = 1.0
        return DenseMatrix(taken.T)

    def take(self, index: Array) -> DenseMatrix:
        taken = np.empty((len(index), self._data.shape[1]), dtype=self._data.dtype)

        def gather(block: slice) -> None:
            if self._data.flags.c_contiguous:
                self._data.take(index[block], axis=0, out=taken[block], mode="wrap")
            else:
                taken[block] = self._data[index[block]]

        parallel_map(gather, blocks(len(index), BLOCK_CELLS // max(1, self.width)))
        return DenseMatrix(taken, ones=self._ones, centre=self._centre)

    def dot(self, weights: Array) -> Array:
        scores = parallel_map(lambda block: self._block_scores(block, weights)[1], self.blocks)
        return np.concatenate(scores, axis=1)

    def rmatvec(self, responses: Array) -> Array:
        def visit(block: slice) -> Array:
            return self._block_rmatvec(
                self._data[block] if self._multiplies_in_place else self.rows(block), responses[:, block]
            )

        return parallel_sum(visit, self.blocks)

    def fused_product(self, weights: Array, respond: Callable[[slice, Array], Array]) -> Array:
        def visit(block: slice) -> Array:
            rows, scores = self._block_scores(block, weights)
            return self._block_rmatvec(rows, respond(block, scores))

        return parallel_sum(visit, self.blocks)

    def _block_rmatvec(self, rows: Array, responses: Array) -> Array:
        if self._has_few(responses, rows):
            product = few_vectors.rmatvec(responses, rows)
        else:
            # With so small a result @ keeps the GIL. dot lets it go, but would copy a strided block.
            product = np.dot(responses, rows) if rows.flags.forc else responses @ rows
        if not self._multiplies_in_place or (self._centre is None and not self._ones):
            return product
        total = responses.sum(axis=1, keepdims=True)
        if self._centre is not None:
            product -= total * self._centre
        return np.hstack([product, total]) if self._ones else product

    def _block_scores(self, block: slice, weights: Array) -> tuple[Array, Array]:
        if not self._multiplies_in_place:
            rows = self.rows(block)
            return rows, self._products(weights, rows)
        rows = self._data[block]
        slopes = weights[:, :-1] if self._ones else weights
        scores = self._products(slopes, rows)
        if self._centre is not None:
            scores -= (slopes @ self._centre)[:, None]
        if self._ones:
            scores += weights[:, -1:]
        return rows, scores

    def _products(self, vectors: Array, rows: Array) -> Array:
        """Work out `vectors · rowsᵀ` for a block."""
        if self._has_few(vectors, rows):
            return few_vectors.dot(vectors, rows)
        # BLAS reads several rows at once, and memory serves one after another over twice as fast.
        if len(vectors) == 1 and rows.size > BLOCK_CELLS / 2 and rows.shape[1] >= LONG_ROW and rows.strides[1] == 8:
            return np.vecdot(rows, vectors[0])[None]
        return vectors @ rows.T

    def _has_few(self, vectors: Array, rows: Array) -> bool:
        return few_vectors.suits(self._data.shape, len(vectors)) and rows.flags.c_contiguous

    def gram(self, row_weights: Array) -> Array:
        roots = np.sqrt(row_weights)

        def visit(block: slice) -> Array:
            rows = self.rows(block)
            is_copy = self._ones or self._centre is not None
            scaled = np.multiply(rows, roots[block, None], out=rows if is_copy else None)
            return np.dot(scaled.T, scaled)

        cut = shared_blocks if self.gram_cost > THREADED_GRAM and self.n_rows > self.width else blocks
        return parallel_sum(visit, cut(self.n_rows, max(1024, BLOCK_CELLS // self.width)))

    def column_squares(self, row_weights: Array) -> Array:
        parts = blocks(self.n_rows, max(8, BLOCK_CELLS // (4 * self.width)))
        return parallel_sum(lambda block: row_weights[block] @ np.square(self.rows(block)), parts)

    def column_peaks(self) -> Array:
        return np.max(parallel_map(lambda block: np.abs(self.rows(block)).max(axis=0), self.blocks), axis=0)


def typical_row(X: Array, stride: int | None = None) -> Array:
    """A centre for the columns. Any will do; a median ignores outliers and zeroes a constant exactly."""
    probe = np.sort(X[:: stride or probe_stride(len(X))], axis=0)
    return probe[len(probe) // 2].astype(np.float64)


def probe_stride(n_rows: int) -> int:
    """About a hundred rows, at an odd step so that rows which alternate are both seen."""
    return max(1, n_rows // 101) | 1
