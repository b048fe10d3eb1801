"""The column in which the command remembers skipped rows and the random sample."""

import numpy as np
import pandas as pd

from rankone._tables.cells import name_key
from rankone._tables.table import Table, find_columns
from rankone._types import Array

COLUMN = "rankone_state"
SKIPPED, RANDOM = "skipped", "random"


def marks_column(table: Table) -> str:
    return find_columns(table.places, [COLUMN])[0] or COLUMN


def read_marks(table: Table) -> Array:
    """Each row's mark, or an empty string."""
    if (name := marks_column(table)) not in table.places:
        return np.full(len(table.frame), "", dtype=object)
    marks: pd.Series = table.frame[name].map(name_key, na_action="ignore").astype(object).fillna("")
    if len(strays := marks[~marks.isin(["", SKIPPED, RANDOM])]):
        raise ValueError(
            f"row {strays.index[0]}, column {name!r}: {strays.iloc[0]!r} should be {SKIPPED}, {RANDOM} or empty."
        )
    return marks.to_numpy(dtype=object, copy=True)
