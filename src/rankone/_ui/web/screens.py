"""What each screen shows, as plain data."""

import math
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from rankone._aims.base import Aim
from rankone._core.messages import Flags
from rankone._core.types import Array, Record
from rankone._jobs.review import answers_of
from rankone._jobs.team.from_model import Doubt
from rankone._jobs.team.project import Project
from rankone._jobs.team.showing import cells_to_read
from rankone._labelling.history import Act, Entry
from rankone._labelling.snapshot import Snapshot
from rankone._picking.picks import Rating, Reason
from rankone._ui.views import status as status_view
from rankone._ui.views.blocks import amount
from rankone._ui.views.figures import status_pictures
from rankone._ui.views.page import drawn
from rankone._ui.views.picks import interval
from rankone._ui.views.recall import outlook, stopping_statement

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".avif", ".svg")
MOST_FIELDS = 200
MOST_LISTED = 50
PROSE_LENGTH = 80


class OnThePage(Flags):
    calls = {  # noqa: RUF012
        **{name: re.sub("`(.*?)`", r"“\1”", call) for name, call in Flags.calls.items()},
        "fit_call": "download the model again",
        "sample_call": "the button on this page",
        "check_call": "the button “Start the check now”",
        "cancel_sample_call": "the button “Cancel the rest of it”",
    }


def key_of(snapshot: Snapshot, row: int) -> str:
    """Name a row for the page. The name outlasts a sort or an edit, and means nothing to another journal."""
    return f"{snapshot.layout.edition[0][:8]}-{row}"


def picture_path(snapshot: Snapshot, cell: str) -> Path | None:
    """Find the image that a cell names, if it is inside the table's folder once links are followed."""
    if snapshot.table.path is None or not cell.strip().lower().endswith(PICTURE_SUFFIXES):
        return None
    folder = snapshot.table.path.absolute().parent.resolve()
    try:
        path = (folder / cell.strip().replace("\\", "/")).resolve()
        return (
            path if path.is_relative_to(folder) and path.suffix.lower() in PICTURE_SUFFIXES and path.is_file() else None
        )
    except (OSError, ValueError, RuntimeError):
        return None


def overview(project: Project, snapshot: Snapshot, troubles: Iterable[object]) -> Record:
    aim = project.aim(snapshot)
    progress = aim.progress
    wording = OnThePage()
    stopping = None
    if recall := progress.recall:
        stopping = {
            "words": stopping_statement(recall),
            "outlook": list(outlook(recall, wording, is_brief=not recall.can_stop)),
            "canStop": recall.can_stop,
            "canCheck": bool(recall.to_read) and not recall.is_checking,
        }
    return {
        "table": project.store.path and project.store.path.name,
        "target": snapshot.target.name,
        "widget": snapshot.target.widget,
        "classes": list(project.store.speller(snapshot).classes.values()),
        "labelled": progress.labelled,
        "unlabelled": progress.recall.unread if progress.recall else progress.unlabelled,
        "skipped": progress.skipped,
        "sampleLeft": progress.sample_left,
        "secondReadings": progress.second_readings,
        "disagreements": progress.disagreements,
        "missing": len(snapshot.missing),
        "homeless": len(snapshot.homeless),
        "stopping": stopping,
        "trouble": " ".join(wording.words("{trouble}", trouble=trouble) for trouble in troubles if trouble),
    }


def card(project: Project, aim: Aim, position: int, person: str) -> Record:
    """Lay a row out to be read. A second reader is told nothing of the first answer."""
    snapshot = aim.snapshot
    texts = project.latest_pool.features.encoding.prose_names
    reason = aim.reason_for(position, person)

    def field(name: str, cell: str) -> Record:
        is_prose = name in texts or len(cell) > PROSE_LENGTH
        kind = "picture" if picture_path(snapshot, cell) else "prose" if is_prose else "fact"
        return {"name": name, "value": cell, "kind": kind}

    return {
        "key": key_of(snapshot, int(snapshot.ids[position])),
        "row": int(snapshot.numbers[position]),
        "fields": [field(name, cell) for name, cell in cells_to_read(project, snapshot, position)[:MOST_FIELDS]],
        "label": "" if reason == Reason.SECOND else snapshot.label(position),
        "isRandom": reason == Reason.SAMPLE,
        "isCheck": reason == Reason.CHECK,
        "isSecond": reason == Reason.SECOND,
    }


def guess(aim: Aim, rating: Rating) -> str:
    if aim.progress.recall and rating.seems_sought is not None:
        return f"The model leans {'towards' if rating.seems_sought else 'away from'} {aim.progress.recall.label!r}."
    if rating.prediction is None:
        return "The model has no guess for this row yet."
    if not isinstance(rating.prediction, float):
        return f"The model guesses {rating.prediction!r}."
    ends = "" if math.isnan(rating.low) else f" (95%: {interval(rating.low, rating.high)})"
    return f"The model predicts {amount(rating.prediction)}{ends}."


