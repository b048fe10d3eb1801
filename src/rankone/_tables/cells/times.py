"""Times of day and durations, as people type them, in days."""

import datetime
import math
import re
from collections.abc import Iterable
from typing import Any

from rankone._tables.cells import tidy

_CLOCK = re.compile(
    r"(?P<sign>-)?(?:(?P<days>\d+) days?,? )?(?P<lead>\d{1,5})"
    r"(?::(?P<middle>[0-5]\d)(?::(?P<seconds>[0-5]\d))?(?P<fraction>[.,]\d+)?)? ?(?:(?P<half>[ap])\.?m\.?)?",
    re.IGNORECASE,
)
_DOTTED = re.compile(r"([01]?\d|2[0-3])\.([0-5]\d)\.[0-5]\d")
_SECONDS = {
    "w(?:eeks?|ks?)?": 604_800,
    "d(?:ays?)?": 86_400,
    "h(?:ours?|rs?)?": 3600,
    "m(?:inutes?|ins?)?": 60,
    "s(?:econds?|ecs?)?": 1,
}
_WORDS = re.compile("P?T?" + "".join(rf"(?:(\d+(?:\.\d+)?) ?{unit}[, T]*)?" for unit in _SECONDS), re.IGNORECASE)


def with_colons(text: str) -> str:
    """Spell a time of day such as 18.00.00 with colons. Any other text stays as it is."""
    return text.replace(".", ":") if _DOTTED.fullmatch(text) else text


def are_dotted_times(values: Iterable[Any]) -> bool:
    """Say whether these are all of the form 18.05.30, and some could not be a date."""
    clocks = [_DOTTED.fullmatch(tidy(value)) for value in values]
    pairs = [sorted(map(int, clock.groups())) for clock in clocks if clock]
    return all(clocks) and any(not 1 <= month <= 12 or day > 31 for month, day in pairs)


def read_time(value: Any, two_parts: str = "h:mm") -> float:
    """Read a time, in days. Give NaN if it is no time. `two_parts` says what 13:45 is."""
    if isinstance(value, datetime.timedelta):
        return value.total_seconds() / 86_400
    text = with_colons(tidy(value))
    if (clock := _CLOCK.fullmatch(text)) and (clock["middle"] or (clock["half"] and int(clock["lead"]) <= 12)):
        lead = int(clock["lead"])
        fraction = float((clock["fraction"] or "0").replace(",", "."))
        if clock["half"]:
            lead = lead % 12 + (12 if clock["half"] in "pP" else 0)
        minutes = 60 * lead + int(clock["middle"] or 0)
        is_short = not (clock["seconds"] or clock["half"]) and (two_parts == "m:ss" or clock["fraction"])
        seconds = (minutes if is_short else 60 * minutes + int(clock["seconds"] or 0)) + fraction
        return (int(clock["days"] or 0) + seconds / 86_400) * (-1 if clock["sign"] else 1)
    # In P3M, which has no T, the M is for months.
    if (words := _WORDS.fullmatch(text)) and any(words.groups()) and not re.fullmatch(r"P[^T]*M", text):
        return (
            sum(float(count or 0) * size for count, size in zip(words.groups(), _SECONDS.values(), strict=True))
            / 86_400
        )
    return math.nan


def looks_like_time(value: Any) -> bool:
    """Say whether a value is plainly a time. Codes such as 3D and 5S do not, nor does 3m, which may be months."""
    return not math.isnan(read_time(value)) and not re.fullmatch(r"[PT]?\d+[A-Z]|[\d.]+ ?m", tidy(value))


def two_part_form(values: Iterable[Any]) -> str | None:
    """Say what 13:45 is among these: "m:ss" beside 1:02:03 or 13:45.6, else "h:mm". None if it would make no
    difference.
    """
    clocks = [clock for value in values if (clock := _CLOCK.fullmatch(tidy(value))) and clock["middle"]]
    short = [clock for clock in clocks if not (clock["seconds"] or clock["half"])]
    if not short:
        return None
    hours = [int(clock["lead"]) for clock in clocks if clock["seconds"]]
    # A stopwatch adds hours only past 59:59.
    overflows = bool(hours) and min(hours) >= 1 and max(int(clock["lead"]) for clock in short) > max(23, *hours)
    return "m:ss" if overflows or any(clock["fraction"] for clock in short) else "h:mm"
