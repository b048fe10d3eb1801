"""A table's labels and marks as they change. Other processes, and a spreadsheet, may be changing its file too.

A step is on disk in the journal before it is acknowledged. It then waits there until the table's file has it.
"""

import copy
import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import pandas as pd

from rankone._families.settings import Settings
from rankone._files import locked
from rankone._messages import InputError, Note
from rankone._tables.cells import as_shown
from rankone._tables.editors.base import ChangedError, UnwritableError
from rankone._tables.journal import CONFLICT, SAVED, WAITING, Entry, Journal, Step
from rankone._tables.marks import LabelCounts, Marks, marks_column
from rankone._tables.row_keys import cell_text
from rankone._tables.table import Changes, Table
from rankone._tables.target import Target, read_target, with_labels
from rankone._types import Array
from rankone._workflow.notes import Notes
from rankone._workflow.table_file import TableFile


class ConflictError(InputError):
    """Another process has answered for these `rows` since this one last looked at them."""


class AnswersWaiting(Note):
    path: Path
    cause: str
    template = (
        "{path} cannot be changed now: {cause}. The answers are safe in its journal, and go in as soon as it can."
    )


class AnswersUnplaced(Note):
    count: int
    template = "{count:#answer} in the journal cannot go into the table: the row is gone, or its cell has changed."


