"""Files with no column names: LIBSVM, numbers between spaces, and labels in a file of their own.

Columns are called x1, x2…, and a row's number is its line's. A row's mark is a comment on its label's line.
"""

import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rankone._core.messages import InputError, naming
from rankone._tables import marks
from rankone._tables.cells import name_key
from rankone._tables.cells.guard import as_text_cell
from rankone._tables.cells.numbers import is_number
from rankone._tables.formats.base import Format, Source
from rankone._tables.formats.copy import CopyEditor
from rankone._tables.formats.delimited import read_delimited
from rankone._tables.formats.editor import Editor, UnwritableError
from rankone._tables.formats.text import LINE, decode
from rankone._tables.formats.text_editor import TextEditor
from rankone._tables.options import ReadOptions
from rankone._tables.table import MAX_COLUMNS, Table, find_columns

# A LIBSVM file is read as a full table, of the columns that it uses.
MAX_LIBSVM_CELLS = 200_000_000
# The comment that holds a row's marks.
MARK = re.compile(rf"[ \t]*# {marks.COLUMN}=(\w+(?:, (?!pick)\w+)*(?:,? ?pick \d+ for .*\S| \d+ for .*\S)?)")
LIBSVM_LABEL = re.compile(r"[ \t]*([^\s:#]+(?![^\s#])|)")
_LIBSVM_LINE = re.compile(r"([^\s:,;]+\s+)?(qid:\d+\s+)?\d+:[-+.\deE]+(\s+\d+:\S*)*")
_COLUMN_NAME = re.compile(r"x(0|[1-9]\d{0,9})")


def _is_data(line: str) -> bool:
    """Say whether a line is neither blank nor a comment."""
    return bool(line.strip()) and not line.lstrip().startswith(("#", "%"))


def _first_lines(text: str) -> list[str]:
    """Give the first 20 lines of data, by which a format is recognised."""
    return list(islice((found[0].strip() for found in LINE.finditer(text) if _is_data(found[0])), 20))


def is_libsvm(text: str) -> bool:
    """Say whether the text is in LIBSVM's format.

    A row of zeros is only a label, so lines of one word count neither way.
    """
    lines = [line.partition("#")[0].strip() for line in _first_lines(text)]
    telling = [line for line in lines if re.search(r"[\s:,;|]", line)]
    return 2 * sum(bool(_LIBSVM_LINE.fullmatch(line)) for line in telling) > len(telling)


def is_spaced(text: str) -> bool:
    """Say whether spaces or tabs separate the cells. A comma between digits may then be a decimal mark."""
    first = "".join(_first_lines(text)[:1])
    return not re.search(r"[;|]|\D,|,\D", first) and ("," not in first or len(first.split()) > 1)


def is_spaced_numbers(text: str) -> bool:
    """Say whether the first lines have no separator but spaces, and as many cells each, most of them numbers."""
    if re.search(r"[,;|\t]", text[:2000]):
        return False
    rows = [line.split() for line in _first_lines(text)]
    if len({len(row) for row in rows[1:]}) != 1:
        return False
    cells = [cell for row in rows[1:] for cell in row]
    return len(rows[1]) > 1 and sum(is_number(cell.strip('"')) for cell in cells) > len(cells) / 2


def read_libsvm(path: Path, text: str, options: ReadOptions, expected: Sequence[str]) -> Table:
    """Read lines of a label and index:value pairs, as a table with a column for each index that is used."""
    lines = {number: line for number, line in enumerate(LINE.findall(text), 1) if _is_data(line)}
    label_and_rest = {number: LIBSVM_LABEL.split(line, maxsplit=1)[1:] for number, line in lines.items()}
    several = [number for number, (label, _) in label_and_rest.items() if "," in label]
    if several:
        raise InputError(
            "{row:row} has several labels, {labels!r}. A model predicts one.",
            row=several[0],
            labels=label_and_rest[several[0]][0],
        )
    matrix = _sparse_rows({number: f"0 {rest.strip()}\n" for number, (_, rest) in label_and_rest.items()})
    # A column that a model needs, and that no line mentions, holds zeros.
    needed = [int(name.removeprefix("x")) for name in expected if _COLUMN_NAME.fullmatch(name)]
    used = np.union1d(matrix.indices, needed).astype(np.int64)
    if len(used) > MAX_COLUMNS or len(used) * len(lines) > MAX_LIBSVM_CELLS:
        raise InputError(
            f"the file has {len(lines):,} rows and uses {len(used):,} columns; the limits are {MAX_COLUMNS:,} columns "
            f"and {MAX_LIBSVM_CELLS:,} cells, zeros included. The library takes a sparse matrix of any size."
        )
    cells = np.zeros((len(lines), len(used)), order="F")
    row_of_value = np.repeat(np.arange(len(lines)), np.diff(matrix.indptr))
    column_of_value = np.searchsorted(used, matrix.indices)
    cells[row_of_value, column_of_value] = matrix.data
    frame = pd.DataFrame(cells, index=list(lines), columns=[f"x{index}" for index in used], copy=False)
    labels = [label or None for label, _ in label_and_rest.values()]
    frame = pd.concat([_label_columns(options.label_name, labels, list(lines.values()), frame), frame], axis=1)
    places = {name: place for place, name in enumerate(frame.columns)}
    return Table(path, frame, 0, places, replace(options, decimal="."), label_lines=list(lines))


