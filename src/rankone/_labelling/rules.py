"""Which entries the store's verbs record, as functions of a snapshot. `history` says what those entries then do."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rankone._core.messages import InputError
from rankone._core.types import Array
from rankone._labelling.history import ANSWERS, Act, Entry, RowState, person_key
from rankone._labelling.leases import Seat
from rankone._labelling.sample import Draw, Sample
from rankone._labelling.snapshot import Snapshot
from rankone._tables.marks import RANDOM, WEIGHTED

NewEntry = tuple[int, Act, str]


class Answer(NamedTuple):
    """A `label` for a row, or None to skip it. `seen` is the label that the person saw on it, if they saw one."""

    row: int
    label: Any
    seen: str | None = None


class Receipt(NamedTuple):
    """The rows whose answers are safe but not in force: another person's label stands, or the row is gone."""

    disputed: list[int]
    homeless: list[int]


def completed(snapshot: Snapshot, answer: Answer) -> Answer:
    """Keep the results that a run has and that an answer leaves open. One that only adds to them disputes nothing."""
    earlier = snapshot.state(answer.row).label
    if not earlier or len(snapshot.target.columns) == 1:
        return answer
    label = snapshot.target.over(answer.label, earlier)
    return Answer(answer.row, label, earlier if snapshot.target.adds_to(label, earlier) else answer.seen)


def entries_for(snapshot: Snapshot, seat: Seat, answers: Sequence[Answer], *, settles: bool) -> list[NewEntry]:
    """Decide what each answer is: a first one, a blind second one, or a change of a label that the person saw."""
    is_due = snapshot.by_id(snapshot.is_due_for(seat.person))
    entries = []
    for row, label, seen in answers:
        state = snapshot.state(row)
        has_seen = seen is not None and snapshot.target.are_same(seen, state.label)
        if label is None:
            act = Act.SKIP
        elif settles and has_seen:
            act = Act.REVIEW
        elif is_due[row]:
            act = Act.SECOND
        elif has_seen and snapshot.target.adds_to(label, state.label):
            act = Act.ADD
        elif seat.is_batch:
            act = Act.BATCH
        elif not state.yields_to(seat.person) and (has_seen or _changes_only_own(snapshot, state, label, seat.person)):
            act = Act.CHANGE
        else:
            act = Act.ANSWER
        entries.append((row, act, label or ""))
    # A decision on a row also disposes of the answers that might have been that row's.
    settled = {row for row, act, _ in entries if act == Act.REVIEW}
    if settled:
        entries += [(row, Act.DISMISS, "") for row in snapshot.homeless if snapshot.state(row).guess in settled]
    return entries


def _changes_only_own(snapshot: Snapshot, state: RowState, label: str, person: str) -> bool:
    """Say whether a run has results from several people, and this label changes some, but none that another gave."""
    if not state.built_from or state.source is None:
        return False
    target = snapshot.target
    givers: dict[str, str] = {}
    before = ""
    for entry in (*state.built_from, state.source):
        givers |= dict.fromkeys(target.changed_columns(entry.value, before), person_key(entry.person))
        before = entry.value
    return {givers[name] for name in target.changed_columns(label, before) if name in givers} == {person_key(person)}


def receipt_for(snapshot: Snapshot, entries: Sequence[NewEntry]) -> Receipt:
    """Say which answers are not in force. A second reading is not told whether it agreed."""
    answers = [(row, act, label) for row, act, label in entries if act in ANSWERS]
    homeless = [row for row, _, _ in answers if snapshot.layout.position_of(row) is None]
    latest = {row: label for row, act, label in answers if act == Act.ANSWER and row not in homeless}
    disputed = [row for row, label in latest.items() if not snapshot.target.are_same(label, snapshot.state(row).label)]
    return Receipt(disputed, homeless)


def check_clearable(snapshot: Snapshot, row: int, seen: str) -> None:
    """Refuse to clear a label that the person has not seen, or that would only come back."""
    state = snapshot.state(row)
    if not snapshot.target.are_same(seen, state.label):
        raise InputError("Someone has just changed that row, so its label was not cleared.")
    if state.is_copied and state.label:
        raise InputError("This row has the label of an identical one. Clear that one's.")


def is_kept(state: RowState, undone: Entry) -> bool:
    """Say whether a row's label has outlasted the undoing of this entry, since someone else decided it later."""
    if undone.act == Act.SECOND or not state.label:
        return False
    return state.source is not None and state.source.step > undone.step


def restorations(snapshot: Snapshot, rows: Collection[int] | None, *, takes_guesses: bool) -> list[NewEntry]:
    """List the entries that put back the lost answers of these `rows`, or of all rows if that is None.

    Restoring all rows also restores the marks that were lost at the same time. If it `takes_guesses`, an answer whose
    row is gone goes to the row that is most like it.
    """
    lost = [row for row in snapshot.ids[snapshot.missing].tolist() if rows is None or row in rows]
    entries = [(row, Act.RESTORE, "") for row in lost]
    if rows is None:
        losses = (snapshot.state(row).loss for row in lost)
        steps = {loss.step for loss in losses if loss}
        for row, state in snapshot.record.states.items():
            if state.lost_marks and state.lost_marks.step in steps:
                entries.append((row, Act.RESTORE_MARK, ""))
    if not takes_guesses:
        return entries
    for row in snapshot.homeless:
        state = snapshot.state(row)
        answer = state.answer or state.lost
        if answer is None or state.guess is None or snapshot.layout.position_of(state.guess) is None:
            continue
        if rows is None or row in rows:
            entries += [(state.guess, Act.ANSWER, answer.value), (row, Act.DISMISS, "")]
    return entries


def copied_labels(snapshot: Snapshot, positions: Collection[int]) -> Iterator[NewEntry]:
    """Give each copy of these rows the label of its original, unless it has one of its own."""
    layout = snapshot.layout
    originals = set(layout.originals[list(positions)].tolist())
    for original in originals & layout.copies.keys():
        states = {row: snapshot.state(row) for row in layout.ids[layout.copies[original]].tolist()}
        if all(state.is_copied for state in states.values()):
            continue
        label = next((state.label for state in states.values() if state.label and not state.is_copied), "")
        for row, state in states.items():
            if (state.is_copied or not state.label) and state.label != label:
                yield row, Act.COPY, label


def check_pool(snapshot: Snapshot, out: list[int]) -> Array:
    """Say, by id, which rows a search's next random check may be drawn from. Those that are `out` may not."""
    is_original = snapshot.layout.originals == np.arange(len(snapshot.ids))
    is_in_pool = snapshot.by_id(snapshot.is_open & is_original & ~snapshot.is_pending)
    is_in_pool[out] = False
    is_in_pool[snapshot.record.checks.rows] = False
    return is_in_pool


def seeded(sample: Sample, seed: int) -> Sample:
    """Give a sample its seed, unless a draw has already fixed the rows' keys."""
    return sample if sample.draws else replace(sample, seed=seed)


def marks_for_draw(snapshot: Snapshot, sample: Sample, draw: Draw) -> list[NewEntry]:
    """Mark the rows of this draw that lack the mark, and note the chance with which they were drawn."""
    members = sample.members_at(draw)
    is_even = sample.is_even(members, draw)
    is_unmarked = snapshot.record.summary["marks"][members] & np.where(is_even, RANDOM, WEIGHTED) == 0
    rows = members[is_unmarked]
    acts = [Act.DRAW if even else Act.DRAW_WEIGHTED for even in is_even[is_unmarked]]
    return list(zip(rows.tolist(), acts, map(repr, sample.chances(rows, draw).tolist()), strict=True))
