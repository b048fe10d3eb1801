"""One sheet of an xlsx workbook."""

import re
import zipfile
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from rankone._core.messages import InputError, Note, OptionError, list_of
from rankone._tables.cells import Percentage, Truth
from rankone._tables.formats.workbook.sheet_xml import SheetFacts, address
from rankone._tables.layout import HEAD_ROWS, lay_out
from rankone._tables.notes import RowSkipped, SheetChosen
from rankone._tables.options import ReadOptions
from rankone._tables.table import Table, find_columns

MAX_UNPACKED_BYTES = 2**30
MAX_CELLS = 50_000_000
# A sheet is read as a full grid, so one with this many empty cells for each that it has is refused.
SPARSEST = 50
_SURROGATES = re.compile(r"_x(D[89AB][\dA-F][\dA-F])__x(D[C-F][\dA-F][\dA-F])_", re.IGNORECASE)
# What the zip and the two parsers raise.
_DAMAGE = CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, LookupError, SyntaxError, TypeError

Rows = list[list[Any]]


def read_workbook(path: Path, options: ReadOptions, expected: Sequence[str]) -> Table:
    """Read the sheet that the options name, or else the one that has the `expected` columns."""
    with path.open("rb") as stream:
        try:
            with zipfile.ZipFile(stream) as archive:
                _refuse_too_large(archive)
                book = CalamineWorkbook.from_object(path)
                sheets = {title: _read_sheet(archive, book, title) for title in _candidates(book, options.sheet)}
        except (*_DAMAGE, OSError):
            raise InputError(
                "this is not an xlsx workbook, or it is damaged or has a password. Save it again as xlsx or CSV."
            ) from None
    title = _choose({title: rows for title, (rows, _) in sheets.items()}, expected)
    rows, facts = sheets[title]
    notes: list[Note] = [SheetChosen(title)] if options.sheet is None and len(book.sheet_names) > 1 else []
    if facts.uncomputed:
        template = "cell {cell} holds a formula with no saved result. Open the workbook in a spreadsheet and save it."
        raise InputError(template, cell=address(*facts.uncomputed))
    records = pd.DataFrame(rows, dtype=object)
    table = lay_out(path, records, replace(options, sheet=title), expected)
    frame = table.frame.copy()
    names = {place: name for name, place in table.places.items()}
    # A cell that is merged down a column gives its value to each of those rows.
    for first, column, last, _ in facts.merges:
        if first in frame.index and column in names:
            frame.loc[first:last, names[column]] = rows[first - 1][column]
    # A column that has such a formula in every row is data.
    totals = sorted(facts.total_rows & set(frame.index)) if not options.all_rows else []
    if len(totals) < len(frame) / 3:
        frame = frame.drop(totals)
        notes += [RowSkipped(number, "sums up the others") for number in totals]
    computed = [name for name, place in table.places.items() if facts.formula_counts[place] > len(frame) / 2]
    return replace(table, frame=frame, notes=notes + table.notes, computed=computed)


def _refuse_too_large(archive: zipfile.ZipFile) -> None:
    size = sum(member.file_size for member in archive.infolist())
    if size > MAX_UNPACKED_BYTES:
        raise InputError(
            f"the workbook unpacks to {size >> 20:,} MB; the limit is {MAX_UNPACKED_BYTES >> 20:,} MB. "
            "Save the sheet as CSV."
        )


def sheet_titles(path: Path) -> list[str]:
    """List a workbook's sheets. A file that cannot be read has none."""
    with suppress(*_DAMAGE, OSError), CalamineWorkbook.from_path(path) as book:
        return book.sheet_names
    return []


def grid_of(book: CalamineWorkbook, title: str) -> Rows:
    """Return every cell of a sheet, row by row from A1."""
    return book.get_sheet_by_name(title, load_merged_cells=False).to_python(skip_empty_area=False)


def _candidates(book: CalamineWorkbook, asked: str | None) -> list[str]:
    """List the sheets that may hold the table: the one that was asked for, or else all the visible ones."""
    sheets = {sheet.name: sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet}
    if asked is None:
        return [title for title, sheet in sheets.items() if sheet.visible == SheetVisibleEnum.Visible]
    title = find_columns(sheets, [asked])[0]
    if title is None:
        template = "there is no sheet {name!r} for {option}. The sheets are {sheets}."
        raise OptionError("sheet", template, name=asked, sheets=list_of(list(sheets), 20))
    return [title]


def _choose(sheets: dict[str, Rows], expected: Sequence[str]) -> str:
    """Name the only sheet that has the expected columns, or else the only one that is not empty."""
    heads = {title: {cell for row in rows[:HEAD_ROWS] for cell in row} - {None} for title, rows in sheets.items()}
    filled = [title for title, cells in heads.items() if cells]
    if not filled:
        raise InputError("the file is empty.")
    fitting = [title for title in filled if None not in find_columns(heads[title], expected)] or filled
    if len(fitting) > 1:
        raise InputError(
            "the table could be in the sheets {sheets}. Name one with {sheet=}.", sheets=list_of(fitting, 20)
        )
    return fitting[0]


def _read_sheet(archive: zipfile.ZipFile, book: CalamineWorkbook, title: str) -> tuple[Rows, SheetFacts]:
    """Read a sheet's cells, with its errors and percentages, and the facts in its XML."""
    facts = SheetFacts.of(archive, title)
    if facts.n_rows * facts.width > min(MAX_CELLS, max(1_000_000, SPARSEST * facts.n_cells)):
        raise InputError(
            f"the sheet {{sheet!r}} reaches row {facts.n_rows:,} and column {facts.width:,}; the limit is "
            f"{MAX_CELLS:,} cells, not nearly all empty. Delete stray cells, or save it as CSV.",
            sheet=title,
        )
    rows = [[_value(cell) for cell in row] for row in grid_of(book, title)]
    for (number, place), error in facts.errors.items():
        rows[number - 1][place] = error
    for number, place in facts.percentages:
        value = rows[number - 1][place]
        if type(value) in (int, float):
            rows[number - 1][place] = Percentage(value)
    return rows, facts


def _value(cell: Any) -> Any:
    """Tidy a cell as the library gave it: a whole number becomes an int, and blank text becomes None."""
    if type(cell) is float:
        return int(cell) if cell.is_integer() and abs(cell) < 1e15 else cell
    if type(cell) is str:
        # Some programs spell an emoji in two halves, which the library leaves as they are.
        text = _SURROGATES.sub(lambda halves: bytes.fromhex(halves[1] + halves[2]).decode("utf-16-be"), cell)
        return text if text.strip() else None
    return Truth(str(cell).upper()) if type(cell) is bool else cell
