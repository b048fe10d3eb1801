"""The runs of a design, on one screen."""

import math
from collections import Counter
from collections.abc import Iterator

from rankone._messages import counted
from rankone._render.blocks import Block, Grid, Heading
from rankone._types import Record

MOST_COLUMNS, WIDEST_CELL = 8, 30


def design_screen(record: Record) -> Iterator[Block]:
    runs, columns = record["rows"], record["columns"]
    model = {1: "a linear model", 2: "a quadratic model"}.get(
        record["degree"], f"a polynomial of degree {record['degree']}"
    )
    extends = f", after the {record['existing']:,} already made" if record["existing"] else ""
    yield Heading(f"{counted(len(runs), 'run')} from {counted(record['candidates'], 'candidate')}{extends}")
    # A lower bound is rounded down.
    share = math.floor(1000 * record["efficiency"] + 1e-6) / 10
    proof = f"its {record['criterion']}-efficiency is proved to be at least {share:g}%"
    yield f"For {model} in {counted(len(columns), 'column')}, {proof}."
    named, times = [record["id_column"]] if record["id_column"] else [], Counter(run["row"] for run in runs)
    rows = [
        [run["row"], times[run["row"]], *[run["id"]] * len(named), *map(_clipped, run["settings"][:MOST_COLUMNS])]
        for run in {run["row"]: run for run in runs}.values()
    ]
    header = ["row", "runs", *named, *columns[:MOST_COLUMNS]]
    yield from ("", Grid(header, rows, left=range(2, len(header))))
    if len(columns) > MOST_COLUMNS:
        yield f"...and {counted(len(columns) - MOST_COLUMNS, 'more column')}."


def _clipped(text: str) -> str:
    return text if len(text) <= WIDEST_CELL else f"{text[: WIDEST_CELL // 2]}…{text[1 - WIDEST_CELL // 2 :]}"
