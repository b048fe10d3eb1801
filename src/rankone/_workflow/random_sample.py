"""Draw the random sample that measures a model on the whole table, and mark it there."""

from functools import partial

import numpy as np

from rankone._active.estimate import draw_sample
from rankone._inputs import require_count
from rankone._messages import Note
from rankone._tables.journal import Step
from rankone._tables.marks import PENDING, RANDOM, marks_column, pick_mark
from rankone._tables.sample import sample_reach
from rankone._types import Array
from rankone._workflow.ledger import Ledger
from rankone._workflow.notes import SampleMarked


def mark_sample(ledger: Ledger, needs_asking: Array, count: int, seed: int, annotator: str) -> list[Note]:
    """Mark rows until `count` of the marked ones need asking for. The ledger is open for editing."""
    marks, counts, random = ledger.marks, ledger.counts, np.random.RandomState(seed)
    lacking = max(0, require_count("n", count, minimum=0) - int((needs_asking & (marks.states == RANDOM)).sum()))
    undrawn, reach = np.isin(marks.states, ["", PENDING]), sample_reach(ledger.table, counts, ledger.target.name)[0]
    # Rows that were added since the last draw first catch up with the rest.
    rate, added = (len(counts.answered) + len(counts.waiting)) / reach, reach + np.flatnonzero(undrawn[reach:])
    drawn = random.permutation(added)[: round(rate * len(added))]
    undrawn[drawn], lacking = False, max(0, lacking - int(needs_asking[drawn].sum()))
    if not len(drawn := np.r_[drawn, draw_sample(undrawn, needs_asking, lacking, random)]):
        return []
    name, numbers = marks_column(ledger.table), ledger.table.frame.index[drawn].tolist()
    cells = map(partial(pick_mark, RANDOM), marks.numbers[drawn], marks.sought[drawn])
    ledger.write({(row, name): own for row, own in zip(numbers, cells, strict=True)}, Step("draw", annotator))
    if not ledger.file:
        return []
    ledger.journal.set_drawn_from(len(undrawn))
    return [SampleMarked(name, ledger.file.editor.path)]
