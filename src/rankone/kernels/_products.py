"""Inner products and distances between two sets of rows, each dense or sparse."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from rankone._core.compiled import compiled
from rankone._core.matrix.csr import multiply
from rankone._core.matrix.threads import blocks, parallel_map
from rankone._core.types import Array, Stored

# A dense product is about this much quicker for each pair of rows than a sparse one is for each pair of entries.
DENSE_SHARE = 1 / 50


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


def inner_products(rows: Stored, columns: Stored) -> Array:
    """Work out `rows · columnsᵀ` for CSR arrays. Features that many of both have go through one dense product."""
    row_shares, column_shares = (
        np.bincount(matrix.indices, minlength=matrix.shape[1]) / max(1, matrix.shape[0]) for matrix in (rows, columns)
    )
    # For each feature, the share of the pairs in which both rows have it.
    pair_shares = row_shares * column_shares
    is_common = pair_shares > DENSE_SHARE
    common = np.flatnonzero(is_common)
    rare = np.flatnonzero(~is_common & (pair_shares > 0))
    right = columns[:, common].toarray().astype(np.float64)
    out = np.empty((rows.shape[0], columns.shape[0]))
    index = csr_parts(columns[:, rare].astype(np.float64).tocsc())

    def fill(block: slice) -> None:
        block_rows = rows[block].astype(np.float64, copy=False)
        np.matmul(block_rows[:, common].toarray(), right.T, out=out[block])
        values, features, ends = csr_parts(block_rows[:, rare])
        _add_products(values, features.astype(np.int64), ends, *index, out[block])

    parallel_map(fill, blocks(len(out), 256))
    return out


def product(rows: Stored, weights: Array) -> Array:
    """Work out `rows · weights` for a CSR array, in its own precision."""
    weights = np.ascontiguousarray(weights, rows.dtype)
    out = np.zeros((rows.shape[0], weights.shape[1]), rows.dtype)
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
