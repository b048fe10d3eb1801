"""A linear model's terms, as a statistician reports them: each level against a reference, with intervals."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from rankone._core.messages import Message
from rankone._core.result import OPTIONAL
from rankone._core.types import Array
from rankone._evaluation.statistics.inference import Inference, infer, null_space
from rankone._evaluation.study.run import Study

MOST_UNKNOWNS = 600
MOST_WORK = 2e9
# With fewer groups the sandwich is too narrow; up to the second number, Student's t makes up for that.
FEWEST_GROUPS = 15
MANY_GROUPS = 50
# Rows of the rarest class, for each term.
FEWEST_EVENTS = 1.5


@dataclass(frozen=True)
class Term:
    """What one unit of a `column`, or its `level` in place of the `reference`, adds to the amount or the log-odds.

    Those are of the class `label`, against the first. What cannot be said is NaN.
    """

    column: str
    level: str | None
    reference: str | None
    label: Any = field(metadata={"name": "class"})
    value: float
    per_sd: float
    std_error: float
    low: float
    high: float
    p_value: float
    odds_ratio: float | None = field(default=None, metadata=OPTIONAL)
    odds_low: float | None = field(default=None, metadata=OPTIONAL)
    odds_high: float | None = field(default=None, metadata=OPTIONAL)


def terms_of(study: Study) -> tuple[list[Term], list[Message]]:
    """List a linear model's terms, and what a reader must know of their intervals."""
    features = study.data.features
    family = study.family
    if (is_penalised := family.explanation.is_penalised(study.estimator)) is None or (
        terms := family.explanation.terms(study.estimator)
    ) is None:
        return [], []
    if not features.plain.shape[1]:
        return [], []
    encoder = features.encoder
    weights = np.column_stack([terms.weights[:, : features.plain.shape[1]], terms.intercepts])
    weights = weights[1:] - weights[0] if len(weights) > 1 else weights
    names, places, references = _contrasts(encoder.columns_)
    # What a reference level adds goes to the intercept, which is last.
    values = weights[:, places] - np.where(references < 0, 0, weights[:, references])
    start = np.column_stack([values, weights[:, -1] + weights[:, np.unique(references[references >= 0])].sum(axis=1)])
    found, freedom, caveats = _inference(study, places, start, is_penalised=is_penalised)
    centres, errors = (found.weights[:, :-1], found.errors[:, :-1]) if found else (values, np.nan * values)
    values = values if is_penalised else np.where(np.isnan(errors), values, centres)
    with np.errstate(all="ignore"):
        reach = errors * (ndtri(0.975) if freedom == np.inf else stdtrit(freedom, 0.975))
        ratios = -np.abs(centres / errors)
        chances = (
            np.nan * values if is_penalised else 2 * (ndtr(ratios) if freedom == np.inf else stdtr(freedom, ratios))
        )
        scaled = (
            np.array([values, errors, np.minimum(centres - reach, values), np.maximum(centres + reach, values)])
            / encoder.scale_[places]
        )
        figures = [scaled[0], values * study.metrics.spreads[places], *scaled[1:], chances]
        figures += [] if family.is_numeric else list(np.exp(scaled[[0, 2, 3]]))
    labels = [None] if family.is_numeric else study.estimator.classes_.tolist()[1:]
    rows = zip(labels, np.moveaxis(np.array(figures), 0, -1).tolist(), strict=True)
    fields: Iterator[list[Any]] = (
        [*name, label, *numbers] for label, row in rows for name, numbers in zip(names, row, strict=True)
    )
    return [Term(*term_fields) for term_fields in fields], caveats


def _contrasts(columns: list[Any]) -> tuple[list[Any], Array, Array]:
    """Give each term's column, level and reference; its encoded column; and that of its reference, or −1."""
    names: list[Any] = []
    pairs = []
    start = 0
    for column in columns:
        if len(levels := list(getattr(column, "levels", {}).values())) > 2:
            first = next(place for place, key in enumerate(column.levels) if key)
            names += [(column.name, level, levels[first]) for place, level in enumerate(levels) if place != first]
            pairs += [(start + place, start + first) for place in range(len(levels)) if place != first]
        else:
            names += (
                [(column.name, *levels[::-1])]
                if levels
                else [(feature.name, None, None) for feature in column.features]
            )
            pairs += [(start + place, -1) for place in range(len(column.features))]
        start += len(column.features)
    return names, *np.array(pairs, dtype=np.intp).reshape(-1, 2).T  # type: ignore[return-value]


def _inference(
    study: Study, places: Array, start: Array, *, is_penalised: bool
) -> tuple[Inference | None, float, list[Message]]:
    """Fit without a penalty, for standard errors.

    Also give the intervals' degrees of freedom, which are NaN if those are withheld, and any caveats.
    """
    data = study.data
    held = study.held
    n_rows = len(study.data.row_numbers)
    is_large = start.size > MOST_UNKNOWNS or n_rows * start.size**2 > MOST_WORK or not study.is_whole
    if data.features.has_text or is_large or n_rows <= start.shape[1]:
        cause = (
            "text is fitted beside them"
            if data.features.has_text
            else "the table is too large"
            if is_large
            else "there are as many terms as rows"
        )
        return None, np.nan, [Message("The terms have no intervals, since {cause}.", cause=cause)]
    weights = data.weights
    units = data.groups
    said = []
    if study.is_balanced:
        weights = weights / held.class_masses[held.y] * weights.sum() / data.n_classes
    if units is not None:
        said.append(Message("The errors are cluster-robust, over {count:#group}.", count=held.n_units))
    elif (weights % 1).any():
        units = np.arange(n_rows)
        said.append(Message("The weights are not counts, so the errors are robust ones."))
    X = np.column_stack([data.features.plain[:, places], np.ones(n_rows)])
    withheld = None
    if units is not None and held.n_units < FEWEST_GROUPS:
        withheld = Message("The terms have no intervals, since those take {least} groups.", least=FEWEST_GROUPS)
    elif data.n_classes and np.bincount(held.y, weights if units is None else None).min() < FEWEST_EVENTS * (
        X.shape[1] - null_space(X).shape[1]
    ):
        withheld = Message(
            "The terms have no intervals, since the rarest class has too few rows: they take {least:g} for each term.",
            least=FEWEST_EVENTS,
        )
    if withheld and is_penalised:
        return None, np.nan, [withheld]
    found = infer(X, held.y, data.n_classes, weights, units, start)
    if withheld:
        return found, np.nan, [withheld]
    if units is None:
        freedom = np.inf if data.n_classes else weights.sum() - found.rank
    else:
        freedom = np.inf if held.n_units >= MANY_GROUPS else held.n_units - 1
    if is_penalised:
        said.append(Message("The penalty shrinks the values; the intervals are from a fit without it."))
    if count := int(np.isnan(found.errors[:, :-1]).sum()):
        said = said if count < found.errors[:, :-1].size else []
        cause = ", or the classes are separated" if data.n_classes else " by the rows"
        said.append(Message("{count:#term} without an interval: undetermined{cause}.", count=count, cause=cause))
    return found, freedom, said
