"""A screenful of rows that the model takes for one class, to be confirmed or corrected at once."""

import time
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from rankone._jobs.team.project import Project
from rankone._labelling.leases import Seat
from rankone._labelling.rules import seeded
from rankone._labelling.snapshot import Snapshot

SCREENFUL = 12
# A guess is a close call if its class leads the next by less than this, where 1 is a perfect fit.
CLEAR_LEAD = 0.25
# The rows that a random sample of this size would hold are kept out of the grid, up to this share of the table.
RESERVED_ROWS = 400
MOST_RESERVED = 0.25


class Screenful(NamedTuple):
    """The ids of some `rows` that are guessed to have the `label`. `labels` has every guess, commonest first.

    The guesses for the rows in `unsure` are close calls.
    """

    label: str
    rows: list[int]
    labels: list[str]
    unsure: set[int]


def has_grid(project: Project, snapshot: Snapshot) -> bool:
    """Say whether the rows are pictures, and the aim lets a person label rows that were not drawn at random."""
    has_images = project.latest_pool.has_images
    suits_aim = snapshot.setup.aim_name in (None, "find") and not snapshot.setup.is_screening
    return has_images and suits_aim and snapshot.target.widget == "choices"


def screenful(project: Project, seat: Seat, label: str, passed: Collection[int]) -> Screenful | None:
    """Lease the rows of which the model is surest that they have this label, or else its commonest guess.

    No row that was or is soon to be drawn at random is among them, nor any that the person has `passed`.
    None if there is no model.
    """
    store = project.store
    store.release(seat)
    aim = project.aim()
    snapshot = aim.snapshot
    now = time.time()
    positions = snapshot.layout.positions_of([*passed, *(lease.row for lease in store.leases() if lease.until > now)])
    is_out = np.isin(np.arange(len(snapshot.ids)), [*positions, *snapshot.missing])
    keys = seeded(snapshot.record.sample, project.seed).keys(snapshot.ids)
    is_out |= keys <= min(MOST_RESERVED, RESERVED_ROWS / len(keys))
    guesses = aim.guesses(project.pool(snapshot), is_out)
    if guesses is None:
        return None
    guessed = np.array(list(map(str, guesses.labels.tolist())))
    labels = [name for name, _ in Counter(guessed.tolist()).most_common()]
    label = next((name for name in labels if snapshot.target.are_same(name, label)), labels[0])
    surest = guesses.rows[guessed == label][np.argsort(-guesses.leads[guessed == label], kind="stable")]
    unsure = set(snapshot.ids[guesses.rows[guesses.leads < CLEAR_LEAD]].tolist())
    return Screenful(label, store.lease(seat, snapshot.ids[surest[:SCREENFUL]].tolist()), labels, unsure)
