"""What became of a batch that was taken back."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rankone._core.messages import Wording, counted
from rankone._ui.views.blocks import Block, Grid, Heading

if TYPE_CHECKING:
    from rankone._jobs.batches import ReturnedBatch, Untaken


def batch_screen(merge: ReturnedBatch, wording: Wording) -> Iterator[Block]:
    parts = [f"Took {counted(merge.taken, 'label')}"]
    if merge.seconded:
        parts.append(f"{counted(merge.seconded, 'second reading')} that agreed")
    if merge.already:
        parts.append(f"{merge.already:,} already in the table")
    if merge.unanswered:
        parts.append(f"{merge.unanswered:,} unanswered or skipped")
    yield Heading("; ".join(parts) + ".")
    if merge.conflicts:
        yield from _listed(merge.conflicts, "conflict")
        yield "The table keeps its labels, and the batch's are saved for `rankone review`, where you can settle them."
    if merge.refused:
        yield from _listed(merge.refused, "refused label")
        yield "Mend these, and run this again."


def _listed(answers: list[Untaken], noun: str) -> Iterator[Block]:
    rows = [(answer.batch_row, answer.row or "-", answer.label, answer.reason) for answer in answers]
    yield ""
    yield f"{counted(len(rows), noun)}:"
    yield Grid(["batch row", "table row", "label", ""], rows, left=(2, 3))
