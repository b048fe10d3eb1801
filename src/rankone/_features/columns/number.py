"""A column of numbers."""

import datetime
import math
import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from rankone._core.messages import InputError, Note, Option
from rankone._core.types import Array
from rankone._features.columns.amounts import Amount, filled_values
from rankone._features.summaries import Numbers
from rankone._tables.cells import (
    FEW_CATEGORIES,
    CellError,
    distinct,
    is_named_as_identifier,
    numbers,
    sample_of,
    tidy,
)
from rankone._tables.cells.dates import MONTH_NAME
from rankone._tables.notes import FarValue, LikelyMissingCode, ReadingGuessed
from rankone._tables.options import ReadOptions

# Letters and digits together, as in a ticket's or a diagnosis's code.
_CODE = re.compile(r"[A-Z].*\d|\d.*[A-Z]|^[a-z]+-?\d")
# What stands for a whole number in a column of volumes, pages or rooms. A mistyped measurement has none of these forms.
_RANGE_OR_CODE = re.compile(
    rf"""(?ix)
    [a-z]*\d+[a-z]? \s? [-–—/] \s? [a-z]*\d+ ([^-/\d].*)?   # 1-2, S3-S9; but not a date
    | (?![oil]\d) (?!(about|approx|ca?)\W) [a-z]+ [\s.-]* \d.*   # e1234, Suppl 2; but not O5, nor about 40
    | \d+ \s? (\(.* | [a-z]+\.? \s \d.*)              # 38 (Supplement 1), 4 Pt 2
    | \d+ [\s-] ({MONTH_NAME})                        # 1-Feb, which a spreadsheet makes of 1-2
    """
)