def _sparse_rows(lines: dict[int, str]) -> Any:
    """Parse LIBSVM lines, given by their numbers, into a sparse matrix. An error names the first bad line."""
    # Slow to import, and few tables need it.
    from sklearn.datasets import load_svmlight_file

    def parse(some: list[int]) -> Any:
        return load_svmlight_file(io.BytesIO("".join(lines[number] for number in some).encode()), zero_based=True)[0]

    suspects = list(lines)
    try:
        return parse(suspects)
    except (ValueError, OverflowError):
        # The parser does not say where it failed, so halve the lines until one is left.
        while len(suspects) > 1:
            half = len(suspects) // 2
            try:
                parse(suspects[:half])
                suspects = suspects[half:]
            except (ValueError, OverflowError):
                suspects = suspects[:half]
        raise InputError(
            "{row:row} is not a LIBSVM line: a label, then index:number pairs with rising indices.", row=suspects[0]
        ) from None


def read_spaced(path: Path, text: str, options: ReadOptions, *, needs_no_header: bool) -> Table:
    """Read cells that are separated by spaces.

    The first row names the columns only if it holds no number, while the second does. With `needs_no_header`, a file
    without names is refused unless the user has said that it has none.
    """
    lines = LINE.findall(text)
    rows = {
        number: line.split()
        for number, line in enumerate(lines, 1)
        if _is_data(line) and number > (options.skip_rows or 0)
    }
    if not rows:
        raise InputError("the file is empty.")
    first, *second = islice(rows, 2)
    has_number = [any(map(is_number, rows[number])) for number in (first, *second)]
    has_header = bool(options.header_rows) or (has_number == [False, True] and not options.no_header)
    if needs_no_header and not (has_header or options.no_header):
        raise InputError("the file seems to have no header. Give {no_header=}, and its columns are x1, x2 and so on.")
    if has_header and "\t" in lines[first - 1]:
        return read_delimited(path, text, options, [])
    width = len(rows[first])
    for number, cells in rows.items():
        if len(cells) != width:
            template = "{row:row} has {count:#value}, but row {first} has {width:,}. Write NA for a missing value."
            raise InputError(template, row=number, count=len(cells), first=first, width=width)
    header = rows.pop(first) if has_header else [f"x{place}" for place in range(1, width + 1)]
    # As tab-separated text under a header, its cells mean what they would in any other table.
    tabbed = "\n".join("\t".join(cells) for cells in (header, *rows.values()))
    header_rows = options.header_rows
    if not has_header:
        header_rows = 1
    tabbed_options = replace(options, sep="\t", skip_rows=0, no_header=False, header_rows=header_rows or None)
    table = read_delimited(path, tabbed, tabbed_options, header)
    # Give the rows their line numbers in the file. In the tabbed text, the first was in line 2.
    frame = table.frame.set_axis(np.array(list(rows))[table.frame.index - 2])
    return replace(
        table,
        frame=frame,
        header_row=first if has_header else 0,
        options=replace(options, sep="\t", decimal=table.options.decimal),
    )


