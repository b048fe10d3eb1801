"""Which changes to the classes are allowed, and which entries they record."""

import json
from collections.abc import Mapping, Sequence

from rankone._core.messages import InputError
from rankone._labelling.classes import EDIT_STEP, ClassEdit
from rankone._labelling.history import ANSWERS, Act, Entry
from rankone._labelling.journal import Step
from rankone._labelling.rules import NewEntry
from rankone._labelling.screening import decision_of
from rankone._labelling.snapshot import Snapshot
from rankone._labelling.spelling import Speller
from rankone._tables.cells import tidy
from rankone._tables.decisions import EXCLUDE

LONGEST_NAME = 200
# The acts whose value is a label that may be in force, or come back into force.
_WITH_LABELS = ANSWERS | {Act.COPY, Act.EDIT, Act.LOSS, Act.CLASH, Act.REFUSAL}


def checked(snapshot: Snapshot, speller: Speller, edit: ClassEdit) -> ClassEdit:
    """Refuse an edit that cannot be made. Otherwise return it, with the classes spelled as the table has them."""
    if not snapshot.target.has_classes:
        raise InputError("{name!r} holds amounts, so it has no classes.", name=snapshot.target.name)
    if edit.verb == "add":
        added = _as_reason(edit.name, EXCLUDE) if snapshot.setup.is_screening else edit.name
        return ClassEdit("add", _new_name(speller, added), tidy(edit.text))
    name = _known_name(speller, edit.name)
    is_sought = snapshot.setup.find is not None and snapshot.key(snapshot.setup.find) == snapshot.key(name)
    if is_sought and edit.verb in ("merge", "remove"):
        raise InputError(
            "The search is for {name!r}, so that class must stay. Others may be merged into it.", name=name
        )
    if snapshot.setup.is_screening and edit.verb == "rename":
        edit = edit._replace(text=_as_reason(edit.text, decision_of(name) or EXCLUDE))
    match edit.verb:
        case "describe":
            return ClassEdit("describe", name, tidy(edit.text))
        case "rename" if tidy(edit.text) != name:
            return ClassEdit("rename", name, _new_name(speller, edit.text, replacing=name))
        case "merge" if _known_name(speller, edit.text) != name:
            return ClassEdit("merge", name, _known_name(speller, edit.text))
        case "remove" if snapshot.key(name) in speller.used or snapshot.key(name) not in speller.book.listed:
            raise InputError("{name!r} is in use. Merge it into another class instead.", name=name)
        case "remove":
            return ClassEdit("remove", name)
    raise InputError("That would leave {name!r} as it is.", name=name)


def _as_reason(name: str, decision: str) -> str:
    """In a review, take a name that starts with no decision as a reason for this one."""
    return name if decision_of(name) or not tidy(name) else f"{decision}: {tidy(name)}"


def _known_name(speller: Speller, name: str) -> str:
    key = speller.target.key(name)
    if key in speller.classes:
        return speller.classes[key]
    raise speller.unknown_class(name)


def _new_name(speller: Speller, name: str, replacing: str | None = None) -> str:
    key = speller.target.key(name)
    if not key:
        raise InputError("{name!r} would read as no label, so it cannot name a class.", name=name)
    if speller.target.predicted_as == "labels":
        speller.target.check_answer(name)
    if len(name) > LONGEST_NAME:
        raise InputError("A class's name has at most {most} characters.", most=LONGEST_NAME)
    if speller.classes.get(key, replacing) != replacing:
        advice = " To join the two, merge them." if replacing else ""
        raise InputError("{name!r} is a class already." + advice, name=speller.classes[key])
    return tidy(name)


def renames(snapshot: Snapshot, histories: Mapping[int, Sequence[Entry]], old: str, new: str) -> list[NewEntry]:
    """List an entry for each spelling of the `old` name in each row's history."""
    labels = {
        (row, entry.value) for row, entries in histories.items() for entry in entries if entry.act in _WITH_LABELS
    }
    now = {label: snapshot.target.renamed(label, old, new) for label in {label for _, label in labels}}
    return [(row, Act.RENAME, json.dumps([label, now[label]])) for row, label in sorted(labels) if now[label] != label]


def last_edit(snapshot: Snapshot) -> Step | None:
    return next((step for step in reversed(snapshot.record.class_steps) if step.kind == EDIT_STEP), None)


def keys_to_give(snapshot: Snapshot, speller: Speller) -> list[ClassEdit]:
    has_classes = speller.target.has_classes and not speller.may_be_amounts
    return speller.book.keys_to_give(speller.classes, has_main_ones=snapshot.setup.is_screening) if has_classes else []
