"""Whether a file is a table that `next` or `predict` wrote, and that nobody has written in since."""

from pathlib import Path

import numpy as np
import pandas as pd

from rankone._core.types import Record
from rankone._features.columns.category import Category
from rankone._tables.cells import blank, tidy
from rankone._tables.cells.numbers import plain_numbers, to_numbers
from rankone._tables.layout import NoRowsError
from rankone._tables.marks import is_marks_column
from rankone._tables.options import ReadOptions
from rankone._tables.read import open_table
from rankone._tables.table import Table

_SOURCE_COLUMNS = ("row", "file", "row_in_file")
# Rows are told apart by this many columns.
KEY_COLUMNS = 6


def with_row_numbers(cells: pd.DataFrame, rows: list[Record]) -> pd.DataFrame:
    """Put each row's number, and any file that it is from, before its cells."""
    entries = [{key: row[key] for key in ("row", "file", "row_in_file") if key in row} for row in rows]
    leading = pd.DataFrame(entries or {"row": []}, cells.index)
    while taken := [name for name in leading if name in cells]:
        leading = leading.rename(columns={name: f"source_{name}" for name in taken})
    return pd.concat([leading, cells], axis=1)


def are_picks(table: Table, targets: list[str], path: Path) -> bool:
    """Say whether a file holds rows of this table after their numbers, with no label or column that anyone
    has added.
    """
    earlier = _read(path)
    added = [name for name in earlier.columns if name not in (*table.places, *targets) and not is_marks_column(name)]
    if not added or any(name.removeprefix("source_") not in _SOURCE_COLUMNS for name in added):
        return False
    for labels in (Category(name, table.options.codes_for(name)) for name in targets if name in earlier):
        if any(map(labels.key, labels.read(earlier[labels.name]).dropna())):
            return False
    names = [name for name in table.places if name not in targets and not is_marks_column(name)]
    if not set(names) <= set(earlier.columns):
        return False
    # A folder's rows are not at hand.
    return table.frame.empty or earlier.empty or bool(_keys(earlier, names).isin(_keys(table.frame, names)).any())


def are_predictions(table: Table, path: Path) -> bool:
    """Say whether a file's rows end in predictions, and if they are this table's, have no column or cell
    that it lacks.
    """
    names = list((earlier := _read(path)).columns)
    leading = names[: names.index("prediction")]
    added = names[names.index("prediction") + 1 :]
    added = [name for name in added if name not in ("low", "high", "possible")]
    shared = [name for name in leading if name in table.places]
    # With no probabilities, a column of that name could be anyone's, unless it follows this table's columns.
    if not (_follow_probabilities(earlier, added) if added else len(shared) >= max(1, len(leading) / 2)):
        return False
    gaps = {name: blank(table.frame[name]) for name in shared}
    full = [name for name in shared if not gaps[name].any()]
    if not full or table.frame.empty:
        return True
    theirs = _keys(earlier, full)
    ours = _keys(table.frame, full)
    if theirs.isin(ours).mean() < 0.5:
        return True
    # By key, so that sorting the rows or deleting some hides nothing.
    filled_in = (theirs.isin(ours) & ~theirs.isin(ours[~gaps[name]]) & ~blank(earlier[name]) for name in shared)
    return leading == shared and not any(rows.any() for rows in filled_in)


def _follow_probabilities(earlier: pd.DataFrame, names: list[str]) -> bool:
    """Say whether these are probabilities, and each prediction is the likeliest class, or follows one threshold."""
    if len(names) < 2 or not all(name.startswith("p_") for name in names):
        return False
    proba = np.column_stack([to_numbers(earlier[name]) for name in names])
    chosen = pd.Index(names).get_indexer(pd.Index([f"p_{tidy(label)}" for label in earlier["prediction"]]))
    if (chosen < 0).any() or not np.allclose(proba.sum(axis=1), 1):
        return False
    if len(names) == 2:
        return bool(proba[chosen == 0, 1].max(initial=0) <= proba[chosen == 1, 1].min(initial=1))
    return bool((proba[np.arange(len(proba)), chosen] >= proba.max(axis=1) - 1e-9).all())


def _read(path: Path) -> pd.DataFrame:
    try:
        return open_table(path, ReadOptions(skip_rows=0, header_rows=1, all_rows=True)).frame
    except NoRowsError as error:
        return pd.DataFrame(columns=error.columns)


def _keys(frame: pd.DataFrame, names: list[str]) -> pd.Series:
    """Give a hash for each row, which it keeps when it is saved in another format."""

    def comparable(cells: pd.Series) -> pd.Series:
        for mark in (".", ","):
            if (numbers := plain_numbers(cells, mark)) is not None:
                return pd.Series(numbers.astype(np.float32))
        return pd.Series(cells.astype(str).str.strip().str.lstrip("'").str.removesuffix(" 00:00:00").to_numpy())

    columns = pd.concat([comparable(frame[name]) for name in names[:KEY_COLUMNS]], axis=1)
    return pd.util.hash_pandas_object(columns, index=False)
