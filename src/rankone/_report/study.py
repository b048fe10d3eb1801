"""Tune, fit and score one model on a table."""

import re
import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.class_weight import compute_sample_weight

from rankone import _progress
from rankone._active.estimate import PoolError, pool_error
from rankone._report.families import Family, Settings
from rankone._report.tally import Tally
from rankone._tables.dataset import Dataset
from rankone._tables.table import list_of, rows_named
from rankone._types import Array
from rankone._validation.families import make_scorer
from rankone._validation.result import LooResult
from rankone._validation.scorer import LARGE_WORK, RATIONED_WORK, Accuracy
from rankone._validation.search import LooSearchCV

TOL = 1e-6


@dataclass(frozen=True)
class Outcome:
    """A fitted model, and what holding its rows out adds up to. `data` may be only a sample of them."""

    family: str
    data: Dataset
    estimator: Any
    search: LooSearchCV | None
    is_exact: bool
    mean_loss: float
    mean_loss_bound: float
    worst_bound: float
    unscored_rows: list[int]
    pool_error: PoolError | None
    tally: Tally
    notes: list[str]

    @property
    def pipeline(self) -> Pipeline:
        return Pipeline([("encode", self.data.features.encoder), ("model", self.estimator)])


@dataclass(frozen=True)
class Study(Outcome):
    """With every row's held-out results. `balance` weights the rows if the classes were balanced."""

    loo: LooResult
    balance: Array | None

    @cached_property
    def column_means(self) -> Array:
        return self.data.features.X.mean(axis=0)


def tune(family: Family, settings: Settings, data: Dataset) -> tuple[Any, LooSearchCV | None]:
    """An unfitted estimator, in which a search has chosen the settings that were not given."""
    estimator, balanced = family.estimator(settings), bool(settings.balanced)
    X, y = data.features.X, data.target.values
    balance = compute_sample_weight("balanced", y) if balanced else None
    search = None
    grid = (
        make_scorer(clone(estimator), X, y, balance, None).default_grid()
        if set(family.tuned) - set(settings.given())
        else {}
    )
    grid = {name: values for name, values in grid.items() if name in set(family.tuned) - set(settings.given())}
    if grid:
        # Rows that cannot be scored are named below, by the numbers that the user knows.
        with _progress.part(0.75), warnings.catch_warnings():
            warnings.filterwarnings(
                "ignore", "The loss is infinite|The design has rank|The covariance is singular|The fit ignores"
            )
            # As sample weights, the balance also enters the loss that picks the winner.
            search = LooSearchCV(estimator, grid, tol=TOL).fit(X, y, balance, groups=data.groups)
        estimator = clone(estimator).set_params(**search.best_params_)
    if balanced:
        estimator = clone(estimator).set_params(class_weight="balanced")
    if "probability" in estimator.get_params():
        estimator = clone(estimator).set_params(probability=True)
    return estimator, search


def run_study(family: Family, settings: Settings, data: Dataset) -> Study:
    (estimator, search), X, y = tune(family, settings, data), data.features.X, data.target.values
    notes = _edge_notes(search) if search else []
    with _progress.part(0.25 if search else 1.0):
        with warnings.catch_warnings(record=True, action="always") as caught:
            estimator.fit(X, y)
        notes += [with_column_names(str(warning.message), data) for warning in caught]
        scorer = make_scorer(clone(estimator), X, y, None, data.groups)
        is_exact = scorer.work() <= LARGE_WORK
        loo = scorer.score({}, Accuracy(TOL) if is_exact else Accuracy(np.inf, max_work=RATIONED_WORK)).result
    if not np.isfinite(loo.mean_loss):
        raise ValueError(f"no row can be scored: for each, {scorer.unscored_reason}.")
    if len(loo.unscored_rows):
        apart = "outside its group " if data.group else ""
        notes.append(
            f"The loss leaves out {rows_named(data.row_numbers[loo.unscored_rows])} "
            f"({list_of(list(dict.fromkeys(y[loo.unscored_rows].tolist())))}): {apart}{scorer.unscored_reason}."
        )
    allowed = TOL * (np.std(y) if family.is_numeric else 1.0)
    loose = np.flatnonzero(~(loo.error_bound <= (allowed if is_exact else 1e300)) & np.isfinite(loo.loss))
    if len(loose) and scorer.bounds_meet_tol:
        notes.append(
            f"The held-out scores of {rows_named(data.row_numbers[loose])} are not proved"
            + (f" to within {allowed:.1g}. {scorer.loose_reason(loo.error_bound[loose].max())}" if is_exact else ".")
        )
    return Study(
        family.name,
        data,
        estimator,
        search,
        is_exact,
        loo.mean_loss,
        loo.mean_loss_bound,
        loo.error_bound[np.isfinite(loo.loss)].max(),
        data.row_numbers[loo.unscored_rows].tolist(),
        pool_error(loo, y, np.isin(data.row_numbers, data.census.answered)) if data.census.is_answered else None,
        Tally.of(estimator, X, y, loo.predicted, loo.loss, mean=y.mean() if family.is_numeric else 0.0),
        notes,
        loo,
        compute_sample_weight("balanced", y) if settings.balanced else None,
    )


def with_column_names(message: str, data: Dataset) -> str:
    """The estimator sees an array, and numbers its columns."""
    names = data.features.encoder.encoded_names_
    return re.sub(
        r"\b(columns? )(\d+(?:, \d+)*)",
        lambda found: found[1] + ", ".join(repr(names[int(place)]) for place in found[2].split(", ")),
        message,
    )


def _edge_notes(search: LooSearchCV) -> list[str]:
    notes = []
    for name, strongest in (("C", min), ("alpha", max)):
        if name in search.best_params_:
            tried, chosen = search.cv_results_[f"param_{name}"], search.best_params_[name]
            if chosen == strongest(tried):
                notes.append("The strongest penalty tried scores best: these columns say little about the target.")
            elif name == "C" and chosen == max(tried):
                notes.append("The weakest penalty tried scores best: a larger --C may score better still.")
    return notes
