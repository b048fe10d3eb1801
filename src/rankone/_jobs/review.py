"""List and settle what needs a person's decision: disagreements, and answers that are not in the table."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from rankone._core.messages import InputError, Note, Option, OptionError, naming
from rankone._core.result import HIDDEN, Result
from rankone._jobs.references.pairs import Pair, pairs_in
from rankone._jobs.team.project import Project
from rankone._labelling.history import Act, Entry, RowState
from rankone._labelling.leases import Seat, person_named
from rankone._labelling.rules import Answer
from rankone._labelling.snapshot import Snapshot

DISAGREEMENT = "disagreement"
MISSING = "missing"
ROW_GONE = "row gone"
DIFFERENT_LABELS = "This row was given different labels."
LOST = "The table has lost this answer."
GONE = "This row was deleted, or much changed."
USUAL_REASONS = (DIFFERENT_LABELS, LOST, GONE)


class BatchCancelled(Note):
    count: int
    template = "Freed {count:#row}. If the batch does come back, its answers are still taken."


@dataclass(frozen=True)
class GivenAnswer:
    """A `label`, who gave it, and when, in Unix time. One that was typed into the table has no `annotator`."""

    label: str
    annotator: str | None
    at: float
    note: str

    @classmethod
    def of(cls, entry: Entry) -> "GivenAnswer":
        return cls(entry.value, entry.person or None, entry.at, entry.note)


@dataclass(frozen=True)
class Conflict:
    """A row that needs a decision. Its `kind` is "disagreement", "missing" or "row gone".

    The table has its `label`, if any, and `text` is how the row starts. A row that is gone has no `position`, and its
    number is the one that it last had; if a row of the table is much like it, that is the `likely_row`.
    """

    kind: str
    position: int | None = field(metadata=HIDDEN)
    row: int | None
    text: str
    label: str | None
    answers: list[GivenAnswer]
    reason: str
    likely_position: int | None = field(default=None, metadata=HIDDEN)
    likely_row: int | None = None
    likely_text: str | None = None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Conflicts(Result):
    """The `rows` that need a decision. It acts as a list of them.

    The command also counts what it has just `restored`, `dismissed` or `settled`. A search lists its `skipped` rows.
    With several labels a row, those that were answered before some label came are `incomplete`.
    """

    target: str
    rows: list[Conflict]
    skipped: list[int]
    incomplete: list[int]
    possible_duplicates: list[Pair]
    restored: int = 0
    dismissed: int = 0
    settled: int = 0

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Conflict]:
        return iter(self.rows)

    def __getitem__(self, place: int) -> Conflict:
        return self.rows[place]


def conflicts_of(project: Project, person: str) -> Conflicts:
    """List what needs a decision. An answer that this person must not see yet, as its second reader, is hidden."""
    snapshot = project.store.snapshot()
    lister = _Lister(project, snapshot, person)
    missing = set(snapshot.missing)
    rows = [lister.missing(position) for position in snapshot.missing]
    rows += [lister.gone(row) for row in snapshot.homeless]
    rows += [lister.disagreement(position) for position in snapshot.disputed if position not in missing]
    skipped = snapshot.numbers[snapshot.is_skipped] + snapshot.table.row_offset
    return Conflicts(
        target=snapshot.target.name,
        rows=rows,
        skipped=skipped.tolist() if snapshot.setup.find is not None else [],
        incomplete=(snapshot.numbers[snapshot.is_incomplete] + snapshot.table.row_offset).tolist(),
        possible_duplicates=[pair for pair in pairs_in(snapshot.table) if not pair.is_settled],
        notes=[*filter(None, [project.store.trouble]), *project.batches_out()],
        row_offset=snapshot.table.row_offset,
    )


def answers_of(state: RowState) -> list[Entry]:
    """List the answers that are in question on a row, oldest first."""
    entries = [state.source if state.label else None, state.lost, *state.opinions]
    return sorted(set(filter(None, entries)))


def loss_in_words(state: RowState) -> str:
    """Say why a row's answer is not in the table."""
    return state.loss.note if state.loss and state.loss.act == Act.REFUSAL else LOST


class _Lister:
    def __init__(self, project: Project, snapshot: Snapshot, person: str) -> None:
        self._store = project.store
        self._snapshot = snapshot
        self._first_positions = project.first_positions(snapshot)
        self._is_blind = snapshot.seen_by(person).is_hidden

    def disagreement(self, position: int) -> Conflict:
        return self._in_table(DISAGREEMENT, position, DIFFERENT_LABELS)

    def missing(self, position: int) -> Conflict:
        return self._in_table(MISSING, position, loss_in_words(self._snapshot.state(int(self._snapshot.ids[position]))))

    def gone(self, row: int) -> Conflict:
        snapshot = self._snapshot
        state = snapshot.state(row)
        number, text = self._store.last_shown(row)
        answers = list(map(GivenAnswer.of, answers_of(state)))
        conflict = Conflict(ROW_GONE, None, number, text, None, answers, GONE)
        likely = None if state.guess is None else snapshot.layout.position_of(state.guess)
        if likely is None:
            return conflict
        return replace(
            conflict,
            likely_position=int(self._first_positions[likely]),
            likely_row=int(snapshot.numbers[likely]) + snapshot.table.row_offset,
            likely_text=snapshot.summaries([likely])[0],
        )

    def _in_table(self, kind: str, position: int, reason: str) -> Conflict:
        snapshot = self._snapshot
        state = snapshot.state(int(snapshot.ids[position]))
        is_blind = self._is_blind[position]
        answers = [GivenAnswer.of(entry) for entry in answers_of(state)]
        return Conflict(
            kind=kind,
            position=int(self._first_positions[position]),
            row=int(snapshot.numbers[position]) + snapshot.table.row_offset,
            text=snapshot.summaries([position])[0],
            label="(hidden)" if is_blind else state.label or None,
            answers=[replace(answer, label="(hidden)", note="") for answer in answers] if is_blind else answers,
            reason=reason,
        )


