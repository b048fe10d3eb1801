"""A user's table, whatever file it came from."""

from __future__ import annotations

import difflib
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from rankone._tables.cells import is_numeric, name_key, read_number, tidy
from rankone._types import Array

# The header is looked for among this many rows.
HEAD_ROWS = 40
MAX_COLUMNS = 100_000
MAX_CELLS = 1_000_000_000
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
PARQUET_SUFFIXES = (".parquet", ".pq")
_SUMMARY_ROW = re.compile(r"(grand |sub)?totals?:?|sum:?|average:?")


@dataclass(frozen=True)
class ReadOptions:
    """What the user said about a file, where the file itself might not say.

    `label_name` names the labels of a LIBSVM file, or those in the file `labels`.
    """

    sep: str | None = None
    encoding: str = "utf-8"
    decimal: str | None = None
    dates: str | None = None
    sheet: str | None = None
    labels: Path | None = None
    label_name: str = "label"


@dataclass(frozen=True)
class Table:
    """Cells under their column names, indexed by the row numbers that a spreadsheet shows.

    `places` gives each column's position in the file, where empty columns also count. If each label
    starts a line, of a LIBSVM file or of a file of labels, `label_lines` gives that line for each row.
    Rows that were taken from a folder keep the Arrow table that they were `stored` as.
    """

    path: Path
    frame: pd.DataFrame
    header_row: int
    places: dict[str, int]
    options: ReadOptions
    notes: list[str] = field(default_factory=list)
    form: Literal["delimited", "workbook", "parquet", "libsvm", "spaced"] = "delimited"
    label_lines: list[int] | None = None
    stored: Any = None

    def column(self, name: str, flag: str) -> str:
        """The table's own spelling of a column that the user named with `flag`."""
        found = find_columns(self.frame.columns, [name])[0]
        if found is None:
            raise ValueError(f"there is no column {name!r} for {flag}. {suggest(name, list(self.frame.columns))}")
        return str(found)


def find_columns(present: Iterable[Any], wanted: Iterable[str]) -> list[Any]:
    """For each wanted name the column of that name, else the only one that differs by case or spaces."""
    exact = set(names := list(present))
    loose: dict[str, Any] = {}
    for name in names:
        loose[name_key(name)] = None if name_key(name) in loose else name
    return [name if name in exact else loose.get(name_key(name)) for name in wanted]


def suggest(name: str, columns: list[str]) -> str:
    if close := difflib.get_close_matches(name, columns[:2000], n=1):
        return f"Did you mean {close[0]!r}?"
    return f"The columns are {list_of(columns, 20)}."


def list_of(items: Sequence[Any] | Array, most: int = 6) -> str:
    shown = ", ".join(repr(item[:40]) if isinstance(item, str) else str(item) for item in items[:most])
    return shown + (f" and {len(items) - most:,} more" if len(items) > most else "")


def rows_named(numbers: Sequence[int] | Array) -> str:
    return f"row{'s' * (len(numbers) > 1)} {list_of(numbers)}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('s') else 's'}"


def header_position(head: Sequence[Sequence[Any]], expected: Sequence[str]) -> int:
    """Which of the first rows names the columns, under any title rows."""
    rows = [{name_key(cell) for cell in row} - {""} for row in head]
    if not any(rows):
        raise ValueError("the file is empty.")
    keys = {name_key(name) for name in expected}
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
    return all(np.isnan(read_number(cell)[:2]).all() for cell in cells)


def empty_rows(frame: pd.DataFrame) -> Array:
    empty = np.ones(len(frame), dtype=bool)
    for _, column in frame.items():
        if not empty.any():
            break
        empty &= column.isna().to_numpy()
    return empty


def assemble(
    path: Path, header: Sequence[Any], header_row: int, body: pd.DataFrame, options: ReadOptions, blank: Array
) -> Table:
    """Name the columns of `body`, which starts under the header, and drop what is not data.

    `blank` marks the rows with nothing in them, which a row of NA is not.
    """
    body.index = pd.RangeIndex(header_row + 1, header_row + 1 + len(body))
    names = [tidy(cell) for cell in header] + [""] * (body.shape[1] - len(header))
    last_named = max(place for place, name in enumerate(names) if name)
    if len(beyond := np.flatnonzero(~empty_rows(body.iloc[:, last_named + 1 :]))):
        raise ValueError(
            f"row {body.index[beyond[0]]} has more cells than the header in row {header_row} has names. "
            "Name every column" + (", and put quotes around a cell that holds the separator." if options.sep else ".")
        )
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise ValueError(f"row {header_row} names more than one column {repeated[0]!r}. Rename one of them.")
    places = {
        name or f"Unnamed: {place}": place
        for place, name in enumerate(names)
        if name or body.iloc[:, place].notna().any()
    }
    frame = body.iloc[:, list(places.values())].set_axis(list(places), axis=1)
    notes = [f"The column names are in row {header_row}; the rows above it are not read."] * (header_row > 1)
    if all(not np.isnan(read_number(name).point) for name in places) and list(places)[:2] != ["0", "1"]:
        notes.append(f"Row {header_row} is read as the column names, though it holds only numbers.")
    frame = _data_rows(frame, ~blank, notes)
    if frame.empty:
        raise ValueError(f"there are no rows under the column names in row {header_row}.")
    return Table(path, frame, header_row, places, options, notes)


def _data_rows(frame: pd.DataFrame, kept: Array, notes: list[str]) -> pd.DataFrame:
    first = frame.iloc[:, 0]
    if not is_numeric(first) and frame.shape[1] > 1:
        for place in np.flatnonzero(first == frame.columns[0]).tolist():
            if [tidy(cell) for cell in frame.iloc[place]] == list(frame.columns):
                kept[place] = False
                notes.append(f"Row {frame.index[place]} repeats the column names, and is not read.")
    # Only the first row and the last few can be decoration.
    every = np.flatnonzero(kept)
    places = (np.r_[every[:2], every[-2:]] if len(every) > 4 else every).tolist()
    if places and frame.iloc[places[-1]].dropna().astype(str).tolist() == ["```"]:
        # The end of a code block that the table was copied from.
        kept[places.pop()] = False
    if len(places) > 2:
        marks = {name_key(cell) for cell in frame.iloc[places[0]].dropna()}
        if marks and marks <= {"-", "--"} and frame.shape[1] > 1:
            kept[places[0]] = False
            notes.append(f"Row {frame.index[places[0]]} holds only dashes, and is not read.")
        cells = frame.iloc[places[-1]].dropna()
        words = cells[[bool(_SUMMARY_ROW.fullmatch(name_key(cell))) for cell in cells]]
        # "Average" is data if it is not the row's first cell, or if other rows of its column have it too.
        if len(words) and words.index[0] == cells.index[0] and (frame[words.index[0]] == words.iloc[0]).sum() == 1:
            kept[places[-1]] = False
            notes.append(f"Row {frame.index[places[-1]]} ({words.iloc[0]!r}) sums up the others, and is not read.")
    return frame if kept.all() else frame[kept]
