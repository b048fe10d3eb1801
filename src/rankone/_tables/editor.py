"""Change single cells of a user's CSV file, and leave every other byte as it was."""

import codecs
import csv
import re
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Protocol

from rankone._files import replacing
from rankone._tables.delimited import LINE, decode
from rankone._tables.table import Table
from rankone._tables.write import as_text_cell

# New text for cells, by row number and column name.
Changes = Mapping[tuple[int, str], str]


class Editor(Protocol):
    path: Path

    def save(self, changes: Changes) -> None:
        """Write the table as it was first read, but for `changes`. A new column goes last."""


class DelimitedEditor:
    def __init__(self, table: Table) -> None:
        self.path, self._table, self._sep = table.path, table, table.options.sep or ","
        self._on_disk = table.path.read_bytes()
        text, self._codec = decode(self._on_disk, table.options.encoding)
        self._mark = self._on_disk.removesuffix(self._codec.encode(text)[0])
        if self._mark not in (b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            raise ValueError("its encoding cannot be written back unchanged. Save it as CSV UTF-8 first.")
        self._records = lines = LINE.findall(text)
        if '"' in text:
            reader = csv.reader(lines, delimiter=self._sep, skipinitialspace=True)
            try:
                ends = [0, *(reader.line_num for _ in reader)]
            except csv.Error as error:
                raise ValueError(f"line {reader.line_num} cannot be edited: {error}.") from None
            self._records = ["".join(lines[start:end]) for start, end in pairwise(ends)]
        sep = re.escape(self._sep)
        self._cell = re.compile(rf'(?:^|(?<={sep}))(?: *"(?:[^"]|"")*")?[^{sep}\r\n]*')

    def save(self, changes: Changes) -> None:
        table, records = self._table, self._records.copy()
        places = dict(table.places)
        for name in dict.fromkeys(name for _, name in changes if name not in places):
            places[name] = place = max(places.values()) + 1
            for row in table.frame.index:
                records[row - 1] = self._with_cell(records[row - 1], place, "")
            records[table.header_row - 1] = self._with_cell(records[table.header_row - 1], place, name)
        for (row, name), text in changes.items():
            records[row - 1] = self._with_cell(records[row - 1], places[name], text)
        try:
            content = self._mark + self._codec.encode("".join(records))[0]
        except UnicodeEncodeError as error:
            raise UnwritableError(f"The file's encoding has no {error.object[error.start]!r}.") from None
        if table.path.read_bytes() != self._on_disk:
            raise ValueError("another program has changed the file, so the last answer was not saved. Start again.")
        with replacing(table.path) as stream:
            stream.write(content)
        self._on_disk = content

    def _with_cell(self, record: str, place: int, text: str) -> str:
        body = record.rstrip("\r\n")
        cells = self._cell.findall(body)
        cells += [""] * (place + 1 - len(cells))
        text = str(as_text_cell(text))
        quoted = cells[place].startswith('"') or bool(set(text) & set(f'"\r\n{self._sep}'))
        cells[place] = '"' + text.replace('"', '""') + '"' if quoted else text
        return self._sep.join(cells) + record[len(body) :]


class UnwritableError(ValueError):
    """This answer cannot go in the file, though another may."""


def open_editor(table: Table) -> Editor:
    return DelimitedEditor(table)
