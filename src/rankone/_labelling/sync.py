"""Keep a target's journal in step with its table, which other processes and a spreadsheet may be changing too."""

import errno
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rankone._core.files import locked
from rankone._core.messages import InputError, Note
from rankone._core.notes import Notes
from rankone._core.types import Array
from rankone._labelling.classes import EDIT_STEP
from rankone._labelling.experiment import goals_known_beforehand
from rankone._labelling.identity import follow_rows, keep_first_sketch
from rankone._labelling.journal import Journal, TargetRecord
from rankone._labelling.late_labels import additions
from rankone._labelling.layout import Layout, content_columns
from rankone._labelling.log import Log
from rankone._labelling.opening import marks_column_for, register, saved_target
from rankone._labelling.paths import SUFFIX, can_write_journal, is_made, journal_path
from rankone._labelling.setup import READING, GuessesGone, Setup
from rankone._labelling.sheet import Sheet
from rankone._labelling.snapshot import Snapshot
from rankone._labelling.space_file import with_current_space
from rankone._labelling.table_file import TRIES, Reading, TableFile
from rankone._labelling.vector_file import tie_to_rows, with_tie
from rankone._labelling.view import View
from rankone._models.settings import Settings
from rankone._tables.cells.label_sets import SEPARATOR
from rankone._tables.counts import LabelCounts
from rankone._tables.formats.editor import ChangedError
from rankone._tables.marks import RANDOM
from rankone._tables.options import ReadOptions
from rankone._tables.read import open_with_target, path_of, target_column
from rankone._tables.table import Table, find_columns
from rankone._targets.multilabel import Multilabel, TakenAsMultilabel
from rankone._targets.reading import options_for_one


class TableUnreadable(Note):
    path: Path
    cause: object
    is_transient = True
    template = "{path} cannot be read now ({cause}). Answers are safe in its journal, and go in as soon as they can."


