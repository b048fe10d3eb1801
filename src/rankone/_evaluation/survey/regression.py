"""Linear and logistic regression on a whole table, of which one column is known only in a random sample.

Each row enters the estimating equations with its predicted label. A sampled row also enters with its true label less
the predicted one, at one over its chance of being drawn. So the equations are right on average, however poor the
predictions. This is the design-based supervised learning of Egami, Hinck, Stewart and Wei. The errors are a sandwich,
on Student's t with as many degrees of freedom as the rows' influences bear out.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, stdtr, stdtrit

from rankone._core.messages import InputError, Note, OptionError
from rankone._core.types import Array
from rankone._evaluation.statistics.intervals import TAIL
from rankone._evaluation.study.terms import FEWEST_GROUPS, Term
from rankone._evaluation.survey.means import Survey
from rankone._features.columns.category import Category
from rankone._features.columns.plain import PlainColumn
from rankone._features.columns.reading import read_column
from rankone._tables.cells import categories
from rankone._tables.table import Table

MOST_TERMS = 60
# A term has an interval only with so many labels on each side of it, and so many for each term of the model.
FEWEST_LABELS = 10
LABELS_A_TERM = 5
MOST_STEPS = 40
# A sample can lack the rare large misses, so the errors allow for so many more. It was set by simulation.
IMAGINED_UNITS = 1.5
# Beyond this, in standard deviations of its column, a log-odds is on its way to infinity.
MOST_LOG_ODDS = 15.0


class RowsIncomplete(Note):
    count: int
    template = "The regression leaves out {count:#row} with a gap in one of its columns."


class TermsWithheld(Note):
    names: list[str]
    template = "There are too few labels for an interval of {names:list}."


class TermsUnsettled(Note):
    template = "The labels so far fit no regression: some class is all on one side of a column. More labels may."


class LabelsAllAlike(Note):
    template = "There is no regression yet, since the sample's labels are all alike."


class UnknownTakenAsRandom(Note):
    count: int
    template = "The regression takes the sample's {count:#row} with no label to be like its others."


class Variable(NamedTuple):
    """A column's `values`, as (rows, 1); or as (rows, levels) with a 1 for each row's level. A gap is NaN."""

    name: str
    levels: Sequence[Any] | None
    values: Array

    @classmethod
    def read(cls, table: Table, name: str, option: str, categorical: Sequence[str]) -> "Variable":
        """Read a column of the table. An outcome of two numbers is two classes."""
        name = table.column(name, option)
        cells = table.frame[name]
        column, parsed = read_column(cells, table.options, "category" if name in categorical else None)
        if isinstance(column, PlainColumn) and column.is_ordered:
            values = column.numbers(parsed)
            distinct = np.unique(values[~np.isnan(values)])
            if option != "outcome" or len(distinct) != 2:
                return cls(name, None, values[:, None])
            levels: list[Any] = [int(value) if value.is_integer() else value for value in distinct.tolist()]
            codes = np.where(np.isnan(values), -1, values == distinct[1])
        else:
            codes, spellings = categories(parsed, column.key) if isinstance(column, Category) else categories(cells)
            levels = [seen[0] for seen in spellings.values()]
        if len(levels) > MOST_TERMS:
            template = "{name!r} has {count:,} different values, which is too many for {option}."
            raise OptionError(option, template, name=name, count=len(levels))
        return cls(name, levels, np.where(codes[:, None] < 0, np.nan, codes[:, None] == np.arange(len(levels))))

    def at(self, rows: Array) -> "Variable":
        """Keep these rows, and the levels that they have."""
        values = self.values[rows]
        if self.levels is None:
            return self._replace(values=values)
        is_used = np.count_nonzero(values > 0, axis=0) > 0
        return Variable(
            self.name, [level for level, used in zip(self.levels, is_used, strict=True) if used], values[:, is_used]
        )

    @property
    def columns(self) -> Array:
        """Its part of the design: every level but the first."""
        return self.values if self.levels is None else self.values[:, 1:]

    @property
    def terms(self) -> list[tuple[str, str | None, str | None]]:
        if self.levels is None:
            return [(self.name, None, None)]
        return [(self.name, str(level), str(self.levels[0])) for level in self.levels[1:]]


class _Copy(NamedTuple):
    """The table's rows with one value of the label, and the weight with which each of them then counts."""

    labels: Array
    weights: Array


