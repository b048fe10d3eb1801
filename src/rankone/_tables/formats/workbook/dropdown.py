"""The choices that a workbook's dropdown offers in a column."""

import re
import zipfile
from pathlib import Path
from typing import Any

from python_calamine import CalamineWorkbook

from rankone._tables.cells import cell_text
from rankone._tables.formats.workbook.read import grid_of
from rankone._tables.formats.workbook.sheet_xml import Range, members, parse_xml, range_at
from rankone._tables.table import Table

_RANGE = re.compile(r"(?:'?(?P<sheet>.+?)'?!)?(?P<area>[A-Z]+\d+(?::[A-Z]+\d+)?|[A-Z]+:[A-Z]+)")


def dropdown(table: Table, column: str) -> list[str]:
    """List the choices of a column's dropdown, from a typed list, a range or a named range.

    A list that a formula makes, or that is in another workbook or a deleted sheet, gives none.
    """
    if table.form != "workbook" or table.path is None or column not in table.places:
        return []
    title = str(table.options.sheet)
    with zipfile.ZipFile(table.path) as archive:
        book, sheet = (parse_xml(archive.read(name)) for name in members(archive, title))
    for rule in sheet.iterfind(".//{*}dataValidation[@type='list']"):
        # A rule that looks at another sheet keeps its areas in an element of their own.
        areas = map(_span, (rule.get("sqref") or rule.findtext("{*}sqref", "")).split())
        place = table.places[column]
        if any(left <= place <= right and bottom > table.header_row for _, left, bottom, right in areas):
            formula = "".join(text for part in rule.iterfind("{*}formula1") for text in part.itertext())
            return _choices(table.path, title, _resolved(book, title, formula.strip().removeprefix("=")))
    return []


def _span(area: str) -> Range:
    return range_at(re.sub(r"^([A-Z]+):([A-Z]+)$", r"\g<1>1:\g<2>1048576", area))


def _resolved(book: Any, title: str, formula: str) -> str:
    """Replace a name with what it stands for on this sheet. The sheet's own name comes before the workbook's."""
    titles = [sheet.get("name") for sheet in book.iterfind("{*}sheets/{*}sheet")]
    by_scope = {
        definition.get("localSheetId"): definition.text or ""
        for definition in book.iterfind("{*}definedNames/*")
        if definition.get("name", "").casefold() == formula.casefold()
    }
    return str(by_scope.get(str(titles.index(title)), by_scope.get(None, formula)))


def _choices(path: Path, title: str, formula: str) -> list[str]:
    if formula.startswith('"'):
        return list(filter(None, map(cell_text, formula[1:-1].replace('""', '"').split(","))))
    found = _RANGE.fullmatch(re.sub(r"\$(?=[^!]*$)", "", formula))
    if found is None:
        return []
    title = (found["sheet"] or title).replace("''", "'")
    top, left, bottom, right = _span(found["area"])
    with CalamineWorkbook.from_path(path) as workbook:
        rows = grid_of(workbook, title)[top - 1 : bottom] if title in workbook.sheet_names else []
    return list(dict.fromkeys(filter(None, (cell_text(cell) for row in rows for cell in row[left : right + 1]))))
