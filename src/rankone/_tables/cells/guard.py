"""Keep a user's text from being run as a formula."""

import math

from rankone._tables.cells.numbers import read_number


def as_text_cell(value: object) -> object:
    """Guard text that a spreadsheet would run as a formula. Reading the table drops the guard."""
    if not isinstance(value, str) or len(value) < 2 or not value.lstrip().startswith(("=", "+", "-", "@")):
        return value
    point, comma, _ = read_number(value)
    return f"'{value}" if math.isnan(point) and math.isnan(comma) and value.strip("-+") else value
