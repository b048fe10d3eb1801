"""What the page sends, checked."""

from typing import Any

from rankone._core.messages import InputError
from rankone._core.types import Record
from rankone._jobs.team.deciding import OutdatedError
from rankone._jobs.team.service import seat_of
from rankone._labelling.leases import Seat
from rankone._labelling.snapshot import Snapshot
from rankone._tables.cells import tidy

LONGEST = {"name": 60, "note": 2000, "text": 2000, "seen": 10_000, "column": 10_000}
LONGEST_OTHER = 200


def journal_name(snapshot: Snapshot) -> str:
    return snapshot.layout.edition[0][:8]


def key_of(snapshot: Snapshot, row: int) -> str:
    """Name a row for the page. The name outlasts a sort or an edit, and means nothing to another journal."""
    return f"{journal_name(snapshot)}-{row}"


class Given:
    """The fields of one request."""

    def __init__(self, fields: Record) -> None:
        self._fields = fields

    def has(self, name: str) -> bool:
        return self._fields.get(name) is not None

    def flag(self, name: str) -> bool:
        return bool(self._fields.get(name))

    def text(self, name: str) -> str:
        value: Any = self._fields.get(name) or ""
        most = LONGEST.get(name, LONGEST_OTHER)
        if not isinstance(value, str) or len(value) > most:
            raise InputError("A {name} is text of at most {most:,} characters.", name=name, most=most)
        return value.encode(errors="replace").decode()

    def number(self, name: str, default: int) -> int:
        value = self._fields.get(name)
        return value if type(value) is int else default

    def parts(self, name: str, most: int) -> list["Given"]:
        """Read a list of objects."""
        value = self._fields.get(name) or []
        if not isinstance(value, list) or len(value) > most or not all(isinstance(part, dict) for part in value):
            raise InputError("The {name} are a list of at most {most:,} objects.", name=name, most=most)
        return list(map(Given, value))

    @property
    def person(self) -> str:
        """The person's name, which is empty until they have given one."""
        return tidy(self.text("name"))

    @property
    def seat(self) -> Seat:
        if not self.person:
            raise InputError("Give your name first.")
        return seat_of(self.person)

    def row(self, snapshot: Snapshot) -> int:
        """Read a row's key. A key from another journal, or one that was made up, names no row."""
        key = self.text("key")
        row = key.rpartition("-")[2]
        is_known = row.isascii() and row.isdecimal() and int(row) < len(snapshot.record.summary)
        if not is_known or key_of(snapshot, int(row)) != key:
            raise OutdatedError("That row is not in this table.")
        return int(row)
