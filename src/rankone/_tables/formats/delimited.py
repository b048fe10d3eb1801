"""CSV and its relatives."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from rankone._core.messages import InputError, Note
from rankone._core.types import Array
from rankone._tables.cells import blank
from rankone._tables.cells.guard import as_text_cell
from rankone._tables.cells.numbers import decimal_mark, may_be_list, read_number
from rankone._tables.formats.base import Format, Source
from rankone._tables.formats.copy import CopyEditor
from rankone._tables.formats.editor import Editor
from rankone._tables.formats.separator import separator_of
from rankone._tables.formats.text import LINE
from rankone._tables.formats.text_editor import TextEditor
from rankone._tables.layout import HEAD_ROWS, head_rows, lay_out
from rankone._tables.notes import ShortRows, SuspectQuotes
from rankone._tables.options import ReadOptions
from rankone._tables.table import Changes, Table, find_columns

# Among cells that are joined by NULs, one that starts as a formula does and is not a plain number.
_FORMULA = re.compile(r"\0(?![-+][0-9]+(?:[.,][0-9]+)?(?:[eE][-+]?[0-9]{1,2})?\0)\s*[=+\-@]")


# The decimal mark is judged from about this many cells, in this many rows.
SAMPLE_CELLS = 2_000
SAMPLE_ROWS = 500
# Records are parsed side by side in blocks of this size, if they are all of one width and shorter than that.
BLOCK_BYTES = 2**20
_INSIDE_QUOTES = r'[^"]*+(?:""[^"]*+)*+'


def read_delimited(
    path: Path, text: str, options: ReadOptions, expected: Sequence[str], utf8: bytes | None = None
) -> Table:
    """Read CSV or one of its relatives. `utf8` is the text in that encoding, if it is at hand."""
    start = options.skip_rows or 0
    lines = [match[0] for match in islice(LINE.finditer(text), start + HEAD_ROWS)]
    if not lines:
        raise InputError("the file is empty.")
    sep = options.sep or separator_of(_head(lines[start:] or lines), path.suffix.lower(), expected)
    regular = _with_regular_quotes(text, sep)
    records, widths = parse(regular, sep, utf8 if regular is text else None)
    table = lay_out(path, _as_frame(records), replace(options, sep=sep), expected)
    notes = table.notes + _short_rows(table, widths, expected)
    if _has_long_cells(text, widths):
        notes += _suspect_quotes(table, sep)
    return replace(table, options=replace(table.options, decimal=options.decimal or _decimal_mark(table)), notes=notes)


def _head(lines: list[str]) -> list[str]:
    """Take as many lines as are worth looking through, which is fewer if they are very long."""
    return lines[: head_rows(max(map(len, lines)) // 8)]


def parse(text: str, sep: str, utf8: bytes | None = None) -> tuple[Any, Array]:
    """Give an Arrow table of strings, with a row for each record, as wide as the widest; and each record's width."""
    data = utf8 or text.encode()
    # Arrow takes records of one width, and hands back the others.
    guess = Counter(row.actual_columns for row in _records(text[: 2**16].encode(), sep, 1)[1]).most_common(1)
    width = guess[0][0] if guess else 1
    with suppress(pa.ArrowInvalid):
        regular = _records(data, sep, width, in_blocks=True)[0]
        return regular, np.full(len(regular), width)
    regular, ragged = _records(data, sep, width)
    widths = np.full(len(regular) + len(ragged), width)
    places = np.array([row.number - 1 for row in ragged], dtype=int)
    if not ragged:
        return regular, widths
    widths[places] = [row.actual_columns for row in ragged]
    width = max(width, *(row.actual_columns for row in ragged))
    padded = "".join(f"{row.text}{sep * (width - row.actual_columns)}\n" for row in ragged)
    both = pa.concat_tables([regular, _records(padded.encode(), sep, width)[0]], promote_options="default")
    return both.take(np.argsort(np.r_[np.delete(np.arange(len(both)), places), places])), widths


def _records(data: bytes, sep: str, width: int, *, in_blocks: bool = False) -> tuple[Any, list[Any]]:
    names = [str(place) for place in range(width)]
    ragged = list[Any]()

    def set_aside(row: Any) -> str:
        ragged.append(row)
        return "skip"

    size = BLOCK_BYTES if in_blocks else min(len(data) + 1, 2**30)
    reading = arrow_csv.ReadOptions(column_names=names, use_threads=in_blocks, block_size=size)
    parsing = arrow_csv.ParseOptions(delimiter=sep, newlines_in_values=b'"' in data, ignore_empty_lines=False)
    if not in_blocks:
        parsing.invalid_row_handler = set_aside
    strings = dict.fromkeys(names, pa.large_string())
    converting = arrow_csv.ConvertOptions(
        column_types=strings, null_values=[""], strings_can_be_null=True, check_utf8=False
    )
    return arrow_csv.read_csv(pa.BufferReader(data), reading, parsing, converting), ragged


