"""From a survey to its estimates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rankone._aims.estimate_methods import methods_paragraph
from rankone._aims.estimates import Difference, Estimates, GroupSize
from rankone._aims.surveying import Surveyed
from rankone._core.messages import Note, OptionError
from rankone._core.types import Array
from rankone._evaluation.statistics.intervals import Estimate, Z
from rankone._evaluation.study.terms import FEWEST_GROUPS, Term
from rankone._evaluation.survey.guess_quality import Judge
from rankone._evaluation.survey.means import FEWEST_AMOUNTS, SHARE, Domain, Mean, Survey, difference
from rankone._evaluation.survey.regression import Variable, regression_terms
from rankone._labelling.agreement import agreement_of
from rankone._labelling.snapshot import Snapshot
from rankone._tables.cells import categories

# With more groups than this, each is compared only with the largest.
MOST_PAIRED = 20


class ThinGroups(Note):
    names: list[str]
    template = f"These groups have under {FEWEST_AMOUNTS} random labels, so little can be said of them: {{names:list}}."


class SampleUnlikeTable(Note):
    columns: list[str]
    template = (
        "The labelled rows differ from the rest in {columns:columns}, more than chance allows. "
        "If they were not drawn at random, these figures do not hold."
    )


class DisputedLabelsUsed(Note):
    count: int
    template = "People disagree on {count:#row} of the sample. Until those are settled, the first label counts."


@dataclass(frozen=True)
class Question:
    """What is asked, beyond the guesses and the groups, which are part of the setup."""

    predictors: Sequence[str] = ()
    outcome: str | None = None
    group: str | None = None
    population: bool = False
    width: float | None = None
    positive: Any = None


class _Part(NamedTuple):
    """Some rows, with the mean of each output, and its interval."""

    domain: Domain
    means: list[Mean]
    intervals: list[Estimate]

    def totals(self) -> list[Estimate]:
        size = len(self.domain.rows)
        return [Estimate(size * mean.estimate, size * mean.low, size * mean.high) for mean in self.intervals]


def estimates_of(surveyed: Surveyed, question: Question) -> Estimates:
    snapshot = surveyed.snapshot
    clusters = _clusters(surveyed, question.group)
    units = np.arange(len(surveyed.covered)) if clusters is None else clusters
    survey = surveyed.survey(units if question.population else None)
    covered = surveyed.covered
    unasked = {place: is_earlier[covered] for place, is_earlier in surveyed.unasked.items()}
    judge = Judge(survey, surveyed.labels[covered], surveyed.predictions.values[covered], surveyed.classes, unasked)
    whole = _part(surveyed, judge, np.arange(len(surveyed.covered)))
    groups = {name: _part(surveyed, judge, rows) for name, rows in _groups(surveyed)}
    guesses = [guess.at(surveyed.covered) for guess in surveyed.guesses]
    best_guess, tied_guesses = judge.best(guesses)
    outcome, terms, notes = _regression(surveyed, judge, question, clusters)
    sizes = {name: _size(part.domain) for name, part in groups.items()}
    parts = [whole, *groups.values()]

    def by_output(intervals: list[Estimate]) -> dict[Any, Estimate]:
        return dict(zip(surveyed.outputs, intervals, strict=True))

    found = Estimates(
        target=snapshot.target.name,
        measure="mean" if surveyed.classes is None else "shares",
        scope="population" if question.population else "table",
        rows=len(surveyed.covered),
        covers_table=len(surveyed.covered) == len(snapshot.ids),
        sampled=whole.domain.n_answered,
        unknown=int(survey.unknown.sum()) + survey.n_deleted,
        is_weighted=surveyed.is_weighted,
        overall=by_output(whole.intervals),
        counts=by_output(whole.totals()),
        by=",".join(surveyed.group_columns) or None,
        positive=_positive_class(surveyed, question.positive),
        agreement=agreement_of(snapshot),
        groups={name: by_output(part.intervals) for name, part in groups.items()},
        group_counts={name: by_output(part.totals()) for name, part in groups.items()},
        group_sizes=sizes,
        differences=list(_differences(groups, surveyed)),
        guesses={guess.name: judge.quality(guess) for guess in guesses},
        best_guess=best_guess,
        tied_guesses=tied_guesses,
        outcome=outcome,
        terms=terms,
        effective_labels=_effective_labels(whole, judge),
        widest=float(np.max([interval.high - interval.low for part in parts for interval in part.intervals])),
        width=question.width,
        labels_needed=_labels_needed(parts, question.width, snapshot.counts.n_open) if question.width else None,
        methods="",
        notes=[*_notes(surveyed, judge, sizes), *notes],
        source=snapshot.table.path.name if snapshot.table.path else "A frame",
        unit=snapshot.target.unit,
        is_multilabel=surveyed.are_several,
        row_offset=snapshot.table.row_offset,
    )
    return replace(found, methods=methods_paragraph(found, surveyed, question.group))


def _clusters(surveyed: Surveyed, group: str | None) -> Array | None:
    """Number the rows' sources. A row that has none is its own."""
    if not group:
        return None
    table = surveyed.snapshot.table
    codes = categories(table.frame[table.column(group, "group")])[0][surveyed.covered]
    clusters = pd.factorize(np.where(codes < 0, -1 - np.arange(len(codes)), codes))[0]
    if clusters.max() + 1 < FEWEST_GROUPS:
        template = "{name!r} has {count:#value}, and {option} needs at least {fewest}. To compare them, use {by=}."
        raise OptionError("group", template, name=group, count=int(clusters.max() + 1), fewest=FEWEST_GROUPS)
    return clusters


