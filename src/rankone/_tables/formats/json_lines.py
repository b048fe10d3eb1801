"""JSON Lines: an object on each line. One inside another gives columns such as `meta.source`."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from rankone._core.messages import InputError
from rankone._tables.cells.label_sets import listed, members_in_list
from rankone._tables.formats.base import Format, Source
from rankone._tables.formats.editor import Editor
from rankone._tables.formats.text import LINE
from rankone._tables.formats.text_editor import TextEditor
from rankone._tables.frames import columns_of_frame
from rankone._tables.layout import typed_table
from rankone._tables.options import ReadOptions
from rankone._tables.table import FIRST_ROW, JSON_LINES_SUFFIXES, Table
from rankone._tables.write import with_types

_JSON_LITERAL = re.compile(r"(?i)true|false|-?(0|[1-9][0-9]*)(\.[0-9]*[1-9])?")


_BETWEEN_VALUES = re.compile(r"[\s,:]*")


def read_json_lines(path: Path, text: str, options: ReadOptions) -> Table:
    records = []
    for number, line in enumerate(LINE.findall(text), 1):
        try:
            records += [dict(flattened(json.loads(line)))] if line.strip() else []
        except (ValueError, AttributeError, RecursionError) as error:
            cause = f" ({error.msg}, at character {error.colno})" if isinstance(error, json.JSONDecodeError) else ""
            template = "line {line} is not one JSON object{cause}. JSON Lines has a whole object on each line."
            raise InputError(template, line=number, cause=cause) from None
    return table_of_records(path, records, options)


def table_of_records(path: Path, records: list[dict[str, Any]], options: ReadOptions) -> Table:
    if not any(records):
        raise InputError("the file is empty.")
    frame = pd.DataFrame(records, dtype=object)
    for name, cells in frame.items():
        # Whole numbers stay whole beside a gap.
        frame[name] = cells if cells.hasnans else cells.infer_objects()
    return typed_table(path, *columns_of_frame(frame), options)


def flattened(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """List an object's values by their columns' names."""
    for name, value in record.items():
        yield from flattened(value, f"{prefix}{name}.") if isinstance(value, dict) else [(prefix + name, value)]


def with_value(line: str, name: str, value: str, start: int = 0) -> str:
    """Return the line with the JSON text `value` in the column `name`. Every other character stays as it is."""
    opening = line.index("{", start)
    members = _member_spans(line, opening)
    if name in members:
        return line[: members[name].start] + value + line[members[name].stop :]
    for key, span in members.items():
        if name.startswith(f"{key}.") and line[span.start] == "{":
            return with_value(line, name.removeprefix(f"{key}."), value, span.start)
    end = max((span.stop for span in members.values()), default=opening + 1)
    comma = ", " if members else ""
    return f"{line[:end]}{comma}{json.dumps(name, ensure_ascii=line.isascii())}: {value}{line[end:]}"


def _member_spans(line: str, opening: int) -> dict[str, slice]:
    """Find where each value lies in the object whose brace is at `opening`."""
    decoder = json.JSONDecoder()

    def next_token(position: int) -> int:
        gap = _BETWEEN_VALUES.match(line, position)
        return gap.end() if gap else position

    spans = {}
    position = next_token(opening + 1)
    while line[position] != "}":
        key, end = decoder.raw_decode(line, position)
        start = next_token(end)
        end = decoder.raw_decode(line, start)[1]
        spans[key] = slice(start, end)
        position = next_token(end)
    return spans


def json_lines_bytes(frame: pd.DataFrame) -> bytes:
    records = frame.astype(object).where(frame.notna(), None).to_dict("records")
    return "".join(json.dumps(record, ensure_ascii=False, default=str) + "\n" for record in records).encode(
        errors="backslashreplace"
    )


class JsonLinesEditor(TextEditor):
    """A label is written as a number or a truth value, unless its column holds text; and in a list if it has lists."""

    def _split(self, text: str) -> tuple[list[str], Iterable[int]]:
        pieces, places = self._pieces_of(text)
        self._forms: dict[str, tuple[bool, bool]] = {}
        return pieces, (places[row - FIRST_ROW] for row in self._table.frame.index)

    def _pieces_of(self, text: str) -> tuple[list[str], list[int]]:
        """Cut the text into pieces. Return them, and the places of those that are records."""
        lines = LINE.findall(text)
        return lines, [place for place, line in enumerate(lines) if line.strip()]

    def _form_of(self, name: str) -> tuple[bool, bool]:
        """Say whether a column holds text, and whether it holds lists."""
        if name not in self._forms:
            # The table has a list as its text.
            texts = {cell for cell in self._table.cells(name).tolist() if isinstance(cell, str) and cell}
            lists = {text for text in texts if listed(text) is not None}
            holds_text = any(text not in lists or text[1] in "'\"" for text in texts)
            self._forms[name] = holds_text, bool(lists)
        return self._forms[name]

    def _edited(self, piece: str, cells: dict[str, str]) -> str:
        for name, text in cells.items():
            holds_text, holds_lists = self._form_of(name)
            members = members_in_list(text) if holds_lists else None
            values = [
                _as_json(label, holds_text, piece.isascii()) for label in ([text] if members is None else members)
            ]
            piece = with_value(piece, name, values[0] if members is None else f"[{', '.join(values)}]")
        return piece


def _as_json(label: str, holds_text: bool, is_ascii: bool) -> str:
    if not holds_text and _JSON_LITERAL.fullmatch(label):
        return label.lower()
    return json.dumps(label or None, ensure_ascii=is_ascii)


class JsonLines(Format):
    suffixes = (*JSON_LINES_SUFFIXES, ".json")
    written_suffixes = JSON_LINES_SUFFIXES
    holds_types = True

    def read(self, source: Source) -> Table:
        return read_json_lines(source.path, source.text, source.options)

    def editor(self, table: Table, original: bytes) -> Editor:
        return JsonLinesEditor(table, original)

    def to_bytes(self, frame: pd.DataFrame, suffix: str, like: Table) -> bytes:
        return json_lines_bytes(with_types(frame, like))


JSON_LINES = JsonLines()
