"""What the text of a cell means: nothing, a number, or a category."""

import math
import re
import unicodedata
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rankone._types import Array

# Missing in any column. "None" and "-" are real categories, so they are missing only among numbers.
MISSING = frozenset(["", "na", "n/a", "#n/a", "n.a.", "nan", "null", "<na>", "?", "\\n"])
MISSING_NUMBER = MISSING | {"none", "nil", "missing", "nat", "-", "--", "–", "—", "."}

_PLAIN = str.maketrans("−–－＋．，％’\u00a0\u202f\u2009", "---+.,%'   ")
_NUMBER = re.compile(
    r"'?(?P<open>\()? ?(?P<sign>[-+])? ?(?P<before>[$€£¥₹])? ?(?P<late_sign>-)?"
    r"(?P<digits>[\d.,][\d.,' ]*?)(?P<exponent>[eE][-+]?\d+)? ?(?P<after>[$€£¥₹%])?(?P<minus>-)?(?(open)\))"
)
_DIGITS = {
    ".": re.compile(r"(\d+|[1-9]\d{0,2}(([,' ])\d{2,3})*[,' ]\d{3})(\.\d*)?|\.\d+"),
    ",": re.compile(r"(\d+|[1-9]\d{0,2}([.' ]\d{3})+)(,\d+)?|,\d+"),
}


class CellError(ValueError):
    """A cell that cannot be read as its column needs."""

    def __init__(self, column: pd.Series, position: int, problem: str) -> None:
        value = column.iloc[position]
        shown = str(value) if len(str(value)) <= 60 else f"{str(value)[:57]}..."
        super().__init__(f"row {column.index[position]}, column {column.name!r}: {shown!r} {problem}")

    def __reduce__(self) -> Any:
        # Only the message returns from a worker.
        return ValueError, self.args


def tidy(value: Any) -> str:
    """A cell's text, without the stray spaces or the guarding apostrophe that a spreadsheet hides."""
    text = " ".join(unicodedata.normalize("NFC", str(value).replace("\0", "").replace("\ufeff", "")).split())
    return text[1:] if re.match(r"'[=+\-@]", text) else text


def name_key(name: Any) -> str:
    """Equal for spellings that differ only by case or spaces."""
    return unicodedata.normalize("NFKC", tidy(name)).casefold()


def category_key(value: Any) -> str:
    """Equal for spellings of one category, and empty for a missing one."""
    key = name_key(value)
    if key in MISSING:
        return ""
    # Programs write 7 as 007 or 7.0, but 3.1 and 3.10 may well be different codes.
    if match := re.fullmatch(r"([-+]?)0*(\d+)(?:[.,]0{1,2})?", key):
        return f"{match[1].strip('+')}{match[2]}"
    return key[:-1] if re.search(r"[^\W\d]{2}\.$", key) else key


def distinct(column: pd.Series) -> tuple[Array, list[Any]]:
    """Each cell's place among the distinct values; −1 for an empty cell."""
    codes, values = pd.factorize(column)
    return codes, values.tolist()


class Reading(NamedTuple):
    """A cell's value if the decimal mark is a point, and if it is a comma; NaN where it is no number."""

    point: float
    comma: float
    unit: str = ""


def read_number(value: Any) -> Reading:
    if isinstance(value, int | float) and not isinstance(value, bool):
        # A whole number of twenty digits or more comes as Python's own, which may not fit a float.
        number = float(min(max(value, -1e308), 1e308))
        return Reading(number, number)
    match = _NUMBER.fullmatch(str(value).translate(_PLAIN).strip(" \t\r\n\0"))
    signs = [match[name] for name in ("open", "sign", "late_sign", "minus") if match[name]] if match else []
    if match is None or len(signs) > 1:
        return Reading(math.nan, math.nan)
    unit = match["before"] or match["after"] or ""
    factor = (-1 if signs and signs != ["+"] else 1) / (100 if unit == "%" else 1)

    def under(mark: str) -> float:
        if not _DIGITS[mark].fullmatch(match["digits"]):
            return math.nan
        return factor * float(
            re.sub(rf"[^\d{mark}]", "", match["digits"]).replace(",", ".") + (match["exponent"] or "")
        )

    return Reading(under("."), under(","), unit)


