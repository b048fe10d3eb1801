"""One target of one table, as every way of labelling it uses it: the store, the aim, and the models."""

import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from rankone._aims import AIMS, aim_of
from rankone._aims.base import Aim
from rankone._aims.status import Status
from rankone._aims.totals import is_measurable
from rankone._core import progress
from rankone._core.messages import InputError, Note, OptionError, naming
from rankone._core.notes import Notes
from rankone._core.types import Array
from rankone._evaluation.study.dataset import TooFewLabelsError
from rankone._evaluation.study.goals import Goals
from rankone._evaluation.study.multilabel import LabelsStudy
from rankone._evaluation.study.run import Study, pipeline_of, tune_and_fit
from rankone._evaluation.table_pipeline import TablePipeline
from rankone._jobs.fit import Studied, study_table
from rankone._jobs.fit_labels import LabelsFit
from rankone._jobs.fit_result import FitResult
from rankone._jobs.references.stages import check_first_stage_is_read
from rankone._jobs.tables.opening import Opened, follow_any_moves
from rankone._jobs.tables.options import Options
from rankone._jobs.tables.photos import table_for
from rankone._jobs.tables.preparing import labelled, model_from_names, with_family
from rankone._jobs.tables.sheets import columns_of, sheet_for, target_of
from rankone._labelling.concerns import batches_out, losses
from rankone._labelling.leases import Seat
from rankone._labelling.paths import has_journal
from rankone._labelling.setup import COLUMN_CHOICES, READING, Setup
from rankone._labelling.snapshot import Snapshot
from rankone._labelling.store import Store
from rankone._models.vectors.family import VECTORS
from rankone._picking.asking import check_choices
from rankone._picking.pool import Pool
from rankone._tables.notes import NewTarget
from rankone._tables.read import path_of


