"""Where a file's column names are, and which of its rows are data."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd

from rankone._core.messages import InputError, Note
from rankone._core.types import Array
from rankone._tables.cells import as_shown, blank, is_numeric, tidy
from rankone._tables.header import check_is_header, extra_header_rows, header_position
from rankone._tables.notes import ColumnsRenamed, RowSkipped, SecondHeaderSkipped, TitleRowsSkipped
from rankone._tables.options import ReadOptions
from rankone._tables.summary_rows import JUDGED_COLUMNS, MOST_SUMMARY_ROWS, summary_rows
from rankone._tables.table import FIRST_ROW, Table, find_columns

# The header is looked for among this many rows, and judged against this many rows and columns under it.
HEAD_ROWS = 40
JUDGED_ROWS = 200
_FOOTNOTE = re.compile(r"(sources?|notes?):", re.IGNORECASE)


class NoRowsError(InputError):
    """A file has only the names of its `columns`."""

    columns: list[str]


def lay_out(path: Path, records: pd.DataFrame, options: ReadOptions, expected: Sequence[str]) -> Table:
    """Find the table among all the rows of a text file or a sheet. `expected` names help to find its header."""
    records.index = pd.RangeIndex(1, len(records) + 1)
    notes: list[Note] = []
    if (options.skip_rows or 0) >= len(records):
        raise InputError("the file has no rows after the {count:,} that are skipped.", count=options.skip_rows or 0)
    if options.no_header:
        body = records.iloc[options.skip_rows or 0 :]
        return _assembled(path, [f"x{place}" for place in range(1, body.shape[1] + 1)], 0, body, options, notes)
    n_searched = head_rows(records.shape[1]) if options.skip_rows is None else 1
    head = _as_text(records.iloc[options.skip_rows or 0 :][:n_searched])
    position = header_position(head, expected)
    header = head[position]
    header_row = position + 1 + (options.skip_rows or 0)
    if any("\0" in name for name in header):
        raise InputError("the column names hold NUL characters. The file is not text, or needs {encoding=:utf-16}.")
    notes += [TitleRowsSkipped(header_row)] if position else []
    n_more = (options.header_rows or 1) - 1
    if options.header_rows is None:
        under = _as_text(records.iloc[header_row : header_row + JUDGED_ROWS, :JUDGED_COLUMNS])
        check_is_header(header, under, header_row, expected, notes)
        n_more = 0 if options.all_rows else extra_header_rows(under, header_row)
        notes += [SecondHeaderSkipped([header_row + 1 + place for place in range(n_more)])] if n_more else []
    table = _assembled(path, header, header_row, records.iloc[header_row + n_more :], options, notes)
    for note in table.notes:
        if isinstance(note, ColumnsRenamed):
            first, second = find_columns(expected, note.names[:2])
            # A model that was fitted on both expects both.
            if first and not second:
                raise InputError("there is more than one column {column!r}. Rename one of them.", column=note.column)
    return table


def typed_table(path: Path, names: Sequence[str], body: pd.DataFrame, options: ReadOptions) -> Table:
    """Make the table of a file that names its own columns. Its rows are numbered as they would be under a header."""
    body.index = pd.RangeIndex(FIRST_ROW, FIRST_ROW + len(body))
    return _assembled(path, names, FIRST_ROW - 1, body, options, [], keeps_empty=True)


def head_rows(width: int) -> int:
    """Say how many rows to search for a header: fewer in a very wide table, where each takes long to look through."""
    return int(np.clip(20_000 // max(width, 1), 4, HEAD_ROWS))


def _as_text(rows: pd.DataFrame) -> list[list[str]]:
    return [[as_shown(cell) for cell in row] for row in rows.to_numpy(dtype=object).tolist()]


def empty_rows(frame: pd.DataFrame) -> Array:
    empty = np.ones(len(frame), dtype=bool)
    for place in range(frame.shape[1]):
        if not empty.any():
            break
        empty[empty] = blank(frame.iloc[:, place][empty])
    return empty


def _assembled(
    path: Path,
    header: Sequence[str],
    header_row: int,
    body: pd.DataFrame,
    options: ReadOptions,
    notes: list[Note],
    *,
    keeps_empty: bool = False,
) -> Table:
    """Name the columns of `body`, and drop what is not data."""
    names = [tidy(cell) for cell in header] + [""] * (body.shape[1] - len(header))
    last_named = max(place for place, name in enumerate(names) if name)
    # In a sheet, a remark beside the table shifts nothing.
    if options.sep and len(beyond := np.flatnonzero(~empty_rows(body.iloc[:, last_named + 1 :]))):
        template = "{row:row} has more cells than the header in row {header_row} has names. Name every column"
        hint = (
            ", row names too."
            if len(beyond) == len(body)
            else ", and put quotes around a cell that holds the separator."
        )
        raise InputError(template + hint, row=int(body.index[beyond[0]]), header_row=header_row)
    frame, places = named_columns(names, body, notes)
    kept = ~empty_rows(frame) | keeps_empty
    frame = frame[kept] if options.all_rows else _data_rows(frame, kept, notes)
    if frame.empty and not options.may_be_empty:
        raise NoRowsError(
            "there are no rows under the column names in row {header_row}.", header_row=header_row, columns=list(places)
        )
    return Table(path, frame, header_row, places, options, notes)


def named_columns(names: Sequence[str], body: pd.DataFrame, notes: list[Note]) -> tuple[pd.DataFrame, dict[str, int]]:
    """Give the columns that have a name or a value, and each one's place. A name that repeats is numbered."""
    places = dict[str, int]()
    namesakes = defaultdict[str, list[str]](list)
    taken = set(names)
    for place, name in enumerate(names):
        if name or not blank(body.iloc[:, place]).all():
            numbered = (
                unique_name
                for number in count(len(namesakes[name]) + 1)
                if (unique_name := f"{name} ({number})") not in taken
            )
            unique_name = next(numbered) if name in places else name or f"Unnamed: {place}"
            places[unique_name] = place
            namesakes[name].append(unique_name)
    notes += [ColumnsRenamed(name, new_names) for name, new_names in namesakes.items() if name and len(new_names) > 1]
    frame = body if len(places) == body.shape[1] else body.iloc[:, list(places.values())]
    return frame.set_axis(list(places), axis=1), places


