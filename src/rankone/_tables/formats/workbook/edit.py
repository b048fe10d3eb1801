"""Change cells of an xlsx workbook in its XML. A workbook library would drop charts, and every formula's result."""

import io
import re
import zipfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from lxml import etree

from rankone._core.messages import InputError
from rankone._tables.cells import Percentage
from rankone._tables.cells.numbers import exact_number
from rankone._tables.formats.copy import CopyEditor
from rankone._tables.formats.editor import Editor, UnwritableError
from rankone._tables.formats.workbook.sheet_xml import (
    Cell,
    address,
    cell_at,
    letters,
    linked,
    members,
    parse_xml,
    range_at,
)
from rankone._tables.formats.workbook.write import sheet_text
from rankone._tables.table import Changes, Table

# These keep their own record of the cells, which a change would put out of date.
_FRAGILE = {"xl/charts/": "charts", "xl/pivotCache/": "pivot tables", "_xmlsignatures/": "a signature"}
_BEFORE_CALCULATION = ("sheets", "functionGroups", "externalReferences", "definedNames")


def workbook_editor(table: Table, original: bytes) -> Editor:
    """Make an editor for a workbook. It writes to a copy if changing the file itself could spoil something."""
    editor = WorkbookEditor(table, original)
    with zipfile.ZipFile(io.BytesIO(original)) as archive:
        _, sheet_member = members(archive, str(table.options.sheet))
        sheet = parse_xml(archive.read(sheet_member))
        names = archive.namelist()
    fragile_parts = [what for folder, what in _FRAGILE.items() if any(name.startswith(folder) for name in names)]
    if sheet.xpath("*[local-name()='sheetData']/*[not(@r) or *[not(@r) and local-name()='c']]"):
        return CopyEditor(table, original, "its cells have no addresses", ".xlsx")
    if fragile_parts:
        editor.use_copy(f"the workbook has {' and '.join(fragile_parts)}", editor.path.suffix)
    return editor


class WorkbookEditor(Editor):
    """Changes cells of one sheet.

    Other sheets, formulas and styles stay as they are, and the workbook is told to recalculate when it is opened.
    """

    def content(self, changes: Changes) -> bytes:
        return self._content(changes, range(0))

    def with_rows(self, rows: Sequence[Mapping[str, str]]) -> bytes:
        changes = self._under_last_row(rows)
        first = min(number for number, _ in changes)
        return self._content(changes, range(first, first + len(rows)))

    def _content(self, changes: Changes, new_rows: range) -> bytes:
        table = self._table
        places = self._places(changes)
        title = str(table.options.sheet)
        new_headings = {(table.header_row, places[name]): name for name in places if name not in table.places}
        values: dict[Cell, Any] = dict(new_headings)
        for (row, name), text in changes.items():
            values[row, places[name]] = _as_entered(text, table.options.decimal)
        result = io.BytesIO()
        with zipfile.ZipFile(io.BytesIO(self._original)) as source, zipfile.ZipFile(result, "w") as archive:
            book, sheet = members(source, title)
            editable = (book, sheet, *linked(source, sheet, "table").values())
            roots = {name: parse_xml(source.read(name)) for name in editable}
            before = {name: _serialised(root) for name, root in roots.items() if name != sheet}
            if new_rows:
                _add_rows(roots[sheet], new_rows)
                _lengthen_ranges(roots.values(), title, table.header_row, new_rows)
            _set_values(roots[sheet], values)
            _recalculate_on_load(roots[book])
            for heading, name in new_headings.items():
                _widen_ranges(roots.values(), title, heading, name)
            after = {name: _serialised(root) for name, root in roots.items()}
            # A member whose XML has not changed keeps its very bytes.
            changed = {name: content for name, content in after.items() if content != before.get(name)}
            for member in source.infolist():
                content = changed[member.filename] if member.filename in changed else source.read(member)
                archive.writestr(member, content)
        return result.getvalue()


def _serialised(root: Any) -> bytes:
    return etree.tostring(root, encoding="UTF-8", xml_declaration=True, standalone=True)


def _as_entered(text: str, decimal: str | None) -> str | float:
    """Give what a spreadsheet would store for this text, where that loses nothing."""
    number = exact_number(text.removesuffix("%"), decimal)
    if number is None:
        return {"TRUE": True, "FALSE": False}.get(text, text)
    return Percentage(number / 100) if text.endswith("%") else number


def _recalculate_on_load(book: Any) -> None:
    """Tell a spreadsheet to work out every formula again when it opens the workbook."""
    settings = book.find("{*}calcPr")
    if settings is None:
        # The order of a workbook's parts is fixed.
        earlier = [part for name in _BEFORE_CALCULATION for part in book.iterfind(f"{{*}}{name}")]
        settings = book.makeelement(re.sub("workbook$", "calcPr", book.tag))
        earlier[-1].addnext(settings)
    # Libraries that save no results spell it "1". The other spelling tells the reader that these results are real.
    if settings.get("fullCalcOnLoad") != "1":
        settings.set("fullCalcOnLoad", "true")


def _widen_ranges(roots: Iterable[Any], title: str, heading: Cell, name: str) -> None:
    """Take a new column into any Table or filter beside it. Left outside, it would not be sorted with its rows."""

    heading_row, heading_column = heading

    def widened(text: str) -> str:
        top, _, bottom, right = range_at(text.rpartition("!")[2])
        is_beside = right == heading_column - 1 and heading_row <= top <= heading_row + 1
        if not is_beside or bottom <= top:
            return text
        return re.sub(r"[A-Z]+(\$?\d+)$", rf"{letters(heading_column)}\1", text)

    for element in _change_ranges(roots, title, widened):
        for columns in element.iterfind("{*}tableColumns"):
            number = 1 + max(int(column.get("id")) for column in columns)
            etree.SubElement(columns, columns[0].tag, id=str(number), name=sheet_text(name))
            columns.set("count", str(len(columns)))


