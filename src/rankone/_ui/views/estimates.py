"""Estimates for the whole table, with their intervals."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from rankone._core.messages import counted
from rankone._evaluation.statistics.intervals import Estimate
from rankone._ui.views.blocks import percent

if TYPE_CHECKING:
    from rankone._evaluation.statistics.pool_error import PoolError


# Sentences put these words before an interval, and say once what they mean.
LIKELY = "very likely "
LIKELY_MEANS = '"Very likely" means with 95% confidence.'
NARROW_ENOUGH = "Every interval is as narrow as you asked for, so you can stop."
# If one class has this share of the rows, the error rate says little about the rest.
DOMINANT_SHARE = 0.85


def with_interval(
    estimate: Estimate | None, as_number: Callable[[float], str] = percent, lead: str = "", unit: str = ""
) -> str:
    """Show an estimate and its `unit`, with any interval in brackets after the words of `lead`."""
    if estimate is None:
        return "-"
    middle = as_number(estimate.estimate) + unit
    if math.isnan(estimate.low) or estimate.low == estimate.high:
        return middle
    return f"{middle} ({lead}{as_number(estimate.low)} to {as_number(estimate.high)})"


def with_confidence_level(sentences: Iterable[str]) -> list[str]:
    """Follow these sentences with what "very likely" means, if any of them says it."""
    listed = list(sentences)
    return [*listed, LIKELY_MEANS] if any(LIKELY in sentence for sentence in listed) else listed


def population(pool: PoolError, *, are_classes: bool) -> str:
    """Name the rows that a `pool_error` speaks for."""
    if pool.n_unknown and not are_classes:
        return "Rows like the sampled ones that have a label"
    if pool.drawn_from is None:
        return "Whole table"
    return f"The {counted(pool.drawn_from, 'row')} that were sampled from"


def unknown_rows_in_words(count: int, *, are_classes: bool) -> str:
    """Say how the results treat the sample's rows that have no label, if it has any."""
    if not count:
        return ""
    if are_classes:
        return f"The intervals allow for {counted(count, 'more row')} with no label, whatever the labels may be."
    return f"It leaves out {counted(count, 'more row')} with no amount, so the whole table may differ."
