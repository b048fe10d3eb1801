"""Take back a batch of rows that was sent out, and labelled elsewhere."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from statistics import fmean
from typing import Any

from rankone._messages import InputError, Wording, naming
from rankone._render.batch import batch_screen
from rankone._render.blocks import Block
from rankone._tables.editors.base import UnwritableError
from rankone._tables.journal import CONFLICT, Step
from rankone._tables.marks import SKIPPED, Marks, marks_column
from rankone._tables.options import ReadOptions
from rankone._tables.read import open_table
from rankone._tables.row_keys import RowKeys, cell_text, comparable
from rankone._tables.table import Table, find_columns
from rankone._workflow.answers import label_key
from rankone._workflow.desk import Desk, NewClassError
from rankone._workflow.result import Result


@dataclass(frozen=True)
class Untaken:
    """A `batch_row` whose `label` is not in the table. For a conflict, `row` is the table's, which has another."""

    batch_row: int
    row: int | None
    label: str
    reason: str


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Merge(Result):
    """So many answers were `taken`, so many were `already` there, and so many rows were `unanswered`."""

    taken: int
    already: int
    unanswered: int
    conflicts: list[Untaken]
    refused: list[Untaken]

    def _screen(self, wording: Wording) -> Iterator[Block]:
        return batch_screen(self._record(wording))


def take_back(desk: Desk, path: Path, person: str) -> Merge:
    """A label never replaces another. The batch's rows are all released, answered or not."""
    ledger, key, target = desk.ledger, partial(label_key, desk.ledger), desk.ledger.target.name
    with naming(path):
        # A batch is a file of its own. Only what says how the cells are meant carries over from the table.
        kept = {
            name: getattr(ledger.table.options, name)
            for name in ("dates", "missing", "spellings", "years_from", "times")
        }
        options = ReadOptions(all_rows=True, **kept)
        batch = open_table(path, options, [target])
        labels, marks = (
            batch.frame[batch.column(target, "target")].tolist(),
            Marks.of(batch.cells(marks_column(batch))).states,
        )
        positions = _positions(desk, batch)
    changes: dict[tuple[int, str], str] = {}
    conflicts, refused, n_already, n_unanswered = [], [], 0, 0
    with naming(ledger.table.path), ledger.editing():
        for number, position, cell, mark in zip(batch.frame.index.tolist(), positions, labels, marks, strict=True):
            label = cell_text(cell) if key(cell) else ""
            if position is None or desk.file.numbers[position] < 0:
                refused += [Untaken(number, None, label, "No row of the table is like this one.")] if label else []
                n_unanswered += not label
                continue
            ledger.journal.release(content=desk.file.keys[position].content)
            own, row = (int(ledger.table.frame.index[position]), target), int(desk.file.numbers[position])
            if not label:
                n_unanswered += 1
                changes |= {(own[0], marks_column(ledger.table)): SKIPPED} if mark == SKIPPED else {}
                continue
            try:
                text = _checked(desk, label)
            except (NewClassError, UnwritableError) as error:
                refused.append(Untaken(number, row, label, str(error)))
                continue
            if not (current := changes.get(own) or desk.label_of(position)):
                changes[own] = text
            elif key(current) == key(text):
                n_already += 1
            else:
                conflicts.append(Untaken(number, row, text, f"The table has {current!r}."))
                ledger.journal.record(
                    Step("label", person), [(desk.file.keys[position], target, text, current)], CONFLICT
                )
        ledger.overrule(*changes)
        if changes:
            ledger.write(changes, Step("label", person, f"From {path.name}"))
    counts = {"taken": sum(name == target for _, name in changes), "already": n_already, "unanswered": n_unanswered}
    return Merge(**counts, conflicts=conflicts, refused=refused, notes=list(desk.campaign.notes), _row_offset=0)


def _checked(desk: Desk, label: str) -> str:
    """With nobody to confirm it, a new class is taken unless classes were declared, or it is close to one."""
    try:
        return desk.as_cell(label, is_confirmed=False)
    except NewClassError as error:
        if desk.declared or vars(error)["nearest"]:
            raise
    return desk.as_cell(label, is_confirmed=True)


def _positions(desk: Desk, batch: Table) -> list[int | None]:
    """By id or content; or else, if most cells still agree, by the row's number when sent or by a cell of its own."""
    file, table = desk.file, desk.ledger.table
    names = dict(zip(file.columns, find_columns(batch.places, file.columns), strict=True))
    has_id = file.id_column in batch.places
    if not has_id and sum(own is not None for own in names.values()) < len(names) / 2:
        raise InputError(
            "this is not a batch of that table: it lacks {columns:columns}.",
            columns=[name for name in names if not names[name]],
        )
    # A column that is gone counts as changed.
    batch = replace(batch, frame=batch.frame.assign(**{name: batch.cells(own or name) for name, own in names.items()}))
    keys, sent = (
        RowKeys(batch, file.columns, file.id_column),
        {own.row: own.key for own in desk.ledger.journal.leases()},
    )
    column = next(
        ("source_" * count + "row" for count in range(3) if "source_" * count + "row" not in table.places), "row"
    )

    def agreeing(position: int, place: int) -> float:
        return fmean(_as_compared(table, name, [position]) == _as_compared(batch, name, [place]) for name in names)

    @cache
    def identifiers() -> dict[str, dict[tuple[str, str], int]]:
        """The columns in which no two rows agree, with each value's row."""
        rows = {name: {own: at for at, own in enumerate(_as_compared(table, name, slice(None)))} for name in names}
        return {name: own for name, own in rows.items() if len(own) == len(table.frame)}

    found = []
    for place, number in enumerate(map(cell_text, batch.cells(column).tolist())):
        position, digest = file.keys.position(keys[place]), keys[place].content.partition("-")[0]
        numbered = table.frame.index.get_indexer([int(number)])[0] if number.isdecimal() else -1  # type: ignore[arg-type]
        leased = file.keys.position(sent[int(number)]) if number.isdecimal() and int(number) in sent else None
        # Copies of one row are told apart only by their numbers.
        twin = next(
            (own for own in (leased, numbered) if own not in (None, -1) and file.keys[own].content.startswith(digest)),
            None,
        )
        if twin is not None and not keys[place].id:
            position = int(twin)
        elif position is None and leased is not None:
            position = leased if agreeing(leased, place) >= 0.5 else None
        elif position is None:
            named = (own.get(_as_compared(batch, name, [place])[0]) for name, own in identifiers().items())
            position = next((own for own in named if own is not None and agreeing(own, place) > 0.5), None)
        found.append(position)
    return found


def _as_compared(table: Table, column: str, positions: Any) -> list[tuple[str, str]]:
    numbers, texts = comparable(table.frame[column].iloc[positions], table.options.decimal)
    return list(zip(map(repr, numbers.tolist()), texts or [""] * len(numbers), strict=True))
