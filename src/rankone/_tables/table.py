"""A user's table, whatever file it came from."""

from __future__ import annotations

import difflib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rankone._core.messages import InputError, Note, OptionError, list_of
from rankone._core.types import Array
from rankone._tables.cells import name_key
from rankone._tables.notes import ColumnsRenamed
from rankone._tables.options import ReadOptions

MAX_COLUMNS = 100_000
MAX_CELLS = 1_000_000_000
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
COMPRESSED_SUFFIXES = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
JSON_LINES_SUFFIXES = (".jsonl", ".ndjson")
PARQUET_SUFFIXES = (".parquet", ".pq")
# The number of the first row under a header.
FIRST_ROW = 2

# New text for cells, by row number and column name.
Changes = Mapping[tuple[int, str], str]


@dataclass(frozen=True)
class Table:
    """Cells as they were typed, under their column names.

    A file's rows are indexed by the numbers that a spreadsheet shows. A frame has no `path`, and its rows
    are indexed by position.

    `form` is the name of its file's format. `places` gives each column's position in the file, where empty
    columns also count. If each label starts a line, of a LIBSVM file or of a file of labels, `label_lines`
    gives that line for each row.
    Rows that were taken from a folder keep the Arrow table that they were `stored` as, RIS records their lines, and
    other references their notes. A workbook's `computed` columns hold formulas. Rows that have moved since a caller
    first saw them keep their `given_positions`.
    """

    path: Path | None
    frame: pd.DataFrame
    header_row: int
    places: dict[str, int]
    options: ReadOptions
    notes: list[Note] = field(default_factory=list)
    form: str = "delimited"
    label_lines: list[int] | None = None
    stored: Any = None
    computed: list[str] = field(default_factory=list)
    given_positions: Array | None = None

    @property
    def row_offset(self) -> int:
        """What makes an index into a spreadsheet's row number."""
        return FIRST_ROW if self.path is None else 0

    def positions(self, numbers: Array) -> Array:
        """Give the positions of some rows among all, from 0. A folder's table holds only a sample of its rows."""
        if self.given_positions is not None:
            return self.given_positions[np.searchsorted(self.frame.index, numbers)]
        return numbers - FIRST_ROW if self.form == "parquet" else np.searchsorted(self.frame.index, numbers)

    def column(self, name: str, option: str) -> str:
        """Give the table's own spelling of a column that the user named with an `option`."""
        if (found := find_columns(self.places, [name])[0]) is None:
            close = difflib.get_close_matches(str(name), list(self.places)[:2000], n=1)
            hint = "Did you mean {close[0]!r}?" if close else "The columns are {columns}."
            template = "there is no column {name!r} for {option}. " + hint
            raise OptionError(option, template, name=name, close=close, columns=list_of(list(self.places), 20))
        return str(found)

    def cells(self, name: str) -> pd.Series:
        """Give a column, which is empty if the table does not have it yet."""
        return self.frame[name] if name in self.places else pd.Series(None, self.frame.index, object, name)

    def cell(self, row: int, name: str) -> Any:
        return self.frame.at[row, name] if name in self.places else None

    def namesakes(self, name: str, option: str) -> list[str]:
        """List a column that the user named, and any others that had its name in the file."""
        name = self.column(name, option)
        return next(
            (note.names for note in self.notes if isinstance(note, ColumnsRenamed) and note.column == name), [name]
        )

    def with_cells(self, changes: Changes) -> Table:
        """Make a copy with new values in some cells. A new column goes last."""
        frame = self.frame.copy(deep=False)
        places = dict(self.places)
        for name in dict.fromkeys(name for _, name in changes):
            column = self.cells(name).to_numpy(dtype=object, copy=True)
            new_cells = {row: value for (row, other), value in changes.items() if other == name}
            column[frame.index.get_indexer(pd.Index(new_cells))] = list(new_cells.values())
            frame[name] = pd.Series(column, frame.index, object, copy=False)
            places.setdefault(name, max(places.values()) + 1)
        return replace(self, frame=frame, places=places)


def find_columns(present: Iterable[Any], wanted: Iterable[str]) -> list[Any]:
    """Find, for each wanted name, the column of that name, or else the only one that differs by case or spaces."""
    exact = set(names := list(present))
    wanted = list(wanted)
    if exact.issuperset(wanted):
        return wanted
    loose: dict[str, Any] = {}
    for name in names:
        loose[name_key(name)] = None if name_key(name) in loose else name
    return [name if name in exact else loose.get(name_key(name)) for name in wanted]


def match_columns(table: Table, wanted: Iterable[str]) -> list[str]:
    """Give the table's own spelling of each column that a model needs."""
    found = find_columns(table.places, wanted := list(wanted))
    if absent := [name for name, spelling in zip(wanted, found, strict=True) if spelling is None]:
        template = "the model needs {count:#column} that the table lacks: {columns:list}."
        raise InputError(template, count=len(absent), columns=absent)
    return found


def split_names(columns: Collection[str], given: str | Sequence[str] | None) -> list[str]:
    """List the columns that are named in one text or several. Commas part them, unless a column is called just so."""
    listed = [given] if isinstance(given, str) else list(given or ())
    return [name for text in listed for name in ([text] if find_columns(columns, [text])[0] else text.split(","))]