def regression_terms(
    survey: Survey, label: Variable, expected: Array, outcome: Variable | None, predictors: list[Variable]
) -> tuple[list[Term], list[Note]]:
    """Regress the `outcome` on the `label` and the predictors; or without one, the label on the predictors."""
    known = [*filter(None, [outcome]), *predictors]
    is_complete = ~np.any([np.isnan(variable.values).any(axis=1) for variable in known], axis=0)
    rows = np.flatnonzero(is_complete)
    answered = survey.answered[rows]
    if not answered.any():
        raise InputError("no labelled row has a value in each of {names:columns}.", names=[v.name for v in known])
    if not np.ptp(label.values[rows[answered]], axis=0).any():
        return [], [LabelsAllAlike()]
    notes: list[Note] = [] if is_complete.all() else [RowsIncomplete(int((~is_complete).sum()))]
    notes += [UnknownTakenAsRandom(int(survey.unknown.sum()))] if survey.unknown.any() else []
    stakes = answered / survey.chances[rows]
    stakes *= len(rows) / stakes.sum()
    clusters = None if survey.clusters is None else np.unique(survey.clusters[rows], return_inverse=True)[1]
    label = label._replace(values=np.where(answered[:, None], label.values[rows], 0.0))
    problem = _Regression(label, expected[rows].astype(np.float64), stakes, [v.at(rows) for v in predictors])
    terms = list(problem.terms(outcome and outcome.at(rows), clusters, survey.optimism * survey.stretch**2))
    if any(np.isnan(term.value) for term in terms):
        notes.append(TermsUnsettled())
    elif withheld := [
        f"{term.column}: {term.level}" if term.level else term.column for term in terms if np.isnan(term.low)
    ]:
        notes.append(TermsWithheld(list(dict.fromkeys(withheld))))
    return terms, notes


class _Regression:
    """The `label` is known in the rows that have `stakes`, and each of those stands for so many."""

    def __init__(self, label: Variable, expected: Array, stakes: Array, predictors: list[Variable]) -> None:
        self._label = label
        self._expected = expected
        self._stakes = stakes
        self._is_answered = stakes > 0
        self._corrected = expected + stakes[:, None] * (label.values - expected)
        self._predictors = predictors

    def terms(self, outcome: Variable | None, clusters: Array | None, optimism: float) -> Iterator[Term]:
        variables = [self._label, *self._predictors] if outcome else self._predictors
        names = [term for variable in variables for term in variable.terms]
        for variable in filter(None, [outcome or self._label, *variables]):
            if not variable.columns.shape[1] or not np.ptp(variable.columns, axis=0).any():
                raise InputError("{name!r} is the same in every row that the regression can use.", name=variable.name)
        if len(names) > MOST_TERMS:
            raise InputError("the regression has {count} terms, and takes {most}.", count=len(names), most=MOST_TERMS)
        designs, weights, scales = self._designs(has_label=outcome is not None)
        is_supported = np.concatenate([self._is_supported(variable) for variable in variables])
        n_labels = int(self._is_answered.sum())
        is_supported &= n_labels >= LABELS_A_TERM * (len(names) + 1)
        response = outcome or self._label
        values = outcome.values if outcome else self._corrected
        for place in [0] if response.levels is None else range(len(response.levels) == 2, len(response.levels)):
            is_logistic = response.levels is not None
            beta, influences = _solved(designs, weights, values[:, place], is_logistic=is_logistic)
            errors, degrees = _errors(influences, clusters, IMAGINED_UNITS * (1 - self._is_answered.mean()))
            errors *= np.sqrt(optimism * n_labels / max(n_labels - len(names), 1))
            has_events = not is_logistic or _is_on_both_sides(response.values[self._is_answered, place])
            errors[1:][~(is_supported & has_events)] = np.nan
            label = response.levels[place] if response.levels is not None else None
            for name, *figures in zip(names, beta[1:], errors[1:], degrees[1:], scales, strict=True):
                yield _term(name, label, *figures)

    def _is_supported(self, variable: Variable) -> Array:
        """Say for each of a variable's terms whether enough labelled rows are on each side of it."""
        values = variable.values[self._is_answered]
        if variable.levels is not None:
            has_enough = values.sum(axis=0) >= FEWEST_LABELS
            return has_enough[1:] & has_enough[0]
        return np.array([(values != np.median(values)).sum() >= FEWEST_LABELS])

    def _designs(self, *, has_label: bool) -> tuple[list[Array], list[Array], Array]:
        """Give the standardised design of each copy of the table, the copies' weights, and the columns' scales."""
        n_rows = len(self._stakes)
        known = [variable.columns for variable in self._predictors]
        copies = self._copies() if has_label else [_Copy(np.empty((n_rows, 0)), np.ones(n_rows))]
        designs = [np.column_stack([np.ones(n_rows), copy.labels, *known]) for copy in copies]
        weights = [copy.weights for copy in copies]
        pairs = list(zip(designs, weights, strict=True))
        centre = np.sum([weight @ design for design, weight in pairs], axis=0) / n_rows
        centre[0] = 0
        for design in designs:
            design -= centre
        scales = np.sqrt(np.abs(sum(weight @ design**2 for design, weight in pairs)) / n_rows).clip(1e-300)
        for design in designs:
            design /= scales
        of_known = designs[0][:, designs[0].shape[1] - sum(part.shape[1] for part in known) :]
        if np.linalg.eigvalsh(of_known.T @ of_known / n_rows).min(initial=1) < 1e-10:
            raise OptionError("predictors", "one of the {option} follows from the others. Leave it out.")
        return designs, weights, scales[1:]

    def _copies(self) -> list[_Copy]:
        """Spread each row over the values that its label may have."""
        n_rows, n_outputs = self._expected.shape
        if self._label.levels is not None:
            codes = np.eye(n_outputs)[:, 1:]
            return [_Copy(np.tile(code, (n_rows, 1)), self._corrected[:, k]) for k, code in enumerate(codes)]
        spread = np.sqrt(np.average(np.square(self._label.values - self._expected)[:, 0], weights=self._stakes))
        guessed = [_Copy(self._expected + side * spread, (1 - self._stakes) / 2) for side in (-1, 1)]
        return [*guessed, _Copy(self._label.values, self._stakes)]


