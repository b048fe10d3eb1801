"""A table's labels and marks as they change, kept in step with its file, which other processes may be labelling."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cached_property
from pathlib import Path

import pandas as pd

from rankone._families.settings import Settings
from rankone._files import locked
from rankone._messages import InputError
from rankone._tables.cells import as_shown, tidy
from rankone._tables.editors import open_editor
from rankone._tables.editors.base import Editor, UnwritableError
from rankone._tables.marks import LabelCounts, Marks, marks_column
from rankone._tables.table import Changes, Table
from rankone._tables.target import Target, read_target, with_labels
from rankone._types import Array
from rankone._workflow.notes import Notes


class ConflictError(InputError):
    """Another process has answered for these `rows` since this one last looked at them."""


def fingerprint(*paths: Path | None) -> list[bytes]:
    """The files' whole contents, which are quicker to compare than to hash."""
    return [path.read_bytes() for path in paths if path and path.is_file()]


class Ledger:
    """The table as of its last change. `reopen` reads its file, whose `stamp` was taken before `table` was."""

    table: Table
    target: Target
    marks: Marks

    def __init__(
        self,
        table: Table,
        name: str,
        settings: Settings,
        reopen: Callable[[], tuple[Table, str]],
        stamp: list[bytes],
        notes: Notes,
    ) -> None:
        self._name, self._settings, self._reopen, self._stamp, self._notes = name, settings, reopen, stamp, notes
        self._base, self._files = table, (table.path, table.options.labels)
        self._changes: Changes = {}
        self._foreign: set[tuple[int, str]] = set()
        self._adopt(table)

    @property
    def counts(self) -> LabelCounts:
        numbers = self.table.frame.index.to_numpy()
        return LabelCounts.among(len(numbers), numbers[self.target.labelled], numbers, self.marks.states)

    def has_mark(self, state: str) -> Array:
        return self.marks.states == state

    @property
    def is_edited_in_place(self) -> bool:
        """Whether changes go to the file itself, and not to a copy."""
        with suppress(InputError):
            return not open_editor(self._base).notes
        return False

    @cached_property
    def editor(self) -> Editor:
        editor = open_editor(self._base)
        self._notes.add(editor.notes)
        return editor

    def refresh(self) -> None:
        """Take in any labels and marks that others have saved. Any other change to the rows is an error."""
        if self.table.path is None or (stamp := fingerprint(*self._files)) == self._stamp:
            return
        old, new = self.table, self._reopen()[0]
        ours = [self._name, marks_column(new)]
        others = [name for name in old.places if name not in ours]
        if not old.frame[others].equals(new.frame.reindex(columns=others)):
            raise InputError("another program has changed the table's rows, so nothing more is saved. Start again.")
        for name in ours:
            before, after = (table.cells(name).map(_text) for table in (old, new))
            self._foreign.update((row, name) for row in before.index[before != after])
        self._adopt(new)
        self._base, self._changes, self._stamp = new, {}, stamp
        vars(self).pop("editor", None)

    @contextmanager
    def editing(self) -> Iterator[None]:
        """Hold the file, as it now is, for some calls of `write`."""
        with locked(self._files[1] or self.table.path) if self.table.path else nullcontext():
            self.refresh()
            yield

    def write(self, step: Changes) -> Changes:
        """Make all of these changes, here and in the file, or none. Returns those that would undo them."""
        if clashes := [row for row, name in step if name == self._name and (row, name) in self._foreign]:
            self._foreign -= set(step)
            template = "Someone else has just labelled {rows:rows}, so this was not saved."
            raise ConflictError(template, rows=clashes)
        # With a cell back at its first value, the file has its first bytes again.
        changes = {**self._changes, **step}
        for cell in step:
            if _text(step[cell]) == _text(self._base.cell(*cell)):
                del changes[cell]
        before, undoing = (self.table, self.target, self.marks), {cell: self.table.cell(*cell) for cell in step}
        is_emptied = not changes.keys() >= step.keys()
        try:
            # An answer that would make the column unreadable must not reach the file.
            self._adopt(self._base.with_cells(changes)) if is_emptied else self._advance(step)
        except InputError as error:
            self.table, self.target, self.marks = before
            raise UnwritableError("{cause}", cause=error) from None
        try:
            if self.table.path is not None:
                self.editor.save({cell: as_shown(value) for cell, value in changes.items()})
        except BaseException:
            self.table, self.target, self.marks = before
            raise
        self._changes, self._stamp = changes, fingerprint(*self._files)
        return undoing

    def _advance(self, step: Changes) -> None:
        """As `_adopt` would leave things, without reading a whole column where that is sure to find the same."""
        table = self.table.with_cells(step)
        labels, marks = (
            {row: own for (row, name), own in step.items() if name == column}
            for column in (self._name, marks_column(table))
        )
        target = with_labels(self.target, table.frame.index.get_indexer(pd.Index(labels)), list(labels.values()))
        self.target = target or self._read_target(table)
        if marks:
            self.marks = self.marks.with_cells(
                table.frame.index.get_indexer(pd.Index(marks)), pd.Series(marks, dtype=object)
            )
        self.table = table

    def _adopt(self, table: Table) -> None:
        self.target, self.marks, self.table = (
            self._read_target(table),
            Marks.of(table.cells(marks_column(table))),
            table,
        )

    def _read_target(self, table: Table) -> Target:
        is_numeric = self._settings.is_numeric
        if isinstance(self._base.cells(self._name).dtype, pd.CategoricalDtype):
            is_numeric = bool(is_numeric)
        return read_target(table.cells(self._name), table.options, is_numeric, is_firm=self._settings.is_firm)


def _text(cell: object) -> str:
    """Equal for a label as it was given and as a file gives it back."""
    return tidy(as_shown(cell)).removesuffix(".0")