class Sync:
    """A table as last read, and its journal. Hold the `lock` for every use.

    If it `trusts_times`, a file whose time and size are the same is taken to be unchanged. `first_order` lists the
    rows' ids in the order in which this process first saw them, with −1 for any that it has lost track of. A
    `Campaign` numbers its rows by that, so that a sort of the file moves none.
    """

    log: Log
    view: View
    reading: Reading | None = None

    def __init__(
        self,
        journal: Journal,
        source: Any,
        target: str | None,
        read_options: ReadOptions,
        given: Setup,
        settings: Settings,
        notes: Notes,
        *,
        reads_only: bool,
    ) -> None:
        self.lock = threading.RLock()
        self.journal = journal
        self.reads_only = reads_only
        self.trusts_times = False
        self.unreadable: Note | None = None
        self.first_order = np.empty(0, dtype=np.intp)
        self._given_setup = given
        self._model_settings = settings
        self._notes = notes
        self._snapshot: Snapshot | None = None
        self._is_stale = False

        path = path_of(source)
        saved = saved_target(journal, str(target or read_options.label_name), path, read_options.sheet)
        self._saved_setup = saved.setup if saved else "{}"
        given = self._given_setup = with_current_space(given, self._saved_setup, path, notes)
        self.setup = given.over(self._saved_setup)
        notes.add(given.notes_on_use(self._saved_setup))
        changes = [] if reads_only else given.notes_on_changes(self._saved_setup)
        sheet = read_options.sheet or (saved.sheet if saved else None)
        options = replace(read_options, sheet=sheet, may_be_empty=bool(self.setup.space), **self.setup.subset(READING))
        try:
            self._open(source, target, options, saved)
        except ChangedError:
            # Another rankone that saves again and again must wait, or this one might never get a look.
            assert path is not None
            with locked(options.labels or path) if can_write_journal(journal_path(path)) else nullcontext():
                self._open(source, target, options, saved)
        notes.add(changes)

    def _open(self, source: Any, target: str | None, options: ReadOptions, saved: TargetRecord | None) -> None:
        if path := path_of(source):
            self.reading = TableFile(path, options, target).read()
            table = self.reading.table
            name = self.reading.target
        else:
            table, name = open_with_target(source, options, target)
        self._name = saved.name if saved else target_column(table, name, self._notes)
        guesses = self.setup.guesses
        self.setup = self.setup.without_lost_columns(table, self._given_setup)
        if gone := [name for name in guesses if name not in self.setup.guesses]:
            self._notes.add([GuessesGone(gone)])
        for hidden in self._given_setup.keywords.get("hide", ()):
            table.column(hidden, "hide")
        self._settle_kind(table)
        if known := goals_known_beforehand(self.setup, self._name, table, self._notes):
            self.settle(known=known)
        self._join(table)
        if tie := tie_to_rows(self.setup, self.view.layout.ids, self._notes):
            self.setup = with_tie(self.setup, tie)
            self._given_setup = with_tie(self._given_setup, tie)

    def _settle_kind(self, table: Table) -> None:
        """If the labels show that there are several a row, make that part of the setup, whatever becomes of them."""
        keywords = self.setup.keywords
        name = find_columns(table.places, [self._name])[0]
        is_settled = "kind" in keywords or self.setup.is_screening or SEPARATOR in "".join(self.setup.classes)
        if is_settled or name is None or not Multilabel.recognises(table.cells(name).dropna(), table.options):
            return
        if self.setup.aim_name not in (None, "count") or self._model_settings.target_kind is not None:
            raise options_for_one(name)
        self._notes.add([TakenAsMultilabel(name)])
        self.settle(kind="multilabel")

    def settle(self, **keywords: Any) -> None:
        """Add what the table, or a space's file, has shown to the setup, as if it had been given."""
        self.setup = Setup({**self.setup.keywords, **keywords})
        self._given_setup = replace(self._given_setup, keywords={**self._given_setup.keywords, **keywords})

    @property
    def settings(self) -> Settings:
        return replace(self._model_settings, kind=self.setup.kind)

    def snapshot(self) -> Snapshot:
        """Describe the table as of the last `refresh`, with whatever has been recorded here since."""
        self.view.follow(self.log)
        snapshot = self._snapshot
        if snapshot is None or snapshot.record.last_step != self.log.last_step or snapshot.setup is not self.setup:
            view = self.view
            snapshot = Snapshot(view.table, view.target, view.layout, self.log.frozen(), self.setup, self.settings)
            self._snapshot = snapshot
        return snapshot

    def refresh(self) -> None:
        """Take in what others have recorded, and what has been done to the file. If that cannot be read, say so."""
        if self.reading is None:
            return
        file = self.reading.file
        if self.journal.is_on_disk and not self.journal.is_same_file(self.reading.journal_path):
            self._leave_lost_journal()
        self.log.catch_up()
        self._merge_setup()
        try:
            self._reread()
            self.unreadable = None
        except (OSError, InputError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            self.unreadable = TableUnreadable(file.path, cause)
        path = self.reading.journal_path
        if not self.reads_only and not self.journal.is_on_disk and is_made(path) and can_write_journal(path):
            self._switch_journal(path)

    def _reread(self) -> None:
        """Read the file again and take it in, unless nothing has changed."""
        assert self.reading is not None
        is_known = self.reading.digest == self.log.target.digest and not self._is_stale
        if is_known and self.reading.is_current(trusts_times=self.trusts_times):
            return None
        for _ in range(TRIES - 1):
            try:
                return self.take_in(self.reading.file.read())
            except ChangedError:
                continue
        return self.take_in(self.reading.file.read())

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Record steps, all or none, on a log that is up to date."""
        last_step = None
        try:
            with self.journal.transaction():
                self.log.catch_up()
                last_step = self.log.last_step
                yield
                self.log.catch_up()
        except BaseException:
            if last_step is not None and self.log.last_step != last_step:
                self._reload_log()
            raise

    def _reload_log(self) -> None:
        """Forget steps that were taken in, and then did not reach the disk."""
        changed = set(self.log.states)
        self.log = Log(self.journal, self.log.id)
        self.log.changed |= changed
        self._snapshot = None

    def make_lasting(self, *, must: bool) -> None:
        """Put the journal on disk. If that cannot be done, raise PermissionError only if it `must` be."""
        if self.reading is None or self.journal.is_on_disk:
            return
        table = self.reading.file.path
        path = self.reading.journal_path
        if not self.reads_only and can_write_journal(path):
            self.reading.refuse_if_copied()
            self.keep_sketch()
            if not self.journal.put_on_disk(path, table):
                # Another process has just made one.
                self.refresh()
        if must and not self.journal.is_on_disk:
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))

    def keep_sketch(self) -> None:
        """Store the sketch of the table as first read. That is put off, since a table that is only read needs none."""
        if not self.journal.has_sketch(self.log.id):
            keep_first_sketch(self.log, self.view.layout.table, self.view.layout.columns)

    def keep_setup(self) -> None:
        """Save the choices that this process was given, in the current transaction."""
        self._merge_setup()
        if self.has_new_setup:
            for edit in additions(Setup().over(self.log.target.setup), self.setup, self.view.target):
                self.journal.record(self.log.id, EDIT_STEP, note=edit.to_json())
            self.journal.update_target(self.log.id, setup=self.setup.to_json())
            self.log.catch_up()

    def follow_saved_setup(self) -> None:
        """Go by the saved choices from now on, once the transaction that saved ours has succeeded."""
        self._given_setup = Setup()
        self._merge_setup()

    @property
    def has_new_setup(self) -> bool:
        return self._given_setup != Setup() and self.setup.to_json() != self.log.target.setup

    def _merge_setup(self) -> None:
        """Take in a setup that has been saved since the last look. The choices given to this process still win."""
        if self.log.target.setup == self._saved_setup:
            return
        reading = self.setup.kind, self._outcomes
        setup = self._given_setup.over(self.log.target.setup)
        self.setup = setup.without_lost_columns(self.view.layout.table, self._given_setup)
        self._saved_setup = self.log.target.setup
        if (self.setup.kind, self._outcomes) != reading:
            # The labels must be read again, as the new kind of target.
            self._is_stale = True

    def _leave_lost_journal(self) -> None:
        """Go on in memory if the journal has been deleted. If it has followed its table elsewhere, stop."""
        assert self.journal.path is not None
        for path in self.journal.path.parent.glob(f"*{SUFFIX}"):
            if self.journal.is_same_file(path):
                raise InputError("this table is now {name}. Go on with that file.", name=path.name.removesuffix(SUFFIX))
        self.journal.move_to_memory()

    def _switch_journal(self, path: Path) -> None:
        """Go over to the journal that another process has begun, where the rows have other ids."""
        assert self.reading is not None
        before = self.journal, self.log, self.view, self.reading, self.first_order
        layout = self.view.layout
        positions = layout.positions_of(self.first_order)
        try:
            self.journal = Journal(path, on_disk=True)
            self.first_order = np.empty(0, dtype=np.intp)
            self._join(layout.table)
        except BaseException as error:
            self.journal, self.log, self.view, self.reading, self.first_order = before
            if not isinstance(error, ChangedError):
                raise
            self.refresh()
        else:
            self.first_order = np.where(positions >= 0, self.view.layout.ids[positions], -1)

    def _sheet(self, table: Table, marks_column: str) -> Sheet:
        """Find the target's column and its marks column, however the table spells them."""
        name, marks = find_columns(table.places, [self._name, marks_column])
        return Sheet(table, name or self._name, marks or marks_column, self.settings, self._outcomes)

    @property
    def _outcomes(self) -> list[str]:
        return [goal.name for goal in self.setup.goals_for(self._name) if not goal.is_known]

    def _join(self, table: Table) -> None:
        """Find or add this target in the journal, and take in the table."""
        journal = self.journal
        with journal.transaction():
            saved = saved_target(journal, self._name, table.path, table.options.sheet)
            if saved is None:
                marks_column = marks_column_for(journal, table, self._name)
                target_id = register(journal, self._sheet(table, marks_column), marks_column)
            else:
                target_id = saved.id
                if saved.sheet != table.options.sheet:
                    journal.update_target(target_id, sheet=table.options.sheet)
            self.log = Log(journal, target_id)
            self._take_in_table(table, self.reading)
            if journal.is_on_disk:
                self.keep_sketch()
        self._merge_setup()

    def take_in(self, reading: Reading, n_added: int = 0) -> None:
        """Record how a file that has been read again differs from the journal. We may have added rows to it."""
        view = self.view
        first_order = self.first_order
        try:
            with self.transaction():
                self.keep_sketch()
                self._take_in_table(reading.table, reading, n_added)
        except BaseException:
            self.view = view
            self.first_order = first_order
            raise
        self.reading = reading
        self._is_stale = False

    def take_in_frame(self, table: Table, n_added: int) -> None:
        """Go on with a frame that has more rows at its end."""
        typed = self.view.typed
        with self.transaction():
            self.keep_sketch()
            self._take_in_table(table, None, n_added)
        self.view.typed = typed

    def _take_in_table(self, table: Table, reading: Reading | None, n_added: int = 0) -> None:
        """Find the ids of the table's rows, record the labels and marks that have changed, and make a new view."""
        journal = self.journal
        log = self.log
        # A process replaces the file only while it holds the journal, so what is checked here stays true.
        if reading and not reading.is_current():
            raise ChangedError("another program keeps changing the file.")
        sheet = self._sheet(table, log.target.marks_column)
        targets = [record.name for record in journal.targets()] + journal.format_1_targets()
        columns = content_columns(table, [*targets, *sheet.outcomes])
        seen = {"digest": reading.digest if reading else "", "reading": _how_read(table)}
        if log.target.digest is None and log.target.n_rows == 0:
            journal.set_row_order(log.id, np.arange(len(table.frame)), len(table.frame))
        earlier_ids = journal.row_order(log.id)
        ids = earlier_ids
        is_changed = seen != {"digest": log.target.digest, "reading": log.target.reading}
        if is_changed and log.target.digest is not None:
            id_column = find_columns(table.places, [self.setup.keywords.get("id", "")])[0]
            ids = follow_rows(log, sheet, columns, id_column, n_added)
        if is_changed:
            journal.update_target(log.id, **seen)
        if entries := sheet.differences(log, ids, earlier_ids):
            journal.record(log.id, "file", entries)
        log.catch_up()
        if not log.sample.draws:
            self._adopt_sample(sheet, ids)
        layout = Layout(table, sheet.target.columns, ids, columns, edition=(journal.uuid(), log.rows_step))
        self.view = View(sheet, layout)
        log.changed.update(log.states)
        self.first_order = np.r_[self.first_order, ids[~np.isin(ids, self.first_order)]]
        self._snapshot = None

    def _adopt_sample(self, sheet: Sheet, ids: Array) -> None:
        """Record a sample that only the table's marks tell of, as when its journal was left behind."""
        members = ids[sheet.marks & RANDOM > 0]
        if len(members) == 0:
            return
        numbers = sheet.table.frame.index.to_numpy()
        counts = LabelCounts.among(len(ids), numbers[sheet.target.labelled], numbers, sheet.marks)
        counts = counts.with_reach(sheet.table)
        self._notes.add(counts.notes)
        n_rows = self.log.target.n_rows
        # Where the sample stops can show which rows it was drawn from, but only while they are in their first order.
        if np.array_equal(ids, np.arange(n_rows)):
            n_rows = max(counts.drawn_from or 0, int(members.max()) + 1)
        step = self.journal.record(self.log.id, "draw")
        chance = len(members) / min(n_rows, len(ids))
        self.journal.add_sample(step, chance, n_rows, seed=0, adopted=members)
        self.log.catch_up()


def _how_read(table: Table) -> str:
    """Describe the row count and the reading options, as a text that changes when they do."""
    return repr([len(table.frame), *(getattr(table.options, name) for name in READING)])
