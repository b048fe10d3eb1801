"""RIS files of references, through rispy. A column that RIS has no tag for is kept in a record's notes."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import pandas as pd

from rankone._core.messages import InputError
from rankone._tables.cells import as_shown, name_key
from rankone._tables.formats.base import Format, Source
from rankone._tables.formats.editor import Editor
from rankone._tables.formats.text import LINE
from rankone._tables.formats.text_editor import TextEditor
from rankone._tables.layout import typed_table
from rankone._tables.options import ReadOptions
from rankone._tables.table import FIRST_ROW, Table

# Each column's tags, of which the first that a record has is read, and the first of all is written.
TAGS = {
    "title": ("TI", "T1", "CT"),
    "abstract": ("AB", "N2"),
    "keywords": ("KW",),
    "authors": ("AU", "A1"),
    "year": ("PY", "Y1", "DA"),
    "journal": ("T2", "JF", "JO", "JA", "J2"),
    "doi": ("DO",),
}
_LISTS = ("keywords", "authors")
_NOTE_TAG = "N1  - "
_NOTE = re.compile(r"rankone (.+?): (.*)")
_ASREVIEW_NOTES = {"ASReview_relevant": ("included", "1"), "ASReview_irrelevant": ("included", "0")}
_TAGGED = re.compile(r"[A-Z][A-Z0-9] +-( |\s*$)")


def record_spans(lines: list[str]) -> list[slice]:
    """Find each record's lines, from TY to ER. rispy would pass over a broken record in silence."""
    spans = []
    start = None
    for place, line in enumerate(lines):
        if not _TAGGED.match(line):
            continue
        if line[2:5] != "  -" and line[:2] in ("TY", "ER", "TI", "T1", "AB", "N2"):
            raise InputError("line {line}: an RIS tag has two spaces before its dash.", line=place + 1)
        if start is None:
            if not line.startswith("TY"):
                raise InputError("line {line} is in no record, for lack of a TY line.", line=place + 1)
            start = place
        elif line.startswith("TY"):
            raise InputError("line {line} starts a record before the last one's ER.", line=place + 1)
        if line.startswith("ER  -"):
            spans.append(slice(start, place + 1))
            start = None
    if start is not None:
        raise InputError("the record in line {line} has no ER line, so the file may be cut short.", line=start + 1)
    return spans


def read_ris(path: Path, text: str, options: ReadOptions) -> Table:
    """Read each record as a row. The table keeps the records' lines, so that they can be written out again."""
    import rispy

    tags = ["TY", "N1", *(tag for synonyms in TAGS.values() for tag in synonyms)]
    parser = rispy.RisParser(mapping={tag: tag for tag in tags}, list_tags=tags[1:], skip_unknown_tags=True)
    all_lines = LINE.findall(text)
    records = [all_lines[span] for span in record_spans(all_lines)]
    if not records:
        raise InputError("there is no RIS record here. Each starts with a line such as 'TY  - JOUR'.")
    body = pd.DataFrame([_cells(parser.parse_lines(iter(lines))[0]) for lines in records], dtype=object)
    names = [name for name in dict.fromkeys([*TAGS, *body.columns]) if name in body]
    if not names:
        raise InputError("no record has a title or an abstract.")
    return replace(typed_table(path, names, body[names], options), stored=records)


def _cells(record: dict[str, list[str]]) -> dict[str, str]:
    """Turn a record's tags and notes into a row's cells."""
    cells = {}
    for name, tags in TAGS.items():
        separator = "; " if name in _LISTS else " "
        for tag in tags:
            parts = [part for part in record.get(tag, ()) if part]
            if parts:
                cells[name] = separator.join(parts)
                break
    if year := re.search(r"\d{4}", cells.pop("year", "")):
        cells["year"] = year[0]
    notes = record.get("N1", [])
    cells |= dict(_ASREVIEW_NOTES[note] for note in notes if note in _ASREVIEW_NOTES)
    for note in notes:
        if found := _NOTE.fullmatch(note):
            name, text = found.groups()
            cells[name] = text
    return cells


