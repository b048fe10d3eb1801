"""What every aim does, for the table at one moment."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rankone._aims.status import ModelNeeded, ModelUnscored, Progress, Status
from rankone._aims.totals import is_measurable, sample_advice, with_totals
from rankone._core.messages import Note
from rankone._core.notes import Notes
from rankone._core.types import Array
from rankone._evaluation.study.class_names import Wordings, are_names_of_use, wordings_of
from rankone._evaluation.study.learning import learning_curve
from rankone._evaluation.study.multilabel import LabelsStudy
from rankone._evaluation.study.run import Study
from rankone._labelling.agreement import agreement_of
from rankone._labelling.concerns import late_labels
from rankone._labelling.leases import Seat
from rankone._labelling.snapshot import Snapshot
from rankone._labelling.store import Store
from rankone._picking.by_vectors import Guesses, VectorRanker
from rankone._picking.picks import Rating, Reason
from rankone._picking.pool import Pool
from rankone._picking.ranker import Known
from rankone._targets.classes import PLACEHOLDERS

# Fits the model to the labels so far, if they are enough.
Fitter = Callable[[], Study | LabelsStudy | None]


class PlaceholderAsClass(Note):
    name: str
    code: str
    template = "{name!r} counts as a class, so no row is left to label. If it means no label, give {missing=:{code}}."


class ClassesUnlisted(Note):
    names: list[str]
    is_transient = True
    template = "In the table, but not among the listed classes: {names:list}. If that is a slip, correct those cells."


class Drawing(NamedTuple):
    """What an aim needs to draw rows for a `seat`. The `pool` is made only if it is called for."""

    store: Store
    seat: Seat
    seed: int
    pool: Callable[[], Pool]


class Aim(ABC):
    """An aim knows nothing but its snapshot. Rows are named by their positions in that."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot

    @abstractmethod
    def rank(self, pool: Pool, is_out: Array, count: int, seed: int, notes: Notes) -> dict[int, Rating]:
        """Choose up to `count` open rows, best first. The rows that are out will be answered by someone."""

    @abstractmethod
    def status(self, pool: Pool, fit: Fitter, notes: Notes) -> Status:
        """Work out the result so far."""

    @cached_property
    def progress(self) -> Progress:
        """How far the work has got. It needs no model, so it can be shown after every answer."""
        return Progress.of(self.snapshot)

    @property
    def is_wanted(self) -> Array:
        """Which rows still need someone's answer."""
        return self.snapshot.is_open

    @property
    def owed(self) -> Array:
        """The open rows that a result is waiting for. They are asked for before any others."""
        return self.snapshot.sample_waiting

    @property
    def holding_up(self) -> Array:
        """The owed rows that no other reading can make up for."""
        return self.snapshot.sample_waiting

    def draw(self, drawing: Drawing, count: int, *, passing_over: list[int]) -> list[int]:
        """Draw `count` more rows at random, if that is what the aim needs now. Return the ids to ask for."""
        return []

    def has_enough(self, pool: Pool) -> bool:
        """Say whether its last `draw` found that the result needs no more labels, though rows are left."""
        return False

    @cached_property
    def wordings(self) -> Wordings:
        """The words that stand for each class, if the classes have names that say something."""
        return wordings_of(self.snapshot.descriptions, self.snapshot.target)

    def guesses(self, pool: Pool, is_out: Array) -> Guesses | None:
        """Guess the class of some wanted rows that are not out, and that were not drawn at random."""
        snapshot = self.snapshot
        is_closed = ~self.is_wanted | is_out | snapshot.is_pending | self.is_random
        target = snapshot.target
        known = Known(np.flatnonzero(target.labelled), target.values, np.flatnonzero(is_closed), np.empty(0, np.intp))
        with pool.lock:
            return self._vector_ranker(pool).guesses(known)

    @property
    def is_random(self) -> Array:
        """Which rows were drawn at random. No guess may sway their answers."""
        return self.snapshot.is_sampled

    def _vector_ranker(self, pool: Pool) -> VectorRanker:
        ranker = pool.ranker(VectorRanker.for_pool, self.snapshot.target.predicted_as)
        ranker.name_classes(self.wordings)
        return ranker

    def notes(self) -> list[Note]:
        """List what the user should know of the table for this aim."""
        target = self.snapshot.target
        doubted = [name for name in target.classes if target.key(name) in PLACEHOLDERS] if target.labelled.all() else []
        notes: list[Note] = [PlaceholderAsClass(doubted[0], repr(f"{target.name}={doubted[0]}"))] if doubted else []
        if self.snapshot.setup.classes and not self.snapshot.setup.is_screening:
            listed = set(map(target.key, self.snapshot.descriptions))
            unlisted = [name for name in target.classes if target.key(name) not in listed]
            notes += [ClassesUnlisted(unlisted)] if unlisted else []
        return notes

    def check(self) -> None:  # noqa: B027
        """Raise an InputError if the table cannot be used for this aim until the user has settled something."""

    def reason_for(self, position: int, person: str) -> Reason:
        """Say why a row would be asked of this person."""
        if self.snapshot.is_due_for(person)[position]:
            return Reason.SECOND
        return Reason.SAMPLE if self.snapshot.is_sampled[position] else Reason.CHOSEN

    def plain_status(self) -> Status:
        """Give the counts, and nothing that takes a model."""
        snapshot = self.snapshot
        return Status(
            **vars(self.progress),
            target=snapshot.target.name,
            aim=snapshot.setup.aim_name,
            sampled=len(snapshot.counts.answered),
            measure=snapshot.target.error_measure,
            is_multilabel=snapshot.target.predicted_as == "labels",
            agreement=agreement_of(snapshot),
            notes=[],
            source=snapshot.table.path.name if snapshot.table.path else "A frame",
            unit=snapshot.target.unit,
            row_offset=snapshot.table.row_offset,
        )

    def whole_table_status(self, pool: Pool, study: Study | LabelsStudy | None, notes: Notes) -> Status:
        """Give the model's error and the table's totals, or else say what they need."""
        status = replace(
            self.plain_status(), learning_curve=learning_curve(study) if isinstance(study, Study) else None
        )
        notes.add(late_labels(self.snapshot.target, self.wordings, self.snapshot.unasked))
        if is_measurable(self.snapshot):
            status = with_totals(status, self.snapshot, pool, study, notes)
        else:
            notes.add([sample_advice(self.snapshot)])
        if study is None:
            has_prior = pool.features.guesses or are_names_of_use(self.wordings, pool.features.encoding, 0)
            notes.add(
                [ModelUnscored() if has_prior and self.wordings and self.snapshot.descriptions else ModelNeeded()]
            )
        return status
