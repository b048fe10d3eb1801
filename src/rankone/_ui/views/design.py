"""The runs of a design, on one screen."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from rankone._core.messages import Wording, counted
from rankone._ui.views.blocks import Block, Grid, Heading, row_number

if TYPE_CHECKING:
    from rankone._jobs.design import DesignResult


MOST_COLUMNS = 8
WIDEST_CELL = 30
_MODELS = {1: "a linear model", 2: "a quadratic model"}


def design_screen(design: DesignResult, wording: Wording) -> Iterator[Block]:
    earlier = f", after the {design.existing:,} already made" if design.existing else ""
    yield Heading(f"{counted(len(design.rows), 'run')} from {counted(design.candidates, 'candidate')}{earlier}")
    model = _MODELS.get(design.degree, f"a polynomial of degree {design.degree}")
    # A lower bound is rounded down.
    efficiency = math.floor(1000 * design.efficiency + 1e-6) / 10
    proof = f"its {design.criterion}-efficiency is proved to be at least {efficiency:g}%"
    yield f"For {model} in {counted(len(design.columns), 'column')}, {proof}."
    if design.added_to:
        yield f"The candidates are a sample of the space. The runs are in {design.added_to}, in random order."
    yield ""
    yield _grid(design, wording)
    if len(design.columns) > MOST_COLUMNS:
        yield f"...and {counted(len(design.columns) - MOST_COLUMNS, 'more column')}."


def _grid(design: DesignResult, wording: Wording) -> Grid:
    """List each row once, with the number of times that it is to be run."""
    repeats = Counter(run.row for run in design.rows)
    rows = []
    for run in {run.row: run for run in design.rows}.values():
        name = [run.id] if design.id_column else []
        rows.append([row_number(run, wording), repeats[run.row], *name, *map(_clipped, run.settings[:MOST_COLUMNS])])
    header = ["row", "runs", *([design.id_column] if design.id_column else []), *design.columns[:MOST_COLUMNS]]
    return Grid(header, rows, left=range(2, len(header)))


def _clipped(text: str) -> str:
    return text if len(text) <= WIDEST_CELL else f"{text[: WIDEST_CELL // 2]}…{text[1 - WIDEST_CELL // 2 :]}"
