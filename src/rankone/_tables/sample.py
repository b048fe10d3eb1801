"""Which rows a table's random sample speaks for."""

import numpy as np

from rankone._messages import Note
from rankone._tables.journal import Journal
from rankone._tables.marks import LabelCounts
from rankone._tables.notes import SampleOutgrown, SampleStopsShort
from rankone._tables.table import Table


def sample_reach(table: Table, counts: LabelCounts, target: str) -> tuple[int, list[Note]]:
    """How many of the table's rows, from the first, it was drawn from.

    The journal knows. Without one, a uniform draw seldom leaves a long tail of rows untouched. Sorting by the label or
    the mark does, but then no unlabelled row lies among the drawn ones.
    """
    if not len(drawn := np.r_[counts.answered, counts.waiting]):
        return counts.n_rows, []
    reach, path = int(table.positions(drawn).max()) + 1, table.options.labels or table.path
    if path and (facts := Journal(path, target).facts()) and (size := facts.drawn_from):
        notes: list[Note] = [SampleOutgrown(size, counts.n_rows - size)] if size < counts.n_rows else []
        return min(size, counts.n_rows) if reach <= size else counts.n_rows, notes
    if (reach / counts.n_rows) ** len(drawn) > 0.005:
        return counts.n_rows, []
    is_sorted = reach <= counts.n_rows - counts.n_open + len(counts.waiting)
    return counts.n_rows if is_sorted else reach, [SampleStopsShort(int(drawn.max()))]
