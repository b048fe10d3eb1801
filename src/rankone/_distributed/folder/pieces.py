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
    """The columns of a folder. `sources` gives the stored column behind each of the table's."""

    schema: Any
    sources: dict[str, str]

    def schema_of(self, names: Sequence[str]) -> Any:
        wanted = {self.sources[name] for name in names}
        return pa.schema(field for field in self.schema if field.name in wanted)

    def frame(self, stored: Any, numbers: Array, names: Sequence[str]) -> pd.DataFrame:
        """Turn an Arrow table into a frame with the columns `names`, indexed by its rows' `numbers`."""
        found, frame = columns_of(stored)
        frame.columns = pd.Index(map(column_name, found))
        frame.index = pd.Index(numbers)
        if unexpected := [name for name in frame if name not in self.sources and frame[name].notna().any()]:
            row = frame[unexpected[0]].dropna().index[0]
            raise InputError(
                "from {row:row}, {columns:list} holds lists of another length than before.", row=row, columns=unexpected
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
        """Read the stored columns behind these names, as an Arrow table."""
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
        return self.layout.frame(self.take(stored, numbers), numbers, names)

    def take(self, stored: Any, numbers: Array) -> Any:
        """Take the rows with these numbers from an Arrow table of the whole piece."""
        return stored if len(numbers) == self.n_rows else take_rows(stored, numbers - self.first)

    def filled(self, name: str) -> pd.Series:
        """Give a column's cells that are not null. A column that the folder lacks has none."""
        if name not in self.layout.sources:
            return pd.Series([], index=np.empty(0, dtype=np.int64), name=name, dtype=object)
        stored = self.stored([name])
        numbers = self.first + np.flatnonzero(stored.column(0).is_valid())
        return self.layout.frame(self.take(stored, numbers), numbers, [name])[name].dropna()

    def numbers(self) -> Array:
        return np.arange(self.first, self.first + self.n_rows)

    def numbers_among(self, numbers: Array) -> Array:
        """Keep those of the row numbers that are in this piece."""
        return numbers[(numbers >= self.first) & (numbers < self.first + self.n_rows)]


def pieces_of(footers: list[Footer], layout: FolderSchema) -> Iterator[Piece]:
    """Join consecutive row groups into pieces of up to `PIECE_CELLS` cells."""
    groups = [
        (footer.file, place, length) for footer in footers for place, length in enumerate(footer.lengths) if length
    ]
    start = 0
    first = FIRST_ROW
    n_rows = 0
    for stop, (_, _, length) in enumerate(groups, 1):
        n_rows += length
        if stop == len(groups) or (n_rows + groups[stop][2]) * len(layout.sources) > PIECE_CELLS:
            by_file = groupby(groups[start:stop], key=lambda group: group[0])
            runs = [(file, [place for _, place, _ in run]) for file, run in by_file]
            yield Piece(layout, runs, first, n_rows)
            start = stop
            first += n_rows
            n_rows = 0