def _add_rows(sheet: Any, numbers: range) -> None:
    """Make sure that a sheet has these rows, and refuse any that holds something, such as a total."""
    data = sheet.find("{*}sheetData")
    rows = {int(row.get("r")): row for row in data.iterfind("{*}row")}
    for number in numbers:
        if number not in rows:
            rows[number] = data.makeelement(re.sub("sheetData$", "row", data.tag), r=str(number))
            data.insert(sorted(rows).index(number), rows[number])
        elif any(text.strip() for text in rows[number].itertext()):
            raise InputError("{row:row} is in the way of the new runs. Move it to another sheet.", row=number)
    for dimension in sheet.iterfind("{*}dimension"):
        top, left, bottom, right = range_at(dimension.get("ref"))
        dimension.set("ref", f"{address(top, left)}:{address(max(bottom, numbers[-1]), right)}")


def _lengthen_ranges(roots: Iterable[Any], title: str, header_row: int, numbers: range) -> None:
    """Take new rows into any Table or filter that ends among them, or just above."""

    def lengthened(text: str) -> str:
        top, _, bottom, _ = range_at(text.rpartition("!")[2])
        is_above = header_row <= top <= header_row + 1 and numbers[0] - 1 <= bottom < numbers[-1]
        return re.sub(r"\d+$", str(numbers[-1]), text) if is_above and ":" in text else text

    _change_ranges(roots, title, lengthened)


def _change_ranges(roots: Iterable[Any], title: str, changed: Callable[[str], str]) -> list[Any]:
    """Change the range of each Table and filter of the sheet with this title. List the elements that now differ."""
    elements = []
    for root in roots:
        for element in root.iter("{*}table", "{*}autoFilter", "{*}sortState"):
            if (new := changed(element.get("ref"))) != element.get("ref"):
                element.set("ref", new)
                elements.append(element)
        for element in root.iterfind("{*}definedNames/*[@name='_xlnm._FilterDatabase']"):
            sheet, _, cells = (element.text or "").rpartition("!")
            if sheet.strip("'").replace("''", "'") == title and re.fullmatch(r"[$A-Z]+\d+:[$A-Z]+\d+", cells):
                element.text = changed(element.text)
    return elements


def _set_values(sheet: Any, values: dict[Cell, Any]) -> None:
    """Put values in a sheet's cells. Refuse a cell that holds a formula, or that a merge hides."""
    rows = {int(row.get("r")): row for row in sheet.iterfind("{*}sheetData/{*}row")}
    merges = [range_at(merge.get("ref")) for merge in sheet.iterfind("{*}mergeCells/*")]
    for (number, place), value in values.items():
        for top, left, bottom, right in merges:
            if top <= number <= bottom and left <= place <= right and (top, left) != (number, place):
                side = "above" if place == left else "beside"
                raise UnwritableError(
                    "Cell {cell} is merged with the one {side} it.", cell=address(number, place), side=side
                )
        cell = _cell(rows[number], place)
        if cell.find("{*}f") is not None:
            raise UnwritableError("Cell {cell} holds a formula, which an answer would replace.", cell=cell.get("r"))
        if isinstance(value, Percentage):
            # It takes the style of the column's first number, or else stays text.
            style = _first_number_style(sheet, place)
            if style is None:
                value = str(value)
            else:
                cell.set("s", style)
        _fill(cell, value)
    for dimension in sheet.iterfind("{*}dimension"):
        top, left, bottom, right = range_at(dimension.get("ref"))
        right = max([right, *(place for _, place in values)])
        dimension.set("ref", f"{address(top, left)}:{address(bottom, right)}")


def _first_number_style(sheet: Any, place: int) -> str | None:
    """Give the style of the first number in a column that has a style."""
    for cell in sheet.iterfind(".//{*}c[@s][{*}v]"):
        if cell.get("t", "n") == "n" and cell_at(cell.get("r"))[1] == place:
            return str(cell.get("s"))
    return None


def _cell(row: Any, place: int) -> Any:
    """Find a row's cell, which is made if it is not there."""
    cells = {cell_at(cell.get("r"))[1]: cell for cell in row.iterfind("{*}c")}
    if place not in cells:
        cells[place] = row.makeelement(re.sub("row$", "c", row.tag), r=address(int(row.get("r")), place))
        row.insert(sorted(cells).index(place), cells[place])
        row.attrib.pop("spans", None)
    return cells[place]


def _fill(cell: Any, value: str | float) -> None:
    """Replace what a cell holds. It keeps its address, `r`, and its style, `s`."""
    namespace = cell.tag.removesuffix("c")
    kept = {name: cell.get(name) for name in ("r", "s") if name in cell.attrib}
    cell.clear(keep_tail=True)
    if value == "":
        cell.attrib.update(kept)
    elif isinstance(value, str):
        # An inline string is never run as a formula.
        cell.attrib.update(kept | {"t": "inlineStr"})
        etree.SubElement(etree.SubElement(cell, f"{namespace}is"), f"{namespace}t").text = sheet_text(value)
    else:
        cell.attrib.update(kept | {"t": "b" if isinstance(value, bool) else "n"})
        # Adding 0 turns True and False into 1 and 0.
        etree.SubElement(cell, f"{namespace}v").text = repr(value + 0)
