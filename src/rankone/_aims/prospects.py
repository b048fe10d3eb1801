"""For each goal of an experiment: the best so far, what matters, the noise, and how much more could be gained."""

import numpy as np

from rankone._aims.experiment import Experiment
from rankone._aims.status import GoalReport
from rankone._core.types import Array
from rankone._picking.runs.choosing import climbed, starting_runs
from rankone._picking.runs.forecast import Gain, effects_of, gain_left, n_results
from rankone._picking.runs.outlook import Outlook
from rankone._picking.strategies.optimise import FEWEST_FOR_INTERVAL

MOST_CANDIDATES = 20_000


def goal_reports(experiment: Experiment, outlook: Outlook | None) -> tuple[dict[str, GoalReport], Gain | None]:
    """Report on each goal. Also give the gain in the first that is not a limit."""
    snapshot = experiment.snapshot
    units = {target.name: target.unit for target in experiment.target.each}
    noises, n_repeats = experiment.noises
    reports = {}
    gains = {}
    for place, goal in enumerate(snapshot.goals):
        setting = None if goal.kind == "limit" else experiment.best_in(place)
        best = None if setting is None else float(experiment.settings.means[setting, place])
        is_modelled = outlook and not goal.is_known and n_results(outlook, place) >= FEWEST_FOR_INTERVAL
        if outlook and is_modelled and best is not None:
            runs = _runs_left(experiment, outlook, place)
            gains[place] = gain_left(outlook, place, runs, best, in_space=snapshot.setup.space is not None)
        gain = gains.get(place)
        results = experiment.amounts[experiment.done, place]
        counts = (
            experiment.keeps_limits(experiment.amounts[experiment.done]) & ~experiment.target.failed[experiment.done]
        )
        reports[goal.name] = GoalReport(
            wish=goal.wish,
            best=best,
            gain=gain and gain.likely,
            most_gain=gain and gain.most,
            noise=float(noises[place]) if n_repeats[place] and not goal.is_known else None,
            repeats=0 if goal.is_known else int(n_repeats[place]),
            effects=_effects(experiment, outlook, place) if outlook and is_modelled else None,
            results=results.tolist(),
            best_so_far=None if goal.kind == "limit" else _running_best(results, goal.merits(results), counts),
            counts=counts.tolist(),
            unit=units.get(goal.name, ""),
        )
    return reports, gains.get(experiment.traded[0])


def _running_best(results: Array, merits: Array, counts: Array) -> list[float]:
    """Give the best result up to each run, of those that count."""
    merits = np.where(counts & ~np.isnan(merits), merits, -np.inf)
    is_record = (merits >= np.maximum.accumulate(merits)) & (merits > -np.inf)
    latest = np.maximum.accumulate(np.where(is_record, np.arange(len(merits)), -1))
    best: list[float] = np.append(results, np.nan)[latest].tolist()
    return best


def _runs_left(experiment: Experiment, outlook: Outlook, place: int) -> Array:
    """List the table's open rows, or runs of the space that include the most hopeful in one goal."""
    space = experiment.snapshot.setup.space
    random = np.random.default_rng(0)
    if space is None:
        return random.permutation(experiment.runs[experiment.snapshot.is_open])[:MOST_CANDIDATES]

    def hope(runs: Array) -> Array:
        beliefs = outlook.beliefs(runs)
        is_risky = outlook.chances(runs, beliefs) < 0.1
        return np.where(is_risky, -np.inf, beliefs[place].merits() + 2 * beliefs[place].errors)

    runs = starting_runs(outlook, space, random)
    made = {run.tobytes() for run in outlook.evidence.runs}
    runs = np.unique(np.vstack([runs, climbed(hope, runs, space, random)[0][-80:]]), axis=0)
    return runs[[run.tobytes() not in made for run in runs]]


def _effects(experiment: Experiment, outlook: Outlook, place: int) -> dict[str, float]:
    space = experiment.snapshot.setup.space
    posterior = outlook.posteriors[place]
    assert posterior is not None
    names = experiment.pool.run_rows.names
    runs = space.sample(500, np.random.default_rng(0)) if space else experiment.runs
    shares = effects_of(posterior, runs if len(runs) else outlook.evidence.runs, len(names)).tolist()
    return dict(sorted(zip(names, shares, strict=True), key=lambda pair: -pair[1]))
