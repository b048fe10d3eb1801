"""Parquet files. The code that writes them loads on first use."""

import pandas as pd

from rankone._tables.formats.base import Format, Source
from rankone._tables.formats.editor import Editor
from rankone._tables.formats.parquet.read import read_parquet
from rankone._tables.table import PARQUET_SUFFIXES, Table
from rankone._tables.write import with_types


class Parquet(Format):
    suffixes = PARQUET_SUFFIXES
    written_suffixes = PARQUET_SUFFIXES
    holds_types = True

    def read(self, source: Source) -> Table:
        return read_parquet(source.path, source.options)

    def editor(self, table: Table, original: bytes) -> Editor:
        from rankone._tables.formats.parquet.edit import parquet_editor

        return parquet_editor(table, original)

    def to_bytes(self, frame: pd.DataFrame, suffix: str, like: Table) -> bytes:
        from rankone._tables.formats.parquet.write import extended_parquet_bytes, parquet_bytes

        if like.form == "parquet":
            return extended_parquet_bytes(frame, like)
        return parquet_bytes(with_types(frame, like))


PARQUET = Parquet()
