"""Numbers as people type them: with either decimal mark, grouped digits, a currency or a percent sign."""

import datetime
import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rankone._core.types import Array
from rankone._tables.cells import MISSING_NUMBER, CellError, distinct, is_numeric, name_key

# Units that are part of how a number is typed. Any other is a word after it.
SIGNS = ("", *"$€£¥₹%")

# A number with a mark of thousands that is so many times any other is more likely to have the wrong decimal mark.
FAR_BEYOND = 20

_PLAIN = str.maketrans("−–－＋．，％’\u00a0\u202f\u2009", "---+.,%'   ")
_NUMBER = re.compile(
    r"'?(?P<open>\()? ?(?P<sign>[-+])? ?(?P<before>[$€£¥₹])? ?(?P<late_sign>-)?"
    r"(?P<digits>[\d.,][\d.,' ]*?)(?P<exponent>[eE][-+]?\d+)? ?(?P<after>[$€£¥₹%])?(?P<minus>-)?(?(open)\))"
)
_DIGITS = {
    ".": re.compile(r"(\d+|[1-9]\d{0,2}(([,' ])\d{2,3})*[,' ]\d{3})(\.\d*)?|\.\d+"),
    ",": re.compile(r"(\d+|[1-9]\d{0,2}([.' ]\d{3})+)(,\d+)?|,\d+"),
}
_UNIT = re.compile(r"(.*\d) ?((?:[^\W\d_]|[°º²³])[\w°²³/·.]{0,11})")
_USUAL_CODE = re.compile(r"-?9+[789]|-?9+\.9+|-?(77+|88+)|-[1789]")
# Boxes ticked in a survey, such as 1,3.
_LIST = re.compile(r"\s*[1-9]\d?(?:, ?[1-9]\d?)+\s*")
_MISSING_NUMBER = pa.array(sorted(MISSING_NUMBER))


class Reading(NamedTuple):
    """A cell's value if the decimal mark is a point, and if it is a comma; NaN where it is no number."""

    point: float
    comma: float
    unit: str = ""


