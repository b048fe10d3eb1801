"""How a table is read, and what a saved model needs. Nothing here loads scikit-learn, so it answers at once."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from rankone._core import progress
from rankone._core.messages import InputError, Message, Note, naming
from rankone._core.notes import Notes
from rankone._core.outputs import is_model
from rankone._core.result import OPTIONAL, Result
from rankone._core.state import Fields
from rankone._features.columns import KINDS
from rankone._features.columns.amounts import Amount
from rankone._features.columns.base import Column
from rankone._features.columns.choose import feature_names, grouped, read_columns
from rankone._features.columns.reading import Reading
from rankone._features.vector_columns import holds_vectors, with_vectors
from rankone._jobs.tables.opening import opened
from rankone._jobs.tables.options import Options
from rankone._storage import outline
from rankone._storage.archive import Saved
from rankone._tables.cells import CellError, as_shown, tidy
from rankone._tables.marks import IMAGE_ID, marks_columns
from rankone._tables.notes import UnreadableLeftOut
from rankone._tables.read import open_table
from rankone._tables.table import Table
from rankone._targets.reading import read_target

EXAMPLES = 3
UNREADABLE = "a cell cannot be read"


@dataclass(frozen=True)
class ColumnFacts:
    """One column. If it is not `used`, `reason` says why. `reading` holds the conventions that it is read by."""

    name: str
    kind: str
    used: bool
    reason: str | None
    reading: dict[str, Any]
    low: Any = None
    high: Any = None
    categories: list[str] | None = None


@dataclass(frozen=True, kw_only=True)
class TableColumn(ColumnFacts):
    examples: list[str]
    gaps: int
    guesses: list[Note]
    error: Message | None = None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TableInspection(Result):
    rows: int
    header_row: int | None
    separator: str | None
    sheet: str | None
    target: str | None
    labelled: int | None
    columns: list[TableColumn]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ModelInspection(Result):
    estimator: str = field(metadata={"name": "model"})
    params: dict[str, Any]
    target: str | None
    predicts: str
    classes: list[Any] | None
    columns: list[ColumnFacts]
    embedding: dict[str, Any] | None = field(metadata=OPTIONAL)


def inspect(path: Path, target: str | None, *, id: str | None, **options: Any) -> Result:
    if path.is_file() and (is_model(path) or path.suffix == ".rankone"):
        return _inspect_model(path)
    given = Options.of(options, takes_model=False)
    with naming(path):
        notes = Notes()
        if target or given.reading.labels:
            table, target, given, id, *_ = opened(path, target, given, id, notes)
        else:
            table = open_table(path, given.reading)
        name = target or (table.options.label_name if table.label_lines else None)
        with progress.stage("Reading the columns"):
            return _inspect_table(
                table, name and table.column(name, "target"), id and table.column(id, "id"), given, notes
            )


def _inspect_table(
    table: Table, target: str | None, id_column: str | None, given: Options, notes: Notes
) -> TableInspection:
    table = with_vectors(table, given.columns.named)
    labels = read_target(table.frame[target], table.options, given.settings.target_kind) if target else None
    # As in a fit, a column must vary among the labelled rows.
    rows = labels.labelled if labels and 2 < labels.labelled.sum() < len(table.frame) else None
    candidates = set(feature_names(table, given.columns, [target, id_column]))
    roles = {target: "the target", id_column: "names the rows"}
    roles |= dict.fromkeys([*marks_columns(table), IMAGE_ID], "rankone's marks")
    readings = read_columns(table, given.columns, list(table.places), rows)
    columns = []
    for reading in readings:
        column = reading.column
        cells = table.frame[reading.column.name]
        reason = roles.get(column.name, "dropped") if column.name not in candidates else None
        guesses = [] if reason or reading.left_out else column.notes(cells, reading.parsed)
        guesses = guesses if reason else [*reading.notes, *guesses]
        if labels and column.name == target:
            reading = Reading(labels.column, cells)
            guesses = labels.notes
        if reading.left_out and not reason:
            reason = UNREADABLE if isinstance(reading.left_out, UnreadableLeftOut) else reading.left_out.reason
        columns.append(_table_column(reading, cells, reason, guesses))
    notes.add([*table.notes, *grouped(note for column in columns for note in column.guesses)])
    return TableInspection(
        rows=len(table.frame),
        header_row=table.header_row or None,
        separator=table.options.sep if table.form == "delimited" else None,
        sheet=table.options.sheet,
        target=target,
        labelled=int(labels.labelled.sum()) if labels else None,
        columns=columns,
        notes=list(notes),
        row_offset=table.row_offset,
    )


def _table_column(reading: Reading, cells: Any, reason: Any, guesses: list[Note]) -> TableColumn:
    """Describe a column by all its cells. One that cannot be parsed has only its empty cells as gaps."""
    column = reading.column
    is_gap = cells.isna().to_numpy()
    with suppress(CellError):
        parsed = column.read(cells)
        summary = column.summarise(parsed)
        is_gap = np.isnan(column.numbers(parsed))
        # Fitting finds its range, or its categories. An identifier has too many of those to list.
        if summary.n_filled and (column.is_ordered or not column.identifier(summary, parsed)):
            column = column.fitted(summary)
    first_cells = [] if holds_vectors(cells) else cells[~is_gap].iloc[:200].unique()[: 3 * EXAMPLES]
    examples = list(dict.fromkeys(tidy(as_shown(cell))[:60] for cell in first_cells))
    return TableColumn(
        **vars(_facts(column, reason)),
        examples=examples[:EXAMPLES],
        gaps=int(is_gap.sum()),
        guesses=guesses,
        error=reading.error if reason == UNREADABLE else None,
    )


def _facts(column: Column, reason: str | None = None) -> ColumnFacts:
    learned = ("kind", "name", "median", "mean", "deviation", "low", "high", "levels", "shares")
    reading = {name: value for name, value in column.to_state().items() if name not in learned and value}
    facts = ColumnFacts(column.name, column.kind, not reason, reason, reading)
    if isinstance(column, Amount) and not np.isnan(column.low):
        return replace(facts, low=column.shown(column.low), high=column.shown(column.high))
    levels = getattr(column, "levels", None)
    return replace(facts, categories=[name for key, name in levels.items() if key]) if levels else facts


def _inspect_model(path: Path) -> ModelInspection:
    saved = outline(path)
    steps = _steps(saved)
    first = steps[0].state
    final = steps[-1].state
    try:
        if steps[0].name == "TableEncoder":
            parts = Fields(first["fitted"], "TableEncoder").parts("columns") if first["fitted"] else []
            columns = [KINDS[part.choice("kind", *KINDS)].restored(part) for part in parts]
        else:
            inputs = first["inputs"] or {"count": 0, "names": None}
            names = [f"x{place}" for place in range(inputs["count"])] if inputs["names"] is None else inputs["names"]
            columns = [KINDS["number"](str(name)) for name in names]
        fitted = first["fitted"] or {}
        embedding = fitted.get("text", {}).get("embedding") or fitted.get("images", {}).get("model")
        classes = (final["fitted"] or {}).get("classes")
        params = {name: value for name, value in final["params"].items() if isinstance(value, int | float | str)}
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError("this model file is damaged ({cause}).", cause=error, source=path) from None
    return ModelInspection(
        estimator=steps[-1].name,
        params=params,
        target=saved.state.get("target"),
        predicts="amounts" if classes is None else "labels" if "labels" in final["params"] else "classes",
        classes=None if classes is None else classes.tolist(),
        columns=list(map(_facts, columns)),
        embedding=embedding,
        notes=[],
        row_offset=0,
    )


def _steps(saved: Any) -> list[Saved]:
    """List the estimators that a row passes through, out of any Pipelines and searches."""
    if not isinstance(saved, Saved):
        return []
    if "steps" in saved.state:
        return [step for _, estimator in saved.state["steps"] for step in _steps(estimator)]
    winner = (saved.state.get("fitted") or {}).get("model" if saved.name == "Conformal" else "winning_model")
    return _steps(winner) if winner else [saved]
