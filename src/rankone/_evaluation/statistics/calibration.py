"""Whether two classes' held-out probabilities can be taken at their word, by Cox's slope and intercept."""

from dataclasses import replace

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from rankone._core.types import Array
from rankone._evaluation.statistics.inference import infer
from rankone._evaluation.statistics.intervals import Estimate, Units, Z
from rankone._evaluation.statistics.measures import FEWEST_UNITS, HeldRows

# The estimates take so many rows of each class, and their intervals so many rows in all.
FEWEST_EVENTS = 10
FEWEST_ROWS = 100
# Held-out scores share their training rows, which adds to the variance.
INFLATION = 1.3
# Log-odds with a smaller standard deviation differ mostly by which row was left out.
LEAST_SPREAD = 0.5


def calibration_line(held: HeldRows) -> tuple[Estimate | None, Estimate | None]:
    """Estimate the slope of the outcome's log-odds on the predicted ones, and the intercept at a slope of 1.

    A slope under 1 says that the probabilities are too extreme. An intercept above 0 says that they are too low.
    """
    held = held[np.isfinite(held.ranks).all(axis=0) & (held.weights > 0)]
    is_positive = (held.y == held.positive).astype(np.intp)
    if np.bincount(is_positive, minlength=2).min() < FEWEST_EVENTS:
        return None, None
    odds = held.ranks[held.positive]
    weights = held.weights / held.weights.mean()
    slope = _slope(odds, is_positive, weights, held.groups)
    intercept = _intercept(odds, is_positive, weights, held.groups)
    if len(odds) >= FEWEST_ROWS and held.n_units >= FEWEST_UNITS:
        return slope, intercept
    return slope and replace(slope, low=np.nan, high=np.nan), intercept and replace(intercept, low=np.nan, high=np.nan)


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
    half_width = Z * error * np.sqrt(INFLATION)
    return Estimate(float(value), float(value - half_width), float(value + half_width))
