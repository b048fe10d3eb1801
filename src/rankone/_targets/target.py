"""The column to predict: which rows are labelled, and with what."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rankone._core.messages import InputError, Note
from rankone._core.types import Array
from rankone._features.columns.base import without_codes
from rankone._features.columns.category import Category
from rankone._features.columns.choose import read_column, recognised
from rankone._features.columns.dated import Time
from rankone._features.columns.number import Number
from rankone._tables import cells
from rankone._tables.cells.numbers import is_number, read_number, split_unit
from rankone._tables.notes import (
    AmountReadAsNoLabel,
    AmountsAsClasses,
    ClassesAsAmounts,
    ReadAsMissing,
    ReadAsNoLabel,
    TakenAsAmounts,
    TakenAsClasses,
)
from rankone._tables.options import ReadOptions

MAX_CLASSES = 1000
_FAILED_FORMULA = re.compile(r"#(div/0|ref|value|num|null|spill|calc)!|#name\?")
# Whole numbers with more distinct values than this are amounts, not the names of classes.
MOST_NUMBERED_CLASSES = 20


@dataclass(frozen=True)
class Target:
    """`values` has one entry for each row that `labelled` marks. `column` says how they were read."""

    name: str
    labelled: Array
    values: Array
    is_numeric: bool
    notes: list[Note]
    column: Any = None


def read_target(column: pd.Series, options: ReadOptions, numeric: bool | None, *, is_firm: bool = True) -> Target:
    """Read a column of labels. `numeric` says whether the labels are amounts; None leaves that to the values.

    Unless it `is_firm`, it only follows from a model's options, and may not overrule the values in silence.
    """
    name = str(column.name)
    notes = list[Note]()
    if column.dtype == object and cells.Percentage in set(map(type, column.to_numpy())):
        # So that an answer of 45 is refused beside 45%.
        column = column.map(lambda cell: str(cell) if isinstance(cell, cells.Percentage) else cell)
    filled = without_codes(column, options.codes_for(name)).dropna()
    column_kind = recognised(filled, options) if len(filled) else None
    is_time = isinstance(column_kind, Time) and filled.nunique() > MOST_NUMBERED_CLASSES
    seems_numeric = not isinstance(column.dtype, pd.CategoricalDtype) and (is_time or _holds_amounts(filled))
    if numeric is None and seems_numeric:
        notes.append(TakenAsAmounts(name))
    elif numeric is False and seems_numeric and (not is_firm or filled.nunique() > MOST_NUMBERED_CLASSES):
        if not is_firm and filled.nunique() > max(MOST_NUMBERED_CLASSES, len(filled) / 10):
            template = "{target!r} holds amounts, but these options are for classes. To go on, give {kind=:classes}."
            raise InputError(template, target=name)
        notes.append(AmountsAsClasses(name))
    elif numeric and not is_firm and not seems_numeric and len(filled):
        notes.append(ClassesAsAmounts(name))
    if seems_numeric if numeric is None else numeric:
        return _amounts(column, options, "time" if isinstance(column_kind, Time) else "number", notes)
    target = _classes(column, options, notes)
    if numeric is None and target.values.dtype != object and len(set(target.values.tolist())) > 2:
        target.notes.append(TakenAsClasses(name))
    return target


def with_labels(target: Target, rows: Array, labels: list[Any]) -> Target | None:
    """Give the target with these rows newly labelled, if each label is a class of it as it is spelled.

    Otherwise None.
    """
    if not labels:
        return target
    names = {str(name): name for name in set(target.values.tolist())}
    # Whether numbers are classes can hang on how often each comes.
    is_settled = not target.is_numeric and not target.notes
    if not is_settled or target.labelled[rows].any() or not names.keys() >= set(map(str, labels)):
        return None
    labelled = target.labelled.copy()
    order = np.argsort(rows)
    labelled[rows] = True
    places = np.searchsorted(np.flatnonzero(target.labelled), rows[order])
    return replace(
        target, labelled=labelled, values=np.insert(target.values, places, [names[str(labels[k])] for k in order])
    )


def _amounts(column: pd.Series, options: ReadOptions, kind: str, notes: list[Note]) -> Target:
    try:
        reading, parsed = read_column(column, options, kind)
    except cells.CellError:
        if kind == "time" or any(is_number(split_unit(cell)[0]) for cell in column.dropna().iloc[:1000]):
            raise
        template = "column {column!r} holds classes, but the options ask for regression, which needs amounts."
        raise InputError(template, column=column.name) from None
    labelled = parsed.notna().to_numpy()
    if spelled := sorted({cells.tidy(cell) for cell in column[~labelled].dropna().unique()} - {""}):
        notes.append(AmountReadAsNoLabel(reading.name, spelled))
    return Target(
        reading.name, labelled, parsed.to_numpy()[labelled], True, notes + reading.notes(column, parsed), reading
    )


def _classes(column: pd.Series, options: ReadOptions, notes: list[Note]) -> Target:
    reading, parsed = read_column(column, options, "category")
    assert isinstance(reading, Category)
    # Yes and yes are two people's labels for one class, however common each is. S and s need not be.
    reading = replace(reading, apart=[spelling for spelling in reading.apart if not _is_plain_word(spelling)])
    codes, spellings = cells.categories(parsed, reading.key)
    for code, key in enumerate(spellings):
        if _FAILED_FORMULA.match(key):
            raise cells.CellError(column, int((codes == code).argmax()), "is a failed formula. Correct or empty it.")
    values = _class_names(reading.name, spellings)[codes[codes >= 0]]
    for note in reading.notes(column, parsed):
        notes.append(ReadAsNoLabel(note.column, note.spellings) if isinstance(note, ReadAsMissing) else note)
    return Target(reading.name, codes >= 0, values, False, notes, reading)


def _is_plain_word(text: str) -> bool:
    is_usual_case = text in (text.lower(), text.upper(), text.title(), text.capitalize())
    return is_usual_case and (sum(map(str.isalpha, text)) >= 3 or text.casefold() in ("no", "ok", "y", "n"))


def _holds_amounts(column: pd.Series) -> bool:
    codes, distinct = cells.distinct(cells.sample_of(column.dropna(), 20_000))
    has_unit = len(distinct) > MOST_NUMBERED_CLASSES and Number.recognises(cells.sample_of(column))
    is_filled = np.array([bool(cells.category_key(cell)) for cell in distinct], dtype=bool)
    readings = np.array([read_number(split_unit(cell)[0] if has_unit else cell)[:2] for cell in distinct]).reshape(
        -1, 2
    )[codes[is_filled[codes]]]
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


def _class_names(name: str, spellings: dict[str, list[str]]) -> Array:
    if len(spellings) > MAX_CLASSES:
        raise InputError(
            "column {column!r} has {count:#class}; the limit is {most:,}.",
            column=name,
            count=len(spellings),
            most=MAX_CLASSES,
        )
    if spellings and all(re.fullmatch(r"-?[0-9]{1,15}", key) for key in spellings):
        signed_or_padded = any(re.match(r"\+|0\d", seen[0].strip()) for seen in spellings.values())
        if not signed_or_padded or set(spellings) == {"-1", "1"}:
            return np.array([int(key) for key in spellings])
    return np.array([cells.tidy(seen[0]) for seen in spellings.values()], dtype=object)