def _data_rows(frame: pd.DataFrame, kept: Array, notes: list[Note]) -> pd.DataFrame:
    """Drop repeats of the header, footnotes and last rows of totals, besides the rows that are not `kept`."""

    def skip(place: int, reason: str) -> None:
        kept[place] = False
        notes.append(RowSkipped(int(frame.index[place]), reason))

    def filled(place: int) -> pd.Series:
        row = frame.iloc[place, :JUDGED_COLUMNS]
        return row[~blank(row)]

    first = frame.iloc[:, 0]
    if not is_numeric(first) and frame.shape[1] > 1:
        for place in np.flatnonzero(first == frame.columns[0]).tolist():
            if [tidy(cell) for cell in frame.iloc[place]] == list(frame.columns):
                skip(place, "repeats the column names")
    # Only the last few rows can be decoration.
    places = np.flatnonzero(kept)[-MOST_SUMMARY_ROWS - 4 :].tolist()
    if places and filled(places[-1]).astype(str).tolist() == ["```"]:
        # The end of a code block that the table was copied from.
        kept[places.pop()] = False
    while (
        len(places) > 1
        and frame.shape[1] > 1
        and len(last := filled(places[-1])) == 1
        and _FOOTNOTE.match(tidy(last.iloc[0]))
    ):
        skip(places.pop(), "is a footnote")
    for place, word in summary_rows(frame, places).items():
        skip(place, f"({word!r}) sums up the others")
    return frame if kept.all() else frame[kept]
