"""The XML of one sheet, for what a workbook library cannot do: change a cell and nothing else.

Loading and saving with openpyxl drops charts, and the saved result of every formula.
"""

import html
import io
import posixpath
import re
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from xml.etree import ElementTree

from openpyxl.utils import column_index_from_string, get_column_letter

_FORMULA = re.compile(rb'<c r="([A-Z]+)(\d+)"([^>]*)><f\b[^>]*?(?:/>|>([^<]*)</f>)(?:<v>([^<]*)</v>)?')
_TOTAL = rb"SUBTOTAL\(|(?:SUM|AVERAGE|COUNTA?)\(\$?%s\$?\d+:\$?%s\$?\d+\)$"
_CELL = re.compile(r"<(?:\w+:)?c\b([^>]*?)(?:/>|>.*?</(?:\w+:)?c>)", re.DOTALL)
_ROW = re.compile(r'<(\w+:|)row\b([^>]*?\br="(\d+)"[^>]*?)(?:/>|>(.*?)</\1row>)', re.DOTALL)
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")

# New values by row number, then by the column's place from zero.
Values = dict[int, dict[int, str | float]]


class Percentage(float):
    """A number that the sheet shows as a percentage."""


class FixedCellError(ValueError):
    """A cell cannot take a value."""


def sheet_member(archive: zipfile.ZipFile, title: str) -> str:
    """The name, in the archive, of the sheet with this title."""
    package = ElementTree.fromstring(archive.read("_rels/.rels"))
    book = next(link.attrib["Target"] for link in package if link.attrib["Type"].endswith("/officeDocument"))
    folder, name = posixpath.split(book.lstrip("/"))
    sheets = ElementTree.fromstring(archive.read(book.lstrip("/"))).iterfind("{*}sheets/{*}sheet")
    sheet = next(sheet for sheet in sheets if sheet.get("name") == title)
    key = next(value for attribute, value in sheet.items() if attribute.endswith("}id"))
    links = ElementTree.fromstring(archive.read(posixpath.join(folder, "_rels", f"{name}.rels")))
    target = next(link.attrib["Target"] for link in links if link.get("Id") == key)
    return posixpath.normpath(posixpath.join(folder, target)).lstrip("/")


@dataclass(frozen=True)
class Layout:
    """What a sheet says beyond its values.

    `uncomputed` is a cell whose formula was written by a program, without its result. `merges` are
    (column, first row, last row), and `total_rows` have formulas that sum up their own columns.
    """

    uncomputed: str | None
    merges: list[tuple[int, int, int]]
    total_rows: set[int]

    @classmethod
    def of(cls, path: Path, title: str) -> Self:
        with zipfile.ZipFile(path) as archive:
            xml = archive.read(sheet_member(archive, title))
            is_stale = any(
                b"fullCalcOnLoad" in archive.read(n) for n in archive.namelist() if n.endswith("/workbook.xml")
            )
        formulas = _FORMULA.findall(xml) if b"<f" in xml else []
        uncomputed = [
            column + row
            for column, row, attributes, _, result in formulas
            if not result and b't="str"' not in attributes
        ]
        # Some programs write 0 for every result, and ask for the workbook to be recalculated.
        if is_stale and len(formulas) > 2 and all(result == b"0" for *_, result in formulas):
            uncomputed = [formulas[0][0] + formulas[0][1]]
        totals = {int(row) for column, row, _, text, _ in formulas if re.match(_TOTAL % (column, column), text)}
        return cls(uncomputed[0].decode() if uncomputed else None, _merges(xml), totals)


def _merges(xml: bytes) -> list[tuple[int, int, int]]:
    found = re.findall(rb'mergeCell ref="([A-Z]+)(\d+):[A-Z]+(\d+)"', xml)
    return [(column_index_from_string(column.decode()) - 1, int(first), int(last)) for column, first, last in found]


def has_addresses(workbook: bytes, title: str) -> bool:
    """Rows and cells may leave out their addresses, and then cannot be found."""
    with zipfile.ZipFile(io.BytesIO(workbook)) as archive:
        xml = archive.read(sheet_member(archive, title))
    return b"sheetData" in xml and not re.search(rb'<(?:\w+:)?(?:row|c)(?=[\s/>])(?![^>]*\br=")', xml)


def escaped(text: str) -> str:
    """Text with the characters that XML forbids spelled as a workbook spells them."""
    return _NOT_IN_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def with_values(workbook: bytes, title: str, values: Values) -> bytes:
    """The workbook with these cells set, and told to recalculate when it is opened."""

    def row(found: re.Match[str]) -> str:
        prefix, attributes, number, cells = found.groups("")
        if int(number) not in values:
            return found[0]
        for place, value in values[int(number)].items():
            if any(place == column and first < int(number) <= last for column, first, last in merges):
                raise FixedCellError(f"Cell {get_column_letter(place + 1)}{number} is merged with the one above it.")
            style = _number_style(xml, place) if isinstance(value, Percentage) else ""
            cells = _with_cell(cells, prefix, int(number), place, value, style)
        attributes = re.sub(r'\sspans="[^"]*"', "", attributes)
        return f"<{prefix}row{attributes}>{cells}</{prefix}row>"

    def dimension(found: re.Match[str]) -> str:
        widest = max([column_index_from_string(found[2]), *(max(cells) + 1 for cells in values.values())])
        return found[1] + get_column_letter(widest)

    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(workbook)) as source, zipfile.ZipFile(result, "w") as archive:
        name = sheet_member(source, title)
        for member in source.infolist():
            content = source.read(member)
            if member.filename == name:
                xml = re.sub(r'(dimension ref="\w+:)([A-Z]+)', dimension, content.decode(), count=1)
                merges = _merges(content)
                content = _ROW.sub(row, xml).encode()
            elif member.filename.endswith("/workbook.xml") and b"fullCalcOnLoad" not in content:
                content = re.sub(rb"(<(?:\w+:)?calcPr)\b", rb'\1 fullCalcOnLoad="1"', content)
            archive.writestr(member, content)
    return result.getvalue()


def _number_style(xml: str, place: int) -> str:
    """That of the column's first number."""
    found = re.search(rf'c r="{get_column_letter(place + 1)}\d+"( s="\d+")(?: t="n")?><(?:\w+:)?[vf]\b', xml)
    return found[1] if found else ""


def _with_cell(cells: str, prefix: str, row: int, place: int, value: str | float, style: str) -> str:
    address = f"{get_column_letter(place + 1)}{row}"
    start = end = 0
    for found in _CELL.finditer(cells):
        column = column_index_from_string(re.findall(r'\br="([A-Z]+)', found[1])[0]) - 1
        if column < place:
            start = end = found.end()
        elif column == place:
            if re.search(r"<(?:\w+:)?f\b", found[0]):
                raise FixedCellError(f"Cell {address} holds a formula, which an answer would replace.")
            (start, end), style = found.span(), style or "".join(re.findall(r'\ss="\d+"', found[1]))
    if isinstance(value, str):
        # An inline string is never run as a formula.
        kind, inner = ' t="inlineStr"', f"<{prefix}is><{prefix}t>{html.escape(escaped(value))}</{prefix}t></{prefix}is>"
    elif isinstance(value, Percentage) and not style:
        return _with_cell(cells, prefix, row, place, f"{100 * value:.15g}%", style)
    else:
        kind, inner = ' t="b"' * isinstance(value, bool), f"<{prefix}v>{value + 0!r}</{prefix}v>"
    return f'{cells[:start]}<{prefix}c r="{address}"{style}{kind}>{inner}</{prefix}c>{cells[end:]}'
