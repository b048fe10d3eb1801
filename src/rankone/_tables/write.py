"""Write a new table that a spreadsheet can open."""

import datetime
import io
import math
import re
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from rankone._files import replacing
from rankone._messages import InputError
from rankone._tables.cells import Truth
from rankone._tables.json_lines import json_lines_bytes
from rankone._tables.numbers import exact_number, read_number
from rankone._tables.parquet import open_parquet, take_rows, with_columns
from rankone._tables.ris import ris_bytes
from rankone._tables.statistical import STATISTICAL_SUFFIXES
from rankone._tables.table import FIRST_ROW, JSON_LINES_SUFFIXES, PARQUET_SUFFIXES, Table

_SHEET_LIMITS = (1_048_575, 16_384, 32_767)
_NOT_WRITTEN = (
    ".xlsm",
    ".xls",
    ".xlsb",
    ".ods",
    ".numbers",
    ".arff",
    ".json",
    ".feather",
    ".gz",
    ".zip",
    *STATISTICAL_SUFFIXES,
)
_FORMULA = re.compile(r"\0(?![-+][0-9]+(?:[.,][0-9]+)?(?:[eE][-+]?[0-9]{1,2})?\0)\s*[=+\-@]")
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def as_text_cell(value: object) -> object:
    """Guard text that a spreadsheet would run as a formula. Reading the table drops the guard."""
    if not isinstance(value, str) or len(value) < 2 or not value.lstrip().startswith(("=", "+", "-", "@")):
        return value
    point, comma, _ = read_number(value)
    return f"'{value}" if math.isnan(point) and math.isnan(comma) and value.strip("-+") else value


def sheet_text(text: str) -> str:
    """Text with the characters that XML forbids spelled as a workbook spells them."""
    return _NOT_IN_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def csv_text(frame: pd.DataFrame, *, sep: str = ",", decimal: str = ".", header: bool = True) -> str:
    """What `DataFrame.to_csv` gives, several times sooner, with formulas guarded."""
    names = [_fields(pd.Series(frame.columns, dtype=object), sep, decimal)] if header else []
    rows = zip(*(_fields(column, sep, decimal) for _, column in frame.items()), strict=True)
    return "\n".join([*(line or '""' for line in map(sep.join, chain(names, rows))), ""])


def _fields(column: pd.Series, sep: str, decimal: str) -> list[str]:
    """Most columns need no guard and no quotes, which one look at the whole column shows."""
    is_text = column.dtype.kind == "O"
    cells = np.where(
        column.isna(), "", (column if is_text or column.dtype == float else column.astype(str)).to_numpy(object)
    )
    fields = list(map(str, cells.tolist()))
    if column.dtype.kind == "f" and decimal != ".":
        fields = [field.replace(".", decimal) for field in fields]
    joined, marks = "\0".join(["", *fields, ""]), (sep, '"', "\n", "\r")
    if is_text and (_FORMULA.search(joined) or joined.count("\0") > len(fields) + 1):
        fields = [str(as_text_cell(cell)) for cell in cells]
    if any(mark in joined for mark in marks):
        fields = ['"' + own.replace('"', '""') + '"' if any(mark in own for mark in marks) else own for own in fields]
    return fields


def check_writable(path: Path) -> None:
    """Text under another format's name would not open."""
    if path.suffix.lower() in _NOT_WRITTEN:
        raise InputError(
            "{suffix} files are not written. End the name in .csv, .xlsx, .parquet, .jsonl or .ris.",
            suffix=path.suffix,
            source=path,
        )


def write_table(frame: pd.DataFrame, path: Path, like: Table) -> None:
    content = table_bytes(frame, path.suffix, like)
    with replacing(path) as stream:
        stream.write(content)


def table_bytes(frame: pd.DataFrame, suffix: str, source: Table) -> bytes:
    """`frame` holds rows of `source` as they were typed, and more columns.

    Text keeps the source's separator and decimal mark, which the user's tools expect.
    """
    suffix, like = suffix.lower(), source.options
    if suffix in PARQUET_SUFFIXES and source.form == "parquet":
        return _extended_parquet(frame, source)
    if suffix == ".ris":
        return ris_bytes(frame, source)
    if suffix in (".xlsx", *PARQUET_SUFFIXES, *JSON_LINES_SUFFIXES):
        is_typed = source.form in ("workbook", "parquet", "statistical", "json lines")
        typed = frame if is_typed else _with_numbers(frame, like.decimal)
        if suffix in JSON_LINES_SUFFIXES:
            return json_lines_bytes(typed)
        return _workbook(typed) if suffix == ".xlsx" else _parquet(typed)
    sep = {".tsv": "\t", ".csv": ";" if like.sep == ";" else ","}.get(suffix, like.sep or ",")
    text = csv_text(frame, sep=sep, decimal="," if like.decimal == "," and sep != "," else ".")
    # Without a byte-order mark Excel garbles any accent.
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def _with_numbers(frame: pd.DataFrame, decimal: str | None) -> pd.DataFrame:
    """Columns that were read as text, and hold only plain numbers, as numbers again."""
    frame = frame.copy()
    for name, column in frame.items():
        if pd.api.types.infer_dtype(column) == "string":
            numbers = {text: exact_number(text, decimal) for text in column.dropna().unique()}
            # Rare, but 3.1 and 3.10 may be two codes.
            if None not in numbers.values() and len(set(numbers.values())) == len(numbers):
                frame[name] = column.map(numbers)
    return frame


def _extended_parquet(frame: pd.DataFrame, source: Table) -> bytes:
    """The source's own columns pass through untouched, whatever their types."""
    if (stored := source.stored) is None:
        stored = take_rows(open_parquet(source.path).read(), frame.index.to_numpy() - FIRST_ROW)
    pq.write_table(with_columns(stored, frame, source.places), stream := io.BytesIO())
    return stream.getvalue()


def _parquet(frame: pd.DataFrame) -> bytes:
    mixed = [name for name, column in frame.items() if pd.api.types.infer_dtype(column) in ("mixed", "mixed-integer")]
    return frame.assign(**{str(name): frame[name].map(str, na_action="ignore") for name in mixed}).to_parquet(
        index=False
    )


def _workbook(frame: pd.DataFrame) -> bytes:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    longest = max(
        (len(cell) for cell in frame.select_dtypes(exclude="number").to_numpy().flat if isinstance(cell, str)),
        default=0,
    )
    for size, limit, what in zip(
        (*frame.shape, longest), _SHEET_LIMITS, ("rows", "columns", "letters in a cell"), strict=True
    ):
        if size > limit:
            raise InputError(f"A sheet holds {limit:,} {what}, and this table has {size:,}. Write it as CSV.")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()

    def cell(value: Any) -> Any:
        if pd.isna(value):
            return None
        if isinstance(value, Truth):
            return value == "TRUE"
        # A sheet has no time zones, no infinity, and only 15 digits for a whole number.
        is_date = isinstance(value, datetime.date | datetime.timedelta) and getattr(value, "tzinfo", None) is None
        if is_date or (
            isinstance(value, int | float | Decimal)
            and math.fabs(value) < (1e15 if isinstance(value, int) else math.inf)
        ):
            return value
        text = WriteOnlyCell(sheet, sheet_text(str(value)))
        # Otherwise text that starts with = is written as a formula.
        text.data_type = "s"
        return text

    for row in [list(frame.columns), *frame.astype(object).to_numpy().tolist()]:
        sheet.append([cell(value) for value in row])
    book.save(stream := io.BytesIO())
    return stream.getvalue()
