"""Two classes' scores, loss and gradient in one compiled pass, which reads a large X once and copies none."""

import numpy as np

from rankone._core.compiled import compiled, compiled_sums, odds_and_miss, two_sum
from rankone._core.matrix.base import Matrix
from rankone._core.matrix.dense import DenseMatrix
from rankone._core.matrix.sparse import SparseMatrix
from rankone._core.matrix.threads import parallel_sum, shared_blocks
from rankone._core.types import Array

# A smaller matrix does not repay loading a compiled loop.
FEWEST_CELLS = 5_000_000
FEWEST_SPARSE_ROWS = 2000
CALL_CELLS = 2_000_000
# So many rows stay in the nearest cache between their scores and their gradient.
TILE_ROWS = 16
SPARSE_TILE_ROWS = 64


def can_fuse(matrix: Matrix, n_classes: int) -> bool:
    if n_classes > 2:
        return False
    if isinstance(matrix, SparseMatrix):
        is_float64 = matrix.part(slice(0, 0))[0].dtype == np.float64
        return bool(is_float64 and not matrix.is_careful and matrix.n_rows >= FEWEST_SPARSE_ROWS)
    if not isinstance(matrix, DenseMatrix):
        return False
    X = matrix.stored[0]
    return bool(
        X.size >= FEWEST_CELLS and X.flags.c_contiguous and X.flags.aligned and X.dtype.kind == "f" and X.itemsize > 2
    )


def fused_pass(matrix: Matrix, weights: Array, labels: Array, costs: Array) -> tuple[float, Array, Array]:
    """Give the loss, its gradient, and the scores."""
    assert isinstance(matrix, DenseMatrix | SparseMatrix)
    if isinstance(matrix, SparseMatrix):
        n_columns, parts = matrix.n_stored_columns, matrix.lanes()
    else:
        X, centre = matrix.stored
        n_columns, parts = X.shape[1], shared_blocks(len(X), max(TILE_ROWS, CALL_CELLS // X.shape[1]))
    coefficients = np.zeros(n_columns + 1)
    coefficients[: matrix.width] = weights[0]
    scores = np.empty((1, matrix.n_rows))

    def visit(block: slice) -> Array:
        against = 1.0 - 2.0 * labels[block]
        block_costs = np.ascontiguousarray(costs[block])
        odds = np.empty(len(against))
        # The gradient, with the intercept's entry, and then the loss.
        totals = np.zeros(n_columns + 2)
        shared = coefficients, against, block_costs, scores[0, block], odds, totals
        if isinstance(matrix, SparseMatrix):
            _sparse_pass(*matrix.part(block), *shared)
        else:
            _dense_pass(X[block], centre, *shared)
        # A dot product would round by more than a line search allows for, where many rows are alike.
        totals[-1] = np.sum((np.log1p(odds) + np.maximum(against * scores[0, block], 0)) * block_costs)
        return totals

    totals = parallel_sum(visit, parts)
    return float(totals[-1]), totals[None, : matrix.width], scores


@compiled
def _sparse_pass(
    values: Array,
    columns: Array,
    ends: Array,
    coefficients: Array,
    against: Array,
    costs: Array,
    scores: Array,
    odds: Array,
    gradient: Array,
) -> None:
    """Do the same as `_dense_pass`, for the rows of a CSR array, and with plain running sums."""
    pulls = np.empty(SPARSE_TILE_ROWS)
    one = np.uint64(1)
    pulled = 0.0
    for start in range(0, len(scores), SPARSE_TILE_ROWS):
        stop = min(start + SPARSE_TILE_ROWS, len(scores))
        for i in range(start, stop):
            at, end, total, other = np.uint64(ends[i]), np.uint64(ends[i + 1]), coefficients[-1], 0.0
            while at + one < end:
                total += values[at] * coefficients[columns[at]]
                other += values[at + one] * coefficients[columns[at + one]]
                at += one + one
            if at < end:
                total += values[at] * coefficients[columns[at]]
            scores[i] = total + other
        tile_scores, tile_against, tile_costs = scores[start:stop], against[start:stop], costs[start:stop]
        tile_odds = odds[start:stop]
        for k in range(stop - start):
            tile_odds[k], miss = odds_and_miss(tile_scores[k], tile_against[k])
            pulls[k] = tile_against[k] * miss * tile_costs[k]
        for i in range(start, stop):
            pull = pulls[i - start]
            pulled += pull
            for entry in range(np.uint64(ends[i]), np.uint64(ends[i + 1])):
                gradient[columns[entry]] += values[entry] * pull
    gradient[len(coefficients) - 1] = pulled


@compiled_sums
def _dense_pass(
    X: Array,
    centre: Array,
    coefficients: Array,
    against: Array,
    costs: Array,
    scores: Array,
    odds: Array,
    gradient: Array,
) -> None:
    """Fill in the scores, each row's smaller odds, and the gradient. The intercept follows the columns."""
    n_rows, n_columns = X.shape
    pulls = np.zeros(TILE_ROWS)
    recent, lost = np.zeros(n_columns + 1), np.zeros(n_columns + 1)
    last = n_rows - 1
    for start in range(0, n_rows, TILE_ROWS):
        stop = min(start + TILE_ROWS, n_rows)
        # Four rows share each load of the coefficients. Past the end, the last row stands in, with no pull.
        for i in range(start, stop, 4):
            a, b, c, d = X[i], X[min(i + 1, last)], X[min(i + 2, last)], X[min(i + 3, last)]
            p = q = r = s = 0.0
            for j in range(n_columns):
                p += (a[j] - centre[j]) * coefficients[j]
                q += (b[j] - centre[j]) * coefficients[j]
                r += (c[j] - centre[j]) * coefficients[j]
                s += (d[j] - centre[j]) * coefficients[j]
            for k, product in enumerate((p, q, r, s)):
                scores[min(i + k, last)] = product + coefficients[n_columns]
        pulls[:] = 0.0
        tile_scores, tile_against, tile_costs = scores[start:stop], against[start:stop], costs[start:stop]
        tile_odds = odds[start:stop]
        for k in range(stop - start):
            tile_odds[k], miss = odds_and_miss(tile_scores[k], tile_against[k])
            pulls[k] = tile_against[k] * miss * tile_costs[k]
        for i in range(start, stop, 4):
            a, b, c, d = X[i], X[min(i + 1, last)], X[min(i + 2, last)], X[min(i + 3, last)]
            p, q, r, s = pulls[i - start], pulls[i - start + 1], pulls[i - start + 2], pulls[i - start + 3]
            for j in range(n_columns):
                middle = centre[j]
                recent[j] += p * (a[j] - middle) + q * (b[j] - middle) + r * (c[j] - middle) + s * (d[j] - middle)
            recent[n_columns] += p + q + r + s
        for j in range(n_columns + 1):
            gradient[j], rounding = two_sum(gradient[j], recent[j])
            lost[j] += rounding
            recent[j] = 0.0
    for j in range(len(lost)):
        gradient[j] += lost[j]
