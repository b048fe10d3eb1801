"""An exponential that vectorises. The C library's takes four times as long, and is most of an RBF block."""

import numpy as np

from rankone._compiled import compiled
from rankone._types import Array

# Adding this leaves the nearest integer in a float's low bits.
_ROUNDER = 1.5 * 2.0**52
# log 2, split so that its product with a small integer is exact.
_LOG2_HIGH, _LOG2_LOW = 0.6931471803691238, 1.9082149292705877e-10


@compiled
def gaussian_in_place(products: Array, row_halves: Array, column_halves: Array) -> None:
    """Turn x·z into exp(x·z − ‖x‖²/2 − ‖z‖²/2). Values below 1e-100 become 0."""
    for i in range(products.shape[0]):
        row, half = products[i], row_halves[i]
        for j in range(len(row)):
            x = min(row[j] - half - column_halves[j], 0.0)
            rounded = x * 1.4426950408889634 + _ROUNDER
            k = rounded - _ROUNDER
            r = x - k * _LOG2_HIGH - k * _LOG2_LOW
            square = r * r
            even = 1 / 720 + square * (1 / 40320 + square * (1 / 3628800 + square * (1 / 479001600)))
            even = 1 + square * (1 / 2 + square * (1 / 24 + square * even))
            odd = 1 / 5040 + square * (1 / 362880 + square * (1 / 39916800))
            odd = 1 + square * (1 / 6 + square * (1 / 120 + square * odd))
            power_of_two = np.int64((np.float64(rounded).view(np.int64) + 1023) << 52).view(np.float64)
            row[j] = (even + r * odd) * power_of_two if x > -230.0 else 0.0
