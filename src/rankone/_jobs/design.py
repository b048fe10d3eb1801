"""An optimal design from a table of candidate runs."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rankone._core import progress
from rankone._core.messages import InputError, naming
from rankone._core.notes import Notes
from rankone._core.outputs import check_replaceable, checked_output
from rankone._core.result import HIDDEN, OPTIONAL, Result
from rankone._evaluation.study.dataset import Features, encode_features
from rankone._jobs.tables.earlier_tables import are_picks, with_row_numbers
from rankone._jobs.tables.opening import opened
from rankone._jobs.tables.options import Options
from rankone._picking.design import optimal_design
from rankone._tables.cells import as_shown, tidy
from rankone._tables.marks import PENDING, SKIPPED, marks_column, read_marks
from rankone._tables.read import open_table
from rankone._tables.write import check_writable, write_table
from rankone._targets.reading import read_target
from rankone.basis import Polynomial


@dataclass(frozen=True)
class Run:
    """A row to run, with its `settings` as they were typed. A row that is to be run twice is listed twice."""

    position: int = field(metadata=HIDDEN)
    row: int
    id: str | None
    settings: list[str]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class DesignResult(Result):
    """Runs from so many `candidates`, which extend so many `existing` ones. `efficiency` is a proven lower bound.

    The runs of a space are `added_to` a sheet.
    """

    columns: list[str]
    id_column: str | None
    degree: int
    criterion: str
    candidates: int
    existing: int
    efficiency: float
    rows: list[Run]
    added_to: str | None = field(default=None, metadata=OPTIONAL)


def design(
    path: Path,
    target: str | None,
    *,
    n: int,
    degree: int,
    criterion: str,
    repeats: bool,
    id: str | None,
    seed: int,
    out: Path | None,
    force: bool,
    **options: Any,
) -> DesignResult:
    """Choose `n` runs from a table of candidates.

    Rows with a result in `target`, or marked as pending, are runs already made.
    """
    given = Options.of(options, takes_model=False).with_only_plain("a design cannot vary it")
    notes = Notes()
    if out := checked_output(out, path, given.reading.labels):
        check_writable(out)
    with naming(path), progress.stage("Choosing the runs"):
        if target:
            table, target, given, id, *_ = opened(path, target, given, id, notes)
        else:
            table = open_table(path, given.reading)
        target = target and table.column(target, "target")
        id_column = id and table.column(id, "id")
        check_replaceable(out, partial(are_picks, table, [target or ""]), "an unanswered list of runs", force=force)
        features = encode_features(table, given.columns, [target, id_column])
        marks = read_marks(table.cells(marks_column(table, target or "")))
        notes.add(table.notes + features.notes)
        is_made = marks & PENDING > 0
        if target:
            is_made |= read_target(table.frame[target], table.options, given.settings.target_kind).labelled
        places = np.flatnonzero((marks & SKIPPED == 0) & (repeats | ~is_made))
        if not len(places):
            raise InputError("no row is left to run.")
        factors = _factors(features)
        found = optimal_design(
            factors.iloc[places],
            n,
            basis=Polynomial(degree),
            criterion=criterion,
            existing=factors[is_made],
            repeats=repeats,
            random_state=seed,
        )
    positions = places[found.rows]
    cells = table.frame.iloc[positions]
    names = list(features.parsed)
    ids = [as_shown(cell) for cell in cells[id_column]] if id_column else [None] * n
    settings = [[tidy(as_shown(cell)) for cell in row] for row in cells[names].astype(object).to_numpy()]
    result = DesignResult(
        columns=names,
        id_column=id_column,
        degree=degree,
        criterion=criterion,
        candidates=len(places),
        existing=int(is_made.sum()),
        efficiency=found.efficiency,
        rows=list(map(Run, positions.tolist(), (cells.index + table.row_offset).tolist(), ids, settings)),
        notes=list(notes),
        row_offset=table.row_offset,
    )
    if out is not None:
        # A repeat of a finished run is yet to have its own result.
        runs = cells.assign(**{target: cells[target].mask(is_made[positions])}) if target else cells
        write_table(with_row_numbers(runs, result.to_dict()["rows"]), out, table)
    return result


def _factors(features: Features) -> pd.DataFrame:
    """Give standardised numbers, and a name for each category."""
    owners = np.array(features.encoding.plain.sources)
    factors: dict[str, Any] = {}
    for column in features.encoding.plain.columns:
        block = features.X[:, owners == column.name]
        if column.is_ordered:
            factors |= {feature.name: values for feature, values in zip(column.features, block.T, strict=True)}
        else:
            factors[column.name] = np.unique(block, axis=0, return_inverse=True)[1].ravel().astype(str)
    return pd.DataFrame(factors)