def _groups(surveyed: Surveyed) -> Iterator[tuple[str, Array]]:
    if surveyed.grouping is None:
        return
    codes = surveyed.grouping[0][surveyed.covered]
    order = np.argsort(codes, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
        yield surveyed.grouping[1][codes[rows[0]]], rows


def _part(surveyed: Surveyed, judge: Judge, rows: Array) -> _Part:
    domain = Domain(judge.survey, rows)
    target = surveyed.snapshot.target
    bounds = None if judge.classes is None else SHARE
    means = [
        (Domain(judge.survey_of(place), rows) if place in judge.unasked else domain).mean(*pair, bounds)
        for place, pair in enumerate(zip(judge.labels.T, judge.expected.T, strict=True))
    ]
    if bounds is None:
        return _Part(domain, means, [means[0].interval((0 if target.values.min() >= 0 else -np.inf, np.inf))])
    limits = [SHARE] * len(means)
    n_open = np.full(len(means), (~target.labelled[surveyed.covered[rows]]).sum())
    for place, is_earlier in judge.unasked.items():
        n_open[place] += is_earlier[rows].sum()
    counts = judge.labels[rows].sum(axis=0, dtype=np.float64).tolist()
    if judge.survey.clusters is None:
        # The labels so far settle some of each share.
        limits = [
            (count / len(rows), (count + more) / len(rows)) for count, more in zip(counts, n_open.tolist(), strict=True)
        ]
        means = [mean if low < high else Mean(low, 0.0, 0.0) for mean, (low, high) in zip(means, limits, strict=True)]
    intervals = [
        Estimate(np.nan, *limit) if np.isnan(mean.estimate) else mean.interval(limit)
        for mean, limit in zip(means, limits, strict=True)
    ]
    return _Part(domain, means, intervals)


def _size(domain: Domain) -> GroupSize:
    return GroupSize(len(domain.rows), domain.n_answered, domain.n_answered < min(FEWEST_AMOUNTS, len(domain.rows)))


def _differences(groups: dict[str, _Part], surveyed: Surveyed) -> Iterator[Difference]:
    pairs = list(combinations(groups, 2))
    if len(groups) > MOST_PAIRED:
        largest = max(groups, key=lambda name: len(groups[name].domain.rows))
        pairs = [(name, largest) for name in groups if name != largest]
    limits = (-np.inf, np.inf) if surveyed.classes is None else (-1, 1)
    for first, second in pairs:
        for output, one, other in zip(surveyed.outputs, groups[first].means, groups[second].means, strict=True):
            yield Difference(first, second, output, **vars(difference(one, other).interval(limits)))


def _regression(
    surveyed: Surveyed, judge: Judge, question: Question, clusters: Array | None
) -> tuple[str | None, list[Term], list[Note]]:
    """Give the column that is explained, the terms, and any notes."""
    if not question.predictors and not question.outcome:
        return None, [], []
    table = surveyed.snapshot.table
    target = surveyed.snapshot.target.name
    categorical = [
        table.column(name, "categorical") for name in surveyed.snapshot.setup.keywords.get("categorical", ())
    ]

    def read(name: str, option: str) -> Variable:
        variable = Variable.read(table, name, option, categorical)
        return variable._replace(values=variable.values[surveyed.covered])

    explained = table.column(question.outcome, "outcome") if question.outcome else target
    names = list(dict.fromkeys(table.column(name, "predictors") for name in question.predictors))
    if explained in names:
        raise OptionError("predictors", "{name!r} is what is explained, so leave it out of {option}.", name=explained)
    predictors = [read(name, "predictors") for name in names if name != target]
    if explained == target and not predictors:
        raise OptionError("outcome", "To explain {name!r}, give {predictors=}, and no {option}.", name=target)
    outcome = None if explained == target else read(explained, "outcome")
    terms: list[Term] = []
    notes: list[Note] = []
    for survey, label, expected in _as_variables(surveyed, judge, question):
        found, said = regression_terms(replace(survey, clusters=clusters), label, expected, outcome, predictors)
        # With a regression for each label, only its own term says anything new of an outcome.
        terms += (
            [term for term in found if term.level == label.terms[0][1]] if outcome and surveyed.are_several else found
        )
        notes.extend(note for note in said if str(note) not in map(str, notes))
    return explained, terms, notes


def _as_variables(surveyed: Surveyed, judge: Judge, question: Question) -> Iterator[tuple[Survey, Variable, Array]]:
    """Give the labels as a regression takes them, with their predictions. Several a row are taken one by one."""
    name = surveyed.snapshot.target.name
    if surveyed.are_several:
        for place, label in enumerate(surveyed.outputs):
            has, expected = (np.c_[1 - values[:, place], values[:, place]] for values in (judge.labels, judge.expected))
            yield judge.survey_of(place), Variable(name, [f"not {label}", label], has), expected
    elif surveyed.classes and _positive_class(surveyed, question.positive) == surveyed.classes[0]:
        yield judge.survey, Variable(name, surveyed.classes[::-1], judge.labels[:, ::-1]), judge.expected[:, ::-1]
    else:
        yield judge.survey, Variable(name, surveyed.classes, judge.labels), judge.expected


def _effective_labels(whole: _Part, judge: Judge) -> float | None:
    """Work out how many plain random labels would give the same standard errors."""
    survey = judge.survey
    labels = judge.labels[survey.answered].astype(np.float64)
    weights = 1 / survey.chances[survey.answered]
    spread = np.average(np.square(labels - np.average(labels, 0, weights)), 0, weights).sum()
    variance = sum(((mean.below + mean.above) / (2 * Z)) ** 2 for mean in whole.means)
    if not spread > 0 or np.isnan(variance):
        return None
    return float(round(1 / (variance / spread + (survey.clusters is None) / len(survey.chances))))


def _labels_needed(parts: list[_Part], width: float, n_open: int) -> int | None:
    """Work out about how many more labels bring every interval within this width. None if no number would."""
    n_labels = parts[0].domain.n_answered
    n_rows = len(parts[0].domain.rows)
    needed = 0.0
    for mean, interval in (pair for part in parts for pair in zip(part.means, part.intervals, strict=True)):
        if interval.high - interval.low <= width:
            continue
        square = (mean.below + mean.above) ** 2
        if not square > 0:
            # There is nothing to go by yet.
            needed = max(needed, n_labels)
            continue
        total = mean.variance if mean.influences is None else float(mean.influences @ mean.influences)
        removable = square * (mean.variance / total if total else 1.0)
        allowed = max(0.0, width - sum(mean.slacks)) ** 2 - (square - removable)
        if allowed <= 0:
            return None
        needed = max(needed, 1, 1 / (allowed / removable * (1 / n_labels - 1 / n_rows) + 1 / n_rows) - n_labels)
    return min(int(np.ceil(needed)), n_open) if n_open or not needed else None


def _notes(surveyed: Surveyed, judge: Judge, sizes: dict[str, GroupSize]) -> Iterator[Note]:
    if surveyed.all_random and surveyed.unlike:
        yield SampleUnlikeTable(surveyed.unlike)
    yield from surveyed.notes
    if thin := [name for name, size in sizes.items() if size.is_thin]:
        yield ThinGroups(thin)
    if count := int(np.isin(surveyed.snapshot.disputed, surveyed.covered[judge.survey.answered]).sum()):
        yield DisputedLabelsUsed(count)


def check_width(snapshot: Snapshot, width: float | None) -> None:
    """Refuse a width that any share's interval has. Labels that are all numbers may yet turn out to be amounts."""
    has_words = any(isinstance(name, str) for name in snapshot.target.classes)
    if width is not None and width >= 1 and (has_words or snapshot.setup.kind == "classes"):
        template = "for shares, {option} is a fraction. For an interval {width:g} points long, give {share:g}."
        raise OptionError("width", template, width=width, share=width / 100)


def _positive_class(surveyed: Surveyed, given: Any) -> Any:
    """Choose the one of two classes that is spoken of. With more, or with amounts, there is none."""
    classes = [] if surveyed.are_several else surveyed.classes or []
    if given is None:
        return classes[1] if len(classes) == 2 else None
    named = [name for name in classes if surveyed.snapshot.key(name) == surveyed.snapshot.key(given)]
    if len(classes) != 2 or not named:
        template = "{option} names one of two classes, and the labels have {classes:list}."
        raise OptionError("positive", template if classes else "{option} is for one class a row.", classes=classes)
    return named[0]
