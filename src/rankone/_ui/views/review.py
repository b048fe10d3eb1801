"""What needs a person's decision, on one screen."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rankone._core.messages import Wording, clipped, counted, list_of
from rankone._jobs.review import DISAGREEMENT, MISSING, ROW_GONE, USUAL_REASONS
from rankone._ui.views.blocks import Block, Grid, Heading, row_number
from rankone._ui.views.merge import pair_blocks

if TYPE_CHECKING:
    from rankone._jobs.review import Conflict, Conflicts


MOST_ROWS = 50
SHOWN_TEXT = 60
# Each kind of conflict's title, and the advice under its rows.
_SECTIONS = {
    MISSING: (
        "Answers that the table has lost",
        "To put them back, use {restore_call}. If they were cleared on purpose, use {dismiss_call}.",
    ),
    ROW_GONE: (
        "Answers whose rows are not in the table",
        "They return if their rows do. To give them up, use {dismiss_call}.",
    ),
    DISAGREEMENT: ("Rows with different labels", "To settle one, use {settle_call}."),
}


def review_screen(conflicts: Conflicts, wording: Wording) -> Iterator[Block]:
    if conflicts.restored:
        yield f"Put back {counted(conflicts.restored, 'answer')}."
    if conflicts.dismissed:
        yield f"Gave up {counted(conflicts.dismissed, 'answer')}."
    if conflicts.settled:
        yield f"Settled {counted(conflicts.settled, 'row')}."
    if not conflicts.rows:
        subject = "No answer" if conflicts.possible_duplicates or conflicts.incomplete else "Nothing"
        yield f"{subject} to review for {conflicts.target!r}: nobody disagrees, and no answer is missing."
    for kind in _SECTIONS:
        if of_kind := [conflict for conflict in conflicts if conflict.kind == kind]:
            yield from _section(kind, of_kind, wording)
    yield from pair_blocks(conflicts.possible_duplicates, MOST_ROWS, wording)
    if conflicts.skipped:
        yield f"Skipped, and so counted as unread: {list_of(conflicts.skipped, MOST_ROWS)}."
        yield wording.words("To label one, use {settle_call}.")
    if conflicts.incomplete:
        yield f"Answered before a new label came: {list_of(conflicts.incomplete, MOST_ROWS)}."
        yield wording.words("To answer one again, with all its labels, use {settle_call}.")


def _section(kind: str, conflicts: list[Conflict], wording: Wording) -> Iterator[Block]:
    title, advice = _SECTIONS[kind]
    yield Heading(f"{title}: {len(conflicts):,}")
    grid_of = _gone_grid if kind == ROW_GONE else _grid
    yield grid_of(conflicts[:MOST_ROWS], wording)
    if len(conflicts) > MOST_ROWS:
        yield f"...and {len(conflicts) - MOST_ROWS:,} more, which the JSON lists."
    yield from dict.fromkeys(conflict.reason for conflict in conflicts if conflict.reason not in USUAL_REASONS)
    if any(conflict.likely_row is not None for conflict in conflicts):
        yield wording.words("If the likely rows are the same ones, use {likely_call}.")
    yield wording.words(advice)
    yield ""


def _grid(conflicts: list[Conflict], wording: Wording) -> Grid:
    rows = [
        [row_number(conflict, wording), conflict.label or "-", _answers(conflict), _start(conflict.text)]
        for conflict in conflicts
    ]
    return Grid(["row", "in the table", "answers", ""], rows, left=(1, 2, 3))


def _gone_grid(conflicts: list[Conflict], wording: Wording) -> Grid:
    rows = []
    for conflict in conflicts:
        number = row_number(conflict, wording)
        likely_number = conflict.likely_row if wording.numbers_rows else conflict.likely_position
        likely = "-" if conflict.likely_text is None else f"{likely_number}: {_start(conflict.likely_text)}"
        rows.append(["-" if number is None else number, _answers(conflict), _start(conflict.text), likely])
    return Grid(["was row", "answers", "it was", "likely row"], rows, left=(1, 2, 3))


def _answers(conflict: Conflict) -> str:
    return ", ".join(f"{answer.label} ({answer.annotator or 'typed in'})" for answer in conflict.answers)


def _start(text: str) -> str:
    return clipped(text, SHOWN_TEXT)
