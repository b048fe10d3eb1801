"""What more labels would buy: the error of fits to shares of the labels so far."""

import warnings
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pandas as pd

from rankone._core import progress
from rankone._core.matrix.threads import one_thread, parallel_map
from rankone._core.types import Array
from rankone._evaluation.statistics.measures import MEASURES, HeldRows
from rankone._evaluation.study.run import Study

SHARES = (1 / 8, 1 / 4, 1 / 2)
N_FOLDS = 4
# From so many scored rows on, two folds are steady enough.
MANY_ROWS = 500


@dataclass(frozen=True)
class LearningCurve:
    """The error rate or RMS error with so many `labels`, `scored_on` the "random sample" or the "labelled rows"."""

    labels: list[int]
    error: list[float]
    scored_on: str


def learning_curve(study: Study) -> LearningCurve:
    """Measure the error of fits to shares of the labels.

    Each fold of the scored rows is predicted from a random part of all the others, with the final fit's settings.
    """
    data = study.data
    measure = MEASURES[data.target.error_measure]
    random = np.random.default_rng(0)
    X = data.features.X
    y = data.target.values
    scored = random.permutation(np.flatnonzero(data.typical))

    units = np.arange(len(y)) if study.held_in_table.groups is None else study.held_in_table.groups

    n_folds = N_FOLDS if len(scored) < MANY_ROWS else 2
    folds = [
        scored[np.isin(units[scored], out)] for out in np.array_split(pd.unique(units[scored]), n_folds) if len(out)
    ]
    others = [np.flatnonzero(~np.isin(units, units[fold])) for fold in folds]
    sizes = [min([int(share * len(y)), *map(len, others)]) for share in SHARES]
    trials = [
        (np.sort(random.permutation(rest)[:n_labels]), fold)
        for n_labels in sizes
        for rest, fold in zip(others, folds, strict=True)
    ]

    n_units = study.held.n_units

    def predictions(trial: tuple[Array, Array]) -> Array | None:
        rows, fold = trial
        # With too few labels for a fit, the point is left out.
        with progress.part(1 / len(trials)), suppress(ValueError):
            model = study.family.fit_to_part(study.estimator, X[rows], y[rows], n_units)
            return np.asarray(model.predict(X[fold]))
        return None

    progress.restart("Trying fewer labels")
    # Small fits are mostly Python, which a second thread would only wait for.
    with warnings.catch_warnings(action="ignore"), one_thread() if len(y) < MANY_ROWS else nullcontext():
        found = iter(parallel_map(predictions, trials))
    errors = {}
    for n_labels in sizes:
        by_fold = [part for part in islice(found, len(folds)) if part is not None]
        if by_fold and len(by_fold) == len(folds):
            predicted = y.copy()
            predicted[np.concatenate(folds)] = np.concatenate(by_fold)
            errors[n_labels] = measure.value(HeldRows(y, predicted, np.ones(len(y)), None)[scored])
    errors[len(y)] = measure.value(replace(study.held_in_table.as_expected(), weights=np.ones(len(y)))[scored])
    scored_on = "random sample" if data.counts.is_usable else "labelled rows"
    return LearningCurve(list(errors), list(errors.values()), scored_on)
