"""A folder as one table. Its rows are numbered through the files, as they would be in a single one."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rankone._core.matrix.partitions import Merge, add
from rankone._core.matrix.threads import one_thread
from rankone._core.messages import InputError
from rankone._core.types import Array
from rankone._distributed.arrays.source import DaskSource
from rankone._distributed.folder.files import read_footers, shared_schema
from rankone._distributed.folder.pieces import FolderSchema, Piece, column_name, pieces_of
from rankone._tables.formats.parquet.read import columns_of, take_rows
from rankone._tables.options import ReadOptions
from rankone._tables.table import FIRST_ROW, Table

# The sample that comes to this process: within these limits, but at least the fewest rows.
SAMPLE_ROWS = 20_000
SAMPLE_CELLS = 4_000_000
SAMPLE_BYTES = 64_000_000
FEWEST_SAMPLE_ROWS = 1000


class Folder:
    """A folder of Parquet files, cut into the pieces that tasks read.

    Only the files' footers and first few rows are read here. `header` is the table with no rows.
    """

    def __init__(self, path: Path, options: ReadOptions) -> None:
        if options.sheet is not None or options.labels is not None:
            raise InputError("{sheet=} and {labels=} are not for a folder of Parquet files.")
        footers, notes = read_footers(path)
        self._footers = footers = [footer for footer in footers if sum(footer.lengths)]
        if not footers:
            raise InputError("the folder's files hold no rows.")
        schema = shared_schema(footers)
        with footers[0].file.opened() as file:
            head = footers[0].file.conformed(pa.Table.from_batches([next(file.iter_batches(1000))]), schema)
        found = columns_of(head)[0]
        if repeated := [name for name, count in Counter(map(column_name, found)).items() if count > 1]:
            raise InputError("there is more than one column {column!r}. Rename one of them.", column=repeated[0])
        places = {column_name(name): place for place, name in enumerate(found)}
        sources = {column_name(name): name if name in schema.names else name.rpartition("[")[0] for name in found}
        self.layout = FolderSchema(schema, sources)
        self.pieces = list(pieces_of(footers, self.layout))
        self._first_rows = np.cumsum([FIRST_ROW, *(sum(footer.lengths) for footer in footers)])
        self.n_rows = int(self._first_rows[-1]) - FIRST_ROW
        self.header = Table(path, pd.DataFrame(columns=list(sources)), FIRST_ROW - 1, places, options, notes, "parquet")
        row_bytes = sum(footer.n_bytes for footer in footers) // self.n_rows + 1
        size = min(SAMPLE_CELLS // len(sources), SAMPLE_BYTES // row_bytes)
        self.sample_size = min(SAMPLE_ROWS, max(FEWEST_SAMPLE_ROWS, size))

    def require(self, names: Iterable[str]) -> None:
        """Refuse the folder unless every file has these columns.

        A file that lacks one of these columns is more likely a mistake than a file of empty cells.
        """
        wanted = {self.layout.sources[name] for name in names}
        for footer in self._footers:
            if absent := wanted - set(footer.schema.names):
                raise InputError(
                    "{file} lacks the column {column!r}, which other files have.",
                    file=footer.file.name,
                    column=min(absent),
                )

    def reduce(self, task: Callable[[Piece], Any], merge: Merge = add, only: Iterable[int] | None = None) -> Any:
        """Run `task` on each piece, and merge in order the results that are not None."""
        wanted = range(len(self.pieces)) if only is None else only
        tasks = {place: partial(_on_one_thread, task, self.pieces[place]) for place in wanted}
        return DaskSource({}, [()] * len(self.pieces)).reduce(tasks, merge)

    def pieces_holding(self, numbers: Array) -> list[int]:
        """List the positions of the pieces that hold the rows with these numbers."""
        firsts = [piece.first for piece in self.pieces]
        return list(np.unique(np.searchsorted(firsts, numbers, side="right") - 1).tolist())

    def take(self, numbers: Array, names: Sequence[str] | None = None) -> Table:
        """Fetch a few rows, in the order given. The columns that are not among `names` are left empty."""
        names = list(self.layout.sources) if names is None else names
        wanted, order = np.unique(numbers, return_inverse=True)
        found = self.reduce(partial(_taken, names, wanted), only=self.pieces_holding(wanted))
        stored = take_rows(pa.concat_tables(found or [pa.Table.from_batches([], self.layout.schema_of(names))]), order)
        frame = self.layout.frame(stored, numbers, list(self.layout.sources))
        return replace(self.header, frame=frame, stored=stored)

    def drawn_numbers(self) -> Array:
        """Draw the sorted row numbers of a random sample, which is the same each time."""
        size = min(self.sample_size, self.n_rows)
        return FIRST_ROW + np.sort(np.random.default_rng(0).choice(self.n_rows, size, replace=False))

    def locate(self, number: int) -> tuple[str, int]:
        """Give a row's file, and its number there."""
        place = int(np.searchsorted(self._first_rows, number, side="right")) - 1
        return self._footers[place].file.name, number - int(self._first_rows[place]) + FIRST_ROW

    @contextmanager
    def locating(self) -> Iterator[None]:
        """Name the file of the row that an error is about."""
        try:
            yield
        except InputError as error:
            if error.row is not None:
                name, error.row = self.locate(error.row)
                error.source = Path(self.header.path or "", name)
            raise


def _on_one_thread(task: Callable[..., Any], *args: Any) -> Any:
    """Run a task on one thread. The scheduler already runs a task on each core."""
    with one_thread():
        return task(*args)


def _taken(names: Sequence[str], wanted: Array, piece: Piece) -> list[Any]:
    return [piece.take(piece.stored(names), piece.numbers_among(wanted))]
