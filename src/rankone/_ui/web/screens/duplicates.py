"""A review's duplicates, for Review: the pairs that may be one paper, and the records that were removed."""

from weakref import WeakKeyDictionary

from rankone._core.types import Record
from rankone._jobs.merge import Removal
from rankone._jobs.references.files import read_entries
from rankone._jobs.references.pairs import Pair, citation, pairs_in
from rankone._labelling.layout import Layout
from rankone._labelling.snapshot import Snapshot
from rankone._tables.marks import RECORD_ID
from rankone._ui.web.screens.lists import paged

LISTS = ("pairs", "removed")
_PAIRS: WeakKeyDictionary[Layout, list[Pair]] = WeakKeyDictionary()


def pairs_of(snapshot: Snapshot) -> list[Pair]:
    """List the pairs, the doubtful ones first. They are found once for each reading of the file."""
    layout = snapshot.layout
    if layout not in _PAIRS:
        _PAIRS[layout] = sorted(pairs_in(layout.table), key=lambda pair: pair.is_settled)
    return _PAIRS[layout]


def page_of(snapshot: Snapshot, name: str, query: str, page: int) -> Record:
    """Give a page of the pairs or of the removals, of those that have every word of the query."""
    lines = [vars(pair) for pair in pairs_of(snapshot)] if name == "pairs" else _removals(snapshot)
    words = query.casefold().split()
    lines = [line for line in lines if all(word in " ".join(line["citations"]).casefold() for word in words)]
    shown, paging = paged(lines, page)
    return {"name": name, "lines": shown, "people": [], "keys": [], "doubts": {}} | paging


def _removals(snapshot: Snapshot) -> list[Record]:
    entries = read_entries(snapshot.table.path) if snapshot.table.path else []
    kept = {entry[RECORD_ID]: citation(entry) for entry in entries if not entry["removed_as"]}
    removals = [Removal.of(entry) for entry in entries if entry["removed_as"]]
    return [vars(removal) | {"citations": [kept.get(removal.id, ""), removal.citation]} for removal in removals]