def exact_number(text: str, decimal: str | None) -> int | float | None:
    """The number that `text` spells plainly, if storing it as one loses nothing: not 007, nor 20 digits."""
    text = text.strip().replace(",", ".") if decimal == "," and "." not in text else text.strip()
    found = re.fullmatch(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?([eE][-+][0-9]{1,2})?", text)
    if found is None:
        return None
    return float(text) if found[2] or found[3] else int(text)


def as_shown(value: Any) -> str:
    """A cell of any type as text; empty if it is missing."""
    return "" if pd.isna(value) else str(value)


def decimal_mark(readings: list[Reading]) -> str | None:
    """The mark that more cells insist on, or None if no cell does."""
    points = sum(math.isnan(comma) and not math.isnan(point) for point, comma, _ in readings)
    commas = sum(math.isnan(point) and not math.isnan(comma) for point, comma, _ in readings)
    return None if not points and not commas else "," if commas > points else "."


def is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf"


def to_numbers(column: pd.Series, decimal: str | None = None) -> Array:
    """The column as floats, NaN where missing. `decimal` settles what its own cells leave open."""
    if is_numeric(column):
        numbers = column.to_numpy(dtype=np.float64, na_value=np.nan)
    else:
        numbers = _parse_numbers(column, decimal)
    if (huge := (numbers > 1e150) | (numbers < -1e150)).any():
        raise CellError(column, int(huge.argmax()), "is infinite, or too large to use. Correct or empty the cell.")
    return numbers


def holds_percentages(column: pd.Series) -> bool:
    return not is_numeric(column) and any(read_number(value).unit == "%" for value in column.dropna().iloc[:200])


def _parse_numbers(column: pd.Series, decimal: str | None) -> Array:
    codes, values = distinct(column)
    readings = [read_number(value) for value in values]
    mark = decimal_mark(readings) or decimal
    numbers = np.array([*(reading.comma if mark == "," else reading.point for reading in readings), np.nan])

    def refuse(place: int, problem: str) -> CellError:
        return CellError(column, int((codes == place).argmax()), problem)

    for place in np.flatnonzero(np.isnan(numbers[:-1])).tolist():
        if name_key(values[place]) not in MISSING_NUMBER:
            raise refuse(place, "is not a number, in a column of numbers. Correct or empty the cell.")
    known = np.flatnonzero(np.isfinite(numbers) & (numbers != 0)).tolist()
    usual = readings[known[0]].unit if known else ""
    for place in known:
        point, comma, unit = readings[place]
        if mark is None and point != comma and "," in str(values[place]):
            raise refuse(place, f"could be {point:g} or {comma:g}. Give --decimal . or --decimal ,")
        if unit != usual and ("%" in (unit, usual) or (unit and usual)):
            raise refuse(place, f"is not in the units of {values[known[0]]!r}, in the same column.")
        usual = usual or unit
    return numbers[codes]


def categories(column: pd.Series) -> tuple[Array, dict[str, list[str]]]:
    """Each cell's category (−1 if missing), and by sorted key each one's spellings, commonest first."""
    codes, values = distinct(column)
    counts = np.bincount(codes[codes >= 0], minlength=len(values))
    keys = [category_key(value) for value in values]
    spellings: dict[str, list[str]] = {key: [] for key in sorted(set(keys) - {""})}
    for place in np.argsort(-counts, kind="stable"):
        if key := keys[place]:
            spellings[key].append(key if isinstance(values[place], float) else str(values[place]))
    places = {key: place for place, key in enumerate(spellings)}
    return np.array([*(places.get(key, -1) for key in keys), -1])[codes], spellings
