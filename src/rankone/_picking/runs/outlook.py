"""What the runs so far lead one to expect of others, and how much each promises."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtr

from rankone._core.types import Array
from rankone._models.process.axes import Axis
from rankone._models.process.front import Room
from rankone._models.process.kernel import LEVEL_VARIANCE, RunKernel
from rankone._models.process.posterior import Posterior
from rankone._targets.goals import Goal

# With several goals, a trade-off counts down to the worst result so far, and this share of the range beyond.
FLOOR_MARGIN = 0.1
FEWEST_RESULTS = 3
# The chance of success is raised to this power, since a failure also teaches nothing.
CAUTION = 2.0
LEAST_SUCCESS = 0.4
# However a failure is explained, runs within about this share of the usual lengths of it are avoided.
FAILURE_REACH = 0.25
# And so are those this near to one that is under way, which would be all but repeats.
BATCH_REACH = 0.15
# Among a table's rows, one goal goes by its mean plus 1 + this/results errors. That finds more good rows than
# improvement does.
EARLY_BOLDNESS = 25.0
# What stands in for a gain of nothing, as a share of a run's uncertainty.
CURIOSITY = 1e-9


class Evidence(NamedTuple):
    """The `runs` that are done, with their (runs, goals) `amounts`, NaN for a missing one, and which have `failed`.

    A run has a column for each factor, and then one for each goal that is known beforehand.
    """

    axes: Sequence[Axis]
    goals: Sequence[Goal]
    runs: Array
    amounts: Array
    failed: Array


@dataclass(frozen=True)
class Outlook:
    """A posterior for each goal, or None for a known one; and for `success`, if a run has failed.

    `reached` has the runs that count as done, with those `under_way`, which are taken to come out as expected.
    """

    evidence: Evidence
    posteriors: Sequence[Posterior | None]
    success: Posterior | None
    reached: Array
    under_way: Array

    @classmethod
    def of(cls, evidence: Evidence) -> Self:
        axes, goals, runs, amounts, failed = evidence
        posteriors: list[Posterior | None] = []
        for goal, column in zip(goals, amounts.T, strict=True):
            has = ~np.isnan(column)
            best = goal.kind if goal.kind in ("max", "min") else None
            fitted = None if goal.is_known else Posterior.fitted(axes, runs[has], column[has].clip(*goal.bounds), best)
            # There is nothing to learn where a run has failed.
            posteriors.append(fitted and fitted.expecting(runs[failed & ~has]))
        success = Posterior.fitted(axes, runs, 1.0 - failed) if failed.any() else None
        return cls(evidence, posteriors, success, runs[~failed], runs[:0])

    def expecting(self, runs: Array) -> Self:
        """Take these runs to come out as predicted, so that the next pick lies elsewhere."""
        posteriors = [posterior and posterior.expecting(runs) for posterior in self.posteriors]
        reached, under_way = (np.vstack([earlier, runs]) for earlier in (self.reached, self.under_way))
        return replace(self, posteriors=posteriors, reached=reached, under_way=under_way)

    def beliefs(self, runs: Array) -> list["Belief"]:
        """Say what each goal will be at these runs."""
        goals = self.evidence.goals
        known = iter(runs.T[runs.shape[1] - sum(goal.is_known for goal in goals) :])
        beliefs = []
        for goal, posterior in zip(goals, self.posteriors, strict=True):
            if posterior is None:
                beliefs.append(Belief(goal, next(known), np.full(len(runs), 1e-100), np.asarray))
            else:
                means, variances = posterior.at(runs)
                beliefs.append(Belief(goal, means, np.sqrt(variances), posterior.scale))
        return beliefs

    def keeps_known_limits(self, runs: Array) -> Array:
        """Say which runs keep the limits on what is known beforehand."""
        known = [goal for goal in self.evidence.goals if goal.is_known]
        keeps = np.ones(len(runs), bool)
        for goal, amounts in zip(known, runs.T[runs.shape[1] - len(known) :], strict=True):
            keeps &= goal.allows(amounts)
        return keeps

    def chances(self, runs: Array, beliefs: Sequence["Belief"]) -> Array:
        """Give the chance that each run keeps every limit, lowered by its risk of failing."""
        chances = np.ones(len(runs))
        for belief in beliefs:
            chances *= belief.chance_within() if belief.goal.kind == "limit" else 1.0
        if self.success:
            means, variances = self.success.at(runs)
            even = self.success.scale(np.float64(0.5))
            odds_on = ndtr((means - even) / np.sqrt(variances + self.success.kernel.noise)).clip(1e-30)
            # No gain, however large it seems, outweighs a likely failure.
            chances *= odds_on**CAUTION * np.where(odds_on < LEAST_SUCCESS, CURIOSITY**2, 1.0)
            chances *= 1 - self.likeness(runs, self.evidence.runs[self.evidence.failed], FAILURE_REACH).max(axis=1)
        return chances

    def likeness(self, runs: Array, others: Array, reach: float) -> Array:
        """Say how alike runs are, from 0 to 1, whatever their results. `reach` scales the usual lengths."""
        usual = RunKernel.usual(self.evidence.axes)
        return replace(usual, lengths=reach * usual.lengths, joint=1.0, additive=0.0)(runs, others) - LEVEL_VARIANCE

    @property
    def is_informed(self) -> bool:
        """Whether the results so far are enough to pick by."""
        columns = (
            self.evidence.amounts[:, place] for place, goal in enumerate(self.evidence.goals) if not goal.is_known
        )
        results = [column[~np.isnan(column)] for column in columns]
        return any(len(column) >= FEWEST_RESULTS and np.ptp(column) > 0 for column in results)

    def novelty(self, runs: Array) -> Array:
        """Say how unlike each run is to those that are done or under way."""
        others = np.vstack([self.reached, self.evidence.runs[self.evidence.failed]])
        return self.chances(runs, []) / (1e-9 + np.square(self.likeness(runs, others, 1.0)).sum(axis=1))

    def optimism(self, runs: Array) -> Array:
        """Give how far above the median result each run may lie, if there is one goal to raise or lower."""
        beliefs = self.beliefs(runs)
        [(belief, posterior)] = [pair for pair in zip(beliefs, self.posteriors, strict=True) if pair[0].is_traded]
        assert posterior is not None
        hopes = belief.merits() + (1 + EARLY_BOLDNESS / max(len(self.evidence.runs), 5)) * belief.errors
        # Beyond a bound, more hope only breaks a tie.
        hopes = np.minimum(hopes, belief.best_merit + (hopes - belief.best_merit) / 10) if belief.is_bounded else hopes
        rises = hopes - np.median(belief.goal.merits(posterior.targets)) if len(posterior.targets) else hopes
        return np.maximum(rises, belief.errors / 100) * self.chances(runs, beliefs).clip(1e-200)

    @cached_property
    def room(self) -> Room:
        """The merits that would improve on the runs so far, going by the model's values for those."""
        beliefs = self.beliefs(self.reached)
        traded = [belief for belief in beliefs if belief.is_traded]
        merits = np.column_stack([belief.merits() for belief in traded])
        is_allowed = np.all([belief.chance_within() >= 0.5 for belief in beliefs], axis=0)
        spans = np.ptp(merits, axis=0) if len(merits) > 1 else np.zeros(len(traded))
        worst = merits.min(axis=0) if len(merits) else np.array([belief.usual_merit for belief in traded])
        floor = worst - FLOOR_MARGIN * np.where(spans > 0, spans, np.abs(worst) + 1)
        return Room.above(merits[is_allowed], floor, np.array([belief.best_merit for belief in traded]))

    def promise(self, runs: Array) -> Array:
        """Give the volume that each run is expected to add to the front. With one goal, that is its improvement."""
        beliefs = self.beliefs(runs)
        gains = self.room.expected_gains([belief.excess for belief in beliefs if belief.is_traded])
        doubts = np.sum([belief.errors for belief in beliefs], axis=0)
        crowding = self.likeness(runs, self.under_way, BATCH_REACH).max(axis=1, initial=0)
        return (gains + CURIOSITY * doubts) * (self.chances(runs, beliefs) * (1 - crowding) ** 2).clip(1e-200)