def _with_regular_quotes(text: str, sep: str) -> str:
    """Refuse a broken quote, and drop the spaces before one.

    Arrow would let an unclosed quote pass, and takes one that follows spaces as text.
    """
    inner = f"[^{re.escape(sep)}\\r\\n]"
    if '"' not in text or re.fullmatch(f'(?:[^"]*+(?<!{inner})"{_INSIDE_QUOTES}"(?!{inner}))*+[^"]*+', text):
        return text

    def regular(cell: re.Match[str]) -> str:
        if not cell["close"] or (cell["rest"].strip() and re.search("[\r\n]", cell["quoted"])):
            problem = (
                "has a stray quote, which takes in the rows below it"
                if cell["close"]
                else "opens a quote that is never closed"
            )
            raise InputError(
                "{row:row} {problem}.", row=len(parse(text[: cell.start()] + ".", sep)[1]), problem=problem
            )
        return cell["quoted"] + cell["rest"]

    return re.sub(f'(?<!{inner}) *(?P<quoted>"{_INSIDE_QUOTES}(?P<close>"?))(?P<rest>{inner}*)', regular, text)


def _decimal_mark(table: Table) -> str | None:
    cells = table.frame.iloc[:SAMPLE_ROWS, :SAMPLE_ROWS].to_numpy(dtype=object).ravel()
    marked = (cell for cell in cells if isinstance(cell, str) and ("." in cell or "," in cell))
    # Between commas, "1,3" is as likely to be two ticked boxes.
    telling = [cell for cell in islice(marked, SAMPLE_CELLS) if table.options.sep != "," or not may_be_list(cell)]
    if not any("," in cell for cell in telling) and any(decimal_mark([read_number(cell)]) == "." for cell in telling):
        return "."
    return decimal_mark(list(map(read_number, telling)))


def _as_frame(records: Any) -> pd.DataFrame:
    if records.num_columns < max(1000, len(records)):
        return pd.DataFrame(records.to_pandas())
    # pandas is slow with thousands of columns, unless they are one array.
    cells = pa.chunked_array(chunk for column in records.columns for chunk in column.chunks).to_numpy()
    return pd.DataFrame(cells.reshape(records.num_columns, -1).T, dtype=object, copy=False)


def _has_long_cells(text: str, widths: Array) -> bool:
    """Say whether some record takes more than one line."""
    return '"' in text and max(text.count("\n"), text.count("\r")) + (text[-1] not in "\r\n") > len(widths)


def _short_rows(table: Table, widths: Array, expected: Sequence[str]) -> list[Note]:
    """Note the rows that may have lost a cell.

    Some programs never write a row's empty last cells. In any other file, a short row may have lost a cell.
    """
    last, place = list(table.places.items())[-1]
    if widths.min() > place:
        return []
    rows = table.frame.index.to_numpy()
    is_short = widths[rows - 1] <= place
    if not is_short.any():
        return []
    lacks_only_label = len(expected) == 1 and find_columns([last], expected)[0] and (widths[rows - 1] >= place).all()
    are_many = is_short.sum() >= max(5, len(rows) / 10)
    is_habit = (lacks_only_label or are_many) and not blank(table.frame[last][~is_short]).any()
    return [] if is_habit else [ShortRows(rows[is_short].tolist())]


def _suspect_quotes(table: Table, sep: str) -> list[Note]:
    """Note the cells that seem to have swallowed other rows.

    Two stray quotes make one cell of all the rows between them, in a file that is still valid.
    """
    n_separators = max(table.places.values())
    notes = list[Note]()
    for name, column in table.frame.items():
        cells = column[column.str.contains("[\r\n]", na=False)]
        n_breaks = [sum(bool(line.strip()) for line in cell.splitlines()) - 1 for cell in cells]
        pairs = zip(cells.items(), n_breaks, strict=True)
        if rows := [row for (row, cell), count in pairs if 2 <= cell.count(sep) == count * n_separators]:
            notes.append(SuspectQuotes(str(name), rows))  # type: ignore[arg-type]
    return notes


