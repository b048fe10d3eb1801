"""Change single cells of a text file, and leave every other byte as it was."""

import codecs
import json
import re
from itertools import groupby

from rankone._messages import InputError
from rankone._tables import marks
from rankone._tables.editors.base import Editor, UnwritableError
from rankone._tables.headerless import LIBSVM_LABEL, MARK
from rankone._tables.ris import record_spans, with_notes
from rankone._tables.table import FIRST_ROW, Changes, Table
from rankone._tables.text import END_OF_FILE, LINE, decode
from rankone._tables.write import as_text_cell


class _TextEditor(Editor):
    def __init__(self, table: Table) -> None:
        super().__init__(table)
        text, self._codec = decode(self._original, table.options.encoding)
        self._mark = self._original.removesuffix(self._codec.encode(text)[0])
        if self._mark not in (b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            raise InputError("its encoding cannot be written back unchanged. Save it as CSV UTF-8 first.")
        self._end = END_OF_FILE if text.endswith(END_OF_FILE) else ""
        self._lines: list[str] = LINE.findall(text.removesuffix(END_OF_FILE))

    def _encoded(self, lines: list[str]) -> bytes:
        try:
            return self._mark + self._codec.encode("".join(lines) + self._end)[0]
        except UnicodeEncodeError as error:
            raise UnwritableError("The file's encoding has no {letter!r}.", letter=error.object[error.start]) from None


class DelimitedEditor(_TextEditor):
    def __init__(self, table: Table) -> None:
        super().__init__(table)
        self._sep = table.options.sep or ","
        cell = rf'(?: *"(?:[^"]*+"")*+[^"]*+")?[^{(sep := re.escape(self._sep))}\r\n]*'
        self._cell = re.compile(rf"(?:^|(?<={sep})){cell}")
        self._records = re.findall(rf"(?!\Z){cell}(?:{sep}{cell})*+(?:\r\n?|\n|\Z)", "".join(self._lines))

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
        super().__init__(table)
        self._line_of = dict(zip(table.frame.index, table.label_lines or [], strict=True))

    def _content(self, changes: Changes) -> bytes:
        lines = self._lines.copy()
        for (row, name), text in changes.items():
            line = lines[self._line_of[row] - 1]
            body = line.rstrip("\r\n")
            if name == marks.COLUMN:
                changed = MARK.sub("", body) + (f" # {name}={text}" if text else "")
            elif self._table.form != "libsvm":
                changed = str(as_text_cell(text or "?")) + (mark[0] if (mark := MARK.search(body)) else "")
            elif re.search(r"[\s:#%,;]", text):
                raise UnwritableError("A label in a LIBSVM file is one number or word.")
            else:
                changed = f"{text or '?'} {LIBSVM_LABEL.sub('', body, count=1).lstrip()}"
            lines[self._line_of[row] - 1] = changed + line[len(body) :]
        return self._encoded(lines)


class JsonLinesEditor(_TextEditor):
    """A label is written as a number or a truth value, unless the column already holds text."""

    def __init__(self, table: Table) -> None:
        super().__init__(table)
        self._line_of = dict(enumerate((at for at, line in enumerate(self._lines) if line.strip()), FIRST_ROW))

    def _content(self, changes: Changes) -> bytes:
        lines, names = self._lines.copy(), {name for _, name in changes}
        texts = {
            name
            for name in names
            if any(isinstance(own, str) and own for own in self._table.cells(name).dropna().unique())
        }
        for (row, name), text in changes.items():
            line = lines[self._line_of[row]]
            owner = record = json.loads(line)
            *path, key = name.split(".")
            while path and isinstance(owner.get(path[0]), dict):
                owner = owner[path.pop(0)]
            is_literal = name not in texts and re.fullmatch(r"(?i)true|false|-?(0|[1-9][0-9]*)(\.[0-9]*[1-9])?", text)
            owner[".".join([*path, key])] = json.loads(text.lower()) if is_literal else text or None
            lines[self._line_of[row]] = (
                json.dumps(record, ensure_ascii=line.isascii()) + line[len(line.rstrip("\r\n")) :]
            )
        return self._encoded(lines)


class RisEditor(_TextEditor):
    def __init__(self, table: Table) -> None:
        super().__init__(table)
        self._spans = record_spans(self._lines)

    def _content(self, changes: Changes) -> bytes:
        lines = self._lines.copy()
        for row, cells in groupby(sorted(changes, key=lambda cell: -cell[0]), key=lambda cell: cell[0]):
            span = self._spans[row - FIRST_ROW]
            lines[span] = with_notes(lines[span], {name: changes[row, name] for _, name in cells})
        return self._encoded(lines)
