"""Write a new Parquet file."""

import io

import pandas as pd
import pyarrow.parquet as pq

from rankone._tables.formats.parquet.read import open_parquet, take_rows, with_columns
from rankone._tables.table import FIRST_ROW, Table


def extended_parquet_bytes(frame: pd.DataFrame, source: Table) -> bytes:
    """Write rows of a Parquet file with more columns. Its own pass through untouched, whatever their types."""
    stored = source.stored
    if stored is None:
        stored = take_rows(open_parquet(source.path).read(), frame.index.to_numpy() - FIRST_ROW)
    stream = io.BytesIO()
    pq.write_table(with_columns(stored, frame, source.places), stream)
    return stream.getvalue()


def parquet_bytes(frame: pd.DataFrame) -> bytes:
    """Write a frame as Parquet. A column of mixed types becomes text."""
    mixed = [name for name, column in frame.items() if pd.api.types.infer_dtype(column) in ("mixed", "mixed-integer")]
    as_text = {str(name): frame[name].map(str, na_action="ignore") for name in mixed}
    return frame.assign(**as_text).to_parquet(index=False)
