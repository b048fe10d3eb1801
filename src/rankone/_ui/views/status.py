"""A table's status, on one screen and in sentences."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rankone._core.messages import Wording, counted
from rankone._evaluation.statistics.intervals import Estimate
from rankone._ui.views import experiment
from rankone._ui.views.blocks import Block, Grid, Heading, amount_in, percent
from rankone._ui.views.estimates import (
    DOMINANT_SHARE,
    LIKELY,
    unknown_rows_in_words,
    with_confidence_level,
    with_interval,
)
from rankone._ui.views.recall import open_work, outlook, recall_sparkline, stopping_statement
from rankone._ui.views.survey import about_guesses, about_labels, section_blocks, sections

if TYPE_CHECKING:
    from rankone._aims.status import Status
    from rankone._targets.base import Agreement


SHOWN_CLASSES = 20
SPOKEN_CLASSES = 3
F1_MEANS = "F1 is 100% if it gives every true label and no other, and falls with each one that it misses or adds."
# The aims whose result is not a model.
_WITHOUT_MODEL = ("count", "find")


def status_screen(status: Status, wording: Wording) -> Iterator[Block]:
    yield Heading(f"{experiment.heading_of(status)}: {counts_in_words(status)}")
    yield from verdict(status, wording)
    if front := experiment.front_rows(status, wording):
        yield from ("", Grid(front[0], front[1:], left=(len(front[0]) - 1,)))
    if status.prevalence:
        header, *rows = class_rows(status)
        yield from ("", Grid(header, rows[:SHOWN_CLASSES]))
        if len(rows) > SHOWN_CLASSES:
            yield f"...and {counted(len(rows) - SHOWN_CLASSES, 'rarer class')}, which the report and the JSON list."
    if status.estimates:
        yield from section_blocks(list(sections(status.estimates, has_overall=False)))
    if sentences := list(more_labels(status)):
        yield from ("", *sentences)
    if status.recall and status.recall.found:
        yield from ("", f"Found, over the {status.recall.read:,} rows read: {recall_sparkline(status.recall)}")
    if status.methods and (status.recall is None or status.recall.found):
        yield from ("", f"For a methods section: {status.methods}")


def counts_in_words(status: Status) -> str:
    skipped = f", {status.skipped:,} skipped" if status.skipped else ""
    waiting = f" ({status.waiting:,} waiting to be written to the file)" if status.waiting else ""
    if status.in_space:
        return f"{counted(status.labelled, 'run')} done{waiting}, {status.unlabelled:,} without a result{skipped}"
    return f"{status.labelled:,} labelled{waiting}, {status.unlabelled:,} unlabelled{skipped}"


def verdict(status: Status, wording: Wording) -> Iterator[str]:
    """Give the aim's result so far, and any work that is owed."""
    if status.missing:
        template = "Not in the table, but safe in its journal: {count:#answer}. See {review_call}."
        yield wording.words(template, count=status.missing)
    if status.recall:
        yield stopping_statement(status.recall)
        yield from outlook(status.recall, wording)
    else:
        yield from open_work(status, wording)
    yield from experiment.results(status, wording)
    yield from experiment.prospects(status)
    if status.drawn_from:
        yield from with_confidence_level(whole_table(status))
    if status.model and status.aim not in _WITHOUT_MODEL:
        template = "The model meant here: {name}. To save it, {fit_call} with {options:options} and {out=}."
        yield wording.words(template, name=status.model, options=status.model_options)
    if status.agreement:
        yield agreement_in_words(status.agreement, status.unit)


def whole_table(status: Status) -> Iterator[str]:
    where = _population(status)
    in_unit = amount_in(status.unit)
    if status.aim == "count":
        for name, share in commonest_first(status)[:SPOKEN_CLASSES]:
            yield f"Of {where}, {with_interval(share, lead=LIKELY)} {'has' if status.is_multilabel else 'is'} {name!r}."
    elif status.aim == "find":
        # The classifier's recall is not the search's, and would be taken for it.
        for name, share in commonest_first(status):
            if status.recall and name == status.recall.label and status.unlabelled:
                yield f"Going by the random sample, {with_interval(share, lead=LIKELY)} of {where} is {name!r}."
    elif status.error and status.is_multilabel:
        yield from labels_verdict(status.error, status.micro_f1, where, is_partial=bool(status.sample_unknown))
    elif status.error and status.measure == "rmse":
        yield f"On {where}, the model typically misses by {with_interval(status.error, in_unit, LIKELY)}."
    elif status.error:
        error = with_interval(status.error, lead=LIKELY, unit=" of rows")
        yield from _rare_classes(status, where)
        yield f"On {where}, the model is wrong on about {error}."
    elif not status.covers_table and status.prevalence:
        yield f"The shares are of {where}."
    if status.mean:
        yield f"The mean of {status.target!r} on {where} is {with_interval(status.mean, in_unit, LIKELY)}."
    if status.unlabelled or (status.aim != "find" and (status.sample_unknown or status.error)):
        basis = f"This rests on {counted(status.sampled, 'random row' if status.unlabelled else 'row')}."
        if status.estimates and status.estimates.is_weighted and status.aim not in _WITHOUT_MODEL:
            basis += " The model is measured only on those that were drawn with equal chances."
        unknown = unknown_rows_in_words(status.sample_unknown, are_classes=not status.mean)
        yield " ".join(filter(None, [basis, unknown]))
    if status.estimates:
        yield from (*about_guesses(status.estimates), *about_labels(status.estimates))


