"""The choices that a workbook's dropdown offers in a column."""

import re
import zipfile

from python_calamine import CalamineWorkbook

from rankone._tables.cells import cell_text
from rankone._tables.formats.workbook.read import grid_of
from rankone._tables.formats.workbook.sheet_xml import members, parse_xml, range_at
from rankone._tables.table import Table

_RANGE = re.compile(r"(?:'?(.+?)'?!)?(\$?[A-Z]+\$?\d+(?::\$?[A-Z]+\$?\d+)?)")


def dropdown(table: Table, column: str) -> list[str]:
    """List the choices of a column's dropdown, from a typed list, a range or a named range.

    A list that a formula makes gives none.
    """
    if table.form != "workbook" or table.path is None or column not in table.places:
        return []
    with zipfile.ZipFile(table.path) as archive:
        book, sheet = (parse_xml(archive.read(name)) for name in members(archive, str(table.options.sheet)))
    for rule in sheet.iterfind(".//{*}dataValidation[@type='list']"):
        # A rule that looks at another sheet keeps both of these in elements of their own.
        areas = rule.get("sqref") or rule.findtext("{*}sqref", "")
        formula = "".join(rule.find("{*}formula1").itertext())
        spans = (range_at(re.sub(r"^([A-Z]+):([A-Z]+)$", r"\g<1>1:\g<2>1048576", area)) for area in areas.split())
        if not any(
            left <= table.places[column] <= right and bottom > table.header_row for _, left, bottom, right in spans
        ):
            continue
        named = {definition.get("name"): definition.text for definition in book.iterfind("{*}definedNames/*")}
        if (formula := named.get(formula.strip("="), formula.strip())).startswith('"'):
            return list(filter(None, map(cell_text, formula[1:-1].replace('""', '"').split(","))))
        if found := _RANGE.fullmatch(formula.removeprefix("=")):
            top, left, bottom, right = range_at(found[2].replace("$", ""))
            with CalamineWorkbook.from_path(table.path) as workbook:
                title = (found[1] or str(table.options.sheet)).replace("''", "'")
                rows = grid_of(workbook, title)[top - 1 : bottom]
            return list(filter(None, (cell_text(cell) for row in rows for cell in row[left : right + 1])))
    return []
