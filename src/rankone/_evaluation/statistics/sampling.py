"""A table's mean from a random sample of it, with a model's predictions as a control variate.

The estimate is the predictions' mean over the table, plus their mean miss in the sample (prediction-powered inference,
of Angelopoulos, Duchi and Zrnic). They are first scaled by how well they do, so a bad model costs next to nothing.
"""

import numpy as np

from rankone._core.types import Array
from rankone._evaluation.statistics.intervals import Estimate, Units, Z, next_extreme

FEWEST_AMOUNTS = 10


def controlled_means(
    values: Array, guesses: Array, table_guesses: Array, n_rows: int, *, are_shares: bool
) -> list[Estimate]:
    """Estimate the table's mean of each column of the sample's `values`.

    The held-out `guesses`, whose means over the table are `table_guesses`, narrow the intervals.
    """
    centred = guesses - guesses.mean(axis=0)
    count = len(values)
    trust = float(np.clip(np.vdot(centred, values) / (np.vdot(centred, centred) or 1.0), 0, 1))
    unsampled = max(0.0, 1 - count / n_rows)
    found = []
    for misses, whole in zip((values - trust * guesses).T, trust * table_guesses, strict=True):
        units = Units.of(misses, np.ones(count), None)
        middle = np.median(misses)
        estimate = whole + units.mean
        spread = np.sqrt(units.stretch * unsampled)
        extremes = (
            (-trust, 1.0)
            if are_shares
            else (middle - next_extreme(middle - misses), middle + next_extreme(misses - middle))
        )
        lower, upper = map(units.with_one_more, extremes)
        low = estimate + (lower.mean - units.mean) * unsampled - Z * spread * np.sqrt(lower.variance)
        high = estimate + (upper.mean - units.mean) * unsampled + Z * spread * np.sqrt(upper.variance)
        is_withheld = not are_shares and (count < FEWEST_AMOUNTS or not units.variance) and unsampled > 0
        found.append(Estimate(float(estimate), *((np.nan, np.nan) if is_withheld else (float(low), float(high)))))
    return found


def rows_to_halve(count: int, n_rows: int) -> int:
    """Count the further random rows that would halve the standard error of a table's mean."""
    return int(np.ceil(1 / ((1 / count - 1 / n_rows) / 4 + 1 / n_rows) - 1e-9)) - count