@dataclass(frozen=True)
class Number(Amount):
    """`unit` is the sign or word that its cells carry. With "%", 12% is read as 0.12."""

    kind = "number"

    decimal: str | None = None
    unit: str = ""

    @classmethod
    def recognises(cls, cells: pd.Series) -> bool:
        if numbers.plain_numbers(cells) is not None:
            return True
        values, counts, n_cells = filled_values(cells)
        if any(isinstance(value, datetime.timedelta) for value in values):
            return False
        if _word_unit(values, counts):
            return True
        are_numbers = np.array([numbers.is_number(value) for value in values], dtype=bool)
        words = [str(value) for value, is_number in zip(values, are_numbers, strict=True) if not is_number]
        # A few codes such as 0, 1, 2 and "3+" are categories; a word that hardly recurs is a slip.
        recur = words and counts[~are_numbers].min() >= max(3, n_cells / 50)
        is_open_ended = words and all(re.fullmatch(r"\d+\+", word) for word in words)
        most_levels = FEW_CATEGORIES * (2 if len(words) > 2 or is_open_ended else 1)
        are_levels = (is_open_ended or recur) and len(values) <= most_levels
        are_codes = sum(bool(_CODE.search(word)) for word in words) > max(2, len(words) / 2)
        are_lists = words and all(map(numbers.may_be_list, words))
        return counts[are_numbers].sum() > counts.sum() / 2 and not (are_levels or are_codes or are_lists)

    def settled(self, cells: pd.Series, options: ReadOptions) -> Self:
        mark = options.decimal or self.decimal
        sample = sample_of(cells)
        is_plain = (mark or options.sep != ";") and numbers.plain_numbers(sample, mark) is not None
        settled = replace(self, decimal=mark, unit="") if is_plain else self._settled_by(sample, options)
        if self.is_fitted and settled.unit != self.unit:
            self._check_unit(settled, sample)
        return settled

    def _settled_by(self, sample: pd.Series, options: ReadOptions) -> Self:
        codes, values = distinct(sample)
        readings = [numbers.read_number(numbers.split_unit(value)[0]) for value in values]
        known = options.decimal or self.decimal
        mark = numbers.decimal_mark(readings) or known
        with_commas = [place for place, value in enumerate(values) if "," in str(value)]
        may_be_lists = known != "," and options.sep in (",", None) and not self.is_fitted
        if may_be_lists and with_commas and all(numbers.may_be_list(values[place]) for place in with_commas):
            problem = "could be a list of choices, or have a decimal comma. For the second, give {decimal=:','}."
            raise CellError(sample, int((codes == with_commas[0]).argmax()), problem)
        for place, (point, comma, _) in enumerate(readings if mark is None and options.sep == ";" else ()):
            if abs(point - comma) > 0:
                raise numbers.ambiguous(sample, int((codes == place).argmax()))
        word = _word_unit(*filled_values(sample)[:2], fewest=3 if not self.is_fitted else 1)
        return replace(self, decimal=mark, unit=word or numbers.usual_unit(readings))

    def _check_unit(self, new: Self, sample: pd.Series) -> None:
        """Refuse a unit that has changed since training. A percent sign may come or go, if the values agree."""
        is_wrong = bool(self.unit and new.unit) or new.unit not in numbers.SIGNS
        if not is_wrong and "%" in (self.unit, new.unit):
            ratio = new.parse(sample).abs().mean() / np.hypot(self.mean, self.deviation)
            is_wrong = ratio > 10 if self.unit == "%" else ratio < 0.1
        is_wrong |= self.unit not in numbers.SIGNS and any(isinstance(cell, datetime.timedelta) for cell in sample)
        if is_wrong:
            how = f"with {self.unit}" if self.unit else f"without {new.unit}"
            raise InputError(
                "column {column!r} was typed {how} in training. Type it the same way.", column=sample.name, how=how
            )

    def parse(self, cells: pd.Series) -> pd.Series:
        return pd.Series(numbers.to_numbers(cells, self.decimal, self.unit), cells.index, name=cells.name, copy=False)

    def notes(self, cells: pd.Series, parsed: pd.Series, summary: Any = None) -> list[Note]:
        notes: list[Note] = []
        if self.unit == "%" or self.unit not in numbers.SIGNS:
            words = "Read as shares, with 12% as 0.12" if self.unit == "%" else f"Read as numbers, in {self.unit}"
            notes.append(ReadingGuessed([self.name], words, Option("categorical")))
        typed = sample_of(cells, 500).tolist() if self.decimal and cells.dtype.kind == "O" else []
        if self.decimal == "," or "," in "".join(map(str, typed)):
            readings = [numbers.read_number(value) for value in typed]
            is_guessed = self.is_fitted or numbers.decimal_mark(readings) is None
            if is_guessed and any(abs(point - comma) > 0 for point, comma, _ in readings):
                notes.append(
                    ReadingGuessed([self.name], f"Read with {self.decimal!r} as the decimal mark", Option("decimal"))
                )
        return [*notes, *(self.likely_codes(parsed) or self._far_value(parsed))]

    def _far_value(self, parsed: pd.Series) -> list[Note]:
        values = self.numbers(parsed)
        place = None if self.is_fitted or "" in self.missing else numbers.lone_extreme(values)
        return [] if place is None else [FarValue(self.name, parsed.index[place], f"{values[place]:.15g}")]

    def likely_codes(self, parsed: pd.Series) -> list[LikelyMissingCode]:
        if "" in self.missing:
            return []
        values = self.numbers(parsed)
        sample = values[:: len(values) // 20_000 + 1]
        if self.is_fitted:
            # A model that has seen no negative number would take such a code for an extreme case.
            negatives = np.unique(values[values < 0]).tolist() if self.low >= 0 else []
            codes = dict.fromkeys(negatives, True) if all(map(numbers.is_usual_code, negatives)) else {}
        elif code := numbers.code_beside_scale(sample):
            codes = {code: True}
        else:
            codes = {code: numbers.is_usual_code(code) for code in numbers.likely_codes(sample)}
        return [
            LikelyMissingCode(self.name, f"{code:.15g}", int((values == code).sum()), is_usual)
            for code, is_usual in codes.items()
        ]

    def identifier(self, summary: Numbers, parsed: pd.Series) -> str | None:
        is_named = is_named_as_identifier(self.name)
        count = summary.n_filled
        values = self.numbers(parsed)
        if (values[:100] % 1 > 0).any():
            return None
        known = values[~np.isnan(values)]
        if (known % 1).any():
            return None
        is_full_range = summary.low in (0, 1) and summary.high - summary.low == count - 1
        # This shows in any of the rows, such as a folder's sample. The first row is numbered 0 to 2, or a few more.
        lags = parsed.index.to_numpy()[~np.isnan(values)] - known
        follows_rows = lags.min() == lags.max() and -1 <= lags[0] <= 2
        if not (is_named or (count >= 30 and (is_full_range or follows_rows))):
            return None
        n_distinct = len(np.unique(known))
        return "identifiers" if n_distinct == len(known) or (is_named and n_distinct > FEW_CATEGORIES) else None


def first_code(cells: pd.Series) -> str | None:
    """Find a range or a code among whole numbers, which shows that the column holds no measurements."""
    values = filled_values(cells)[0]
    readings = [numbers.read_number(value) for value in values]
    if any(point % 1 > 0 or (math.isnan(point) and comma % 1 > 0) for point, comma, _ in readings):
        return None
    words = (tidy(value) for value in values if not numbers.is_number(value))
    return next(filter(_RANGE_OR_CODE.fullmatch, words), None)


def _word_unit(values: list[object], counts: Array, fewest: int = 3) -> str:
    """Find a word that follows nearly all the numbers, such as mm. Other words make codes of them, as in 3A and 3B."""
    units = Counter[str]()
    for value, count in zip(values, counts.tolist(), strict=True):
        units[numbers.split_unit(value)[1]] += count
    unit, count = units.most_common(1)[0] if len(values) >= fewest else ("", 0)
    return unit if count >= 0.9 * counts.sum() else ""
