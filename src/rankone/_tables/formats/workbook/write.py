"""Write a new xlsx workbook."""

import datetime
import io
import math
import re
from decimal import Decimal
from typing import Any

import pandas as pd

from rankone._core.messages import InputError
from rankone._tables.cells import Truth

_SHEET_LIMITS = {"rows": 1_048_575, "columns": 16_384, "letters in a cell": 32_767}

_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def sheet_text(text: str) -> str:
    """Spell the characters that XML forbids as a workbook spells them."""
    return _NOT_IN_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def _refuse_too_large(frame: pd.DataFrame) -> None:
    cells = frame.select_dtypes(exclude="number").to_numpy().flat
    longest = max((len(cell) for cell in cells if isinstance(cell, str)), default=0)
    sizes = {"rows": len(frame), "columns": len(frame.columns), "letters in a cell": longest}
    for what, limit in _SHEET_LIMITS.items():
        if sizes[what] > limit:
            raise InputError(f"A sheet holds {limit:,} {what}, and this table has {sizes[what]:,}. Write it as CSV.")


def _fits_as_it_is(value: Any) -> bool:
    """Say whether a sheet can hold this as a date or a number.

    A sheet has no time zones, no infinity, and only 15 digits for a whole number.
    """
    if isinstance(value, datetime.date | datetime.timedelta):
        return getattr(value, "tzinfo", None) is None
    if isinstance(value, int):
        return math.fabs(value) < 1e15
    return isinstance(value, float | Decimal) and math.isfinite(value)


def workbook_bytes(frame: pd.DataFrame) -> bytes:
    """Write a frame as a workbook of one sheet."""
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    _refuse_too_large(frame)
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()

    def cell(value: Any) -> Any:
        if pd.isna(value):
            return None
        if isinstance(value, Truth):
            return value == "TRUE"
        if _fits_as_it_is(value):
            return value
        text = WriteOnlyCell(sheet, sheet_text(str(value)))
        # Otherwise text that starts with = is written as a formula.
        text.data_type = "s"
        return text

    for row in [list(frame.columns), *frame.astype(object).to_numpy().tolist()]:
        sheet.append([cell(value) for value in row])
    stream = io.BytesIO()
    book.save(stream)
    return stream.getvalue()
