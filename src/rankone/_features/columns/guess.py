"""A column of some other model's guesses, which is read as categories or as numbers, however untidy it is."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rankone._core.messages import OptionError
from rankone._features.columns.base import Column
from rankone._features.columns.category import MOST_LEVELS
from rankone._features.columns.reading import recognised
from rankone._tables.cells import tidy
from rankone._tables.cells.numbers import is_number, plain_numbers, split_unit
from rankone._tables.options import ReadOptions
from rankone._tables.table import Table, find_columns

# With more distinct numbers than this, a guess is a number and not a category.
MOST_NUMBERED_LEVELS = 20


def guessed_columns(table: Table, given: list[str]) -> dict[str, str | None]:
    """Find the column of each guess, given as COLUMN or as COLUMN=CLASS, with that class."""
    found = {}
    for text in given:
        is_whole = "=" not in text or find_columns(table.places, [text])[0] is not None
        name, _, label = (text, "", "") if is_whole else text.rpartition("=")
        found[table.column(name, "guess")] = label or None
    return found


def guess_column(cells: pd.Series, options: ReadOptions) -> Column:
    """Decide how to read a column of guesses. Among numbers, any word is a gap, as when a model refuses to answer."""
    counts = cells.value_counts()
    words = []
    if plain_numbers(cells) is None:
        unread = counts.index[pd.isna(pd.to_numeric(counts.index.to_numpy(object), errors="coerce"))]
        words = [word for word in unread if not is_number(split_unit(word)[0])]
    are_numbers = counts[words].sum() < counts.sum() / 2
    if len(words) > MOST_LEVELS:
        template = "{name!r} has over {most:,} different texts, and {option} takes a class or a number in each row."
        raise OptionError("guess", template, name=cells.name, most=MOST_LEVELS)
    if not are_numbers or len(counts) - len(words) <= MOST_NUMBERED_LEVELS:
        return recognised(cells, options, "category")
    column = recognised(cells, options, "number")
    return replace(column, missing=[*column.missing, *map(tidy, np.asarray(words, dtype=object))])
