"""Add exports' records to a review, and take back a removal."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence

from rankone._core.messages import InputError, Note
from rankone._jobs.references.duplicates import sort_into_papers
from rankone._jobs.references.files import Review, Row
from rankone._jobs.references.matching import REASONS, Reference
from rankone._labelling.screening import goes_on
from rankone._tables.cells import as_shown
from rankone._tables.decisions import DECISION_COLUMN
from rankone._tables.marks import DUPLICATE_OF, RECORD_ID
from rankone._tables.references import FIELDS, earlier_decisions, reference_columns, reference_fields
from rankone._tables.table import Table

BY_HAND = "added by hand"
_COMPARED = ("title", "authors", "year", "journal", "volume", "pages", "doi", "pmid")


class DecisionsDiffer(Note):
    ids: list[str]
    template = "The copies of these records have different decisions, so none is carried over: {ids:list}."


class DecisionsKept(Note):
    ids: list[str]
    template = "The new exports have the opposite decision on these records, which keep their own: {ids:list}."


class RecordsReturned(Note):
    count: int
    template = "Added again, since they are in these exports and had left the table: {count:#record}."


def entries_of(table: Table, source: str) -> list[Row]:
    """Give an entry for each record of an export. It has no number and no paper yet."""
    if "title" not in reference_columns(table.places):
        template = "no column seems to hold the titles. Name one 'title'. The columns are {names:list}."
        raise InputError(template, names=list(table.places), source=table.path)
    fields = reference_fields(table)
    entries = []
    seen = Counter[str]()
    for values, decision in zip(fields.to_numpy(dtype=object).tolist(), earlier_decisions(table), strict=True):
        entry = dict(zip(FIELDS, values, strict=True)) | {"source": source, DECISION_COLUMN: decision, "removed_as": ""}
        described = "\0".join(entry[name] for name in (_COMPARED if entry["title"] else FIELDS)).encode(
            errors="replace"
        )
        digest = hashlib.sha256(described).hexdigest()[:16]
        # An export may have one record twice.
        seen[digest] += 1
        entries.append(entry | {"fingerprint": f"x{digest}-{seen[digest]}"})
    return entries


def add_entries(review: Review, offered: Sequence[Row]) -> list[Note]:
    """Add the entries that the review has not had from their exports before, each to its paper's row."""
    _list_rows_added_by_hand(review)
    rows = review.by_id()
    given = {_identity(entry) for entry in offered}
    kept = [entry for entry in review.entries if entry[RECORD_ID] in rows or _identity(entry) not in given]
    notes: list[Note] = [RecordsReturned(len(review.entries) - len(kept))] if len(kept) < len(review.entries) else []
    ids = review.new_ids()
    last_number = _last_number(review)
    known = set(map(_identity, kept))
    new = [entry for entry in offered if _identity(entry) not in known]
    for number, entry in enumerate(new, last_number + 1):
        entry["entry"] = str(number)
    review.entries = kept + new

    old = [entry for entry in kept if entry[RECORD_ID] in rows]
    entries = old + new
    first_places: dict[str, int] = {}
    settled = [first_places.setdefault(entry[RECORD_ID], place) for place, entry in enumerate(old)]
    papers = sort_into_papers([Reference.of(*(entry[name] for name in _COMPARED)) for entry in entries], settled)
    copies = defaultdict(list)
    for entry, first, verdict in zip(entries, papers.firsts, papers.verdicts, strict=True):
        copies[first].append(entry)
        if RECORD_ID not in entry:
            entry["removed_as"] = REASONS.get(verdict, "")
    undecided = []
    overruled = []
    for first in dict.fromkeys(papers.firsts[len(old) :]):
        if first >= len(old):
            fullest = max(copies[first], key=_fullness)
            fullest["removed_as"] = ""
            review.rows.append({RECORD_ID: next(ids), **{name: fullest[name] for name in FIELDS}})
        row = review.rows[-1] if first >= len(old) else rows[entries[first][RECORD_ID]]
        decided = as_shown(row.get(DECISION_COLUMN))
        arriving = [
            entry[DECISION_COLUMN] for entry in copies[first] if RECORD_ID not in entry and entry[DECISION_COLUMN]
        ]
        if decided and any(goes_on(decision) != goes_on(decided) for decision in arriving):
            overruled.append(row[RECORD_ID])
        if not _fill(row, copies[first]):
            undecided.append(row[RECORD_ID])
    rows = review.by_id()
    for first, second in papers.doubts:
        row = rows[entries[second][RECORD_ID]]
        row[DUPLICATE_OF] = " ".join(filter(None, [row.get(DUPLICATE_OF), f"{entries[first][RECORD_ID]}?"]))
    notes += [DecisionsKept(overruled)] if overruled else []
    return notes + ([DecisionsDiffer(undecided)] if undecided else [])


