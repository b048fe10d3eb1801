"""Whether two classes' held-out probabilities can be taken at their word, by Cox's slope and intercept."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from rankone._core.types import Array
from rankone._evaluation.statistics.inference import infer
from rankone._evaluation.statistics.intervals import Estimate, Units, Z
from rankone._evaluation.statistics.measures import FEWEST_UNITS, HeldRows

# With fewer rows of a class, or fewer groups, the intervals do not hold.
FEWEST_EVENTS = 10
# Log-odds with a smaller standard deviation differ mostly by which row was left out.
LEAST_SPREAD = 0.5


def calibration_line(held: HeldRows) -> tuple[Estimate | None, Estimate | None]:
    """Estimate the slope of the outcome's log-odds on the predicted ones, and the intercept at a slope of 1.

    A slope under 1 says that the probabilities are too extreme. An intercept above 0 says that they are too low.
    """
    held = held[np.isfinite(held.ranks).all(axis=0) & (held.weights > 0)]
    is_positive = (held.y == held.positive).astype(np.intp)
    if np.bincount(is_positive, minlength=2).min() < FEWEST_EVENTS or held.n_units < FEWEST_UNITS:
        return None, None
    odds = held.ranks[held.positive]
    weights = held.weights / held.weights.mean()
    return _slope(odds, is_positive, weights, held.groups), _intercept(odds, is_positive, weights, held.groups)


def _slope(odds: Array, is_positive: Array, weights: Array, groups: Array | None) -> Estimate | None:
    """Give None if the model hardly tells one row from another, or separates the classes."""
    spread = odds.std()
    if spread < LEAST_SPREAD:
        return None
    X = np.column_stack([(odds - odds.mean()) / spread, np.ones(len(odds))])
    units = np.arange(len(odds)) if groups is None else groups
    line = infer(X, is_positive, 2, weights, units, np.zeros((1, 2)))
    return (
        None if np.isnan(line.errors[0, 0]) else _with_interval(line.weights[0, 0] / spread, line.errors[0, 0] / spread)
    )


def _intercept(odds: Array, is_positive: Array, weights: Array, groups: Array | None) -> Estimate | None:
    def excess(shift: float) -> float:
        return float(weights @ (is_positive - expit(odds + shift)))

    reach = np.abs(odds).max() + 50
    shift = brentq(excess, -reach, reach)
    chances = expit(odds + shift)
    curvature = np.average(chances * (1 - chances), weights=weights)
    misses = Units.of(is_positive - chances, weights, groups)
    return _with_interval(shift, np.sqrt(misses.variance * misses.stretch) / curvature) if curvature > 1e-6 else None


def _with_interval(value: float, error: float) -> Estimate:
    return Estimate(float(value), float(value - Z * error), float(value + Z * error))
