"""Tune, fit and score one model on a table."""

import copy
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.class_weight import compute_sample_weight

from rankone import _progress
from rankone._active.estimate import PoolError, pool_error
from rankone._families.base import Family, Options
from rankone._messages import InputError, Note
from rankone._scorers.base import LARGE_WORK, RATIONED_WORK, Accuracy
from rankone._scorers.result import LooResult
from rankone._tables.dataset import Dataset
from rankone._tables.encoder import TablePipeline, name_encoded_columns
from rankone._types import Array
from rankone._validation.search import LooSearchCV
from rankone._warnings import CovarianceWarning, RankWarning, UnscoredRowsWarning
from rankone._workflow.metrics import Metrics
from rankone._workflow.notes import (
    RowsUnscored,
    ScoresUnproved,
    StrongestPenaltyChosen,
    WeakestPenaltyChosen,
    warnings_into,
)

TOL = 1e-6


@dataclass(frozen=True)
class Study:
    """A fitted model, and what holding its rows out adds up to.

    For a large folder, `data` is only a sample and the arrays of `loo` are lazy.
    """

    family: Family
    data: Dataset
    estimator: Any
    search: LooSearchCV | None
    loo: LooResult
    method: str
    worst_bound: float
    unscored_rows: Array
    pool_error: PoolError | None
    metrics: Metrics
    notes: list[Note]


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


def tune(family: Family, options: Options, data: Dataset, notes: list[Note]) -> tuple[Any, LooSearchCV | None]:
    """An unfitted estimator, in which a search has chosen the settings that were not given."""
    estimator, search, X, y = family.build(options), None, data.features.X, data.target.values
    balance = compute_sample_weight("balanced", y) if options.get("balanced") else None
    tuned = set(family.tuned) - set(options)
    grid = family.scorer(clone(estimator), X, y, balance, None).default_grid() if tuned else {}
    if grid := {name: values for name, values in grid.items() if name in tuned}:
        with _progress.part(0.75), warnings_into(notes, data.features.encoder.encoded_names_):
            # The final fit gives these again.
            for category in (UnscoredRowsWarning, RankWarning, CovarianceWarning):
                warnings.simplefilter("ignore", category)
            # As sample weights, the balance also enters the loss that picks the winner.
            search = LooSearchCV(estimator, grid, tol=TOL).fit(X, y, balance, groups=data.groups)
        estimator.set_params(**search.best_params_)
    if balance is not None:
        estimator.set_params(class_weight="balanced")
    return family.for_final_fit(clone(estimator)), search


def tune_and_fit(family: Family, options: Options, data: Dataset, notes: list[Note]) -> tuple[Any, LooSearchCV | None]:
    estimator, search = tune(family, options, data, notes)
    notes += _edge_notes(family, search) if search else []
    with _progress.part(0.05 if search else 0.25), warnings_into(notes, data.features.encoder.encoded_names_):
        family.fit(estimator, data.features.X, data.target.values, data.groups)
    return estimator, search


def run_study(family: Family, options: Options, data: Dataset) -> Study:
    notes: list[Note] = []
    (estimator, search), X, y = tune_and_fit(family, options, data, notes), data.features.X, data.target.values
    with _progress.part(0.2 if search else 0.75):
        scorer = family.scorer(clone(estimator), X, y, None, data.groups)
        is_exact = scorer.work() <= LARGE_WORK
        scored = scorer.score({}, Accuracy(TOL) if is_exact else Accuracy(np.inf, max_work=RATIONED_WORK))
    loo, method = scored.result, scored.method or method_of(family, is_exact=is_exact)
    if not np.isfinite(loo.mean_loss):
        raise InputError("no row can be scored: for each, {reason}.", reason=scorer.unscored_reason)
    if len(unscored := data.row_numbers[loo.unscored_rows]):
        reason = f"outside its group {scorer.unscored_reason}" if data.group else scorer.unscored_reason
        notes.append(RowsUnscored(unscored.tolist(), list(dict.fromkeys(y[loo.unscored_rows].tolist())), reason))
    allowed = TOL * (np.std(y) if family.is_numeric else 1.0)
    loose = np.flatnonzero(~(loo.error_bound <= (allowed if is_exact else 1e300)) & np.isfinite(loo.loss))
    if len(loose) and scorer.bounds_meet_tol:
        detail = f" to within {allowed:.1g}. {scorer.loose_reason(loo.error_bound[loose].max())}" if is_exact else "."
        notes.append(ScoresUnproved(data.row_numbers[loose].tolist(), detail))
    estimate = pool_error(loo, y, np.isin(data.row_numbers, data.counts.answered)) if data.counts.is_answered else None
    metrics = Metrics.of(
        family, y.mean() if family.is_numeric else 0.0, estimator, data.features.plain, y, loo.predicted, loo.loss
    )
    worst_bound = loo.error_bound[np.isfinite(loo.loss)].max()
    return Study(family, data, estimator, search, loo, method, worst_bound, unscored, estimate, metrics, notes)


def _edge_notes(family: Family, search: LooSearchCV) -> list[Note]:
    name, strongest = family.penalty or ("", min)
    if name not in search.best_params_:
        return []
    tried, chosen = search.cv_results_[f"param_{name}"], search.best_params_[name]
    if chosen == strongest(tried):
        return [StrongestPenaltyChosen()]
    return [WeakestPenaltyChosen()] if name == "C" and chosen == max(tried) else []
