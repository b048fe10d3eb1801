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

_SHEET_LIMITS = (1_048_575, 16_384, 32_767)


_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def sheet_text(text: str) -> str:
    """Spell the characters that XML forbids as a workbook spells them."""
    return _NOT_IN_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def workbook_bytes(frame: pd.DataFrame) -> bytes:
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
