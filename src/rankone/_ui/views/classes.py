"""A target's classes, on one screen."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rankone._core.messages import Wording, counted
from rankone._ui.views.blocks import Block, Grid, Heading

if TYPE_CHECKING:
    from rankone._jobs.classes import ClassList


def classes_screen(listed: ClassList, wording: Wording) -> Iterator[Block]:
    if listed.change:
        yield listed.change
    yield Heading(f"{listed.target!r} has {counted(len(listed.classes), 'class')}")
    if listed.classes:
        rows = [(line.name, f"{line.rows:,}", line.key or "-", line.description) for line in listed.classes]
        yield Grid(["class", "rows", "key", "description"], rows, left=(0, 3))
    if listed.guide:
        yield from ("", Heading("Guide"), *listed.guide.expandtabs().splitlines())
