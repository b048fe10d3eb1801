"""Consecutive rows of a folder, as many as one task reads."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rankone._core.messages import InputError
from rankone._core.types import Array
from rankone._distributed.folder.files import File, Footer
from rankone._tables.cells import tidy
from rankone._tables.formats.parquet.read import columns_of, take_rows
from rankone._tables.table import FIRST_ROW

# Small files and row groups are joined up to this size. A larger row group is read whole.
PIECE_CELLS = 8_000_000


@dataclass(frozen=True)
class FolderSchema:
    """`sources` gives the stored column behind each of the table's."""

    schema: Any
    sources: dict[str, str]

    def schema_of(self, names: Sequence[str]) -> Any:
        wanted = {self.sources[name] for name in names}
        return pa.schema(field for field in self.schema if field.name in wanted)

    def frame(self, stored: Any, numbers: Array, names: Sequence[str]) -> pd.DataFrame:
        found, frame = columns_of(stored)
        frame.columns, frame.index = pd.Index(map(column_name, found)), pd.Index(numbers)
        if strays := [name for name in frame if name not in self.sources and frame[name].notna().any()]:
            row = frame[strays[0]].dropna().index[0]
            raise InputError(
                "from {row:row}, {columns:list} holds lists of another length than before.", row=row, columns=strays
            )
        return frame if list(frame.columns) == list(names) else frame.reindex(columns=list(names))


def column_name(stored: str) -> str:
    return tidy(stored) or "Unnamed: 0"


@dataclass(frozen=True)
class Piece:
    """Some row groups of some files. The first row has the number `first`."""

    layout: FolderSchema
    runs: list[tuple[File, list[int]]]
    first: int
    n_rows: int

    def stored(self, names: Sequence[str]) -> Any:
        schema = self.layout.schema_of(names)
        stored = pa.concat_tables(file.read(schema, groups) for file, groups in self.runs)
        if stored.num_rows != self.n_rows:
            raise InputError(
                "{files:list} changed while the folder was read.", files=[file.name for file, _ in self.runs]
            )
        return stored

    def frame(self, names: Sequence[str], numbers: Array) -> pd.DataFrame:
        """Read the rows with these numbers, which are sorted."""
        stored = self.stored(names)
        return self.layout.frame(self.among(stored, numbers), numbers, names)

    def among(self, stored: Any, numbers: Array) -> Any:
        return stored if len(numbers) == self.n_rows else take_rows(stored, numbers - self.first)

    def filled(self, name: str) -> pd.Series:
        """Give a column's cells that are not null. A column that the folder lacks has none."""
        if name not in self.layout.sources:
            return pd.Series([], index=np.empty(0, dtype=np.int64), name=name, dtype=object)
        stored = self.stored([name])
        numbers = self.first + np.flatnonzero(stored.column(0).is_valid())
        return self.layout.frame(self.among(stored, numbers), numbers, [name])[name].dropna()

    def numbers(self) -> Array:
        return np.arange(self.first, self.first + self.n_rows)

    def holds(self, numbers: Array) -> Array:
        return numbers[(numbers >= self.first) & (numbers < self.first + self.n_rows)]


def pieces_of(footers: list[Footer], layout: FolderSchema) -> Iterator[Piece]:
    groups = [(footer.file, *group) for footer in footers for group in enumerate(footer.lengths) if group[1]]
    start = 0
    first = FIRST_ROW
    n_rows = 0
    for stop, (_, _, length) in enumerate(groups, 1):
        n_rows += length
        if stop == len(groups) or (n_rows + groups[stop][2]) * len(layout.sources) > PIECE_CELLS:
            by_file = groupby(groups[start:stop], key=lambda group: group[0])
            yield Piece(layout, [(file, [place for _, place, _ in run]) for file, run in by_file], first, n_rows)
            start = stop
            first = first + n_rows
            n_rows = 0
