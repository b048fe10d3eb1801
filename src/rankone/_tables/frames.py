"""A pandas or Polars frame as a table. The frame itself is never changed."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rankone._core.messages import Note
from rankone._tables.cells import tidy
from rankone._tables.formats.parquet.read import columns_of, plain_columns
from rankone._tables.layout import named_columns
from rankone._tables.options import ReadOptions
from rankone._tables.table import Table


def table_of_frame(given: Any, options: ReadOptions) -> Table:
    """Make a table of a pandas or Polars frame.

    Every row is kept, so a row's position in the table is its position in the frame.
    """
    if hasattr(given, "collect_schema"):
        given = _arrow_of_polars(given)
    if isinstance(given, pd.DataFrame):
        names, body = columns_of_frame(given)
    elif hasattr(given, "__arrow_c_stream__"):
        names, body = columns_of(given.to_arrow() if hasattr(given, "to_arrow") else pa.table(given))
    else:
        raise TypeError(f"This takes a pandas or Polars data frame; got {type(given).__name__}.")
    notes: list[Note] = []
    frame, places = named_columns([tidy(name) for name in names], body, notes)
    return Table(None, frame, 0, places, options, notes, "frame")


def _arrow_of_polars(given: Any) -> Any:
    """Run a lazy Polars frame, and convert it. Arrow has no whole numbers of 128 bits, so those go as text."""
    too_wide = {name: str for name, kind in given.collect_schema().items() if str(kind).endswith("Int128")}
    return given.lazy().cast(too_wide).collect().to_arrow()


def columns_of_frame(given: pd.DataFrame) -> tuple[list[str], pd.DataFrame]:
    """Give a frame's names, and its cells as numbers, dates or text."""
    columns = [part for name, cells in given.reset_index(drop=True).items() for part in _unpacked(str(name), cells)]
    return [name for name, _ in columns], pd.DataFrame(dict(enumerate(cells for _, cells in columns)), copy=False)


def _unpacked(name: str, cells: pd.Series) -> list[tuple[str, pd.Series]]:
    """Split a column of vectors into one for each entry. A column of lists is read as it would be in a Parquet file."""
    if isinstance(cells.dtype, pd.PeriodDtype):
        return [(name, cells.dt.start_time)]
    if isinstance(cells.dtype, pd.ArrowDtype):
        return list(plain_columns(name, cells.array.__arrow_array__()))
    if cells.dtype == object and isinstance(next(iter(cells.dropna()), None), list | dict | set | np.ndarray):
        try:
            return list(plain_columns(name, pa.chunked_array([pa.array(cells, from_pandas=True)])))
        except pa.ArrowException:
            return [(name, cells.map(str, na_action="ignore"))]
    return [(name, cells)]
