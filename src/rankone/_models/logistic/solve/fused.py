"""Two classes' scores, loss and gradient in one compiled pass, which reads a large dense X once and copies none."""

import numpy as np

from rankone._core.compiled import compiled_sums, vector_exp
from rankone._core.matrix.base import Matrix
from rankone._core.matrix.dense import DenseMatrix
from rankone._core.matrix.threads import parallel_sum, shared_blocks
from rankone._core.types import Array

# A smaller matrix does not repay loading a compiled loop.
FEWEST_CELLS = 5_000_000
CALL_CELLS = 2_000_000
# So many rows stay in the nearest cache between their scores and their gradient.
TILE_ROWS = 16


def can_fuse(matrix: Matrix, n_classes: int) -> bool:
    if n_classes > 2 or not isinstance(matrix, DenseMatrix):
        return False
    X = matrix.stored[0]
    return bool(
        X.size >= FEWEST_CELLS and X.flags.c_contiguous and X.flags.aligned and X.dtype.kind == "f" and X.itemsize > 2
    )


def fused_pass(matrix: Matrix, weights: Array, labels: Array, costs: Array) -> tuple[float, Array, Array]:
    """Give the loss, its gradient, and the scores."""
    assert isinstance(matrix, DenseMatrix)
    X, centre = matrix.stored
    n_columns = X.shape[1]
    coefficients = np.zeros(n_columns + 1)
    coefficients[: matrix.width] = weights[0]
    scores = np.empty((1, len(X)))

    def visit(block: slice) -> Array:
        against = 1.0 - 2.0 * labels[block]
        block_costs = np.ascontiguousarray(costs[block])
        odds = np.empty(len(against))
        gradient = _scores_and_gradient(X[block], centre, coefficients, against, block_costs, scores[0, block], odds)
        losses = np.log1p(odds) + np.maximum(against * scores[0, block], 0)
        return np.append(gradient, losses @ block_costs)

    totals = parallel_sum(visit, shared_blocks(len(X), max(TILE_ROWS, CALL_CELLS // n_columns)))
    return float(totals[-1]), totals[None, : matrix.width], scores


@compiled_sums
def _scores_and_gradient(
    X: Array, centre: Array, coefficients: Array, against: Array, costs: Array, scores: Array, odds: Array
) -> Array:
    """Fill in the scores, and each row's smaller odds. The intercept's coefficient and gradient come last."""
    n_rows, n_columns = X.shape
    gradient = np.zeros(n_columns + 1)
    pulls = np.zeros(TILE_ROWS)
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
            size = abs(tile_scores[k])
            smaller = vector_exp(-size) if size < 700.0 else 0.0
            miss = (smaller if tile_against[k] * tile_scores[k] < 0.0 else 1.0) / (1.0 + smaller)
            tile_odds[k] = smaller
            pulls[k] = tile_against[k] * miss * tile_costs[k]
        for i in range(start, stop, 4):
            a, b, c, d = X[i], X[min(i + 1, last)], X[min(i + 2, last)], X[min(i + 3, last)]
            p, q, r, s = pulls[i - start], pulls[i - start + 1], pulls[i - start + 2], pulls[i - start + 3]
            for j in range(n_columns):
                middle = centre[j]
                gradient[j] += p * (a[j] - middle) + q * (b[j] - middle) + r * (c[j] - middle) + s * (d[j] - middle)
            gradient[n_columns] += p + q + r + s
    return gradient
