"""With several labels a row, a label that came late is unknown, and not absent, in the rows answered before it."""

from collections.abc import Callable, Iterable

import numpy as np
from scipy.special import gammaln

from rankone._core.types import Array
from rankone._labelling.classes import ClassEdit
from rankone._labelling.journal import Step
from rankone._labelling.setup import Setup
from rankone._labelling.spelling import likely_meant
from rankone._targets.base import Target

# Nobody added a label that was only typed. It came late if chance would so seldom keep it out of all the earlier rows.
UNLIKELY = 1e-5


def additions(saved: Setup, new: Setup, target: Target) -> list[ClassEdit]:
    """List the labels that a longer list of classes adds."""
    if target.predicted_as != "labels" or not saved.classes or not target.labelled.any():
        return []
    known = set(map(target.key, [*saved.classes, *target.classes]))
    return [ClassEdit("add", name, text) for name, text in new.classes.items() if target.key(name) not in known]


def steps_added(steps: Iterable[Step], key_of: Callable[[str], str]) -> dict[str, int]:
    """Give the step at which each label was added, by its key.

    Two that are merged take the later, unless one is a slip for the other.
    """
    added: dict[str, int] = {}
    for step in steps:
        edit = ClassEdit.of(step)
        key = key_of(edit.name)
        if edit.verb == "add":
            added[key] = step.id
        elif edit.verb == "rename":
            added[key_of(edit.text)] = added.pop(key, 0)
        elif edit.verb == "merge":
            both = added.pop(key, 0), added.get(key_of(edit.text), 0)
            added[key_of(edit.text)] = min(both) if likely_meant(key, [key_of(edit.text)]) else max(both)
    return added


def steps_first_typed(has: Array, answered_at: Array) -> Array:
    """For each label of (rows, labels), give the step of its first use if it came late, and otherwise 0."""
    first = np.where(has, answered_at[:, None], np.iinfo(np.int64).max).min(axis=0, initial=np.iinfo(np.int64).max)
    n_rows = len(has)
    n_since = n_rows - np.searchsorted(np.sort(answered_at), first)
    n_uses = has.sum(axis=0)
    log_chances = (
        gammaln(n_since + 1) - gammaln(n_since - n_uses + 1) - gammaln(n_rows + 1) + gammaln(n_rows - n_uses + 1)
    )
    return np.where(log_chances < np.log(UNLIKELY), first, 0)
