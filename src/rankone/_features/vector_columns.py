"""Find a table's vectors: runs of columns such as `v[0]`, `v[1]`…, which come of a list, or a file beside the table."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rankone._core.messages import InputError, OptionError
from rankone._core.types import Array
from rankone._tables.table import Table

# A shorter list is a few measurements, each of which may matter on its own.
FEWEST_ENTRIES = 8
# The column that a file of vectors becomes.
FILE_COLUMN = "vector"
_FIRST_ENTRY = re.compile(r"(.+)\[0\]")


def entry_names(name: str, present: Collection[Any]) -> list[str]:
    """List the columns `name[0]`, `name[1]` and so on, as far as they are `present`."""
    names: list[str] = []
    while (entry := f"{name}[{len(names)}]") in present:
        names.append(entry)
    return names


def vector_names(present: Collection[str]) -> list[str]:
    """Name the vectors whose entries are among these columns."""
    starts = (found[1] for name in present if (found := _FIRST_ENTRY.fullmatch(name)))
    return [name for name in starts if name not in present and f"{name}[{FEWEST_ENTRIES - 1}]" in present]


def cells_named(frame: pd.DataFrame, name: str) -> pd.Series:
    """Give a frame's column, or else gather the vector of that name from its entries."""
    if name in frame:
        return frame[name]
    places = frame.columns.get_indexer(pd.Index(entry_names(name, frame.columns)))
    matrix = np.empty((len(frame), len(places)), np.float32)
    # A few rows at a time, so that no second copy of them all is made.
    for start in range(0, len(frame), 4096):
        block = slice(start, start + 4096)
        entries = frame.iloc[block].iloc[:, places]
        entries = entries if all(dtype.kind == "f" for dtype in entries.dtypes) else entries.replace("", np.nan)
        try:
            with np.errstate(over="ignore"):
                matrix[block] = entries.to_numpy(np.float64, na_value=np.nan)
        except (ValueError, TypeError):
            raise InputError("the vector {name!r} has an entry that is no number.", name=name) from None
    return as_cells(matrix, frame.index, name)


def as_cells(matrix: Array, index: pd.Index, name: str) -> pd.Series:
    """Wrap a matrix as one column, with a vector in each cell."""
    entries = pa.array(np.ascontiguousarray(matrix, np.float32).ravel())
    return pd.Series(
        pd.arrays.ArrowExtensionArray(pa.FixedSizeListArray.from_arrays(entries, matrix.shape[1])), index, name=name
    )


def holds_vectors(cells: pd.Series) -> bool:
    return isinstance(cells.dtype, pd.ArrowDtype) and bool(pa.types.is_fixed_size_list(cells.dtype.pyarrow_dtype))


def as_matrix(cells: Any) -> Array:
    """Give the matrix behind a column of vectors. It must not be changed."""
    vectors = pa.chunked_array(cells.array.__arrow_array__())
    chunk = vectors.chunk(0) if vectors.num_chunks == 1 else vectors.combine_chunks()
    return chunk.flatten().to_numpy(zero_copy_only=False).reshape(len(cells), vectors.type.list_size)


def with_vectors(table: Table, named: Iterable[str] = ()) -> Table:
    """Gather each vector's entries into one column, unless the user has `named` one of them on its own."""
    named = set(named)
    for name in vector_names(table.places):
        entries = entry_names(name, table.places)
        if named.isdisjoint(entries) and all(dtype.kind == "f" for dtype in table.frame.dtypes[entries]):
            gathered = set(entries)
            places = {other: place for other, place in table.places.items() if other not in gathered}
            frame = table.frame[list(places)].assign(**{name: cells_named(table.frame, name)})
            table = replace(table, frame=frame, places=places | {name: table.places[entries[0]]})
    return table


def is_vector_file(embed: str | None) -> bool:
    return embed is not None and str(embed).lower().endswith(".npy")


def read_vector_file(name: str) -> Array:
    """Open a file of vectors without reading it all."""
    try:
        matrix = np.load(Path(name).expanduser(), mmap_mode="r", allow_pickle=False)
    except FileNotFoundError:
        raise OptionError("embed", "there is no file {name} for {option}.", name=name) from None
    except (ValueError, EOFError):
        matrix = None
    if not isinstance(matrix, np.ndarray) or matrix.ndim != 2 or matrix.dtype.kind not in "fiub" or not matrix.size:
        raise OptionError("embed", "{name} is not a NumPy array with a row of numbers for each row.", name=name)
    return matrix


def with_vector_file(table: Table, embed: str | None, rows: Array | None = None) -> Table:
    """Add the vectors of the file that `embed` names, if it does, as one more column.

    They are in the table's order, unless `rows` gives each row's place in the file, or −1 for a row that has none.
    """
    if embed is None or not is_vector_file(embed) or holds_vectors(table.cells(FILE_COLUMN)):
        return table
    matrix = read_vector_file(embed)
    if rows is None:
        check_length(embed, matrix, len(table.frame))
    else:
        matrix = np.where(rows[:, None] >= 0, matrix[rows], np.float32(np.nan))
    if FILE_COLUMN in table.places or FILE_COLUMN in vector_names(table.places):
        template = "the vectors of {option} are called {name!r}, and so is a column. Rename the column."
        raise OptionError("embed", template, name=FILE_COLUMN)
    frame = table.frame.assign(**{FILE_COLUMN: as_cells(matrix, table.frame.index, FILE_COLUMN)})
    return replace(table, frame=frame, places=table.places | {FILE_COLUMN: max(table.places.values()) + 1})


def check_length(name: str, matrix: Array, n_rows: int) -> None:
    if len(matrix) != n_rows:
        template = "{name} has {count:#vector}, and the table has {n_rows:#row}. {option} needs one for each, in order."
        raise OptionError("embed", template, name=Path(name).name, count=len(matrix), n_rows=n_rows)
