"""Find every row of one class: read the likeliest rows, then check the rest at random until it is safe to stop."""

import re
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from rankone._aims.base import Aim, Drawing, Fitter
from rankone._aims.full_text import undecided_labels
from rankone._aims.methods import methods_paragraph
from rankone._aims.search import ReadingPlan, Search
from rankone._aims.status import LowerTarget, Progress, Recall, Status
from rankone._aims.totals import is_measurable, sample_advice, with_totals
from rankone._core.messages import InputError, Note
from rankone._core.notes import Notes
from rankone._core.types import Array
from rankone._evaluation.study.learning import learning_curve
from rankone._evaluation.study.run import Study
from rankone._features.guesses import read_guesses
from rankone._picking.guided import guided_ranker
from rankone._picking.picks import Rating, Reason
from rankone._picking.pool import Pool
from rankone._picking.ranker import Known
from rankone._targets.classes import PLACEHOLDERS

LOWER_TARGETS = (0.95, 0.9, 0.8, 0.7)
# Among so few classes, a third one may well be a slip or a "maybe".
FEW_CLASSES = 6


class CopiesFound(Note):
    rows: list[int]
    is_transient = True
    template = "Copies are read and counted once, and get their original's label: {rows:rows}."


class NoneFoundYet(Note):
    find: Any
    classes: list[Any]
    is_transient = True
    template = "No row is labelled {find!r} yet; the labels are {classes:list}."


class SeveralOthers(Note):
    find: Any
    classes: list[Any]
    is_transient = True
    template = "These labels all count as read, and as not {find!r}: {classes:list}."


