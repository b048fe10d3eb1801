"""Web of Science's tagged files, through rispy."""

import re

from rankone._core.messages import InputError
from rankone._tables.formats.base import Format, Source
from rankone._tables.formats.records import Record, fields_by_tag, pubmed_id, starts_like, table_of_records
from rankone._tables.formats.text import LINE
from rankone._tables.references import bare_doi, page_range, year_in
from rankone._tables.table import Table

_TAGS = {
    "title": ("TI",),
    "abstract": ("AB",),
    "keywords": ("keywords",),
    "authors": ("AF", "AU", "CA", "GP"),
    "year": ("PY", "EA", "PD"),
    "journal": ("SO", "JI", "J9"),
    "volume": ("VL",),
    "issue": ("IS",),
    "pages": ("BP", "AR"),
    "doi": ("DI",),
    "pmid": ("PM",),
}
_READ_TAGS = ["DE", "ID", "EP", "UT", *(tag for synonyms in _TAGS.values() for tag in synonyms)]
_START = re.compile(r"\s*(FN [^\r\n]*\s+VR |PT [A-Z] *[\r\n]+[A-Z][A-Z0-9] )")
_TABBED_START = re.compile("PT\t")
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_TAGGED = re.compile(r"[A-Z][A-Z0-9]( |$)")


def _record_lines(text: str) -> list[list[str]]:
    """Cut the text into records, from PT to ER. rispy would pass over a broken record in silence."""
    records: list[list[str]] = []
    start = None
    for number, full_line in enumerate(LINE.findall(text), 1):
        line = full_line.lstrip("\ufeff").rstrip()
        tag = line[:2] if _TAGGED.match(line) else ""
        if tag == "PT":
            if start is not None:
                raise InputError("line {line} starts a record before the last one's ER.", line=number)
            start = number
            records.append([])
        if start is None:
            if tag not in ("", "FN", "VR", "EF"):
                raise InputError("line {line} is in no record, for lack of a PT line.", line=number)
        elif line == "ER":
            records[-1].append(line)
            start = None
        elif line:
            records[-1].append(line if tag and tag != "ER" else f"   {line.strip()}")
    if start is not None:
        raise InputError("the record in line {line} has no ER line, so the file may be cut short.", line=start)
    return records


def _record(values: dict[str, list[str]]) -> Record:
    # A line holds one author, but keywords run on from line to line.
    values["keywords"] = [" ".join(values.get(tag, ())) for tag in ("DE", "ID")]
    fields = fields_by_tag(values, _TAGS)
    fields["year"] = year_in(fields["year"])
    fields["pages"] = page_range(fields["pages"], "".join(values.get("EP", ())))
    fields["doi"] = bare_doi(fields["doi"])
    fields["pmid"] = fields["pmid"] or pubmed_id("".join(values.get("UT", ())), "", ())
    return Record(fields)


def _unquoted_rows(source: Source) -> list[dict[str, list[str]]]:
    """Read a tab-delimited export that is no valid TSV, as when a title starts with a quote. Give [] for any other."""
    if not starts_like(source, _TABBED_START):
        return []
    header, *rows = (line.rstrip("\r\n").split("\t") for line in LINE.findall(source.text) if line.strip())
    has_stray_quote = any(cell[:1] == '"' and not _QUOTED.fullmatch(cell) for row in rows for cell in row)
    # Each row may end in one more tab than the header.
    are_even = all(len(row) >= len(header) and not any(row[len(header) :]) for row in rows)
    if not has_stray_quote or not are_even or "TI" not in header or any(len(tag) > 2 for tag in header):
        return []
    return [{tag: [cell] for tag, cell in zip(header, row, strict=False)} for row in rows]


class WebOfScience(Format):
    suffixes = (".ciw", ".isi")

    def claims(self, source: Source) -> bool:
        if starts_like(source, _START) or _unquoted_rows(source):
            return True
        return super().claims(source) and "TY  - " not in source.text[:2000]

    def read(self, source: Source) -> Table:
        import rispy

        if rows := _unquoted_rows(source):
            return table_of_records(source, list(map(_record, rows)))
        records = _record_lines(source.text)
        if not records:
            raise InputError("there is no Web of Science record here. Each starts with a line such as 'PT J'.")
        mapping = {tag: tag for tag in ["PT", *_READ_TAGS]}
        parser = rispy.WokParser(mapping=mapping, list_tags=_READ_TAGS, ignore=[], skip_unknown_tags=True)
        return table_of_records(source, [_record(parser.parse_lines(iter(lines))[0]) for lines in records])


WEB_OF_SCIENCE = WebOfScience()
