"""A table's status, on one screen and in sentences."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rankone._core.messages import Wording, counted
from rankone._evaluation.statistics.intervals import Estimate
from rankone._ui.views.blocks import Block, Grid, Heading, amount, percent, row_number
from rankone._ui.views.estimates import (
    DOMINANT_SHARE,
    LIKELY,
    unknown_rows_in_words,
    with_confidence_level,
    with_interval,
)
from rankone._ui.views.picks import setting_in_words
from rankone._ui.views.recall import open_work, outlook, recall_sparkline, stopping_statement

if TYPE_CHECKING:
    from rankone._aims.status import BestRun, Status
    from rankone._targets.base import Agreement


SHOWN_CLASSES = 20
SPOKEN_CLASSES = 3


def status_screen(status: Status, wording: Wording) -> Iterator[Block]:
    yield Heading(f"{status.target!r}: {counts_in_words(status)}")
    yield from verdict(status, wording)
    if status.prevalence:
        header, *rows = class_rows(status)
        yield from ("", Grid(header, rows[:SHOWN_CLASSES]))
        if len(rows) > SHOWN_CLASSES:
            yield f"...and {counted(len(rows) - SHOWN_CLASSES, 'rarer class')}, which the report and the JSON list."
    if sentences := list(more_labels(status)):
        yield from ("", *sentences)
    if status.recall and status.recall.found:
        yield from ("", f"Found, over the {status.recall.read:,} rows read: {recall_sparkline(status.recall)}")
        yield from ("", f"For a methods section: {status.methods}")


def counts_in_words(status: Status) -> str:
    skipped = f", {status.skipped:,} skipped" if status.skipped else ""
    waiting = f" ({status.waiting:,} waiting to be written to the file)" if status.waiting else ""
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
    if status.best:
        yield from _best_run(status.best, wording)
    if status.drawn_from:
        yield from with_confidence_level(_whole_table(status))
    if status.model and status.aim != "count":
        template = "The model meant here: {name}. To save it, {fit_call} with {options:options} and {out=}."
        yield wording.words(template, name=status.model, options=status.model_options)
    if status.agreement:
        yield _agreement(status.agreement)


def _best_run(best: BestRun, wording: Wording) -> Iterator[str]:
    name = f" ({best.id})" if best.id else ""
    row = f"row {row_number(best, wording)}{name}"
    setting = setting_in_words(best.setting)
    if best.runs == 1:
        yield f"The best run so far is {row}, with {amount(best.value)}: {setting}."
    else:
        result = f"a mean of {amount(best.value)} in {best.runs} runs"
        yield f"The best setting so far is that of {row}, with {result}: {setting}."
    # How far a chance can be trusted hangs on the surface, which is not known, so none is printed.
    if not best.chance_any:
        return
    if best.chance_any > 0.7:
        yield "The model expects a better run among those that are left."
    elif best.chance_any > 0.15:
        yield "The runs so far cannot say whether a better one is left."
    else:
        yield "The model sees no better run, but it cannot see a peak that no run has come near."


def _whole_table(status: Status) -> Iterator[str]:
    where = _population(status)
    if status.aim == "count":
        for name, share in _commonest_first(status)[:SPOKEN_CLASSES]:
            yield f"Of {where}, {with_interval(share, lead=LIKELY)} is {name!r}."
    elif status.error and status.measure == "rmse":
        yield f"On {where}, the model typically misses by {with_interval(status.error, amount, LIKELY)}."
    elif status.error:
        error = with_interval(status.error, lead=LIKELY, unit=" of rows")
        yield from _rare_classes(status, where)
        yield f"On {where}, the model is wrong on about {error}."
    elif not status.covers_table and status.prevalence:
        yield f"The shares are of {where}."
    if status.mean:
        yield f"The mean of {status.target!r} on {where} is {with_interval(status.mean, amount, LIKELY)}."
    if status.unlabelled or status.sample_unknown or status.error:
        basis = f"This rests on {counted(status.sampled, 'random row' if status.unlabelled else 'row')}."
        unknown = unknown_rows_in_words(status.sample_unknown, are_classes=not status.mean)
        yield " ".join(filter(None, [basis, unknown]))


def _rare_classes(status: Status, where: str) -> Iterator[str]:
    """Where one class has most of the rows, say how the model does on the others. A low error would hide that."""
    (_, commonest), *others = _commonest_first(status)
    for name, _ in others[:SPOKEN_CLASSES] if commonest.estimate >= DOMINANT_SHARE else ():
        rates = (status.classes or {}).get(name)
        if rates and rates.recall:
            yield f"Of the rows of {name!r} in {where}, the model finds {with_interval(rates.recall, lead=LIKELY)}."


def _population(status: Status) -> str:
    """Name the rows that the results speak for."""
    if status.mean and status.sample_unknown:
        return "rows like the sampled ones that have a label" if status.unlabelled else "rows like the labelled ones"
    return "the whole table" if status.covers_table else f"the {status.drawn_from:,} rows that were sampled from"


def _agreement(agreement: Agreement) -> str:
    if agreement.difference is not None:
        words = f"differ by {amount(agreement.difference)} on average"
    else:
        kappa = "" if agreement.kappa is None else f" (Cohen's kappa {agreement.kappa:.2f})"
        words = f"agree on {percent(agreement.share)}{kappa}"
    return f"Two people labelled {counted(agreement.rows, 'row')}, blind, and {words}."


def _commonest_first(status: Status) -> list[tuple[object, Estimate]]:
    return sorted((status.prevalence or {}).items(), key=lambda pair: -pair[1].estimate)


def class_rows(status: Status) -> list[list[str]]:
    """List the classes under a row of headings, the commonest first. Any model's rates follow the shares."""
    is_exact = not status.unlabelled and not status.sample_unknown
    rates = status.classes if status.aim != "count" else None
    rows = [["Class", "share" if is_exact else "share (95%)", *(["precision (95%)", "recall (95%)"] if rates else [])]]
    for name, share in _commonest_first(status):
        row = [str(name), with_interval(share)]
        if rates and name in rates:
            row += [with_interval(rates[name].precision), with_interval(rates[name].recall)]
        elif rates:
            row += ["-", "-"]
        rows.append(row)
    return rows


def more_labels(status: Status) -> Iterator[str]:
    """Say what more labels would buy."""
    if status.aim != "count":
        yield from _learning_curve(status)
    needed = status.labels_to_halve or {}
    intervals = {} if status.aim == "count" else {"error": "the error's interval"}
    intervals["totals"] = "the mean's interval" if status.mean else "the shares' intervals"
    for key, words in intervals.items():
        if count := needed.get(key):
            yield f"About {counted(count, 'more random label')} would halve {words}."


def _learning_curve(status: Status) -> Iterator[str]:
    curve = status.learning_curve
    if curve is None or len(curve.labels) < 2:
        return
    name = "RMS error" if status.measure == "rmse" else "error"
    as_number = amount if status.measure == "rmse" else percent
    steps = [f"{as_number(error)} with {size:,} labels" for size, error in zip(curve.labels, curve.error, strict=True)]
    yield f"The {name} on the {curve.scored_on}: {', '.join(steps)}."
    if curve.scored_on != "random sample" and status.unlabelled:
        yield "If rankone chose those rows, they are the hard ones, and the whole table's error is lower."