def restore(project: Project, seat: Seat, rows: Collection[int] | None, *, likely: bool) -> list[int]:
    """Put back the missing answers of all rows, or of these ids. Return the rows that got one.

    An answer whose row is gone goes to its likely row if that is among the `rows`, or if `likely` is set.
    """
    chosen = None if rows is None else {*rows, *_gone_like(project.store.snapshot(), rows)}
    return project.store.restore(seat, chosen, takes_guesses=likely or rows is not None)


def dismiss(project: Project, seat: Seat, rows: Collection[int] | None) -> int:
    """Give up the answers that are not in the table, for all rows or these ids. Return how many there were."""
    snapshot = project.store.snapshot()
    listed = [*snapshot.ids[snapshot.missing].tolist(), *snapshot.homeless]
    if rows is not None:
        chosen = {*rows, *_gone_like(snapshot, rows)}
        listed = [row for row in listed if row in chosen]
    project.store.dismiss(seat, listed)
    return len(listed)


def _gone_like(snapshot: Snapshot, rows: Collection[int]) -> list[int]:
    return [row for row in snapshot.homeless if snapshot.state(row).guess in rows]


def free_batch(project: Project, seat: Seat, name: str | Path) -> int:
    """Free the rows that went out in the batch with this file name. Return how many there were."""
    leases = [lease for lease in project.store.leases() if lease.is_batch]
    rows = [lease.row for lease in leases if lease.batch_name == Path(name).name]
    if not rows:
        names = sorted({lease.batch_name for lease in leases})
        template = "no batch named {name!r} is out." + (" These are: {names:list}." if names else "")
        raise InputError(template, name=Path(name).name, names=names)
    project.store.release(seat, rows)
    return len(rows)


def review(
    path: Path,
    target: str | None,
    *,
    numbers: list[int] | None = None,
    label: str | None = None,
    restores: bool = False,
    likely: bool = False,
    dismisses: bool = False,
    cancel_sample: bool = False,
    cancel_batch: str | None = None,
    annotator: str | None = None,
    **options: Any,
) -> Conflicts:
    """Make any decision that is asked for, on the rows with these `numbers`. Then list what is left."""
    for_rows = {"restore": restores, "dismiss": dismisses, "label": label is not None}
    asked = for_rows | {"cancel_sample": cancel_sample, "cancel_batch": cancel_batch is not None}
    decisions = [name for name, is_asked in asked.items() if is_asked]
    if len(decisions) > 1:
        raise OptionError(decisions[0], "{option} does not go with {other}.", other=Option(decisions[1]))
    if likely and not restores:
        raise OptionError("likely", "{option} goes with {restore=}.")
    if label is not None and not numbers:
        raise OptionError("label", "{option} needs a {row=}.")
    if numbers and not any(for_rows.values()):
        raise OptionError("row", "{option} goes with {label=}, {restore=} or {dismiss=}.")
    project = Project(path, target, options, reads_only=not decisions, tells_losses=False)
    person = person_named(annotator)
    seat = Seat(person, "review")
    done = {}
    with naming(path):
        if decisions:
            project.store.begin()
        snapshot = project.store.snapshot()
        rows = _ids_of(snapshot, numbers) if numbers else None
        if restores:
            done["restored"] = len(restore(project, seat, rows, likely=likely))
        elif dismisses:
            done["dismissed"] = dismiss(project, seat, rows)
        elif cancel_sample:
            project.notes.add([project.store.cancel_draw(seat)])
        elif cancel_batch is not None:
            project.notes.add([BatchCancelled(free_batch(project, seat, cancel_batch))])
        elif rows:
            answers = [Answer(row, label, snapshot.state(row).label) for row in rows]
            project.store.answer(seat, answers, settles=True)
            done["settled"] = len(rows)
        listed = conflicts_of(project, person)
    project.notes.add(listed.notes)
    return replace(listed, notes=list(project.notes), **done)  # type: ignore[arg-type]


def _ids_of(snapshot: Snapshot, numbers: list[int]) -> list[int]:
    if strays := np.setdiff1d(numbers, snapshot.numbers).tolist():
        raise InputError("the table has no {rows:rows}.", rows=strays)
    rows: list[int] = snapshot.ids[np.isin(snapshot.numbers, numbers)].tolist()
    return rows
