"""What each row costs to label."""

import numpy as np
import pandas as pd

from rankone._core.messages import InputError
from rankone._core.types import Array
from rankone._features.columns.base import Column
from rankone._features.columns.reading import read_column
from rankone._features.summaries import Numbers
from rankone._tables.cells import CellError
from rankone._tables.table import Table


def costs_in(table: Table, name: str) -> Array:
    column, parsed = read_column(table.frame[name], table.options, "number")
    return checked_costs(column, table.frame[name], usual_cost(name, column.summarise(parsed)))


def checked_costs(column: Column, cells: pd.Series, usual: float) -> Array:
    """Read costs, and refuse any that is not above zero. An empty cell has the `usual` one."""
    costs = column.read(cells).to_numpy()
    if (costs <= 0).any():
        raise CellError(cells, int((costs <= 0).argmax()), "is not a cost above zero.")
    return np.nan_to_num(costs, nan=usual)


def usual_cost(name: str, summary: Numbers) -> float:
    if not summary.n_filled:
        raise InputError("column {column!r} holds no costs.", column=name)
    return summary.median
