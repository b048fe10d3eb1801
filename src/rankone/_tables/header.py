"""Which of a file's first rows are its header. A row is judged by how its cells compare with those under them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

import numpy as np

from rankone._core.messages import InputError, Note
from rankone._tables.cells import MISSING_NUMBER, name_key, tidy
from rankone._tables.cells.dates import looks_like_date
from rankone._tables.cells.numbers import is_number, read_number
from rankone._tables.cells.times import looks_like_time
from rankone._tables.notes import NumericHeader
from rankone._tables.table import find_columns

# At most so many rows under the names can belong to the header.
MOST_EXTRA_ROWS = 3


def header_position(head: Sequence[Sequence[Any]], expected: Sequence[str]) -> int:
    """Find which of the first rows names the columns, under any title rows."""
    rows = [{name_key(cell) for cell in row} - {""} for row in head]
    if not any(rows):
        raise InputError("the file is empty.")
    keys = {name_key(name) for name in expected}
    if (
        len(head) > 2
        and head[0][0].startswith("# ")
        and len(rows[1]) > 1
        and _all_words(rows[1])
        and not keys & rows[0]
    ):
        # A comment, whose commas make it look as wide as a header.
        return 1 + header_position(head[1:], expected)
    widths = [sum(bool(tidy(cell)) for cell in row) for row in head]
    wide = [place for place, width in enumerate(widths) if width > max(widths) / 2]
    # A title can mention a column's name too, but it is narrower than the header.
    named = max(range(len(rows)), key=lambda place: (len(keys & rows[place]), bool(keys) and place in wide))
    # So can a row of data, but then a full row of distinct words stands above it.
    above = [place for place in range(named) if len(rows[place]) >= max(2, *widths) and _all_words(rows[place])]
    if above and len(keys & rows[named]) < 2:
        repeats = any(keys & row for row in rows[named + 1 :])
        if repeats or not _all_words(rows[named]):
            return above[0]
    return named if keys & rows[named] else wide[0]


def _all_words(cells: Iterable[str]) -> bool:
    return not any(map(is_number, cells))


def _is_amount(cell: str) -> bool:
    """Say whether a cell is a number, a date or a time, or a limit such as <0.1."""
    return is_number(cell.lstrip("<>≤≥= ")) or looks_like_date(cell) or looks_like_time(cell)


def _holds_amounts(cells: Iterable[str]) -> bool:
    filled = list(islice((cell for cell in cells if name_key(cell) not in MISSING_NUMBER), 30))
    return sum(map(_is_amount, filled)) >= 0.9 * len(filled) > 0


def _fits(cell: str, below: Iterable[str], fewest: int = 3) -> bool | None:
    """Say whether a cell is like those under it. None if that cannot be told, as of free text or too few cells."""
    others = [key for cell in below if (key := name_key(cell)) not in MISSING_NUMBER]
    if name_key(cell) in MISSING_NUMBER or len(others) < fewest:
        return None
    if _holds_amounts(others):
        return _is_amount(cell)
    counts = Counter(others)
    return name_key(cell) in counts if len(counts) <= len(others) / 4 else None


def check_is_header(
    header: list[str], under: list[list[str]], header_row: int, expected: Sequence[str], notes: list[Note]
) -> None:
    """Refuse a first row that is like the rest, unless it is plainly a row of years or other rising numbers."""
    columns = list(zip(header, zip(*under, strict=True), strict=False))
    # A word over a column of numbers settles it. One over categories may only be a rare one.
    if any(not _is_amount(name) and _holds_amounts(below) and _fits(name, below) is False for name, below in columns):
        return
    verdicts = [_fits(name, below) for name, below in columns]
    fitting = [name for name, fits in zip(header, verdicts, strict=False) if fits]
    is_unlike = False in verdicts
    is_repeated = [tidy(name) for name in header[: len(columns)]] in ([tidy(cell) for cell in row] for row in under)
    if not fitting or (not any(map(_is_amount, fitting)) and (is_repeated or is_unlike)):
        return
    # Years, wavelengths and pandas' default names are numbers too, but they are in order.
    numbers = [read_number(name).point for name in header if is_number(name)]
    steps = np.diff(numbers)
    are_names = all(map(is_number, fitting)) and (all(steps > 0) or (all(steps < 0) and len(numbers) > 2))
    are_names &= is_unlike or len(numbers) > 3 or not any(number % 1 for number in numbers)
    is_asked_for = any(find_columns([name], expected)[:1] == [name] and name not in below for name, below in columns)
    if is_repeated or not (are_names or is_asked_for or (len(fitting) > 2 and all(map(looks_like_date, fitting)))):
        template = "the file seems to have no header: {row:row} is like the rest. "
        raise InputError(template + "Give {no_header=}, or else {header_rows=:1}.", row=header_row)
    if numbers[:2] != [0, 1] and not all(1800 <= number <= 2200 and not number % 1 for number in numbers):
        notes.append(NumericHeader(header_row))


def extra_header_rows(under: list[list[str]], header_row: int) -> int:
    """Count the further rows of a header, such as a survey's questions or a row of units.

    Such a row is like the rows of data in no column, and unlike them in two. It is certainly no row of data if it has
    a word where they have numbers. If it is full and has not, the user must say.
    """
    n_judged = min(MOST_EXTRA_ROWS, len(under) - 1)
    body = list(zip(*under[n_judged:], strict=True))
    for count, row in enumerate(under[:n_judged]):
        if len(row) > 1 and all(re.fullmatch(r"-*", cell.strip()) for cell in row) and "".join(row).strip():
            # A rule that is drawn under the names.
            continue
        verdicts = [_fits(cell, below, fewest=1) for cell, below in zip(row, body, strict=True)]
        if True in verdicts or verdicts.count(False) < 2:
            return count
        if any(fits is False and _holds_amounts(below) for fits, below in zip(verdicts, body, strict=True)):
            continue
        if all(map(tidy, row)):
            template = (
                "{row:row} is unlike the rows under it. If it is part of the header, give the header's number of rows "
                "as {header_rows=}. If it is data, give {header_rows=:{count}}."
            )
            raise InputError(template, row=header_row + count + 1, count=count + 1)
        return count
    return max(n_judged, 0)
