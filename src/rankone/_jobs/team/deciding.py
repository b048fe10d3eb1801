"""Take one decision from a screen. It may come late, twice, or from a screen that is out of date."""

from typing import NamedTuple

from rankone._core.messages import InputError
from rankone._labelling.classes import ClassEdit
from rankone._labelling.history import DECISIONS, person_key
from rankone._labelling.leases import Seat
from rankone._labelling.rules import Answer, Receipt
from rankone._labelling.snapshot import Snapshot
from rankone._labelling.store import Store
from rankone._labelling.typed import as_meant


class OutdatedError(InputError):
    """The row has changed since it was shown, so it must be looked at again."""


class Decision(NamedTuple):
    """A `label` for a row, or None to skip it, or "" to clear it.

    The row was shown with the label `seen`, when the journal's latest step was `shown_at`.
    """

    row: int
    label: str | None
    seen: str
    shown_at: int
    note: str = ""
    settles: bool = False
    may_be_new: bool = False


def decide(store: Store, seat: Seat, decision: Decision) -> Receipt:
    """Record a decision, unless it has been recorded already."""
    snapshot = store.snapshot()
    row = decision.row
    label = decision.label and as_meant(store.speller(snapshot), _as_now_named(snapshot, decision.label, decision))
    since = [entry for entry in store.history([row])[row] if entry.step > decision.shown_at and entry.act in DECISIONS]
    if yours := [entry for entry in since if person_key(entry.person) == person_key(seat.person)]:
        if snapshot.target.are_same(yours[-1].value, label or ""):
            return Receipt([], [])
        raise OutdatedError("You have answered that row since it was shown, and that answer stays.")
    if snapshot.layout.position_of(row) in snapshot.disputed:
        if decision.settles and since:
            raise OutdatedError("That row has had another answer since it was shown. Look at it again.")
        if decision.seen and not decision.settles:
            raise OutdatedError("People disagree on that row, so it can only be settled in Review.")
    seen = _as_now_named(snapshot, decision.seen, decision)
    if label == "":
        store.clear(seat, row, seen)
        return Receipt([], [])
    answers = [Answer(row, label, seen)]
    return store.answer(seat, answers, note=decision.note, settles=decision.settles, may_be_new=decision.may_be_new)


def _as_now_named(snapshot: Snapshot, label: str, decision: Decision) -> str:
    """Follow a class through the renames since the row was shown. Its old name may be another class's by now."""
    for step in snapshot.record.class_steps:
        if step.id <= decision.shown_at:
            continue
        edit = ClassEdit.of(step)
        if edit.verb in ("rename", "merge") and snapshot.target.are_same(edit.name, label):
            if edit.verb == "merge":
                raise OutdatedError("{name!r} has just been merged into {text!r}. Answer again.", **edit._asdict())
            label = edit.text
    return label