def labels_verdict(error: Estimate, f1: Estimate | None, where: str, *, is_partial: bool) -> Iterator[str]:
    """Say how good a model of several labels a row is. Skipped rows could have any, so its F1 leaves out their like."""
    if f1:
        rows = "rows like the sampled ones that have an answer" if is_partial else where
        yield f"On {rows}, the model's F1 is {with_interval(f1, lead=LIKELY)}."
        yield F1_MEANS
    yield f"On {where}, it has some label wrong in about {with_interval(error, lead=LIKELY, unit=' of rows')}."


def _rare_classes(status: Status, where: str) -> Iterator[str]:
    """Where one class has most of the rows, say how the model does on the others. A low error would hide that."""
    (_, commonest), *others = commonest_first(status)
    for name, _ in others[:SPOKEN_CLASSES] if commonest.estimate >= DOMINANT_SHARE else ():
        rates = (status.classes or {}).get(name)
        if rates and rates.recall:
            yield f"Of the rows of {name!r} in {where}, the model finds {with_interval(rates.recall, lead=LIKELY)}."


def _population(status: Status) -> str:
    """Name the rows that the results speak for."""
    if status.mean and status.sample_unknown:
        return "rows like the sampled ones that have a label" if status.unlabelled else "rows like the labelled ones"
    return "the whole table" if status.covers_table else f"the {status.drawn_from:,} rows that were sampled from"


def agreement_in_words(agreement: Agreement, unit: str) -> str:
    if agreement.difference is not None:
        words = f"differ by {amount_in(unit)(agreement.difference)} on average"
    else:
        words = f"agree on {percent(agreement.share)}{agreement.kappa_in_words}"
    return f"Two people labelled {counted(agreement.rows, 'row')}, blind, and {words}."


def commonest_first(status: Status) -> list[tuple[object, Estimate]]:
    return sorted((status.prevalence or {}).items(), key=lambda pair: -pair[1].estimate)


def class_rows(status: Status) -> list[list[str]]:
    """List the classes under a row of headings, the commonest first. Any model's rates follow the shares."""
    is_exact = not status.unlabelled and not status.sample_unknown
    rates = status.classes if status.aim not in _WITHOUT_MODEL else None
    rows = [["Class", "share" if is_exact else "share (95%)", *(["precision (95%)", "recall (95%)"] if rates else [])]]
    for name, share in commonest_first(status):
        row = [str(name), with_interval(share)]
        if rates and name in rates:
            row += [with_interval(rates[name].precision), with_interval(rates[name].recall)]
        elif rates:
            row += ["-", "-"]
        rows.append(row)
    return rows


def class_legend(header: list[str]) -> list[str]:
    """Say what the columns of `class_rows` mean."""
    meanings = {
        "share": "Share: how much of the table is of this class.",
        "precision": "Precision: when the model names this class, how often it is right.",
        "recall": "Recall: of the rows that really are of this class, how many the model finds.",
        "(95%)": "The true figure is very likely inside the brackets: such a range holds 95 times in 100.",
    }
    return [meaning for word, meaning in meanings.items() if any(word in heading for heading in header)]


def kappa_in_words(agreement: Agreement | None) -> list[str]:
    if agreement is None or agreement.kappa is None:
        return []
    return ["Kappa is 1 if they always agree, and 0 if they agree no more often than chance would have it."]


def more_labels(status: Status) -> Iterator[str]:
    """Say what more labels would buy."""
    if status.aim not in _WITHOUT_MODEL:
        yield from _learning_curve(status)
    yield from labels_to_halve(status)


def labels_to_halve(status: Status) -> Iterator[str]:
    needed = status.labels_to_halve or {}
    intervals = {} if status.aim in _WITHOUT_MODEL else {"error": "the error's interval"}
    intervals["totals"] = "the mean's interval" if status.mean else "the shares' intervals"
    for key, words in () if status.estimates and status.estimates.width else intervals.items():
        if count := needed.get(key):
            yield f"About {counted(count, 'more random label')} would halve {words}."


def _learning_curve(status: Status) -> Iterator[str]:
    curve = status.learning_curve
    if curve is None or len(curve.labels) < 2:
        return
    name = "RMS error" if status.measure == "rmse" else "error"
    as_number = amount_in(status.unit) if status.measure == "rmse" else percent
    steps = [f"{as_number(error)} with {size:,} labels" for size, error in zip(curve.labels, curve.error, strict=True)]
    yield f"The {name} on the {curve.scored_on}: {', '.join(steps)}."
    if curve.scored_on != "random sample" and status.unlabelled:
        yield "If rankone chose those rows, they are the hard ones, and the whole table's error is often lower."
