"""BibTeX and BibLaTeX files, through bibtexparser."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any

from rankone._core.messages import InputError
from rankone._tables.formats.base import Format, Source
from rankone._tables.formats.records import Record, fields_by_tag, pubmed_id, starts_like, table_of_records
from rankone._tables.references import bare_doi, year_in
from rankone._tables.table import Table

if TYPE_CHECKING:
    from bibtexparser.model import Block, Entry

_TAGS = {
    "title": ("title",),
    "abstract": ("abstract",),
    "keywords": ("author_keywords", "keywords", "keyword", "keywords-plus"),
    "authors": ("author",),
    "year": ("year", "date"),
    "journal": ("journal", "journaltitle", "booktitle"),
    "volume": ("volume",),
    "issue": ("number", "issue"),
    "pages": ("pages", "art_number", "article-number"),
    "doi": ("doi",),
    "pmid": ("pmid", "pubmed_id"),
}
_NOTE_TAGS = ("note", "annote", "annotation")
_START = re.compile(
    r"(?i)(?:%.*\n|[^,\t@\n]*\n)*+\s*"
    r"@(article|book|in[a-z]+|conference|misc|[a-z]*thesis|[a-z]*report|online|unpublished|string|comment|preamble)"
    r"\s*[{(]"
)
_COMMENTED_ENTRY = re.compile(r"(?m)^[ \t]*%+[ \t]*@.*\n?(?:[ \t]*%.*\n?)*")
_FIELD_LINE = re.compile(r'(?im)^[ \t,]*(title|author|abstract|year|journal|doi)\s*=\s*[{"\d]')
# Exports leave these bare, though to LaTeX they start a comment or a formula, or divide a table.
_BARE_SIGN = re.compile(r"(?<!\\)(?:(\$[^$]{0,40}?[\\^_][^$]{0,40}\$)|[%&#$])")

# A broken entry is reported as an error here, so the libraries need not print it too.
for _library in ("bibtexparser", "pylatexenc"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


def _blocks(text: str) -> Iterator[Block]:
    """Yield the file's blocks. A repeated key or field does no harm, but a broken entry is refused."""
    from bibtexparser.entrypoint import parse_string
    from bibtexparser.model import ImplicitComment, ParsingFailedBlock

    text = re.sub(r"\r\n?", "\n", text.replace("\ufeff", ""))
    text = _COMMENTED_ENTRY.sub(lambda found: "\n" * found[0].count("\n"), text)
    for block in parse_string(text, parse_stack=[]).blocks:
        line = (block.start_line or 0) + 1
        while isinstance(block, ParsingFailedBlock):
            if block.ignore_error_block is None:
                template = "the entry in line {line} cannot be read. Look there for a missing brace, quote or comma."
                raise InputError(template, line=line)
            block = block.ignore_error_block
        if isinstance(block, ImplicitComment) and _FIELD_LINE.search(block.comment):
            template = "the fields from line {line} are in no entry. Look there for a missing @ or an extra brace."
            raise InputError(template, line=line)
        yield block


def _expanded(value: str, abbreviations: Mapping[str, str]) -> str:
    """Join the parts of a value such as `jan # " 5"`, without their outer braces or quotes."""
    cuts = [-1]
    depth = 0
    is_quoted = False
    for sign in re.finditer(r'(?<!\\)[{}"#]', value):
        depth += {"{": 1, "}": -1}.get(sign[0], 0)
        if depth == 0 and sign[0] == '"':
            is_quoted = not is_quoted
        elif depth == 0 and sign[0] == "#" and not is_quoted:
            cuts.append(sign.start())
    parts = (value[start + 1 : end].strip() for start, end in zip(cuts, [*cuts[1:], len(value)], strict=True))
    return "".join(part[1:-1] if part[:1] in ("{", '"') else abbreviations.get(part.lower(), part) for part in parts)


@cache
def _latex_decoder() -> Any:
    from pylatexenc.latex2text import LatexNodes2Text

    return LatexNodes2Text()


def _plain(latex: str) -> str:
    """Turn LaTeX's accents, symbols and braces into plain text on one line."""
    text = latex.replace("{", "").replace("}", "")
    if "\\" in latex:
        escaped = _BARE_SIGN.sub(lambda found: found[1] or f"\\{found[0]}", latex)
        # The decoder fails in many ways on a command that lacks its arguments. The text is then kept as it is.
        with suppress(Exception):
            text = _latex_decoder().latex_to_text(escaped)
    return " ".join(text.split())


def _record(entry: Entry, abbreviations: Mapping[str, str]) -> Record:
    from bibtexparser.middlewares.names import split_multiple_persons_names

    written: dict[str, list[str]] = {}
    for field in entry.fields:
        written.setdefault(field.key.lower(), []).append(_expanded(field.value, abbreviations))
    if len(set(written.get("title", ()))) > 1:
        template = "the entry in line {line} has two titles, so two entries may have run together."
        raise InputError(template, line=(entry.start_line or 0) + 1)
    written["author"] = [name for names in written.get("author", ()) for name in split_multiple_persons_names(names)]
    values = {tag: list(map(_plain, written.get(tag, ()))) for tags in _TAGS.values() for tag in tags}
    values["keywords"] = [text if ";" in text else text.replace(",", ";") for text in values["keywords"]]
    values["author_keywords"] += values["keywords"]
    fields = fields_by_tag(values, _TAGS)
    fields["keywords"] = re.sub(r"\s*;\s*", "; ", fields["keywords"])
    fields["year"] = year_in(fields["year"])
    fields["pages"] = re.sub(r"\s*[-–]+\s*", "-", fields["pages"])
    fields["doi"] = bare_doi(fields["doi"])
    archive = " ".join(written.get("eprinttype", ()))
    fields["pmid"] = fields["pmid"] or pubmed_id("".join(written.get("eprint", ())), archive, written.get("url", ()))
    notes = [_plain(line) for tag in _NOTE_TAGS for note in written.get(tag, ()) for line in note.split("\n")]
    return Record(fields, notes)


class BibTex(Format):
    suffixes = (".bib", ".bibtex")

    def claims(self, source: Source) -> bool:
        return super().claims(source) or starts_like(source, _START)

    def read(self, source: Source) -> Table:
        from bibtexparser.model import Entry, String

        abbreviations: dict[str, str] = {}
        records = []
        for block in _blocks(source.text):
            if isinstance(block, String):
                abbreviations[block.key.lower()] = _expanded(block.value, abbreviations)
            elif isinstance(block, Entry):
                records.append(_record(block, abbreviations))
        if not records:
            raise InputError("there is no BibTeX entry here. Each starts with a word such as '@article'.")
        return table_of_records(source, records)


BIBTEX = BibTex()
