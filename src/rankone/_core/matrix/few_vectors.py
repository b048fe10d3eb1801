"""Products of dense rows with a few vectors, such as a softmax's classes.

With so few, BLAS spends most of its time in repacking the rows. These loops multiply them as they lie, four rows by
three vectors at a time, which keeps every sum in a register.
"""

import numpy as np

from rankone._core.compiled import compiled_sums
from rankone._core.types import Array

# A matrix with fewer cells than this, counted once for each vector, does not repay loading a compiled loop.
FEWEST_CELLS = 2e7
MOST_VECTORS = 24
SHORTEST_ROW = 48
# Rows are added up in runs of this many, so that rounding grows no faster than in BLAS.
RUN_ROWS = 256


def suits(shape: tuple[int, ...], n_vectors: int) -> bool:
    """Say whether these loops are the quicker for the blocks of a matrix of this shape."""
    n_rows, width = shape
    return 1 < n_vectors <= MOST_VECTORS and width >= SHORTEST_ROW and n_rows * width * n_vectors >= FEWEST_CELLS


def dot(vectors: Array, rows: Array) -> Array:
    """Work out `vectors · rowsᵀ`, in the precision of the rows, which are in C's order."""
    out = np.empty((len(vectors), len(rows)), rows.dtype)
    _dot(rows, np.ascontiguousarray(vectors, rows.dtype), out)
    return out


def rmatvec(responses: Array, rows: Array) -> Array:
    """Work out `responses · rows`, in the same way."""
    padded = np.zeros((-(-len(responses) // 3) * 3, -(-len(rows) // 4) * 4), rows.dtype)
    padded[: len(responses), : len(rows)] = responses
    totals, recent = np.zeros((2, len(padded), rows.shape[1]), rows.dtype)
    _add_rows(rows, padded, recent, totals)
    return totals[: len(responses)]


@compiled_sums
def _dot(rows: Array, vectors: Array, out: Array) -> None:
    """Fill `out` with the products. Past the end, the last row or vector stands in."""
    last_row, last_vector = len(rows) - 1, len(vectors) - 1
    for i in range(0, len(rows), 4):
        i1, i2, i3 = min(i + 1, last_row), min(i + 2, last_row), min(i + 3, last_row)
        a, b, c, d = rows[i], rows[i1], rows[i2], rows[i3]
        for k in range(0, len(vectors), 3):
            k1, k2 = min(k + 1, last_vector), min(k + 2, last_vector)
            u, v, w = vectors[k], vectors[k1], vectors[k2]
            au = av = aw = bu = bv = bw = cu = cv = cw = du = dv = dw = rows.dtype.type(0)
            for j in range(rows.shape[1]):
                au, av, aw = au + a[j] * u[j], av + a[j] * v[j], aw + a[j] * w[j]
                bu, bv, bw = bu + b[j] * u[j], bv + b[j] * v[j], bw + b[j] * w[j]
                cu, cv, cw = cu + c[j] * u[j], cv + c[j] * v[j], cw + c[j] * w[j]
                du, dv, dw = du + d[j] * u[j], dv + d[j] * v[j], dw + d[j] * w[j]
            out[k, i], out[k, i1], out[k, i2], out[k, i3] = au, bu, cu, du
            out[k1, i], out[k1, i1], out[k1, i2], out[k1, i3] = av, bv, cv, dv
            out[k2, i], out[k2, i1], out[k2, i2], out[k2, i3] = aw, bw, cw, dw


@compiled_sums
def _add_rows(rows: Array, responses: Array, recent: Array, totals: Array) -> None:
    """Add the rows to each total, times their responses, which are padded with zeros to whole threes and fours."""
    last = len(rows) - 1
    for start in range(0, len(rows), RUN_ROWS):
        for i in range(start, min(start + RUN_ROWS, len(rows)), 4):
            a, b, c, d = rows[i], rows[min(i + 1, last)], rows[min(i + 2, last)], rows[min(i + 3, last)]
            for k in range(0, len(responses), 3):
                u, v, w = recent[k], recent[k + 1], recent[k + 2]
                p, q, r = responses[k], responses[k + 1], responses[k + 2]
                ua, ub, uc, ud = p[i], p[i + 1], p[i + 2], p[i + 3]
                va, vb, vc, vd = q[i], q[i + 1], q[i + 2], q[i + 3]
                wa, wb, wc, wd = r[i], r[i + 1], r[i + 2], r[i + 3]
                for j in range(rows.shape[1]):
                    aj, bj, cj, dj = a[j], b[j], c[j], d[j]
                    u[j] += ua * aj + ub * bj + uc * cj + ud * dj
                    v[j] += va * aj + vb * bj + vc * cj + vd * dj
                    w[j] += wa * aj + wb * bj + wc * cj + wd * dj
        for k in range(len(totals)):
            for j in range(rows.shape[1]):
                totals[k, j] += recent[k, j]
                recent[k, j] = 0.0
