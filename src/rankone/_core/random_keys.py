"""Random draws that do not depend on how the rows are divided."""

import numpy as np

from rankone._core.types import Array


def random_keys(numbers: Array, seed: int) -> Array:
    """Give each row an exponential variate that depends only on the seed and the row's number, by SplitMix64's hash."""
    bits = (numbers.astype(np.uint64) + np.uint64(seed << 32)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    bits = bits ^ (bits >> np.uint64(31))
    uniform = ((bits >> np.uint64(11)) + 0.5) / 2**53
    return -np.log(uniform)
