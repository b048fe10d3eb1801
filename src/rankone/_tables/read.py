"""Open a table, whatever kind of file holds it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pandas as pd

from rankone._tables import headerless
from rankone._tables.delimited import read_delimited
from rankone._tables.table import PARQUET_SUFFIXES, WORKBOOK_SUFFIXES, ReadOptions, Table
from rankone._tables.text import FileText

_OTHER_SPREADSHEETS = (".xls", ".xlsb", ".ods", ".numbers")


def read_table(
    path: Path, options: ReadOptions, *, expected: Sequence[str] = (), text_columns: Sequence[str] | None = ()
) -> Table:
    """`expected` names help to find the header. `text_columns` stay as typed; None keeps them all so."""
    table = _read(path, options, expected, text_columns)
    return table if options.labels is None else headerless.with_labels(table, options.labels)


def _read(path: Path, options: ReadOptions, expected: Sequence[str], text_columns: Sequence[str] | None) -> Table:
    if path.is_dir():
        raise ValueError("this is a folder. Only fit, predict and next read a folder of Parquet files; name one file.")
    suffix = path.suffix.lower()
    if suffix in _OTHER_SPREADSHEETS:
        raise ValueError(f"{suffix} files are not read. Save the sheet as xlsx or CSV.")
    if suffix in WORKBOOK_SUFFIXES:
        from rankone._tables.workbook import read_workbook

        return read_workbook(path, options, expected, text_columns)
    if options.sheet is not None:
        raise ValueError("--sheet is for xlsx workbooks, and this file is not one.")
    if suffix in PARQUET_SUFFIXES:
        from rankone._tables.parquet import read_parquet

        return read_parquet(path, options, text_columns)
    text = FileText.of(path, options.encoding)
    if options.sep is None and headerless.is_libsvm(text.start):
        return headerless.read_libsvm(path, text.whole, options, expected)
    if options.sep is None and (suffix == ".dat" or options.labels) and headerless.is_spaced(text.start):
        return headerless.read_spaced(path, text.whole, options, text_columns)
    return read_delimited(text, options, expected, text_columns)


def read_as_typed(table: Table) -> pd.DataFrame:
    """The same rows with every cell as it was typed, so that 007 stays 007."""
    # The separator was found, not given, and giving it would rule out the files that have none.
    options = table.options if table.form == "delimited" else replace(table.options, sep=None)
    again = read_table(table.path, options, expected=list(table.places), text_columns=None)
    return again.frame.reindex(table.frame.index)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the file's name in front of whatever is wrong with its contents."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
