"""PubMed's MEDLINE files, through Biopython."""

import re

from rankone._core.messages import InputError
from rankone._tables.formats.base import Format, Source
from rankone._tables.formats.records import Record, fields_by_tag, starts_like, table_of_records
from rankone._tables.formats.text import LINE
from rankone._tables.references import bare_doi, year_in
from rankone._tables.table import Table

_TAGS = {
    "title": ("TI", "BTI", "TT"),
    "abstract": ("AB", "OAB"),
    "keywords": ("keywords",),
    "authors": ("FAU", "AU", "CN"),
    "year": ("DP",),
    "journal": ("JT", "TA"),
    "volume": ("VI",),
    "issue": ("IP",),
    "pages": ("PG",),
    "pmid": ("PMID",),
}
# ERIC writes this format too, and starts each record with OWN.
_START = re.compile(r"\s*(\d+[.:]?\s+)?(PMID|OWN )- ")
_TAGGED = re.compile(r"[A-Z][A-Z0-9 ]{3}-( |$)")
# Where one export ends without a line break, and the next begins.
_JOIN = re.compile(r"\ufeff|(?=PMID- \d+\s*$)(?<=\S)")


def _record_lines(text: str) -> list[list[str]]:
    """Cut the text into records, with one line for each value. Biopython would merge or split broken records."""
    records: list[list[str]] = []
    first_tag = ""
    lines = ((number, part.rstrip()) for number, line in enumerate(LINE.findall(text), 1) for part in _JOIN.split(line))
    for number, line in lines:
        if not _TAGGED.match(line):
            if records and line and not re.fullmatch(r"\d+[.:]?", line):
                records[-1][-1] += f" {line.strip()}"
            continue
        tag = line[:4].strip()
        first_tag = first_tag or tag
        if first_tag not in ("PMID", "OWN"):
            raise InputError("line {line} is in no record, for lack of a PMID line.", line=number)
        if tag == "PMID" and first_tag != "PMID":
            raise InputError("the records before line {line} have no PMID line, and this one has.", line=number)
        if tag in ("TY", "ER"):
            raise InputError("line {line} is RIS, in a MEDLINE file. Keep each export in its own file.", line=number)
        if tag == first_tag:
            records.append([])
        elif tag in ("TI", "DP") and any(earlier[:4] == line[:4] for earlier in records[-1]):
            template = "line {line} is a record's second {tag} line, so a record has lost its {first} line."
            raise InputError(template, line=number, tag=tag, first=first_tag)
        records[-1].append(line)
    return records


def _record(lines: list[str]) -> Record:
    from Bio import Medline as parser

    parsed = parser.read(iter(f"{line:6}\n" for line in lines))
    values = {tag: [value] if isinstance(value, str) else value for tag, value in parsed.items()}
    values["keywords"] = [*values.get("OT", ()), *values.get("MH", ())]
    fields = fields_by_tag(values, _TAGS)
    fields["year"] = year_in(fields["year"])
    identifiers = " ".join([*values.get("AID", ()), *values.get("LID", ())])
    dois = re.findall(r"\S+ \[doi\]|doi\.org/\S+", identifiers)
    fields["doi"] = bare_doi(" ".join(dois))
    return Record(fields)


class Medline(Format):
    suffixes = (".nbib", ".medline")

    def claims(self, source: Source) -> bool:
        # PubMed also gives it the name .txt, and people rename it .ris.
        return starts_like(source, _START) or (super().claims(source) and "TY  - " not in source.text[:2000])

    def read(self, source: Source) -> Table:
        records = _record_lines(source.text)
        if not records:
            raise InputError("there is no MEDLINE record here. Each starts with a line such as 'PMID- 12345'.")
        return table_of_records(source, list(map(_record, records)))


MEDLINE = Medline()
