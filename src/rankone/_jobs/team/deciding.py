"""Take one decision from a screen. It may come late, twice, or from a screen that is out of date."""

from typing import NamedTuple

from rankone._core.messages import InputError
from rankone._core.types import Array
from rankone._labelling.classes import ClassEdit
from rankone._labelling.history import DECISIONS, person_key
from rankone._labelling.leases import Seat
from rankone._labelling.rules import Answer, Receipt
from rankone._labelling.snapshot import Snapshot
from rankone._labelling.spelling import Speller
from rankone._labelling.store import Store
from rankone._labelling.typed import as_meant


class OutdatedError(InputError):
    """The row has changed since it was shown, so it must be looked at again."""


class FormerClassError(InputError):
    """A class that has been renamed or merged. Its successor is the only one of the `choices`."""

    choices: list[str]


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
    label = decision.label and _as_checked(store.speller(snapshot), _as_now_named(snapshot, decision.label, decision))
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


def _as_checked(speller: Speller, typed: str) -> str:
    """Spell a typed label. If its class has since got another name, the person must give that one themselves."""
    for part in speller.parts(typed):
        key = speller.target.key(part)
        if key in speller.book.successors and key not in speller.classes:
            successor = speller.book.successors[key]
            choices = [speller.target.renamed(typed, part, successor)]
            raise FormerClassError("{typed!r} is now {successor!r}.", typed=part, successor=successor, choices=choices)
    return as_meant(speller, typed)


def _as_now_named(snapshot: Snapshot, label: str, decision: Decision) -> str:
    """Follow a class through the renames since the row was shown. Its old name may be another class's by now."""
    for step in snapshot.record.class_steps:
        if step.id <= decision.shown_at:
            continue
        edit = ClassEdit.of(step)
        is_named = any(snapshot.target.are_same(edit.name, part) for part in snapshot.target.parts(label))
        if edit.verb in ("rename", "merge") and is_named:
            if edit.verb == "merge":
                raise OutdatedError("{name!r} has just been merged into {text!r}. Answer again.", **edit._asdict())
            label = snapshot.target.renamed(label, edit.name, edit.text)
    return label


def decide_at_once(store: Store, seat: Seat, decisions: list[Decision], is_random: Array) -> tuple[Receipt, int]:
    """Record a grid's labels as one step, but for those that are recorded already.

    Also count the rows that are left out because they have been drawn at random since. `is_random` is by id.
    """
    snapshot = store.snapshot()
    speller = store.speller(snapshot)
    history = store.history([decision.row for decision in decisions])

    def is_repeat(decision: Decision) -> bool:
        since = (entry for entry in history[decision.row] if entry.step > decision.shown_at and entry.act in DECISIONS)
        return any(person_key(entry.person) == person_key(seat.person) for entry in since)

    new = [decision for decision in decisions if not is_repeat(decision)]
    answers = [
        Answer(decision.row, _as_checked(speller, _as_now_named(snapshot, str(decision.label), decision)), "")
        for decision in new
        if not is_random[decision.row]
    ]
    receipt = store.answer(seat, answers, may_be_new=False) if answers else Receipt([], [])
    return receipt, len(new) - len(answers)
