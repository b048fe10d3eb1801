"""The pool's error, from rows that were drawn at random."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from rankone._core.types import Array
from rankone._evaluation.statistics.intervals import Estimate, Units, error_interval, share_of
from rankone._evaluation.statistics.measures import MEASURES, HeldRows
from rankone._evaluation.statistics.ties import tied_errors

LISTED_ROWS = 1_000_000


@dataclass(frozen=True)
class PoolError:
    """The error over the whole pool, estimated from a random sample of it.

    Attributes
    ----------
    error : float
        The share of wrong predictions, or for regression the mean squared error.
    interval : its 95% interval, which is NaN if the rows are too few
    n_rows : the size of the random sample
    precision, recall : for each class, an `estimate` with its `low` and `high`
    drawn_from : if rows have been added since the draw, how many earlier ones it speaks for
    n_unknown : the sample's rows that have no label. For classes, the intervals allow for whatever those may be.
        An amount could be anything, so the error then leaves out the rows that are like them.

    Examples
    --------
    >>> from rankone import ActiveLearner, LogisticRegression, datasets
    >>> X, y = datasets.make_gaussians(500, random_state=0)
    >>> learner = ActiveLearner(LogisticRegression(), X, random_state=0)
    >>> rows = learner.ask_random(100)
    >>> learner.tell(rows, y[rows])
    >>> found = learner.pool_error()
    >>> found.n_rows, round(found.error, 2)
    (100, 0.06)
    """

    error: float
    interval: tuple[float, float]
    n_rows: int
    precision: dict[Any, Estimate | None] | None = None
    recall: dict[Any, Estimate | None] | None = None
    drawn_from: int | None = None
    n_unknown: int = 0


def pool_error(labelled: HeldRows, sampled: Array, classes: Array | None, n_unknown: int) -> PoolError:
    """Estimate it from the random sample, whose rows were drawn one by one, whatever their groups."""
    held = replace(labelled[sampled], groups=None)
    n_rows = int(sampled.sum())
    overlap = n_rows / len(sampled)
    if classes is None:
        squares = MEASURES["rmse"]
        closeness = held.closeness * overlap**0.5
        _, *ends = squares.expected(squares.losses(held), held.y, held.weights, None, 0.0, closeness)
        return PoolError(squares.mean_loss(held), (ends[0], ends[1]), n_rows, n_unknown=n_unknown)
    held = held.as_expected()
    steady = held.with_steady_shares()
    error = MEASURES["error_rate"].value(held)
    steady_error = MEASURES["error_rate"].value(steady)
    inflation = tied_errors(steady_error, held.closeness, overlap)
    # The interval holds whether the unknown rows are all right or all wrong.
    known_share = n_rows / (n_rows + n_unknown)
    count = (Units.of(held.y, held.weights, None).effective_rows + n_unknown) / inflation
    low = error_interval(steady_error * known_share, count)[0]
    high = error_interval(steady_error * known_share + 1 - known_share, count)[1]

    def share_right(side: str, code: int) -> Estimate | None:
        """Estimate the share of right predictions among the rows whose `side`, "y" or "predicted", is this class.

        The interval holds whatever the unknown rows are, and with the steady predictions too.
        """
        found = share_of(held.predicted == held.y, held.weights * (getattr(held, side) == code), inflation)
        if found is None:
            return None
        for rows, is_unknown_right in product((held, steady), (False, True)):
            hits = np.r_[rows.predicted == rows.y, np.full(n_unknown, is_unknown_right)]
            weights = np.r_[rows.weights * (getattr(rows, side) == code), np.full(n_unknown, rows.weights.mean())]
            if other := share_of(hits, weights, inflation):
                found = replace(found, low=min(found.low, other.low), high=max(found.high, other.high))
        return found

    precision = {name: share_right("predicted", code) for code, name in enumerate(classes.tolist())}
    recall = {name: share_right("y", code) for code, name in enumerate(classes.tolist())}
    return PoolError(error, (min(low, error), max(high, error)), n_rows, precision, recall, n_unknown=n_unknown)


def rows_to_halve_error(found: PoolError, n_open: int) -> int | None:
    """Work out about how many more random rows would halve the interval, if so many are left."""

    def width_with(n_more: int) -> float:
        return float(np.ptp(error_interval(found.error, found.n_rows + n_more)))

    more = 3 * found.n_rows
    if found.precision is not None:
        more = bisect_left(range(4 * found.n_rows), True, key=lambda count: width_with(count) <= width_with(0) / 2)
    return more if more <= n_open else None


def draw_numbers(n_rows: int, excluded: Array, labelled: Array, count: int, random: np.random.RandomState) -> Array:
    """Do what `draw_sample` does, for rows given by number. From a vast pool it draws without listing the rows."""
    if n_rows <= max(LISTED_ROWS, 4 * (len(excluded) + len(labelled) + count)):
        rows = np.arange(n_rows)
        return draw_sample(~np.isin(rows, excluded), ~np.isin(rows, labelled), count, random)
    drawn = []
    seen = set(excluded.tolist())
    known = set(labelled.tolist())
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
