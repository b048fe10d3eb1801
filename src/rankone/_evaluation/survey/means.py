"""The mean over some of a table's rows, from a random sample of them and a prediction for each.

The estimate is the predictions' mean, plus their mean miss in the sample, where a row counts for one over its chance of
being drawn. However poor the predictions, it is nearly unbiased. The interval is a score interval, as Wilson's is: a
mean that is further out would have another variance, and the misses' skew says what. A sample can lack the rare large
misses that decide a mean, so each end also allows for one more, imagined, miss.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from rankone._core.types import Array
from rankone._evaluation.statistics.intervals import TAIL, Estimate, heaviness, next_extreme

FEWEST_AMOUNTS = 10
# These were set by simulation. The imagined miss counts as so many rows, and for amounts is this share of the
# next extreme, or more if their tail is heavy. A skew that would shorten an end counts for this share of itself.
IMAGINED_ROWS = 2.5
IMAGINED_SIZE = 0.6
SHORTENING = 0.6
LEAST_DEGREES = 14

# The least and the most that a value can be: in all the rows, or in each.
Bounds = tuple[float | Array, float | Array]
SHARE = (0.0, 1.0)


@dataclass(frozen=True)
class Survey:
    """A table whose rows each had these `chances` of being drawn. Of the drawn, some are `answered`, some `unknown`.

    So many more were drawn and are since deleted. With `clusters`, which number the rows' independent sources, results
    speak of the population behind the table. Variances are multiplied by the predictions' `optimism`, and quantiles
    by `stretch`.
    """

    chances: Array
    answered: Array
    unknown: Array
    n_deleted: int = 0
    clusters: Array | None = None
    optimism: float = 1.0
    stretch: float = 1.0

    def without(self, is_unknown: Array | None) -> "Survey":
        """Take these rows' answers as unknown."""
        if is_unknown is None:
            return self
        return replace(self, answered=self.answered & ~is_unknown, unknown=self.unknown | (self.answered & is_unknown))


class Mean(NamedTuple):
    """An `estimate`, and how far the truth may be `below` and `above` it by chance.

    It may be further by the two `slacks`, for the unknown rows. `variance` is the part that more labels would remove,
    and `influences` are each cluster's part in the error, for a population.
    """

    estimate: float
    below: float
    above: float
    slacks: tuple[float, float] = (0.0, 0.0)
    variance: float = 0.0
    influences: Array | None = None

    def interval(self, bounds: tuple[float, float] = (-np.inf, np.inf)) -> Estimate:
        ends = [self.estimate - self.below - self.slacks[0], self.estimate + self.above + self.slacks[1]]
        estimate, low, high = np.clip([self.estimate, *ends], *bounds).tolist()
        return Estimate(estimate, low, high)

    def times(self, factor: float) -> "Mean":
        """Scale it by a factor that is not negative."""
        slacks = factor * self.slacks[0], factor * self.slacks[1]
        variance = factor**2 * self.variance
        return Mean(factor * self.estimate, factor * self.below, factor * self.above, slacks, variance, self.influences)