def progress(project: Project, snapshot: Snapshot) -> Record:
    status = project.status(snapshot)
    wording = OnThePage()
    return {
        "asOf": status.labelled,
        "verdict": list(status_view.verdict(status, wording)),
        "classes": status.prevalence and status_view.class_rows(status),
        "more": list(status_view.more_labels(status)),
        "pictures": list(map(drawn, status_pictures(status))),
        "methods": status.methods,
        "notes": list(map(wording.say, status.notes)),
    }


def _answer(entry: Entry) -> Record:
    return {"label": entry.value, "annotator": entry.person, "at": entry.at, "note": entry.note}


def history(project: Project, person: str, query: str) -> Record:
    """List the rows that have every word of the query, or that number; with no query, the latest answers."""
    snapshot = project.store.snapshot()
    is_hidden = snapshot.is_due_for(person)
    latest = _latest_answers(snapshot)
    visible = {position: entry for position, entry in latest.items() if not is_hidden[position]}
    is_match = _matches(snapshot, visible, is_hidden, query) if query.split() else ~snapshot.is_open
    is_named = snapshot.numbers.astype(str) == query.strip() if query.strip().isdecimal() else np.zeros_like(is_match)
    steps = np.zeros(len(is_match))
    steps[list(latest)] = [entry.step for entry in latest.values()]
    positions = np.flatnonzero(is_match | is_named)
    listed = positions[np.argsort(-(steps + 2**40 * is_named)[positions], kind="stable")][:MOST_LISTED]

    def line(position: int, text: str) -> Record:
        label = snapshot.label(position) or ("(skipped)" if snapshot.is_skipped[position] else "")
        return (_answer(visible[position]) if position in visible else {}) | {
            "key": key_of(snapshot, int(snapshot.ids[position])),
            "row": int(snapshot.numbers[position]),
            "text": text,
            "label": "(hidden)" if is_hidden[position] else label,
        }

    return {"count": len(positions), "rows": list(map(line, listed.tolist(), snapshot.layout.summaries(listed)))}


def _latest_answers(snapshot: Snapshot) -> dict[int, Entry]:
    """Give the answer or the skip that is in force on each row, by position."""
    latest = {}
    for position in np.flatnonzero(~snapshot.is_open).tolist():
        state = snapshot.state(int(snapshot.ids[position]))
        if entry := state.answer if state.label else state.skip:
            latest[position] = entry
    return latest


def _matches(snapshot: Snapshot, answers: dict[int, Entry], is_hidden: Array, query: str) -> Array:
    frame = snapshot.table.frame
    cells = frame.drop(columns=snapshot.layout.hidden_columns(snapshot.table))
    # Searching for a class must not tell a second reader which rows have it.
    labels = snapshot.table.cells(snapshot.target.name).where(~is_hidden)
    columns = [*(column for _, column in cells.items()), labels]
    is_match = np.ones(len(frame), dtype=bool)
    for word in query.casefold().split()[:10]:
        rows = np.flatnonzero(is_match)
        has_word = np.zeros(len(frame), dtype=bool)
        for column in columns:
            has_word[rows] |= _contain(column.iloc[rows], word)
        noted = [position for position, entry in answers.items() if word in f"{entry.note} {entry.person}".casefold()]
        has_word[noted] = True
        is_match &= has_word
    return is_match


def _contain(cells: pd.Series, word: str) -> Array:
    return cells.astype("string[pyarrow]").str.contains(word, case=False, regex=False).fillna(False).to_numpy(bool)


def review(project: Project, person: str, doubts: dict[int, Doubt]) -> Record:
    """List the next rows to settle: first the team's disagreements, then the labels that the model doubts."""
    aim = project.aim()
    snapshot = aim.snapshot
    is_hidden = snapshot.is_due_for(person)
    disputed = [position for position in snapshot.disputed if not is_hidden[position]]
    histories = project.store.history(doubts)
    doubted = {}
    for position, (row, doubt) in zip(snapshot.layout.positions_of(list(doubts)).tolist(), doubts.items(), strict=True):
        is_settled = any(entry.act == Act.REVIEW for entry in histories[row])
        is_shown = position >= 0 and snapshot.target.labelled[position] and not is_hidden[position]
        if is_shown and not is_settled and position not in disputed:
            doubted[position] = doubt

    def item(position: int) -> Record:
        answers = answers_of(snapshot.state(int(snapshot.ids[position])))
        suggested, reason = doubted.get(position, ("", "People gave this row different labels."))
        options = [snapshot.label(position), *(entry.value for entry in answers)]
        options += [suggested] if snapshot.target.widget == "choices" else []
        return card(project, aim, position, person) | {
            "reason": reason,
            "answers": [_answer(entry) for entry in answers if entry.person],
            "options": list({snapshot.key(option): option for option in options if option}.values()),
        }

    items = list(map(item, [*disputed, *doubted][:MOST_LISTED]))
    return {"disagreements": len(disputed), "suspects": len(doubted), "items": items}
