"""An interval for the difference between two models' mean losses, on the same rows.

Held-out losses share most of their training rows, so they are not quite independent, and no interval
from them is exact. Pairing removes the noise that both models share.
"""

import numpy as np
from scipy.special import stdtrit

from rankone._core.types import Array

LEVEL = 0.95


def paired_interval(
    differences: Array,
    weights: Array,
    groups: Array | None,
    n_comparisons: int,
    step: float = 0.0,
    inflation: float = 1.0,
) -> tuple[float, float]:
    """Wide enough that `n_comparisons` such intervals hold together. A group counts as one draw.

    `step` is how far one more row could move the mean, and `inflation` is a factor on the variance.
    """
    units = np.arange(len(weights)) if groups is None else np.unique(groups, return_inverse=True)[1]
    shares = weights / weights.sum()
    mean = float(shares @ differences)
    n_units = int(units.max()) + 1
    variance = np.sum(np.bincount(units, shares * (differences - mean)) ** 2) * n_units / (n_units - 1)
    # One imagined disagreement each way, as Bonett and Price add, so that few errors do not look certain.
    variance += 2 * step**2
    half_width = float(
        np.sqrt(inflation * variance) * stdtrit(n_units - 1, 1 - (1 - LEVEL) / (2 * max(n_comparisons, 1)))
    )
    return mean - half_width, mean + half_width
