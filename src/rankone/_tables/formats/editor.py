"""What every editor promises: all of a change or none of it, and never over another program's work."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from itertools import count

from rankone._core.files import replacing
from rankone._core.messages import InputError, Note
from rankone._tables.notes import WritingToCopy
from rankone._tables.table import Changes, Table

COPY_MARK = ".labelled"


class UnwritableError(InputError):
    """This answer cannot go in the file, though another may."""


class ChangedError(InputError):
    """The file is no longer the one that was read."""


class CopyExistsError(InputError):
    """The file's changes go to a copy, which has been made already."""


class Editor(ABC):
    """Makes new versions of the `original` bytes that a table was read from.

    `path` is where changes go, and `notes` say why if that is not the file that was read.
    """

    def __init__(self, table: Table, original: bytes) -> None:
        source = table.options.labels or table.path
        assert source is not None
        self.path = source
        self._table = table
        self.notes: list[Note] = []
        self._original = original
        self._on_disk: bytes | None = self._original

    @abstractmethod
    def content(self, changes: Changes) -> bytes:
        """Give the table as it was read, but for `changes`. Empty text clears a cell; a new column goes last."""

    def with_rows(self, rows: Sequence[Mapping[str, str]]) -> bytes:
        """Give the table as it was read, with more rows after its last. A new column goes last."""
        raise InputError("runs can be added only to a CSV or xlsx file with a header. Save the table as one of those.")

    def check(self, changes: Changes) -> None:
        """Raise an UnwritableError if the file cannot hold these changes. Any thread may call this."""
        self.content(changes)

    def store(self, content: bytes, before_replacing: Callable[[], object] = lambda: None) -> None:
        """Replace the file, unless another program has changed it. `before_replacing` runs once the draft is done."""
        with replacing(self.path) as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
            before_replacing()
            now_on_disk = self.path.read_bytes() if self.path.exists() else None
            if now_on_disk != self._on_disk:
                raise ChangedError("another program has changed the file.")
        self._on_disk = content

    def use_copy(self, reason: str, suffix: str, *, even_of_a_copy: bool = False) -> None:
        """Send changes to a copy, unless this is one already."""
        copy = self.path.with_name(f"{self.path.stem}{COPY_MARK}{suffix}")
        if self.path.stem.endswith(COPY_MARK) and not even_of_a_copy:
            return
        if copy.exists():
            template = "{reason}, so changes go to a copy, and {copy} exists. Go on with that file, or remove it."
            raise CopyExistsError(template, reason=reason, copy=copy)
        self.notes.append(WritingToCopy(self.path, reason, copy))
        self.path = copy
        self._on_disk = None

    def _under_last_row(self, rows: Sequence[Mapping[str, str]]) -> Changes:
        """Give these rows' cells the numbers that follow the table's last row."""
        last = int(
            max(self._table.frame.index, default=self._table.header_row + (self._table.options.header_rows or 1) - 1)
        )
        return {(number, name): text for number, row in enumerate(rows, last + 1) for name, text in row.items()}

    def _places(self, changes: Changes) -> dict[str, int]:
        """Give the place of each of the table's columns, and of any new one that the changes name."""
        places = dict(self._table.places)
        for name in dict.fromkeys(name for _, name in changes if name not in places):
            # Beside the last named column, and so before any remarks in a sheet's margin.
            last = max(place for heading, place in places.items() if heading != f"Unnamed: {place}")
            places[name] = next(place for place in count(last + 1) if place not in places.values())
        return places
