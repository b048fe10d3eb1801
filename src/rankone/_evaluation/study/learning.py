"""What more labels would buy: the error of fits to shares of the labels so far."""

import warnings
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from sklearn.base import clone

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
    held = study.held
    random = np.random.default_rng(0)
    X = data.features.X
    y = data.target.values
    scored = random.permutation(np.flatnonzero(data.typical))
    sizes = []
    errors = []
    is_numeric = data.target.is_numeric
    for size in (int(share * len(y)) for share in SHARES):
        predicted = y.copy()
        # With too few labels for a fit, the point is left out.
        with warnings.catch_warnings(action="ignore"), suppress(ValueError):
            for fold in filter(len, np.array_split(scored, N_FOLDS)):
                rows = np.sort(random.permutation(np.setdiff1d(np.arange(len(y)), fold))[:size])
                predicted[fold] = clone(study.estimator).fit(X[rows], y[rows]).predict(X[fold])
            errors.append(((predicted - y) ** 2 if is_numeric else predicted != y)[scored].mean())
            sizes.append(size)
    errors.append(((held.predicted - y) ** 2 if is_numeric else held.predicted != held.y)[scored].mean())
    shown = (np.array(errors) ** (0.5 if is_numeric else 1)).tolist()
    return LearningCurve([*sizes, len(y)], shown, "random sample" if data.counts.is_usable else "labelled rows")
