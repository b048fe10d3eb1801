"""Add rows at the end of a table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from rankone._core.files import locked
from rankone._core.messages import InputError
from rankone._core.notes import Notes
from rankone._labelling.filing import go_on_with_copy
from rankone._labelling.sync import Sync
from rankone._labelling.table_file import Reading
from rankone._tables.cells import cell_text
from rankone._tables.table import Table, find_columns

Rows = Sequence[Mapping[str, Any]]


def add_rows(sync: Sync, rows: Rows, notes: Notes) -> list[int]:
    """Add rows to a file or a frame that has a journal, and give their ids."""
    if sync.reading is None:
        with sync.lock:
            sync.take_in_frame(_frame_with(sync.view.sheet.table, rows), len(rows))
            return list(map(int, sync.view.layout.ids[-len(rows) :]))
    with locked(sync.reading.file.path), sync.lock:
        sync.take_in(reading := sync.reading.file.read())
        notes.add(reading.editor.notes)
        with sync.transaction():
            sync.keep_sketch()
            write_rows(reading, rows)
            if reading.editor.path == reading.file.path:
                sync.take_in(reading.file.read(), len(rows))
        if reading.editor.path != reading.file.path:
            go_on_with_copy(sync, reading, len(rows))
        return list(map(int, sync.view.layout.ids[-len(rows) :]))


def write_rows(reading: Reading, rows: Rows) -> None:
    """Add rows to a file that has just been read. Hold its lock."""
    if owner := reading.file.owner_file():
        template = "a spreadsheet has it open, so no run was added. Save and close it; if none has, remove {name}."
        raise InputError(template, name=owner.name)
    table = reading.table
    mark = table.options.decimal or ("," if table.options.sep == ";" else ".")

    def text(cell: Any) -> str:
        return f"{cell:.15g}".replace(".", mark) if isinstance(cell, float) else cell_text(cell)

    texts = [{name: text(cell) for name, cell in _as_spelled_in(table, row).items()} for row in rows]
    reading.editor.store(reading.editor.with_rows(texts))


def _as_spelled_in(table: Table, row: Mapping[str, Any]) -> dict[str, Any]:
    names = find_columns(table.places, row)
    return {found or name: cell for found, (name, cell) in zip(names, row.items(), strict=True)}


def _frame_with(table: Table, rows: Rows) -> Table:
    added = pd.DataFrame([_as_spelled_in(table, row) for row in rows])
    names = list(dict.fromkeys([*table.places, *added.columns]))
    filled = [part.dropna(axis=1, how="all") for part in (table.frame, added) if len(part)]
    frame = pd.concat(filled, ignore_index=True).reindex(columns=names)
    return replace(table, frame=frame, places={name: place for place, name in enumerate(names)})
