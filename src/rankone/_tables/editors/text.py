"""Change single cells of a text file, and leave every other byte as it was."""

import codecs
import json
import re
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise

from rankone._messages import InputError
from rankone._tables import marks
from rankone._tables.editors.base import Editor, UnwritableError
from rankone._tables.headerless import LIBSVM_LABEL, MARK
from rankone._tables.json_lines import with_value
from rankone._tables.ris import record_spans, with_notes
from rankone._tables.table import FIRST_ROW, Changes, Table
from rankone._tables.text import END_OF_FILE, LINE, decode
from rankone._tables.write import as_text_cell

_JSON_LITERAL = re.compile(r"(?i)true|false|-?(0|[1-9][0-9]*)(\.[0-9]*[1-9])?")


class _TextEditor(Editor):
    """A file as pieces, of which each row is one. Only a piece whose cells have changed is written anew."""

    def __init__(self, table: Table, original: bytes) -> None:
        super().__init__(table, original)
        text, self._codec = decode(self._original, table.options.encoding)
        self._end = self._encoded(END_OF_FILE if text.endswith(END_OF_FILE) else "")
        self._pieces, places = self._split(text.removesuffix(END_OF_FILE))
        self._place_of = dict(zip(table.frame.index, places, strict=True))
        self._bytes = list(map(self._encoded, self._pieces))
        self._mark = self._original.removesuffix(b"".join([*self._bytes, self._end]))
        if self._mark not in (b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            raise InputError("its encoding cannot be written back unchanged. Save it as CSV UTF-8 first.")
        self._written: dict[int, dict[str, str]] = {}

    @abstractmethod
    def _split(self, text: str) -> tuple[list[str], Iterable[int]]:
        """The pieces, and each row's place among them."""

    @abstractmethod
    def _edited(self, piece: str, cells: dict[str, str]) -> str: ...

    def content(self, changes: Changes) -> bytes:
        rows: dict[int, dict[str, str]] = defaultdict(dict)
        for (row, name), text in changes.items():
            rows[self._place_of[row]][name] = text
        stale = [place for place in rows.keys() | self._written if rows.get(place) != self._written.get(place)]
        self._rewrite(stale, rows)
        return b"".join([self._mark, *self._bytes, self._end])

    def check(self, changes: Changes) -> None:
        for (row, name), text in changes.items():
            self._encoded(self._edited(self._pieces[self._place_of[row]], {name: text}))

    def _rewrite(self, places: Iterable[int], rows: dict[int, dict[str, str]]) -> None:
        pieces = {
            own: self._edited(self._pieces[own], rows[own]) if own in rows else self._pieces[own] for own in places
        }
        for place, content in {place: self._encoded(piece) for place, piece in pieces.items()}.items():
            self._bytes[place] = content
        self._written = rows

    def _encoded(self, text: str) -> bytes:
        try:
            return self._codec.encode(text)[0]
        except UnicodeEncodeError as error:
            raise UnwritableError("The file's encoding has no {letter!r}.", letter=error.object[error.start]) from None


class DelimitedEditor(_TextEditor):
    def _split(self, text: str) -> tuple[list[str], Iterable[int]]:
        self._sep, self._columns = self._table.options.sep or ",", dict(self._table.places)
        cell = rf'(?: *"(?:[^"]*+"")*+[^"]*+")?[^{(sep := re.escape(self._sep))}\r\n]*'
        self._cell = re.compile(rf"(?:^|(?<={sep})){cell}")
        self._records = re.findall(rf"(?!\Z){cell}(?:{sep}{cell})*+(?:\r\n?|\n|\Z)", text)
        return self._records, self._table.frame.index - 1

    def content(self, changes: Changes) -> bytes:
        if (columns := self._places(changes)) != self._columns:
            # Every row gets a cell for each new column.
            names, header = list(columns)[len(self._table.places) :], self._table.header_row - 1
            self._encoded("".join(names))
            self._pieces, self._columns = self._records.copy(), columns
            for place in [header, *self._place_of.values()] if names else ():
                cells = {name: name if place == header else "" for name in names}
                self._pieces[place] = self._edited(self._pieces[place], cells)
            self._rewrite(range(len(self._pieces)), {})
        return super().content(changes)

    def check(self, changes: Changes) -> None:
        self._encoded("".join(name + text for (_, name), text in changes.items()))

    def _edited(self, piece: str, cells: dict[str, str]) -> str:
        body = piece.rstrip("\r\n")
        parts = self._cell.findall(body)
        for name, given in cells.items():
            parts += [""] * ((place := self._columns[name]) + 1 - len(parts))
            text = str(as_text_cell(given))
            quoted = parts[place].startswith('"') or bool(set(text) & set(f'"\r\n{self._sep}'))
            parts[place] = '"' + text.replace('"', '""') + '"' if quoted else text
        return self._sep.join(parts) + piece[len(body) :]


class LabelLineEditor(_TextEditor):
    """For a LIBSVM file or a file of labels, where each row has a line that starts with its label."""

    def _split(self, text: str) -> tuple[list[str], Iterable[int]]:
        return LINE.findall(text), (line - 1 for line in self._table.label_lines or [])

    def _edited(self, piece: str, cells: dict[str, str]) -> str:
        body = before = piece.rstrip("\r\n")
        for name, text in cells.items():
            if name == marks.COLUMN:
                body = MARK.sub("", body) + (f" # {name}={text}" if text else "")
            elif self._table.form != "libsvm":
                body = str(as_text_cell(text or "?")) + (mark[0] if (mark := MARK.search(body)) else "")
            elif re.search(r"[\s:#%,;]", text):
                raise UnwritableError("A label in a LIBSVM file is one number or word.")
            else:
                body = f"{text or '?'} {LIBSVM_LABEL.sub('', body, count=1).lstrip()}"
        return body + piece[len(before) :]


class JsonLinesEditor(_TextEditor):
    """A label is written as a number or a truth value, unless its column already holds text."""

    def _split(self, text: str) -> tuple[list[str], Iterable[int]]:
        frame, lines = self._table.frame, LINE.findall(text)
        self._texts = {name for name, cells in frame.items() if any(isinstance(own, str) and own for own in cells)}
        filled = [place for place, line in enumerate(lines) if line.strip()]
        return lines, (filled[row - FIRST_ROW] for row in frame.index)

    def _edited(self, piece: str, cells: dict[str, str]) -> str:
        for name, text in cells.items():
            if name not in self._texts and _JSON_LITERAL.fullmatch(text):
                value = text.lower()
            else:
                value = json.dumps(text or None, ensure_ascii=piece.isascii())
            piece = with_value(piece, name, value)
        return piece


class RisEditor(_TextEditor):
    def _split(self, text: str) -> tuple[list[str], Iterable[int]]:
        """What is before, between and after the records takes the even places."""
        lines = LINE.findall(text)
        cuts = [0, *(end for span in record_spans(lines) for end in (span.start, span.stop)), len(lines)]
        return ["".join(lines[a:b]) for a, b in pairwise(cuts)], 2 * (self._table.frame.index - FIRST_ROW) + 1

    def _edited(self, piece: str, cells: dict[str, str]) -> str:
        return "".join(with_notes(LINE.findall(piece), cells))
