"""EndNote's XML files, which Zotero and Mendeley also write, through lxml."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from rankone._core.messages import InputError
from rankone._tables.formats.base import Format, Source
from rankone._tables.formats.records import Record, fields_by_tag, pubmed_id, table_of_records
from rankone._tables.references import bare_doi, year_in
from rankone._tables.table import Table

if TYPE_CHECKING:
    from lxml.etree import _Element

_PATHS = {
    "title": ("titles/title",),
    "abstract": ("abstract",),
    "keywords": ("keywords/keyword",),
    "authors": ("contributors/authors/author",),
    "year": ("dates/year", "dates/pub-dates/date"),
    "journal": ("titles/secondary-title", "periodical/full-title", "periodical/abbr-1"),
    "volume": ("volume",),
    "issue": ("number", "issue"),
    "pages": ("pages",),
    "doi": ("electronic-resource-num",),
}
_START = re.compile(rb"(?s)\W{0,4}\s*<(\?xml|xml|!|records).*?(?<=<)records\b|\W{0,4}\s*<records\b")


def _texts(record: _Element, *paths: str) -> list[str]:
    """Give the text of each element on these paths. EndNote cuts a text into runs of one style."""
    return ["".join(map(str, element.itertext())) for path in paths for element in record.findall(path)]


def _record(record: _Element) -> Record:
    paths = (path for synonyms in _PATHS.values() for path in synonyms)
    values = {path: [" ".join(text.split()) for text in _texts(record, path)] for path in paths}
    fields = fields_by_tag(values, _PATHS)
    fields["year"] = year_in(fields["year"])
    fields["doi"] = bare_doi(fields["doi"])
    accession = "".join(_texts(record, "accession-num")).strip()
    database = " ".join(_texts(record, "remote-database-name", "remote-database-provider"))
    fields["pmid"] = pubmed_id(accession, database, _texts(record, "urls//url"))
    return Record(fields, "\n".join(_texts(record, "notes", "research-notes")).splitlines())


class EndNoteXml(Format):
    suffixes = (".xml",)

    def claims(self, source: Source) -> bool:
        # Without its zero bytes, the start of a UTF-16 file reads as ASCII.
        return not source.options.sep and _START.match(source.content[:4000].replace(b"\0", b"")) is not None

    def read(self, source: Source) -> Table:
        from lxml import etree

        parser = etree.XMLParser(resolve_entities=False, load_dtd=False, no_network=True, remove_comments=True)
        try:
            root = etree.fromstring(source.content, parser)
        except etree.XMLSyntaxError as error:
            template = "line {line} is not valid XML, so the file may be cut short or damaged. Export it again."
            raise InputError(template, line=error.lineno) from None
        if any(not isinstance(node.tag, str) and str(node.text).startswith("&") for node in root.iter()):
            raise InputError("this XML defines entities of its own, which are not read. Export it again, or as RIS.")
        records = list(map(_record, root.iter("record")))
        if not any(record.fields["title"] or record.fields["abstract"] for record in records):
            raise InputError("this XML has no EndNote record with a title or an abstract. Export it as RIS or CSV.")
        return table_of_records(source, records)


ENDNOTE_XML = EndNoteXml()
