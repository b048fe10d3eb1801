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


def population(n_rows: int | None) -> str:
    """`n_rows` are those that a sample was drawn from, if the table has since grown."""
    return "Whole table" if n_rows is None else f"The first {counted(n_rows, 'row')}"
