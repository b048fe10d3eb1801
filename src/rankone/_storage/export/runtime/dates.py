"""Read dates and times, in days."""

import datetime
import math
import re
from typing import Any

from rankone._storage.export.runtime.cells import unreadable, with_gaps
from rankone._tables.cells import MISSING_NUMBER, name_key
from rankone._tables.cells.dates import day_and_time, day_order, needs_order, parts_of
from rankone._tables.cells.times import read_time, two_part_form

TIME_AND_ZONE = re.compile(r"(?i)([\d:.]*) ?([ap]m)? ?(?:Z|UTC|GMT|([-+]\d\d):?(\d\d)?)?")


def read_dates(cells: list[Any], column: dict[str, Any]) -> list[float]:
    """Count the days since 1970."""
    cells = with_gaps(cells, column)
    dates = [parts_of(cell) for cell in cells]
    order = column["order"] or day_order(filter(None, dates))
    days = []
    for place, parts in enumerate(dates):
        if parts and order is None and needs_order(parts):
            raise unreadable(cells, place, column, "could put the day or the month first. Write it as 2024-03-01")
        day = days_since_1970(*day_and_time(parts, order, column["first_year"])) if parts else math.nan
        if math.isnan(day) and name_key(cells[place]) not in MISSING_NUMBER:
            raise unreadable(cells, place, column, "is not a date" + (f" in the order {order}" if order else ""))
        days.append(math.nan if day // 1 in column["placeholders"] else day)
    return days


def days_since_1970(day: str, time: str) -> float:
    found = TIME_AND_ZONE.fullmatch(time)
    try:
        whole_days = (datetime.date.fromisoformat(day) - datetime.date(1970, 1, 1)).days
    except ValueError:
        return math.nan
    if found is None:
        return math.nan
    clock, half, zone_hours, zone_minutes = found.groups("")
    hours, minutes, seconds = (float(part or 0) for part in f"{clock}::".split(":")[:3])
    if half and hours <= 12:
        hours = hours % 12 + (12 if half.lower() == "pm" else 0)
    if hours >= 24 or minutes >= 60 or seconds >= 60:
        return math.nan
    ahead = int(zone_hours or 0) + math.copysign(int(zone_minutes or 0) / 60, float(zone_hours or 0))
    return whole_days + (hours - ahead + minutes / 60 + seconds / 3600) / 24


def read_times(cells: list[Any], column: dict[str, Any]) -> list[float]:
    cells = with_gaps(cells, column)
    two_parts = column["two_parts"] or two_part_form(cells) or "h:mm"
    days = [read_time(cell, two_parts) for cell in cells]
    for place, day in enumerate(days):
        if math.isnan(day) and name_key(cells[place]) not in MISSING_NUMBER:
            raise unreadable(cells, place, column, "is not a time, such as 1:45:00 or 90 min")
    return days