def with_labels(table: Table, path: Path) -> Table:
    """Give the table with a column from the file at `path`, which has a line for each of its rows."""
    name = table.options.label_name
    n_rows = len(table.frame)
    if table.form == "libsvm" or find_columns(table.places, [name])[0]:
        template = "the table has a column {name!r} already. Leave out {labels=}, or give a new name as {target=}."
        raise InputError(template, name=name)
    with naming(path):
        text, _ = decode(path.read_bytes(), table.options.encoding)
    lines = dict(enumerate(LINE.findall(text), 1))
    filled = {number: line for number, line in lines.items() if line.strip()}
    if name_key(lines.get(1, "")) == name_key(name):
        del lines[1], filled[1]
    if len(filled) == n_rows:
        lines = filled
    elif len(lines) < n_rows or any(number in filled for number in list(lines)[n_rows:]):
        template = (
            "it has {n_rows:#row}, but {path} has {count:#label}. Give one label a line, and ? for a row that has none."
        )
        if len(filled) == n_rows + 1:
            template += " If its first line is a name, give that as {target=}; if the table has no names, add them."
        raise InputError(template, n_rows=n_rows, path=path, count=len(filled))
    lines = dict(islice(lines.items(), n_rows))
    labels = [MARK.sub("", line).strip() or None for line in lines.values()]
    added = _label_columns(name, labels, list(lines.values()), table.frame)
    if marks.marks_columns(table):
        template = "it has a column {name!r}, but with {labels=} the marks are kept in {path}. Remove it."
        raise InputError(template, name=marks.COLUMN, path=path)
    first_free = max(table.places.values()) + 1
    places = table.places | {column: place for place, column in enumerate(added.columns, first_free)}
    return replace(table, frame=pd.concat([table.frame, added], axis=1), places=places, label_lines=list(lines))


def _label_columns(name: str, labels: list[str | None], lines: list[str], beside: pd.DataFrame) -> pd.DataFrame:
    """Make the column of labels that goes `beside` a frame, and one of marks if any of the `lines` has a mark."""
    if name in beside.columns:
        raise InputError("the labels start each line, and {name!r} is another column. Leave out {target=}.", name=name)
    matches = (MARK.search(line) if "#" in line else None for line in lines)
    row_marks = [match[1] if match else None for match in matches]
    columns = {name: labels, marks.COLUMN: row_marks} if any(row_marks) else {name: labels}
    return pd.DataFrame(columns, index=beside.index, dtype=object)


class LabelLineEditor(TextEditor):
    """Edits a LIBSVM file or a file of labels, where each row has a line that starts with its label."""

    def _split(self, text: str) -> tuple[list[str], Iterable[int]]:
        return LINE.findall(text), (line - 1 for line in self._table.label_lines or [])

    def _edited(self, piece: str, cells: dict[str, str]) -> str:
        body = piece.rstrip("\r\n")
        ending = piece[len(body) :]
        for name, text in cells.items():
            if name == marks.COLUMN:
                body = MARK.sub("", body) + (f" # {name}={text}" if text else "")
            elif self._table.form != "libsvm":
                mark = MARK.search(body)
                body = str(as_text_cell(text or "?")) + (mark[0] if mark else "")
            elif re.search(r"[\s:#%,;]", text):
                raise UnwritableError("A label in a LIBSVM file is one number or word.")
            else:
                body = f"{text or '?'} {LIBSVM_LABEL.sub('', body, count=1).lstrip()}"
        return body + ending


class Libsvm(Format):
    def claims(self, source: Source) -> bool:
        return source.options.sep is None and is_libsvm(source.text)

    def read(self, source: Source) -> Table:
        return read_libsvm(source.path, source.text, source.options, source.expected)

    def editor(self, table: Table, original: bytes) -> Editor:
        return LabelLineEditor(table, original)


class Spaced(Format):
    def claims(self, source: Source) -> bool:
        if source.options.sep is not None:
            return False
        return is_spaced(source.text) if _is_plain_data(source) else is_spaced_numbers(source.text)

    def read(self, source: Source) -> Table:
        return read_spaced(source.path, source.text, source.options, needs_no_header=not _is_plain_data(source))

    def editor(self, table: Table, original: bytes) -> Editor:
        return CopyEditor(table, original, "cells between spaces cannot be empty or hold a space", ".csv")


def _is_plain_data(source: Source) -> bool:
    """Say whether the file is of a kind that is expected to have no names."""
    return source.suffix == ".dat" or source.options.labels is not None


LIBSVM = Libsvm()
SPACED = Spaced()
