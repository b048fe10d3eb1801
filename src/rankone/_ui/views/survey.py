"""Estimates from a sample, in sentences and tables. The screen, the report and the page all show these."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from rankone._aims.estimates import MEAN, Difference, Estimates
from rankone._core.messages import Wording, counted, list_of
from rankone._evaluation.statistics.intervals import Estimate
from rankone._evaluation.study.terms import Term
from rankone._ui.views.blocks import Block, Grid, Heading, amount, amount_in, percent
from rankone._ui.views.estimates import LIKELY, unknown_rows_in_words, with_confidence_level, with_interval
from rankone._ui.views.terms import rows_of_terms

SPOKEN_CLASSES = 3
SHOWN_ROWS = 20
# The groups are shown for so many of the commonest classes.
GROUPED_CLASSES = 4


class Line(NamedTuple):
    """One interval of a plot."""

    name: str
    interval: Estimate | Difference


class Section(NamedTuple):
    """A table's `rows`, headings first, with `sentences` on how to read them.

    Its `lines` have each row's figure that is `plotted`, and `as_number` spells those. With `has_zero`, 0 is marked.
    """

    title: str
    sentences: list[str]
    rows: list[list[str]]
    lines: list[Line]
    plotted: str
    as_number: Callable[[float], str]
    has_zero: bool = False


def estimates_screen(found: Estimates, wording: Wording) -> Iterator[Block]:
    yield Heading(f"{found.target!r}: {size_in_words(found)}")
    yield from verdict(found)
    yield from section_blocks(list(sections(found)))
    yield from ("", f"For a methods section: {found.methods}")


def section_blocks(listed: list[Section]) -> Iterator[Block]:
    for section in listed:
        header, *rows = section.rows
        yield from ("", Heading(section.title), Grid(header, rows[:SHOWN_ROWS]))
        if len(rows) > SHOWN_ROWS:
            yield f"...and {len(rows) - SHOWN_ROWS:,} more, which the report and the JSON list."
        yield from section.sentences


def size_in_words(found: Estimates) -> str:
    labels = counted(found.sampled, "label" if found.sampled == found.rows else "random label")
    return f"{labels}, of {counted(found.rows, 'row')}"


def verdict(found: Estimates) -> list[str]:
    return with_confidence_level([*_headline(found), *about_guesses(found), *about_labels(found)])


def _headline(found: Estimates) -> Iterator[str]:
    where = "the whole table" if found.covers_table else f"the {found.rows:,} rows that were sampled from"
    where = "the population behind the table" if found.scope == "population" else where
    if found.measure == "mean":
        where = "rows like the sampled ones that have a label" if found.unknown else where
        yield f"The mean on {where} is {with_interval(found.overall[MEAN], amount_in(found.unit), LIKELY)}."
    verb = "has" if found.is_multilabel else "is"
    spoken = sorted(_commonest_first(found), key=lambda name: name != found.positive)
    spoken = [name for name in spoken if not math.isnan(found.overall[name].estimate)]
    for name in spoken[: SPOKEN_CLASSES if found.measure == "shares" else 0]:
        yield f"Of {where}, {with_interval(found.overall[name], lead=LIKELY)} {verb} {name!r}."
    yield from filter(None, [unknown_rows_in_words(found.unknown, are_classes=found.measure == "shares")])


def about_guesses(found: Estimates) -> Iterator[str]:
    for name, quality in found.guesses.items():
        if quality["accuracy"]:
            right = "wholly right" if found.is_multilabel and len(quality["bias"]) > 1 else "right"
            yield f"{name!r} is {right} on {with_interval(quality['accuracy'], lead=LIKELY, unit=' of rows')}."
            if quality["answered"] < 1:
                yield f"It names no class in {percent(1 - quality['answered'])} of rows, which count as wrong."
            if quality["kind"] == "probability" and quality["accuracy"].high < 0.5:
                yield "That is worse than a coin, so its numbers may be for the other class."
        elif quality.get("rmse"):
            yield f"{name!r} typically misses by {with_interval(quality['rmse'], amount_in(found.unit), LIKELY)}."
        elif quality["kind"] != "unread":
            yield f"{name!r} names no class for a row, so it has no accuracy."
    if found.best_guess and found.tied_guesses:
        tied = list_of(found.tied_guesses, 20)
        yield f"{found.best_guess!r} seems the best guess, but these labels cannot tell it from {tied}."
    elif found.best_guess:
        yield f"{found.best_guess!r} is {LIKELY}the best guess."


def about_labels(found: Estimates) -> Iterator[str]:
    if found.effective_labels and found.sampled < found.rows:
        yield f"These {found.sampled:,} labels are worth about {found.effective_labels:,.0f} in a plain random sample."
    if found.width is None:
        return
    wide = f"{100 * found.width:g} points" if found.measure == "shares" else amount_in(found.unit)(found.width)
    which = "every interval of a share" if found.measure == "shares" else "every interval of a mean"
    if found.labels_needed is None:
        yield f"No number of further labels would make {which} as narrow as {wide}."
    elif found.labels_needed:
        yield f"About {counted(found.labels_needed, 'more label')} would make {which} at most {wide} wide."
    else:
        yield f"{which.capitalize()} is at most {wide} wide."


def sections(found: Estimates, *, has_overall: bool = True) -> Iterator[Section]:
    if has_overall and found.measure == "shares":
        yield _overall(found)
    if found.groups:
        outputs = _commonest_first(found)[:GROUPED_CLASSES]
        # Of two classes, one says it all.
        outputs = outputs if found.positive is None else [found.positive]
        yield from (_groups(found, output) for output in outputs)
        yield from [_differences(found, outputs)] if found.differences else []
    for name, quality in found.guesses.items():
        if quality["accuracy"]:
            yield _guess_of_classes(found, name, quality)
    if any(quality.get("rmse") for quality in found.guesses.values()):
        yield _guesses_of_amounts(found)
    if found.terms:
        yield _terms(found)


def _commonest_first(found: Estimates) -> list[Any]:
    return sorted(found.overall, key=lambda name: -found.overall[name].estimate)


def _in_order(found: Estimates) -> list[Any]:
    """List the classes for a table: numbers as they run, and names from the commonest."""
    return _commonest_first(found) if any(isinstance(name, str) for name in found.overall) else list(found.overall)


def _as_number(found: Estimates) -> Callable[[float], str]:
    return percent if found.measure == "shares" else amount_in(found.unit)


def _whole(count: float) -> str:
    return "-" if math.isnan(count) else f"{count:,.0f}"


def _points(share: float) -> str:
    return "-" if math.isnan(share) else f"{100 * share:+.1f}"


def _overall(found: Estimates) -> Section:
    names = _in_order(found)
    rows = [
        [str(name), with_interval(found.overall[name]), with_interval(found.counts[name], _whole)] for name in names
    ]
    header = ["Class", "share (95%)", "rows (95%)" if found.scope == "table" else f"in {found.rows:,} rows (95%)"]
    return Section(
        "The classes", [], [header, *rows], [Line(str(name), found.overall[name]) for name in names], "share", percent
    )


def _groups(found: Estimates, output: Any) -> Section:
    is_share = found.measure == "shares"
    rows = [[str(found.by), "rows", "labels", "share (95%)" if is_share else "mean (95%)", *["count (95%)"] * is_share]]
    for level, size in found.group_sizes.items():
        labels = f"{size.sampled:,}" + " (too few)" * size.is_thin
        count = [with_interval(found.group_counts[level][output], _whole)] * is_share
        rows.append(
            [level, f"{size.rows:,}", labels, with_interval(found.groups[level][output], _as_number(found)), *count]
        )
    title = f"The share of {output!r} by {found.by!r}" if is_share else f"The mean by {found.by!r}"
    lines = [Line(level, intervals[output]) for level, intervals in found.groups.items()]
    return Section(title, [], rows, lines, "share" if is_share else "mean", _as_number(found))


def _differences(found: Estimates, outputs: list[Any]) -> Section:
    """List the differences, the clearest first."""
    shown = [entry for entry in found.differences if entry.label in outputs and not math.isnan(entry.low)]
    shown.sort(key=lambda entry: -abs(entry.estimate) / (entry.high - entry.low or 1e-300))
    as_number = _points if found.measure == "shares" else _as_number(found)
    lines = [
        Line(f"{entry.first} − {entry.second}" + f": {entry.label}" * (len(outputs) > 1), entry) for entry in shown
    ]
    rows = [[name, with_interval(Estimate(entry.estimate, entry.low, entry.high), as_number)] for name, entry in lines]
    sentences = ["Where an interval includes 0, the labels do not show that the groups differ."]
    if len(shown) > 1:
        sentences.append("Among groups that are alike, about one interval in twenty leaves out 0 by chance.")
    whose = f" in the share of {outputs[0]!r}" if found.measure == "shares" and len(outputs) == 1 else ""
    header = ["Groups", "difference in points (95%)" if found.measure == "shares" else "difference (95%)"]
    return Section(f"Differences{whose}", sentences, [header, *rows], lines, "difference", as_number, has_zero=True)


def _guess_of_classes(found: Estimates, name: str, quality: dict[str, Any]) -> Section:
    labels = [label for label in _in_order(found) if label in quality["bias"]]
    rows = [
        [
            str(label),
            with_interval(quality["precision"][label]),
            with_interval(quality["recall"][label]),
            with_interval(quality["bias"][label], _points),
        ]
        for label in labels
    ]
    sentences = [
        "Precision: how often it is right when it names this class. Recall: how much of this class it finds.",
        "Bias: by how many points its share of this class is too high, among the rows for which it names a class.",
    ]
    header = ["Class", "precision (95%)", "recall (95%)", "bias (95%)"]
    lines = [Line(str(label), quality["bias"][label]) for label in labels]
    return Section(f"How good {name!r} is", sentences, [header, *rows], lines, "bias", _points, has_zero=True)


def _guesses_of_amounts(found: Estimates) -> Section:
    as_number = _as_number(found)
    judged = {name: quality for name, quality in found.guesses.items() if quality["rmse"]}
    rows = [
        [name, *(with_interval(quality[key], as_number) for key in ("rmse", "bias"))]
        for name, quality in judged.items()
    ]
    sentences = ["Typical miss: the root of the mean squared miss. Bias: by how much it is too high on average."]
    lines = [Line(name, quality["rmse"]) for name, quality in judged.items()]
    return Section(
        "How good the guesses are",
        sentences,
        [["Guess", "typical miss (95%)", "bias (95%)"], *rows],
        lines,
        "typical miss",
        as_number,
    )


def _terms(found: Estimates) -> Section:
    labels = list(dict.fromkeys(term.label for term in found.terms))
    unit = "per unit" if labels == [None] else f"log-odds of {labels[0]}" if len(labels) == 1 else "log-odds"
    rows = rows_of_terms(found.terms, "Term", unit, "the rest" if len(labels) > 1 else None)
    sentences = [
        "These speak of the population behind the table. Each holds the other terms fixed, and need not be a cause."
    ]
    if labels != [None]:
        sentences.append("Each interval in the table is for the odds ratio.")
    lines = [
        Line(row[0] + f" ({term.label})" * (len(labels) > 1), _plotted(term))
        for row, term in zip(rows[1:], found.terms, strict=True)
    ]
    return Section(
        f"What goes with {found.outcome!r}",
        sentences,
        rows,
        lines,
        "coefficient" if labels == [None] else "log-odds",
        amount,
        has_zero=True,
    )


def _plotted(term: Term) -> Estimate:
    """Give a term's place in a plot. One with no interval has none, since a bare dot would seem exact."""
    return Estimate(math.nan if math.isnan(term.low) else term.value, term.low, term.high)
