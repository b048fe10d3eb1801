"""Estimates for the whole table, with their intervals."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from rankone._core.messages import counted
from rankone._evaluation.statistics.intervals import Estimate
from rankone._ui.views.blocks import percent

if TYPE_CHECKING:
    from rankone._evaluation.statistics.pool_error import PoolError


def with_interval(estimate: Estimate | None, as_number: Callable[[float], str] = percent, lead: str = "") -> str:
    """Show an estimate, with any interval in brackets after the words of `lead`."""
    if estimate is None:
        return "-"
    if math.isnan(estimate.low) or estimate.low == estimate.high:
        return as_number(estimate.estimate)
    return f"{as_number(estimate.estimate)} ({lead}{as_number(estimate.low)} to {as_number(estimate.high)})"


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