class Find(Aim):
    @cached_property
    def search(self) -> Search:
        return Search(self.snapshot)

    @cached_property
    def _is_proved(self) -> bool:
        return self.search.low >= self.snapshot.setup.recall - 1e-12

    @cached_property
    def _plan(self) -> ReadingPlan | None:
        return None if self._is_proved else self.search.plan(self.snapshot.setup.recall)

    @property
    def _needs_draws(self) -> bool:
        return self._plan is not None and self._plan.n_ranked == 0 and self._plan.n_draws > 0

    @property
    def is_wanted(self) -> Array:
        return self.search.is_unread

    @property
    def owed(self) -> Array:
        return np.r_[super().owed, self._plan.owed] if self._plan else super().owed

    @property
    def holding_up(self) -> Array:
        return self.owed if self._plan and self._plan.n_draws == 0 else super().holding_up

    @property
    def is_random(self) -> Array:
        return super().is_random | self.search.is_drawn

    def draw(self, drawing: Drawing, count: int, *, passing_over: list[int]) -> list[int]:
        return drawing.store.draw_checks(drawing.seat, count, drawing.seed, passing_over) if self._needs_draws else []

    def reason_for(self, position: int, person: str) -> Reason:
        reason = super().reason_for(position, person)
        return Reason.CHECK if reason == Reason.CHOSEN and self.search.is_drawn[position] else reason

    def rank(self, pool: Pool, is_out: Array, count: int, seed: int, notes: Notes) -> dict[int, Rating]:
        search = self.search
        read = np.flatnonzero(search.is_read)
        pending = np.flatnonzero(is_out | self.snapshot.is_pending)
        known = Known(read, search.is_found[read], np.flatnonzero(~search.is_unread), pending)
        with pool.lock:
            ranker = pool.ranker(guided_ranker, "classes")
            ranker.follow(self._leans())
            return ranker.rank(known, count, seed, notes)

    def _leans(self) -> list[Array]:
        """Give how far each guess leans towards each row's being sought."""
        snapshot = self.snapshot
        sought = [] if any(map(snapshot.is_sought, self.search.classes)) else [snapshot.setup.find]
        classes = [*self.search.classes, *sought]
        guesses = read_guesses(snapshot.table, snapshot.setup.guesses, classes, snapshot.setup.find)
        return [guess.leans @ np.array(list(map(snapshot.is_sought, classes))) for guess in guesses]

    def check(self) -> None:
        """Ask about a class that may only mean "not read yet". Counted as read, its rows would end the search."""
        snapshot = self.snapshot
        is_declared = snapshot.setup.classes and not snapshot.setup.is_screening
        if is_declared or snapshot.record.summary["has_answer"].any():
            return
        keys = {snapshot.key(name): name for name in self.search.classes if not snapshot.is_sought(name)}
        # Beside only 1, and with empty cells for the unread rows, −1 is the other class.
        is_spare = len(keys) > 1 or snapshot.target.labelled.all()
        for key, name in keys.items():
            if key in PLACEHOLDERS or (is_spare and re.fullmatch(r"-(1|9+)", key)):
                template = (
                    "in {target!r}, does {name!r} mean that a row has not been read? If so, give {missing=:{code}}. "
                    "If it is a class, list them all with {classes=}."
                )
                target = snapshot.target.name
                raise InputError(template, target=target, name=name, code=repr(f"{target}={name}"))

    def notes(self) -> list[Note]:
        search = self.search
        copies = self.snapshot.numbers[~search.is_original].tolist()
        notes: list[Note] = [CopiesFound(copies)] if copies else []
        if self.snapshot.setup.is_screening:
            return notes + undecided_labels(self.snapshot)
        if search.classes and not search.n_found:
            notes.append(NoneFoundYet(search.label, search.classes))
        elif 2 < len(search.classes) <= FEW_CLASSES:
            notes.append(SeveralOthers(search.label, [name for name in search.classes if name != search.label]))
        return notes

    @cached_property
    def progress(self) -> Progress:
        return replace(self._counts, recall=self._recall)

    @cached_property
    def _counts(self) -> Progress:
        return Progress.of(self.snapshot)

    def status(self, pool: Pool, fit: Fitter, notes: Notes) -> Status:
        snapshot = self.snapshot
        # A review's paragraph comes from its whole flow.
        methods = None if snapshot.setup.is_screening else methods_paragraph(self._recall)
        status = replace(self.plain_status(), methods=methods)
        if len(snapshot.sample_waiting) and not is_measurable(snapshot):
            notes.add([sample_advice(snapshot)])
        if not is_measurable(snapshot):
            return status
        # A search is asked for its status after every answer, so it fits a model only to measure it on a sample.
        study = fit() if snapshot.counts.is_usable else None
        status = replace(status, learning_curve=learning_curve(study) if isinstance(study, Study) else None)
        return with_totals(status, snapshot, pool, study, notes)

    @cached_property
    def _recall(self) -> Recall:
        progress = self._counts
        search = self.search
        n_draws = len(self.snapshot.record.checks)
        n_unanswered = int((search.is_drawn & (search.is_unread | search.is_skipped)).sum())
        to_read = 0 if self._is_proved else self._rows_to_read(self._plan)
        return Recall(
            label=search.label,
            target=self.snapshot.setup.recall,
            found=search.n_found,
            low=search.low,
            can_stop=self._is_proved and not progress.second_readings and not progress.disagreements,
            most_left=search.most_left,
            since_find=search.n_read_since(search.last_find_at),
            is_checking=self._plan is not None and self._plan.n_ranked == 0 and self._plan.n_rows > 0,
            to_read=to_read,
            lower=self._lower_target(to_read),
            read=int(search.is_read.sum()),
            picks=n_draws - n_unanswered,
            unanswered_picks=n_unanswered,
            unread=int(search.is_unread.sum()),
            duplicates=int((~search.is_original).sum()),
            skipped=int(search.is_skipped.sum()),
            second_readings=progress.second_readings,
            disagreements=progress.disagreements,
            curve=self._curve(),
            is_screening=self.snapshot.setup.is_screening,
        )

    def _rows_to_read(self, plan: ReadingPlan | None) -> int | None:
        if plan is None:
            return None
        return plan.n_rows if self.search.n_found else int(self.search.is_unread.sum())

    def _lower_target(self, to_read: int | None) -> LowerTarget | None:
        """Find the highest of the usual targets that would take less reading."""
        if to_read == 0 or not self.search.n_found:
            return None
        for target in (target for target in LOWER_TARGETS if target < self.snapshot.setup.recall):
            fewer = 0 if self.search.low >= target else self._rows_to_read(self.search.plan(target))
            if fewer is not None and (to_read is None or fewer < to_read):
                return LowerTarget(target, fewer)
        return None

    def _curve(self) -> dict[str, list[int]]:
        """Count the rows read and found after each find. Rows that were typed into the table together come at once."""
        search = self.search
        moments = np.sort(search.read_at[search.is_read])
        finds, n_at_once = np.unique(search.read_at[search.is_found], return_counts=True)
        return {
            "read": [0, *np.searchsorted(moments, finds, "right").tolist(), len(moments)],
            "found": [0, *np.cumsum(n_at_once).tolist(), search.n_found],
        }
