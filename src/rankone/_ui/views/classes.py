"""A target's classes, on one screen."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rankone._core.messages import Wording, counted
from rankone._ui.views.blocks import Block, Grid, Heading

if TYPE_CHECKING:
    from rankone._jobs.classes import ClassList
    from rankone._jobs.named_model import NamedModel


def classes_screen(listed: ClassList, wording: Wording) -> Iterator[Block]:
    if listed.change:
        yield listed.change
    yield Heading(f"{listed.target!r} has {counted(len(listed.classes), 'class')}")
    if listed.classes:
        rows = [(line.name, f"{line.rows:,}", line.key or "-", line.description) for line in listed.classes]
        yield Grid(["class", "rows", "key", "description"], rows, left=(0, 3))
    if listed.guide:
        yield from ("", Heading("Guide"), *listed.guide.expandtabs().splitlines())


def named_model_screen(result: NamedModel, wording: Wording) -> Iterator[Block]:
    labels = f", and {counted(result.n_rows, 'label')}" if result.n_rows else ""
    yield Heading(f"A model of {result.target!r} from the names of {counted(len(result.classes), 'class')}{labels}")
    yield "Nothing shows yet how often it is right, and its probabilities are only a guide. Labels will tell."
