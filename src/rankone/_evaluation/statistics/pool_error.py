"""The pool's error, from rows that were drawn at random."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from rankone._core.types import Array
from rankone._evaluation.statistics.intervals import Estimate, share_interval, share_of
from rankone._evaluation.statistics.measures import MEASURES, HeldRows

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
    if classes is None:
        squares = MEASURES["rmse"]
        _, *ends = squares.expected(squares.losses(held), held.y, held.weights, None, 0.0)
        return PoolError(squares.mean_loss(held), (ends[0], ends[1]), n_rows, n_unknown=n_unknown)
    # Sampled rows also train each other's predictions. That ties their errors, the more so the less the model knows.
    errors = MEASURES["error_rate"].mean_loss(held), 1 - np.bincount(held.y).max() / n_rows
    inflation = 1 + n_rows / len(sampled) * min(1.0, errors[0] / (errors[1] or 1.0)) ** 2

    def share(is_hit: Callable[[HeldRows], Array], among: Callable[[HeldRows], Array]) -> Estimate | None:
        """Estimate a share, with an interval that holds whether the unknown rows are all hits or all misses.

        A row's leaving makes its own class a little rarer. The interval holds with or without a correction for that.
        """
        found = share_of(is_hit(held), held.weights * among(held), inflation)
        if found is None:
            return None
        for rows, unknown_hit in product((held, held.with_steady_shares()), (False, True)):
            hits = np.r_[is_hit(rows), np.full(n_unknown, unknown_hit)]
            weights = np.r_[rows.weights * among(rows), np.full(n_unknown, rows.weights.mean())]
            if other := share_of(hits, weights, inflation):
                found = replace(found, low=min(found.low, other.low), high=max(found.high, other.high))
        return found

    error = share(lambda rows: rows.predicted != rows.y, lambda rows: rows.y >= 0)
    assert error is not None
    precision, recall = (
        {
            name: share(lambda rows: rows.predicted == rows.y, lambda rows: getattr(rows, side) == code)  # noqa: B023
            for code, name in enumerate(classes.tolist())
        }
        for side in ("predicted", "y")
    )
    return PoolError(error.estimate, (error.low, error.high), n_rows, precision, recall, n_unknown=n_unknown)


def rows_to_halve_error(found: PoolError, n_open: int) -> int | None:
    """Work out about how many more random rows would halve the interval, if so many are left."""
    counts = np.arange(1, 4 * found.n_rows)
    if found.precision is not None:
        half = np.ptp(share_interval(found.error * found.n_rows, found.n_rows)) / 2
        more = (
            bisect_left(
                counts,
                True,
                key=lambda n_more: (
                    np.ptp(share_interval(found.error * (total := found.n_rows + n_more), total)) <= half
                ),
            )
            + 1
        )
    else:
        more = 3 * found.n_rows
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
