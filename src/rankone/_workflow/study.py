"""Tune, fit and score one model on a table."""

import copy
import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from rankone import _progress
from rankone._active.estimate import PoolError, pool_error
from rankone._families.base import LOG_LOSS, Family, Options
from rankone._messages import InputError, Note, OptionError
from rankone._scorers.base import LARGE_WORK, RATIONED_WORK, Accuracy
from rankone._scorers.result import LooResult
from rankone._statistics.conformal import Calibration
from rankone._statistics.measures import MEASURES, HeldRows, Measure
from rankone._tables.dataset import Dataset
from rankone._tables.pipeline import TablePipeline, name_encoded_columns
from rankone._types import Array
from rankone._validation.search import LooSearchCV
from rankone._warnings import CovarianceWarning, RankWarning, UnscoredRowsWarning
from rankone._workflow.goals import Goals, Threshold
from rankone._workflow.metrics import Metrics
from rankone._workflow.notes import (
    RowsUnscored,
    ScoresUnproved,
    StrongestPenaltyChosen,
    WeakestPenaltyChosen,
    warnings_into,
)
from rankone._workflow.pairs import with_paired_ranks
from rankone._workflow.rescaling import with_rescaled_rows

TOL = 1e-6
# A search takes a sample only if that has so many rows of each class, and so many groups.
FEWEST_SEARCHED = 20


@dataclass(frozen=True)
class Study:
    """A fitted model, and what holding its rows out adds up to. `held` has the predictions at any `threshold`.

    The `typical` rows among those stand for the table.
    For a large folder, `data` is only a sample, and so may `held` be, and the arrays of `loo` are lazy.
    """

    family: Family
    data: Dataset
    estimator: Any
    search: LooSearchCV | None
    loo: LooResult
    held: HeldRows
    typical: Array
    method: str
    worst_bound: float
    unscored_rows: Array
    pool_error: PoolError | None
    metrics: Metrics
    notes: list[Note]
    threshold: Threshold | None = None
    refitted_rows: Array = ()

    @cached_property
    def ranked(self) -> HeldRows:
        """`held`, fit for a measure of ranking."""
        return with_paired_ranks(self.held, self.family, self.estimator, self.data)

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
        return (self.search and self.search.scoring) or self.family.measure

    def pipeline(self) -> TablePipeline:
        """With the held-out misses that calibrate its intervals."""
        pipeline, counts = pipeline_of(self.data, self.estimator), self.data.counts
        held = self.held[self.typical]
        pipeline._calibration = Calibration.of(held, is_representative=not counts.n_open or counts.is_usable)
        if self.threshold:
            pipeline.threshold, pipeline.positive = self.threshold.value, self.held.positive
        return pipeline


def method_of(family: Family, *, is_exact: bool) -> str:
    return family.scoring or ("exact" if is_exact else "one-step")


def pipeline_of(data: Dataset, estimator: Any) -> TablePipeline:
    """The fitted estimator behind the table's encoder."""
    model = copy.copy(estimator)
    if data.table.path is None and not data.target.is_numeric:
        # A frame's labels come back as they went in: True, and not "True"; "1", and not 1.
        cells = data.table.frame[data.target.name][data.target.labelled].tolist()
        given = np.array([cells[place] for place in np.unique(data.target.values, return_index=True)[1]], dtype=object)
        kind = pd.api.types.infer_dtype(given)
        is_restored = kind == "boolean" or (kind == "string" and model.classes_.dtype != object)
        if is_restored and list(given) == sorted(given):
            model.classes_ = given.astype(bool) if kind == "boolean" else given
    pipeline = TablePipeline([("encode", data.features.encoder), ("model", model)])
    pipeline.target = data.target.name
    name_encoded_columns(pipeline)
    return pipeline


def balanced_weights(data: Dataset) -> Array:
    codes = np.unique(data.target.values, return_inverse=True)[1]
    return data.weights * (data.weights.sum() / data.n_classes / np.bincount(codes, data.weights))[codes]


def searched_rows(family: Family, data: Dataset) -> Array | slice:
    """All the rows, or a random sample of them or of their groups."""
    y, most = data.target.values, family.most_searched_rows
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
    """An unfitted estimator, in which a search has chosen the settings that were not given."""
    estimator, search, X, y = family.build(options), None, data.features.X, data.target.values
    weights = balanced_weights(data) if options.get("balanced") else data.weights if data.weight else None
    tuned, measure = (
        set(family.tuned) - set(options),
        measure if measure and measure.name != family.measure.name else None,
    )
    grid = family.scorer(clone(estimator), X, y, weights, None).default_grid() if tuned else {}
    if grid := {name: values for name, values in grid.items() if name in tuned}:
        with _progress.part(0.75), warnings_into(notes, data.features.encoder.encoded_names_):
            # The final fit gives these again.
            for category in (UnscoredRowsWarning, RankWarning, CovarianceWarning):
                warnings.simplefilter("ignore", category)
            if measure and measure.name == "log_loss":
                raise OptionError("measure", "{model=:{name}} cannot be tuned for {option:log_loss}.", name=family.name)
            searched = family.for_final_fit(clone(estimator)) if measure and measure.name == "brier" else estimator
            # As sample weights, the balance also enters the loss that picks the winner. Its score is then exact, and
            # proving that a near-tie loses would take most of the time.
            some = searched_rows(family, data)
            weights, groups = (None if own is None else own[some] for own in (weights, data.groups))
            search = LooSearchCV(searched, grid, scoring=measure, tol=np.inf).fit(
                X[some], y[some], weights, groups=groups
            )
        estimator.set_params(**search.best_params_)
    if options.get("balanced"):
        estimator.set_params(class_weight="balanced")
    return family.for_final_fit(clone(estimator)), search


