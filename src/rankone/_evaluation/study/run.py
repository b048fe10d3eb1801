"""Tune, fit and score one model on a table."""

import copy
import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from rankone._core import progress
from rankone._core.fit_warnings import CovarianceWarning, RankWarning, UnscoredRowsWarning
from rankone._core.messages import Note, OptionError
from rankone._core.types import Array
from rankone._evaluation.search import LooSearchCV
from rankone._evaluation.statistics.conformal import Calibration, is_never_negative
from rankone._evaluation.statistics.measures import MEASURES, HeldRows, Measure
from rankone._evaluation.statistics.pool_error import PoolError, pool_error
from rankone._evaluation.statistics.ties import closeness_of
from rankone._evaluation.study.dataset import Dataset, TooFewLabelsError, balanced_weights
from rankone._evaluation.study.goals import Goals, Threshold, at_threshold
from rankone._evaluation.study.metrics import Metrics
from rankone._evaluation.study.notes import (
    RowsUnscored,
    ScoresUnproved,
    StrongestPenaltyChosen,
    WeakestPenaltyChosen,
    warnings_into,
)
from rankone._evaluation.study.pairs import with_paired_ranks
from rankone._evaluation.study.plan import TOL, Method, Plan
from rankone._evaluation.study.rescaling import with_rescaled_rows
from rankone._evaluation.table_pipeline import TablePipeline, name_encoded_columns
from rankone._models.base.family import ERROR_RATE, Family
from rankone._models.base.limits import Options
from rankone._models.base.loo_result import LooResult
from rankone._models.base.scorer import Scorer

# A search takes a sample only if that has so many rows of each class, and so many groups.
FEWEST_SEARCHED = 20


@dataclass(frozen=True)
class Study:
    """A fitted model, and what holding its rows out adds up to. `held` has the predictions at any `threshold`.

    The `typical` rows among those stand for the table. The table's unlabelled rows may have labelled copies, so to
    judge the model on those, `held_in_table` leaves each row out alone, unless the user has named groups.
    For a large folder, `data` is only a sample, and so may `held` be, and the arrays of `loo` are lazy.
    """

    family: Family
    data: Dataset
    estimator: Any
    search: LooSearchCV | None
    loo: LooResult
    held: HeldRows
    held_in_table: HeldRows
    typical: Array
    plan: Plan
    worst_bound: float
    unscored_rows: Array
    pool_error: PoolError | None
    metrics: Metrics
    notes: list[Note]
    threshold: Threshold | None = None
    refitted_rows: Array = ()

    @cached_property
    def ranked(self) -> HeldRows:
        """The held-out rows as a measure of ranking needs them."""
        if not self.plan.ranks_in_pairs:
            return self.held
        return with_paired_ranks(self.held, self.family, self.estimator, self.data, self.search)

    @property
    def seeks_first_class(self) -> bool:
        """Whether the positive class is the first of two. A model's own scores are for the second."""
        return self.held.positive == 0

    @property
    def classes(self) -> list[Any]:
        """The model's classes, in the order of their codes. A model of amounts has none."""
        return list(self.estimator.classes_.tolist()) if self.family.predicts == "classes" else []

    @property
    def is_whole(self) -> bool:
        """Whether `data` has all the labelled rows."""
        return self.metrics.n_rows == len(self.data.weights)

    @property
    def is_balanced(self) -> bool:
        return getattr(self.estimator, "class_weight", None) is not None

    @property
    def optimism(self) -> float:
        """How far the search's choosing flatters the loss that it chose by."""
        return self.search.best_score_ - self.search.corrected_score_ if self.search else 0.0

    @property
    def tuned_for(self) -> Measure:
        return (self.search and self.search.scoring) or MEASURES[self.family.measure_name]

    def pipeline(self) -> TablePipeline:
        """Put the model behind its encoder, with the held-out misses that calibrate its intervals."""
        pipeline = pipeline_of(self.data, self.estimator)
        counts = self.data.counts
        held = self.held[self.typical]
        calibration = Calibration.of(held, is_representative=not counts.n_open or counts.is_usable)
        pipeline.calibration = replace(calibration, is_never_negative=is_never_negative(self.held))
        pipeline.threshold = self.threshold.value if self.threshold else None
        pipeline.positive = self.held.positive
        return pipeline


