"""The XML of one sheet, for what a workbook library cannot do: change a cell and nothing else.

Loading and saving with openpyxl drops charts, and the saved result of every formula.
"""

import html
import io
import posixpath
import re
import zipfile
from pathlib import Path
from xml.etree import ElementTree

from openpyxl.utils import column_index_from_string, get_column_letter

_UNCOMPUTED = re.compile(rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f\b[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>')
_CELL = re.compile(r"<(?:\w+:)?c\b([^>]*?)(?:/>|>.*?</(?:\w+:)?c>)", re.DOTALL)
_ROW = re.compile(r'<(\w+:|)row\b([^>]*?\br="(\d+)"[^>]*?)(?:/>|>(.*?)</\1row>)', re.DOTALL)
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")

# New values by row number, then by the column's place from zero.
Values = dict[int, dict[int, str | float]]


class FormulaError(ValueError):
    """A cell that would be changed holds a formula."""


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


def first_uncomputed_cell(path: Path, title: str) -> str | None:
    """A program can write a formula without its result, and the cell would then read as empty."""
    with zipfile.ZipFile(path) as archive:
        xml = archive.read(sheet_member(archive, title))
    found = _UNCOMPUTED.search(xml) if b"<f" in xml else None
    return found[1].decode() if found else None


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
            cells = _with_cell(cells, prefix, int(number), place, value)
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
                content = _ROW.sub(row, xml).encode()
            elif member.filename.endswith("/workbook.xml") and b"fullCalcOnLoad" not in content:
                content = re.sub(rb"(<(?:\w+:)?calcPr)\b", rb'\1 fullCalcOnLoad="1"', content)
            archive.writestr(member, content)
    return result.getvalue()


def _with_cell(cells: str, prefix: str, row: int, place: int, value: str | float) -> str:
    address, style = f"{get_column_letter(place + 1)}{row}", ""
    start = end = 0
    for found in _CELL.finditer(cells):
        column = column_index_from_string(re.findall(r'\br="([A-Z]+)', found[1])[0]) - 1
        if column < place:
            start = end = found.end()
        elif column == place:
            if re.search(r"<(?:\w+:)?f\b", found[0]):
                raise FormulaError(f"Cell {address} holds a formula, which an answer would replace.")
            (start, end), style = found.span(), "".join(re.findall(r'\ss="\d+"', found[1]))
    if isinstance(value, str):
        # An inline string is never run as a formula.
        kind, inner = ' t="inlineStr"', f"<{prefix}is><{prefix}t>{html.escape(escaped(value))}</{prefix}t></{prefix}is>"
    else:
        kind, inner = "", f"<{prefix}v>{value!r}</{prefix}v>"
    return f'{cells[:start]}<{prefix}c r="{address}"{style}{kind}>{inner}</{prefix}c>{cells[end:]}'