def tune_and_fit(
    family: Family, options: Options, data: Dataset, notes: list[Note], measure: Measure | None = None
) -> tuple[Any, LooSearchCV | None]:
    estimator, search = tune(family, options, data, notes, measure)
    with _progress.part(0.05 if search else 0.25), warnings_into(notes, data.features.encoder.encoded_names_):
        family.fit(estimator, data.features.X, data.target.values, data.groups, data.weights if data.weight else None)
    return estimator, search


def run_study(family: Family, options: Options, data: Dataset, goals: Goals) -> Study:
    notes: list[Note] = []
    X, y, positive = data.features.X, data.target.values, goals.positive_code(data)
    estimator, search = tune_and_fit(family, options, data, notes, goals.measure_for(data))
    with _progress.part(0.2 if search else 0.75):
        scorer = family.scorer(clone(estimator), X, y, data.weights, data.groups)
        scorer.learn_from(estimator)
        is_exact = scorer.work() <= LARGE_WORK
        rationed = Accuracy(np.inf, max_work=RATIONED_WORK, rather=Accuracy(TOL, max_work=LARGE_WORK))
        scored = scorer.score({}, Accuracy(TOL) if is_exact else rationed)
    loo, allowed = scored.result, TOL * (np.std(y) if family.is_numeric else 1.0)
    is_exact = is_exact or bool((loo.error_bound[np.isfinite(loo.loss)] <= allowed).all())
    method = scored.method or method_of(family, is_exact=is_exact)
    if not np.isfinite(loo.mean_loss):
        raise InputError("no row can be scored: for each, {reason}.", reason=scorer.unscored_reason)
    if len(unscored := data.row_numbers[loo.unscored_rows]):
        reason = f"outside its group {scorer.unscored_reason}" if data.group else scorer.unscored_reason
        notes.append(RowsUnscored(unscored.tolist(), list(dict.fromkeys(y[loo.unscored_rows].tolist())), reason))
    loose = np.flatnonzero(~(loo.error_bound <= (allowed if is_exact else 1e300)) & np.isfinite(loo.loss))
    if len(loose) and scorer.bounds_meet_tol:
        detail = f" to within {allowed:.1g}. {scorer.loose_reason(loo.error_bound[loose].max())}" if is_exact else "."
        notes.append(ScoresUnproved(data.row_numbers[loose].tolist(), detail))
    seconds = family.seconds(options, len(y), X.shape[1], data.n_classes) + X.size / 2e7
    loo, refitted = with_rescaled_rows(family, estimator, data, loo, seconds, notes)
    held = replace(
        HeldRows.of(loo, y, data.weights, data.groups, are_logits=family.loss == LOG_LOSS), positive=positive
    )
    notes += _edge_notes(family, search, held) if search else []
    classes = getattr(estimator, "classes_", None)
    held, threshold = goals.decided(held, data.typical, classes)
    sampled = np.isin(data.row_numbers, data.counts.answered)
    estimate = whole_table_error(data, held, estimator, sampled) if data.counts.is_usable and sampled.any() else None
    mean, predicted = (
        (np.average(y, weights=data.weights), loo.predicted) if classes is None else (0.0, classes[held.predicted])
    )
    metrics = Metrics.of(
        family, mean, estimator, data.features.plain, y, predicted, loo.loss, data.weights if data.weight else None
    )
    worst_bound, found = (
        loo.error_bound[np.isfinite(loo.loss)].max(),
        (estimate, metrics, notes, threshold, data.row_numbers[refitted]),
    )
    return Study(family, data, estimator, search, loo, held, data.typical, method, worst_bound, unscored, *found)


def whole_table_error(data: Dataset, held: HeldRows, estimator: Any, sampled: Array) -> PoolError:
    counts = data.counts
    found = pool_error(held, sampled, getattr(estimator, "classes_", None), counts.n_unknown)
    return found if counts.drawn_from == counts.n_rows else replace(found, drawn_from=counts.drawn_from)


def _edge_notes(family: Family, search: LooSearchCV, held: HeldRows) -> list[Note]:
    name, strongest = family.penalty or ("", min)
    if name not in search.best_params_:
        return []
    tried, chosen = search.cv_results_[f"param_{name}"], search.best_params_[name]
    if chosen == strongest(tried):
        is_weak = (
            MEASURES["rmse"].mean_loss(held) > 0.95 * held.y.var()
            if family.is_numeric
            else MEASURES["auc"].value(held) < 0.6
        )
        return [StrongestPenaltyChosen()] if is_weak else []
    return [WeakestPenaltyChosen()] if name == "C" and chosen == max(tried) else []
