"""The pool's error, from rows that were drawn at random."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rankone._statistics.intervals import Estimate, share_interval, share_of
from rankone._statistics.measures import MEASURES, HeldRows
from rankone._statistics.sampling import FEWEST_AMOUNTS
from rankone._types import Array

LISTED_ROWS = 1_000_000


@dataclass(frozen=True)
class PoolError:
    """An estimate over the whole pool from `n_rows` random ones, with its 95% interval; NaN if they are too few.

    `error` is the share of wrong predictions, or for regression the mean squared error. `precision` and `recall` have
    an `estimate`, `low` and `high` for each class. If rows have been added since the draw, it speaks for only the
    first `drawn_from`.
    """

    error: float
    interval: tuple[float, float]
    n_rows: int
    precision: dict[Any, Estimate | None] | None = None
    recall: dict[Any, Estimate | None] | None = None
    drawn_from: int | None = None


def pool_error(held: HeldRows, classes: Array | None) -> PoolError:
    """From the held-out results of a random sample. Its rows were drawn one by one, whatever their groups."""
    held, n_rows = replace(held, groups=None), len(held.y)
    if classes is None:
        squares = MEASURES["rmse"]
        ends = (
            squares.interval(squares.losses(held), held.y, held.weights, None, 1.0)
            if n_rows >= FEWEST_AMOUNTS
            else (np.nan, np.nan)
        )
        return PoolError(squares.mean_loss(held), ends, n_rows)
    is_right, error = held.predicted == held.y, share_of(held.predicted != held.y, held.weights)
    assert error is not None
    precision, recall = (
        {name: share_of(is_right, held.weights * (own == code)) for code, name in enumerate(classes.tolist())}
        for own in (held.predicted, held.y)
    )
    return PoolError(error.estimate, (error.low, error.high), n_rows, precision, recall)


def rows_to_halve_error(found: PoolError, n_open: int) -> int | None:
    """About how many more random rows would halve the interval, if so many are left."""
    counts = np.arange(1, 4 * found.n_rows)
    if found.precision is not None:
        half = (found.interval[1] - found.interval[0]) / 2
        more = (
            bisect_left(
                counts,
                True,
                key=lambda own: np.ptp(share_interval(found.error * (total := found.n_rows + own), total)) <= half,
            )
            + 1
        )
    else:
        more = 3 * found.n_rows
    return more if more <= n_open else None


def draw_numbers(n_rows: int, excluded: Array, labelled: Array, count: int, random: np.random.RandomState) -> Array:
    """`draw_sample` for rows given by number. From a vast pool it draws without listing the rows."""
    if n_rows <= max(LISTED_ROWS, 4 * (len(excluded) + len(labelled) + count)):
        rows = np.arange(n_rows)
        return draw_sample(~np.isin(rows, excluded), ~np.isin(rows, labelled), count, random)
    drawn, seen, known = [], set(excluded.tolist()), set(labelled.tolist())
    while count:
        if (row := int(random.randint(n_rows, dtype=np.int64))) not in seen:
            drawn.append(row)
            seen.add(row)
            count -= row not in known
    return np.array(drawn, dtype=np.intp)


def draw_sample(undrawn: Array, needs_label: Array, count: int, random: np.random.RandomState) -> Array:
    """Draw uniformly until `count` rows need a label.

    Labelled rows that come up stay in the sample. Passing over them would leave out the hard rows,
    which an active learner labels first.
    """
    order = random.permutation(np.flatnonzero(undrawn))
    return order[: np.searchsorted(np.cumsum(needs_label[order]), count) + 1] if count else order[:0]
