"""The column to predict: which rows are labelled, and with what."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rankone._tables import cells
from rankone._tables.table import counted, list_of
from rankone._types import Array

MAX_CLASSES = 1000
_FAILED_FORMULA = re.compile(r"#(div/0|ref|value|num|null|spill|calc)!|#name\?")
# Whole numbers with more distinct values than this are amounts, not the names of classes.
MOST_NUMBERED_CLASSES = 20


@dataclass(frozen=True)
class Target:
    """`values` has one entry for each row that `labelled` marks."""

    name: str
    labelled: Array
    values: Array
    is_numeric: bool
    notes: list[str]


def read_target(column: pd.Series, decimal: str | None, numeric: bool | None) -> Target:
    """`numeric` says whether the labels are amounts; None leaves that to the values."""
    name, notes = str(column.name), []
    if guessed := numeric is None:
        numeric = _holds_amounts(column)
        if numeric:
            notes.append(f"{name!r} is taken as an amount, for regression. If it names classes, give --model logistic.")
    elif not numeric and _is_mostly_distinct_amounts(column):
        notes.append(f"{name!r} looks like an amount, but each value is taken as a class. Try --model regression.")
    if numeric:
        try:
            amounts = cells.to_numbers(column, decimal)
        except cells.CellError:
            if guessed or any(np.isfinite(cells.read_number(cell)[:2]).any() for cell in column.dropna().iloc[:1000]):
                raise
            raise ValueError(
                f"column {name!r} holds classes, but the flags ask for regression, which needs amounts."
            ) from None
        labelled = ~np.isnan(amounts)
        values = amounts[labelled]
    else:
        codes, spellings = cells.categories(column)
        labelled = codes >= 0
        for code, key in enumerate(spellings):
            if _FAILED_FORMULA.fullmatch(key):
                raise cells.CellError(
                    column, int((codes == code).argmax()), "is a failed formula. Correct or empty it."
                )
        values = _class_names(name, spellings, notes)[codes[labelled]]
    if spelled := sorted({cells.tidy(cell) for cell in column[~labelled].dropna().unique()} - {""}):
        notes.append(f"In {name!r}, {list_of(spelled)} counts as no label.")
    if guessed and not numeric and values.dtype != object and len(set(values.tolist())) > 2:
        notes.append(f"The numbers in {name!r} are taken as classes. If they are amounts, give --model regression.")
    return Target(name, labelled, values, numeric, notes)


def _holds_amounts(column: pd.Series) -> bool:
    filled = column.dropna()
    filled = filled.iloc[:: len(filled) // 20_000 + 1]
    readings = np.array([cells.read_number(cell)[:2] for cell in filled if cells.category_key(cell)]).reshape(-1, 2)
    numbers = np.where(np.isnan(readings[:, 0]), readings[:, 1], readings[:, 0])
    values = np.unique(numbers[np.isfinite(numbers)])
    if not len(values) or np.isnan(numbers).mean() > 0.5:
        return False
    if (values % 1).any():
        return len(values) > 2 or len(numbers) == len(values)
    # Numbered classes are few, and either repeat or lie close together.
    return len(values) > 2 and not (
        len(values) <= MOST_NUMBERED_CLASSES
        and (len(numbers) >= 5 * len(values) or np.ptp(values) < min(10, len(values) + 2))
    )


def _is_mostly_distinct_amounts(column: pd.Series) -> bool:
    return column.nunique() > max(MOST_NUMBERED_CLASSES, column.count() / 2) and _holds_amounts(column)


def _class_names(name: str, spellings: dict[str, list[str]], notes: list[str]) -> Array:
    if len(spellings) > MAX_CLASSES:
        raise ValueError(f"column {name!r} has {counted(len(spellings), 'class')}; the limit is {MAX_CLASSES:,}.")
    notes.extend(f"In {name!r}, {list_of(seen)} count as one class." for seen in spellings.values() if len(seen) > 1)
    if spellings and all(re.fullmatch(r"-?[0-9]{1,15}", key) for key in spellings):
        signed_or_padded = any(re.match(r"\+|0\d", seen[0].strip()) for seen in spellings.values())
        if not signed_or_padded or set(spellings) == {"-1", "1"}:
            return np.array([int(key) for key in spellings])
    return np.array([cells.tidy(seen[0]) for seen in spellings.values()], dtype=object)
