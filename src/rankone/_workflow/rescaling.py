"""Refit the few rows without which a column would be standardised very differently.

Leave-one-out keeps the encoder that saw every row. An outlier then shrinks its own column, and is predicted with a
scale that no model without it would have had.
"""

import copy
import warnings
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from rankone._families.base import ERROR_RATE, Family
from rankone._matrix.threads import parallel_map
from rankone._messages import Note
from rankone._models.decisions import choose_classes, class_log_probabilities
from rankone._scorers.result import LooResult
from rankone._tables.dataset import Dataset
from rankone._types import Array

# A row is refitted if a column's standard deviation falls below this share of itself without the row.
LEAST_SPREAD = 0.9
# If the refits move the mean loss by less than this share, the plain values stand, with their proofs.
NEGLIGIBLE = 0.004
MOST_REFITS, MOST_SECONDS = 20, 3.0


class ScalesNotRefitted(Note):
    rows: list[int]
    template = "A column's scale hangs on {rows:rows}, and refitting would take long, so the scores may be too good."


def with_rescaled_rows(
    family: Family, estimator: Any, data: Dataset, loo: LooResult, seconds: float, notes: list[Note]
) -> tuple[LooResult, Array]:
    """And the rows that were refitted. One fit takes about so many `seconds`."""
    features, y = data.features, data.target.values
    is_scaled = np.array([own.is_ordered for own in features.encoder.columns_ for _ in own.features], dtype=bool)
    if features.has_text or not is_scaled.any() or not family.depends_on_scale(estimator):
        return loo, np.empty(0, dtype=np.intp)
    units = np.arange(len(y)) if data.groups is None else data.groups
    spreads = np.where(np.bincount(units, np.isfinite(loo.loss)) > 0, _least_spreads(features.X, is_scaled, units), 1)
    movers = np.flatnonzero(spreads < LEAST_SPREAD)
    chosen, rest = np.split(
        movers[np.argsort(spreads[movers])], [int(min(MOST_REFITS, MOST_SECONDS / (seconds + 1e-9)))]
    )
    if len(rest := rest[spreads[rest] < LEAST_SPREAD**4]):
        notes.append(ScalesNotRefitted(data.row_numbers[np.isin(units, rest)].tolist()))
    arrays = {
        name: own.copy()
        for name in ("decision", "proba", "predicted", "loss")
        if (own := getattr(loo, name)) is not None
    }
    done = np.zeros(len(y), dtype=bool)

    def refit(unit: int) -> None:
        rows, X = units == unit, features.X.copy()
        others = X[~rows][:, is_scaled]
        X[:, is_scaled] = (X[:, is_scaled] - others.mean(axis=0)) / np.where(
            np.ptp(others, axis=0), others.std(axis=0), np.inf
        )
        # A solver that starts from weights, as the logistic one does, is then nearly there.
        model = (
            copy.copy(estimator).set_params(warm_start=True)
            if "warm_start" in estimator.get_params()
            else clone(estimator)
        )
        with suppress(ValueError):
            model.fit(X[~rows], y[~rows], data.weights[~rows])
            if family.is_numeric or len(model.classes_) == len(estimator.classes_):
                for name, values in _outputs(family, model, X[rows], y[rows]).items():
                    arrays[name][rows] = values
                done[rows] = True

    with warnings.catch_warnings(action="ignore"):
        parallel_map(refit, chosen.tolist())
    scored = np.isfinite(arrays["loss"])
    mean_loss = float(np.average(arrays["loss"][scored], weights=data.weights[scored]))
    if abs(mean_loss - loo.mean_loss) <= NEGLIGIBLE * loo.mean_loss:
        return loo, np.empty(0, dtype=np.intp)
    return replace(loo, mean_loss=mean_loss, **arrays), np.flatnonzero(done)


def _least_spreads(X: Array, is_scaled: Array, units: Array) -> Array:
    """Without each unit, the least standard deviation among columns that have the mean 0 and the deviation 1."""
    left = (len(X) - np.bincount(units)).clip(1)
    least = np.ones(len(left))
    for column in np.flatnonzero(is_scaled):
        sums, squares = (np.bincount(units, X[:, column] ** power) for power in (1, 2))
        np.minimum(least, (len(X) - squares) / left - (sums / left) ** 2, out=least)
    return np.sqrt(least.clip(0))


def _outputs(family: Family, model: Any, X: Array, y: Array) -> dict[str, Array]:
    if family.is_numeric:
        return {"decision": (amounts := model.predict(X)), "predicted": amounts, "loss": (amounts - y) ** 2}
    decision, codes = model.decision_function(X), np.searchsorted(model.classes_, y)
    choices, logs = choose_classes(decision), class_log_probabilities(decision)[np.arange(len(y)), codes]
    loss = choices != codes if family.loss == ERROR_RATE else -logs
    found = {"decision": decision, "predicted": model.classes_[choices], "loss": loss}
    return found | ({"proba": model.predict_proba(X)} if hasattr(model, "predict_proba") else {})
