"""Sums over the columns of |x − z| and of exp(−rate·|x − z|), for every pair of rows, and their derivatives.

exp(−|a − b|) is the smaller of eᵃ/eᵇ and eᵇ/eᵃ, so no pair needs an exponential of its own.
"""

from typing import NamedTuple, Self

import numpy as np

from rankone._core.compiled import compiled_strictly, compiled_sums
from rankone._core.types import Array

# Exponents up to this, and well beyond, have finite products.
LARGEST_EXPONENT = 200.0
# So many of the other rows are taken at a time, which keeps their sums in the processor's nearest cache.
TILE = 512
# Loading the compiled loops takes about as long as NumPy does for this many terms. A short command never needs them.
TERMS_WORTH_LOADING = 5e7
# Up to this many terms, the sums for each column are a small part of a step of tuning, even in NumPy.
FEW_TERMS = 300_000

_terms_so_far = 0


class Coordinates(NamedTuple):
    """Some rows' `values`, exp(rate·value) and its inverse. Each is (columns, rows)."""

    values: Array
    rising: Array
    falling: Array

    @classmethod
    def of(cls, rows: Array, rate: float, dtype: type = np.float64) -> Self:
        values: Array = np.ascontiguousarray(rows.T, dtype=dtype)
        rising = np.exp(float(rate) * values)
        return cls(values, rising, 1 / rising)

    def part(self, rows: slice) -> Self:
        return type(self)(*(np.ascontiguousarray(array[:, rows]) for array in self))


def pair_sums(rows: Coordinates, others: Coordinates, scales: Array, weights: Array) -> tuple[Array, Array]:
    """Give Σⱼ scalesⱼ·|Δⱼ| and Σⱼ weightsⱼ·exp(−rate·|Δⱼ|), for each of the rows against each of the others."""
    global _terms_so_far
    distances, sums = np.zeros((2, rows.values.shape[1], others.values.shape[1]), rows.values.dtype)
    _terms_so_far += distances.size * len(scales)
    # The two agree to the last digit, so a result does not depend on what the process has done before.
    if _terms_so_far > TERMS_WORTH_LOADING:
        _add_pairs(*rows, *others, scales, weights, distances, sums)
        return distances, sums
    for j, (scale, weight) in enumerate(zip(scales, weights, strict=True)):
        distances += scale * np.abs(rows.values[j, :, None] - others.values[j])
        up, down = weight * rows.rising[j, :, None], weight * rows.falling[j, :, None]
        sums += np.minimum(up * others.falling[j], down * others.rising[j])
    return distances, sums


def column_sums(rows: Coordinates, on_distances: Array, on_sums: Array) -> Array:
    """Sum three terms over the pairs of rows i > k, for each column.

    They are `on_distances`·|Δ|, `on_sums`·exp(−rate·|Δ|), and the second times |Δ|.
    """
    width, n_rows = rows.values.shape
    if width * n_rows**2 / 2 > FEW_TERMS:
        totals = np.zeros((3, width))
        _add_columns(*rows, on_distances, on_sums, totals)
        return totals
    later, earlier = np.tril_indices(n_rows, -1)
    gaps = np.abs(rows.values.take(later, axis=1) - rows.values.take(earlier, axis=1))
    ratios = rows.rising.take(later, axis=1) * rows.falling.take(earlier, axis=1)
    terms = np.minimum(ratios, 1 / ratios) * on_sums[later, earlier]
    return np.array([gaps @ on_distances[later, earlier], terms.sum(axis=1), np.vecdot(terms, gaps)])


@compiled_strictly
def _add_pairs(
    values: Array,
    rising: Array,
    falling: Array,
    others: Array,
    others_rising: Array,
    others_falling: Array,
    scales: Array,
    weights: Array,
    distances: Array,
    sums: Array,
) -> None:
    for start in range(0, others.shape[1], TILE):
        stop = min(start + TILE, others.shape[1])
        for i in range(values.shape[1]):
            distance, total = distances[i, start:stop], sums[i, start:stop]
            for j in range(len(values)):
                value, scale, up, down = values[j, i], scales[j], weights[j] * rising[j, i], weights[j] * falling[j, i]
                other, ups, downs = others[j, start:stop], others_rising[j, start:stop], others_falling[j, start:stop]
                for k in range(len(other)):
                    distance[k] += scale * abs(value - other[k])
                    total[k] += min(up * downs[k], down * ups[k])


@compiled_sums
def _add_columns(
    values: Array, rising: Array, falling: Array, on_distances: Array, on_sums: Array, totals: Array
) -> None:
    for i in range(values.shape[1]):
        first, second = on_distances[i], on_sums[i]
        for j in range(len(values)):
            other, ups, downs = values[j], rising[j], falling[j]
            value, up, down = other[i], ups[i], downs[i]
            a = b = c = values.dtype.type(0)
            for k in range(i):
                gap = abs(value - other[k])
                term = second[k] * min(up * downs[k], down * ups[k])
                a += first[k] * gap
                b += term
                c += term * gap
            totals[0, j] += a
            totals[1, j] += b
            totals[2, j] += c
