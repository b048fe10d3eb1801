"""Optimise a setting: make the runs that promise the best results, or the best trade-offs between them."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from rankone._aims.base import Fitter
from rankone._aims.experiment import Experiment
from rankone._aims.learn import Learn
from rankone._aims.prospects import goal_reports
from rankone._aims.status import BestRun, Status
from rankone._aims.totals import is_measurable, with_totals
from rankone._core.fit_warnings import RankWarning
from rankone._core.matrix.threads import own_threads
from rankone._core.messages import Note, OptionError
from rankone._core.notes import Notes
from rankone._core.types import Array
from rankone._evaluation.statistics.intervals import Estimate
from rankone._features.guesses import read_guesses
from rankone._picking.picks import Rating
from rankone._picking.pool import Pool
from rankone._picking.ranker import Known
from rankone._picking.runs.choosing import from_space, from_table
from rankone._picking.runs.forecast import forecasts
from rankone._picking.runs.outlook import Outlook
from rankone._picking.strategies.optimise import chances_of_better
from rankone._targets.outcomes import Outcomes

FEWEST_TO_JUDGE = 3
# With one goal, a table with more than these is ranked by the automatic model, which scales further.
MOST_COLUMNS = 30
MOST_RUNS = 1000
# With several, each batch is chosen from a sample of a larger table.
MOST_ROWS = 50_000


class RunsUnderWay(Note):
    count: int
    is_transient = True
    template = "Runs that have no result yet count as under way, so the new ones differ from them: {count:#row}."


class SpaceUsedUp(Note):
    is_transient = True
    template = "No further run was found in the space that is not in the table. To repeat one, add its row again."


class BeyondBounds(Note):
    name: str
    rows: list[int]
    template = "{name!r} is outside its bounds in {rows:rows}. The model takes it as at the bound: check for a slip."


class NoBound(Note):
    name: str
    template = "The model knows of no end to {name!r}. If it has one, as a percentage does, give {bounds=}."


class Optimise(Learn):
    """Numbers and categories have a Gaussian process of their own. Text, images and other models go to the learner."""

    def rank(self, pool: Pool, is_out: Array, count: int, seed: int, notes: Notes) -> dict[int, Rating]:
        snapshot = self.snapshot
        is_free = snapshot.is_open & ~is_out & ~snapshot.is_pending
        if snapshot.setup.guesses and snapshot.counts.n_labelled < FEWEST_TO_JUDGE:
            return self._by_guesses(np.flatnonzero(is_free), count)
        if not self._has_own_model(pool):
            return {
                row: self._within_bounds(rating)
                for row, rating in super().rank(pool, is_out, count, seed, notes).items()
            }
        experiment = Experiment(snapshot, pool)
        with own_threads():
            outlook = self._outlook(experiment)
            if snapshot.setup.space:
                # Its rows were proposed already, and are asked for in their order.
                rows = np.flatnonzero(is_free)[:count]
                return dict(
                    zip(rows.tolist(), self._ratings(outlook, experiment.runs[rows], np.nan * rows), strict=True)
                )
            random = self._random(seed)
            rows = random.permutation(self._worth_running(experiment, is_free))[:MOST_ROWS]
            costs = np.ones(len(rows)) if pool.costs is None else pool.costs[rows]
            expecting = outlook.expecting(experiment.runs[snapshot.is_open & ~is_free][:MOST_RUNS])
            picks = dict(from_table(expecting, experiment.runs[rows], costs, count, random))
            rows = rows[list(picks)]
            return dict(
                zip(rows.tolist(), self._ratings(outlook, experiment.runs[rows], list(picks.values())), strict=True)
            )

    def propose(self, pool: Pool, count: int, seed: int, notes: Notes) -> list[tuple[dict[str, Any], Rating]]:
        """Make up new runs of the space. Give each one's cells, with empty ones for its results."""
        snapshot = self.snapshot
        space = snapshot.setup.space
        assert space is not None
        experiment = Experiment(snapshot, pool)
        notes.add([RunsUnderWay(snapshot.counts.n_open)] if snapshot.counts.n_open and count else [])
        with own_threads():
            outlook = self._outlook(experiment)
            expecting = outlook.expecting(experiment.runs[snapshot.is_open & experiment.is_complete])
            skipped = experiment.runs[snapshot.is_skipped]
            picks = list(from_space(expecting, space, count, self._random(seed), skipped))
            runs = np.reshape([run for run, _ in picks], (-1, len(space.factors)))
            ratings = self._ratings(outlook, runs, [score for _, score in picks])
        notes.add([SpaceUsedUp()] if len(runs) < count else [])
        results = dict.fromkeys(snapshot.target.columns)
        return [(space.cells_of(run) | results, rating) for run, rating in zip(runs, ratings, strict=True)]

    def _random(self, seed: int) -> np.random.Generator:
        return np.random.default_rng([seed, len(self.snapshot.ids), self.snapshot.counts.n_labelled])

    def _has_own_model(self, pool: Pool) -> bool:
        setup = self.snapshot.setup
        if setup.space:
            return True
        encoding = pool.features.encoding
        if setup.aim_name == "goals" or setup.descriptors:
            if not encoding.is_plain:
                template = "{option} goes by columns of numbers and categories. Leave out {names:list} with {drop=}."
                names = [name for name in pool.used_names if name not in pool.plain_names]
                raise OptionError("descriptors" if setup.descriptors else "goals", template, names=names)
            return True
        is_small = len(encoding.columns) <= MOST_COLUMNS and len(self.snapshot.ids) <= MOST_ROWS
        is_usual = pool.asking.settings.model == "auto" and encoding.is_plain and not setup.guesses
        return is_usual and is_small and self.snapshot.counts.n_labelled <= MOST_RUNS

    @staticmethod
    def _outlook(experiment: Experiment) -> Outlook:
        """Fit the models, unless the pool has those of the same results."""
        evidence = experiment.evidence
        key = repr(evidence.goals), *(array.tobytes() for array in (evidence.runs, evidence.amounts, evidence.failed))
        last = experiment.pool.remembered.get("runs' outlook")
        if last is None or last[0] != key:
            last = experiment.pool.remembered["runs' outlook"] = key, Outlook.of(evidence)
        outlook: Outlook = last[1]
        return outlook

    @staticmethod
    def _worth_running(experiment: Experiment, is_free: Array) -> Array:
        """List the free rows, but for any copy of a run that has failed."""
        rows = np.flatnonzero(is_free)
        failed = {run.tobytes() for run in experiment.runs[experiment.target.failed]}
        return rows[[run.tobytes() not in failed for run in experiment.runs[rows]]] if failed and len(rows) else rows

    def _ratings(self, outlook: Outlook, runs: Array, scores: Any) -> list[Rating]:
        is_complete = ~np.isnan(runs).any(axis=1)
        figures = np.full((len(runs), len(self.snapshot.goals), 3), np.nan)
        figures[is_complete] = forecasts(outlook, runs[is_complete], in_space=self.snapshot.setup.space is not None)
        ratings = []
        for score, by_goal in zip(scores, figures.tolist(), strict=True):
            outcomes = {goal.name: Estimate(*ends) for goal, ends in zip(self.snapshot.goals, by_goal, strict=True)}
            prediction, low, high = by_goal[0]
            has_several = len(outcomes) > 1 and not np.isnan(np.array(by_goal)[:, 0]).all()
            ratings.append(
                Rating(
                    score=float(score),
                    prediction=None if np.isnan(prediction) else prediction,
                    low=low,
                    high=high,
                    outcomes=outcomes if has_several else None,
                )
            )
        return ratings

    def _by_guesses(self, free: Array, count: int) -> dict[int, Rating]:
        """Until the labels can judge any guesses, take the rows that those favour."""
        snapshot = self.snapshot
        leans = [guess.leans[:, 0] for guess in read_guesses(snapshot.table, snapshot.setup.guesses, None)]
        merits = snapshot.goals[0].merits(np.sum([lean / (lean.std() or 1.0) for lean in leans], axis=0))
        return dict.fromkeys(free[np.argsort(-merits[free], kind="stable")[:count]].tolist(), Rating())

    def _within_bounds(self, rating: Rating) -> Rating:
        if rating.prediction is None:
            return rating
        figures = np.clip([rating.prediction, rating.low, rating.high], *self.snapshot.goals[0].bounds).tolist()
        return replace(rating, prediction=figures[0], low=figures[1], high=figures[2])

    def _known(self, excluded: Array, pending: Array) -> Known:
        """Tell the learner the results. It is only kept off the runs that have failed."""
        target = self.snapshot.target
        rows = np.flatnonzero(target.labelled)
        has_result = ~np.isnan(target.values)
        return Known(rows[has_result], target.values[has_result], np.r_[excluded, rows[~has_result]], pending)

    def notes(self) -> list[Note]:
        target = self.snapshot.target
        assert isinstance(target, Outcomes)
        notes: list[Note] = []
        for goal, amounts in zip(self.snapshot.goals, target.amounts.T, strict=False):
            is_beyond = (amounts < goal.bounds[0]) | (amounts > goal.bounds[1])
            notes += [BeyondBounds(goal.name, self.snapshot.numbers[is_beyond].tolist())] if is_beyond.any() else []
        return notes

    def status(self, pool: Pool, fit: Fitter, notes: Notes) -> Status:
        snapshot = self.snapshot
        experiment = Experiment(snapshot, pool)
        with own_threads():
            outlook = self._outlook(experiment) if self._has_own_model(pool) else None
            reports, gain = goal_reports(experiment, outlook)
        for goal in snapshot.goals:
            report = reports[goal.name]
            is_open_ended = goal.kind == "max" and goal.bounds[1] == np.inf
            if is_open_ended and report.most_gain and report.most_gain > abs(report.best or 0):
                notes.add([NoBound(goal.name)])
        best = experiment.best_run()
        if best and gain:
            best = replace(best, chance_next=gain.chance_next, chance_any=gain.chance_any)
        elif best and outlook is None:
            best = self._with_learners_chances(best, pool)
        status = replace(
            self.plain_status(),
            best=best,
            pareto=experiment.front() if len(snapshot.goals) > 1 else None,
            failed=int(experiment.target.failed.sum()),
            goals=reports,
            in_space=snapshot.setup.space is not None,
        )
        is_one_amount = len(snapshot.goals) == 1 and not status.failed and not snapshot.setup.space
        if is_one_amount and status.labelled and is_measurable(snapshot):
            return with_totals(status, snapshot, pool, fit(), notes)
        return status

    def _with_learners_chances(self, best: BestRun, pool: Pool) -> BestRun:
        goal = self.snapshot.goals[0]
        if goal.merits(np.float64(best.value)) >= goal.merits(np.array(goal.bounds)).max():
            return replace(best, chance_next=0.0, chance_any=0.0)
        with pool.lock, warnings.catch_warnings(action="ignore", category=RankWarning), own_threads():
            known = self._known(np.flatnonzero(self.snapshot.is_skipped), np.empty(0, np.intp))
            context = self._ranker(pool).learner_knowing(known, 0).context()
            chances = chances_of_better(context, 1.0 if goal.kind == "max" else -1.0, best.value) or (None, None)
        return replace(best, chance_next=chances[0], chance_any=chances[1])