class DelimitedEditor(TextEditor):
    def _split(self, text: str) -> tuple[list[str], Iterable[int]]:
        self._sep = self._table.options.sep or ","
        self._columns = dict(self._table.places)
        sep = re.escape(self._sep)
        cell = rf'(?: *"(?:[^"]*+"")*+[^"]*+")?[^{sep}\r\n]*'
        self._cell = re.compile(rf"(?:^|(?<={sep})){cell}")
        self._records = re.findall(rf"(?!\Z){cell}(?:{sep}{cell})*+(?:\r\n?|\n|\Z)", text)
        return self._records, self._table.frame.index - 1

    def content(self, changes: Changes) -> bytes:
        self._add_columns(changes)
        return super().content(changes)

    def with_rows(self, rows: Sequence[Mapping[str, str]]) -> bytes:
        changes = self._under_last_row(rows)
        self._add_columns(changes)
        n_before = min(number for number, _ in changes) - 1
        ending = next((found[0] for piece in self._pieces if (found := re.search(r"(\r\n?|\n)\Z", piece))), "\n")
        empty_row = self._sep * max(self._columns.values()) + ending
        lacks_ending = not self._pieces[n_before - 1].endswith(("\r", "\n"))
        added = self._encoded(ending * lacks_ending + "".join(self._edited(empty_row, dict(row)) for row in rows))
        return b"".join([self._byte_order_mark, *self._bytes[:n_before], added, *self._bytes[n_before:], self._end])

    def _add_columns(self, changes: Changes) -> None:
        """Give every row a cell for each new column that the changes name."""
        if (columns := self._places(changes)) != self._columns:
            names = list(columns)[len(self._table.places) :]
            header = self._table.header_row - 1
            self._encoded("".join(names))
            self._pieces = self._records.copy()
            self._columns = columns
            for place in [header, *self._place_of.values()] if names else ():
                cells = {name: name if place == header else "" for name in names}
                self._pieces[place] = self._edited(self._pieces[place], cells)
            self._rewrite(range(len(self._pieces)), {})

    def check(self, changes: Changes) -> None:
        self._encoded("".join(name + text for (_, name), text in changes.items()))

    def _edited(self, piece: str, cells: dict[str, str]) -> str:
        body = piece.rstrip("\r\n")
        parts = self._cell.findall(body)
        for name, given in cells.items():
            place = self._columns[name]
            parts += [""] * (place + 1 - len(parts))
            text = str(as_text_cell(given))
            quoted = parts[place].startswith('"') or bool(set(text) & set(f'"\r\n{self._sep}'))
            parts[place] = '"' + text.replace('"', '""') + '"' if quoted else text
        return self._sep.join(parts) + piece[len(body) :]


def csv_text(frame: pd.DataFrame, *, sep: str = ",", decimal: str = ".", header: bool = True) -> str:
    """Write a frame as CSV, with any text that a spreadsheet would run as a formula guarded."""
    records: list[str] = []
    # The writer quotes a cell for a carriage return only if that is part of its own line ending.
    writer = csv.writer(SimpleNamespace(write=records.append), delimiter=sep, lineterminator="\r\n")
    if header:
        writer.writerow(_spelled(pd.Series(frame.columns, dtype=object), decimal))
    writer.writerows(zip(*(_spelled(column, decimal) for _, column in frame.items()), strict=True))
    return "".join(record.removesuffix("\r\n") + "\n" for record in records)


def _spelled(column: pd.Series, decimal: str) -> list[str]:
    """Spell a column's cells. One look at the whole column shows that most need no guard."""
    is_text = column.dtype.kind == "O"
    values = column if is_text or column.dtype == float else column.astype(str)
    cells = np.where(column.isna(), "", values.to_numpy(object))
    texts = list(map(str, cells.tolist()))
    if column.dtype.kind == "f" and decimal != ".":
        return [text.replace(".", decimal) for text in texts]
    joined = "\0".join(["", *texts, ""])
    if is_text and (_FORMULA.search(joined) or joined.count("\0") > len(texts) + 1):
        return [str(as_text_cell(cell)) for cell in cells]
    return texts


class Delimited(Format):
    """It takes any file that no other format claims, and writes any suffix that no other does."""

    def claims(self, source: Source) -> bool:
        return True

    def read(self, source: Source) -> Table:
        is_plain_ascii = source.text.isascii() and len(source.text) == len(source.content)
        utf8 = source.content if is_plain_ascii else None
        return read_delimited(source.path, source.text, source.options, source.expected, utf8)

    def editor(self, table: Table, original: bytes) -> Editor:
        if not table.header_row:
            return CopyEditor(table, original, "it has no header to name new columns in", ".csv")
        return DelimitedEditor(table, original)

    def to_bytes(self, frame: pd.DataFrame, suffix: str, like: Table) -> bytes:
        """Keep the table's separator and decimal mark, which the user's tools expect."""
        separators = {".tsv": "\t", ".csv": ";" if like.options.sep == ";" else ","}
        sep = separators.get(suffix, like.options.sep or ",")
        decimal = "," if like.options.decimal == "," and sep != "," else "."
        text = csv_text(frame, sep=sep, decimal=decimal)
        # Without a byte-order mark Excel garbles any accent.
        return text.encode("utf-8" if text.isascii() else "utf-8-sig")


DELIMITED = Delimited()
