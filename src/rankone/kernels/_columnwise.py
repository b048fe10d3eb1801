"""Sums over the columns of |x − z| and of exp(−rate·|x − z|), for every pair of rows, and their derivatives.

exp(−|a − b|) is the smaller of eᵃ/eᵇ and eᵇ/eᵃ, so no pair needs an exponential of its own.
"""

from typing import NamedTuple, Self

import numpy as np

from rankone._core.compiled import compiled, compiled_sums
from rankone._core.types import Array

# Exponents up to this, and well beyond, have finite products.
LARGEST_EXPONENT = 200.0
# So many of the other rows are taken at a time, which keeps their sums in the processor's nearest cache.
TILE = 512


class Coordinates(NamedTuple):
    """Some rows' `values`, exp(rate·value) and its inverse. Each is (columns, rows)."""

    values: Array
    rising: Array
    falling: Array

    @classmethod
    def of(cls, rows: Array, rate: float) -> Self:
        values = np.ascontiguousarray(rows.T, dtype=np.float64)
        rising = np.exp(rate * values)
        return cls(values, rising, 1 / rising)


def pair_sums(rows: Coordinates, others: Coordinates, scales: Array, weights: Array) -> tuple[Array, Array]:
    """Give Σⱼ scalesⱼ·|Δⱼ| and Σⱼ weightsⱼ·exp(−rate·|Δⱼ|), for each of the rows against each of the others."""
    distances, sums = np.zeros((2, rows.values.shape[1], others.values.shape[1]))
    _add_pairs(*rows, *others, scales, weights, distances, sums)
    return distances, sums


def column_sums(rows: Coordinates, on_distances: Array, on_sums: Array) -> Array:
    """Sum three terms over the pairs of rows i > k, for each column.

    They are `on_distances`·|Δ|, `on_sums`·exp(−rate·|Δ|), and the second times |Δ|.
    """
    totals = np.zeros((3, len(rows.values)))
    _add_columns(*rows, on_distances, on_sums, totals)
    return totals


@compiled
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
            a = b = c = 0.0
            for k in range(i):
                gap = abs(value - other[k])
                term = second[k] * min(up * downs[k], down * ups[k])
                a += first[k] * gap
                b += term
                c += term * gap
            totals[0, j] += a
            totals[1, j] += b
            totals[2, j] += c
