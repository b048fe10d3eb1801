"""The SQLite file beside a table, and every statement that is run on it. docs/team.md gives its format."""

import json
import sqlite3
import time
import uuid
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rankone._core.files import locked
from rankone._core.messages import InputError
from rankone._core.types import Array
from rankone._labelling.history import Act, Entry
from rankone._labelling.leases import Lease
from rankone._labelling.paths import is_made, share_like
from rankone._labelling.sketch import N_BINS, Sketch, SketchColumn

VERSION = 3
BUSY_SECONDS = 60
_SCHEMA = (
    "CREATE TABLE journal (uuid TEXT NOT NULL)",
    """CREATE TABLE targets (id INTEGER PRIMARY KEY, name TEXT NOT NULL, sheet TEXT, marks_column TEXT NOT NULL,
       setup TEXT NOT NULL DEFAULT '{}', digest TEXT, reading TEXT, n_rows INTEGER NOT NULL DEFAULT 0,
       row_order BLOB)""",
    """CREATE TABLE sketches (target INTEGER NOT NULL, names TEXT NOT NULL, strength INTEGER NOT NULL,
       cells BLOB NOT NULL, minhashes BLOB)""",
    """CREATE TABLE shown (target INTEGER NOT NULL, row INTEGER NOT NULL, number INTEGER, text TEXT NOT NULL,
       PRIMARY KEY (target, row))""",
    """CREATE TABLE steps (id INTEGER PRIMARY KEY, target INTEGER NOT NULL, kind TEXT NOT NULL, person TEXT NOT NULL,
       at REAL NOT NULL, note TEXT NOT NULL, undoes INTEGER)""",
    """CREATE TABLE entries (id INTEGER PRIMARY KEY, step INTEGER NOT NULL, row INTEGER NOT NULL, act TEXT NOT NULL,
       value TEXT NOT NULL)""",
    "CREATE INDEX entries_by_step ON entries (step)",
    """CREATE TABLE samples (step INTEGER PRIMARY KEY, chance REAL NOT NULL, n_rows INTEGER NOT NULL,
       seed INTEGER NOT NULL, adopted BLOB)""",
    """CREATE TABLE checks (id INTEGER PRIMARY KEY, step INTEGER NOT NULL, row INTEGER NOT NULL,
       pool_size INTEGER NOT NULL, entered BLOB NOT NULL, exited BLOB NOT NULL)""",
    "CREATE INDEX checks_by_step ON checks (step)",
    """CREATE TABLE leases (target INTEGER NOT NULL, row INTEGER NOT NULL, holder TEXT NOT NULL, person TEXT NOT NULL,
       since REAL NOT NULL, until REAL NOT NULL, is_batch INTEGER NOT NULL, PRIMARY KEY (target, row))""",
)
_ADDED_IN_FORMAT_3 = "CREATE TABLE weights (step INTEGER PRIMARY KEY, chance REAL NOT NULL, weights BLOB NOT NULL)"
# These are kept under other names until each of their targets has been opened, since that takes the table's cells.
_FORMAT_1_TABLES = ("targets", "steps", "cells", "leases")


class TargetRecord(NamedTuple):
    """A column of labels. `digest` is of the file as last seen, which was read with the options `reading`."""

    id: int
    name: str
    sheet: str | None
    marks_column: str
    setup: str
    digest: str | None
    reading: str | None
    n_rows: int


class Step(NamedTuple):
    """One thing that a person did. If it has no person, it is something that was found in the file or written to it."""

    id: int
    kind: str
    person: str
    at: float
    note: str
    undoes: int | None