@dataclass(frozen=True)
class Domain:
    """Some `rows` of a survey, by their positions."""

    survey: Survey
    rows: Array

    @cached_property
    def _drawn(self) -> Array:
        """The places, among its rows, of those that were drawn."""
        return np.flatnonzero((self.survey.answered | self.survey.unknown)[self.rows])

    @cached_property
    def n_answered(self) -> int:
        return int(self.survey.answered[self.rows[self._drawn]].sum())

    @cached_property
    def _stakes(self) -> Array:
        """The share of the domain that each row would stand for. Those of the drawn rows add up to 1."""
        weights = 1 / self.survey.chances[self.rows]
        return weights / weights[self._drawn].sum()

    @cached_property
    def _undrawn(self) -> Array:
        """For each row, the part of its stake that is other rows."""
        return (1 - 1 / (len(self.rows) * self._stakes)).clip(0) * (len(self._drawn) < len(self.rows))

    def mean(self, values: Array, expected: Array, bounds: Bounds | None, tail: float = TAIL) -> Mean:
        """Estimate the mean of the `values`, which are known for the answered rows, from those `expected` of all.

        Without `bounds`, an unknown value could be anything, so such rows are taken to be like the answered ones.
        """
        if bounds is None and self.n_answered < len(self._drawn):
            survey = replace(self.survey, unknown=np.zeros_like(self.survey.unknown))
            return Domain(survey, self.rows).mean(values, expected, None, tail)
        if not self.n_answered:
            return Mean(np.nan, np.nan, np.nan)
        all_expected = expected
        expected = all_expected[self.rows].astype(np.float64, copy=False)
        rooms = [np.abs(np.broadcast_to(bound, len(all_expected))[self.rows] - expected) for bound in bounds or ()]
        drawn = self._drawn
        is_known = self.survey.answered[self.rows[drawn]]
        stakes = self._stakes[drawn]
        misses = np.where(is_known, values[self.rows[drawn]] - expected[drawn], 0.0)
        estimate = float(expected.mean() + stakes @ misses)
        errors = stakes * (misses - stakes @ misses)
        errors *= np.sqrt(self.survey.optimism / max(1 - stakes @ stakes, 0.5))
        variance = float(self._undrawn[drawn] @ errors**2)

        influences = self._influences(expected, errors)
        if influences is None:
            moments = variance, float(self._undrawn[drawn] ** 2 @ errors**3)
            n_units = len(drawn)
        else:
            moments = float(influences @ influences), float(np.sum(influences**3))
            n_units = min(len(drawn), int(np.count_nonzero(influences)))
        extremes = self._extremes(misses, rooms)
        # A share's variance is bounded, so a handful of rows do not call for the widest of Student's quantiles.
        quantile = -float(stdtrit(max(min(n_units, 1 / (stakes @ stakes)) - 1, LEAST_DEGREES if bounds else 1), tail))
        quantile *= self.survey.stretch
        below = _reach(moments[0], -moments[1], extremes[0], quantile)
        above = _reach(moments[0], moments[1], extremes[1], quantile)
        if bounds is None:
            is_whole = len(drawn) == len(self.rows) and influences is None
            is_trusted = is_whole or (len(drawn) >= FEWEST_AMOUNTS and moments[0] > 0)
            ends = (below, above) if is_trusted else (np.nan, np.nan)
            return Mean(estimate, *ends, variance=variance, influences=influences)
        # A deleted row may have been of this domain.
        deleted = self.survey.n_deleted / (len(drawn) + self.survey.n_deleted)
        down, up = (float(deleted * room.mean()) for room in rooms)
        if not is_known.all():
            least, most = (self._as_if(values, all_expected, bounds, bound, tail) for bound in bounds)
            down += max((estimate - below) - (least.estimate - least.below), 0.0)
            up += max((most.estimate + most.above) - (estimate + above), 0.0)
        return Mean(estimate, below, above, (down, up), variance, influences)

    def _as_if(self, values: Array, expected: Array, bounds: Bounds, bound: float | Array, tail: float) -> Mean:
        """Estimate the mean as if every unknown value were at this `bound`."""
        unknown = self.survey.unknown
        survey = replace(self.survey, answered=self.survey.answered | unknown, unknown=np.zeros_like(unknown))
        return Domain(survey, self.rows).mean(np.where(unknown, bound, values), expected, bounds, tail)

    def _influences(self, expected: Array, errors: Array) -> Array | None:
        """Add up each cluster's part in the error, of both the table and its sample."""
        clusters = self.survey.clusters
        if clusters is None:
            return None
        parts = (expected - expected.mean()) / len(expected)
        parts[self._drawn] += errors
        return np.bincount(clusters[self.rows], parts, clusters.max() + 1)

    def _extremes(self, misses: Array, rooms: list[Array]) -> list[float]:
        """Say by how much one more large miss would move the estimate, down and up, given the rows' room for one."""
        stakes = self._stakes if self.survey.clusters is not None else self._stakes * self._undrawn
        if not rooms:
            sides = (side * (misses - np.median(misses)) for side in (-1, 1))
            stake = stakes[self._drawn].mean()
            return [stake * (IMAGINED_SIZE + heaviness(side)) * next_extreme(side) for side in sides]
        # A miss is likeliest to be among the many rows that have room for it.
        return [float(room**2 @ stakes / (room.sum() or 1.0)) for room in rooms]


def _reach(variance: float, skew: float, extreme: float, quantile: float) -> float:
    """Solve reach² = quantile² × (variance + slope × reach), for how far above an estimate the truth may be."""
    slope = (max(skew, SHORTENING * skew) + IMAGINED_ROWS * extreme**3) / (variance + IMAGINED_ROWS * extreme**2 or 1.0)
    shift = quantile**2 * slope / 2
    return float(shift + np.sqrt(shift**2 + quantile**2 * variance))


def difference(first: Mean, second: Mean) -> Mean:
    """Subtract the means of two domains that share no row, by Zou and Donner's recovery of their variances."""
    correlation = 0.0
    if first.influences is not None and second.influences is not None:
        sizes = np.linalg.norm(first.influences) * np.linalg.norm(second.influences)
        correlation = float(first.influences @ second.influences / (sizes or 1.0))

    def joint(one: float, other: float) -> float:
        return float(np.sqrt(np.maximum(one**2 + other**2 - 2 * correlation * one * other, 0)))

    slacks = first.slacks[0] + second.slacks[1], first.slacks[1] + second.slacks[0]
    reaches = joint(first.below, second.above), joint(first.above, second.below)
    return Mean(first.estimate - second.estimate, *reaches, slacks, first.variance + second.variance)


def part_of(part: Mean, rest: Mean) -> Estimate | None:
    """Estimate part ÷ (part + rest), for two totals over domains that share no row. None if both seem to be 0."""
    totals = np.maximum([part.estimate, rest.estimate], 0.0)
    if not totals.sum() > 0:
        return None
    share = float(totals[0] / totals.sum())

    def end(limit: float) -> float:
        """Go as far towards 0 or 1 as (1 − share) × part can still equal share × rest."""
        inside = share
        for step in (limit - share) / 2.0 ** np.arange(14):
            tried = float(np.clip(inside + step, 0, 1))
            gap = difference(part.times(1 - tried), rest.times(tried)).interval()
            inside = tried if (gap.high >= 0 if limit else gap.low <= 0) else inside
        return inside

    return Estimate(share, end(0.0), end(1.0))
