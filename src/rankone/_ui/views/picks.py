"""The rows to label next, on one screen."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from rankone._core.messages import Wording, counted
from rankone._evaluation.statistics.intervals import Estimate
from rankone._picking.picks import Reason
from rankone._ui.views.blocks import Block, Grid, Heading, amount, amount_or_text, row_number
from rankone._ui.views.estimates import NARROW_ENOUGH
from rankone._ui.views.experiment import forecast_in_words, setting_in_words
from rankone._ui.views.recall import outlook, stopping_statement

if TYPE_CHECKING:
    from rankone._aims.status import Recall
    from rankone._picking.picks import Pick, Picks


def interval(low: float | None, high: float | None) -> str:
    """Show the interval for an experiment's result, or a dash while there is none."""
    if low is None or high is None or not math.isfinite(low):
        return "-"
    return f"{amount(low)} to {amount(high)}"


def picks_screen(picks: Picks, wording: Wording) -> Iterator[Block]:
    if picks.recall:
        yield from _search_screen(picks, picks.recall, wording)
    elif picks.rows and (picks.are_new or picks.aim == "goals"):
        yield from _runs_screen(picks, wording)
    elif picks.are_new:
        yield "No run was added."
    elif picks.rows:
        yield from _learning_screen(picks, wording)
    elif picks.has_enough:
        yield NARROW_ENOUGH
    elif picks.unlabelled:
        yield f"No row is free: the {picks.unlabelled:,} that are left are with other people, or marked as pending."
    else:
        yield f"No row is left to label: {counted(picks.labelled, 'row')} already have {picks.target!r}."


def _learning_screen(picks: Picks, wording: Wording) -> Iterator[Block]:
    seeks_best = picks.aim in ("maximize", "minimize")
    purpose = f"to {picks.aim}" if seeks_best else "for"
    counts = f"{picks.labelled:,} labelled, {picks.unlabelled:,} to choose from"
    yield Heading(f"Rows to label next {purpose} {picks.target!r} ({counts})")
    if seeks_best:
        figures = [[_guess(pick), interval(pick.low, pick.high), _remarks(pick)] for pick in picks.rows]
        yield _grid(picks, ["prediction", "95% interval", ""], figures, wording)
    else:
        figures = [
            [_finite(pick.score), _finite(pick.variance_left), _guess(pick), _remarks(pick)] for pick in picks.rows
        ]
        yield _grid(picks, ["score", "variance left", "best guess", ""], figures, wording)

    chosen = [pick for pick in picks.rows if pick.reason == Reason.CHOSEN]
    if seeks_best and chosen and interval(chosen[0].low, chosen[0].high) == "-":
        yield "The results so far are too few, or too alike, for an interval."
    elif seeks_best and chosen:
        yield "An interval is for one run, if the model is right. The order also rewards uncertainty."
    elif any(math.isnan(pick.score) for pick in chosen):
        yield "A row with no score is drawn at random."


def _runs_screen(picks: Picks, wording: Wording) -> Iterator[Block]:
    """Show each run's setting, and what the model predicts for it, if anything."""
    path = picks.table.path
    if picks.are_new:
        yield Heading(f"Added {counted(len(picks.rows), 'run')}{f' to {path.name}' if path else ''}")
    else:
        yield Heading(f"Rows to run next ({picks.labelled:,} done, {picks.unlabelled:,} to choose from)")
    forecasts = [_forecasts(pick, picks.target) for pick in picks.rows]
    names = list(dict.fromkeys(name for found in forecasts for name in found))
    factors = list(picks.rows[0].setting or ())
    figures = [
        [*(pick.setting or {}).values(), *(forecast_in_words(found[name]) if name in found else "-" for name in names)]
        for pick, found in zip(picks.rows, forecasts, strict=True)
    ]
    yield _grid(picks, [*factors, *(f"expected {name}" for name in names)], figures, wording)
    if any(forecast.low < forecast.high for found in forecasts for forecast in found.values()):
        yield "Brackets hold a 95% interval for one run, if the model is right. The choice also rewards uncertainty."
    if picks.are_new:
        yield "Enter each run's results in its row, or the word failed."


def _forecasts(pick: Pick, target: str) -> dict[str, Estimate]:
    if pick.outcomes or pick.prediction is None:
        return {name: found for name, found in (pick.outcomes or {}).items() if not math.isnan(found.estimate)}
    return {target: Estimate(pick.prediction, pick.low or 0.0, pick.high or 0.0)}


def _search_screen(picks: Picks, recall: Recall, wording: Wording) -> Iterator[Block]:
    if picks.rows:
        is_ranked = any(math.isfinite(pick.score) for pick in picks.rows)
        title = f"Rows likeliest to be {recall.label!r}" if is_ranked else f"Rows to read for {recall.label!r}"
        yield Heading(f"{title} ({recall.read:,} read, {recall.unread:,} unread)")
        figures = [[_finite(pick.score), _unusual_reason(pick), pick.text or ""] for pick in picks.rows]
        yield _grid(picks, ["score", "", ""], figures, wording)
    yield stopping_statement(recall)
    yield from outlook(recall, wording)


def _grid(picks: Picks, headings: list[str], figures: list[list[str]], wording: Wording) -> Grid:
    """Lay out the picks: each one's number, file and id, and then its `figures` under these `headings`.

    A column with an empty heading holds words, and is aligned to the left.
    """
    is_in_folder = picks.rows[0].file is not None
    header = ["row"]
    left = []
    if is_in_folder:
        left.append(len(header))
        header += ["file", "row in file"]
    if picks.id_column:
        left.append(len(header))
        header.append(picks.id_column)
    left += [len(header) + place for place, heading in enumerate(headings) if not heading]
    rows = []
    for pick, cells in zip(picks.rows, figures, strict=True):
        source = [pick.file, pick.row_in_file] if is_in_folder else []
        name = [pick.id] if picks.id_column else []
        rows.append([row_number(pick, wording), *source, *name, *cells])
    return Grid(header + headings, rows, left=left)


def _remarks(pick: Pick) -> str:
    """Say what there is to say of a pick, or else how its text starts."""
    remarks = [setting_in_words(pick.setting or {}), _unusual_reason(pick)]
    if pick.stands_out_in is not None:
        remarks.append(f"unlike any labelled row in {pick.stands_out_in!r}")
    return "; ".join(filter(None, remarks)) or pick.text or ""


def _unusual_reason(pick: Pick) -> str:
    return "" if pick.reason == Reason.CHOSEN else pick.reason


def _guess(pick: Pick) -> str:
    return "-" if pick.prediction is None else amount_or_text(pick.prediction)


def _finite(value: float) -> str:
    return amount(value) if math.isfinite(value) else "-"