def read_number(value: Any) -> Reading:
    if isinstance(value, datetime.timedelta):
        value = value.total_seconds() / 86_400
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
    """Give the number that `text` spells plainly, if storing it as one loses nothing: not 007, nor 20 digits."""
    text = text.strip().replace(",", ".") if decimal == "," and "." not in text else text.strip()
    found = re.fullmatch(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?([eE][-+][0-9]{1,2})?", text)
    if found is None:
        return None
    return float(text) if found[2] or found[3] else int(text)


def decimal_mark(readings: list[Reading]) -> str | None:
    """Find the mark that more cells insist on, or None if no cell does."""
    points = sum(math.isnan(comma) and not math.isnan(point) for point, comma, _ in readings)
    commas = sum(math.isnan(point) and not math.isnan(comma) for point, comma, _ in readings)
    return None if not points and not commas else "," if commas > points else "."


def usual_unit(readings: Iterable[Reading]) -> str:
    """Find the commonest unit among the numbers, which may be none. A zero needs no unit."""
    units = Counter(unit for point, comma, unit in readings if abs(point) > 0 or abs(comma) > 0)
    return units.most_common(1)[0][0] if units else ""


def split_unit(value: Any) -> tuple[Any, str]:
    """Split a value such as 41.6 mm into its number's text and its unit. Any other value has no unit."""
    match = _UNIT.fullmatch(value.strip()) if isinstance(value, str) and not is_number(value) else None
    return (match[1], match[2]) if match and is_number(match[1]) else (value, "")


def is_number(value: Any) -> bool:
    point, comma, _ = read_number(value)
    return not (math.isnan(point) and math.isnan(comma))


def code_amounts(codes: Iterable[str]) -> list[float]:
    """List the numbers among some codes for a gap."""
    return [amount for code in codes if not math.isnan(amount := read_number(code).point)]


def are_codes(values: Iterable[Any], codes: Sequence[str]) -> list[bool]:
    """Say which values are one of the codes for a gap, as text or as a number."""
    amounts = code_amounts(codes)
    keys = {name_key(code) for code in codes}

    def is_code(value: Any) -> bool:
        point, comma, _ = read_number(split_unit(value)[0])
        # A date may have come with a time of midnight.
        return name_key(value).removesuffix(" 00:00:00") in keys or point in amounts or comma in amounts

    return list(map(is_code, values))


def may_be_list(value: Any) -> bool:
    """Say whether it reads as a few different small numbers between commas."""
    if not isinstance(value, str) or not _LIST.fullmatch(value):
        return False
    items = [int(item) for item in value.split(",")]
    return len(set(items)) == len(items) and max(items) <= 30


def is_usual_code(value: float) -> bool:
    """Say whether a number is one that people use for a gap, such as −1, 999 or −99.9."""
    return bool(_USUAL_CODE.fullmatch(f"{value:.15g}"))


def code_beside_scale(values: Array) -> float | None:
    """Find a 9 or a 99 beside a short scale such as 0 and 1, or 1 to 5, where surveys put it for "not known"."""
    levels, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if not 3 <= len(levels) <= 8 or levels[-1] not in (9, 99, 999):
        return None
    is_scale = levels[0] in (0, 1) and (np.diff(levels[:-1]) == 1).all() and levels[-1] - levels[-2] >= 4
    # One 9 among a few counts may be a count.
    return float(levels[-1]) if is_scale and (counts[-1] > 2 or len(levels) == 3) else None


def lone_extreme(values: Array) -> int | None:
    """Find the place of a single value that is twice as far from the rest as those are from each other."""
    is_gap = np.isnan(values)
    known = values[~is_gap] if is_gap.any() else values
    # A column that is mostly one value has no spread to judge by.
    if len(known) < 30 or np.ptp(np.quantile(known[:: len(known) // 1000 + 1], [0.25, 0.75])) == 0:
        return None
    bottom, top = int(known.argmin()), int(known.argmax())
    lowest, highest = known[bottom], known[top]
    low = min(known[:bottom].min(initial=np.inf), known[bottom + 1 :].min(initial=np.inf))
    high = max(known[:top].max(initial=-np.inf), known[top + 1 :].max(initial=-np.inf))
    if highest - high > 2 * (high - lowest):
        return int(np.nanargmax(values))
    return int(np.nanargmin(values)) if low - lowest > 2 * (highest - low) else None


def likely_codes(values: Array) -> list[float]:
    """Find values at either end that stand so far from the rest that they may mark a gap, as −999 does."""
    levels, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    for sign in (1, -1):
        ordered = sign * levels[::sign]
        sizes = counts[::sign]
        for count in range(1, min(3, len(levels) - 3) + 1):
            ends = sign * ordered[:count]
            rest = ordered[count:]
            are_usual = all(map(is_usual_code, ends))
            if ((ends % 1).any() and not are_usual) or not ends.all() or sizes[:count].sum() > 0.9 * sizes.sum():
                break
            gap = rest[0] - ordered[count - 1]
            span = rest[-1] - rest[0]
            # A negative code among amounts that are never negative need not be far.
            is_lone_sign = are_usual and sign == 1 and ends[-1] < 0 < rest[0] and sizes[:count].sum() > 1
            is_lone_spike = count == 1 and sizes[0] > 1 and len(rest) >= 8 and gap > 3 * span
            if is_lone_sign or is_lone_spike or (are_usual and gap > span):
                return list(ends.tolist())
    return []


def plain_numbers(cells: pd.Series, decimal: str | None = None) -> Array | None:
    """Read a column the quick way. Give None unless every cell is missing or is a number with no frills."""
    if is_numeric(cells):
        return cells.to_numpy(dtype=np.float64, na_value=np.nan)
    try:
        text = pa.array(cells.to_numpy() if cells.dtype == object else cells.array, from_pandas=True)
        if pa.types.is_string(text.type) or pa.types.is_large_string(text.type):
            if decimal == ",":
                # A point is then a mark of thousands, which this leaves to the slow way.
                text = pc.replace_substring(pc.replace_substring(text, ".", "!"), ",", ".")
            text = _cast(text)
        is_number = pa.types.is_floating(text.type) or pa.types.is_integer(text.type) or pa.types.is_null(text.type)
        return text.cast(pa.float64()).to_numpy(zero_copy_only=False) if is_number else None
    except (pa.ArrowException, OverflowError):
        return None


def _cast(text: Any) -> Any:
    try:
        return text.cast(pa.float64())
    except pa.ArrowInvalid:
        text = pc.ascii_trim_whitespace(text)
        return pc.if_else(pc.is_in(pc.ascii_lower(text), _MISSING_NUMBER), None, text).cast(pa.float64())


def to_numbers(cells: pd.Series, decimal: str | None = None, unit: str = "") -> Array:
    """Read the column as floats, NaN where missing. With no `decimal`, or no `unit`, its own cells decide."""
    if (numbers := plain_numbers(cells, decimal) if not unit or is_numeric(cells) else None) is None:
        numbers = _typed_numbers(cells, decimal, unit)
    if (huge := (numbers > 1e150) | (numbers < -1e150)).any():
        raise CellError(cells, int(huge.argmax()), "is infinite, or too large to use. Correct or empty the cell.")
    return numbers


def ambiguous(cells: pd.Series, position: int) -> CellError:
    point, comma, _ = read_number(cells.iloc[position])
    problem = "could be {point:g} or {comma:g}. Give {decimal=:'.'} or {decimal=:','}."
    return CellError(cells, position, problem, point=point, comma=comma)


def _slip_of_mark(readings: list[Reading], mark: str | None) -> int | None:
    """Find a cell such as 27.160 among 25,3 and 31,07: read with its column's mark, it is far beyond all the rest."""
    pairs = np.abs(np.reshape([reading[:2] for reading in readings], (-1, 2)))
    usual, other = pairs.T[::-1] if mark == "," else pairs.T
    is_grouped = usual > 999 * other
    rest = usual[~is_grouped & ~np.isnan(usual)]
    if len(rest) < max(3, is_grouped.sum()) or not (rest % 1).any():
        return None
    is_slip = is_grouped & (usual > FAR_BEYOND * rest.max())
    return int(is_slip.argmax()) if is_slip.any() else None


def _typed_numbers(cells: pd.Series, decimal: str | None, usual: str) -> Array:
    codes, values = distinct(cells)
    readings = [read_number(value) for value in values]
    if is_suffix := usual not in SIGNS:
        split = map(split_unit, values)
        readings = [
            read_number(text)._replace(unit=unit) if unit else reading
            for (text, unit), reading in zip(split, readings, strict=True)
        ]
    mark = decimal or decimal_mark(readings)
    numbers = np.array([*(reading.comma if mark == "," else reading.point for reading in readings), np.nan])

    def position(place: int) -> int:
        return int((codes == place).argmax())

    for place in np.flatnonzero(np.isnan(numbers[:-1])).tolist():
        if is_number(values[place]):
            problem = "has another decimal mark than its column, which has {mark!r}. Correct the cell."
            raise CellError(cells, position(place), problem, mark=mark or ".")
        if name_key(values[place]) not in MISSING_NUMBER:
            raise CellError(
                cells, position(place), "is not a number, in a column of numbers. Correct or empty the cell."
            )
    if (slip := _slip_of_mark(readings, mark)) is not None:
        problem = "could be {low:g} or {high:g}, and the rest of its column is near the first. Correct the cell."
        low, high = sorted(readings[slip][:2], key=abs)
        raise CellError(cells, position(slip), problem, low=low, high=high)
    known = np.flatnonzero(np.isfinite(numbers) & (numbers != 0)).tolist()
    example = next((values[place] for place in known if readings[place].unit == usual), usual) if usual else None
    if known and not usual:
        usual = readings[known[0]].unit
        example = values[known[0]]
    for place in known:
        point, comma, unit = readings[place]
        if mark is None and point != comma and "," in str(values[place]):
            raise ambiguous(cells, position(place))
        if unit != usual and (is_suffix or "%" in (unit, usual) or (unit and usual)):
            problem = "is not in the units of {example!r}, in the same column."
            raise CellError(cells, position(place), problem, example=example)
        usual = usual or unit
    return numbers[codes]
