"""Read numbers and categories."""

import math
import re
from typing import Any

import numpy as np

from rankone._tables.cells import MISSING_NUMBER, category_key, level_key, name_key
from rankone._tables.cells.numbers import SIGNS, are_codes, read_number, split_unit

PLAIN_NUMBER = re.compile(r"-?[0-9]{1,99}(\.[0-9]+)?")
# No level has this key.
UNSEEN = "\n"


def feed_values(source: dict[str, Any], values: list[Any]) -> dict[str, Any]:
    return {source["name"]: np.array(values, source["type"]).reshape(len(values), -1)}


def with_gaps(cells: list[Any], column: dict[str, Any]) -> list[Any]:
    """Put None for NaN, and for the column's own codes for a gap."""
    cells = [cell.item() if isinstance(cell, np.number) else cell for cell in cells]
    cells = [None if not isinstance(cell, str) and str(cell) in ("nan", "NaT", "<NA>") else cell for cell in cells]
    if not any(column["missing"]):
        return cells
    return [None if is_code else cell for cell, is_code in zip(cells, are_codes(cells, column["missing"]), strict=True)]


def unreadable(cells: list[Any], place: int, column: dict[str, Any], problem: str) -> ValueError:
    return ValueError(f"rows[{place}], column {column['name']!r}: {str(cells[place])[:60]!r} {problem}.")


def read_numbers(cells: list[Any], column: dict[str, Any]) -> list[float]:
    if column["is_plain"] and all(PLAIN_NUMBER.fullmatch(str(cell)) for cell in cells):
        return [float(cell) for cell in cells]
    cells = with_gaps(cells, column)
    numbers = []
    for place, cell in enumerate(cells):
        text, word = split_unit(cell)
        point, comma, sign = read_number(text)
        # Training's decimal mark holds wherever the cell allows it, so no row can change how another is read.
        usual, other = (comma, point) if column["decimal"] == "," else (point, comma)
        number = other if math.isnan(usual) else usual
        if math.isnan(number) and column["fills_gaps"] and name_key(cell) in MISSING_NUMBER:
            pass
        elif not abs(number) <= 1e150:
            raise unreadable(cells, place, column, "is not a number")
        elif not column["decimal"] and "," in str(cell) and abs(point) > 10 * column["size"] and not math.isnan(comma):
            raise unreadable(cells, place, column, f"could be {point:g} or {comma:g}")
        elif number and not is_in_units(number, word or sign, column):
            trained = f"in {column['unit']}" if column["unit"] else "without units"
            raise unreadable(cells, place, column, f"is not a number {trained}, as in training")
        numbers.append(number)
    return numbers


def is_in_units(number: float, unit: str, column: dict[str, Any]) -> bool:
    """A unit may be left off, and a currency sign added. A percent sign may come or go if the size agrees."""
    trained = column["unit"]
    if {unit, trained} == {"%", ""}:
        return bool(abs(number) <= 10 * column["size"] if trained else column["size"] <= 1)
    return unit in (trained, "") or (not trained and unit in SIGNS)


def read_categories(cells: list[Any], column: dict[str, Any]) -> list[str]:
    """Give each cell's level. Case and stray spaces do not count, and a gap is the empty text."""
    keys = []
    for cell in with_gaps(cells, column):
        key = "" if cell is None else level_key(cell, column["gaps"], column["apart"], is_exact=column["exact"])
        if key and key not in column["levels"]:
            # A code such as 3.10 may have come as a number.
            key = column["numbered"].get(category_key(cell), UNSEEN) if isinstance(cell, float) else UNSEEN
        keys.append(key)
    return keys
