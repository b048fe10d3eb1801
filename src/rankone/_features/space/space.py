"""A space, and the runs in it. A run is a row with a number for each factor."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from rankone._core.types import Array
from rankone._features.space.factors import Factor, Levels, Range

PROJECTIONS = 25
# A variation changes this many categories, on average, at the widest step.
LEVEL_CHANGES = 0.6


class Limit(NamedTuple):
    """A weighted sum of some factors lies from `low` to `high`. In a mixture, those are equal."""

    name: str
    weights: Mapping[str, float]
    low: float
    high: float


@dataclass(frozen=True)
class Space:
    """A run is forbidden if it meets every condition of one of the `forbidden`: a list of values, or a range."""

    factors: Sequence[Factor]
    limits: Sequence[Limit] = ()
    forbidden: Sequence[Mapping[str, Any]] = ()

    @classmethod
    def of(cls, saved: Mapping[str, Any]) -> Self:
        """Build the space that `read_space` has checked."""
        factors = [
            Levels(name, tuple(spec["levels"]))
            if "levels" in spec
            else Range(name, **(spec | {"values": tuple(spec.get("values", ()))}))
            for name, spec in saved["factors"].items()
        ]
        limits = [
            Limit(limit["name"], limit["weights"], limit.get("low", -np.inf), limit.get("high", np.inf))
            for limit in saved["limits"]
        ]
        return cls(factors, limits, saved["forbidden"])

    @property
    def names(self) -> list[str]:
        return [factor.name for factor in self.factors]

    @cached_property
    def weights(self) -> Array:
        """The limits' weights, as (limits, factors)."""
        rows = [[limit.weights.get(name, 0.0) for name in self.names] for limit in self.limits]
        return np.array(rows, dtype=float).reshape(-1, len(self.factors))

    @cached_property
    def _ends(self) -> tuple[Array, Array]:
        ends = [(f.low, f.high) if isinstance(f, Range) else (0, len(f.levels) - 1) for f in self.factors]
        lows, highs = np.array(ends, dtype=float).T
        return lows, highs

    def sample(self, count: int, random: np.random.Generator) -> Array:
        """Draw up to so many different runs, from all over the space. Under limits, some lie on those."""
        shares = random.random((count, len(self.factors)))
        runs = self._projected(np.column_stack([f.drawn(u) for f, u in zip(self.factors, shares.T, strict=True)]))
        # Projection piles runs on the limits, so most are moved towards another.
        pulls = random.random((count, 1)) * (random.random((count, 1)) < 0.7) * self.weights.any(axis=0)
        runs = self.settled(runs + pulls * (random.permutation(runs) - runs), random)
        return runs if len(runs) >= count / 10 else self._grown_from_one(runs, count, random)

    def _grown_from_one(self, runs: Array, count: int, random: np.random.Generator) -> Array:
        """Add runs to a space in which chance finds few, by varying one that is worked out to keep the limits."""
        if self.limits and (exact := self.exact_run()) is not None:
            runs = np.vstack([runs, self.settled(exact[np.newaxis], random)])
            for step in (0.3, 0.1, 0.03):
                starts = np.vstack([exact, runs])
                runs = np.vstack([runs, self.varied(starts[random.integers(len(starts), size=count)], step, random)])
        return _distinct(runs)[:count]

    def varied(self, runs: Array, step: Array | float, random: np.random.Generator) -> Array:
        """Move each of these runs by about this share of each range. Those that then break a rule are dropped."""
        moved = np.empty(runs.shape)
        steps = np.broadcast_to(step, (len(runs), 1))[:, 0]
        n_categories = sum(isinstance(factor, Levels) for factor in self.factors)
        for place, factor in enumerate(self.factors):
            values = runs[:, place]
            if isinstance(factor, Range):
                shifts = np.maximum(steps, 0.4 * factor.coarseness) * random.normal(size=len(runs))
                moved[:, place] = factor.from_shares((factor.to_shares(values) + shifts).clip(0, 1))
            else:
                changes = random.random(len(runs)) < LEVEL_CHANGES / n_categories * np.minimum(5 * steps + 0.2, 1)
                changes |= values >= len(factor.levels)
                moved[:, place] = np.where(changes, factor.drawn(random.random(len(runs))), values)
        return self.settled(moved, random)

    def drawn_inwards(self, runs: Array, pull: float, random: np.random.Generator) -> Array:
        """Move runs' numbers this share of the way to their mean. Those that then break a rule are dropped."""
        moved = runs.copy()
        for place, factor in enumerate(self.factors):
            if isinstance(factor, Range) and len(runs) and factor.coarseness < 0.15:
                shares = factor.to_shares(runs[:, place])
                moved[:, place] = factor.from_shares(shares + pull * (shares.mean() - shares))
        return self.settled(moved, random)

    def settled(self, runs: Array, random: np.random.Generator) -> Array:
        """Bring runs within the limits, and round them to what can be set. Keep those that then obey every rule."""
        runs = self._snapped(self._projected(runs))
        everyone = np.arange(len(runs))
        for limit, weights in [*zip(self.limits, self.weights, strict=True)] * 3:
            sums = runs @ weights
            wanting = (sums.clip(limit.low, limit.high) - sums)[:, None] / np.where(weights, weights, np.inf)
            if np.abs(wanting).max(initial=0) > 1e-9:
                # What rounding has added to the sum is taken off one factor that has the room.
                has_room = (runs + wanting >= self._ends[0] - 1e-9) & (runs + wanting <= self._ends[1] + 1e-9)
                chosen = (random.random(runs.shape) * (weights != 0) * (0.01 + has_room)).argmax(axis=1)
                runs[everyone, chosen] += wanting[everyone, chosen]
                runs = self._snapped(runs)
        return _distinct(runs[self.keeps_rules(runs)])

    def _snapped(self, runs: Array) -> Array:
        pairs = zip(self.factors, runs.T, strict=True)
        return np.column_stack([f.snapped(values) if isinstance(f, Range) else values for f, values in pairs])

    def _projected(self, runs: Array) -> Array:
        """Project on each limit and on the ranges in turn, which converges to a run that keeps them all."""
        lows, highs = self._ends
        runs = runs.clip(lows, highs)
        for _ in range(PROJECTIONS if self.limits else 0):
            largest_miss = 0.0
            for limit, weights in zip(self.limits, self.weights, strict=True):
                sums = runs @ weights
                misses = sums.clip(limit.low, limit.high) - sums
                pushes = misses[:, None] * weights
                # A factor that is at the end of its range can go no further.
                moves = weights * (highs - lows) ** 2 * np.where(pushes > 0, runs < highs, runs > lows)
                runs = (runs + moves * (misses / (moves @ weights).clip(1e-300))[:, None]).clip(lows, highs)
                largest_miss = max(largest_miss, float(np.abs(misses).max(initial=0)))
            if largest_miss < 1e-9:
                break
        return runs

    def keeps_rules(self, runs: Array) -> Array:
        """Say which runs keep every limit, and are not forbidden."""
        is_kept = np.ones(len(runs), dtype=bool)
        for limit, weights in zip(self.limits, self.weights, strict=True):
            slack = 1e-9 * (np.abs(runs) @ np.abs(weights)) + 1e-300
            is_kept &= (runs @ weights >= limit.low - slack) & (runs @ weights <= limit.high + slack)
        for conditions in self.forbidden:
            is_kept &= ~np.all([self._meets(runs, name, wanted) for name, wanted in conditions.items()], axis=0)
        return is_kept

    def contains(self, runs: Array) -> Array:
        """Say which runs are within every range and keep the rules, whatever the steps."""
        return ((runs >= self._ends[0]) & (runs <= self._ends[1])).all(axis=1) & self.keeps_rules(runs)

    def _meets(self, runs: Array, name: str, wanted: Any) -> Array:
        place = self.names.index(name)
        factor = self.factors[place]
        values = runs[:, place]
        if isinstance(wanted, Mapping):
            return (values >= wanted.get("min", -np.inf)) & (values <= wanted.get("max", np.inf))
        return np.isin(values, list(map(factor.levels.index, wanted)) if isinstance(factor, Levels) else wanted)

    def exact_run(self) -> Array | None:
        """Find a run on the steps that keeps every limit, as a mixed-integer programme. None proves there is none."""
        from scipy.optimize import Bounds, LinearConstraint, milp

        lows, highs = (ends.copy() for ends in self._ends)
        origins = np.zeros(len(lows))
        steps = np.ones(len(lows))
        is_whole = np.zeros(len(lows), dtype=bool)
        for place, factor in enumerate(self.factors):
            if isinstance(factor, Range) and factor.step:
                origins[place], steps[place], is_whole[place] = factor.origin, factor.step, True
                lows[place], highs[place] = factor.step_counts
        ends = np.array([(limit.low, limit.high) for limit in self.limits]).T - self.weights @ origins
        sizes = np.abs(self.weights * steps).max(axis=1)
        rules = LinearConstraint(self.weights * steps / sizes[:, None], *(ends / sizes))
        found = milp(
            0 * lows, integrality=is_whole, bounds=Bounds(lows, highs), constraints=rules, options={"time_limit": 5}
        )
        return None if found.status == 2 else origins + steps * (lows if found.x is None else found.x)

    def cells_of(self, run: Array) -> dict[str, Any]:
        """Give a run's levels and numbers. A factor whose steps are whole has whole numbers."""
        cells: dict[str, Any] = {}
        for factor, value in zip(self.factors, run.tolist(), strict=True):
            if isinstance(factor, Levels):
                cells[factor.name] = factor.levels[int(value)]
            else:
                settable = factor.values or (factor.origin, factor.step or 0.5)
                cells[factor.name] = value if any(number % 1 for number in settable) else int(value)
        return cells


def _distinct(runs: Array) -> Array:
    """Drop repeats, and keep the order."""
    return runs[list({run.tobytes(): place for place, run in enumerate(runs)}.values())]
