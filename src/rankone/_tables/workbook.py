"""One sheet of an xlsx workbook."""

import datetime
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl
import pandas as pd
from openpyxl.utils.escape import unescape

from rankone._tables.sheet_xml import Layout, Percentage
from rankone._tables.table import (
    HEAD_ROWS,
    ReadOptions,
    Table,
    assemble,
    empty_rows,
    find_columns,
    header_position,
    list_of,
)

MAX_UNPACKED_BYTES = 2**30
MAX_CELLS = 50_000_000
# What the zip, the XML parser and openpyxl raise.
_DAMAGE = zipfile.BadZipFile, zlib.error, OSError, RuntimeError, EOFError, LookupError, SyntaxError, TypeError


def read_workbook(
    path: Path, options: ReadOptions, expected: Sequence[str], text_columns: Sequence[str] | None
) -> Table:
    with _opened(path) as book:
        sheet = _choose_sheet(book, options.sheet, expected)
        rows = list(_rows(sheet))
        notes = [f"Reading the sheet {sheet.title!r}."] * (options.sheet is None and len(book.sheetnames) > 1)
        layout = Layout.of(path, sheet.title)
    if layout.uncomputed:
        raise ValueError(
            f"cell {layout.uncomputed} holds a formula with no saved result. "
            "Open the workbook in a spreadsheet and save it."
        )
    head = [["" if cell is None else cell for cell in row] for row in rows[:HEAD_ROWS]]
    position = header_position(head, expected)
    header, width = head[position], max(map(len, rows))
    rows = [row + [None] * (width - len(row)) for row in rows]
    for column, first, last in layout.merges:
        for row in rows[first:last] if first > position + 1 and column < width else []:
            row[column] = rows[first - 1][column]
    # A column that has such a formula in every row is data.
    if len(layout.total_rows) < (len(rows) - position) / 3:
        for number in sorted(row for row in layout.total_rows if position + 1 < row <= len(rows)):
            rows[number - 1] = [None] * width
            notes.append(f"Row {number} sums up the others, and is not read.")
    body = pd.DataFrame(rows[position + 1 :], columns=range(width), dtype=object)
    if text_columns is not None:
        as_text = {header.index(name) for name in find_columns(header, text_columns) if name is not None}
        body = pd.DataFrame({place: _as_read(cells, as_text=place in as_text) for place, cells in body.items()})
    table = assemble(path, header, position + 1, body, replace(options, sheet=sheet.title), empty_rows(body))
    return replace(table, form="workbook", notes=notes + table.notes)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    with path.open("rb") as stream:
        try:
            with zipfile.ZipFile(stream) as archive:
                size = sum(member.file_size for member in archive.infolist())
            if size > MAX_UNPACKED_BYTES:
                raise ValueError(
                    f"the workbook unpacks to {size / 2**20:,.0f} MB; the limit is {MAX_UNPACKED_BYTES >> 20:,} MB. "
                    "Save the sheet as CSV."
                )
            # The warnings are about styles and extensions, which are not read.
            with (
                warnings.catch_warnings(action="ignore"),
                closing(openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)) as book,
            ):
                yield book
        except _DAMAGE:
            raise ValueError(
                "this is not an xlsx workbook, or it is damaged or has a password. Save it again as xlsx or CSV."
            ) from None


def _choose_sheet(book: Any, asked: str | None, expected: Sequence[str]) -> Any:
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    if asked is not None:
        if (title := find_columns(sheets, [asked])[0]) is None:
            raise ValueError(f"there is no sheet {asked!r} for --sheet. The sheets are {list_of(list(sheets), 20)}.")
        return sheets[title]
    heads = {
        title: [cell for row in islice(_rows(sheet), HEAD_ROWS) for cell in row if cell is not None]
        for title, sheet in sheets.items()
        if sheet.sheet_state == "visible"
    }
    filled = [title for title, cells in heads.items() if cells]
    if not filled:
        raise ValueError("the file is empty.")
    fitting = [title for title in filled if None not in find_columns(set(heads[title]), expected)] or filled
    if len(fitting) > 1:
        raise ValueError(f"the table could be in the sheets {list_of(fitting, 20)}. Name one with --sheet.")
    return sheets[fitting[0]]


def _rows(sheet: Any) -> Iterator[list[Any]]:
    # The size that a sheet declares is often wrong.
    sheet.reset_dimensions()
    width = 0
    for number, cells in enumerate(sheet.iter_rows(), 1):
        row = [_value(cell) for cell in cells]
        while row and row[-1] is None:
            row.pop()
        width = max(width, len(row))
        if row and number * width > MAX_CELLS:
            raise ValueError(
                f"the sheet {sheet.title!r} reaches row {number:,} and column {width:,}; the limit is "
                f"{MAX_CELLS:,} cells. Delete stray cells, or save it as CSV."
            )
        yield row


def _value(cell: Any) -> Any:
    value = cell.value
    if type(value) in (float, int):
        return Percentage(value) if cell.number_format.endswith("%") else value
    if isinstance(value, str):
        return unescape(value) if value.strip() else None
    return value.date() if isinstance(value, datetime.datetime) and value.time() == datetime.time() else value


def _as_read(cells: pd.Series, *, as_text: bool) -> pd.Series:
    """Numbers, dates or text. Durations are days, and a truth value is the word that the sheet shows."""

    def plain(cell: Any) -> Any:
        if isinstance(cell, bool | datetime.time):
            return str(cell).upper()
        if isinstance(cell, Percentage) and as_text:
            return f"{100 * cell:.15g}%"
        return cell.total_seconds() / 86_400 if isinstance(cell, datetime.timedelta) else cell

    cells = pd.Series([plain(cell) for cell in cells], dtype=object)
    numbers = pd.api.types.infer_dtype(cells) in ("integer", "floating", "mixed-integer-float", "empty")
    return cells.astype(float) if numbers and not as_text else cells
