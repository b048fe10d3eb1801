"""RIS files of references, through rispy. A column that RIS has no tag for is kept in a record's notes."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

import pandas as pd

from rankone._core.messages import InputError
from rankone._tables.cells import as_shown
from rankone._tables.decisions import ASREVIEW_NOTE, ASREVIEW_NOTES, DECISION_COLUMN, decision_of_label
from rankone._tables.formats.base import Format, Source
from rankone._tables.formats.editor import Editor
from rankone._tables.formats.record_notes import LABELS, cells_in_notes, without_cells
from rankone._tables.formats.records import Record, fields_by_tag, pubmed_id, starts_like, table_of_records
from rankone._tables.formats.text import LINE
from rankone._tables.formats.text_editor import TextEditor
from rankone._tables.references import FIELDS, fields_of_frame, page_range, reference_columns
from rankone._tables.table import FIRST_ROW, Table

# Each column's tags, of which the first that a record has is read, and the first of all is written.
TAGS = {
    "title": ("TI", "T1", "CT"),
    "abstract": ("AB", "N2"),
    "keywords": ("KW",),
    "authors": ("AU", "A1"),
    "year": ("PY", "Y1", "DA"),
    "journal": ("T2", "JF", "JO", "JA", "J2"),
    "volume": ("VL",),
    "issue": ("IS",),
    "pages": ("SP",),
    "doi": ("DO",),
}
_PMID_TAGS = ("PM", "AN", "ID", "C2", "C5", "DB", "DP", "UR")
_READ_TAGS = ["N1", "EP", *_PMID_TAGS, *(tag for synonyms in TAGS.values() for tag in synonyms)]
# Outside a record, one of these is what is left of a record. Ovid puts other tags after ER.
_CORE_TAGS = ("ER", *TAGS["title"], *TAGS["abstract"], *TAGS["authors"])
_NOTE_TAG = "N1  - "
_TAGGED = re.compile(r"[A-Z][A-Z0-9]  -")
_BADLY_SPACED = re.compile(r"[A-Z][A-Z0-9] +-( |\s*$)")
# Where one export ends and the next begins.
_JOIN = re.compile(r"(\ufeff)(?=TY  -)|(?:(?<=ER  -)|(?<=ER  - ))(?=TY  - )")
# Some databases number the records, or put a few lines about themselves first.
_START = re.compile(r'\s*(?:[^"\r\n]*+[\r\n]++){0,10}?TY  - ')


def _lines(text: str) -> list[str]:
    """Cut the text into lines, which add up to it. Each record starts one, even where two exports were joined."""
    lines: list[str] = []
    for line in LINE.findall(text):
        lines += filter(None, _JOIN.split(line)) if "TY  -" in line else [line]
    return lines


def record_spans(lines: list[str]) -> list[slice]:
    """Find each record's lines, from TY to ER. rispy would pass over a broken record in silence."""
    spans: list[slice] = []
    start = None

    def error(template: str, place: int) -> InputError:
        return InputError(template, line=1 + sum(line.endswith(("\r", "\n")) for line in lines[:place]))

    for place, line in enumerate(lines):
        if not _TAGGED.match(line):
            if _BADLY_SPACED.match(line) and not _is_wrapped_text(lines, place, start):
                raise error("line {line}: an RIS tag has two spaces before its dash.", place)
        elif line.startswith("TY"):
            if start is not None:
                raise error("line {line} starts a record before the last one's ER.", place)
            start = place
        elif start is None:
            if not spans or line[:2] in _CORE_TAGS:
                raise error("line {line} is in no record, for lack of a TY line.", place)
        elif line.startswith("ER"):
            spans.append(slice(start, place + 1))
            start = None
    if start is not None:
        raise error("the record in line {line} has no ER line, so the file may be cut short.", start)
    return spans


def _is_wrapped_text(lines: list[str], place: int, start: int | None) -> bool:
    """Say whether a line such as "T1 - and T2-weighted" is text, and not a tag that lacks a space."""
    tag = lines[place][:2]
    if start is None:
        return tag not in ("TY", *_CORE_TAGS)
    if tag in ("TY", "ER"):
        return re.fullmatch(r"(TY +- [A-Z]+|ER +-)\s*", lines[place]) is None
    earlier = [line[:2] for line in lines[start:place] if _TAGGED.match(line)]
    if earlier[-1] in ("N1", *TAGS["abstract"]):
        return True
    return not any(tag in TAGS[name] and set(TAGS[name]).isdisjoint(earlier) for name in ("title", "abstract"))


