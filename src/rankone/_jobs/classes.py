"""List a target's classes, and add, describe, rename, merge or remove one."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rankone._core.messages import InputError, Option, OptionError, naming
from rankone._core.result import Result
from rankone._jobs.team.project import Project
from rankone._labelling.classes import ClassEdit
from rankone._labelling.leases import Seat, person_named
from rankone._labelling.snapshot import Snapshot
from rankone._labelling.spelling import Speller


@dataclass(frozen=True)
class ClassLine:
    """A class, the number of `rows` that have it, and its `key` on the page, if it has one."""

    name: str
    description: str
    rows: int
    key: str | None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ClassList(Result):
    """A target's `classes` and its `guide`. If they have just been changed, `change` says how."""

    target: str
    classes: list[ClassLine]
    guide: str
    change: str | None


def class_lines(speller: Speller, counted_in: Snapshot | None = None) -> list[ClassLine]:
    """List the classes: first those that have keys, in the order of those. Rows are counted only in a snapshot."""
    book = speller.book
    counts = counted_in.target.class_counts if counted_in else Counter()
    n_rows = {speller.target.key(name): count for name, count in counts.items()}
    lines = [
        ClassLine(name, book.descriptions.get(key, ""), n_rows.get(key, 0), book.digits.get(key))
        for key, name in speller.classes.items()
    ]
    return sorted(lines, key=lambda line: (line.key is None, line.key))


def edit_in_words(edit: ClassEdit) -> str:
    """Say what an edit did, as the rest of a sentence whose subject is a person."""
    return {
        "add": "added {name!r}",
        "describe": "described {name!r}",
        "rename": "renamed {name!r} to {text!r}",
        "merge": "merged {name!r} into {text!r}",
        "remove": "removed {name!r}",
    }[edit.verb].format(**edit._asdict())


def classes(
    path: Path, target: str | None, *, edits: list[ClassEdit], undo: bool, annotator: str | None, **options: Any
) -> ClassList:
    """Make the one change that is asked for, if any. Then list the classes."""
    verbs = [edit.verb for edit in edits] + ["undo"] * undo
    if len(verbs) > 1:
        raise OptionError(
            verbs[0], "{option} does not go with {other}. Make one change at a time.", other=Option(verbs[1])
        )
    project = Project(path, target, options, reads_only=not verbs and not options.get("guide"))
    store = project.store
    seat = Seat(person_named(annotator), "classes")
    change = None
    with naming(path):
        if undo:
            undone = store.undo_class_edit(seat)
            if undone is None:
                raise InputError("there is no change to the classes to undo.")
            change = f"Took back the change that {edit_in_words(undone)}."
        elif edits:
            change = f"You {edit_in_words(store.edit_classes(seat, edits[0]))}."
        snapshot = store.snapshot()
        if not snapshot.target.has_classes and not options.get("guide"):
            raise InputError("{name!r} holds amounts, so it has no classes.", name=snapshot.target.name)
    project.notes.add(filter(None, [store.trouble]))
    return ClassList(
        target=snapshot.target.name,
        classes=class_lines(store.speller(snapshot), snapshot),
        guide=snapshot.setup.guide,
        change=change,
        notes=list(project.notes),
        row_offset=snapshot.table.row_offset,
    )
