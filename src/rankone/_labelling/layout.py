"""Which row is where in the table as it was last read, and which rows are copies of others."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from rankone._core.types import Array
from rankone._features.vector_columns import entry_names, vector_names
from rankone._tables.cells import as_shown, blank, tidy
from rankone._tables.marks import DUPLICATE_OF, IMAGE_ID, RECORD_ID, is_marks_column
from rankone._tables.references import fields_of_frame, same_papers
from rankone._tables.table import Table, find_columns

# Rows of numbers or categories can be equal by chance, and still be different things. Text of so many words is not.
FEWEST_WORDS = 4
SUMMARY_COLUMNS = 12
SUMMARY_LENGTH = 200


@dataclass(frozen=True, eq=False)
class Layout:
    """Where each row is in a `table`: `ids` has the id of the row at each position.

    `columns` are those that say what a row is: no labels, and no marks. `edition` is the same for two layouts only if
    those columns' cells are.
    """

    table: Table
    targets: list[str]
    ids: Array
    columns: list[str]
    edition: tuple[str, int]

    @cached_property
    def _positions(self) -> Array:
        """Each id's position, or −1. One more −1 at the end serves every id that is out of range."""
        positions = np.full(self.ids.max(initial=0) + 2, -1)
        positions[self.ids] = np.arange(len(self.ids))
        return positions

    def positions_of(self, ids: Array | Sequence[int]) -> Array:
        """Find where these rows are. One that is not in the table gets −1."""
        return self._positions[np.clip(np.asarray(ids, dtype=np.intp), -1, len(self._positions) - 1)]

    def position_of(self, row_id: int) -> int | None:
        position = int(self.positions_of([row_id])[0])
        return position if position >= 0 else None

    def hidden_columns(self, table: Table) -> list[str]:
        """Name the columns that would give a row's label away, or that only rankone reads."""
        return [name for name in table.places if name in self.targets or name == IMAGE_ID or is_marks_column(name)]

    @cached_property
    def vector_entries(self) -> set[str]:
        """The columns that are entries of a vector, which tell a reader nothing."""
        places = self.table.places
        return {entry for name in vector_names(places) for entry in entry_names(name, places)}

    @cached_property
    def unfinished_targets(self) -> list[str]:
        """The table's other targets that some rows have no label for."""
        others = set(self.table.places) - {*self.columns, *self.hidden_columns(self.table)}
        return [name for name in self.table.places if name in others and blank(self.table.frame[name]).any()]

    @cached_property
    def _cells(self) -> dict[str, ExtensionArray]:
        return {str(name): column.array for name, column in self.table.frame.items()}

    def cells_at(self, position: int, columns: Iterable[str]) -> dict[str, str]:
        """Give some of a row's cells as text, as they were read."""
        # To select a whole row, pandas would first copy each column of text.
        return {name: as_shown(self._cells[name][position]) for name in columns}

    def summary(self, position: int, hidden: Collection[str]) -> str:
        """Put the start of a row on one line, without the `hidden` columns."""
        shown = (name for name in self.columns if name not in self.vector_entries and name not in hidden)
        readable = islice(shown, SUMMARY_COLUMNS)
        cells = self.cells_at(position, list(readable) or self.columns[:SUMMARY_COLUMNS]).values()
        line = " · ".join(filter(None, (tidy(cell[:SUMMARY_LENGTH]) for cell in cells)))
        return line[:SUMMARY_LENGTH].encode(errors="replace").decode()

    @cached_property
    def copies(self) -> dict[int, Array]:
        """The groups of rows that are one thing, by the position of each one's fullest, or of equals its oldest.

        Such rows have text and are the same in every cell, or are references with one DOI and one title, or that
        someone has called one paper.
        """
        if not self.columns:
            return {}
        cells = self.table.frame[self.columns].reset_index(drop=True)
        papers = _joined([*same_papers(cells), *_named_as_one(cells)])
        in_papers = [position for group in papers for position in group.tolist()]
        fullness = _fullness(cells.iloc[in_papers])
        copies = {max(group[self.ids[group].argsort()].tolist(), key=fullness.__getitem__): group for group in papers}
        return copies | self._identical(cells, in_papers)

    def _identical(self, cells: pd.DataFrame, ignored: list[int]) -> dict[int, Array]:
        """Group the rows that have text and are the same in every cell, by the position of each group's oldest."""
        repeated = cells[cells.duplicated(keep=False) & ~cells.index.isin(ignored)]
        has_text = [any(map(_is_text, row)) for row in repeated.to_numpy(dtype=object)]
        repeated = repeated[np.array(has_text, dtype=bool)]
        group_numbers = repeated.groupby(self.columns, dropna=False, sort=False, observed=True).ngroup()
        groups = (positions.to_numpy() for positions in group_numbers.groupby(group_numbers).groups.values())
        return {int(group[self.ids[group].argmin()]): group for group in groups}

    @cached_property
    def originals(self) -> Array:
        """For each row, the position of the one that it is a copy of, or its own."""
        originals = np.arange(len(self.ids))
        for original, group in self.copies.items():
            originals[group] = original
        return originals


def content_columns(table: Table, targets: Sequence[str]) -> list[str]:
    """List the columns that are neither one of the `targets` nor marks."""
    labels = set(find_columns(table.places, targets))
    return [name for name in table.places if name not in labels and not is_marks_column(name)]


def _named_as_one(cells: pd.DataFrame) -> list[list[int]]:
    """List the pairs of a review's rows of which one names the other as its duplicate."""
    if not {RECORD_ID, DUPLICATE_OF} <= set(cells.columns):
        return []
    positions = {as_shown(name): position for position, name in enumerate(cells[RECORD_ID])}
    links = ((position, as_shown(cell).split()) for position, cell in enumerate(cells[DUPLICATE_OF]))
    return [
        [position, positions[name]]
        for position, names in links
        for name in names
        if positions.get(name, position) != position
    ]


def _joined(groups: Iterable[Sequence[int]]) -> list[Array]:
    """Make one group of any that share a member."""
    group_of: dict[int, frozenset[int]] = {}
    for group in groups:
        members = frozenset(group).union(*(group_of.get(member, ()) for member in group))
        group_of.update(dict.fromkeys(members, members))
    return [np.array(sorted(members)) for members in dict.fromkeys(group_of.values())]


def _fullness(references: pd.DataFrame) -> dict[int, tuple[bool, bool, int]]:
    """Rate each reference, by its index: whether it has an abstract, whether a title, and how much text in all."""
    if references.empty:
        return {}
    rows = fields_of_frame(references).to_dict("records")
    ratings = [(bool(row["abstract"]), bool(row["title"]), sum(map(len, row.values()))) for row in rows]
    return dict(zip(references.index, ratings, strict=True))


def _is_text(cell: object) -> bool:
    return isinstance(cell, str) and len(cell.split(maxsplit=FEWEST_WORDS)) >= FEWEST_WORDS
