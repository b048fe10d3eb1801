"""What a format of table files does."""

import io
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd
import pyarrow as pa

from rankone._core.messages import InputError
from rankone._tables.formats.copy import CopyEditor
from rankone._tables.formats.editor import Editor
from rankone._tables.formats.text import END_OF_FILE, decode
from rankone._tables.options import ReadOptions
from rankone._tables.table import COMPRESSED_SUFFIXES, Table

MAX_UNPACKED_BYTES = 2**31


@dataclass(frozen=True)
class Source:
    """A file that is to be read with these `options`. The `expected` names of columns help to find its header."""

    path: Path
    options: ReadOptions
    expected: Sequence[str]

    @property
    def suffix(self) -> str:
        """Its suffix in lower case, without any for compression."""
        is_compressed = self.path.suffix.lower() in COMPRESSED_SUFFIXES
        return (self.path.with_suffix("") if is_compressed else self.path).suffix.lower()

    @cached_property
    def content(self) -> bytes:
        """Its bytes, unpacked."""
        stored = self.path.read_bytes()
        codec = COMPRESSED_SUFFIXES.get(self.path.suffix.lower())
        if codec is None:
            return stored
        with pa.input_stream(pa.py_buffer(stored), codec) as stream, io.BytesIO() as unpacked:
            try:
                while block := stream.read(2**24):
                    unpacked.write(block)
                    if unpacked.tell() > MAX_UNPACKED_BYTES:
                        limit = MAX_UNPACKED_BYTES >> 30
                        raise InputError(f"the file unpacks to over {limit} GiB, which is the limit.")
            except OSError:
                raise InputError("this is not a {suffix} file, or it is damaged.", suffix=self.path.suffix) from None
            return unpacked.getvalue()

    @cached_property
    def text(self) -> str:
        return decode(self.content, self.options.encoding)[0].removesuffix(END_OF_FILE)


class Format(ABC):
    """Reads one kind of file. By default, its labels go to a copy in CSV, and no new file of this kind is written.

    `suffixes` are those of the files that it reads, and `written_suffixes` of those that it can write. If it
    `holds_types`, its numbers are stored as numbers, and so text in it that looks like a number is meant as text.
    """

    suffixes: Sequence[str] = ()
    written_suffixes: Sequence[str] = ()
    holds_types = False

    def claims(self, source: Source) -> bool:
        """Say whether a file is of this format."""
        return source.suffix in self.suffixes

    @abstractmethod
    def read(self, source: Source) -> Table:
        """Read a file that it claims."""

    def editor(self, table: Table, original: bytes) -> Editor:
        """Give what changes the cells of a table that was read from these bytes."""
        return CopyEditor(table, original, "rankone does not write this kind of file", ".csv")

    def to_bytes(self, frame: pd.DataFrame, suffix: str, like: Table) -> bytes:
        """Make a file with one of the `written_suffixes`. The frame has rows of the table `like`, and more columns."""
        raise NotImplementedError(f"{type(self).__name__} has written_suffixes, so it must define to_bytes.")
