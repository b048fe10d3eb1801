"""History and Review: a page of a list, and one of its rows."""

from collections.abc import Mapping
from typing import Any

from rankone._core.types import Record
from rankone._jobs.review import loss_in_words
from rankone._jobs.team.from_model import Doubt
from rankone._jobs.team.listing import OWED, Filter, Listing
from rankone._jobs.team.project import Project
from rankone._labelling.history import Act, Entry
from rankone._labelling.snapshot import Snapshot
from rankone._ui.web.request import key_of
from rankone._ui.web.screens.card import card

PAGE_LENGTH = 50
# Review steps through so many rows before it goes back to its list.
MOST_IN_TURN = 2000


def paged(items: list[Any], page: int) -> tuple[list[Any], Record]:
    """Give one page of some items, and say which. A page past the end gives the last."""
    n_pages = max(1, -(-len(items) // PAGE_LENGTH))
    page = min(max(page, 1), n_pages)
    return items[(page - 1) * PAGE_LENGTH : page * PAGE_LENGTH], {"count": len(items), "page": page, "pages": n_pages}


def page_of(
    project: Project, snapshot: Snapshot, name: str, wanted: Filter, page: int, doubts: Mapping[int, Doubt]
) -> Record:
    """Give one page of the list with this name."""
    listing = Listing(project.store, snapshot)
    if name == "history":
        rows = listing.history(with_open_rows=bool(wanted.query.split()))
    else:
        rows = OWED[name](snapshot) if name in OWED else list(doubts)
    rows = listing.filtered(rows, wanted)
    shown, paging = paged(rows, page)
    in_turn = [] if name == "history" else rows[:MOST_IN_TURN]
    return {
        "name": name,
        **paging,
        "people": listing.people,
        "lines": [_line(project, listing, row) for row in shown],
        "keys": [key_of(snapshot, row) for row in in_turn],
        "doubts": {key_of(snapshot, row): doubts[row]._asdict() for row in in_turn if row in doubts},
    }


def _line(project: Project, listing: Listing, row: int) -> Record:
    snapshot = listing.snapshot
    position = snapshot.layout.position_of(row)
    decisions = list(listing.decisions.get(row, ()))
    source = snapshot.state(row).source
    if decisions and source and source.value and source.act in (Act.EDIT, Act.CLASH):
        decisions.append(source._replace(act=Act.EDIT, person="Someone"))
    line = {"key": key_of(snapshot, row), "decisions": list(map(_decision, decisions))}
    if position is None:
        number, text = project.store.last_shown(row)
        return line | {"row": number, "text": text, "label": "", "state": "gone"}
    states = {
        "hidden": snapshot.is_hidden[position],
        "missing": position in snapshot.missing,
        "disputed": position in snapshot.disputed,
        "skipped": snapshot.is_skipped[position],
    }
    return line | {
        "row": int(snapshot.numbers[position]),
        "text": snapshot.summaries([position])[0],
        "label": snapshot.label(position),
        "state": next((state for state, applies in states.items() if applies), None),
        "isDisputed": states["disputed"],
    }


def _decision(entry: Entry) -> Record:
    return {"act": entry.act, "label": entry.value, "person": entry.person, "at": entry.at, "note": entry.note}


def opened_row(project: Project, whole: Snapshot, row: int, person: str) -> Record:
    """Give a row's card, with all that has been decided of it, and any answer that the table has lost."""
    snapshot = whole.seen_by(person)
    line = _line(project, Listing(project.store, snapshot), row)
    state = snapshot.state(row)
    position = snapshot.layout.position_of(row)
    if position is not None:
        lost = state.lost and {"label": state.lost.value, "words": loss_in_words(state)}
        return line | card(project, whole, position, person) | {"lost": lost if line["state"] == "missing" else None}
    fields = [{"name": "How it started", "value": line["text"], "kind": "prose"}]
    likely = None if state.guess is None else snapshot.layout.position_of(state.guess)
    if likely is not None:
        name = f"Row {snapshot.numbers[likely]} is much like it"
        fields.append({"name": name, "value": snapshot.summaries([likely])[0], "kind": "prose"})
    return line | {
        "fields": fields,
        "shownAt": snapshot.record.last_step,
        "likelyRow": None if likely is None else int(snapshot.numbers[likely]),
        "isListed": row in snapshot.homeless,
    }
