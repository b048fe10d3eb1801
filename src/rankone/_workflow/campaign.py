"""Label a table: ask which rows, and tell their labels."""

import copy
import getpass
import warnings
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rankone import _progress
from rankone._active.learner import ActiveLearner, checked_rows
from rankone._active.optimise import chances_of_better
from rankone._active.strategies import Strategy
from rankone._inputs import require_count
from rankone._matrix.threads import own_threads
from rankone._messages import InputError, OptionError, naming
from rankone._tables import cells
from rankone._tables.columns.choose import read_column
from rankone._tables.dataset import Features, TooFewLabelsError, encode_features
from rankone._tables.journal import Step
from rankone._tables.marks import PENDING, RANDOM, SKIPPED, marks_column
from rankone._tables.notes import CellsFilled, ColumnsLeftOut, UnlabelledRowsLeftOut
from rankone._tables.pipeline import TablePipeline
from rankone._tables.read import path_of
from rankone._tables.table import Changes, Table
from rankone._types import Array
from rankone._warnings import RankWarning
from rankone._workflow.agreement import agreement_of
from rankone._workflow.answers import as_cell, class_spellings, label_key
from rankone._workflow.class_search import Search
from rankone._workflow.finding import Finder
from rankone._workflow.fit import fit_table
from rankone._workflow.fit_result import FitResult
from rankone._workflow.goals import Goals
from rankone._workflow.leases import held_rows
from rankone._workflow.ledger import ConflictError, Ledger
from rankone._workflow.notes import NewTarget, Notes
from rankone._workflow.options import Options
from rankone._workflow.picks import (
    Asking,
    EncodedPool,
    Picks,
    checked_costs,
    choose,
    learner_for,
    setting_of,
    usual_cost,
)
from rankone._workflow.preparing import labelled, with_family
from rankone._workflow.random_sample import mark_sample
from rankone._workflow.status import BestRun, Status, is_measurable, status_of
from rankone._workflow.study import pipeline_of, tune_and_fit
from rankone._workflow.suiting import suited
from rankone._workflow.table_file import TableFile, fingerprint


