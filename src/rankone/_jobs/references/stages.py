"""The two stages of screening a review: titles and abstracts, as a search; and then the full texts."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from rankone._core.messages import InputError, Note, OptionError, naming
from rankone._core.notes import Notes
from rankone._labelling.opening import open_journal, saved_target
from rankone._labelling.screening import FIRST_STAGE, SECOND_STAGE
from rankone._labelling.setup import READING, Setup
from rankone._labelling.snapshot import Snapshot
from rankone._labelling.store import Store
from rankone._models.settings import Settings
from rankone._tables.decisions import INCLUDE
from rankone._tables.options import ReadOptions

# The second stage starts with these choices of the first.
_INHERITED = ("reasons", "guide", "highlight", *READING)


def stage_options(path: Path, *, full_text: bool, **given: Any) -> tuple[str, dict[str, Any]]:
    """Give the target and a Campaign's keywords for a stage. Those `given` are the user's."""
    if not full_text:
        return FIRST_STAGE, given | {"screening": True, "find": INCLUDE}
    for name in ("query", "recall", "check"):
        if given.get(name):
            raise OptionError(name, "{option} is for the first stage, since every full text is read.")
    with naming(path):
        journal = open_journal(path, reads_only=True)
        first, second = (saved_target(journal, name, path, given.get("sheet")) for name in (FIRST_STAGE, SECOND_STAGE))
    has_begun = second and Setup(json.loads(second.setup)).is_screening
    inherited = Setup(json.loads(first.setup)).subset(_INHERITED) if first and not has_begun else {}
    return SECOND_STAGE, given | {"screening": True, "full_text": FIRST_STAGE, "inherited": inherited}


def check_first_stage_is_read(path: Path, options: ReadOptions) -> None:
    """Refuse to offer full texts while second readings are owed. Which records come up would give the first away."""
    n_owed = int(stage_snapshot(path, FIRST_STAGE, options).is_owed_second.sum())
    if n_owed:
        template = (
            "the first stage still needs a second reader for {count:#record}, who must not learn which have passed. "
            "Finish those first, or give them up with {double=:0} on that stage."
        )
        raise InputError(template, count=n_owed)


def stage_snapshot(path: Path, name: str, options: ReadOptions) -> Snapshot:
    """Look at a stage, and change nothing. One that has no aim yet is taken to be that of a review."""
    notes = Notes()
    notes.untold = (Note,)
    with naming(path):
        store = Store(path, name, options, Setup({"kind": "classes"}), Settings(), notes, reads_only=True)
        snapshot = store.snapshot()
    if snapshot.setup.aim:
        return snapshot
    aim = {"full_text": FIRST_STAGE} if name == SECOND_STAGE else {"find": INCLUDE}
    return replace(snapshot, setup=Setup({**snapshot.setup.keywords, "screening": True, **aim}))
