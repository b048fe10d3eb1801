"""A Parquet file. Its rows are numbered as they would be under a header in a spreadsheet."""

import re
from collections.abc import Collection
from itertools import groupby, takewhile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rankone._core.messages import InputError
from rankone._tables.layout import typed_table
from rankone._tables.options import ReadOptions
from rankone._tables.table import MAX_CELLS, Table


def open_parquet(source: Any) -> Any:
    from pyarrow.parquet import ParquetFile

    # Spark's INT96 times overflow nanoseconds, silently, at a date such as 9999-12-31.
    return ParquetFile(source, page_checksum_verification=True, coerce_int96_timestamp_unit="us")


def read_parquet(path: Path, options: ReadOptions) -> Table:
    with path.open("rb") as stream:
        try:
            file = open_parquet(stream)
            if (n_cells := file.metadata.num_rows * file.metadata.num_columns) > MAX_CELLS:
                raise InputError(f"the file holds {n_cells:,} cells; the limit is {MAX_CELLS:,}.")
            stored = file.read()
            stored.validate(full=True)
        except (pa.ArrowException, OSError):
            raise InputError("this is not a Parquet file, or it is damaged.") from None
    names, body = columns_of(stored)
    return typed_table(path, names, body, options)


def columns_of(stored: Any) -> tuple[list[str], pd.DataFrame]:
    """Give an Arrow table's names, and its cells as numbers, dates or text."""
    named = zip(stored.column_names, stored.columns, strict=True)
    columns = [(name, plain_cells(column)) for name, column in named if not is_unnamed_index(name)]
    if not columns:
        raise InputError("the file is empty.")
    return side_by_side(columns)


def side_by_side(columns: list[tuple[str, pd.Series | pd.DataFrame]]) -> tuple[list[str], pd.DataFrame]:
    """Join columns into one frame, and list their names. A frame of vectors gives a column for each entry."""
    names: list[str] = []
    frames: list[pd.DataFrame] = []
    for are_vectors, run in groupby(columns, lambda column: column[1].ndim == 2):
        members = list(run)
        if are_vectors:
            names += [f"{name}[{place}]" for name, entries in members for place in range(entries.shape[-1])]
            frames += [pd.DataFrame(entries, copy=False) for _, entries in members]
        else:
            names += [name for name, _ in members]
            frames.append(pd.DataFrame(dict(enumerate(cells for _, cells in members)), copy=False))
    return names, pd.concat(frames, axis=1, ignore_index=True) if frames else pd.DataFrame()


def is_unnamed_index(name: str) -> bool:
    """Say whether a column is an unnamed index, as pandas and Dask store one."""
    return bool(re.fullmatch(r"__index_level_\d+__|__null_dask_index__", name))


def plain_cells(column: Any) -> pd.Series | pd.DataFrame:
    """Turn an Arrow column into numbers, dates or text; or if it holds vectors, into a frame of their entries."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        kind = kind.value_type
        column = column.cast(kind)
    if isinstance(kind, pa.BaseExtensionType):
        if kind.extension_name == "pandas.period":
            return pd.Series(kind.to_pandas_dtype().__from_arrow__(column).to_timestamp())
        kind = kind.storage_type
        column = pa.chunked_array([chunk.storage for chunk in column.chunks], kind)
    kind = without_views(kind)
    column = column.cast(kind)
    if _holds_vectors(column):
        present = column.is_valid().to_numpy()
        known = pc.list_flatten(column).to_numpy().reshape(present.sum(), -1)
        vectors = np.full((len(column), known.shape[1]), np.nan, order="F")
        vectors[present] = known
        return pd.DataFrame(vectors, copy=False)
    if pa.types.is_duration(kind):
        return pd.Series(column.to_pandas().dt.total_seconds() / 86_400)
    if (
        pa.types.is_nested(kind)
        or pa.types.is_large_binary(kind)
        or pa.types.is_binary(kind)
        or pa.types.is_fixed_size_binary(kind)
    ):
        return pd.Series([None if cell is None else str(cell) for cell in column.to_pylist()], dtype=object)
    # Whole numbers stay whole beside a gap.
    is_whole = pa.types.is_integer(kind) and column.null_count
    return pd.Series(column.to_pandas(types_mapper=pd.ArrowDtype if is_whole else None).rename(None), copy=False)


def without_views(kind: Any) -> Any:
    """Give the same values in a type that every function of Arrow's takes."""
    return (
        {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}.get(kind, kind)
        if not isinstance(kind, pa.BaseExtensionType)
        else kind
    )


def take_rows(stored: Any, places: Any) -> Any:
    """Take some rows of an Arrow table, even if it has columns of views, from which Arrow cannot."""
    plain = pa.schema((field.with_type(without_views(field.type)) for field in stored.schema), stored.schema.metadata)
    return stored.take(places) if plain == stored.schema else stored.cast(plain).take(places).cast(stored.schema)


def _holds_vectors(column: Any) -> bool:
    """Say whether a column holds lists of numbers, all of one length, such as embeddings."""
    kind = column.type
    if not hasattr(kind, "value_type"):
        return False
    lengths = pc.unique(pc.list_value_length(column).drop_null()).to_pylist()
    if len(lengths) != 1 or not lengths[0]:
        return False
    # One whole number in a list is a label.
    return bool(pa.types.is_floating(kind.value_type) or (pa.types.is_integer(kind.value_type) and lengths[0] > 1))


def with_columns(stored: Any, frame: pd.DataFrame, stored_names: Collection[str]) -> Any:
    """Add to an Arrow table the columns of `frame` that it lacks, before or after its own as they are there."""
    leading = len(list(takewhile(lambda name: name not in stored_names, frame.columns)))
    for place, name in enumerate(frame.columns):
        if name not in stored_names:
            stored = stored.add_column(place if place < leading else stored.num_columns, name, pa.array(frame[name]))
    return stored
