"""A linear model's terms, as a statistician reports them: each level against a reference, with intervals."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from rankone._core.messages import Message
from rankone._core.result import OPTIONAL
from rankone._core.types import Array
from rankone._evaluation.statistics.inference import Inference, infer, null_space
from rankone._evaluation.study.run import Study, balanced_weights
from rankone._features.columns.category import Category
from rankone._features.columns.plain import PlainColumn
from rankone._models.base.explanation import Terms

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


class _Contrast(NamedTuple):
    """A term's names, the place of its feature, and the place of its reference level's feature if it has one."""

    column: str
    level: str | None
    reference: str | None
    place: int
    reference_place: int | None = None


class _Uncertainty(NamedTuple):
    """A fit with no penalty, the degrees of freedom of its intervals, and what a reader must know of those.

    If the intervals are withheld, the degrees of freedom are NaN, and there may be no fit.
    """

    fit: Inference | None
    freedom: float
    caveats: list[Message]


def terms_of(study: Study) -> tuple[list[Term], list[Message]]:
    """List a linear model's terms, and what a reader must know of their intervals."""
    plain = study.data.features.encoding.plain
    is_penalised = study.family.explanation.is_penalised(study.estimator)
    linear = study.family.explanation.terms(study.estimator)
    if is_penalised is None or linear is None or not plain.width:
        return [], []
    contrasts = _contrasts(plain.columns)
    places = np.array([contrast.place for contrast in contrasts])
    weights = _against_references(linear, contrasts)
    uncertainty = _uncertainty(study, places, weights, is_penalised=is_penalised)

    values = weights[:, :-1]
    centres = uncertainty.fit.weights[:, :-1] if uncertainty.fit else values
    errors = uncertainty.fit.errors[:, :-1] if uncertainty.fit else np.full_like(values, np.nan)
    if not is_penalised:
        values = np.where(np.isnan(errors), values, centres)
    with np.errstate(all="ignore"):
        half_widths = errors * _quantile(uncertainty.freedom)
        p_values = np.full_like(values, np.nan) if is_penalised else _p_values(centres / errors, uncertainty.freedom)
        scale = plain.scale[places]
        figures = {
            "value": values / scale,
            "per_sd": values * study.metrics.spreads[places],
            "std_error": errors / scale,
            "low": np.minimum(centres - half_widths, values) / scale,
            "high": np.maximum(centres + half_widths, values) / scale,
            "p_value": p_values,
        }
        if study.classes:
            figures["odds_ratio"] = np.exp(figures["value"])
            figures["odds_low"] = np.exp(figures["low"])
            figures["odds_high"] = np.exp(figures["high"])
    terms = []
    for score, label in enumerate(study.classes[1:] or [None]):
        for place, contrast in enumerate(contrasts):
            numbers = {name: float(figure[score, place]) for name, figure in figures.items()}
            terms.append(Term(contrast.column, contrast.level, contrast.reference, label, **numbers))
    return terms, uncertainty.caveats


def _quantile(freedom: float) -> float:
    """Give the half width of a 95% interval, in standard errors."""
    return float(ndtri(0.975) if freedom == np.inf else stdtrit(freedom, 0.975))


def _p_values(ratios: Array, freedom: float) -> Array:
    return 2 * (ndtr(-np.abs(ratios)) if freedom == np.inf else stdtr(freedom, -np.abs(ratios)))


def _contrasts(columns: list[PlainColumn]) -> list[_Contrast]:
    """List the terms. A category's reference is its first level that is not "missing"."""
    contrasts = []
    start = 0
    for column in columns:
        levels = column.levels if isinstance(column, Category) else {}
        names = list(levels.values())
        if len(names) > 2:
            first = next(place for place, key in enumerate(levels) if key)
            for place, name in enumerate(names):
                if place != first:
                    contrasts.append(_Contrast(column.name, name, names[first], start + place, start + first))
        elif names:
            contrasts.append(_Contrast(column.name, names[-1], names[0], start))
        else:
            for place, feature in enumerate(column.features):
                contrasts.append(_Contrast(feature.name, None, None, start + place))
        start += len(column.features)
    return contrasts


