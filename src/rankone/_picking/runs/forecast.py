"""What the model says to a person: a run's likely results, how much more could be gained, and what matters."""

from typing import NamedTuple

import numpy as np

from rankone._core.types import Array
from rankone._models.process.posterior import Posterior
from rankone._picking.runs.outlook import Outlook
from rankone._picking.strategies.optimise import FEWEST_FOR_INTERVAL, interval_reach, recalibrated_chances

N_DRAWS = 1000
LIKELIEST = 300
# These were set by simulation. The model is too sure that nothing better is left, so its errors are widened by this.
GAIN_DOUBT = 2.2
# Real results have heavier tails than it expects, so the interval for one run is widened by this.
RUN_DOUBT = 1.15
# A few runs can hide noise, by passing it off as signal: about this share of their variance, up to so many runs.
HIDDEN_NOISE = 0.2
HIDING_RUNS = 20
# A space has more room for surprises than a table. Its errors are widened by 1 + these over the number of results.
SPACE_MOST_DOUBT = 20.0
SPACE_GAIN_DOUBT = 9.0
SPACE_RUN_DOUBT = 8.0
PROBES = 300


class Gain(NamedTuple):
    """How far the best run that is left may be beyond the best so far: in half of all cases, and at `most` in 95%."""

    likely: float
    most: float
    chance_next: float
    chance_any: float


def n_results(outlook: Outlook, place: int) -> int:
    """Count a goal's results. Those that are all alike say nothing of its spread, and count as none."""
    amounts = outlook.evidence.amounts[:, place]
    amounts = amounts[~np.isnan(amounts)]
    return len(amounts) if len(amounts) and np.ptp(amounts) else 0


def forecasts(outlook: Outlook, runs: Array, *, in_space: bool) -> Array:
    """Give (runs, goals, 3): a prediction for one measurement, and its 95% interval. What is not known yet is NaN."""
    found = np.full((len(runs), len(outlook.posteriors), 3), np.nan)
    for place, (belief, posterior) in enumerate(zip(outlook.beliefs(runs), outlook.posteriors, strict=True)):
        count = n_results(outlook, place)
        if posterior is None:
            found[:, place] = belief.means[:, None]
        elif count:
            noise = posterior.kernel.noise + HIDDEN_NOISE / max(count / HIDING_RUNS, 1) ** 2
            reach = interval_reach(count) * np.sqrt(belief.errors**2 + noise)
            reach *= RUN_DOUBT * (1 + in_space * SPACE_RUN_DOUBT / count)
            values = np.column_stack([belief.means, belief.means - reach, belief.means + reach])
            found[:, place] = posterior.scale.back(values).clip(*usual_bounds(outlook, place))
    return found


def usual_bounds(outlook: Outlook, place: int) -> tuple[float, float]:
    """Give a goal's bounds. If none is declared below, and no result is negative, that is 0."""
    low, high = outlook.evidence.goals[place].bounds
    is_never_negative = low == -np.inf and high > 0 and not (outlook.evidence.amounts[:, place] < 0).any()
    return 0.0 if is_never_negative else low, high


def gain_left(outlook: Outlook, place: int, runs: Array, best: float, *, in_space: bool) -> Gain | None:
    """Say how far one goal could go beyond its `best` amount, among those of these runs that should keep the limits.

    A table's rows go by their measured results. A space's go by their true ones, since luck would have no limit.
    """
    posterior = outlook.posteriors[place]
    goal = outlook.evidence.goals[place]
    if posterior is None or n_results(outlook, place) < FEWEST_FOR_INTERVAL:
        return None
    bounds = usual_bounds(outlook, place)
    best_merit = float(goal.merits(np.float64(best)))
    if best_merit >= (0.0 if goal.kind == "hit" else goal.merits(np.array(goal.bounds)).max()):
        return Gain(0.0, 0.0, 0.0, 0.0)
    runs = runs[outlook.chances(runs, outlook.beliefs(runs)) > 0.1] if len(runs) else runs
    if not len(runs):
        return Gain(0.0, 0.0, 0.0, 0.0)
    noise = 0.0 if in_space else posterior.kernel.noise
    rawness = in_space / n_results(outlook, place)
    belief = outlook.beliefs(runs)[place]
    hopes = belief.merits() + 2 * GAIN_DOUBT * np.sqrt(belief.errors**2 + noise)
    means, covariance = posterior.jointly(runs[np.argsort(-hopes)[:LIKELIEST]])
    spreads, axes = np.linalg.eigh(covariance)
    wobbles = np.random.default_rng(0).normal(size=(N_DRAWS, len(means))) @ (axes * np.sqrt(spreads.clip(0) + noise)).T

    def leads(doubt: float) -> Array:
        return goal.merits(posterior.scale.back(means + doubt * wobbles).clip(*bounds)) - best_merit

    usual = leads(1 + SPACE_GAIN_DOUBT * rawness)
    is_better = usual > 0
    chances = recalibrated_chances(is_better.mean(axis=0).max(), is_better.any(axis=1).mean(), len(runs))
    likely = np.median(usual.max(axis=1))
    most = np.quantile(leads(GAIN_DOUBT * (1 + SPACE_MOST_DOUBT * rawness)).max(axis=1), 0.95)
    return Gain(float(max(likely, 0.0)), float(max(most, 0.0)), *chances)


def effects_of(posterior: Posterior, runs: Array, n_factors: int) -> Array:
    """Give each factor's share in how the predictions vary over these runs, with its interactions (Sobol's total)."""
    random = np.random.default_rng(0)
    base, other = (runs[random.integers(len(runs), size=PROBES)] for _ in range(2))
    usual = posterior.scale.back(posterior.at(base)[0])
    changes = np.zeros(n_factors)
    for place in range(n_factors):
        swapped = base.copy()
        swapped[:, place] = other[:, place]
        changes[place] = np.mean(np.square(posterior.scale.back(posterior.at(swapped)[0]) - usual))
    return changes / (changes.sum() or 1.0)
