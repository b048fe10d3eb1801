"""What the text of a cell means: nothing, or a category."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable
from typing import Any

import numpy as np
import pandas as pd

from rankone._core.messages import InputError, Message
from rankone._core.types import Array

# Missing in any column. "None" and "-" are real categories, so they are missing only among numbers.
MISSING = frozenset(["", "na", "n/a", "#n/a", "n.a.", "nan", "null", "<na>", "?", "\\n"])
MISSING_NUMBER = MISSING | {"none", "nil", "missing", "nat", "-", "--", "–", "—", "."}
_IDENTIFIER_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid)|id[\W_].*|row([\W_]?(names?|no|num|number))?|index|no\.?|#|unnamed: \d+)"
    r"|.*[a-z](Id|ID)"
)
# A list as a cell's text, such as ["good"], [3] or []. Two numbers in brackets are more likely a range.
LIST_OF_LABELS = re.compile(r"""\[(['"].*['"]|-?\d+|)\]""")
# Text with more distinct values than this, and than half its rows, cannot be learned from.
FEW_CATEGORIES = 12


class CellError(InputError):
    """The `value` in a `row` and `column` cannot be read as that column needs. `problem` is a template."""

    def __init__(self, cells: pd.Series, position: int, problem: str, **fields: Any) -> None:
        value = str(cells.iloc[position])
        super().__init__(
            "{row:row}, column {column!r}: {value!r} {problem}",
            row=cells.index[position],
            column=cells.name,
            value=value if len(value) <= 60 else f"{value[:57]}...",
            problem=Message(problem, **fields),
        )


class Percentage(float):
    """A number that a sheet shows as a percentage."""

    def __str__(self) -> str:
        return f"{100 * self:.15g}%"


class Truth(str):
    """A sheet's truth value, as the word that it shows."""


def tidy(value: Any) -> str:
    """Give a cell's text, without the stray spaces or the guarding apostrophe that a spreadsheet hides."""
    if type(value) is str and value.isascii() and value.isalnum():
        return value
    text = " ".join(unicodedata.normalize("NFC", str(value).replace("\0", "").replace("\ufeff", "")).split())
    return text[1:] if re.match(r"'[=+\-@]", text) else text


def name_key(name: Any) -> str:
    """Give a key that is equal for spellings that differ only by case or spaces."""
    return unicodedata.normalize("NFKC", tidy(name)).casefold()


def is_named_as_identifier(name: str) -> bool:
    return bool(_IDENTIFIER_NAME.fullmatch(name))


def category_key(value: Any, gaps: Collection[str] = MISSING) -> str:
    """Give a key that is equal for spellings of one category, and empty for a missing one."""
    key = name_key(value)
    if key in gaps:
        return ""
    # Programs write 7 as 007 or 7.0, but 3.1 and 3.10 may well be different codes.
    if match := re.fullmatch(r"([-+]?)0*(\d+)(?:[.,]0{1,2})?", key):
        return f"{match[1].strip('+')}{match[2]}"
    return key[:-1] if re.search(r"[^\W\d]{2}\.$", key) else key


def level_key(value: Any, gaps: Collection[str], apart: Collection[str], *, is_exact: bool) -> str:
    """Give a category's key, with its spelling if every spelling is a level, or if this one is kept `apart`."""
    key = category_key(value, gaps)
    if key and (is_exact or (apart and tidy(value) in apart)):
        return f"{key}\n{tidy(spelling(value))}"
    return key


def known_text(cell: Any) -> str | None:
    """Give a cell's prose, or None if it only marks a gap."""
    text = str(cell).strip()
    return text if text and (len(text) > 4 or text.casefold() not in MISSING) else None


def has_gap_words(values: Iterable[Any]) -> bool:
    return any(tidy(value) and not category_key(value) for value in values)


def distinct(column: pd.Series) -> tuple[Array, list[Any]]:
    """Give each cell's place among the distinct values; −1 for an empty cell."""
    codes, values = pd.factorize(column)
    return codes, values.tolist()


def sample_of(column: pd.Series, size: int = 5000) -> pd.Series:
    """Take about `size` cells, from all along the column."""
    if len(column) > 20 * size:
        # Runs are far quicker than single cells to take from a column that is stored in pieces.
        starts = range(0, len(column), len(column) // 10)
        return pd.Series(pd.concat([column.iloc[start : start + size // 10] for start in starts]))
    return column if len(column) < size else column.iloc[:: len(column) // size + 1]


def blank(column: pd.Series) -> Array:
    """Say which cells hold nothing, or only spaces."""
    if isinstance(column.dtype, pd.StringDtype):
        return (column.str.isspace() | column.isna() | column.eq("")).to_numpy(dtype=bool, na_value=True)
    spaces = [isinstance(cell, str) and not cell.strip() for cell in column] if column.dtype == object else False
    return column.isna().to_numpy() | np.array(spaces, dtype=bool)


def as_shown(value: Any) -> str:
    """Show a cell of any type as text; empty if it is missing."""
    return "" if pd.isna(value) else str(value)


def cell_text(cell: object) -> str:
    """Spell a cell so that it is the same as it was given and as a file gives it back."""
    text = tidy(as_shown(cell))
    return text.removesuffix(".0") if isinstance(cell, float) else text


def is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf"


def categories(column: pd.Series, key_of: Callable[[Any], str] = category_key) -> tuple[Array, dict[str, list[str]]]:
    """Give each cell's category (−1 if missing), and by sorted key each one's spellings, commonest first."""
    codes, values = distinct(column)
    counts = np.bincount(codes[codes >= 0], minlength=len(values))
    keys = [key_of(value) for value in values]
    spellings: dict[str, list[str]] = {key: [] for key in sorted(set(keys) - {""})}
    for place in np.argsort(-counts, kind="stable"):
        if key := keys[place]:
            spellings[key].append(spelling(values[place]))
    places = {key: place for place, key in enumerate(spellings)}
    return np.array([*(places.get(key, -1) for key in keys), -1])[codes], spellings


def spelling(value: Any) -> str:
    """Give a category's text. A whole number has no decimals, though its column may hold it as a float."""
    return category_key(value) if type(value) is float else str(value)
