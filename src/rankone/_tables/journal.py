"""The SQLite file beside a table: who answered what and when, notes, and leases. docs/team.md gives its format."""

import json
import sqlite3
import threading
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from rankone._messages import InputError
from rankone._tables.row_keys import RowKey

VERSION = 1
_SCHEMA = (
    "CREATE TABLE targets (name TEXT PRIMARY KEY, columns TEXT NOT NULL, id_column TEXT, drawn_from INT, uuid TEXT)",
    """CREATE TABLE steps (id INTEGER PRIMARY KEY, target TEXT NOT NULL, kind TEXT NOT NULL, annotator TEXT NOT NULL,
       at REAL NOT NULL, note TEXT NOT NULL, undone INTEGER NOT NULL DEFAULT 0)""",
    """CREATE TABLE cells (step INTEGER NOT NULL, content TEXT NOT NULL, row_id TEXT, name TEXT NOT NULL,
       value TEXT NOT NULL, previous TEXT NOT NULL, state TEXT NOT NULL)""",
    "CREATE INDEX cells_by_step ON cells (step)",
    "CREATE INDEX cells_by_state ON cells (state)",
    """CREATE TABLE leases (target TEXT NOT NULL, content TEXT NOT NULL, row_id TEXT, holder TEXT NOT NULL,
       until REAL NOT NULL, row INTEGER NOT NULL, pick INTEGER NOT NULL, is_second INTEGER NOT NULL,
       PRIMARY KEY (target, content))""",
    f"PRAGMA user_version = {VERSION}",
)
# A cell is on its way to the table, or in it; or it is only an opinion, which was asked for or came too late.
WAITING, SAVED, SECOND, CONFLICT = "waiting", "saved", "second", "conflict"
BUSY_SECONDS = 60


class Step(NamedTuple):
    """One act of one person: a "label", "skip", "draw", "pick", "undo", or a "review" that settles a row."""

    kind: str
    annotator: str
    note: str = ""


class Entry(NamedTuple):
    """One cell of a step. `name` is its column's."""

    step: int
    kind: str
    annotator: str
    at: float
    note: str
    undone: bool
    content: str
    row_id: str | None
    name: str
    value: str
    previous: str
    state: str

    @property
    def key(self) -> RowKey:
        return RowKey(self.content, self.row_id)


class Lease(NamedTuple):
    """A row that is someone's to answer `until` then. `row` was its number, and `pick` its place in a search."""

    content: str
    row_id: str | None
    holder: str
    until: float
    row: int
    pick: int
    is_second: bool

    @property
    def key(self) -> RowKey:
        return RowKey(self.content, self.row_id)


class Facts(NamedTuple):
    """The columns that name a target's rows, the table's size at its last random draw, and this journal's own name."""

    columns: list[str]
    id_column: str | None
    drawn_from: int | None
    uuid: str


