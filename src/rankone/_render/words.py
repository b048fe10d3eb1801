"""Each class's strongest words."""

from collections.abc import Iterator

from rankone._messages import counted
from rankone._render.blocks import Block, Grid
from rankone._types import Record

SHOWN_CLASSES, SHOWN_WORDS = 20, 8


def word_rows(record: Record) -> list[tuple[str, str]]:
    """Under a row of headings."""
    rows = [(own["class"], ", ".join(own["words"][:SHOWN_WORDS]) or "-") for own in record["words"]]
    return [("Class" if record["classes"] else "Amount", "strongest words"), *rows]


def words_blocks(record: Record) -> Iterator[Block]:
    header, *rows = word_rows(record)
    yield Grid(header, rows[:SHOWN_CLASSES], left=(0, 1))
    if len(rows) > SHOWN_CLASSES:
        yield f"...and {counted(len(rows) - SHOWN_CLASSES, 'more class')}, which the report and the JSON list."
