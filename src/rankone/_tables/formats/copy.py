"""A plain copy of a table whose own file cannot be changed safely."""

from rankone._tables.formats.editor import Editor
from rankone._tables.table import Changes, Table
from rankone._tables.write import table_bytes


class CopyEditor(Editor):
    def __init__(self, table: Table, original: bytes, reason: str, suffix: str) -> None:
        super().__init__(table, original)
        self.use_copy(reason, suffix, even_of_a_copy=True)

    def content(self, changes: Changes) -> bytes:
        return table_bytes(self._table.with_cells(changes).frame, self.path.suffix, self._table)
