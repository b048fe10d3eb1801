"""One target's part of the journal, held in memory and kept up to date."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from rankone._core.types import Array
from rankone._labelling.checks import Checks
from rankone._labelling.classes import EDIT_STEP, KEY_STEP
from rankone._labelling.column_changes import COLUMNS_STEP, ColumnChange
from rankone._labelling.history import DECISIONS, Entry, RowState, moment, person_key
from rankone._labelling.journal import Journal, Step, TargetRecord
from rankone._labelling.sample import Draw, Sample, Weighting

# The steps that their person can take back.
LABELLING = ("label", "skip", "clear")
REVIEWING = ("review", "restore", "dismiss")
UNDOABLE = LABELLING + REVIEWING
# What `RowState` says of each row, for work on all rows at once. `reader` numbers its only reader, or is −1.
SUMMARY = np.dtype(
    [
        ("marks", np.uint8),
        ("is_decided", bool),
        ("has_answer", bool),
        ("is_unfiled", bool),
        ("is_contested", bool),
        ("has_blind_pair", bool),
        ("reader", np.int32),
        ("labelled_at", np.int64),
        ("asked_at", np.int64),
    ],
    align=True,
)


@dataclass(frozen=True)
class Record:
    """The log at one moment. `summary` has a line for every row that was ever seen, and `states` only some."""

    last_step: int
    states: dict[int, RowState]
    summary: Array
    people: dict[str, int]
    sample: Sample
    checks: Checks
    check_asked_at: int
    rows_added_at: int
    class_steps: tuple[Step, ...]
    column_changes: dict[str, ColumnChange]


class Log:
    """One target's entries, and the row states that they add up to.

    `changed` collects the rows whose states have changed, until its reader empties it.
    """

    target: TargetRecord

    def __init__(self, journal: Journal, target_id: int) -> None:
        self.journal = journal
        self.id = target_id
        self.changed: set[int] = set()
        self.states: dict[int, RowState] = {}
        self.entries_by_row: dict[int, list[Entry]] = defaultdict(list)
        self.entries_by_step: dict[int, list[Entry]] = defaultdict(list)
        self.undoable: dict[str, list[Step]] = defaultdict(list)
        self.sample = Sample()
        self.last_step = 0
        # The latest step that found the table's rows or their cells changed.
        self.rows_step = 0
        self._summary = np.zeros(0, SUMMARY)
        self._people: dict[str, int] = {}
        self._checks = Checks()
        self._check_asked_at = -1
        self._rows_added_at = -1
        self._class_steps: tuple[Step, ...] = ()
        self._column_changes: dict[str, ColumnChange] = {}
        self.catch_up()

    def frozen(self) -> Record:
        """Copy the log as it now is, so that later steps do not change the copy."""
        return Record(
            self.last_step,
            dict(self.states),
            # NumPy would copy it field by field, which takes twenty times as long.
            np.frombuffer(self._summary.tobytes(), SUMMARY),
            dict(self._people),
            self.sample,
            self._checks,
            self._check_asked_at,
            self._rows_added_at,
            self._class_steps,
            dict(self._column_changes),
        )

    def state(self, row: int) -> RowState:
        return self.states.get(row) or RowState()

    def catch_up(self) -> None:
        """Take in the steps that have been recorded since the last time, by this process or another."""
        with self.journal.transaction(writes=False):
            self.target = next(target for target in self.journal.targets() if target.id == self.id)
            self._make_room(self.target.n_rows)
            steps = self.journal.steps(self.id, self.last_step)
            if not steps:
                return
            entries = self.journal.entries(self.id, self.last_step)
            samples = list(self.journal.samples(self.id, self.last_step))
            weightings = self.journal.weights(self.id, self.last_step)
            checks = self.journal.checks(self.id, self.last_step)
        for chance, weights in weightings:
            self.sample = self.sample.weighted(Weighting(chance, weights))
        for chance, n_rows, seed, adopted in samples:
            self.sample = self.sample.after(Draw(chance, n_rows), seed, adopted)
        if checks:
            self._checks = self._checks.after(checks)
        for entry in entries:
            self.entries_by_row[entry.row].append(entry)
            self.entries_by_step[entry.step].append(entry)
        changed = {entry.row for entry in entries}
        for step in steps:
            changed.update(self._take_step(step))
        for row in changed:
            self._update_state(row)
        self.changed |= changed
        self.last_step = steps[-1].id

    def _make_room(self, n_rows: int) -> None:
        """Lengthen the summary to `n_rows` lines."""
        if n_rows > len(self._summary):
            added = np.zeros(n_rows - len(self._summary), SUMMARY)
            added["reader"] = -1
            self._summary = np.concatenate([self._summary, added], dtype=SUMMARY)

    def _take_step(self, step: Step) -> list[int]:
        """Note what a step does beyond its entries. Return the rows that it takes entries from."""
        if step.kind in UNDOABLE:
            self.undoable[person_key(step.person)].append(step)
        elif step.kind in (EDIT_STEP, KEY_STEP):
            self._class_steps += (step,)
        elif step.kind == COLUMNS_STEP:
            for change in ColumnChange.listed_in(step.note):
                earlier = self._column_changes.get(change.name, ColumnChange(change.name))
                self._column_changes[change.name] = change.after(earlier)
        elif step.kind == "rows":
            self.rows_step = step.id
        elif step.kind == "start check":
            self._check_asked_at = moment(step.id)
        elif step.kind == "rows added":
            self._rows_added_at = moment(step.id)
        if step.undoes is None:
            return []
        person = person_key(step.person)
        self.undoable[person] = [kept for kept in self.undoable[person] if kept.id != step.undoes]
        self._class_steps = tuple(kept for kept in self._class_steps if kept.id != step.undoes)
        undone = self.entries_by_step.pop(step.undoes, [])
        for entry in undone:
            self.entries_by_row[entry.row].remove(entry)
        return [entry.row for entry in undone]

    def _update_state(self, row: int) -> None:
        """Work out a row's state from its entries, and its line of the summary."""
        state = RowState.after(self.entries_by_row[row])
        self.states[row] = state
        reader = -1
        if len(state.readers) == 1:
            (person,) = state.readers
            reader = self._people.setdefault(person, len(self._people))
        self._summary[row] = (
            state.marks,
            any(entry.act in DECISIONS for entry in self.entries_by_row[row]),
            state.answer is not None,
            state.label != state.filed or state.marks != state.filed_marks,
            bool(state.opinions or state.lost),
            state.blind_pair is not None,
            reader,
            state.labelled_at,
            state.asked_at,
        )