class Campaign:
    """The labelling of one table. Rows are positions from 0, and it picks what `rankone next` picks.

    Given a path, it writes each label, skip and random draw to the file at once. A frame is never changed.
    Several processes may label one file: a label for a row that another has just labelled is refused once.
    If the file is sorted meanwhile, the campaign's rows keep their first positions.

    Parameters
    ----------
    table : a path, or a pandas or Polars frame
    target : the column of labels, which may be new. An empty cell means no label.
    model : the family that picks, as for `fit`. It is "auto" unless another one's options are given, such as `C`.
    find : a class. Pick the rows likeliest to be it.
    recall : with `find`, the share of that class's rows which must be found before you can stop
    query : with `find`, words that describe what is sought
    maximize, minimize : pick the rows that promise the highest or the lowest amount, and not those that teach most
    strategy : as for `ActiveLearner`
    id, cost : columns that name each row, and say what it costs to label
    annotator : the name under which the journal beside a file records the answers. By default, the user's.
    random_state : int, default 0
    **options : as for `fit`

    Attributes
    ----------
    notes : list of Note

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from rankone import Campaign
    >>> wine = load_wine(as_frame=True).frame
    >>> campaign = Campaign(wine.drop(columns="target"), "grape", kind="classes", random_state=0)
    >>> rows = campaign.ask(10)
    >>> campaign.tell(rows, wine["target"][rows])
    >>> campaign.status().labelled
    10
    """

    def __init__(
        self,
        table: Any,
        target: str | None = None,
        *,
        model: str | None = "auto",
        find: Any = None,
        recall: float = 0.95,
        query: str | None = None,
        maximize: bool = False,
        minimize: bool = False,
        strategy: str | Strategy = "auto",
        id: str | None = None,
        cost: str | None = None,
        annotator: str | None = None,
        random_state: int | None = None,
        **options: Any,
    ) -> None:
        self._seed, self.notes = options.pop("seed", random_state) or 0, Notes()
        self._annotator = cells.tidy(annotator or "") or _user_name()
        given = Options.of(options | {"model": None if model == "auto" else model})
        if given.columns.weight:
            raise TypeError("There is no option 'weight' here.")
        if find is None and (query or recall != 0.95):
            raise OptionError("query" if query else "recall", "{option} goes with {find=}.")
        with naming(path := path_of(table)), _progress.stage("Reading the table"):
            stamp, (opened, name) = fingerprint(path, given.reading.labels), given.open(table, target)
            asking = Asking.of(
                name,
                given.settings,
                strategy=strategy,
                id=id,
                cost=cost,
                maximize=maximize,
                minimize=minimize,
                find=find,
            )
            self._asking = asking = asking.in_table(opened, self.notes)
            self._given = replace(given, columns=given.columns.without(asking.cost_column), settings=asking.settings)
            self._numbers = opened.frame.index.to_numpy()
            self._costs = _costs(opened, asking.cost_column) if asking.cost_column else None
            self._features = encode_features(opened, given.columns, asking.reserved)
            file = (
                TableFile(opened, asking.target, partial(given.open, path, target), stamp, self.notes) if path else None
            )
            self._ledger = Ledger(opened, asking.target, asking.settings, file, asking.id_column, self.notes)
        self.notes.add(opened.notes + self._ledger.target.notes + self._features.notes)
        self._search = None
        if find is not None:
            if not label_key(self._ledger, find):
                raise OptionError("find", "{option} needs a class, and {find!r} reads as no label.", find=find)
            finder = Finder(self._features, asking, query, recall, self._costs)
            self._search = Search(finder, self._ledger, find)
        self._undoings: list[tuple[Changes, int]] = []
        self._pending = np.zeros(len(self._numbers), dtype=bool)
        self._fitted: tuple[Table, FitResult] | None = None
        self._model: tuple[Table, TablePipeline | None] | None = None
        # The kind of target may only show as labels come.
        self._learners: dict[bool, tuple[ActiveLearner, Features]] = {}

    def __repr__(self) -> str:
        counts = self._ledger.counts
        return (
            f"<Campaign for {self._asking.target!r}: {counts.n_labelled:,} labelled, {counts.n_open:,} to choose from>"
        )

    @property
    def labels(self) -> pd.Series:
        """The labels so far, indexed by their rows."""
        target = self._ledger.target
        return pd.Series(target.values, np.flatnonzero(target.labelled), name=target.name)

    @property
    def model(self) -> TablePipeline | None:
        """The model of `fit()`, or None until the labels are enough for one.

        Until a random sample is labelled, it is not scored, which saves time; and so it takes no `coverage`.
        """
        table, asking, given = self._ledger.table, self._asking, self._given
        if is_measurable(self._ledger) or given.goals != Goals():
            with suppress(TooFewLabelsError):
                return self.fit().model
        if self._model is None or self._model[0] is not table:
            model = None
            with suppress(TooFewLabelsError):
                data = labelled(self._labelled_table(), asking.target, given, None, asking.id_column, Notes())
                family, data = with_family(data, given, Notes())
                model = pipeline_of(data, tune_and_fit(family, given.settings.options, data, [])[0])
            self._model = table, model
        return self._model[1]

    def fit(self) -> FitResult:
        """What `rankone.fit` gives for the labels so far. With a complete random sample, it has a `pool_error`."""
        table, asking = self._labelled_table(), self._asking
        if self._fitted is None or self._fitted[0] is not table:
            notes = Notes()
            # These were said of the whole table, as it was opened.
            notes.untold = CellsFilled, ColumnsLeftOut, UnlabelledRowsLeftOut
            self._fitted = table, fit_table(table, asking.target, self._given, None, asking.id_column, notes)
        return self._fitted[1]

    def picks(self, n: int = 10) -> Picks:
        """The rows that `ask` would give, each with its score and the model's guess. They do not become pending."""
        return self._picks(n, self._seed)

    def status(self) -> Status:
        """How far the labelling has got, and what can be said of the whole table. `rankone status` shows the same."""
        with naming(self._ledger.table.path), _progress.stage("Taking stock"):
            self._ledger.refresh()
            notes, recall = (
                Notes(own for own in self.notes if not (isinstance(own, NewTarget) and len(self.labels))),
                self._search.recall(self._pending) if self._search else None,
            )
            notes.add(self._search.notes(self._search.progress()) if self._search else [])
            study, best = None, self._best_run() if self._asking.aim and self._ledger.counts.n_labelled else None
            # A search is asked for its status after every answer, and needs no fit for that.
            if not (recall or best) or (self._ledger.counts.is_answered if recall else is_measurable(self._ledger)):
                with suppress(TooFewLabelsError):
                    study = self.fit()._study
            return replace(status_of(self._ledger, study, recall, best, notes), agreement=agreement_of(self._ledger))

    def _best_run(self) -> BestRun:
        ledger, sign, id_column = self._ledger, 1.0 if self._asking.aim == "maximize" else -1.0, self._asking.id_column
        position = int(np.flatnonzero(ledger.target.labelled)[(sign * ledger.target.values).argmax()])
        learner, number = self._learner()[0], int(self._numbers[position])
        learner._restart(self._seed)
        learner.skip(np.flatnonzero(ledger.has_mark(SKIPPED)))
        learner.tell(np.flatnonzero(ledger.target.labelled), ledger.target.values)
        with warnings.catch_warnings(action="ignore", category=RankWarning), own_threads():
            chances = chances_of_better(learner._context(), sign) or (None, None)
        name, value = (
            id_column and cells.as_shown(ledger.table.cell(number, id_column)),
            sign * (sign * ledger.target.values).max(),
        )
        setting = setting_of(ledger.table, number, self._features)
        return BestRun(position, number + ledger.table.row_offset, name, float(value), chances[0], chances[1], setting)

    def _learner(self) -> tuple[ActiveLearner, Features]:
        if (is_numeric := self._ledger.target.is_numeric) not in self._learners:
            # No picks need leave-one-out, so the numbers of rows and classes bar nothing.
            family, features = suited(self._asking.settings, self._features, 0, 0 if is_numeric else 2, said := Notes())
            self.notes.add(said)
            self._learners[is_numeric] = learner_for(family, features.X, self._costs, self._asking), features
        return self._learners[is_numeric]

    def ask(self, n: int = 10) -> Array:
        """The `n` rows to label next, best first. They are pending until told, and later picks allow for them."""
        rows = self._sought(n)[0] if self._search else np.array([pick.position for pick in self.picks(n).rows], np.intp)
        self._pending[rows] = True
        return rows

    def ask_random(self, n: int = 10) -> Array:
        """`n` rows to label for a random sample of the whole table, which measures the model's error on it."""
        self._draw(n)
        rows = np.flatnonzero(self._needs_asking & (self._ledger.marks.states == RANDOM))[:n]
        self._pending[rows] = True
        return rows

    def tell(self, rows: ArrayLike, labels: ArrayLike) -> None:
        """Record a label for each row, in place of any that it has. If one is refused, none is recorded."""
        positions, given = checked_rows(rows, len(self._numbers)), np.asarray(labels, dtype=object).ravel()
        if len(given) != len(positions):
            raise InputError(
                "tell needs one label for each of {n:#row}; got {count}.", n=len(positions), count=len(given)
            )
        classes = class_spellings(self._ledger)
        answers = [as_cell(self._ledger, label, classes) for label in given]
        marks = self._search.marks_for(positions, self._pending) if self._search else {}
        self._step("label", positions, self._asking.target, answers, marks)

    def skip(self, rows: ArrayLike) -> None:
        """Never ask for these rows again, as when they cannot be labelled."""
        positions = checked_rows(rows, len(self._numbers))
        self._step("skip", positions, marks_column(self._ledger.table), [SKIPPED] * len(positions))

    def undo(self) -> Array:
        """Take back the last `tell` or `skip`, and return its rows; none if there is nothing to take back."""
        undoing, number = self._undoings[-1] if self._undoings else ({}, 0)
        if undoing:
            try:
                with self._ledger.editing():
                    self._ledger.write(undoing, Step("undo", self._annotator))
                    if self._ledger.file:
                        self._ledger.journal.mark_undone(number)
            except ConflictError:
                # It is no longer this campaign's answer to take back.
                self._undoings.pop()
                raise
            self._undoings.pop()
        return np.searchsorted(self._numbers, list(dict.fromkeys(row for row, _ in undoing)))

    def _labelled_table(self) -> Table:
        if not self._ledger.target.labelled.any():
            raise TooFewLabelsError("no row has a label yet.")
        return self._ledger.table

    @property
    def _needs_asking(self) -> Array:
        return ~self._ledger.target.labelled & (self._ledger.marks.states != SKIPPED) & ~self._held

    @property
    def _held(self) -> Array:
        """Rows whose answers are on their way, here or from anyone else."""
        return self._pending | held_rows(self._ledger)

    def _frozen(self) -> "Campaign":
        """A copy for another thread, which shares the models that pick."""
        own = copy.copy(self)
        own._ledger, own.notes = self._ledger.frozen(), Notes(self.notes)
        own._search = self._search.on(own._ledger) if self._search else None
        return own

    def _sought(self, count: int) -> tuple[Array, Array, int]:
        assert self._search is not None
        with naming(self._ledger.table.path), _progress.stage("Choosing rows"):
            self._ledger.refresh()
            return self._search.offer(require_count("n", count, minimum=0), self._held, self._seed, self.notes)

    def _picks(self, count: int, seed: int) -> Picks:
        if self._search:
            return self._search.as_picks(*self._sought(count), self._features, self._asking, self.notes)
        require_count("n", count, minimum=0)
        ledger = self._ledger

        def look_up(places: Array) -> tuple[Table, Array, Array]:
            return replace(ledger.table, frame=ledger.table.frame.iloc[places]), places, features.X[places]

        with naming(ledger.table.path), _progress.stage("Choosing rows"):
            ledger.refresh()
            is_open = ~ledger.target.labelled
            masks = (
                ~is_open,
                is_open & (ledger.marks.states == SKIPPED),
                is_open & (ledger.marks.states == RANDOM),
                is_open & (self._held | (ledger.marks.states == PENDING)),
            )
            told, skipped, waiting, pending = map(np.flatnonzero, masks)
            (learner, features), pool = (
                self._learner(),
                EncodedPool(told, skipped, waiting, pending, look_up),
            )
            return choose(learner, pool, ledger.target, features, self._asking, ledger.counts, count, seed, self.notes)

    def _draw(self, count: int) -> None:
        with naming(self._ledger.table.path), self._ledger.editing():
            self.notes.add(mark_sample(self._ledger, self._needs_asking, count, self._seed, self._annotator))

    def _step(
        self, kind: str, positions: list[int], column: str, values: list[Any], marks: Changes | None = None
    ) -> None:
        step = {(int(self._numbers[row]), column): value for row, value in zip(positions, values, strict=True)}
        if step:
            with self._ledger.editing():
                undoing = self._ledger.write({**step, **(marks or {})}, Step(kind, self._annotator))
            self._undoings.append(undoing)
            self._pending[positions] = False
            if self._ledger.trouble:
                warnings.warn(self._ledger.trouble, stacklevel=3)


def _user_name() -> str:
    with suppress(KeyError, OSError):
        return getpass.getuser()
    return "someone"


def _costs(table: Table, name: str) -> Array:
    column, parsed = read_column(table.frame[name], table.options, "number")
    return checked_costs(column, table.frame[name], usual_cost(name, column.summarise(parsed)))
