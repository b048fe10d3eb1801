"""The second stage of a review: decide on the full text of every record that the first stage has passed."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from rankone._aims.base import Aim, Fitter
from rankone._aims.status import Progress, Status
from rankone._core.messages import InputError, Note
from rankone._core.notes import Notes
from rankone._core.types import Array
from rankone._labelling.screening import decision_of
from rankone._labelling.snapshot import Snapshot
from rankone._picking.picks import Rating
from rankone._picking.pool import Pool


class NotDecisions(Note):
    labels: list[object]
    is_transient = True
    template = "These labels are no decision that rankone knows, and count as exclusions: {labels:list}."


class NoLongerPassed(Note):
    rows: list[int]
    is_transient = True
    template = "Not counted, since the first stage no longer passes them: the full-text decisions in {rows:rows}."


def dropped_decisions(snapshot: Snapshot, is_passed: Array) -> list[Note]:
    rows = snapshot.numbers[snapshot.target.labelled & ~is_passed[snapshot.layout.originals]].tolist()
    return [NoLongerPassed(rows)] if rows else []


def undecided_labels(snapshot: Snapshot) -> list[Note]:
    strays = [name for name in snapshot.target.classes if decision_of(name) is None]
    return [NotDecisions(strays)] if strays else []


def decisions_on(snapshot: Snapshot, is_passed: Array) -> dict[int, str]:
    """Give the decision on each passed record that has one, by position. It may have been made on a copy."""
    labelled = np.flatnonzero(snapshot.target.labelled)
    originals = snapshot.layout.originals[labelled]
    # A row's own label comes last, and so wins.
    order = np.argsort(originals == labelled, kind="stable")
    pairs = zip(originals[order].tolist(), snapshot.target.values[order].tolist(), strict=True)
    return {original: str(label) for original, label in pairs if is_passed[original]}


class FullText(Aim):
    """The aim's value names the first stage's column. Every one of those records is read, in the table's order."""

    @cached_property
    def labels(self) -> dict[int, str]:
        return decisions_on(self.snapshot, self.snapshot.is_in_stage)

    @cached_property
    def is_wanted(self) -> Array:
        is_wanted = self.snapshot.is_in_stage & self.snapshot.is_open
        is_wanted[list(self.labels)] = False
        return is_wanted

    @cached_property
    def progress(self) -> Progress:
        return replace(Progress.of(self.snapshot), labelled=len(self.labels), unlabelled=int(self.is_wanted.sum()))

    def rank(self, pool: Pool, is_out: Array, count: int, seed: int, notes: Notes) -> dict[int, Rating]:
        is_free = self.is_wanted & ~is_out & ~self.snapshot.is_pending
        return dict.fromkeys(np.flatnonzero(is_free)[:count].tolist(), Rating())

    def status(self, pool: Pool, fit: Fitter, notes: Notes) -> Status:
        return self.plain_status()

    def check(self) -> None:
        if not self.snapshot.is_in_stage.any() and not self.snapshot.counts.n_labelled:
            raise InputError("no record has passed the first stage yet. Screen the titles and abstracts first.")

    def notes(self) -> list[Note]:
        return undecided_labels(self.snapshot) + dropped_decisions(self.snapshot, self.snapshot.is_in_stage)
