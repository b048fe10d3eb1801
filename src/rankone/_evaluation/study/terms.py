"""A linear model's terms, as a statistician reports them: each level against a reference, with intervals."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from rankone._core.matrix.threads import own_threads
from rankone._core.messages import Message
from rankone._core.result import OPTIONAL
from rankone._core.types import Array
from rankone._evaluation.statistics.inference import infer, null_space
from rankone._evaluation.study.dataset import balanced_weights
from rankone._evaluation.study.run import Study
from rankone._features.columns.category import Category
from rankone._features.columns.plain import PlainColumn
from rankone._models.base.explanation import Terms
from rankone._models.logistic.solve.firth_profile import DenseFirth, independent_axes

MOST_UNKNOWNS = 600
MOST_WORK = 2e9
# With fewer groups the sandwich is too narrow; up to the second number, Student's t makes up for that.
FEWEST_GROUPS = 15
MANY_GROUPS = 50
# Rows of the rarest class, for each term: the fewest for an interval, and what is advised.
FEWEST_EVENTS = 1.5
USUAL_EVENTS = 10
MOST_PROFILE_WORK = 2e8


@dataclass(frozen=True)
class Term:
    """What one unit of a `column`, or its `level` in place of the `reference`, adds to the amount or the log-odds.

    Those are of the class `label`: the positive one of two, or of more, against the first.
    What cannot be said is NaN.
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


class _Estimates(NamedTuple):
    """Each is (scores, terms), for standardised columns, with NaN for what cannot be said."""

    values: Array
    errors: Array
    low: Array
    high: Array
    p_values: Array

    @classmethod
    def bare(cls, values: Array) -> "_Estimates":
        return cls(values, *np.full((4, *values.shape), np.nan))

    def for_other_class(self) -> "_Estimates":
        return _Estimates(-self.values, self.errors, -self.high, -self.low, self.p_values)


def terms_of(study: Study) -> tuple[list[Term], list[Message]]:
    """List a linear model's terms, and what a reader must know of their intervals."""
    plain = study.data.features.encoding.plain
    is_penalised = study.family.explanation.is_penalised(study.estimator)
    linear = study.family.explanation.terms(study.estimator)
    if is_penalised is None or linear is None or not plain.width:
        return [], []
    contrasts = _contrasts(plain.columns)
    places = np.array([contrast.place for contrast in contrasts])
    estimates, caveats = _estimated(study, places, _against_references(linear, contrasts), is_penalised=is_penalised)
    labels = study.classes[1:] or [None]
    if study.seeks_first_class:
        estimates = estimates.for_other_class()
        labels = study.classes[:1]
    scale = plain.scale[places]
    figures = {
        "value": estimates.values / scale,
        "per_sd": estimates.values * study.metrics.spreads[places],
        "std_error": estimates.errors / scale,
        "low": estimates.low / scale,
        "high": estimates.high / scale,
        "p_value": estimates.p_values,
    }
    if study.classes:
        with np.errstate(over="ignore"):
            figures["odds_ratio"] = np.exp(figures["value"])
            figures["odds_low"] = np.exp(figures["low"])
            figures["odds_high"] = np.exp(figures["high"])
    terms = []
    for score, label in enumerate(labels):
        for place, contrast in enumerate(contrasts):
            numbers = {name: float(figure[score, place]) for name, figure in figures.items()}
            terms.append(Term(contrast.column, contrast.level, contrast.reference, label, **numbers))
    return terms, caveats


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


