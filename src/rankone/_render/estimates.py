"""Estimates for the whole table, with their intervals."""

import math
from collections.abc import Callable

from rankone._messages import counted
from rankone._render.blocks import percent
from rankone._types import Record


def with_interval(estimate: Record | None, as_number: Callable[[float], str] = percent, lead: str = "") -> str:
    if estimate is None:
        return "-"
    middle, low, high = (as_number(estimate[key]) for key in ("estimate", "low", "high"))
    return (
        middle
        if math.isnan(estimate["low"]) or estimate["low"] == estimate["high"]
        else f"{middle} ({lead}{low} to {high})"
    )


def population(pool: Record, *, are_classes: bool) -> str:
    """Name the rows that a `pool_error` speaks for."""
    if pool["n_unknown"] and not are_classes:
        return "Rows like the sampled ones that have a label"
    if pool["drawn_from"] is None:
        return "Whole table"
    return f"The {counted(pool['drawn_from'], 'row')} that were sampled from"


def unknown_rows_in_words(count: int, *, are_classes: bool) -> str:
    """Say how the results treat the sample's rows that have no label, if it has any."""
    if not count:
        return ""
    if are_classes:
        return f"The intervals allow for {counted(count, 'more row')} with no label, whatever the labels may be."
    return f"It leaves out {counted(count, 'more row')} with no amount, so the whole table may differ."
