"""A pandas or Polars frame as a table. The frame itself is never changed."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rankone._core.messages import Note
from rankone._core.pictures import names_a_picture
from rankone._tables.cells import tidy
from rankone._tables.formats.parquet.read import columns_of, plain_cells, side_by_side
from rankone._tables.layout import named_columns
from rankone._tables.options import ReadOptions
from rankone._tables.table import Table

# A frame that rankone has read from a file says under this name which folder that was in.
FOLDER_ATTRIBUTE = "rankone_folder"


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
    if isinstance(given, pd.DataFrame) and FOLDER_ATTRIBUTE in given.attrs:
        options = replace(options, folder=Path(given.attrs[FOLDER_ATTRIBUTE]))
    return Table(None, frame, 0, places, options, notes, "frame")


def _arrow_of_polars(given: Any) -> Any:
    """Run a lazy Polars frame, and convert it. Arrow has no whole numbers of 128 bits, so those go as text."""
    too_wide = {name: str for name, kind in given.collect_schema().items() if str(kind).endswith("Int128")}
    return given.lazy().cast(too_wide).collect().to_arrow()


def columns_of_frame(given: pd.DataFrame) -> tuple[list[str], pd.DataFrame]:
    """Give a frame's names, and its cells as numbers, dates or text."""
    return side_by_side([(str(name), _unpacked(cells)) for name, cells in given.reset_index(drop=True).items()])


def _unpacked(cells: pd.Series) -> pd.Series | pd.DataFrame:
    """Read a column of lists as it would be in a Parquet file. One of vectors becomes a frame of their entries."""
    if isinstance(cells.dtype, pd.PeriodDtype):
        return pd.Series(cells.dt.start_time)
    if isinstance(cells.dtype, pd.ArrowDtype):
        return plain_cells(pa.chunked_array(cells.array.__arrow_array__()))
    if cells.dtype == object and isinstance(next(iter(cells.dropna()), None), list | dict | set | np.ndarray):
        try:
            return plain_cells(pa.chunked_array([pa.array(cells, from_pandas=True)]))
        except pa.ArrowException:
            return cells.map(str, na_action="ignore")
    return cells


def with_folder(frame: pd.DataFrame, table: Table) -> pd.DataFrame:
    """Let a frame of a table's cells remember its folder, if some of them name pictures."""
    first_cells = table.frame.select_dtypes(exclude="number").iloc[:20].to_numpy().ravel()
    if table.options.folder and any(names_a_picture(str(cell)) for cell in first_cells):
        frame.attrs[FOLDER_ATTRIBUTE] = str(table.options.folder)
    return frame
