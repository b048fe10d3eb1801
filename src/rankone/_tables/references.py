"""The fields of bibliographic references, in a table from any database or screening tool."""

import ast
import re
from collections.abc import Callable, Iterable
from urllib.parse import unquote

import pandas as pd

from rankone._tables.cells import cell_text, distinct, name_key
from rankone._tables.decisions import DECISION_COLUMN, decision_in_notes, decision_of_label
from rankone._tables.table import FIRST_ROW, Table

# Each field's usual column names, the best first. Case and punctuation do not count.
_NAMES = {
    "title": ("title", "article title", "document title", "primary title", "display name"),
    "abstract": ("abstract", "abstract note", "notes abstract"),
    "keywords": (
        *("keywords", "author keywords", "keywords display name", "manual tags", "index keywords", "keywords plus"),
        *("mesh terms", "subjects", "emtree medical index terms major focus", "automatic tags"),
    ),
    "authors": (
        *("authors", "author", "author names", "first authors", "author full names"),
        *("authorships author display name", "authorships raw author name"),
    ),
    "year": (
        *("year", "publication year", "published year", "pub year"),
        *("publication date", "date of publication", "date"),
    ),
    "journal": (
        *("journal", "source title", "journal title", "journal name", "publication title", "journal book"),
        *("primary location source display name", "secondary title", "alternate title3"),
    ),
    "volume": ("volume", "biblio volume"),
    "issue": ("issue", "biblio issue", "number"),
    "pages": ("pages", "page start", "start page", "first page", "biblio first page"),
    "doi": ("doi", "ids doi", "doi link"),
    "pmid": ("pmid", "pubmed id", "medline pmid", "ids pmid"),
    "last page": ("page end", "end page", "last page", "biblio last page"),
}
# Web of Science's tags, which name columns only in a table that has TI.
_TAGS = {
    "title": ("TI",),
    "abstract": ("AB",),
    "keywords": ("DE",),
    "authors": ("AU", "AF"),
    "year": ("PY",),
    "journal": ("SO",),
    "volume": ("VL",),
    "issue": ("IS",),
    "pages": ("BP",),
    "doi": ("DI",),
    "pmid": ("PM",),
    "last page": ("EP",),
}
FIELDS = tuple(name for name in _NAMES if name != "last page")
_DECISION_NAMES = (DECISION_COLUMN, "asreview label", "label included", "final included")
_NOTES_NAMES = ("notes", "note")
_REFERENCE_FORMS = ("ris", "medline", "web of science", "bibtex", "endnote xml")
# A table with such a column has a row for each part of a paper, and not for each paper.
_PART_NAMES = ("text", "sentence", "paragraph", "passage", "chunk", "section", "caption", "claim", "question")

_GAP = re.compile(r"NA|N/A|#N/A|NaN|nan|NULL|null|\[\]|\[No [a-z ]+ (available|found)\]")
_DOI = re.compile(r"10\.\d{4,9}(?:\.\d+)*/\S+")
_YEAR = re.compile(r"(?<!\d)(1[5-9]|20)\d\d(?=\d{4}\b|(?!\d))")
_ENDS_IN_INITIALS = re.compile(r"[a-zß-ÿ]\S* (?:[A-ZÀ-Þ][.\- ]{0,2}){1,4}(?:Jr\.?|Sr\.?|2nd|3rd)?$")
# The point in "Adeli K.Lewis G. F." where an initial runs into the next surname.
_RUN_TOGETHER = re.compile(r"(?<=[ .\-][A-ZÀ-Þ]\.)(?=[^\W\d_][\w'’])")


def reference_columns(names: Iterable[str]) -> dict[str, str]:
    """Map each of the `FIELDS` that a table has to its own column for it.

    Where the first and last pages have a column each, "pages" is the first page's.
    """
    return {field: columns[0] for field, columns in _candidates(names).items() if columns and field in FIELDS}


def reference_fields(table: Table) -> pd.DataFrame:
    """Give every row's `FIELDS` as text, with "" for a gap, under the table's index."""
    return fields_of_frame(table.frame)


def fields_of_frame(frame: pd.DataFrame, wanted: Iterable[str] = FIELDS) -> pd.DataFrame:
    """Give these fields of a frame's rows. A gap in a field's best column is filled from its next best."""
    candidates = _candidates(frame.columns)
    fields = {field: _first_filled(frame, candidates[field], _CLEANERS.get(field, str)) for field in wanted}
    if "pages" in fields:
        last_pages = _first_filled(frame, candidates["last page"], str)
        fields["pages"] = list(map(page_range, fields["pages"], last_pages))
    return pd.DataFrame(fields, index=frame.index, dtype=object)


def earlier_decisions(table: Table) -> pd.Series:
    """Give "include", "exclude", "maybe" or "" for each row, from its label, or else from its notes.

    Readers who disagreed in Rayyan give "maybe".
    """
    frame = table.frame
    labels = _first_filled(frame, _named(frame.columns, _DECISION_NAMES), str)
    if table.form in _REFERENCE_FORMS:
        records = (" ".join(table.stored[number - FIRST_ROW]) for number in frame.index)
        # rankone's own note overrules the others, even if it is empty.
        notes = ["" if f"rankone {DECISION_COLUMN}:" in record else record for record in records]
    else:
        notes = _first_filled(frame, _named(frame.columns, _NOTES_NAMES), str)
    decisions = [
        decision_of_label(label) if label else decision_in_notes(note)
        for label, note in zip(labels, notes, strict=True)
    ]
    return pd.Series(decisions, index=frame.index, dtype=object)


