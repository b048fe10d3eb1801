"""Cells that are kept in a reference's notes: rankone's own, and the decisions of ASReview and Rayyan."""

import html
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from rankone._tables.decisions import DECISION_COLUMN, EXCLUDE, INCLUDE, decision_in_notes, decision_of_label

LABELS = {INCLUDE: "1", EXCLUDE: "0"}

_HTML_TAG = r"</?(?:p|div|br|span)\b[^>]*>"
_USUAL_NAME = rf"(?:{DECISION_COLUMN}|rankone_state\w*)"
# A note for any other column, on a line of its own, may hold any text.
_WHOLE_LINE = re.compile(rf"\s*rankone (?!{_USUAL_NAME}:)(.+?): (.*)")
# Reference managers put notes in HTML, or join them on one line, and people write beside them.
_WITHIN_LINE = re.compile(
    rf"(?:(?<=>)|(?<=[.;|] )|(?=rankone {_USUAL_NAME}:))rankone ([^:<]+):(?=\s|<|$)(.*?)"
    rf"(?=\s*$|\s*{_HTML_TAG}|[\s;|]+(?:rankone \w+:|RAYYAN-|ASReview_))"
)


class CellNote(NamedTuple):
    """A note such as "rankone included: yes", which runs from `start` to `end` in its line."""

    column: str
    text: str
    start: int
    end: int


def cell_notes(line: str) -> Iterator[CellNote]:
    """Find rankone's notes in one line of a record's notes."""
    if whole := _WHOLE_LINE.match(line):
        yield CellNote(whole[1], whole[2].strip(), 0, len(line.rstrip()))
        return
    for found in _WITHIN_LINE.finditer(line):
        column, text = found.groups()
        first_sentence = text.partition(". ")[0]
        if column == DECISION_COLUMN and decision_of_label(first_sentence):
            text = first_sentence
        end = found.start(2) + len(text)
        if re.search(_HTML_TAG, line):
            text = html.unescape(text)
        yield CellNote(column, text.strip(), found.start(), end)


def own_cells(notes: Iterable[str]) -> dict[str, str]:
    """Read the cells that rankone has written in these lines of notes."""
    return {note.column: note.text for line in notes for note in cell_notes(line)}


def cells_in_notes(notes: Sequence[str]) -> dict[str, str]:
    """Read the cells in these lines of notes. rankone's own note overrules another program's decision."""
    label = LABELS.get(decision_in_notes(" ".join(notes)))
    return ({DECISION_COLUMN: label} if label else {}) | own_cells(notes)


def without_cells(line: str, columns: Collection[str]) -> str | None:
    """Remove the notes for these columns from a line. Return None if nothing else was on it."""
    removed = [note for note in cell_notes(line) if note.column in columns]
    for note in reversed(removed):
        line = line[: note.start] + line[note.end :]
    is_empty = not re.sub(_HTML_TAG, "", line).strip(" \t\r\n;|")
    return None if removed and is_empty else line