def _against_references(linear: Terms, contrasts: list[_Contrast]) -> Array:
    """Give the model's weights as (scores, terms and then the intercept), with each class against the first."""
    weights = np.column_stack([linear.weights, linear.intercepts])
    if len(weights) > 1:
        weights = weights[1:] - weights[0]
    columns = []
    for contrast in contrasts:
        reference = 0 if contrast.reference_place is None else weights[:, contrast.reference_place]
        columns.append(weights[:, contrast.place] - reference)
    # What a reference level adds goes to the intercept.
    references = sorted({contrast.reference_place for contrast in contrasts if contrast.reference_place is not None})
    return np.column_stack([*columns, weights[:, -1] + weights[:, references].sum(axis=1)])


def _uncertainty(study: Study, places: Array, start: Array, *, is_penalised: bool) -> _Uncertainty:
    """Fit the terms at these `places` without a penalty, from the weights `start`, for their standard errors."""
    data = study.data
    held = study.held
    n_rows = len(data.row_numbers)
    if cause := _why_not_fitted(study, start):
        return _Uncertainty(None, np.nan, [Message("The terms have no intervals, since {cause}.", cause=cause)])
    weights = balanced_weights(data) if study.is_balanced else data.weights
    # Errors are robust if there are `units`, which are then the independent draws.
    units = data.groups
    caveats = []
    if units is not None:
        caveats.append(Message("The errors are cluster-robust, over {count:#group}.", count=held.n_units))
    elif (weights % 1).any():
        units = np.arange(n_rows)
        caveats.append(Message("The weights are not counts, so the errors are robust ones."))
    X = np.column_stack([data.features.plain[:, places], np.ones(n_rows)])
    withheld = _why_withheld(study, X, weights, units)
    if withheld and is_penalised:
        return _Uncertainty(None, np.nan, [withheld])
    fit = infer(X, held.y, data.n_classes, weights, units, start)
    if withheld:
        return _Uncertainty(fit, np.nan, [withheld])

    if units is None:
        freedom = np.inf if data.n_classes else weights.sum() - fit.rank
    else:
        freedom = np.inf if held.n_units >= MANY_GROUPS else held.n_units - 1
    if is_penalised:
        caveats.append(Message("The penalty shrinks the values; the intervals are from a fit without it."))
    is_open = np.isnan(fit.errors[:, :-1])
    if is_open.any():
        cause = ", or the classes are separated" if data.n_classes else " by the rows"
        template = "{count:#term} without an interval: undetermined{cause}."
        caveats = [*([] if is_open.all() else caveats), Message(template, count=int(is_open.sum()), cause=cause)]
    return _Uncertainty(fit, freedom, caveats)


def _why_not_fitted(study: Study, start: Array) -> str | None:
    """Give the reason, if a fit without a penalty cannot be made."""
    n_rows = len(study.data.row_numbers)
    if others := study.data.features.encoding.others:
        return f"{others[0].name} is fitted beside them"
    if start.size > MOST_UNKNOWNS or n_rows * start.size**2 > MOST_WORK or not study.is_whole:
        return "the table is too large"
    return "there are as many terms as rows" if n_rows <= start.shape[1] else None


def _why_withheld(study: Study, X: Array, weights: Array, units: Array | None) -> Message | None:
    """Give the reason, if intervals would not hold on so few rows or groups."""
    if units is not None and study.held.n_units < FEWEST_GROUPS:
        return Message("The terms have no intervals, since those take {least} groups.", least=FEWEST_GROUPS)
    if not study.classes:
        return None
    n_rarest = np.bincount(study.held.y, weights if units is None else None).min()
    n_terms = X.shape[1] - null_space(X).shape[1]
    if n_rarest >= FEWEST_EVENTS * n_terms:
        return None
    template = (
        "The terms have no intervals, since the rarest class has too few rows: they take {least:g} for each term."
    )
    return Message(template, least=FEWEST_EVENTS)
