"""How a table is read, and what a model needs, each on one screen."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rankone._core.messages import Wording, counted, list_of
from rankone._ui.views.blocks import Block, Grid, Heading, amount_or_text

if TYPE_CHECKING:
    from rankone._jobs.inspect import ColumnFacts, ModelInspection, TableColumn, TableInspection


MOST_COLUMNS = 200
_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs"}


def table_screen(table: TableInspection, wording: Wording) -> Iterator[Block]:
    size = f"{counted(table.rows, 'row')}, {counted(len(table.columns), 'column')}"
    n_used = sum(column.used for column in table.columns)
    yield Heading(f"{size}, of which {n_used:,} would be used")
    yield _header_in_words(table)
    if table.labelled is not None:
        yield f"{table.target!r} has {counted(table.labelled, 'label')}."
    rows = list(map(_column_row, table.columns[:MOST_COLUMNS]))
    yield ""
    yield Grid(["Column", "kind", "gaps", "values", "examples", "used"], rows, left=(0, 1, 3, 4, 5))
    yield from _columns_not_shown(table.columns)
    yield from (f"To be mended: {wording.say(column.error)}" for column in table.columns if column.error)


def model_screen(model: ModelInspection, wording: Wording) -> Iterator[Block]:
    target = f" for {model.target!r}" if model.target else ""
    yield Heading(f"{model.estimator}{target}, from {counted(len(model.columns), 'column')}")
    what = "any number of the labels" if model.predicts == "labels" else "the classes"
    yield f"It predicts {what} {list_of(model.classes, 20)}." if model.classes else "It predicts an amount."
    if embedding := model.embedding:
        yield f"It needs the embeddings {embedding['name']!r}, whose hash starts {embedding['sha256'][:12]}."
    rows = []
    for column in model.columns[:MOST_COLUMNS]:
        values = _range(column) if column.categories is None else list_of(column.categories, 8)
        conventions = ", ".join(f"{name.replace('_', ' ')} {value!r}" for name, value in column.reading.items())
        rows.append((column.name, column.kind, values, conventions))
    yield ""
    yield Grid(["Column", "kind", "in training", "read with"], rows, left=range(4))
    yield from _columns_not_shown(model.columns)
    if any(column.kind in ("number", "date", "time") and column.low is None for column in model.columns):
        yield "Ranges are saved only by a TableEncoder, and not in format 1."


def _header_in_words(table: TableInspection) -> str:
    words = f"The names are in row {table.header_row}" if table.header_row else "There is no header"
    if table.sheet:
        words += f" of the sheet {table.sheet!r}"
    if table.separator and table.header_row:
        words += f", between {_SEPARATORS.get(table.separator, repr(table.separator))}"
    return f"{words}."


def _column_row(column: TableColumn) -> list[object]:
    values = _range(column) if column.categories is None else f"{len(column.categories):,} distinct"
    examples = " | ".join(text[:24] for text in column.examples)
    use = {None: "yes", "the target": "the target"}.get(column.reason, f"no: {column.reason}")
    return [column.name, column.kind, f"{column.gaps:,}", values, examples, use]


def _range(column: ColumnFacts) -> str:
    return "" if column.low is None else f"{amount_or_text(column.low)} to {amount_or_text(column.high)}"


def _columns_not_shown(columns: Sequence[ColumnFacts]) -> Iterator[str]:
    if len(columns) > MOST_COLUMNS:
        yield f"...and {counted(len(columns) - MOST_COLUMNS, 'more column')}, which the JSON lists."
