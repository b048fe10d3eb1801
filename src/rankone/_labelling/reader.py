"""The half of the store that only looks. `Store` adds the verbs."""

from collections.abc import Collection, Iterable
from itertools import takewhile
from pathlib import Path
from typing import Any

from rankone._core.messages import Note, OptionError
from rankone._core.notes import Notes
from rankone._core.types import Array
from rankone._labelling.history import Act, Entry, person_key, with_renames
from rankone._labelling.identity import find_batch_rows
from rankone._labelling.journal import Step
from rankone._labelling.leases import Lease
from rankone._labelling.log import UNDOABLE
from rankone._labelling.renaming import open_sync
from rankone._labelling.setup import Setup
from rankone._labelling.snapshot import Snapshot
from rankone._labelling.spelling import Speller
from rankone._models.settings import Settings
from rankone._tables.formats.workbook.dropdown import dropdown
from rankone._tables.options import ReadOptions
from rankone._tables.table import Table


class StoreReader:
    """The labels of one `target` of a file or a frame, and all that can be asked of them.

    `place` says which sheet or file of labels is meant, and `setup` has the choices that were given with it. A store
    that `reads_only` changes no file. Once it `defers`, only `save` writes to the table.
    """

    def __init__(
        self,
        source: Any,
        target: str | None,
        place: ReadOptions,
        setup: Setup,
        settings: Settings,
        notes: Notes,
        *,
        reads_only: bool = False,
    ) -> None:
        self._notes = notes
        self._sync = open_sync(source, target, place, setup, settings, notes, reads_only=reads_only)
        self._unwritable: Note | None = None
        self._speller: tuple[Snapshot, Speller] | None = None
        self.defers = False
        snapshot = self._sync.snapshot()
        self._dropdown = dropdown(snapshot.table, snapshot.target.name) if snapshot.target.has_classes else []
        for name in snapshot.setup.classes:
            if not snapshot.key(name):
                template = "In {option}, {name!r} would read as no label. Give {missing=:''} too."
                raise OptionError("classes", template, name=name)
        if snapshot.setup.find is not None and not snapshot.key(snapshot.setup.find):
            raise OptionError(
                "find", "{option} needs a class, and {find!r} reads as no label.", find=snapshot.setup.find
            )

    @property
    def path(self) -> Path | None:
        """The file that holds the labels. A frame has none."""
        return self._sync.reading.file.path if self._sync.reading else None

    @property
    def journal_path(self) -> Path | None:
        return self._sync.journal.path

    @property
    def is_lasting(self) -> bool:
        """Whether what is recorded will outlive this process."""
        return self._sync.journal.is_on_disk

    @property
    def trouble(self) -> Note | None:
        """Why answers are not reaching the file, if they are not."""
        return self._sync.unreadable or self._unwritable

    @property
    def first_order(self) -> Array:
        """The rows' ids, in the order in which this store first saw them."""
        return self._sync.first_order

    def snapshot(self) -> Snapshot:
        """Describe the table and its labels as they now are."""
        with self._sync.lock:
            self._sync.trusts_times = self.defers
            self._sync.refresh()
            return self._sync.snapshot()

    @property
    def latest(self) -> Snapshot:
        """The same, without a new look at the file or at what other processes have done."""
        with self._sync.lock:
            return self._sync.snapshot()

    def speller(self, snapshot: Snapshot) -> Speller:
        """Give what knows the classes, as of this snapshot."""
        cached = self._speller
        if cached is None or cached[0] is not snapshot:
            setup = snapshot.setup
            declared = setup.classes or dict.fromkeys(self._dropdown, "")
            steps = snapshot.record.class_steps
            is_firm = snapshot.settings.is_firm
            speller = Speller(
                snapshot.table,
                snapshot.target,
                declared,
                steps,
                setup.find,
                is_firm,
                setup.is_screening,
                snapshot.goals,
            )
            cached = self._speller = snapshot, speller
        return cached[1]

    def history(self, rows: Iterable[int]) -> dict[int, list[Entry]]:
        """List the entries about these rows that have not been undone, oldest first, with today's names of classes."""
        with self._sync.lock:
            return {row: with_renames(self._sync.log.entries_by_row.get(row, ())) for row in rows}

    def last_step(self, person: str, kinds: Collection[str] = UNDOABLE) -> tuple[Step, list[Entry]] | None:
        """Find a person's latest step of one of these kinds that is in force, with its entries."""
        with self._sync.lock:
            log = self._sync.log
            step = next((step for step in reversed(log.undoable[person_key(person)]) if step.kind in kinds), None)
            if step is None:
                return None
            rows = dict.fromkeys(entry.row for entry in log.entries_by_step[step.id])
            entries = (entry for history in self.history(rows).values() for entry in history)
            return step, [entry for entry in entries if entry.step == step.id and entry.act != Act.RESTORE_MARK]

    def last_shown(self, row: int) -> tuple[int | None, str]:
        """Give a row's number and the start of its cells, as when it was last handed out or answered."""
        with self._sync.lock:
            return self._sync.journal.shown(self._sync.log.id, row)

    def leases(self) -> list[Lease]:
        with self._sync.lock:
            return self._sync.journal.leases(self._sync.log.id)

    def last_active(self, person: str) -> float:
        """Give the time of a person's latest answer, or 0."""
        with self._sync.lock:
            steps = self._sync.log.undoable[person_key(person)]
            return steps[-1].at if steps else 0.0

    def n_answered_since(self, person: str, start: float) -> int:
        with self._sync.lock:
            log = self._sync.log
            recent = takewhile(lambda step: step.at > start, reversed(log.undoable[person_key(person)]))
            return sum(len(log.entries_by_step[step.id]) for step in recent)

    def find_rows(self, batch: Table, numbers: list[str]) -> Array:
        """Find the ids of a batch's rows. One that is in doubt gets −1."""
        with self._sync.lock:
            id_column = self.snapshot().id_column
            self._sync.keep_sketch()
            return find_batch_rows(self._sync.log, batch, numbers, id_column)