class Project:
    """The `options` are a Campaign's. Unless it `reads_only`, it saves them, and files any answers that wait.

    Unless it `waits`, it serves rows while their images are still being embedded.
    It keeps no labels: all that it works out comes from a snapshot, so any thread may use it.
    """

    def __init__(
        self,
        table: Any,
        target: str | None,
        options: Mapping[str, Any],
        *,
        reads_only: bool = False,
        tells_losses: bool = True,
        waits: bool = True,
    ) -> None:
        options = dict(options)
        self.notes = Notes()
        from_folders = options.pop("from_folders", False)
        source = table
        if not reads_only:
            table = table_for(source, target, self.notes, from_folders=from_folders)
        # A folder's table has just been brought up to date.
        if table is source:
            follow_any_moves(table, self.notes)
        self.path = path_of(table)
        self._waits = waits
        self.seed: int = options.pop("random_state", None) or 0
        self._strategy = options.pop("strategy", "auto")
        setup, self._given = sorted_options(options)
        check_choices(setup, self._given.settings, self._strategy)
        target = target if target is not None else target_of(table, setup, self._given.reading)
        if setup.space and not reads_only and not (self.path and has_journal(self.path)):
            table = sheet_for(table, columns_of(setup, target), setup.keywords.get("sep"), self.notes)
        self._aims: tuple[Aim, ...] = ()
        self._fitted: tuple[Snapshot, Studied] | None = None
        self._pooling = threading.Lock()
        with naming(self.path), progress.stage("Reading the table"):
            settings = self._given.settings.or_auto()
            self.store = Store(table, target, self._given.reading, setup, settings, self.notes, reads_only=reads_only)
            snapshot = self.store.snapshot()
            self.notes.add(snapshot.table.notes + snapshot.target.notes)
            self.aim(snapshot).check()
            if snapshot.setup.aim_name == "full_text" and self.path and not reads_only:
                check_first_stage_is_read(self.path, self._given.reading)
            self.latest_pool = Pool(snapshot, self._given.settings, self._strategy, self.notes, waits=waits)
            self.notes.add(self.aim(snapshot).notes())
            if not reads_only:
                self.store.keep_setup()
                self.store.save()
                self.notes.add(filter(None, [self.store.trouble]))
            if tells_losses:
                self.notes.add(losses(self.store.latest))

    def aim(self, snapshot: Snapshot | None = None) -> Aim:
        """Give the aim as of a snapshot, or as of now."""
        snapshot = snapshot or self.store.snapshot()
        aim = next((aim for aim in self._aims if aim.snapshot is snapshot), None)
        if aim is None:
            aim = aim_of(snapshot)
            # Second readers each have their own view of one moment.
            moment = snapshot.record.last_step
            self._aims = (aim, *(other for other in self._aims[:20] if other.snapshot.record.last_step == moment))
        return aim

    def pool(self, snapshot: Snapshot) -> Pool:
        """Give a snapshot's rows, encoded. That is slow only if their cells have changed."""
        with self._pooling:
            if not self.latest_pool.fits(snapshot):
                self.latest_pool = Pool(snapshot, self._given.settings, self._strategy, self.notes, waits=self._waits)
            return self.latest_pool

    def start_check(self, seat: Seat) -> None:
        if self.store.snapshot().setup.find is None:
            raise OptionError("check", "The random check is part of a search. Name the class with {find=}.")
        self.store.start_check(seat)

    def batches_out(self) -> list[Note]:
        return batches_out(self.store.latest, self.store.leases())

    def first_positions(self, snapshot: Snapshot) -> Array:
        """Give each of a snapshot's rows the position at which this project first saw it."""
        return self.first_positions_of(snapshot.ids)

    def first_positions_of(self, ids: Array) -> Array:
        """Do the same for the rows with these ids. One that it has never seen gets −1."""
        order = self.store.first_order
        by_id = np.full(max(order.max(initial=0), ids.max(initial=0)) + 1, -1, dtype=np.intp)
        by_id[order[order >= 0]] = np.flatnonzero(order >= 0)
        return by_id[ids]

    def opened(self, snapshot: Snapshot) -> Opened:
        """Give what a fit to a snapshot's labels starts from."""
        opened = Opened.of(snapshot, self._given)
        return opened._replace(table=replace(opened.table, given_positions=self.first_positions(snapshot)))

    def fit(self, snapshot: Snapshot) -> FitResult | LabelsFit:
        return self._studied(snapshot).result()

    def _studied(self, snapshot: Snapshot) -> Studied:
        if not snapshot.counts.n_labelled:
            raise TooFewLabelsError("no row has a label yet.")
        fitted = self._fitted
        if fitted is None or not fitted[0].has_same_labels(snapshot):
            notes = Notes()
            # What is true of the table has been said already, and advice on this model is for `fit` to give.
            notes.untold = (Note,)
            fitted = self._fitted = snapshot, study_table(self.opened(snapshot), None, notes)
        return fitted[1]

    def model(self, snapshot: Snapshot) -> TablePipeline | None:
        """Give the model of the labels so far and of the classes' names, if those are enough for one.

        It is scored only if there is a random sample to measure it on, or a goal to meet.
        """
        opened = self.opened(snapshot)
        with suppress(TooFewLabelsError):
            if snapshot.target.predicted_as == "labels":
                return self.fit(snapshot).model
            if is_measurable(snapshot) or opened.given.goals != Goals():
                try:
                    return self.fit(snapshot).model
                except InputError as error:
                    if isinstance(error, OptionError) or labelled(opened, None, Notes()).can_be_scored:
                        raise
            if snapshot.counts.n_labelled:
                family, data = with_family(labelled(opened, None, Notes()), opened.given, Notes())
                return pipeline_of(data, tune_and_fit(family, opened.given.settings.options, data, [])[0])
        return model_from_names(opened, Notes())

    def status(self, snapshot: Snapshot) -> Status:
        def study() -> Study | LabelsStudy | None:
            with suppress(TooFewLabelsError):
                return self._studied(snapshot).study
            return None

        with naming(self.path), progress.stage("Taking stock"):
            notes = self.standing_notes(snapshot, tells_losses=False)
            notes.add(self.batches_out())
            status = self.aim(snapshot).status(self.pool(snapshot), study, notes)
        if status.error or status.learning_curve:
            name, title = self._model_names(snapshot)
            status = replace(status, model=title, model_options={"model": name, **snapshot.settings.options})
        first = self.first_positions(snapshot)
        best = status.best and replace(status.best, position=int(first[status.best.position]))
        pareto = status.pareto and [replace(run, position=int(first[run.position])) for run in status.pareto]
        return replace(status, best=best, pareto=pareto, notes=list(notes))

    def _model_names(self, snapshot: Snapshot) -> tuple[str, str]:
        """Name the family of the model that a status measures: as an option, and in words."""
        study, result = self._studied(snapshot)
        if isinstance(study, Study):
            params = study.family.explanation.params(study.estimator)
            return study.family.name, study.family.title(params, len(study.classes))
        fit = result()
        return fit.family, VECTORS.title(fit.params, len(fit.classes or ()))

    def standing_notes(self, snapshot: Snapshot, *, tells_losses: bool = True) -> Notes:
        """List the notes that are still true."""
        notes = Notes(note for note in self.notes if not note.is_transient)
        if snapshot.counts.n_labelled:
            notes = Notes(note for note in notes if not isinstance(note, NewTarget))
        current = [*self.aim(snapshot).notes(), *filter(None, [self.store.trouble])]
        current += losses(snapshot) if tells_losses else []
        # Those that were told before are not told again.
        told = set(map(str, self.notes))
        notes.extend(note for note in current if str(note) in told)
        notes.add(current)
        return notes


def sorted_options(options: dict[str, Any]) -> tuple[Setup, Options]:
    """Part a Campaign's keywords into those that everyone shares, and the rest. Both are checked."""
    if options.get("weight"):
        raise TypeError("There is no option 'weight' here.")
    setup = Setup.taken_from(options, AIMS)
    if options.get("model") == "auto":
        del options["model"]
    Options.of(setup.subset((*READING, *COLUMN_CHOICES, "kind")))
    return setup, Options.of(options)