class Journal:
    """One target's part of it. Until something is written, there is no file."""

    def __init__(self, table: Path, target: str) -> None:
        self.path, self._target = (own := table.resolve()).with_name(f"{own.name}.rankone.sqlite"), target
        self._open = threading.local()

    @contextmanager
    def transaction(self, *, writes: bool = True) -> Iterator[sqlite3.Connection]:
        """What it writes is on disk when the outermost one ends. It keeps other writers out from the start."""
        if (database := getattr(self._open, "database", None)) is not None:
            yield database
            return
        place = self.path if writes or self.path.exists() else ":memory:"
        try:
            with closing(sqlite3.connect(place, BUSY_SECONDS, isolation_level=None)) as database:
                database.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
                if (version := database.execute("PRAGMA user_version").fetchone()[0]) > VERSION:
                    raise InputError("this journal is from a newer rankone. Upgrade rankone.", source=self.path)
                for statement in _SCHEMA if writes and not version else ():
                    database.execute(statement)
                self._open.database = database
                yield database
                database.execute("COMMIT" if writes else "ROLLBACK")
        except sqlite3.Error as error:
            raise InputError(_advice(error), cause=error, source=self.path) from None
        finally:
            self._open.database = None

    def _query(self, statement: str, *values: Any) -> list[Any]:
        if getattr(self._open, "database", None) is None and not self.path.exists():
            return []
        with self.transaction(writes=False) as database:
            # Its first writer may not have finished.
            is_made = database.execute("PRAGMA user_version").fetchone()[0]
            return database.execute(statement, [self._target, *values]).fetchall() if is_made else []

    def _change(self, statement: str, *values: Any) -> Any:
        with self.transaction() as database:
            return database.execute(statement, [self._target, *values]).lastrowid

    def facts(self) -> Facts | None:
        found = self._query("SELECT columns, id_column, drawn_from, uuid FROM targets WHERE name = ?")
        return Facts(json.loads(found[0][0]), *found[0][1:]) if found else None

    def set_facts(self, columns: list[str], id_column: str | None) -> None:
        self._change(
            "INSERT INTO targets VALUES (?, ?, ?, NULL, ?) ON CONFLICT DO UPDATE SET columns = ?2, id_column = ?3",
            json.dumps(columns),
            id_column,
            uuid.uuid4().hex,
        )

    def set_drawn_from(self, n_rows: int) -> None:
        self._change("UPDATE targets SET drawn_from = ?2 WHERE name = ?1", n_rows)

    def record(self, step: Step, cells: Iterable[tuple[RowKey, str, str, str]], state: str) -> int:
        """Each cell is a row, a column's name, its value and its previous one."""
        with self.transaction() as database:
            number = self._change(
                "INSERT INTO steps VALUES (NULL, ?, ?, ?, ?, ?, 0)", *step[:2], time.time(), step.note
            )
            database.executemany(
                "INSERT INTO cells VALUES (?, ?, ?, ?, ?, ?, ?)", ((number, *key, *rest, state) for key, *rest in cells)
            )
        return int(number)

    def entries(self, condition: str = "1", *values: Any) -> list[Entry]:
        """Oldest first."""
        columns = "step, kind, annotator, at, note, undone, content, row_id, name, value, previous, state"
        source = f"cells JOIN steps ON steps.id = step WHERE target = ? AND {condition} ORDER BY step, cells.rowid"
        return list(map(Entry._make, self._query(f"SELECT {columns} FROM {source}", *values)))

    def last_step(self) -> int:
        found = self._query("SELECT id FROM steps WHERE target = ? ORDER BY id DESC LIMIT 1")
        return int(found[0][0]) if found else 0

    def settle(self, entries: Iterable[Entry], state: str) -> None:
        with self.transaction() as database:
            statement = "UPDATE cells SET state = ? WHERE step = ? AND content = ? AND name = ?"
            database.executemany(statement, ((state, own.step, own.content, own.name) for own in entries))

    def mark_undone(self, step: int) -> None:
        self._change("UPDATE steps SET undone = 1 WHERE target = ? AND id = ?", step)

    def leases(self) -> list[Lease]:
        """With those that have run out."""
        columns = "content, row_id, holder, until, row, pick, is_second"
        return list(map(Lease._make, self._query(f"SELECT {columns} FROM leases WHERE target = ?")))

    def grant(self, lease: Lease) -> None:
        self._change("REPLACE INTO leases VALUES (?, ?, ?, ?, ?, ?, ?, ?)", *lease)

    def release(self, *, holder: str | None = None, content: str | None = None) -> None:
        self._change("DELETE FROM leases WHERE target = ? AND (holder = ? OR content = ?)", holder, content)


def _advice(error: sqlite3.Error) -> str:
    name = getattr(error, "sqlite_errorname", "")
    if name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
        return "the disk is full or failing ({cause}), so this was not saved. Earlier answers are safe. Make room."
    if name.startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT", "SQLITE_ERROR")):
        return "this journal is damaged ({cause}). Move it away to go on: the labels are in the table."
    return "the journal cannot be written ({cause}), so this was not saved."
