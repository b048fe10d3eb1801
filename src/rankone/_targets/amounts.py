"""A target whose labels are numbers, or lengths of time."""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from rankone._core.messages import InputError, Note
from rankone._core.types import Array
from rankone._features.columns.amounts import Amount
from rankone._features.columns.base import without_codes
from rankone._features.columns.dated import Time
from rankone._features.columns.number import Number
from rankone._features.columns.reading import recognised
from rankone._tables.cells import CellError, category_key, distinct, sample_of, tidy
from rankone._tables.cells.numbers import is_number, read_number, split_unit
from rankone._tables.notes import AmountReadAsNoLabel, TakenAsAmounts
from rankone._tables.options import ReadOptions
from rankone._targets.base import Agreement, Target
from rankone._targets.classes import PLACEHOLDERS

# Whole numbers with more distinct values than this are amounts, not the names of classes.
MOST_NUMBERED_CLASSES = 20


@dataclass(frozen=True)
class Amounts(Target):
    predicted_as = "amounts"
    error_measure = "rmse"
    widget = "typed"

    @classmethod
    def recognises(cls, filled: pd.Series, options: ReadOptions) -> bool:
        if isinstance(filled.dtype, pd.CategoricalDtype):
            return False
        return (_are_times(filled, options) and filled.nunique() > MOST_NUMBERED_CLASSES) or _are_amounts(filled)

    @classmethod
    def column_kind(cls, filled: pd.Series, options: ReadOptions) -> type[Amount]:
        """Choose the kind of column that parses these labels."""
        return Time if _are_times(filled, options) else Number

    @classmethod
    def read(cls, cells: pd.Series, options: ReadOptions) -> Self:
        name = str(cells.name)
        codes = options.codes_for(name)
        kind = cls.column_kind(without_codes(cells, codes).dropna(), options)
        try:
            column = kind(name, codes).adapted(cells, options)
            parsed = column.read(cells)
        except CellError as error:
            if kind is not Number or any(is_number(split_unit(cell)[0]) for cell in cells.dropna().iloc[:1000]):
                if not any(map(str.isdigit, str(value := vars(error)["value"]))):
                    error.template += " If it means that the row has no result, give {missing=:{code}}."
                    vars(error).update(code=repr(value))
                raise
            template = "column {column!r} holds classes, but the options ask for regression, which needs amounts."
            raise InputError(template, column=name) from None
        labelled = parsed.notna().to_numpy()
        gap_words = sorted({tidy(cell) for cell in cells[~labelled].dropna().unique()} - {""})
        notes: list[Note] = [AmountReadAsNoLabel(name, gap_words)] if gap_words else []
        return cls(name, labelled, parsed.to_numpy()[labelled], column, options, notes + column.notes(cells, parsed))

    def notes_on_guess(self) -> list[Note]:
        return [TakenAsAmounts(self.name)]

    def _key_of(self, label: Any) -> str:
        return category_key(label)

    def are_same(self, one: str, other: str) -> bool:
        return super().are_same(one, other) or are_same_amount(one, other)

    def check_answer(self, text: str) -> None:
        self._check_number(split_unit(text)[0], is_required=isinstance(self.column, Number))

    def agreement(self, pairs: list[tuple[str, str]]) -> Agreement:
        difference = None
        # An old answer may be in a form that the column no longer takes.
        with suppress(CellError):
            answers = pd.Series([text for pair in pairs for text in pair], name=self.name, dtype=object)
            amounts = self.column.read(answers).to_numpy().reshape(-1, 2)
            difference = float(np.abs(np.diff(amounts)).mean())
        return Agreement(len(pairs), self._share_alike(pairs), None, difference)


def are_same_amount(one: str, other: str) -> bool:
    """Say whether two cells are alike. A spreadsheet may have stored a number with fewer digits, or the other mark."""
    first = read_number(split_unit(one)[0])
    second = read_number(split_unit(other)[0])
    # Such as 1,5 and 1.5, each of which can be read in one way only.
    only = [reading.comma if math.isnan(reading.point) else reading.point for reading in (first, second)]
    pairs = [(first.point, second.point), (first.comma, second.comma), only]
    return category_key(one) == category_key(other) or any(_are_close(*pair) for pair in pairs)


def _are_close(one: float, other: float) -> bool:
    return math.isclose(one, other, rel_tol=1e-7)


def _are_times(filled: pd.Series, options: ReadOptions) -> bool:
    return len(filled) > 0 and isinstance(recognised(filled, options), Time)


def _are_amounts(filled: pd.Series) -> bool:
    """Say whether these labels are mostly numbers, and do not seem to be numbered classes."""
    numbers = _as_numbers(filled)
    values = np.unique(numbers[np.isfinite(numbers)])
    if not len(values) or np.isnan(numbers).mean() > 0.5:
        return False
    if (values % 1).any():
        return len(values) > 2 or len(numbers) == len(values)
    # Numbered classes are few, and either repeat or lie close together.
    do_repeat = len(numbers) >= 5 * len(values)
    are_close = np.ptp(values) < min(10, len(values) + 2)
    return len(values) > MOST_NUMBERED_CLASSES or (len(values) > 2 and not do_repeat and not are_close)


def _as_numbers(filled: pd.Series) -> Array:
    """Read a sample of the labels by either decimal mark, with NaN for a word. Words for "not yet" are left out."""
    codes, spellings = distinct(sample_of(filled, 20_000))
    may_have_unit = len(spellings) > MOST_NUMBERED_CLASSES and Number.recognises(sample_of(filled))
    readings = [read_number(split_unit(cell)[0] if may_have_unit else cell) for cell in spellings]
    numbers = np.array([comma if math.isnan(point) else point for point, comma, _ in readings], dtype=float)
    is_label = np.array([category_key(cell) not in ("", *PLACEHOLDERS) for cell in spellings], dtype=bool)
    return numbers[codes[is_label[codes]]]
