"""CSV and its relatives."""

import csv
import io
import math
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from rankone._tables.cells import MISSING, decimal_mark, read_number
from rankone._tables.table import HEAD_ROWS, ReadOptions, Table, assemble, empty_rows, find_columns, header_position
from rankone._tables.text import HEAD_LINES, LINE, FileText

SEPARATORS = "\t;,|"
# The decimal mark is judged from about this many cells.
SAMPLE_CELLS = 2_000
_MISSING_SPELLINGS = sorted({spell(word) for word in MISSING for spell in (str.lower, str.upper)} | {"NaN"})
_SPELLED_MISSING = re.compile("|".join(re.escape(word) for word in _MISSING_SPELLINGS if word))


def read_delimited(
    text: FileText, options: ReadOptions, expected: Sequence[str], text_columns: Sequence[str] | None
) -> Table:
    lines = [match[0] for match in islice(LINE.finditer(text.start), HEAD_LINES)]
    sep = options.sep or _separator(lines[:HEAD_ROWS], expected)
    reader = csv.reader(lines, delimiter=sep, skipinitialspace=True)
    try:
        head = [(record, reader.line_num) for record in reader]
    except csv.Error:
        raise ValueError(f"a quote opens before line {reader.line_num} and is never closed.") from None
    position = header_position([record for record, _ in head[:HEAD_ROWS]], expected)
    header, header_lines = head[position]
    records = [record for record, _ in head[position + 1 :]]
    options = replace(options, sep=sep, decimal=options.decimal or _decimal_mark(records, sep, position + 2))
    width = max(len(record) for record in [header, *records])
    as_text = [header.index(name) for name in find_columns(header, text_columns or []) if name is not None]
    # The parser counts the rows above the body, and takes its width from the first row.
    in_place = not text.is_whole and header_lines == position + 1 and [len(row) for row in records[:1]] == [width]

    def parse(as_text: list[int] | None) -> pd.DataFrame:
        if in_place:
            # An error is found again below, where it can be named.
            with suppress(UnicodeDecodeError, pd.errors.ParserError):
                return _read_csv(text.path, options, width, as_text, skiprows=header_lines, padded=text.has_spaces)
        return _parse(text.whole[sum(map(len, lines[:header_lines])) :], options, width, position + 1, as_text)

    body = parse(None if text_columns is None else as_text)
    blank = empty_rows(body)
    if text_columns is not None and blank.any() and _SPELLED_MISSING.search(text.whole):
        blank = empty_rows(parse(None))
    table = assemble(text.path, header, position + 1, body, options, blank)
    if text.has_quotes:
        _refuse_swallowed_rows(table, sep)
    return table


def _separator(lines: list[str], expected: Sequence[str]) -> str:
    """The header's separator: unlike the rows under it, a header holds no decimal commas."""
    pieces = [re.split(f"[{SEPARATORS}]", line.replace('"', "")) for line in lines]
    named = [place for place, cells in enumerate(pieces) if len(cells) > 1 and any(find_columns(cells, expected))]
    header = lines[max(named, key=lambda place: len(pieces[place])) if named else header_position(pieces, [])]
    sniffer = csv.Sniffer()
    sniffer.preferred = sorted(SEPARATORS, key=header.count, reverse=True)
    return sniffer.sniff(header[:10_000], SEPARATORS).delimiter if set(header) & set(SEPARATORS) else ","


def _decimal_mark(records: list[list[str]], sep: str, first_row: int) -> str | None:
    cells = (
        (row, cell) for row, record in enumerate(records, first_row) for cell in record if "." in cell or "," in cell
    )
    sample = [(row, cell, read_number(cell)) for row, cell in islice(cells, SAMPLE_CELLS)]
    mark = decimal_mark([reading for _, _, reading in sample])
    if mark is None and sep == ";":
        for row, cell, (point, comma, _) in sample:
            if not math.isnan(point) and point != comma:
                raise ValueError(
                    f"row {row}: {cell!r} could be {point:g} or {comma:g}. Give --decimal . or --decimal ,"
                )
    return mark


def _read_csv(
    source: Path | io.BytesIO,
    options: ReadOptions,
    width: int,
    as_text: list[int] | None,
    skiprows: int = 0,
    padded: bool = True,
) -> pd.DataFrame:
    """`as_text` lists the columns to keep as typed; None means all of them. Allowing for padding is slower."""
    typed = range(0) if as_text is None else set(range(width)) - set(as_text)
    missing: dict[Any, list[str]] = {place: _MISSING_SPELLINGS if place in typed else [""] for place in range(width)}
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        return pd.read_csv(
            source,
            sep=options.sep,
            header=None,
            names=range(width),
            skiprows=skiprows,
            compression=None,
            dtype={place: str for place in range(width) if place not in typed},
            na_values=missing,
            keep_default_na=False,
            skip_blank_lines=False,
            skipinitialspace=padded,
            decimal="," if options.decimal == "," and options.sep != "," else ".",
        )


def _parse(body: str, options: ReadOptions, width: int, header_row: int, as_text: list[int] | None) -> pd.DataFrame:
    # A first row of full width tells the parser how wide the rows may be.
    source = io.BytesIO((f"{options.sep}" * (width - 1) + "\n" + body).encode())
    try:
        return _read_csv(source, options, width, as_text).iloc[1:]
    except pd.errors.ParserError as error:
        if found := re.search(r"in line (\d+), saw", str(error)):
            raise ValueError(
                f"row {header_row + int(found[1]) - 1} has more cells than the header. "
                "Put quotes around a cell that holds the separator."
            ) from None
        if found := re.search(r"inside string starting at row (\d+)", str(error)):
            raise ValueError(f"row {header_row + int(found[1])} opens a quote that is never closed.") from None
        raise


def _refuse_swallowed_rows(table: Table, sep: str) -> None:
    """Two stray quotes make one cell of all the rows between them."""
    for name, column in table.frame.select_dtypes(exclude="number").items():
        for value in column.dropna().unique():
            if isinstance(value, str) and "\n" in value and value.count(sep) >= max(2, table.frame.shape[1] - 1):
                whole_rows = value.count(sep) == value.count("\n") * max(table.places.values())
                if whole_rows:
                    row = column.index[column == value][0]
                    raise ValueError(f"row {row}, column {name!r}: a stray quote takes in the rows below it.")
