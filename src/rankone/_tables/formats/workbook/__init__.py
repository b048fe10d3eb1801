"""xlsx workbooks. The code for them loads on first use, since its libraries are slow to import."""

import pandas as pd

from rankone._tables.formats.base import Format, Source
from rankone._tables.formats.editor import Editor
from rankone._tables.table import WORKBOOK_SUFFIXES, Table
from rankone._tables.write import with_types


class Workbook(Format):
    suffixes = WORKBOOK_SUFFIXES
    written_suffixes = (".xlsx",)
    holds_types = True

    def read(self, source: Source) -> Table:
        from rankone._tables.formats.workbook.read import read_workbook

        return read_workbook(source.path, source.options, source.expected)

    def editor(self, table: Table, original: bytes) -> Editor:
        from rankone._tables.formats.workbook.edit import workbook_editor

        return workbook_editor(table, original)

    def to_bytes(self, frame: pd.DataFrame, suffix: str, like: Table) -> bytes:
        from rankone._tables.formats.workbook.write import workbook_bytes

        return workbook_bytes(with_types(frame, like))


WORKBOOK = Workbook()
