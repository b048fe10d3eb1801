"""Decide what each column holds, and whether a model can use it."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from rankone._tables import cells
from rankone._tables.dates import looks_like_date, to_dates
from rankone._tables.table import ReadOptions, list_of
from rankone._types import Array

NUMBER, DATE, CATEGORY = "number", "date", "category"
_IDENTIFIER_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid)|id[\W_].*|row([\W_]?(names?|no|num|number))?|index|no\.?|#|unnamed: \d+)"
    r"|.*[a-z](Id|ID)"
)
# Text with more distinct values than this, and than half its rows, cannot be learned from.
FEW_CATEGORIES = 12


def survey(
    frame: pd.DataFrame, options: ReadOptions, *, categorical: Collection[str], keep: Collection[str]
) -> tuple[dict[str, str], pd.DataFrame, list[str]]:
    """The kind of each usable column, those columns with numbers and dates parsed, and notes on the rest."""
    kinds, parsed = {}, {}
    left_out: dict[str, list[str]] = {}
    for name in frame.columns:
        column = frame[name]
        kind = CATEGORY if name in categorical else _kind(column)
        try:
            values = parse(column, kind, options)
        except cells.CellError as error:
            if _IDENTIFIER_NAME.fullmatch(name) and name not in keep:
                left_out.setdefault("identifiers", []).append(name)
                continue
            remedy = "" if "--" in str(error) else " For the whole column, there are --drop and --categorical."
            raise ValueError(f"{error}{remedy}") from None
        reason = _unusable(values, kind, forced=name in keep or name in categorical, alone=frame.shape[1] == 1)
        if reason:
            left_out.setdefault(reason, []).append(name)
        else:
            kinds[name], parsed[name] = kind, values
    notes = [
        f"Left out as {reason}: {list_of(names)}." + (" --keep overrules this." if reason.startswith("id") else "")
        for reason, names in left_out.items()
    ]
    if dates := [name for name, kind in kinds.items() if kind == DATE]:
        notes.append(f"Dates are counted in days: {list_of(dates)}.")
    return kinds, pd.DataFrame(parsed, index=frame.index), notes


def parse(column: pd.Series, kind: str, options: ReadOptions) -> pd.Series:
    if kind == NUMBER:
        return pd.Series(cells.to_numbers(column, options.decimal), index=column.index, name=column.name, copy=False)
    return to_dates(column, options.dates) if kind == DATE else column


def _kind(column: pd.Series) -> str:
    if cells.is_numeric(column):
        return NUMBER
    if column.dtype.kind == "M":
        return DATE
    codes, values = cells.distinct(column.iloc[:: len(column) // 5000 + 1])
    counts = np.bincount(codes[codes >= 0], minlength=len(values))
    known = np.array([cells.name_key(value) not in cells.MISSING_NUMBER for value in values], dtype=bool)
    numbers = np.array([not np.isnan(cells.read_number(value)[:2]).all() for value in values], dtype=bool)
    if counts[numbers].sum() > counts[known].sum() / 2:
        # A few codes such as 0, 1, 2 and "3+" are categories; a word that hardly recurs is a slip.
        words = counts[known & ~numbers]
        are_codes = len(values) <= FEW_CATEGORIES and words.size and words.min() >= max(3, counts.sum() / 50)
        return CATEGORY if are_codes else NUMBER
    dates = np.array([looks_like_date(value) for value in values], dtype=bool)
    return DATE if counts[dates].sum() > counts[known].sum() / 2 else CATEGORY


def _unusable(column: pd.Series, kind: str, *, forced: bool, alone: bool) -> str | None:
    named_as_id = bool(_IDENTIFIER_NAME.fullmatch(str(column.name)))
    if kind == CATEGORY:
        codes, spellings = cells.categories(column)
        n_filled = int((codes >= 0).sum())
        if len(spellings) + (n_filled < len(codes)) < 2:
            return "constant" if spellings else "empty"
        all_differ = len(spellings) == n_filled and (named_as_id or n_filled == len(codes) > 5)
        if not forced and (all_differ or len(spellings) > max(FEW_CATEGORIES, n_filled / 2)):
            return "identifiers or free text"
        return None
    values = column.to_numpy() if kind == NUMBER else column.dropna().astype("int64").to_numpy()
    values = values[~np.isnan(values)]
    if not len(values) or values.min() == values.max():
        return "constant" if len(values) else "empty"
    if kind == NUMBER and not forced and not alone and _identifies_rows(values, named_as_id):
        return "identifiers"
    return None


def _identifies_rows(values: Array, named_as_id: bool) -> bool:
    counts_rows = len(values) >= 30 and values.min() in (0, 1) and np.ptp(values) == len(values) - 1
    if not (named_as_id or counts_rows) or (values % 1).any():
        return False
    n_distinct = len(np.unique(values))
    return n_distinct == len(values) or (named_as_id and n_distinct > FEW_CATEGORIES)
