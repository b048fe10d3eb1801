"""Change single cells of a text file, and leave every other byte as it was."""

import codecs
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterable

from rankone._core.messages import InputError
from rankone._tables.formats.editor import Editor, UnwritableError
from rankone._tables.formats.text import END_OF_FILE, decode
from rankone._tables.table import Changes, Table


class TextEditor(Editor):
    """Edits a text file as pieces, of which each row is one. Only a piece whose cells have changed is written anew."""

    def __init__(self, table: Table, original: bytes) -> None:
        super().__init__(table, original)
        text, self._codec = decode(self._original, table.options.encoding)
        self._end = self._encoded(END_OF_FILE if text.endswith(END_OF_FILE) else "")
        self._pieces, places = self._split(text.removesuffix(END_OF_FILE))
        self._place_of = dict(zip(table.frame.index, places, strict=True))
        self._bytes = list(map(self._encoded, self._pieces))
        self._byte_order_mark = self._original.removesuffix(b"".join([*self._bytes, self._end]))
        if self._byte_order_mark not in (b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            raise InputError("its encoding cannot be written back unchanged. Save it as CSV UTF-8 first.")
        # The changes that `_bytes` now holds, by the place of each piece.
        self._applied: dict[int, dict[str, str]] = {}

    @abstractmethod
    def _split(self, text: str) -> tuple[list[str], Iterable[int]]:
        """Cut the text into pieces. Return them, and each row's place among them."""

    @abstractmethod
    def _edited(self, piece: str, cells: dict[str, str]) -> str:
        """Give a row's piece with these cells changed."""

    def content(self, changes: Changes) -> bytes:
        rows: dict[int, dict[str, str]] = defaultdict(dict)
        for (row, name), text in changes.items():
            rows[self._place_of[row]][name] = text
        stale = [place for place in rows.keys() | self._applied if rows.get(place) != self._applied.get(place)]
        self._rewrite(stale, rows)
        return b"".join([self._byte_order_mark, *self._bytes, self._end])

    def check(self, changes: Changes) -> None:
        for (row, name), text in changes.items():
            self._encoded(self._edited(self._pieces[self._place_of[row]], {name: text}))

    def _rewrite(self, places: Iterable[int], rows: dict[int, dict[str, str]]) -> None:
        """Make the bytes of these pieces anew, with the changes in `rows`. If one fails, none is changed."""
        pieces = {
            place: self._edited(self._pieces[place], rows[place]) if place in rows else self._pieces[place]
            for place in places
        }
        encoded = {place: self._encoded(piece) for place, piece in pieces.items()}
        for place, content in encoded.items():
            self._bytes[place] = content
        self._applied = rows

    def _encoded(self, text: str) -> bytes:
        try:
            return self._codec.encode(text)[0]
        except UnicodeEncodeError as error:
            raise UnwritableError("The file's encoding has no {letter!r}.", letter=error.object[error.start]) from None
