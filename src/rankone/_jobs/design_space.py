"""An optimal design from a space, added to the user's sheet."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rankone._core import progress
from rankone._core.files import locked
from rankone._core.messages import naming
from rankone._core.notes import Notes
from rankone._core.types import Array
from rankone._features.space.factors import Levels
from rankone._features.space.read import read_space
from rankone._features.space.space import Space
from rankone._jobs.design import DesignResult, Run
from rankone._jobs.tables.options import Options
from rankone._jobs.tables.sheets import sheet_for
from rankone._labelling.adding import write_rows
from rankone._labelling.table_file import TableFile
from rankone._picking.design import optimal_design
from rankone._picking.runs.rows import RunRows
from rankone._tables.cells import cell_text
from rankone._tables.marks import SKIPPED, marks_column, read_marks
from rankone.basis import Polynomial

# The candidates are so many runs on a coarse grid, where the best designs lie, and so many from anywhere.
GRID_RUNS = 6000
OTHER_RUNS = 300


def design_in_space(
    path: Path,
    source: Path,
    target: str | None,
    *,
    n: int,
    degree: int,
    criterion: str,
    repeats: bool,
    seed: int,
    **options: Any,
) -> DesignResult:
    """Add `n` runs to a sheet, which need not exist. They extend its rows that are in the space and not skipped."""
    reading = replace(Options.of(options, takes_model=False).reading, may_be_empty=True)
    space = Space.of(read_space(source))
    notes = Notes()
    results = dict.fromkeys(filter(None, [target]))
    with naming(path), progress.stage("Choosing the runs"):
        candidates = _candidates(space, degree, np.random.default_rng(seed))

        def chosen(made: Array) -> tuple[Array, Any]:
            fresh = candidates if repeats else candidates[~(candidates[:, None] == made).all(axis=2).any(axis=1)]
            choices: dict[str, Any] = {
                "basis": Polynomial(degree),
                "criterion": criterion,
                "repeats": repeats,
                "random_state": seed,
            }
            found = optimal_design(_factors(space, fresh), n, existing=_factors(space, made), **choices)
            return fresh[found.rows], found

        # A design that cannot be made starts no sheet.
        first = None if path.exists() else chosen(candidates[:0])
        sheet_for(path, [*space.names, *results], reading.sep, notes)
        with locked(path):
            sheet = TableFile(path, reading, space.names[0]).read()
            table = sheet.table
            made = RunRows.in_space(table, space, {}).runs
            is_skipped = read_marks(table.cells(marks_column(table, target or ""))) & SKIPPED > 0
            made = made[space.contains(made) & ~is_skipped]
            runs, found = first or chosen(made)
            # Runs that are made in the order of a list would confuse a drift with a factor.
            cells = list(map(space.cells_of, np.random.default_rng(seed).permutation(runs)))
            write_rows(sheet, [row | results for row in cells])
    notes.add(table.notes + sheet.editor.notes)
    last = int(max(table.frame.index, default=table.header_row))
    settings = [[cell_text(cell) for cell in row.values()] for row in cells]
    return DesignResult(
        columns=space.names,
        id_column=None,
        degree=degree,
        criterion=criterion,
        candidates=len(candidates),
        existing=len(made),
        efficiency=found.efficiency,
        rows=[Run(len(table.frame) + place, last + 1 + place, None, row) for place, row in enumerate(settings)],
        added_to=str(sheet.editor.path),
        notes=list(notes),
        row_offset=0,
    )


def _candidates(space: Space, degree: int, random: np.random.Generator) -> Array:
    columns = []
    for factor in space.factors:
        if isinstance(factor, Levels):
            columns.append(factor.drawn(random.random(GRID_RUNS)))
        else:
            # The best levels for a polynomial are near Chebyshev's points.
            columns.append(
                factor.from_shares((1 - np.cos(np.pi * random.integers(degree + 1, size=GRID_RUNS) / degree)) / 2)
            )
    runs = np.vstack([space.settled(np.column_stack(columns), random), space.sample(OTHER_RUNS, random)])
    return np.unique(runs, axis=0)


def _factors(space: Space, runs: Array) -> pd.DataFrame:
    """Give numbers from −1 to 1, and levels. One part of each mixture follows from the others, and is left out."""
    left_out: list[str] = []
    for limit in space.limits:
        left_out += [name for name in limit.weights if name not in left_out and limit.low == limit.high][-1:]
    columns = {}
    for factor, values in zip(space.factors, runs.T, strict=True):
        if isinstance(factor, Levels):
            columns[factor.name] = np.array(factor.levels, dtype=object)[values.astype(np.intp)]
        elif factor.name not in left_out and factor.high > factor.low:
            columns[factor.name] = 2 * factor.to_shares(values) - 1
    return pd.DataFrame(columns)
