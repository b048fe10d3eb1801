"""The column in which a table shows its skipped rows and its random sample."""

import re
import unicodedata

import numpy as np
import pandas as pd

from rankone._core.types import Array
from rankone._tables.cells import CellError, distinct, name_key, tidy
from rankone._tables.table import Table, find_columns

COLUMN = "rankone_state"
# A row's marks are a sum of these. Only a user marks a row as pending, to say that its label is on the way.
RANDOM = 1
SKIPPED = 2
PENDING = 4
# A row that is in the sample only for its weight. Without the journal, which knows that weight, it is like a pick.
WEIGHTED = 8
DRAWN = RANDOM | WEIGHTED
_WORDS = {"random": RANDOM, "weighted": WEIGHTED, "skipped": SKIPPED, "pending": PENDING}
_WORD = "|".join(_WORDS)
# A table that goes with journal format 1 also has the order of a search here, as "pick 17 for yes".
MARK_PATTERN = rf"(?:(?:{_WORD})(?:, ?(?:{_WORD}))*)?(?:(?:, )?pick [0-9]{{1,15}} for .*\S)?"
# In a review that `merge` has made: each row's name, and those of the rows that it is, or with "?" may be, a copy of.
RECORD_ID = "id"
DUPLICATE_OF = "duplicate_of"
# In a folder's table: which picture a row is about, whatever its name.
IMAGE_ID = "rankone_id"


def marks_column(table: Table, target: str) -> str:
    """Name the column of a target's marks: its own if the table has one, and otherwise the plain one."""
    found = find_columns(table.places, [separate_marks_column(target), COLUMN])
    return str(found[0] or found[1] or COLUMN)


def separate_marks_column(target: str) -> str:
    """Name the column for a target that is not the table's first."""
    return f"{COLUMN}_{target}"


def marks_columns(table: Table) -> list[str]:
    """List the columns of marks, for every target."""
    return [name for name in table.places if is_marks_column(name)]


def is_marks_column(name: str) -> bool:
    return name_key(name) == COLUMN or name_key(name).startswith(f"{COLUMN}_")


def read_marks(column: pd.Series) -> Array:
    """Read each cell as a sum of marks."""
    codes, spellings = distinct(column)
    marks = []
    for code, spelling in enumerate(spellings):
        text = unicodedata.normalize("NFKC", tidy(spelling)).casefold()
        if not re.fullmatch(MARK_PATTERN, text):
            raise CellError(column, int((codes == code).argmax()), "should be skipped, random, pending, or empty.")
        marks.append(parse_mark(text))
    return np.array([*marks, 0], dtype=np.uint8)[codes]


def parse_mark(text: str) -> int:
    words = text.partition("pick")[0]
    return sum(mark for word, mark in _WORDS.items() if word in words)


def mark_text(marks: int) -> str:
    return ", ".join(word for word, mark in _WORDS.items() if marks & mark)


def pick_numbers(column: pd.Series) -> Array:
    """Read each row's place in the order of a search, or 0."""
    codes, spellings = distinct(column)
    found = (re.search(r"(?i)pick ([0-9]{1,15})", str(spelling)) for spelling in spellings)
    return np.array([*(int(pick[1]) if pick else 0 for pick in found), 0], dtype=np.int64)[codes]