class Journal:
    """A journal on disk, or in memory: for a frame, for only reading, and until there is something to keep.

    It is used by one thread at a time. The statements are those that SQLite has had since version 3.8.
    """

    def __init__(self, path: Path | None, *, on_disk: bool) -> None:
        self.path = path
        self._inode: int | None = None
        self._database = self._connect(":memory:")
        with self._explaining_errors():
            if path is not None and is_made(path):
                if on_disk:
                    self._use_file(path)
                else:
                    with closing(sqlite3.connect(path, BUSY_SECONDS)) as stored:
                        stored.backup(self._database)
        self._upgrade()

    def _connect(self, location: str | Path) -> sqlite3.Connection:
        database = sqlite3.connect(location, BUSY_SECONDS, isolation_level=None, check_same_thread=False)
        weakref.finalize(self, database.close)
        return database

    def _use_file(self, path: Path) -> None:
        self._database = self._connect(path)
        self._inode = path.stat().st_ino

    @property
    def is_on_disk(self) -> bool:
        return self._inode is not None

    def is_same_file(self, path: Path) -> bool:
        """Say whether `path` is the very file that this journal has open, under whatever name."""
        with suppress(OSError):
            return path.stat().st_ino == self._inode
        return False

    def put_on_disk(self, path: Path, table: Path) -> bool:
        """Go on in a new file that is as private, and as shared, as the table. Return False if there is one already."""
        with locked(path), self._explaining_errors():
            if is_made(path):
                return False
            path.touch(0o600)
            share_like(table, path)
            with closing(sqlite3.connect(path, BUSY_SECONDS)) as stored:
                self._database.backup(stored)
            self._database.close()
            self.path = path
            self._use_file(path)
        return True

    def move_to_memory(self) -> None:
        """Go on with a copy in memory, as when the file has been deleted."""
        memory = self._connect(":memory:")
        with self._explaining_errors():
            self._database.backup(memory)
        self._database.close()
        self._database = memory
        self._inode = None

    def rename(self, path: Path) -> None:
        assert self.path is not None
        self._database.close()
        try:
            self.path = self.path.replace(path)
        finally:
            self._use_file(self.path)

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        """Turn SQLite's errors into an InputError that says what to do."""
        try:
            yield
        except sqlite3.Error as error:
            raise InputError(_advice(error), cause=error, source=self.path) from None

    @contextmanager
    def transaction(self, *, writes: bool = True) -> Iterator[None]:
        """Run statements all or none. What they write is on disk when the outermost transaction ends."""
        if self._database.in_transaction:
            yield
            return
        with self._explaining_errors():
            self._database.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
            try:
                yield
                self._database.commit()
            finally:
                self._database.rollback()

    def _run(self, statement: str, *values: Any) -> sqlite3.Cursor:
        with self._explaining_errors():
            return self._database.execute(statement, values)

    def _upgrade(self) -> None:
        """Create the tables of a new journal, or those that an older one lacks. Refuse a newer format."""
        if self._run("PRAGMA user_version").fetchone()[0] == VERSION:
            return
        with self.transaction():
            version = self._run("PRAGMA user_version").fetchone()[0]
            if version > VERSION:
                raise InputError("this journal is from a newer rankone. Upgrade rankone.", source=self.path)
            if version == 1:
                for name in _FORMAT_1_TABLES:
                    self._run(f"ALTER TABLE {name} RENAME TO format_1_{name}")
            if version < 2:
                for statement in _SCHEMA:
                    self._run(statement)
                self._run("INSERT INTO journal VALUES (?)", uuid.uuid4().hex)
            if version < 3:
                self._run(_ADDED_IN_FORMAT_3)
                self._run(f"PRAGMA user_version = {VERSION}")

    def uuid(self) -> str:
        return str(self._run("SELECT uuid FROM journal").fetchone()[0])

    def targets(self) -> list[TargetRecord]:
        rows = self._run(f"SELECT {', '.join(TargetRecord._fields)} FROM targets ORDER BY id")
        return list(map(TargetRecord._make, rows))

    def add_target(self, name: str, sheet: str | None, marks_column: str) -> int:
        statement = "INSERT INTO targets (name, sheet, marks_column) VALUES (?, ?, ?)"
        return int(self._run(statement, name, sheet, marks_column).lastrowid or 0)

    def update_target(self, target: int, **fields: Any) -> None:
        assignments = ", ".join(f"{name} = ?" for name in fields)
        self._run(f"UPDATE targets SET {assignments} WHERE id = ?", *fields.values(), target)

    def row_order(self, target: int) -> Array:
        """List the rows that the file had when it was last seen, in its order."""
        return _ids_from_blob(self._run("SELECT row_order FROM targets WHERE id = ?", target).fetchone()[0] or b"")

    def set_row_order(self, target: int, rows: Array, n_rows: int) -> None:
        self.update_target(target, row_order=_ids_to_blob(rows), n_rows=n_rows)

    def has_sketch(self, target: int) -> bool:
        return self._run("SELECT 1 FROM sketches WHERE target = ?", target).fetchone() is not None

    def sketch(self, target: int, n_rows: int) -> Sketch:
        statement = "SELECT names, strength, cells, minhashes FROM sketches WHERE target = ? ORDER BY rowid"
        columns = []
        for names, strength, cells, minhashes in self._run(statement, target):
            bins = None if minhashes is None else np.frombuffer(minhashes, np.uint8).reshape(-1, N_BINS).copy()
            columns.append(SketchColumn(tuple(json.loads(names)), strength, np.frombuffer(cells, "<f8"), bins))
        return Sketch(n_rows, columns)

    def set_sketch(self, target: int, sketch: Sketch) -> None:
        self._run("DELETE FROM sketches WHERE target = ?", target)
        for column in sketch.columns:
            cells = column.values.astype("<f8").tobytes()
            minhashes = None if column.minhashes is None else column.minhashes.tobytes()
            values = target, json.dumps(column.names), column.strength, cells, minhashes
            self._run("INSERT INTO sketches VALUES (?, ?, ?, ?, ?)", *values)

    def set_shown(self, target: int, rows: Iterable[tuple[int, int | None, str]]) -> None:
        """Keep each row's number and the start of its cells, to name it by if it leaves the table."""
        self._database.executemany("REPLACE INTO shown VALUES (?, ?, ?, ?)", ((target, *row) for row in rows))

    def shown(self, target: int, row: int) -> tuple[int | None, str]:
        """Give the number and text that `set_shown` kept for a row."""
        found = self._run("SELECT number, text FROM shown WHERE target = ? AND row = ?", target, row).fetchone()
        return (found[0], found[1]) if found else (None, "")

    def record(
        self,
        target: int,
        kind: str,
        entries: Iterable[tuple[int, Act, str]] = (),
        *,
        person: str = "",
        note: str = "",
        undoes: int | None = None,
        at: float | None = None,
    ) -> int:
        """Add a step, with an entry for each row that it concerns. Return its id."""
        values = target, kind, person, time.time() if at is None else at, note, undoes
        step = int(self._run("INSERT INTO steps VALUES (NULL, ?, ?, ?, ?, ?, ?)", *values).lastrowid or 0)
        rows = ((step, int(row), str(act), value) for row, act, value in entries)
        self._database.executemany("INSERT INTO entries VALUES (NULL, ?, ?, ?, ?)", rows)
        return step

    def steps(self, target: int, after: int) -> list[Step]:
        """List a target's steps that are later than the step `after`."""
        statement = "SELECT id, kind, person, at, note, undoes FROM steps WHERE id > ? AND target = ? ORDER BY id"
        return list(map(Step._make, self._run(statement, after, target)))

    def entries(self, target: int, after: int) -> list[Entry]:
        """List the entries of a target's steps that are later than the step `after`."""
        statement = """SELECT entries.id, step, row, act, value, person, at, note FROM entries
                       JOIN steps ON steps.id = step WHERE step > ? AND target = ? ORDER BY step, entries.id"""
        rows = self._run(statement, after, target)
        return [Entry(number, step, row, Act(act), *rest) for number, step, row, act, *rest in rows]

    def add_sample(self, step: int, chance: float, n_rows: int, seed: int, adopted: Array | None = None) -> None:
        rows = None if adopted is None else _ids_to_blob(adopted)
        self._run("INSERT INTO samples VALUES (?, ?, ?, ?, ?)", step, chance, n_rows, seed, rows)

    def samples(self, target: int, after: int) -> Iterator[tuple[float, int, int, Array | None]]:
        """Yield the chance, row count, seed and any adopted rows of each draw later than the step `after`."""
        statement = """SELECT chance, n_rows, seed, adopted FROM samples
                       JOIN steps ON steps.id = step WHERE step > ? AND target = ? ORDER BY step"""
        for chance, n_rows, seed, adopted in self._run(statement, after, target).fetchall():
            yield chance, n_rows, seed, None if adopted is None else _ids_from_blob(adopted)

    def add_weights(self, step: int, chance: float, weights: Array) -> None:
        self._run("INSERT INTO weights VALUES (?, ?, ?)", step, chance, weights.astype("<f2").tobytes())

    def weights(self, target: int, after: int) -> list[tuple[float, Array]]:
        """List the rows' weights that are later than the step `after`, each with the chance from which it holds."""
        statement = """SELECT chance, weights FROM weights
                       JOIN steps ON steps.id = step WHERE step > ? AND target = ? ORDER BY step"""
        return [(chance, np.frombuffer(blob, "<f2")) for chance, blob in self._run(statement, after, target)]

    def add_check(self, step: int, row: int, pool_size: int, entered: Array, exited: Array) -> None:
        values = step, row, pool_size, _ids_to_blob(entered), _ids_to_blob(exited)
        self._run("INSERT INTO checks VALUES (NULL, ?, ?, ?, ?, ?)", *values)

    def checks(self, target: int, after: int) -> list[tuple[int, int, Array, Array]]:
        """List the random checks that are later than the step `after`, in the form that `Checks.after` takes."""
        statement = """SELECT row, pool_size, entered, exited FROM checks
                       JOIN steps ON steps.id = step WHERE step > ? AND target = ? ORDER BY step, checks.id"""
        draws = self._run(statement, after, target)
        return [(row, size, _ids_from_blob(entered), _ids_from_blob(exited)) for row, size, entered, exited in draws]

    def leases(self, target: int) -> list[Lease]:
        statement = f"SELECT {', '.join(Lease._fields)} FROM leases WHERE target = ? ORDER BY rowid"
        return list(map(Lease._make, self._run(statement, target)))

    def grant(self, target: int, leases: Iterable[Lease]) -> None:
        values = ((target, *lease) for lease in leases)
        self._database.executemany("REPLACE INTO leases VALUES (?, ?, ?, ?, ?, ?, ?)", values)

    def release(self, target: int, *, holder: str | None = None, rows: Sequence[int] = ()) -> None:
        """End all of a `holder`'s leases, and any lease on these `rows`."""
        self._run("DELETE FROM leases WHERE target = ? AND holder = ?", target, holder)
        self._database.executemany("DELETE FROM leases WHERE target = ? AND row = ?", ((target, row) for row in rows))

    def format_1_targets(self) -> list[str]:
        """Name the targets that format 1 recorded, and that have not been opened since."""
        if not self._run("SELECT 1 FROM sqlite_master WHERE name = 'format_1_targets'").fetchone():
            return []
        return [name for (name,) in self._run("SELECT name FROM format_1_targets ORDER BY rowid")]

    def take_format_1(self, name: str) -> dict[str, list[dict[str, Any]]]:
        """Remove what format 1 recorded of a target, and return it by table."""
        conditions = {
            "cells": "step IN (SELECT id FROM format_1_steps WHERE target = ?)",
            "steps": "target = ?",
            "leases": "target = ?",
            "targets": "name = ?",
        }
        records = {}
        for table, condition in conditions.items():
            cursor = self._run(f"SELECT * FROM format_1_{table} WHERE {condition} ORDER BY rowid", name)
            columns = [column[0] for column in cursor.description]
            records[table] = [dict(zip(columns, row, strict=True)) for row in cursor.fetchall()]
            self._run(f"DELETE FROM format_1_{table} WHERE {condition}", name)
        if not self.format_1_targets():
            for table in _FORMAT_1_TABLES:
                self._run(f"DROP TABLE format_1_{table}")
        return records


def abandon_leases(path: Path, holder: str) -> None:
    """Leave a holder's rows to whatever its person does next. This runs as the holder goes, so it does not wait."""
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", 0.2, uri=True)) as database:
        database.execute("UPDATE leases SET holder = '' WHERE holder = ?", [holder])
        database.commit()


def _ids_to_blob(rows: Array) -> bytes:
    return bytes(np.asarray(rows, dtype="<i4").tobytes())


def _ids_from_blob(blob: bytes) -> Array:
    return np.frombuffer(blob, "<i4").astype(np.intp)


def _advice(error: sqlite3.Error) -> str:
    """Choose the message template for an error of SQLite's."""
    name = getattr(error, "sqlite_errorname", "")
    if name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
        return "the disk is full or failing ({cause}), so this was not saved. Earlier answers are safe. Make room."
    if name.startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT")):
        return "this journal is damaged ({cause}). Move it away to go on with the labels that are in the table."
    return "the journal cannot be used ({cause}), so nothing was saved."