def pipeline_of(data: Dataset, estimator: Any) -> TablePipeline:
    """Put a fitted estimator behind the table's encoder."""
    model = copy.copy(estimator)
    if data.table.path is None and data.target.classes:
        # A frame's labels come back as they went in: True, and not "True"; "1", and not 1.
        cells = data.table.frame[data.target.name][data.target.labelled].tolist()
        given = np.array([cells[place] for place in np.unique(data.target.values, return_index=True)[1]], dtype=object)
        kind = pd.api.types.infer_dtype(given)
        is_restored = kind == "boolean" or (kind == "string" and model.classes_.dtype != object)
        if is_restored and list(given) == sorted(given) and len(given) == len(model.classes_):
            model.classes_ = given.astype(bool) if kind == "boolean" else given
    pipeline = TablePipeline([("encode", data.features.encoder), ("model", model)])
    pipeline.target = data.target.name
    name_encoded_columns(pipeline)
    return pipeline


def searched_rows(family: Family, data: Dataset) -> Array | slice:
    """Choose the rows that a search sees: all of them, or a random sample of them or of their groups."""
    y = data.target.values
    most = family.limits.most_searched_rows
    if len(y) <= 1.5 * most:
        return slice(None)
    units = np.arange(len(y)) if data.groups is None else data.groups
    chosen = np.random.default_rng(0).random(units.max() + 1)[units] < most / len(y)
    codes = np.unique(y, return_inverse=True)[1] if data.n_classes else np.zeros(len(y), dtype=np.intp)
    is_enough = np.bincount(codes, chosen).min() >= FEWEST_SEARCHED and len(np.unique(units[chosen])) >= FEWEST_SEARCHED
    return np.flatnonzero(chosen) if is_enough else slice(None)


def tune(
    family: Family, options: Options, data: Dataset, notes: list[Note], measure: Measure | None = None
) -> tuple[Any, LooSearchCV | None]:
    """Search for the settings that were not given. Return an unfitted estimator that has them, and the search.

    If no row can be scored, as when each is alone in its class, the settings keep their defaults.
    """
    estimator = family.build(options)
    # As sample weights, the balance also enters the loss that picks the winner.
    given_weights = data.weights if data.weight else None
    weights = balanced_weights(data) if options.get("balanced") else given_weights
    open_settings = set(family.tuned) - set(options)
    grid = {}
    if open_settings and data.can_be_scored:
        scorer = family.scorer(clone(estimator), data.features.X, data.target.values, weights, None)
        grid = {name: values for name, values in scorer.default_grid().items() if name in open_settings}
    search = None
    if grid:
        is_other_measure = measure is not None and measure.name != family.measure_name
        with progress.part(0.75), warnings_into(notes, data.features.encoding):
            search = _search(family, estimator, grid, data, weights, measure if is_other_measure else None)
        estimator.set_params(**search.best_params_)
    if options.get("balanced"):
        estimator.set_params(class_weight="balanced")
    return family.for_final_fit(clone(estimator)), search


def _search(
    family: Family, estimator: Any, grid: dict[str, Any], data: Dataset, weights: Array | None, measure: Measure | None
) -> LooSearchCV:
    """Try the grid, for the family's own loss unless there is another `measure`."""
    # The final fit gives these again.
    for category in (UnscoredRowsWarning, RankWarning, CovarianceWarning):
        warnings.simplefilter("ignore", category)
    if measure and measure.name == "log_loss":
        raise OptionError("measure", "{model=:{name}} cannot be tuned for {option:log_loss}.", name=family.name)
    if measure and measure.name == "brier":
        estimator = family.for_final_fit(clone(estimator))
    rows = searched_rows(family, data)
    # The winner is scored exactly afterwards, and proving that a near tie loses would take most of the time.
    search = LooSearchCV(estimator, grid, scoring=measure, tol=np.inf)
    return search.fit(
        data.features.X[rows],
        data.target.values[rows],
        None if weights is None else weights[rows],
        groups=None if data.groups is None else data.groups[rows],
    )


def tune_and_fit(
    family: Family, options: Options, data: Dataset, notes: list[Note], measure: Measure | None = None
) -> tuple[Any, LooSearchCV | None]:
    estimator, search = tune(family, options, data, notes, measure)
    with progress.part(0.05 if search else 0.25), warnings_into(notes, data.features.encoding):
        family.fit(estimator, data.features.X, data.target.values, data.groups, data.weights if data.weight else None)
    return estimator, search


