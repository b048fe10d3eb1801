"""A table's file: notice when it has changed, read it, and change single cells of it."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rankone._core.background import on_another_thread
from rankone._core.messages import InputError
from rankone._labelling.paths import journal_path
from rankone._tables.edit import open_editor
from rankone._tables.formats.copy import CopyEditor
from rankone._tables.formats.editor import ChangedError, CopyExistsError, Editor
from rankone._tables.options import ReadOptions
from rankone._tables.read import open_with_target
from rankone._tables.table import Changes, Table

# A file that another program is saving is read again, up to so many times.
TRIES = 5


def digest_of(contents: list[bytes]) -> str:
    """Hash the bytes of a table's files into one text."""
    return "-".join(hashlib.sha256(content).hexdigest()[:32] for content in contents)


@dataclass(frozen=True)
class TableFile:
    """Where a table is, and how to read it. Its labels may be in a second file."""

    source: Path
    options: ReadOptions
    target: str | None

    @property
    def path(self) -> Path:
        """The file that holds the labels."""
        return self.options.labels or self.source

    @property
    def _paths(self) -> list[Path]:
        return list(dict.fromkeys([self.source, self.path]))

    def contents(self) -> list[bytes]:
        return [path.read_bytes() for path in self._paths]

    def times(self) -> object:
        """Give each file's time, size and inode. They show any edit but one within milliseconds of the last."""
        return [(status.st_mtime_ns, status.st_size, status.st_ino) for status in map(Path.stat, self._paths)]

    def read(self) -> "Reading":
        """Read the table, and read it again if the file changed in the meantime."""
        for _ in range(TRIES):
            times = None
            contents = []
            # If a path is not a file, `open_with_target` gives the clearest error.
            if all(map(Path.is_file, self._paths)):
                times = self.times()
                contents = self.contents()
            table, target = open_with_target(self.source, self.options, self.target)
            if not contents or contents == self.contents():
                return Reading(self, table, target, contents, times)
        raise ChangedError("another program keeps changing the file.")

    def owner_file(self) -> Path | None:
        """Find the file by which Excel or LibreOffice says that it has the table open, under any of its names."""
        for path in (self.path, self.path.resolve()):
            for name in (f"~${path.name}", f".~lock.{path.name}#"):
                if path.with_name(name).exists():
                    return path.with_name(name)
        return None

    def copied_by(self, editor: Editor) -> "TableFile":
        """Say how to read the copy that an editor has written in this file's place."""
        options = self.options.for_another_file() if isinstance(editor, CopyEditor) else self.options
        return TableFile(editor.path, options, self.target)


class Reading:
    """A `table` as it was read from a file, and what this process has written to that file since."""

    def __init__(self, file: TableFile, table: Table, target: str, contents: list[bytes], times: object) -> None:
        self.file = file
        self.table = table
        self.target = target
        self.digest = digest_of(contents)
        self.written: dict[tuple[int, str], str] = {}
        self._original = self._contents = contents
        self._times = times

    @cached_property
    def journal_path(self) -> Path:
        return journal_path(self.file.path)

    @cached_property
    def editor(self) -> Editor:
        return open_editor(self.table, self._original[-1])

    def refuse_if_copied(self) -> None:
        """Refuse to start on a file whose labelling has gone on in a copy, where new answers could never arrive."""
        try:
            _ = self.editor
        except CopyExistsError:
            raise
        except InputError:
            return

    def is_current(self, *, trusts_times: bool = False) -> bool:
        """Say whether the file still holds the bytes that were last read from it or written to it.

        With `trusts_times`, a file whose time and size are unchanged is not read.
        """
        if not self._contents:
            return True
        times = self.file.times()
        if trusts_times and times == self._times:
            return True
        if self.file.contents() != self._contents:
            return False
        self._times = times
        return True

    def distrust_times(self) -> None:
        """Make the next `is_current` compare the file's bytes."""
        self._times = None

    def write(self, changes: Changes, before_replacing: Callable[[], object]) -> None:
        """Write the table as it was read, but for these `changes`, which replace any that were written before."""
        contents = [*self._contents[:-1], self.editor.content(changes)]
        with on_another_thread(digest_of, contents) as digest:
            self.editor.store(contents[-1], before_replacing)
            self.digest = digest()
        self.written = dict(changes)
        self._contents = contents
