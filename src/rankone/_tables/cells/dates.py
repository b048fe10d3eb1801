"""Dates as people type them, and as days since 1970."""

import datetime
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from rankone._core.types import Array
from rankone._tables.cells import MISSING_NUMBER, CellError, distinct, name_key, tidy
from rankone._tables.cells.times import with_colons

# Two-digit years are read into the hundred years from this one, as a spreadsheet reads them.
FIRST_YEAR = 1930

_MONTHS = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
]
MONTH_NAME = "|".join([*_MONTHS, "sept", *(month[:3] for month in _MONTHS)])
_PARTS = {
    "name": rf"(?P<name>{MONTH_NAME})\.?",
    "day": r"(?P<day>\d{1,2})(?:st|nd|rd|th)?",
    "month": r"(?P<month>\d{1,2})",
    "year": r"(?P<year>\d{4})",
    "any_year": r"'?(?P<year>\d\d(?:\d\d)?)",
    "quarter": r"Q(?P<quarter>[1-4])",
    # Which of these two is the day is a convention.
    "first": r"(?P<first>\d{1,2})",
    "second": r"(?P<second>\d{1,2})",
}
_ZONE = r"(?:Z|UTC|GMT|[-+]\d{2}(?::?\d{2})?)?"
_TIME = r"(?:(?:[T:, ]+| at )(?P<time>\d{1,2}(?::\d\d(?::\d\d(?:[.,]\d+)?)?|\.\d\d\.\d\d) ?(?:[ap]m)? ?" + _ZONE + "))?"
_FORMS = [
    (rf"(?i)(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{{0,6}},? )?{form.format(**_PARTS)}{_TIME}")
    for form in (
        "{year}[-/.年]{month}[-/.月]{day}日?",
        "{first}/{second}/{any_year}",
        r"{first}(?:-|\. ?){second}(?:-|\. ?){year}",
        r"(?P<first>\d\d)(?P<mark>[-.])(?P<second>\d\d)(?P=mark)(?P<year>\d\d)",
        "{day}(?: of |[-/. ]*){name}[-/, ]*{any_year}",
        "{name}-{day}-{any_year}",
        "{name} {day},? ?(?<![0-9]){any_year}",
        "{year}[-/ ]{name}(?:[-/ ]{day})?",
        "{name}[-/, ]+{year}",
        r"{name}-(?P<year>\d\d)",
        r"(?=[12]){year}[-/M](?P<month>0[1-9]|1[0-2])",
        r"(?P<month>0?[1-9]|1[0-2])/(?=19|20){year}",
        "{year}[- ]?{quarter}",
        "{quarter}[-/ ]{year}",
    )
]
_ISO = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d\S*)?"

# A date's parts as they were typed, by the names above.
Parts = dict[str, str]


def parts_of(value: Any) -> Parts | None:
    if not re.search(r"\d\d", text := tidy(value)):
        return None
    match = next(filter(None, (re.fullmatch(form, text) for form in _FORMS)), None)
    return {name: part for name, part in match.groupdict().items() if part} if match else None


def looks_like_date(value: Any) -> bool:
    if (parts := parts_of(value)) is not None and parts.keys() == {"year", "month"}:
        # 2010-11 is more likely a season.
        return int(parts["month"]) != int(parts["year"]) % 100 + 1
    return parts is not None or isinstance(value, datetime.date)


def day_order(dates: Iterable[Parts]) -> str | None:
    """Find the order, "dmy", "mdy" or "ymd", that more of these dates insist on; None if they leave it open."""
    numeric = [parts for parts in dates if "first" in parts]
    pairs = [(int(parts["first"]), int(parts["second"])) for parts in numeric]
    if sum(first > 31 for first, _ in pairs) > len(pairs) / 10:
        return "ymd"
    # With dashes, 21-03-05 is as often a year first.
    may_be_ymd = all(
        parts.get("mark") == "-" and int(parts["second"]) <= 12 and 1 <= int(parts["year"]) <= 31 for parts in numeric
    )
    if may_be_ymd or not any(max(pair) > 12 for pair in pairs):
        return None
    return "dmy" if sum((first > 12) - (second > 12) for first, second in pairs) > 0 else "mdy"


