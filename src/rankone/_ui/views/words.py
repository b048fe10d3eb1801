"""Each class's strongest words."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rankone._core.messages import counted
from rankone._ui.views.blocks import Block, Grid

if TYPE_CHECKING:
    from rankone._jobs.fit_result import FitResult


SHOWN_CLASSES = 20
SHOWN_WORDS = 8


def word_rows(fit: FitResult) -> list[tuple[str, str]]:
    """List each class with its words, under a row of headings."""
    rows = [(str(entry.label), ", ".join(entry.words[:SHOWN_WORDS]) or "-") for entry in fit.words or []]
    return [("Class" if fit.classes else "Amount", "strongest words"), *rows]


def words_blocks(fit: FitResult) -> Iterator[Block]:
    header, *rows = word_rows(fit)
    yield Grid(header, rows[:SHOWN_CLASSES], left=(0, 1))
    if len(rows) > SHOWN_CLASSES:
        yield f"...and {counted(len(rows) - SHOWN_CLASSES, 'more class')}, which the report and the JSON list."
