"""Change single cells of a text file, and leave every other byte as it was."""

import codecs
import csv
import re
from itertools import pairwise
from pathlib import Path

from rankone._tables import marks
from rankone._tables.editors.base import Changes, Editor, UnwritableError
from rankone._tables.headerless import LIBSVM_LABEL, MARK
from rankone._tables.table import Table
from rankone._tables.text import LINE, decode
from rankone._tables.write import as_text_cell


class _TextEditor(Editor):
    def __init__(self, table: Table, source: Path) -> None:
        super().__init__(table, source)
        text, self._codec = decode(self._original, table.options.encoding)
        self._mark = self._original.removesuffix(self._codec.encode(text)[0])
        if self._mark not in (b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            raise ValueError("its encoding cannot be written back unchanged. Save it as CSV UTF-8 first.")
        self._lines: list[str] = LINE.findall(text)

    def _encoded(self, lines: list[str]) -> bytes:
        try:
            return self._mark + self._codec.encode("".join(lines))[0]
        except UnicodeEncodeError as error:
            raise UnwritableError(f"The file's encoding has no {error.object[error.start]!r}.") from None


class DelimitedEditor(_TextEditor):
    def __init__(self, table: Table) -> None:
        super().__init__(table, table.path)
        self._sep, self._records = table.options.sep or ",", self._lines
        if any('"' in line for line in self._lines):
            reader = csv.reader(self._lines, delimiter=self._sep, skipinitialspace=True)
            try:
                ends = [0, *(reader.line_num for _ in reader)]
            except csv.Error as error:
                raise ValueError(f"line {reader.line_num} cannot be edited: {error}.") from None
            self._records = ["".join(self._lines[start:end]) for start, end in pairwise(ends)]
        sep = re.escape(self._sep)
        self._cell = re.compile(rf'(?:^|(?<={sep}))(?: *"(?:[^"]|"")*")?[^{sep}\r\n]*')

    def _content(self, changes: Changes) -> bytes:
        table, records, places = self._table, self._records.copy(), self._places(changes)
        for name in list(places)[len(table.places) :]:
            for row in table.frame.index:
                records[row - 1] = self._with_cell(records[row - 1], places[name], "")
            records[table.header_row - 1] = self._with_cell(records[table.header_row - 1], places[name], name)
        for (row, name), text in changes.items():
            records[row - 1] = self._with_cell(records[row - 1], places[name], text)
        return self._encoded(records)

    def _with_cell(self, record: str, place: int, text: str) -> str:
        body = record.rstrip("\r\n")
        cells = self._cell.findall(body)
        cells += [""] * (place + 1 - len(cells))
        text = str(as_text_cell(text))
        quoted = cells[place].startswith('"') or bool(set(text) & set(f'"\r\n{self._sep}'))
        cells[place] = '"' + text.replace('"', '""') + '"' if quoted else text
        return self._sep.join(cells) + record[len(body) :]


class LabelLineEditor(_TextEditor):
    """For a LIBSVM file or a file of labels, where each row has a line that starts with its label."""

    def __init__(self, table: Table) -> None:
        super().__init__(table, table.options.labels or table.path)
        self._line_of = dict(zip(table.frame.index, table.label_lines or [], strict=True))

    def _content(self, changes: Changes) -> bytes:
        lines = self._lines.copy()
        for (row, name), text in changes.items():
            line = lines[self._line_of[row] - 1]
            body = line.rstrip("\r\n")
            if name == marks.COLUMN:
                changed = f"{MARK.sub('', body)} # {name}={text}"
            elif self._table.form != "libsvm":
                changed = str(as_text_cell(text)) + (mark[0] if (mark := MARK.search(body)) else "")
            elif re.search(r"[\s:#%,;]", text):
                raise UnwritableError("A label in a LIBSVM file is one number or word.")
            else:
                changed = f"{text} {LIBSVM_LABEL.sub('', body, count=1).lstrip()}"
            lines[self._line_of[row] - 1] = changed + line[len(body) :]
        return self._encoded(lines)
