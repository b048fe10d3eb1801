"""A table's file as it changes under a campaign, whose own rows stay in the order in which it first read them."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from rankone._messages import InputError
from rankone._tables.cells import as_shown
from rankone._tables.editors import open_editor
from rankone._tables.editors.base import Editor
from rankone._tables.marks import marks_column
from rankone._tables.row_keys import RowKeys, cell_text, key_columns
from rankone._tables.table import Changes, Table
from rankone._workflow.notes import Notes


def fingerprint(*paths: Path | None) -> list[bytes]:
    """The files' whole contents, which are quicker to compare than to hash."""
    return [path.read_bytes() for path in paths if path and path.is_file()]


class TableFile:
    """`reopen` reads it, and its `stamp` was taken before `table` was. Changes name rows by their first numbers."""

    def __init__(
        self, table: Table, target: str, reopen: Callable[[], tuple[Table, str]], stamp: list[bytes], notes: Notes
    ) -> None:
        assert table.path is not None
        self._first = self._table = table
        self._target, self._reopen, self._stamp, self._notes = target, reopen, stamp, notes
        self._paths, self.path = (table.path, table.options.labels), table.options.labels or table.path
        self._saved: Changes = {}
        self._seen: object = None
        self.columns = key_columns(table, target)
        self.id_column: str | None = None
        # Where each of the first rows now is, or −1.
        self.numbers = table.frame.index.to_numpy()

    @cached_property
    def keys(self) -> RowKeys:
        return RowKeys(self._first, self.columns, self.id_column)

    @cached_property
    def editor(self) -> Editor:
        editor = open_editor(self._table)
        self._notes.add(editor.notes)
        return editor

    @property
    def is_edited_in_place(self) -> bool:
        with suppress(InputError):
            return not open_editor(self._table).notes
        return False

    @property
    def n_added(self) -> int:
        return len(self._table.frame) - int((self.numbers >= 0).sum())

    def owner_file(self) -> Path | None:
        """The file by which Excel or LibreOffice says that it has the table open."""
        path = self.editor.path
        return next(
            (own for name in (f"~${path.name}", f".~lock.{path.name}#") if (own := path.with_name(name)).exists()), None
        )

    def _looks(self) -> object:
        return [(own.st_mtime_ns, own.st_size, own.st_ino) for path in self._paths if path and (own := path.stat())]

    def reload(self, *, trusts_times: bool = False) -> bool:
        """Read it again if it has changed, and say whether it had."""
        looks = self._looks()
        if (trusts_times and looks == self._seen) or (stamp := fingerprint(*self._paths)) == self._stamp:
            self._seen = looks
            return False
        old, new = self._first.frame[self.columns], self._reopen()[0]
        if lacking := [name for name in self.columns if name not in new.places]:
            raise InputError(
                "another program has removed {columns:columns}. Put that back, or start again.", columns=lacking
            )
        if old.equals(new.frame[self.columns]):
            self.numbers = old.index.to_numpy()
        else:
            keys, numbers = RowKeys(new, self.columns, self.id_column), np.r_[new.frame.index, -1]
            self.numbers = numbers[
                [-1 if (own := keys.position(self.keys[row])) is None else own for row in range(len(old))]
            ]
        self._table, self._saved, self._stamp, self._seen = new, {}, stamp, looks
        vars(self).pop("editor", None)
        return True

    def forget(self) -> None:
        """Have the next `reload` read it, changed or not."""
        self._stamp, self._seen = [], None

    def cells(self, name: str) -> pd.Series:
        """A column as it was last read, in the first order."""
        own = marks_column(self._table) if name == marks_column(self._first) else name
        return self._table.cells(own).astype(object).reindex(self.numbers).set_axis(self._first.frame.index)

    def placed(self, changes: Changes) -> Changes:
        """At the rows' present numbers. One that is gone has no change."""
        numbers = self.numbers[self._first.frame.index.get_indexer(pd.Index([row for row, _ in changes]))].tolist()
        return {
            (row, name): as_shown(own)
            for row, ((_, name), own) in zip(numbers, changes.items(), strict=True)
            if row >= 0
        }

    def prepared(self, changes: Changes) -> Callable[[], None]:
        """What saves these changes, once it is known that the file can hold them."""
        every = {**self._saved, **(placed := self.placed(changes))}
        # With a cell back at its first value, the file has its first bytes again.
        for cell, value in placed.items():
            if cell_text(value) == cell_text(self._table.cell(*cell)):
                del every[cell]
        content = self.editor.content(every)

        def save() -> None:
            self.editor.store(content)
            self._saved, self._stamp = (
                every,
                [
                    content if path == self.editor.path else old
                    for path, old in zip(filter(None, self._paths), self._stamp, strict=True)
                ],
            )

        return save
