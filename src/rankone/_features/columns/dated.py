"""Columns of dates, and of times."""

import datetime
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
    MISSING_NUMBER,
    CellError,
    dates,
    distinct,
    is_numeric,
    name_key,
    sample_of,
    times,
)
from rankone._tables.notes import LikelyMissingCode, ReadingGuessed
from rankone._tables.options import ReadOptions

_PLACEHOLDERS = ("0001-01-01", "1753-01-01", "1899-12-30", "1900-01-01", "1970-01-01", "2999-12-31", "9999-12-31")


@dataclass(frozen=True)
class Date(Amount):
    """`order` is that of a date in digits alone. Two-digit years fall in the hundred from `first_year`.

    A model in format 1 has no `first_year`, and takes the hundred around today.
    """

    kind = "date"
    conversion = "Dates are counted in days"

    order: str | None = None
    first_year: int | None = None

    @classmethod
    def recognises(cls, cells: pd.Series) -> bool:
        if cells.dtype.kind == "M":
            return True
        values, counts, _ = filled_values(sample_of(cells, 500))
        if times.are_dotted_times(values):
            return False
        are_dates = np.array([dates.looks_like_date(value) for value in values], dtype=bool)
        # Months or quarters beside other periods, such as whole years, are categories.
        have_days = any({"day", "first"} & (dates.parts_of(value) or {}).keys() for value in values)
        return bool(counts[are_dates].sum() > counts.sum() / 2 and (have_days or are_dates.all()))

    def settled(self, cells: pd.Series, options: ReadOptions) -> Self:
        typed = _typed_dates(cells)
        order = options.dates or self.order or dates.day_order(typed)
        first_year = options.years_from or self.first_year
        if first_year is None and not self.is_fitted and (years := dates.short_years(typed, order)):
            first_year = dates.first_year(years)
            if first_year is None:
                template = "column {column!r} has two-digit years that "
                template += "could be of either century. Give {years_from=:1900} or {years_from=:2000}."
                raise InputError(template, column=cells.name)
        return replace(self, order=order, first_year=first_year)

    def parse(self, cells: pd.Series) -> pd.Series:
        parsed = dates.to_dates(cells, self.order, self.century_start)
        gaps = self.placeholder_days
        return parsed.mask(np.isin(np.floor(dates.to_days(parsed)), gaps)) if gaps else parsed

    def numbers(self, parsed: pd.Series) -> Array:
        return dates.to_days(parsed)

    def fitted(self, summary: Numbers) -> Self:
        # If training had full years, short ones are read as near to those.
        return replace(super().fitted(summary), first_year=self.first_year or int(1970 + summary.median / 365.25) - 50)

    def notes(self, cells: pd.Series, parsed: pd.Series, summary: Any = None) -> list[Note]:
        notes = super().notes(cells, parsed)
        typed = _typed_dates(sample_of(cells))
        if self.order and any("first" in parts for parts in typed):
            first = {"d": "day", "m": "month", "y": "year"}[self.order[0]]
            notes.append(ReadingGuessed([self.name], f"Dates are read with the {first} first", Option("dates")))
        if dates.short_years(typed, self.order):
            words = f"Two-digit years are read as {self.century_start} to {self.century_start + 99}"
            notes.append(ReadingGuessed([self.name], words, Option("years_from")))
        return [*notes, *self.likely_codes(parsed)]

    def likely_codes(self, parsed: pd.Series) -> list[LikelyMissingCode]:
        """List the dates that databases write for "not yet" and "not known", if they stand ten years from the rest."""
        every = self.numbers(parsed)
        days = np.unique(every[~np.isnan(every)])
        if self.is_fitted or "" in self.missing or len(days) <= 2:
            return []
        return [
            LikelyMissingCode(self.name, self.shown(end), int((every == end).sum()), True)
            for end, nearest in (days[:2], days[:-3:-1])
            if self.shown(end) in _PLACEHOLDERS and abs(end - nearest) > 3650
        ]

    def shown(self, value: float) -> str:
        return str(np.datetime64(int(np.floor(value)), "D"))

    @property
    def placeholder_days(self) -> list[int]:
        """The days that mark a gap, however they are spelled."""
        return [int(np.datetime64(code, "D").astype(int)) for code in self.missing if code in _PLACEHOLDERS]

    @property
    def century_start(self) -> int:
        return self.first_year or (dates.FIRST_YEAR if not self.is_fitted else datetime.date.today().year - 50)


def _typed_dates(cells: pd.Series) -> list[dates.Parts]:
    if cells.dtype.kind == "M" or dates.are_iso(cells):
        return []
    return [parts for value in distinct(cells)[1] if (parts := dates.parts_of(value))]


@dataclass(frozen=True)
class Time(Amount):
    """A time of day, or a duration. `two_parts` says whether 13:45 is "h:mm" or "m:ss"."""

    kind = "time"
    conversion = "Times are counted in days"

    two_parts: str | None = None

    @classmethod
    def recognises(cls, cells: pd.Series) -> bool:
        values, counts, _ = filled_values(sample_of(cells, 500))
        are_times = np.array([times.looks_like_time(value) for value in values], dtype=bool)
        # A few durations beside a word, as in 24h, 48h and never, are categories.
        return bool(counts[are_times].sum() > counts.sum() / 2 and (are_times.all() or len(values) > FEW_CATEGORIES))

    def settled(self, cells: pd.Series, options: ReadOptions) -> Self:
        return replace(self, two_parts=options.times or self.two_parts or times.two_part_form(distinct(cells)[1]))

    def parse(self, cells: pd.Series) -> pd.Series:
        if is_numeric(cells):
            return cells.astype(float)
        codes, values = distinct(cells)
        days = np.array([*(times.read_time(value, self.two_parts or "h:mm") for value in values), np.nan])
        for place in np.flatnonzero(np.isnan(days[:-1])).tolist():
            if name_key(values[place]) not in MISSING_NUMBER:
                problem = "is not a time, in a column of times. Correct or empty the cell."
                raise CellError(cells, int((codes == place).argmax()), problem)
        return pd.Series(days[codes], cells.index, name=cells.name)

    def notes(self, cells: pd.Series, parsed: pd.Series, summary: Any = None) -> list[Note]:
        if self.two_parts is None:
            return super().notes(cells, parsed)
        return [ReadingGuessed([self.name], f"{self.conversion}, with 13:45 as {self.two_parts}", Option("times"))]

    def shown(self, value: float) -> str:
        return ("-" if value < 0 else "") + str(datetime.timedelta(seconds=round(abs(value) * 86_400)))
