"""A comparison of families, on one screen and in sentences."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from rankone._core.messages import Wording, counted
from rankone._evaluation.statistics.measures import MEASURES
from rankone._ui.views.blocks import Block, Grid, Heading, amount, percent

if TYPE_CHECKING:
    from rankone._evaluation.contest.entrants import Standing
    from rankone._jobs.compare import Comparison


FEW_GROUPS = 10


def comparison_screen(comparison: Comparison, wording: Wording) -> Iterator[Block]:
    size = f"{counted(comparison.n_rows, 'row')}, {counted(len(comparison.columns), 'column')}"
    yield Heading(f"Families compared for {comparison.target!r}: {size}")
    yield from verdict(comparison, wording)
    header, *rows = standings(comparison)
    yield ""
    yield Grid(header, rows, left=(0, len(header) - 1))
    yield from footnotes(comparison, wording)


def verdict(comparison: Comparison, wording: Wording) -> Iterator[str]:
    """Say which family is best, which tie with it, and how to fit the one that is advised."""
    best, *others = [line for line in comparison.models if line.error is None]
    if comparison.baseline["tied"]:
        yield f"No family is clearly better than {_guess(comparison)}."
    measure = MEASURES[comparison.measure]
    extreme = "highest" if measure.kind == "rank" else "lowest"
    lead = f"The {extreme} {measure.words} is {_score(comparison, best.score)}, from {best.name}"
    n_tied = sum(line.tied for line in others)
    if n_tied:
        yield f"{lead}, in a tie with {counted(n_tied, 'other')}."
        yield f"These rows cannot tell those apart. The simplest is {comparison.advised}."
    elif others:
        yield f"{lead}, which is clearly ahead."
    else:
        yield f"{lead}, the only family that was fitted."
    advised = next(line for line in comparison.models if line.name == comparison.advised)
    yield wording.words("To fit it, {fit_call} with the same columns and {options:options}", options=advised.options)


def standings(comparison: Comparison) -> list[list[str]]:
    """List each family, and then guessing, under a row of headings."""
    baseline = comparison.baseline
    guessing = [_score(comparison, baseline["score"]), _span(comparison, baseline["interval"])]
    rows = [
        ["Family", MEASURES[comparison.measure].words, "behind the best", "log-loss", "verdict"],
        *(_family_row(comparison, line) for line in comparison.models),
        [_guess(comparison), *guessing, "-", "tie" if baseline["tied"] else "worse"],
    ]
    # Amounts have no log-loss, and it is not shown twice.
    return rows if comparison.classes and comparison.measure != "log_loss" else [[*row[:3], row[-1]] for row in rows]


def footnotes(comparison: Comparison, wording: Wording) -> Iterator[str]:
    scheme = f"leaving one {comparison.group!r} out" if comparison.group else "leave-one-out"
    yield f"Scores are by {scheme}, and allow for tuning."
    yield "The intervals show how much worse each may be than the best. All hold at once with about 95% confidence."
    if comparison.groups is not None and comparison.groups < FEW_GROUPS:
        yield f"With only {comparison.groups} groups, they are too wide to tell much."
    for line in comparison.models:
        if line.error:
            yield f"{line.name} was not fitted: {wording.say(line.error)}"
        elif line.certificate and line.certificate.status != "optimal":
            yield f"The fit of {line.name} is not proved optimal."


def _family_row(comparison: Comparison, line: Standing) -> list[str]:
    if line.interval is None:
        return [line.name, "-", "-", "-", "not fitted"]
    score = _score(comparison, line.score)
    log_loss = "-" if line.log_loss is None else f"{line.log_loss:.3f}"
    if line.rank == 1:
        return [line.name, score, "", log_loss, "best"]
    return [line.name, score, _span(comparison, line.interval), log_loss, "tie" if line.tied else "worse"]


def _guess(comparison: Comparison) -> str:
    return f"always {comparison.baseline['class']!r}" if comparison.classes else "always the mean"


def _span(comparison: Comparison, interval: list[float]) -> str:
    if interval[0] == -math.inf:
        return "too few rows to say"
    low, high = (("+" if end > 0 else "") + _score(comparison, end) for end in interval)
    return f"{low} or more" if interval[1] == math.inf else f"{low} to {high}"


def _score(comparison: Comparison, value: float | None) -> str:
    if value is None:
        return "-"
    if MEASURES[comparison.measure].kind == "share":
        return percent(value)
    return f"{value:.3f}" if comparison.classes else amount(value)
