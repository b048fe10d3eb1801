"""Change cells of an xlsx workbook. Its other sheets, formulas and styles stay as they are."""

import zipfile
from collections import defaultdict

from rankone._tables import sheet_xml
from rankone._tables.cells import exact_number
from rankone._tables.editors.base import COPY_MARK, Changes, Editor, UnwritableError
from rankone._tables.editors.copy import CopyEditor
from rankone._tables.table import Table

# These keep their own record of the cells, which a change would put out of date.
_FRAGILE = {"xl/charts/": "charts", "xl/pivotCache/": "pivot tables", "_xmlsignatures/": "a signature"}


def workbook_editor(table: Table) -> Editor:
    if sheet_xml.has_addresses(table.path.read_bytes(), str(table.options.sheet)):
        return WorkbookEditor(table)
    return CopyEditor(table, "its cells have no addresses", ".xlsx")


class WorkbookEditor(Editor):
    def __init__(self, table: Table) -> None:
        super().__init__(table, table.path)
        with zipfile.ZipFile(table.path) as archive:
            held = [what for start, what in _FRAGILE.items() if any(n.startswith(start) for n in archive.namelist())]
        if held and not table.path.stem.endswith(COPY_MARK):
            self._use_copy(f"the workbook has {' and '.join(held)}", table.path.suffix)

    def _content(self, changes: Changes) -> bytes:
        table, places = self._table, self._places(changes)
        values: sheet_xml.Values = defaultdict(dict)
        for name in places.keys() - table.places.keys():
            values[table.header_row][places[name]] = name
        for (row, name), text in changes.items():
            values[row][places[name]] = _as_entered(text, table.options.decimal)
        try:
            return sheet_xml.with_values(self._original, str(table.options.sheet), values)
        except sheet_xml.FixedCellError as error:
            raise UnwritableError(str(error)) from None


def _as_entered(text: str, decimal: str | None) -> str | float:
    """What a spreadsheet would store for this text, where that loses nothing."""
    number = exact_number(text.removesuffix("%"), decimal)
    if number is None:
        return {"TRUE": True, "FALSE": False}.get(text, text)
    return sheet_xml.Percentage(number / 100) if text.endswith("%") else number