def _identity(entry: Row) -> tuple[str, str]:
    return entry["source"].lstrip("'"), entry["fingerprint"]


def _last_number(review: Review) -> int:
    return max((int(entry["entry"]) for entry in review.entries if entry["entry"].isdecimal()), default=0)


def _fullness(entry: Row) -> tuple[bool, int, int]:
    return bool(entry["abstract"]), sum(bool(entry[name]) for name in FIELDS), len(entry["abstract"])


def _fill(row: Row, copies: list[Row]) -> bool:
    """Give a row its sources, and fill its gaps from its copies. Return False if their decisions differ."""
    fullest_first = sorted(copies, key=_fullness, reverse=True)
    for entry in copies:
        entry[RECORD_ID] = as_shown(row[RECORD_ID])
    for name in FIELDS:
        if not as_shown(row.get(name)) and (value := next(filter(None, (entry[name] for entry in fullest_first)), "")):
            row[name] = value
    row["source"] = "; ".join(dict.fromkeys(entry["source"] for entry in copies))
    decisions = {entry[DECISION_COLUMN] for entry in copies} - {""}
    if as_shown(row.get(DECISION_COLUMN)):
        return True
    if len(decisions) == 1:
        (row[DECISION_COLUMN],) = decisions
    return len(decisions) <= 1


def _list_rows_added_by_hand(review: Review) -> None:
    """Give an id and an entry to each row that lacks one."""
    if review.reading is None:
        return
    ids = review.new_ids()
    listed = {entry[RECORD_ID] for entry in review.entries}
    seen = set()
    number = _last_number(review)
    for row, entry in zip(review.rows, entries_of(review.reading.table, BY_HAND), strict=True):
        name = as_shown(row[RECORD_ID])
        if name not in listed or name in seen:
            row[RECORD_ID] = next(ids)
            row["source"] = as_shown(row.get("source")) or BY_HAND
            number += 1
            review.entries.append(entry | {"entry": str(number), RECORD_ID: row[RECORD_ID], DECISION_COLUMN: ""})
        seen.add(name)


def put_back(review: Review, number: int) -> str:
    """Give a removed entry a row of its own, and take what it alone supplied out of its paper's. Return the new id."""
    entry = next((entry for entry in review.entries if entry["entry"] == str(number) and entry["removed_as"]), None)
    if entry is None:
        raise InputError("entry {number} is not one that was removed.", number=number)
    paper = entry[RECORD_ID]
    others = [other for other in review.entries if other[RECORD_ID] == paper and other is not entry]
    if row := review.by_id().get(paper):
        for name in (*FIELDS, DECISION_COLUMN):
            if (
                entry[name]
                and as_shown(row.get(name)) == entry[name]
                and all(other[name] != entry[name] for other in others)
            ):
                row[name] = ""
        _fill(row, others)
    entry["removed_as"] = ""
    review.rows.append({RECORD_ID: next(review.new_ids())})
    _fill(review.rows[-1], [entry])
    return str(entry[RECORD_ID])
