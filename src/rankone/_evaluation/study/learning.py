"""What more labels would buy: the error of fits to shares of the labels so far."""

import warnings
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.base import clone

from rankone._evaluation.statistics.measures import MEASURES, HeldRows
from rankone._evaluation.study.run import Study

SHARES = (1 / 8, 1 / 4, 1 / 2)
N_FOLDS = 4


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

    def error_with(n_labels: int) -> float:
        predicted = y.copy()
        for left_out in filter(len, np.array_split(pd.unique(units[scored]), N_FOLDS)):
            fold = scored[np.isin(units[scored], left_out)]
            others = np.flatnonzero(~np.isin(units, units[fold]))
            rows = np.sort(random.permutation(others)[:n_labels])
            predicted[fold] = clone(study.estimator).fit(X[rows], y[rows]).predict(X[fold])
        return measure.value(HeldRows(y, predicted, np.ones(len(y)), None)[scored])

    errors = {}
    for share in SHARES:
        n_labels = int(share * len(y))
        # With too few labels for a fit, the point is left out.
        with warnings.catch_warnings(action="ignore"), suppress(ValueError):
            errors[n_labels] = error_with(n_labels)
    errors[len(y)] = measure.value(replace(study.held_in_table.as_expected(), weights=np.ones(len(y)))[scored])
    scored_on = "random sample" if data.counts.is_usable else "labelled rows"
    return LearningCurve(list(errors), list(errors.values()), scored_on)