class Belief(NamedTuple):
    """A normal belief about one goal at some runs, in the units to which `scale` takes its amounts."""

    goal: Goal
    means: Array
    errors: Array
    scale: Callable[[Array], Array]

    def _scaled(self, amount: float) -> float:
        return float(self.scale(np.float64(amount)))

    @property
    def is_traded(self) -> bool:
        return self.goal.kind != "limit"

    @property
    def is_bounded(self) -> bool:
        return bool(np.isfinite(self.best_merit))

    def merits(self) -> Array:
        return replace(self.goal, value=self._scaled(self.goal.value)).merits(self.means)

    @property
    def usual_merit(self) -> float:
        return 0.0 if self.goal.kind != "hit" else -1.0

    @property
    def best_merit(self) -> float:
        low, high = map(self._scaled, self.goal.bounds)
        return {"max": high, "min": -low}.get(self.goal.kind, 0.0)

    def chance_within(self) -> Array:
        if self.goal.is_known:
            return self.goal.allows(self.means).astype(np.float64)
        low, high = self.goal.within
        # A limit that a bound already keeps cannot be broken.
        low = -np.inf if low <= self.goal.bounds[0] else self._scaled(low)
        high = np.inf if high >= self.goal.bounds[1] else self._scaled(high)
        return ndtr((high - self.means) / self.errors) - ndtr((low - self.means) / self.errors)

    def excess(self, levels: Array) -> Array:
        """Give the mean of max(merit − level, 0), as (runs, levels)."""
        if self.goal.kind != "hit":
            return _excess(self.merits(), self.errors, levels)
        # The merit above a level is a triangle about the value, which is a sum of three ramps.
        ramp = partial(_excess, self.merits(), self.errors)
        return ramp(levels) - 2 * ramp(0 * levels) + ramp(-levels)


def _excess(means: Array, errors: Array, levels: Array) -> Array:
    leads = np.subtract.outer(means, levels)
    scores = (leads / errors[:, None]).clip(-38, 38)
    return leads * ndtr(scores) + errors[:, None] / np.sqrt(2 * np.pi) * np.exp(-scores * scores / 2)
