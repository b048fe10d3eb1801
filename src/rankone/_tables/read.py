"""Open a table."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from rankone._tables.delimited import read_delimited
from rankone._tables.table import ReadOptions, Table


def read_table(
    path: Path, options: ReadOptions, *, expected: Sequence[str] = (), text_columns: Sequence[str] | None = ()
) -> Table:
    """`expected` names help to find the header. `text_columns` stay as typed; None keeps them all so."""
    return read_delimited(path, options, expected, text_columns)


def read_as_typed(table: Table) -> pd.DataFrame:
    """The same rows with every cell as text, so that 007 stays 007."""
    again = read_table(table.path, table.options, expected=list(table.places), text_columns=None)
    return again.frame.reindex(table.frame.index)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the file's name in front of whatever is wrong with its contents."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