def short_years(dates: Iterable[Parts], order: str | None) -> list[int]:
    years = (parts["first" if order == "ymd" and "first" in parts else "year"] for parts in dates)
    return sorted({int(year) for year in years if len(year) <= 2})


def first_year(years: list[int]) -> int | None:
    """Find where the century of some two-digit years starts.

    Years that run across the usual start are kept together. None if they might then be this century's too.
    """
    starts = [(after - before) % 100 or 100 for before, after in zip(np.roll(years, 1).tolist(), years, strict=True)]
    usual = int(np.searchsorted(years, FIRST_YEAR % 100)) % len(years)
    if starts[usual] > 10 or starts[usual] == max(starts):
        return FIRST_YEAR
    return 1900 + years[int(np.argmax(starts))] if years[-1] > 60 else None


def needs_order(parts: Parts) -> bool:
    """Say whether a date's day and month could be swapped."""
    return "first" in parts and (parts["first"] != parts["second"] or parts.get("mark") == "-")


def in_order(parts: Parts, order: str | None) -> Parts:
    """Name the day, the month and the year of a date in digits alone."""
    if "first" not in parts:
        return parts
    names = [{"d": "day", "m": "month", "y": "year"}[letter] for letter in order or "mdy"]
    return parts | dict(zip(names, (parts["first"], parts["second"], parts["year"]), strict=True))


def day_and_time(parts: Parts, order: str | None, from_year: int) -> tuple[str, str]:
    """Spell a date as 2024-03-01, and any time with colons. Both are empty if there is no such month."""
    parts = in_order(parts, order)
    year = int(parts["year"])
    if len(parts["year"]) <= 2:
        year = from_year + (year - from_year) % 100
    if "name" in parts:
        month = [name[:3] for name in _MONTHS].index(parts["name"][:3].lower()) + 1
    else:
        month = int(parts.get("month", 3 * int(parts.get("quarter", 1)) - 2))
    if not 0 < month <= 12:
        return "", ""
    return f"{year:04}-{month:02}-{int(parts.get('day', 1)):02}", with_colons(parts.get("time", "")).replace(",", ".")


def are_iso(cells: pd.Series) -> bool:
    """Say whether the quick way reads them all."""
    return pd.api.types.infer_dtype(cells) == "string" and bool(cells.dropna().str.fullmatch(_ISO).all())


def to_dates(cells: pd.Series, order: str | None, from_year: int) -> pd.Series:
    """Read the column as UTC times."""
    if cells.dtype.kind == "M" or are_iso(cells):
        times = pd.to_datetime(cells, format="ISO8601", utc=True, errors="coerce")
        if times.count() == cells.count():
            return times
    codes, values = distinct(cells)
    dates = [parts_of(value) for value in values]
    order = order or day_order(filter(None, dates))

    def refuse(place: int, problem: str) -> CellError:
        return CellError(cells, int((codes == place).argmax()), problem, order=order)

    def spelled(place: int, parts: Parts) -> str:
        if order is None and needs_order(parts):
            choices = "{dates=:dmy}, {dates=:mdy} or {dates=:ymd}"
            choices = choices if parts.get("mark") == "-" else "{dates=:dmy} or {dates=:mdy}"
            raise refuse(place, f"could put the day or the month first. Give {choices}.")
        if "first" in parts and int(in_order(parts, order)["month"]) > 12:
            problem = "is not a date in the order {order}, which this column is read in. Correct it, or give {dates=}."
            raise refuse(place, problem)
        return " ".join(day_and_time(parts, order, from_year)).strip()

    texts = [spelled(place, parts) if parts else None for place, parts in enumerate(dates)]
    times = pd.to_datetime(pd.Series(texts, dtype=object), format="mixed", utc=True, errors="coerce")
    for place in np.flatnonzero(times.isna()).tolist():
        if name_key(values[place]) not in MISSING_NUMBER:
            raise refuse(place, "is not a date, in a column of dates. Correct or empty the cell.")
    return pd.Series(times.reindex(codes).array, index=cells.index, name=cells.name)


def to_days(times: pd.Series) -> Array:
    elapsed = times - pd.Timestamp(0, unit="s", tz="UTC")
    return elapsed.dt.total_seconds().to_numpy(dtype=np.float64) / 86_400