def _record(values: dict[str, list[str]]) -> Record:
    # Ovid gives the DOI twice.
    values["DO"] = list(dict.fromkeys(values.get("DO", ())))
    fields = fields_by_tag(values, TAGS)
    year = re.search(r"\d{4}", fields["year"])
    fields["year"] = year[0] if year else ""
    fields["pages"] = page_range(fields["pages"], " ".join(values.get("EP", ())))
    fields["pmid"] = _pmid({tag: " ".join(values.get(tag, ())) for tag in _PMID_TAGS})
    return Record(fields, values.get("N1", ()))


def _pmid(texts: dict[str, str]) -> str:
    """Find a record's PMID. RIS has no tag for it, so each database uses a tag that means something else to others."""
    database = f"{texts['DB']} {texts['DP']}".lower()
    tags = ["PM", *(tag for name, tag in (("scopus", "C2"), ("embase", "C5")) if name in database)]
    accession = texts["AN"] or (texts["ID"] if "ovid medline" in database else "")
    return next((texts[tag] for tag in tags if texts[tag].isdecimal()), pubmed_id(accession, database, [texts["UR"]]))


def with_notes(record: list[str], cells: dict[str, Any], *, for_asreview: bool = False) -> list[str]:
    """Give a record's lines, with these cells in its notes, in place of any that were there.

    ASReview's note is made to agree with the decision. If the record has none, one is added only `for_asreview`.
    """
    if odd := [name for name in cells if ": " in name]:
        raise InputError("an RIS note cannot hold the column {name!r}, whose name has a colon.", name=odd[0])
    ending = record[0][len(record[0].rstrip("\r\n")) :]
    texts = {name: _on_one_line(cell) for name, cell in cells.items()}
    label = texts.pop(DECISION_COLUMN, None)
    lines = list(_without_notes(record[:-1], cells))
    lines += [f"{_NOTE_TAG}rankone {name}: {text}{ending}" for name, text in texts.items() if text]
    if label is not None:
        lines = _with_decision(lines, label, ending, for_asreview=for_asreview)
    return [*lines, record[-1]]


def _with_decision(lines: list[str], label: str, ending: str, *, for_asreview: bool) -> list[str]:
    """Make a record's notes give this label, and no other decision of ASReview's."""
    decision = decision_of_label(label)
    marker = ASREVIEW_NOTES.get(decision, ASREVIEW_NOTES[""])
    lines = [ASREVIEW_NOTE.sub(marker, line) if is_note else line for line, is_note in _marked(lines)]
    if for_asreview and decision in LABELS and not any(map(ASREVIEW_NOTE.search, _notes(lines))):
        lines.append(f"{_NOTE_TAG}{marker}{ending}")
    if cells_in_notes(_notes(lines)).get(DECISION_COLUMN, "") != label:
        lines.append(f"{_NOTE_TAG}rankone {DECISION_COLUMN}: {label}{ending}")
    return lines


def _marked(lines: list[str]) -> Iterator[tuple[str, bool]]:
    """Yield each line, and whether it is in a note. EndNote tags only the first line of its notes."""
    is_note = False
    for line in lines:
        if _TAGGED.match(line):
            is_note = line.startswith(_NOTE_TAG)
        yield line, is_note


def _notes(lines: list[str]) -> list[str]:
    return [line.removeprefix(_NOTE_TAG).strip() for line, is_note in _marked(lines) if is_note]


def _without_notes(lines: list[str], columns: Collection[str]) -> Iterator[str]:
    """Drop the notes for these columns. If a tagged line goes, an untagged one after it takes over its tag."""
    owed_tag = ""
    for line, is_note in _marked(lines):
        if not is_note:
            yield line
            continue
        owed_tag = _NOTE_TAG if line.startswith(_NOTE_TAG) else owed_tag
        rest = without_cells(line.removeprefix(_NOTE_TAG), columns)
        if rest is not None:
            yield owed_tag + rest
            owed_tag = ""