def locating_columns(table: Table) -> list[str]:
    """List the columns of a table of references that only say where to find each one, such as its volume."""
    candidates = _candidates(table.places)
    is_of_papers = candidates["title"] and any(candidates[field] for field in ("abstract", "journal", "doi", "pmid"))
    if not is_of_papers and table.form not in _REFERENCE_FORMS:
        return []
    return [name for field in ("volume", "issue", "pages", "last page", "pmid") for name in candidates[field]]


def is_citation_date(name: str) -> bool:
    """Say whether a column is named as a database's date of publication, which may be only a year or a season."""
    return bool(_named([name], ("publication date", "date of publication", "conference date")))


def same_papers(frame: pd.DataFrame) -> list[list[int]]:
    """Group the positions of rows that have one DOI and the same title.

    A row with no title joins its DOI's rows if they all have one title. The abstracts of a meeting may share a DOI.
    """
    if not {"title", "doi"} <= reference_columns(frame.columns).keys() or _named(frame.columns, _PART_NAMES):
        return []
    dois = fields_of_frame(frame, ["doi"])["doi"].str.lower().reset_index(drop=True)
    dois = dois[dois.duplicated(keep=False) & (dois != "")]
    titles = fields_of_frame(frame.iloc[dois.index], ["title"])["title"]
    papers: dict[str, dict[str, list[int]]] = {}
    for position, doi, title in zip(dois.index, dois, titles, strict=True):
        papers.setdefault(doi, {}).setdefault(_letters(title), []).append(position)
    groups = []
    for by_title in papers.values():
        untitled = by_title.pop("", [])
        groups += [sorted(rows + untitled) if len(by_title) == 1 else rows for rows in by_title.values()]
    return [group for group in groups if len(group) > 1]


def _letters(text: str) -> str:
    """Reduce a text to its letters and digits, in lower case."""
    return re.sub(r"[\W_]+", "", name_key(text))


def page_range(first: str, last: str) -> str:
    """Join a first and a last page, unless the first is a range already."""
    if not first or not last or first == last or re.search("[-–]", first):
        return first
    return f"{first}-{last}"


def bare_doi(text: str) -> str:
    """Find the DOI in a text, without its URL or what follows it. Give "" if there is none."""
    found = _DOI.search(unquote(text))
    return found[0].rstrip(".,;") if found else ""


def year_in(text: str) -> str:
    """Find the four digits of the year in a date. Give "" if there are none."""
    found = _YEAR.search(text)
    return found[0] if found else ""


def _candidates(names: Iterable[str]) -> dict[str, list[str]]:
    """List the columns that may hold each field, the best first."""
    names = list(names)
    tags = set(names) if "TI" in names else set()
    known = _named(names, [usual for usual_names in _NAMES.values() for usual in usual_names])
    return {
        field: [*_named(known, usual), *(tag for tag in _TAGS[field] if tag in tags)] for field, usual in _NAMES.items()
    }


def _named(names: Iterable[str], usual_names: Iterable[str]) -> list[str]:
    """List the columns that have one of the usual names, in the order of those."""
    ranks = {usual.replace(" ", ""): rank for rank, usual in enumerate(usual_names)}
    return sorted((name for name in names if _letters(name) in ranks), key=lambda name: ranks[_letters(name)])


def _first_filled(frame: pd.DataFrame, columns: list[str], clean: Callable[[str], str]) -> list[str]:
    """Give each row's cleaned text from the first of these columns in which it has any."""
    texts = [""] * len(frame)
    for name in columns:
        codes, values = distinct(frame[name])
        cleaned = [*(clean(_plain_text(value)) for value in values), ""]
        texts = [text or cleaned[code] for text, code in zip(texts, codes.tolist(), strict=True)]
    return texts


def _plain_text(cell: object) -> str:
    text = cell_text(cell)
    if text.startswith('="') and text.endswith('"'):
        # EBSCO writes ="4/3/2024", to keep a spreadsheet from changing it.
        text = text[2:-1]
    return "" if _GAP.fullmatch(text) else text


def _list_items(text: str) -> list[str]:
    """Cut a list at its semicolons or bars. ASReview writes lists as Python does."""
    if text.startswith(("['", '["')):
        try:
            return [str(item) for item in ast.literal_eval(text)]
        except (SyntaxError, ValueError, TypeError):
            pass
    return text.split(";" if ";" in text else "|")


def _joined(items: Iterable[str]) -> str:
    return "; ".join(filter(None, map(str.strip, items)))


def _keywords(text: str) -> str:
    return _joined(_list_items(text))


def _authors(text: str) -> str:
    """Join the names in a list of authors by semicolons, however they were separated."""
    names = _list_items(text)
    if len(names) > 1:
        return _joined(names)
    text = "".join(names)
    names = text.split(" and ")
    # The "and" in an organisation's name separates nothing.
    if len(names) > 1 and any("," in name or _ENDS_IN_INITIALS.search(name) for name in names):
        return _joined(names)
    if len(names) > 1 and all(2 <= len(name.split()) <= 3 and " of " not in name for name in names):
        return _joined(names)
    names = text.split(", ")
    # "Yang Z., Jiang B." is two people, and "Yang, Z." is one.
    if sum(bool(_ENDS_IN_INITIALS.search(name)) for name in names) > 1:
        return _joined(names)
    return _joined(_RUN_TOGETHER.split(text))


def _pmid(text: str) -> str:
    found = re.fullmatch(r"(?i)(?:\S*pubmed\S*/|pmid:? ?)?(\d{1,9})(?:\.0)?/?", text)
    return found[1] if found else ""


_CLEANERS: dict[str, Callable[[str], str]] = {
    "keywords": _keywords,
    "authors": _authors,
    "year": year_in,
    "doi": bare_doi,
    "pmid": _pmid,
}