def with_notes(record: list[str], cells: dict[str, Any]) -> list[str]:
    """Give a record's lines, with these cells in its notes, in place of any that were there."""
    if odd := [name for name in cells if ": " in name]:
        raise InputError("an RIS note cannot hold the column {name!r}, whose name has a colon.", name=odd[0])
    ending = record[0][len(record[0].rstrip("\r\n")) :]
    starts = tuple(f"rankone {name}: " for name in cells)
    texts = {name: _on_one_line(cell) for name, cell in cells.items()}
    added = [f"{_NOTE_TAG}rankone {name}: {text}{ending}" for name, text in texts.items() if text]
    return [*_without_notes(record[:-1], starts), *added, record[-1]]


def _without_notes(lines: list[str], starts: tuple[str, ...]) -> Iterator[str]:
    """Drop the notes that begin with one of `starts`.

    EndNote tags only the first line of its notes. If that line goes, the next one takes over its tag.
    """
    is_in_notes = False
    owed_tag = ""
    for line in lines:
        if _TAGGED.match(line):
            is_in_notes = line.startswith(_NOTE_TAG)
            owed_tag = ""
        if is_in_notes and line.removeprefix(_NOTE_TAG).lstrip().startswith(starts):
            owed_tag = _NOTE_TAG if line.startswith(_NOTE_TAG) else owed_tag
        else:
            yield owed_tag + line
            owed_tag = ""


def ris_bytes(frame: pd.DataFrame, source: Table) -> bytes:
    """Write a table as RIS. Rows of an RIS file keep every line that they had."""
    tagged = {name: name_key(name) for name in frame.columns if name_key(name) in TAGS}
    records = []
    if source.form != "ris" and not {"title", "abstract"} & set(tagged.values()):
        raise InputError("an RIS file needs a column called title or abstract. Write this table as CSV.")
    for number, cells in zip(frame.index, frame.astype(object).to_dict("records"), strict=True):
        if source.form == "ris":
            lines = [line.rstrip("\r\n") + "\r\n" for line in source.stored[number - FIRST_ROW]]
        else:
            lines = _new_record(cells, tagged)
        untagged = {str(name): cell for name, cell in cells.items() if name not in tagged}
        records.append("".join(with_notes(lines, untagged)))
    return "\r\n".join(records).encode(errors="replace")


def _new_record(cells: dict[Any, Any], tagged: dict[str, str]) -> list[str]:
    """Write a row's cells as the lines of a record. `tagged` maps the columns to write to their keys in `TAGS`."""
    import rispy

    fields = {}
    for name, key in tagged.items():
        if text := _on_one_line(cells[name]):
            field = rispy.TAG_KEY_MAPPING[TAGS[key][0]]
            fields[field] = re.split(r" *; *", text) if key in _LISTS else text
    return [f"{line}\r\n" for line in rispy.dumps([fields]).split("\n") if _TAGGED.match(line)]


def _on_one_line(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return " ".join(as_shown(cell).split())


class RisEditor(TextEditor):
    def _split(self, text: str) -> tuple[list[str], Iterable[int]]:
        """Cut the text into records. What is before, between and after the records takes the even places."""
        lines = LINE.findall(text)
        cuts = [0, *(end for span in record_spans(lines) for end in (span.start, span.stop)), len(lines)]
        pieces = ["".join(lines[start:stop]) for start, stop in pairwise(cuts)]
        return pieces, 2 * (self._table.frame.index - FIRST_ROW) + 1

    def _edited(self, piece: str, cells: dict[str, str]) -> str:
        return "".join(with_notes(LINE.findall(piece), cells))


class Ris(Format):
    suffixes = (".ris",)
    written_suffixes = (".ris",)

    def claims(self, source: Source) -> bool:
        # Some databases export RIS as .txt, and number the records.
        return super().claims(source) or bool(re.match(r"\s*(<?\d+\.\s*>?\s+)?TY  - ", source.text))

    def read(self, source: Source) -> Table:
        return read_ris(source.path, source.text, source.options)

    def editor(self, table: Table, original: bytes) -> Editor:
        return RisEditor(table, original)

    def to_bytes(self, frame: pd.DataFrame, suffix: str, like: Table) -> bytes:
        return ris_bytes(frame, like)


RIS = Ris()
