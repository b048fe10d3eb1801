"""A file as a frame of numbers, dates and categories."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from rankone._core.messages import InputError, Note, naming
from rankone._features.columns.category import Category
from rankone._features.columns.choose import each_column, grouped
from rankone._features.columns.dated import Time
from rankone._features.columns.number import Number
from rankone._features.columns.reading import raise_errors, read_cells, recognised
from rankone._tables.cells import categories, has_gap_words, is_named_as_identifier, sample_of, tidy
from rankone._tables.frames import with_folder
from rankone._tables.notes import ColumnsConverted
from rankone._tables.options import ColumnChoices, ReadOptions
from rankone._tables.read import open_table, path_of
from rankone._tables.table import Table


def read_table(path: Any, *, drop: Sequence[str] = (), categorical: Sequence[str] = (), **options: Any) -> pd.DataFrame:
    """Read a file into a frame, as the command reads it.

    Numbers, dates and times are parsed however they were typed, a category has one spelling, and a gap is NaN.
    Codes such as 007 stay text. Rows are numbered from 0, and each guess is a warning.

    Parameters
    ----------
    path : the file
    drop, categorical : columns to leave out, and to read as categories though they hold numbers
    **options : the command's flags for reading, such as `sep`, `sheet`, `decimal`, `dates` and `missing`

    Examples
    --------
    >>> from pathlib import Path
    >>> from rankone import read_table
    >>> _ = Path("prices.csv").write_text("item;price\\ntea;1,5\\nmilk;0,95")
    >>> read_table("prices.csv")["price"].tolist()
    [1.5, 0.95]
    """
    choices = ColumnChoices(drop=drop, categorical=categorical)
    with naming(path_of(path)):
        table = open_table(path, ReadOptions(**options))
        dropped = {namesake for name in choices.drop for namesake in table.namesakes(name, "drop")}
        forced = {table.column(name, "categorical") for name in choices.categorical}
        notes: dict[Any, list[Note]] = {name: [] for name in table.places if name not in dropped}

        def typed(cells: pd.Series) -> pd.Series | InputError:
            try:
                found = _typed(cells, table.options, notes[cells.name], is_category=cells.name in forced)
            except InputError as error:
                return error
            return (found.astype("category") if cells.name in forced else found).reset_index(drop=True)

        columns = each_column(typed, table, list(notes))
        raise_errors([column for column in columns if isinstance(column, InputError)])
    guesses = (note for column_notes in notes.values() for note in column_notes if type(note) is not ColumnsConverted)
    for note in table.notes + grouped(guesses):
        warnings.warn(note, stacklevel=2)
    return with_folder(pd.DataFrame(dict(zip(notes, columns, strict=True)), copy=False), table)


def typed_frame(table: Table) -> pd.DataFrame:
    """Parse a table's cells as `read_table` does. A column that cannot be parsed stays as it is."""
    if table.path is None:
        return table.frame

    def typed(cells: pd.Series) -> pd.Series:
        with suppress(InputError):
            return _typed(cells, table.options, [], is_category=False)
        return cells

    columns = each_column(typed, table, list(table.places))
    return with_folder(pd.DataFrame(dict(zip(table.places, columns, strict=True))), table)


def _typed(cells: pd.Series, options: ReadOptions, notes: list[Note], *, is_category: bool) -> pd.Series:
    """Parse a column into the type that pandas has for its kind."""
    reading = read_cells(recognised(cells, options, "category" if is_category else None), cells, options)
    if reading.error and not is_named_as_identifier(str(cells.name)):
        raise reading.error
    if reading.error:
        return cells
    column = reading.column
    if column.kind == "image":
        return cells
    parsed = reading.parsed
    notes += reading.notes
    if isinstance(column, Number) and cells.dtype.kind == "O":
        is_padded = sample_of(cells).astype(str).str.strip().str.fullmatch("0[0-9]+").any()
        if is_padded or (_are_whole(parsed) and parsed.abs().max() > 2**53):
            return cells
    notes += column.notes(cells, parsed)
    if column.is_prose:
        return parsed.astype(cells.dtype)
    if isinstance(column, Category) and cells.dtype.kind == "O":
        codes, spellings = categories(parsed, column.key)
        names = [tidy(seen[0]) for seen in spellings.values()]
        found = pd.Series(pd.Series(names).array.take(codes, allow_fill=True), cells.index)
        return found.astype("category") if cells.dtype == "category" or has_gap_words(names) else found
    if isinstance(column, Time):
        return pd.Series(pd.to_timedelta(parsed, unit="D").dt.round("us"))
    if parsed.dtype.kind == "M":
        return pd.Series(parsed.dt.tz_localize(None))
    is_count = parsed.dtype.kind == "f" and _are_whole(parsed) and not parsed.hasnans and parsed.abs().max() < 2**53
    return parsed.astype(np.int64) if is_count else parsed


def _are_whole(numbers: pd.Series) -> bool:
    return not any((part.dropna() % 1).any() for part in (numbers.iloc[:100], numbers))
