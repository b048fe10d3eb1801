"""Lists of rows to look through: the history, and each kind of work that is owed. Rows are named by their ids."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from rankone._core.types import Array
from rankone._labelling.history import DECISIONS, Entry, person_key
from rankone._labelling.reader import StoreReader
from rankone._labelling.snapshot import Snapshot
from rankone._tables.marks import marks_columns

MOST_WORDS = 10


def _at(snapshot: Snapshot, positions: Array | Sequence[int]) -> list[int]:
    rows: list[int] = snapshot.ids[positions].tolist()
    return rows


def _waiting(snapshot: Snapshot) -> list[int]:
    states = {row: snapshot.state(row) for row in _at(snapshot, snapshot.unfiled)}
    return [row for row, state in states.items() if state.label != state.filed]


# The work that is owed, and that takes no model to find.
OWED: dict[str, Callable[[Snapshot], list[int]]] = {
    "disputed": lambda snapshot: _at(snapshot, snapshot.disputed),
    "missing": lambda snapshot: _at(snapshot, snapshot.missing) + snapshot.homeless,
    "skipped": lambda snapshot: _at(snapshot, snapshot.is_skipped),
    "second": lambda snapshot: _at(snapshot, snapshot.is_owed_second),
    "incomplete": lambda snapshot: _at(snapshot, snapshot.is_incomplete),
    "waiting": _waiting,
}


class Filter(NamedTuple):
    """What a row must have: each word of the `query`, or that number; and a decision that suits the rest."""

    query: str = ""
    person: str = ""
    label: str = ""
    has_note: bool = False


class Listing:
    """What people have decided of each row, as far as a snapshot shows it."""

    def __init__(self, store: StoreReader, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        histories = store.history(np.flatnonzero(snapshot.record.summary["is_decided"]).tolist())
        self.decisions: Mapping[int, list[Entry]] = {
            row: [entry for entry in entries if entry.act in DECISIONS and entry.step <= snapshot.record.last_step]
            for row, entries in histories.items()
        }

    @property
    def people(self) -> list[str]:
        names = {person_key(entry.person): entry.person for entries in self.decisions.values() for entry in entries}
        return [names[key] for key in sorted(names) if key]

    def history(self, *, with_open_rows: bool) -> list[int]:
        """List the rows that people have decided on, the latest first; then the rest, in the table's order."""
        snapshot = self.snapshot
        latest = np.zeros(len(snapshot.record.summary), dtype=np.int64)
        for row, entries in self.decisions.items():
            latest[row] = entries[-1].number if entries else 0
        latest = latest[snapshot.ids]
        positions = np.flatnonzero(~snapshot.is_open | (latest > 0) | with_open_rows)
        return _at(snapshot, positions[np.lexsort((snapshot.is_open[positions], -latest[positions]))])

    def filtered(self, rows: list[int], wanted: Filter) -> list[int]:
        if wanted.person or wanted.label or wanted.has_note:
            rows = [row for row in rows if self._suits(row, wanted)]
        return self._matching(rows, wanted.query) if wanted.query.split() else rows

    def _suits(self, row: int, wanted: Filter) -> bool:
        """With a person, the label and the note must be theirs. Otherwise the label is the one in the table."""
        entries = self.decisions.get(row, [])
        label = self.snapshot.state(row).label
        if wanted.person:
            entries = [entry for entry in entries if person_key(entry.person) == person_key(wanted.person)]
            if not entries:
                return False
            label = entries[-1].value
        if wanted.has_note and not any(entry.note for entry in entries):
            return False
        target = self.snapshot.target
        return not wanted.label or (
            bool(label) and any(target.are_same(part, wanted.label) for part in target.parts(label))
        )

    def _matching(self, rows: list[int], query: str) -> list[int]:
        snapshot = self.snapshot
        cells = snapshot.table.frame.drop(columns=marks_columns(snapshot.table))
        ids = np.array(rows, dtype=np.intp)
        positions = snapshot.layout.positions_of(ids)
        is_match = np.ones(len(ids), dtype=bool)
        for word in query.casefold().split()[:MOST_WORDS]:
            has_word = np.isin(ids, [row for row, entries in self.decisions.items() if _mention(entries, word)])
            for _, column in cells.items():
                unsettled = np.flatnonzero(is_match & ~has_word & (positions >= 0))
                has_word[unsettled] = _contain(column.iloc[positions[unsettled]], word)
            is_match &= has_word
        is_named = (positions >= 0) & (snapshot.numbers[positions].astype(str) == query.strip())
        return [*ids[is_named].tolist(), *ids[is_match & ~is_named].tolist()]


def _mention(entries: list[Entry], word: str) -> bool:
    return any(word in f"{entry.note} {entry.person}".casefold() for entry in entries)


def _contain(cells: pd.Series, word: str) -> Array:
    return cells.astype("string[pyarrow]").str.contains(word, case=False, regex=False).fillna(False).to_numpy(bool)
