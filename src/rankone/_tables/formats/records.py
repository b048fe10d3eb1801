"""What the formats of references share: a record's fields and notes become a row."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from rankone._core.messages import InputError
from rankone._tables.decisions import ASREVIEW_NOTE, DECISION_COLUMN, decision_in_notes, decision_of_label
from rankone._tables.formats.base import Source
from rankone._tables.formats.record_notes import LABELS, cells_in_notes
from rankone._tables.layout import typed_table
from rankone._tables.notes import DecisionsDiffer
from rankone._tables.references import FIELDS
from rankone._tables.table import FIRST_ROW, Table

_LISTS = ("keywords", "authors")
# These look like numbers until one is "Suppl 2" or "e104".
_CODES = ("volume", "issue", "pages", "pmid")
_PUBMED_ADDRESS = re.compile(r"(?:pubmed\.ncbi\.nlm\.nih\.gov|ncbi\.nlm\.nih\.gov/pubmed)/(\d+)")


@dataclass(frozen=True)
class Record:
    """One reference: its `fields`, by the names in `FIELDS`, and the lines of its `notes`."""

    fields: dict[str, str]
    notes: Sequence[str] = ()


def table_of_records(source: Source, records: Sequence[Record]) -> Table:
    """Make a row of each record, even an empty one. The table keeps the records' notes."""
    rows = []
    differing = []
    for number, record in enumerate(records, FIRST_ROW):
        cells = {name: text for name, text in record.fields.items() if text} | cells_in_notes(record.notes)
        rows.append({name: text or None for name, text in cells.items()})
        if _differs_from_asreview(cells.get(DECISION_COLUMN, ""), " ".join(record.notes)):
            differing.append(number)
    body = pd.DataFrame(rows, dtype=object)
    names = [name for name in dict.fromkeys([*FIELDS, *body.columns]) if name in body]
    if not names:
        raise InputError("no record has a title or an abstract.")
    body = body.astype({name: "category" for name in _CODES if name in body})
    table = typed_table(source.path, names, body[names], source.options)
    notes = [*table.notes, DecisionsDiffer(differing)] if differing else table.notes
    return replace(table, notes=notes, stored=[record.notes for record in records])


def _differs_from_asreview(label: str, notes: str) -> bool:
    asreview_decision = decision_in_notes(" ".join(ASREVIEW_NOTE.findall(notes)))
    return asreview_decision in LABELS and asreview_decision != decision_of_label(label)


def fields_by_tag(values: Mapping[str, Sequence[str]], tags: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """Give each field the `values` of the first of its `tags` that has any, or else ""."""
    fields = {}
    for name, synonyms in tags.items():
        separator = "; " if name in _LISTS else " "
        texts = (separator.join(filter(None, values.get(tag, ()))) for tag in synonyms)
        fields[name] = next(filter(None, texts), "")
    return fields


def pubmed_id(accession: str, database: str, addresses: Iterable[str]) -> str:
    """Find a record's PMID: its accession number if that is PubMed's, or the one in a link to PubMed."""
    is_from_pubmed = re.search(r"(?i)pubmed|medline|\bnlm\b", database) and "embase" not in database.lower()
    if is_from_pubmed and accession.isdecimal():
        return accession
    found = re.fullmatch(r"(?:MEDLINE|PMID): ?(\d+)", accession) or _PUBMED_ADDRESS.search(" ".join(addresses))
    return found[1] if found else ""


def starts_like(source: Source, start: re.Pattern[str]) -> bool:
    """Say whether a file's text starts so. One whose separator was given is a plain table."""
    return not source.options.sep and start.match(source.text, 0, 20_000) is not None
