"""How many of a table's rows are labelled, and what its random sample can speak for."""

from dataclasses import dataclass, replace

import numpy as np

from rankone._core.messages import Note
from rankone._core.types import Array
from rankone._tables.marks import PENDING, RANDOM, SKIPPED, marks_column, read_marks
from rankone._tables.notes import SampleStopsShort
from rankone._tables.table import Table

# A sample is taken to have been drawn before rows were added if chance would so seldom leave its last row so early.
UNLIKELY = 0.005


@dataclass(frozen=True)
class LabelCounts:
    """The state of a table's rows. The arrays hold rows' numbers.

    Results for the whole table rest on the `answered` rows of the random sample, once that `is_usable`. They allow for
    `n_unknown` more of its rows, which have no label. The sample speaks for `drawn_from` rows, if that is known.
    """

    n_rows: int
    n_labelled: int
    skipped: Array
    answered: Array
    waiting: Array
    pending: Array
    n_unknown: int
    is_usable: bool
    drawn_from: int | None = None
    notes: tuple[Note, ...] = ()

    @classmethod
    def of(cls, table: Table, target: str, labelled: Array) -> "LabelCounts":
        """Count by the table's marks alone."""
        numbers = table.frame.index.to_numpy()
        marks = read_marks(table.cells(marks_column(table, target)))
        return cls.among(len(numbers), numbers[labelled], numbers, marks)

    @classmethod
    def among(cls, n_rows: int, labelled: Array, numbers: Array, marks: Array) -> "LabelCounts":
        """Count from the numbers of the `labelled` rows, and the `marks` of the rows with these `numbers`."""
        numbers = numbers[marks > 0]
        marks = marks[marks > 0]
        has_label = np.isin(numbers, labelled)
        is_skipped = (marks & SKIPPED > 0) & ~has_label
        is_random = marks & RANDOM > 0
        is_open = ~has_label & ~is_skipped
        answered = numbers[is_random & has_label]
        waiting = numbers[is_random & is_open]
        return cls(
            n_rows=n_rows,
            n_labelled=len(labelled),
            skipped=numbers[is_skipped],
            answered=answered,
            waiting=waiting,
            pending=numbers[(marks & PENDING > 0) & is_open],
            n_unknown=int((is_random & is_skipped).sum()),
            is_usable=_is_complete(answered, waiting),
        )

    def __add__(self, other: "LabelCounts") -> "LabelCounts":
        answered = np.r_[self.answered, other.answered]
        waiting = np.r_[self.waiting, other.waiting]
        return LabelCounts(
            n_rows=self.n_rows + other.n_rows,
            n_labelled=self.n_labelled + other.n_labelled,
            skipped=np.r_[self.skipped, other.skipped],
            answered=answered,
            waiting=waiting,
            pending=np.r_[self.pending, other.pending],
            n_unknown=self.n_unknown + other.n_unknown,
            is_usable=_is_complete(answered, waiting),
        )

    @property
    def n_open(self) -> int:
        return self.n_rows - self.n_labelled - len(self.skipped)

    def with_reach(self, table: Table) -> "LabelCounts":
        """Guess which rows the sample was drawn from, unless a journal has said.

        A uniform draw seldom leaves a long tail of rows untouched. Sorting by the label or the mark does, but then no
        unlabelled row lies among the drawn ones.
        """
        if self.drawn_from is not None:
            return self
        drawn = np.r_[self.answered, self.waiting]
        reach = int(table.positions(drawn).max()) + 1 if len(drawn) else self.n_rows
        if reach == self.n_rows or (reach / self.n_rows) ** len(drawn) > UNLIKELY:
            return replace(self, drawn_from=self.n_rows)
        is_sorted = reach <= self.n_rows - self.n_open + len(self.waiting)
        return replace(
            self, drawn_from=self.n_rows if is_sorted else reach, notes=(SampleStopsShort(int(drawn.max())),)
        )


def _is_complete(answered: Array, waiting: Array) -> bool:
    """Say whether a sample is wholly labelled.

    Until a sample is complete, its labelled rows are mostly ones that were picked earlier for being hard.
    """
    return len(answered) > 0 and len(waiting) == 0
