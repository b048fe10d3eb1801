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

from rankone._core.matrix.threads import parallel_map
from rankone._core.messages import Note
from rankone._core.types import Array
from rankone._evaluation.study.dataset import Dataset
from rankone._models.base.decisions import choose_classes, class_log_probabilities
from rankone._models.base.family import ERROR_RATE, Family
from rankone._models.base.loo_result import LooResult

# A row is refitted if a column's standard deviation falls below this share of itself without the row.
LEAST_SPREAD = 0.9
# If the refits move the mean loss by less than this share, the plain values stand, with their proofs.
NEGLIGIBLE = 0.004


class ScalesNotRefitted(Note):
    rows: list[int]
    template = "A column's scale hangs on {rows:rows}, and refitting would take long, so the scores may be too good."


def with_rescaled_rows(
    family: Family, estimator: Any, data: Dataset, loo: LooResult, most_refits: int, notes: list[Note]
) -> tuple[LooResult, Array]:
    """Refit the rows that dominate a column's scale. Return the new scores and those rows."""
    unchanged = loo, np.empty(0, dtype=np.intp)
    features = data.features
    is_scaled = features.encoding.plain.is_ordered
    if not features.encoding.is_plain or not is_scaled.any() or not family.explanation.depends_on_scale(estimator):
        return unchanged

    # A unit is what is left out at once: a row, or a group.
    units = np.arange(len(data.weights)) if data.groups is None else data.groups
    is_scored = np.bincount(units, np.isfinite(loo.loss)) > 0
    spreads = np.where(is_scored, _least_spreads(features.X, is_scaled, units), 1)
    dominant = np.flatnonzero(spreads < LEAST_SPREAD)
    chosen, rest = np.split(dominant[np.argsort(spreads[dominant])], [most_refits])
    extreme = rest[spreads[rest] < LEAST_SPREAD**4]
    if len(extreme):
        notes.append(ScalesNotRefitted(data.row_numbers[np.isin(units, extreme)].tolist()))

    def refit(unit: int) -> dict[str, Array] | None:
        return _refitted_outputs(family, estimator, data, is_scaled, units == unit)

    with warnings.catch_warnings(action="ignore"):
        refits = parallel_map(refit, chosen.tolist())
    names = [name for name in ("decision", "proba", "predicted", "loss") if getattr(loo, name) is not None]
    arrays = {name: getattr(loo, name).copy() for name in names}
    is_refitted = np.zeros(len(units), dtype=bool)
    for unit, outputs in zip(chosen, refits, strict=True):
        for name, values in (outputs or {}).items():
            arrays[name][units == unit] = values
            is_refitted[units == unit] = True

    scored = np.isfinite(arrays["loss"])
    mean_loss = float(np.average(arrays["loss"][scored], weights=data.weights[scored]))
    if abs(mean_loss - loo.mean_loss) <= NEGLIGIBLE * loo.mean_loss:
        return unchanged
    return replace(loo, mean_loss=mean_loss, **arrays), np.flatnonzero(is_refitted)


def _refitted_outputs(
    family: Family, estimator: Any, data: Dataset, is_scaled: Array, is_out: Array
) -> dict[str, Array] | None:
    """Standardise and fit without some rows, and predict those. Return None if that loses a class, or fails."""
    X = data.features.X.copy()
    y = data.target.values
    others = X[~is_out][:, is_scaled]
    deviations = np.where(np.ptp(others, axis=0), others.std(axis=0), np.inf)
    X[:, is_scaled] = (X[:, is_scaled] - others.mean(axis=0)) / deviations
    if "warm_start" in estimator.get_params():
        # A solver that starts from the old weights is nearly there.
        model = copy.copy(estimator).set_params(warm_start=True)
    else:
        model = clone(estimator)
    with suppress(ValueError):
        model.fit(X[~is_out], y[~is_out], data.weights[~is_out])
        if len(getattr(model, "classes_", ())) == data.n_classes:
            return _outputs(family, model, X[is_out], y[is_out])
    return None


def _least_spreads(X: Array, is_scaled: Array, units: Array) -> Array:
    """For each unit, find the least standard deviation that a standardised column would have without it."""
    left = (len(X) - np.bincount(units)).clip(1)
    least = np.ones(len(left))
    for column in np.flatnonzero(is_scaled):
        sums, squares = (np.bincount(units, X[:, column] ** power) for power in (1, 2))
        np.minimum(least, (len(X) - squares) / left - (sums / left) ** 2, out=least)
    return np.sqrt(least.clip(0))


def _outputs(family: Family, model: Any, X: Array, y: Array) -> dict[str, Array]:
    """Predict and score some rows, under the names that a LooResult uses."""
    if family.predicts == "amounts":
        amounts = model.predict(X)
        return {"decision": amounts, "predicted": amounts, "loss": (amounts - y) ** 2}
    decision = model.decision_function(X)
    codes = np.searchsorted(model.classes_, y)
    choices = choose_classes(decision)
    if family.loss == ERROR_RATE:
        loss = choices != codes
    else:
        loss = -class_log_probabilities(decision)[np.arange(len(y)), codes]
    outputs = {"decision": decision, "predicted": model.classes_[choices], "loss": loss}
    if hasattr(model, "predict_proba"):
        outputs["proba"] = model.predict_proba(X)
    return outputs