def _estimated(study: Study, places: Array, fitted: Array, *, is_penalised: bool) -> tuple[_Estimates, list[Message]]:
    """Estimate the terms at these `places`, with intervals if they can be had. `fitted` are the model's own weights.

    An interval is for the true effect, so it and its estimate come from a fit with no penalty.
    """
    data = study.data
    n_rows = len(data.row_numbers)
    bare = _Estimates.bare(fitted[:, :-1])
    if cause := _why_not_fitted(study, fitted):
        return bare, [Message("The terms have no intervals, since {cause}.", cause=cause)]
    weights = balanced_weights(data) if study.is_balanced else data.weights
    # Errors are robust if there are `units`, which are then the independent draws.
    units = data.groups
    caveats = []
    if units is not None:
        caveats.append(Message("The errors are cluster-robust, over {count:#group}.", count=study.held.n_units))
    elif (weights % 1).any():
        units = np.arange(n_rows)
        caveats.append(Message("The weights are not counts, so the errors are robust ones."))
    X = np.column_stack([data.features.plain[:, places], np.ones(n_rows)])
    if study.family.explanation.is_firths(study.estimator):
        return _profiled(X, study.held.y, weights, bare, are_independent=units is None)
    withheld = _why_withheld(study, X, weights, units)
    if withheld and is_penalised:
        return bare, [withheld]
    fit = infer(X, study.held.y, data.n_classes, weights, units, fitted)
    errors = fit.errors[:, :-1]
    is_open = np.isnan(errors)
    values = np.where(is_open, bare.values, fit.weights[:, :-1])
    if withheld:
        return _Estimates.bare(values), [withheld]

    if units is None:
        freedom = np.inf if data.n_classes else weights.sum() - fit.rank
    else:
        # A few groups carry most of a term's variance, so the sandwich is as unsteady as one from a third as many.
        freedom = np.inf if study.held.n_units >= MANY_GROUPS else study.held.n_units / 3
    with np.errstate(all="ignore"):
        half_widths = errors * _quantile(freedom)
        p_values = bare.p_values if is_penalised else _p_values(values / errors, freedom)
    if is_penalised:
        caveats.append(Message("Terms with intervals are from a fit without the penalty. The model shrinks them."))
    caveats = [] if is_open.all() else caveats + _few_events(study, X)
    if is_open.any():
        caveats.append(_open_terms(int(is_open.sum()), data.n_classes))
    return _Estimates(values, errors, values - half_widths, values + half_widths, p_values), caveats


def _open_terms(count: int, n_classes: int) -> Message:
    cause = "undetermined, or classes separated" if n_classes else "undetermined by the rows"
    remedy = " Try {firth_option}." if n_classes == 2 else ""
    return Message("{count:#term} without an interval: {cause}." + remedy, count=count, cause=cause)


def _few_events(study: Study, X: Array) -> list[Message]:
    """Say so if the rarest class has too few rows for steady estimates of so many terms."""
    if not study.classes:
        return []
    sizes = np.bincount(study.held.y, study.data.weights.clip(1))
    n_terms = X.shape[1] - 1
    if sizes.min() >= USUAL_EVENTS * n_terms:
        return []
    template = "There are few events: {count:#row} of {name!r} for {n_terms:#term}, where {usual} a term is advised."
    template += " The estimates may be too extreme" + ("; {firth_option} lessens that." if len(sizes) == 2 else ".")
    rarest = study.classes[sizes.argmin()]
    return [Message(template, count=int(sizes.min()), name=rarest, n_terms=n_terms, usual=USUAL_EVENTS)]


def _profiled(
    X: Array, y: Array, weights: Array, bare: _Estimates, *, are_independent: bool
) -> tuple[_Estimates, list[Message]]:
    """Give Firth's estimates their profile intervals. A term that repeats others has none."""
    if not are_independent:
        return bare, [Message("The terms have no intervals, since Firth's need rows that are independent.")]
    if X.size * X.shape[1] ** 2 > MOST_PROFILE_WORK:
        return bare, [Message("The terms have no intervals, since the table is too large.")]
    is_open = np.square(null_space(X)).sum(axis=1) > 1e-8
    # The determined terms come first, and keep their meaning beside any basis for the rest.
    known = np.flatnonzero(~is_open)
    rest = X[:, is_open] @ independent_axes(X[:, is_open]) if is_open.any() else X[:, :0]
    problem = DenseFirth(np.column_stack([X[:, known], rest]), y, weights)
    estimates = _Estimates.bare(bare.values.copy())
    with own_threads():
        beta = problem.fit(np.zeros(problem.X.shape[1]))[0]
        errors = np.sqrt(np.linalg.inv(problem.information(beta)).diagonal())
        for place, term in enumerate(known[known < X.shape[1] - 1]):
            for figure, value in zip(
                estimates, (beta[place], errors[place], *problem.profile(beta, place)), strict=True
            ):
                figure[0, term] = value
    caveats = [Message("The intervals and p-values are from the profile of Firth's likelihood.")]
    return estimates, caveats + ([_open_terms(int(is_open[:-1].sum()), 0)] if is_open[:-1].any() else [])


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
    remedy = " With {firth_option} they have them." if len(study.classes) == 2 else ""
    return Message(template + remedy, least=FEWEST_EVENTS)