def ris_bytes(frame: pd.DataFrame, source: Table) -> bytes:
    """Write a table as RIS. Rows of an RIS file keep every line that they had."""
    rows = [{str(name): cell for name, cell in row.items()} for row in frame.astype(object).to_dict("records")]
    records = []
    if source.form == "ris":
        for number, cells in zip(frame.index, rows, strict=True):
            lines = [line.rstrip("\r\n") + "\r\n" for line in source.stored[number - FIRST_ROW]]
            untagged = {name: cell for name, cell in cells.items() if name not in FIELDS}
            records.append(with_notes(lines, untagged, for_asreview=True))
    else:
        columns = reference_columns(frame.columns)
        if "title" not in columns and "abstract" not in columns:
            raise InputError("an RIS file needs a column called title or abstract. Write this table as CSV.")
        for fields, cells in zip(fields_of_frame(frame).to_dict("records"), rows, strict=True):
            records.append(with_notes(_new_record(fields), _untagged(cells, fields, columns), for_asreview=True))
    return "\r\n".join(map("".join, records)).encode(errors="replace")


def _untagged(cells: dict[str, Any], fields: dict[Any, str], columns: dict[str, str]) -> dict[str, str]:
    """Give the cells that a record's tags do not hold, such as a full date, or a DOI that is none."""
    texts = {name: _on_one_line(cell) for name, cell in cells.items()}
    for field, column in columns.items():
        is_unread = field in ("doi", "pmid") and not fields[field]
        is_shortened = field == "year" and fields[field] != texts[column]
        if not is_unread and not is_shortened:
            del texts[column]
    return {name: text for name, text in texts.items() if text}


def _new_record(fields: dict[Any, str]) -> list[str]:
    """Write a reference's fields as the lines of a record."""
    tagged = [("TY", "JOUR")]
    for name, tags in TAGS.items():
        text = fields[name]
        if name in ("keywords", "authors"):
            tagged += [(tags[0], item) for item in text.split("; ")]
        elif name == "pages" and (pages := re.fullmatch(r"(\w+) ?[-–]+ ?(?!\1$)(\w+)", text)):
            tagged += [("SP", pages[1]), ("EP", pages[2])]
        else:
            tagged.append((tags[0], text))
    if fields["pmid"]:
        # As EndNote writes a record from PubMed.
        tagged += [("AN", fields["pmid"]), ("DP", "NLM")]
    return [*(f"{tag}  - {_on_one_line(text)}\r\n" for tag, text in tagged if text), "ER  - \r\n"]


def _on_one_line(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return " ".join(as_shown(cell).split())


class RisEditor(TextEditor):
    def _split(self, text: str) -> tuple[list[str], Iterable[int]]:
        """Cut the text into records. What is before, between and after the records takes the even places."""
        lines = _lines(text)
        cuts = [0, *(end for span in record_spans(lines) for end in (span.start, span.stop)), len(lines)]
        pieces = ["".join(lines[start:stop]) for start, stop in pairwise(cuts)]
        return pieces, 2 * (self._table.frame.index - FIRST_ROW) + 1

    def _edited(self, piece: str, cells: dict[str, str]) -> str:
        return "".join(with_notes(LINE.findall(piece), cells))


class Ris(Format):
    suffixes = (".ris",)
    written_suffixes = (".ris",)

    def claims(self, source: Source) -> bool:
        return super().claims(source) or starts_like(source, _START)

    def read(self, source: Source) -> Table:
        """Read each record as a row. The table keeps the records' lines, so that they can be written out again."""
        import rispy

        mapping = {tag: tag for tag in ["TY", *_READ_TAGS]}
        parser = rispy.RisParser(
            mapping=mapping, list_tags=_READ_TAGS, delimiter_tags_mapping={}, skip_unknown_tags=True
        )
        all_lines = _lines(source.text)
        stored = [all_lines[span] for span in record_spans(all_lines)]
        if not stored:
            raise InputError("there is no RIS record here. Each starts with a line such as 'TY  - JOUR'.")
        records = [_record(parser.parse_lines(iter(lines))[0]) for lines in stored]
        return replace(table_of_records(source, records), stored=stored)

    def editor(self, table: Table, original: bytes) -> Editor:
        return RisEditor(table, original)

    def to_bytes(self, frame: pd.DataFrame, suffix: str, like: Table) -> bytes:
        return ris_bytes(frame, like)


RIS = Ris()