def _is_on_both_sides(ones: Array) -> bool:
    return bool(FEWEST_LABELS <= ones.sum() <= len(ones) - FEWEST_LABELS)


def _solved(designs: list[Array], weights: list[Array], response: Array, *, is_logistic: bool) -> tuple[Array, Array]:
    """Solve the equations by Newton's method. Give the coefficients, and each row's influence on them; or NaN."""
    beta = np.zeros(designs[0].shape[1])
    for n_steps in range(MOST_STEPS):
        scores = np.zeros(designs[0].shape)
        curvature = np.zeros((len(beta), len(beta)))
        for design, weight in zip(designs, weights, strict=True):
            fitted = expit(design @ beta) if is_logistic else design @ beta
            scores += design * (weight * (response - fitted))[:, None]
            curvature += design.T @ (design * (weight * (fitted * (1 - fitted) if is_logistic else 1))[:, None])
        if not np.linalg.eigvalsh(curvature)[0] > 1e-12 * len(response):
            break
        step = np.linalg.solve(curvature, scores.sum(axis=0))
        if np.abs(step).max() < 1e-8 if is_logistic else n_steps:
            return beta, scores @ np.linalg.inv(curvature)
        beta += step / max(1.0, np.abs(step).max() / 2) if is_logistic else step
        if is_logistic and np.abs(beta).max() > MOST_LOG_ODDS:
            break
    return np.full(len(beta), np.nan), np.full(designs[0].shape, np.nan)


def _errors(influences: Array, clusters: Array | None, n_imagined: float) -> tuple[Array, Array]:
    """Give each coefficient's standard error, and its degrees of freedom by Satterthwaite's rule.

    The variance allows for `n_imagined` more rows or clusters, each with as much influence as the largest.
    """
    if clusters is not None:
        influences = np.column_stack([np.bincount(clusters, column) for column in influences.T])
    n_units = len(influences)
    squares = np.square(influences)
    variances = squares.sum(axis=0)
    degrees = (2 * variances**2 / np.square(squares).sum(axis=0).clip(1e-300)).clip(1, max(n_units - 1, 1))
    variances += n_imagined * squares.max(axis=0)
    return np.sqrt(variances * n_units / (n_units - 1) if n_units >= FEWEST_GROUPS else np.nan * variances), degrees


def _term(name: tuple[str, Any, Any], label: Any, per_sd: float, error: float, degrees: float, scale: float) -> Term:
    reach = stdtrit(degrees, 1 - TAIL) * error
    value, std_error, low, high = (np.array([per_sd, error, per_sd - reach, per_sd + reach]) / scale).tolist()
    with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
        p_value = float(2 * stdtr(degrees, -abs(per_sd) / error))
        odds = np.exp([value, low, high]).tolist() if label is not None else []
    return Term(*name, label, value, float(per_sd), std_error, low, high, p_value, *odds)