def run_study(family: Family, options: Options, data: Dataset, goals: Goals) -> Study:
    """Tune and fit a family, score it by leaving rows out, and choose any threshold that the goals ask for."""
    notes: list[Note] = []
    y = data.target.values
    positive = goals.positive_code(data)
    estimator, search = tune_and_fit(family, options, data, notes, goals.measure_for(data))
    with progress.part(0.2 if search else 0.75):
        plan, loo = _score(family, estimator, data, notes)
    loo, refitted = with_rescaled_rows(family, estimator, data, loo, plan.most_refits, notes)

    held = HeldRows.of(loo, y, data.weights, data.groups)
    closeness = closeness_of(estimator, data.features.X, y, loo, counts_errors=family.loss == ERROR_RATE)
    held = replace(held, positive=positive, closeness=closeness)
    if search:
        notes += _edge_notes(family, search, held)
    classes = getattr(estimator, "classes_", None)
    held, threshold = goals.decided(held, data.typical, classes)

    is_sampled = np.isin(data.row_numbers, data.counts.answered)
    has_sample = data.counts.is_usable and is_sampled.any()
    held_in_table = held
    if has_sample and data.counts.n_open and data.groups is not None and data.group is None:
        alone = _score(family, estimator, replace(data, groups=None), [])[1]
        held_in_table = HeldRows.of(alone, y, data.weights, None)
        held_in_table = at_threshold(replace(held_in_table, positive=positive, closeness=closeness), threshold)
    mean = np.average(y, weights=data.weights) if classes is None else 0.0
    predicted = loo.predicted if classes is None else classes[held.predicted]
    weights = data.weights if data.weight else None
    return Study(
        family=family,
        data=data,
        estimator=estimator,
        search=search,
        loo=loo,
        held=held,
        held_in_table=held_in_table,
        typical=data.typical,
        plan=plan,
        worst_bound=loo.error_bound[np.isfinite(loo.loss)].max(),
        unscored_rows=data.row_numbers[loo.unscored_rows],
        pool_error=whole_table_error(data, held_in_table, estimator, is_sampled) if has_sample else None,
        metrics=Metrics.of(family, mean, estimator, data.features.plain, y, predicted, loo.loss, weights),
        notes=notes,
        threshold=threshold,
        refitted_rows=data.row_numbers[refitted],
    )


def _score(family: Family, estimator: Any, data: Dataset, notes: list[Note]) -> tuple[Plan, LooResult]:
    """Leave each row out by the plan that suits the table, and note the rows that have no proved score."""
    y = data.target.values
    scorer = family.scorer(clone(estimator), data.features.X, y, data.weights, data.groups)
    scorer.learn_from(estimator)
    plan = Plan.of(scorer, data)
    scored = scorer.score({}, plan.accuracy)
    tolerance = TOL if data.n_classes else TOL * float(np.std(y))
    plan = plan.as_carried_out(scored, tolerance)
    loo = scored.result
    if not np.isfinite(loo.mean_loss):
        raise TooFewLabelsError("no row can be scored: for each, {reason}.", reason=scorer.unscored_reason)
    if len(loo.unscored_rows):
        reason = f"outside its group {scorer.unscored_reason}" if data.groups is not None else scorer.unscored_reason
        labels = list(dict.fromkeys(y[loo.unscored_rows].tolist()))
        notes.append(RowsUnscored(data.row_numbers[loo.unscored_rows].tolist(), labels, reason))
    if scorer.bounds_meet_tol and plan.method in (Method.EXACT, Method.ONE_STEP):
        notes += _unproved_notes(scorer, loo, data, tolerance if plan.method == Method.EXACT else None)
    return plan, loo


def _unproved_notes(scorer: Scorer, loo: LooResult, data: Dataset, tolerance: float | None) -> list[Note]:
    """Name the rows whose scores miss the `tolerance`. With no tolerance, any finite bound will do."""
    is_proved = loo.error_bound <= (1e300 if tolerance is None else tolerance)
    loose = np.flatnonzero(~is_proved & np.isfinite(loo.loss))
    if not len(loose):
        return []
    detail = "."
    if tolerance is not None:
        detail = f" to within {tolerance:.1g}. {scorer.loose_reason(loo.error_bound[loose].max())}"
    return [ScoresUnproved(data.row_numbers[loose].tolist(), detail)]


def whole_table_error(data: Dataset, held: HeldRows, estimator: Any, sampled: Array) -> PoolError:
    counts = data.counts
    found = pool_error(held, sampled, getattr(estimator, "classes_", None), counts.n_unknown)
    return found if counts.drawn_from == counts.n_rows else replace(found, drawn_from=counts.drawn_from)


def _edge_notes(family: Family, search: LooSearchCV, held: HeldRows) -> list[Note]:
    """Say so if the penalty that won is at an end of those that were tried."""
    name, strongest = family.penalty or ("", min)
    if name not in search.best_params_:
        return []
    tried = search.cv_results_[f"param_{name}"]
    chosen = search.best_params_[name]
    if chosen != strongest(tried):
        return [WeakestPenaltyChosen()] if name == "C" and chosen == max(tried) else []
    if family.predicts == "amounts":
        is_weak = MEASURES["rmse"].mean_loss(held) > 0.95 * held.y.var()
    else:
        is_weak = MEASURES["auc"].value(held) < 0.6
    return [StrongestPenaltyChosen()] if is_weak else []
