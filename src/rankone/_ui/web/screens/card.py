"""One row, laid out to be read."""

import math

from rankone._aims.base import Aim
from rankone._core.types import Record
from rankone._jobs.team.project import Project
from rankone._jobs.team.showing import cells_to_read
from rankone._labelling.snapshot import Snapshot
from rankone._picking.picks import Rating, Reason
from rankone._tables.references import bare_doi, reference_columns
from rankone._ui.views.blocks import amount_in
from rankone._ui.views.experiment import outcomes_in_words
from rankone._ui.web.pictures import is_shown
from rankone._ui.web.request import key_of

MOST_FIELDS = 200
PROSE_LENGTH = 80


def card(project: Project, snapshot: Snapshot, position: int, person: str) -> Record:
    """Lay out the row at this position of the whole snapshot. A second reader is told nothing of the first answer."""
    texts = project.latest_pool.prose_names
    reason = project.aim(snapshot).reason_for(position, person)

    def field(name: str, cell: str) -> Record:
        is_prose = name in texts or len(cell) > PROSE_LENGTH
        is_picture = is_shown(cell) and not (is_prose and len(cell.split()) > 6)
        return {"name": name, "value": cell, "kind": "picture" if is_picture else "prose" if is_prose else "fact"}

    cells = cells_to_read(project, snapshot, position)
    fields = [field(name, cell) for name, cell in cells[:MOST_FIELDS]]
    if snapshot.setup.is_screening:
        fields = _as_reference(fields)
    label = snapshot.seen_by(person).label(position)
    speller = project.store.speller(snapshot)
    return {
        "key": key_of(snapshot, int(snapshot.ids[position])),
        "row": int(snapshot.numbers[position]),
        "shownAt": snapshot.record.last_step,
        "fields": fields,
        "moreFields": len(cells[MOST_FIELDS:]),
        "label": label,
        "parts": [speller.classes.get(snapshot.key(part), part) for part in speller.parts(label)] if label else None,
        "cells": {name: cell or "" for name, cell in snapshot.target.spread(label).items()},
        "reason": None if reason == Reason.CHOSEN else reason,
    }


def _as_reference(fields: list[Record]) -> list[Record]:
    """Put a record's title and abstract first, as its only prose, and leave out the other fields that are empty."""
    columns = reference_columns(field["name"] for field in fields)
    by_name = {field["name"]: field for field in fields}
    prose = [by_name.pop(columns[name]) | {"kind": "prose"} for name in ("title", "abstract") if name in columns]
    if not prose:
        return fields
    facts = [field | {"kind": "fact"} for field in by_name.values() if field["value"]]
    return prose + [
        fact | {"doi": bare_doi(fact["value"])} if fact["name"] == columns.get("doi") else fact for fact in facts
    ]


def departure(snapshot: Snapshot, row: int, person: str) -> str | None:
    """Say why the row on a person's screen no longer needs their answer, if it does not."""
    position = snapshot.layout.position_of(row)
    if position is None:
        return "The row that you had has left the table."
    if snapshot.is_open[position] or snapshot.is_due_for(person)[position]:
        return None
    state = snapshot.state(row)
    entry = state.answer if state.label else state.skip
    deed = "answered" if state.label else "skipped"
    return f"{entry.person if entry else 'Someone'} has {deed} row {snapshot.numbers[position]} meanwhile."


def guess(aim: Aim, rating: Rating) -> Record:
    """Put the model's guess into words, with the label that would take it, if it is a class."""
    recall = aim.progress.recall
    if recall and rating.seems_sought is not None:
        return {"words": f"The model leans {'towards' if rating.seems_sought else 'away from'} {recall.label!r}."}
    if rating.outcomes:
        return {"words": f"The model predicts {outcomes_in_words(rating.outcomes, aim.snapshot.target)}."}
    if rating.prediction is None:
        return {"words": "The model has no guess for this row yet."}
    if not isinstance(rating.prediction, float):
        label = str(rating.prediction)
        return {
            "words": f"The model guesses {rating.prediction!r}.",
            "label": label,
            "parts": aim.snapshot.target.parts(label),
        }
    shown = amount_in(aim.snapshot.target.unit)
    ends = "" if math.isnan(rating.low) else f" (very likely {shown(rating.low)} to {shown(rating.high)})"
    return {"words": f"The model predicts {shown(rating.prediction)}{ends}."}