class Ledger:
    """The table as of its last change. If it `defers`, only `save` looks at the file or writes to it."""

    table: Table
    target: Target
    marks: Marks
    _is_frozen = False

    def __init__(
        self, table: Table, name: str, settings: Settings, file: TableFile | None, id_column: str | None, notes: Notes
    ) -> None:
        self._name, self._settings, self._notes, self.file = name, settings, notes, file
        self._is_declared = isinstance(table.cells(name).dtype, pd.CategoricalDtype)
        self.lock, self.defers = threading.RLock(), False
        self.trouble: Note | None = None
        self._waiting: dict[tuple[int, str], Any] = {}
        self._foreign: set[tuple[int, str]] = set()
        self._adopt(table)
        self._journal, self._last_seen = Journal(file.path, name) if file else None, ("", 0)
        if file and self._journal:
            facts = self._journal.facts()
            is_known = facts is not None and set(facts.columns) <= set(table.places)
            file.columns = facts.columns if facts and is_known else file.columns
            file.id_column = id_column or (facts.id_column if facts else None)
            self._recover()
            self._foreign.clear()
            if self._waiting:
                self.save()

    @property
    def journal(self) -> Journal:
        assert self._journal is not None
        return self._journal

    @property
    def counts(self) -> LabelCounts:
        numbers = self.table.frame.index.to_numpy()
        return LabelCounts.among(len(numbers), numbers[self.target.labelled], numbers, self.marks.states)

    def has_mark(self, state: str) -> Array:
        return self.marks.states == state

    def frozen(self) -> "Ledger":
        """A copy that no longer changes, for another thread to work from."""
        with self.lock:
            own = copy.copy(self)
        own._is_frozen = True
        return own

    def refresh(self) -> None:
        """Take in what others have answered, and unless it defers, what they have done to the file."""
        if self.file and not self._is_frozen:
            if not self.defers and self.file.reload():
                self._recover(rereads=True)
            else:
                self._catch_up()

    @contextmanager
    def editing(self) -> Iterator[None]:
        """Hold the table, as it now is, for some calls of `write`. They are on disk, all or none, when this ends."""
        if self.file is None:
            yield
            return
        # If changes go to a copy, so does their journal.
        if (journal := Journal(self.file.editor.path, self._name)).path != self.journal.path:
            self._journal = journal
        with nullcontext() if self.defers else locked(self.file.path), self.lock:
            self.refresh()
            before = self.table, self.target, self.marks, self._waiting, self._last_seen
            try:
                with self.journal.transaction():
                    self._catch_up()
                    if (facts := self.journal.facts()) is None or facts[:2] != (self.file.columns, self.file.id_column):
                        self.journal.set_facts(self.file.columns, self.file.id_column)
                    yield
            except BaseException:
                self.table, self.target, self.marks, self._waiting, self._last_seen = before
                raise
            if self._waiting and not self.defers:
                self._flush()

    def write(self, step: Changes, by: Step) -> tuple[Changes, int]:
        """Make all of these changes, or none. Returns those that would undo them, and the step's number."""
        if clashes := [row for row, name in step if name == self._name and (row, name) in self._foreign]:
            self._foreign -= set(step)
            raise ConflictError("Someone else has just labelled {rows:rows}, so this was not saved.", rows=clashes)
        undoing, known = (
            {cell: self.table.cell(*cell) for cell in step},
            set(map(str, set(self.target.values.tolist()))),
        )
        try:
            # An answer that would make the column unreadable must not reach the file.
            self._advance(step)
        except InputError as error:
            raise UnwritableError("{cause}", cause=error) from None
        if self.file is None:
            return undoing, 0
        if len(placed := self.file.placed(step)) < len(step):
            raise ConflictError("Another program has changed or removed this row, so this was not saved.", rows=[])
        if not self.defers or any(name == self._name and own not in known for (_, name), own in placed.items()):
            self.file.editor.check(placed)
        self._waiting = self._waiting | dict(step)
        positions = self.table.frame.index.get_indexer(pd.Index([row for row, _ in step]))
        cells = (
            (self.file.keys[int(at)], cell[1], as_shown(step[cell]), as_shown(undoing[cell]))
            for at, cell in zip(positions, step, strict=True)
        )
        number = self.journal.record(by, cells, WAITING)
        self._last_seen = self._place_in_journal()
        return undoing, number

    def overrule(self, *cells: tuple[int, str]) -> None:
        """Say that the caller has seen what others wrote in these cells."""
        self._foreign -= set(cells)

    def save(self, *, trusts_times: bool = False) -> None:
        """Bring the file and this up to date with each other. If the file cannot be written, `trouble` says why."""
        if self.file is None or self._is_frozen:
            return
        if not self._waiting:
            self._reload(trusts_times=trusts_times)
            return
        try:
            with locked(self.file.path):
                self._reload(trusts_times=True)
                self._flush()
        except OSError as error:
            self._report(error.strerror or str(error))

    def _reload(self, *, trusts_times: bool) -> None:
        assert self.file is not None
        if self.file.reload(trusts_times=trusts_times):
            self._recover(rereads=True)

    def _flush(self) -> None:
        assert self.file is not None
        if owner := self.file.owner_file():
            self._report(f"a spreadsheet has it open (if none has, remove {owner.name})")
            return
        with self.lock:
            self._catch_up()
            changes, entries = self._waiting, self.journal.entries("state = ?", WAITING)
            entries = [own for own in entries if own.step <= self._last_seen[1] and self._cell_of(own) in changes]
        try:
            self.file.prepared(changes)()
        except ChangedError:
            self._reload(trusts_times=False)
            return
        except UnwritableError as error:
            self._set_aside(changes, entries, error)
            return
        except OSError as error:
            self._report(error.strerror or str(error))
            return
        with self.lock:
            self._waiting = {
                cell: own for cell, own in self._waiting.items() if cell not in changes or changes[cell] is not own
            }
            self.trouble = None
        # If this fails, they are only written once more.
        with suppress(InputError):
            self.journal.settle(entries, SAVED)

    def _set_aside(self, changes: Changes, entries: list[Entry], error: InputError) -> None:
        """Some cell cannot take its answer, as when it holds a formula. That must not hold up the rest."""
        assert self.file is not None
        refused = []
        for entry in entries:
            try:
                self.file.editor.check(self.file.placed({(cell := self._cell_of(entry)): changes[cell]}))
            except UnwritableError:
                refused.append(entry)
        self.journal.settle(refused, CONFLICT)
        self.file.forget()
        self._reload(trusts_times=False)
        self._report(str(error).rstrip("."))

    def _report(self, cause: str) -> None:
        assert self.file is not None
        self.trouble = AnswersWaiting(self.file.editor.path, cause)
        self._notes.add([self.trouble])

    def _cell_of(self, entry: Entry) -> Any:
        assert self.file is not None
        position = self.file.keys.position(entry.key)
        return None if position is None else (int(self.table.frame.index[position]), entry.name)

    def _place_in_journal(self) -> tuple[str, int]:
        facts = self.journal.facts()
        return (facts.uuid, self.journal.last_step()) if facts else ("", 0)

    def _catch_up(self) -> None:
        """Take in the steps that other processes have recorded."""
        with self.lock, self.journal.transaction(writes=False) if self.journal.path.exists() else nullcontext():
            if (place := self._place_in_journal()) == self._last_seen:
                return
            since = self._last_seen[1] if place[0] == self._last_seen[0] else 0
            entries = self.journal.entries("step > ? AND state IN (?, ?)", since, WAITING, SAVED)
            cells = {cell: own for own in entries if (cell := self._cell_of(own))}
            self._take({cell: own.value or None for cell, own in cells.items()})
            self._waiting = {cell: own for cell, own in self._waiting.items() if cell not in cells}
            self._waiting |= {cell: own.value for cell, own in cells.items() if own.state == WAITING}
            self._last_seen = place

    def _recover(self, *, rereads: bool = False) -> None:
        """Make this the file as last read, with the answers that still wait. Where those clash, the file is right."""
        assert self.file is not None
        names = self._name, marks_column(self.table)
        columns = {name: self.file.cells(name) if rereads else self.table.cells(name) for name in names}
        with self.lock, self.journal.transaction(writes=False) if self.journal.path.exists() else nullcontext():
            place, chains, lost = self._place_in_journal(), defaultdict(list), []
            for entry in self.journal.entries("state = ?", WAITING):
                chains[self._cell_of(entry)].append(entry)
            # If the journal has been deleted, what waits is known only here.
            waiting = {} if place[0] == self._last_seen[0] else dict(self._waiting)
            for cell, chain in chains.items():
                expected = {cell_text(own) for entry in chain for own in (entry.previous, entry.value)}
                if cell and cell[1] in columns and cell_text(columns[cell[1]][cell[0]]) in expected:
                    waiting[cell] = chain[-1].value
                elif cell:
                    lost += chain
            changes: dict[Any, Any] = {}
            for name, column in columns.items() if rereads else ():
                is_here = self.file.numbers >= 0
                old, new = (
                    own.where(own.notna(), "")[is_here] for own in (self.table.cells(name).astype(object), column)
                )
                changes |= {(row, name): None if own == "" else own for row, own in new[old != new].items()}
            self._take(changes | waiting)
            self._waiting, self._last_seen = waiting, place
        if lost:
            self.journal.settle(lost, CONFLICT)
        if count := sum(entry.name == self._name for entry in [*lost, *chains.get(None, ())]):
            self._notes.add([AnswersUnplaced(count)])

    def _take(self, changes: Mapping[tuple[int, str], Any]) -> None:
        """Others' changes."""
        if changes := {
            cell: own for cell, own in changes.items() if cell_text(own) != cell_text(self.table.cell(*cell))
        }:
            self._advance(changes)
            self._foreign |= set(changes)

    def _advance(self, step: Changes) -> None:
        """As `_adopt` would leave things, without reading a whole column where that is sure to find the same."""
        table, marks = self.table.with_cells(step), self.marks
        labels, marked = (
            {row: own for (row, name), own in step.items() if name == column}
            for column in (self._name, marks_column(table))
        )
        target = with_labels(self.target, table.frame.index.get_indexer(pd.Index(labels)), list(labels.values()))
        if marked:
            marks = marks.with_cells(
                table.frame.index.get_indexer(pd.Index(marked)),
                pd.Series(marked, dtype=object, name=marks_column(table)),
            )
        self.target, self.marks, self.table = target or self._read_target(table), marks, table

    def _adopt(self, table: Table) -> None:
        self.target, self.marks, self.table = (
            self._read_target(table),
            Marks.of(table.cells(marks_column(table))),
            table,
        )

    def _read_target(self, table: Table) -> Target:
        is_numeric = bool(self._settings.is_numeric) if self._is_declared else self._settings.is_numeric
        return read_target(table.cells(self._name), table.options, is_numeric, is_firm=self._settings.is_firm)
