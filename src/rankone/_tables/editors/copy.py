"""A plain copy of a table whose own file cannot be changed safely."""

from rankone._tables.editors.base import Changes, Editor
from rankone._tables.read import read_as_typed
from rankone._tables.table import Table
from rankone._tables.write import table_bytes


class CopyEditor(Editor):
    def __init__(self, table: Table, reason: str, suffix: str) -> None:
        super().__init__(table, table.path)
        self._use_copy(reason, suffix)
        self._cells = read_as_typed(table).astype(object)

    def _content(self, changes: Changes) -> bytes:
        cells = self._cells.reindex(columns=list(self._places(changes))).astype(object)
        for (row, name), text in changes.items():
            cells.loc[row, name] = text
        return table_bytes(cells, self.path.suffix, self._table)
