"""Inner products and distances between two sets of rows, each dense or sparse."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from rankone._core.compiled import compiled
from rankone._core.matrix.csr import multiply
from rankone._core.matrix.threads import blocks, parallel_map, shared_blocks
from rankone._core.types import Array, Stored

# A feature is quicker in a dense product if more than this share of the rows, and more than so many, have it.
COMMON_SHARE = 0.1
FEWEST_HOLDERS = 8


def stored_like(columns: Stored, rows: Stored) -> Stored:
    """Make a block of `rows` dense or sparse, as `columns` is."""
    if sparse.issparse(columns):
        return sparse.csr_array(rows)
    return rows.toarray() if sparse.issparse(rows) else rows


def products_against(columns: Stored) -> Callable[[Stored], Array]:
    """Make a function of rows that gives `rows · columnsᵀ` as a dense array."""
    if not sparse.issparse(columns):
        return lambda rows: rows @ columns.T
    # Numbering the features in use keeps the index as small as the data, however wide that is.
    used, places = np.unique(columns.indices, return_inverse=True)
    index = sparse.csr_array((columns.data, places, columns.indptr), shape=(columns.shape[0], len(used) + 1)).tocsc()

    def block(rows: Stored) -> Array:
        rows = sparse.csr_array(rows)
        out = np.zeros((rows.shape[0], columns.shape[0]))
        found = np.searchsorted(used, rows.indices)
        # A feature that the columns never use is sent to the index's last, empty place.
        found[np.r_[used, -1][found] != rows.indices] = len(used)
        _add_products(rows.data, found, rows.indptr.astype(np.int64), *csr_parts(index), out)
        return out

    return block


class ProductIndex:
    """The rows of a CSR array, arranged so that their inner products with other rows are quick.

    Features that many of them have go through one dense product. Each other feature lists the rows that hold it.
    The products have the precision of `dtype`.
    """

    def __init__(self, indexed: Stored, dtype: type = np.float64) -> None:
        used, counts = np.unique(indexed.indices, return_counts=True)
        is_common = counts > max(FEWEST_HOLDERS, COMMON_SHARE * indexed.shape[0])
        common, rare = used[is_common], used[~is_common]
        # Slot 0 is for the features that no row has. The common ones come next, and their lists are empty too.
        self._slots = np.zeros(indexed.shape[1], np.uint32)
        self._slots[np.r_[common, rare]] = np.arange(1, len(used) + 1)
        self._dense = np.zeros((indexed.shape[0], len(common) + 1), dtype)
        ends = np.r_[np.zeros(len(common) + 3, np.int64), np.cumsum(counts[~is_common])]
        held, holders = np.empty(ends[-1], dtype), np.empty(ends[-1], np.uint32)
        entries = self._entries(indexed)
        _fill_dense(*entries, self._dense)
        # This moves each slot's start, in `ends[1:]`, to its end.
        _fill_lists(*entries, self._dense.shape[1], held, holders, ends[1:])
        self._lists = held, holders, ends

    def _entries(self, rows: Stored) -> tuple[Array, Array, Array]:
        """Give the rows' values, their features' slots, and the rows' ends."""
        slots = self._slots.take(rows.indices)
        return rows.data.astype(self._dense.dtype, copy=False), slots, rows.indptr.astype(np.int64)

    def products(self, rows: Stored) -> Array:
        """Work out `rows · indexedᵀ`."""
        out = np.empty((rows.shape[0], len(self._dense)), self._dense.dtype)

        def fill(block: slice) -> None:
            entries = self._entries(rows[block])
            dense = np.zeros((block.stop - block.start, self._dense.shape[1]), out.dtype)
            _fill_dense(*entries, dense)
            np.matmul(dense, self._dense.T, out=out[block])
            _add_products(*entries, *self._lists, out[block])

        parallel_map(fill, shared_blocks(len(out), 256))
        return out


def inner_products(rows: Stored, columns: Stored) -> Array:
    """Work out `rows · columnsᵀ` for CSR arrays."""
    return ProductIndex(columns).products(rows)


def product(rows: Stored, weights: Array, dtype: type | None = None) -> Array:
    """Work out `rows · weights` for a CSR array, by default in its own precision."""
    weights = np.ascontiguousarray(weights, dtype or rows.dtype)
    out = np.zeros((rows.shape[0], weights.shape[1]), weights.dtype)
    values, features, ends = csr_parts(rows)

    def fill(block: slice) -> None:
        multiply(values, features, ends[block.start : block.stop + 1], weights, out[block])

    parallel_map(fill, blocks(len(out), max(1, len(out) * 500_000 // (rows.nnz * weights.shape[1] + 1))))
    return out


def distances(rows: Stored, columns: Stored, *, squared: bool) -> Array:
    """Give the sum of squared, or else absolute, differences for each pair of rows, by direct subtraction."""
    rows = stored_like(columns, rows)
    if not sparse.issparse(columns):
        return cdist(rows, columns, "sqeuclidean" if squared else "cityblock")
    out = np.empty((rows.shape[0], columns.shape[0]))
    _merge_rows(*csr_parts(rows), *csr_parts(columns), squared, out)
    return out


def csr_parts(matrix: Stored) -> tuple[Array, Array, Array]:
    """Give a compressed matrix's values, indices and row ends, in the types that the compiled loops take."""
    return matrix.data, matrix.indices.astype(np.int32, copy=False).view(np.uint32), matrix.indptr.astype(np.int64)


@compiled
def _fill_lists(
    values: Array, slots: Array, ends: Array, n_dense: int, held: Array, holders: Array, starts: Array
) -> None:
    """Put each entry next in its slot's list, unless that slot is one of the dense ones."""
    for i in range(len(ends) - 1):
        for k in range(ends[i], ends[i + 1]):
            slot = slots[k]
            if slot >= n_dense:
                held[starts[slot]] = values[k]
                holders[starts[slot]] = i
                starts[slot] += 1


@compiled
def _fill_dense(values: Array, slots: Array, ends: Array, dense: Array) -> None:
    for i in range(len(dense)):
        for k in range(ends[i], ends[i + 1]):
            if 0 < slots[k] < dense.shape[1]:
                dense[i, slots[k]] += values[k]


@compiled
def _add_products(
    values: Array, features: Array, ends: Array, held: Array, holders: Array, held_ends: Array, out: Array
) -> None:
    for i in range(len(out)):
        for k in range(ends[i], ends[i + 1]):
            for at in range(np.uint64(held_ends[features[k]]), np.uint64(held_ends[features[k] + 1])):
                out[i, holders[at]] += values[k] * held[at]


@compiled
def _merge_rows(
    left: Array,
    lefts: Array,
    left_ends: Array,
    right: Array,
    rights: Array,
    right_ends: Array,
    squared: bool,
    out: Array,
) -> None:
    """Fill `out` with the distances between two sets of sparse rows. Each row's indices must be in order."""
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            a, b, total = left_ends[i], right_ends[j], 0.0
            while a < left_ends[i + 1] or b < right_ends[j + 1]:
                one = np.int64(lefts[a]) if a < left_ends[i + 1] else 2**32
                other = np.int64(rights[b]) if b < right_ends[j + 1] else 2**32
                difference = (left[a] if one <= other else 0.0) - (right[b] if other <= one else 0.0)
                total += difference * difference if squared else abs(difference)
                a, b = a + (one <= other), b + (other <= one)
            out[i, j] = total
