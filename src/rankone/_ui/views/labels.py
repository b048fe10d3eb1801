"""A fit and an audit of several labels a row, on one screen and in sentences."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rankone._core.messages import Wording, counted
from rankone._evaluation.statistics.intervals import Estimate
from rankone._ui.views.audit import SHOWN_ROWS, suspects_grid
from rankone._ui.views.blocks import Block, Grid, Heading, percent
from rankone._ui.views.estimates import with_confidence_level
from rankone._ui.views.status import F1_MEANS, SHOWN_CLASSES, labels_verdict

if TYPE_CHECKING:
    from rankone._jobs.fit_labels import LabelsAudit, LabelsFit


def heading(fit: LabelsFit) -> str:
    return (
        f"Kernel least squares for {fit.target!r}: {counted(len(fit.classes), 'label')}, {counted(fit.n_rows, 'row')}"
    )


def labels_fit_screen(fit: LabelsFit, wording: Wording) -> Iterator[Block]:
    yield Heading(heading(fit))
    yield from verdict(fit)
    header, *rows = label_rows(fit)
    yield from ("", Grid(header, rows[:SHOWN_CLASSES]))
    if len(rows) > SHOWN_CLASSES:
        yield f"...and {counted(len(rows) - SHOWN_CLASSES, 'rarer label')}, which the report and the JSON list."


def verdict(fit: LabelsFit) -> Iterator[str]:
    if pool := fit.pool_error:
        where = (
            "the whole table"
            if fit.study.data.counts.drawn_from == fit.study.data.counts.n_rows
            else "the rows that were sampled from"
        )
        error = Estimate(pool.error, *pool.interval)
        yield from with_confidence_level(labels_verdict(error, fit.pool_f1, where, is_partial=bool(pool.n_unknown)))
    loo = fit.loo
    yield (
        f"With each labelled row left out in turn, its F1 is {percent(loo.micro_f1)}. "
        f"Giving every row the same labels reaches {percent(loo.baseline_f1)}."
    )
    yield from [] if fit.pool_f1 else [F1_MEANS]
    at_least = ", and always the likeliest" if fit.gives_one else ""
    yield f"It gives each label whose probability is over {percent(fit.threshold)}{at_least}."


def label_rows(fit: LabelsFit) -> list[list[str]]:
    """List the labels under a row of headings, the commonest first."""
    rows = [["Label", "rows", "precision", "recall", "F1"]]
    for name, scores in sorted(fit.loo.labels.items(), key=lambda pair: -pair[1].rows):
        rows.append([name, f"{scores.rows:,}", *map(percent, (scores.precision, scores.recall, scores.f1))])
    return rows


def labels_audit_screen(audit: LabelsAudit, wording: Wording) -> Iterator[Block]:
    yield Heading(f"Audit of {audit.target!r}")
    yield (
        f"Of {counted(audit.audited, 'row')}, the held-out model contradicts some label in {audit.contradicted:,} "
        f"(about {audit.expected:,.0f} are expected even if all are right)."
    )
    shown = audit.rows[:SHOWN_ROWS] if audit.n_asked is None else audit.rows
    if shown:
        yield from ("", suspects_grid(shown, audit.id_column, wording))
    if len(shown) < len(audit.rows):
        yield wording.words("...and {count:,} more: give {n=}.", count=len(audit.rows) - len(shown))
    if audit.contradicted:
        yield "A contradicted label may be wrong, or only hard to predict. Check it before you change it."
