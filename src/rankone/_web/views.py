"""What each screen shows, as plain data."""

import math
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rankone._messages import Flags
from rankone._render import status as words
from rankone._render.blocks import amount
from rankone._render.page import drawn, status_pictures
from rankone._render.picks import interval
from rankone._render.recall import recall_caveats, stopping_statement
from rankone._tables.cells import tidy
from rankone._tables.journal import Entry
from rankone._tables.marks import SKIPPED, marks_column
from rankone._types import Record
from rankone._workflow.agreement import answers_by_row, disagreements
from rankone._workflow.answers import label_key
from rankone._workflow.campaign import Campaign
from rankone._workflow.desk import Desk, Task
from rankone._workflow.picks import Pick
from rankone._workflow.result import as_record

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".avif", ".svg")
MOST_FIELDS, MOST_LISTED, PROSE_LENGTH = 200, 50, 80


class OnThePage(Flags):
    calls = {**Flags.calls, "fit_call": "download the model again", "sample_call": "the button on this page"}  # noqa: RUF012


def picture_path(desk: Desk, cell: str) -> Path | None:
    """The image that a cell names, if it is inside the table's folder once links are followed."""
    if not cell.strip().lower().endswith(PICTURE_SUFFIXES):
        return None
    folder = desk.file.path.absolute().parent.resolve()
    try:
        path = (folder / cell.strip().replace("\\", "/")).resolve()
        return (
            path if path.is_relative_to(folder) and path.suffix.lower() in PICTURE_SUFFIXES and path.is_file() else None
        )
    except (OSError, ValueError, RuntimeError):
        return None


def overview(desk: Desk, troubles: Iterable[object]) -> Record:
    with desk.ledger.lock:
        counts, search, wording = desk.ledger.counts, desk.search, OnThePage()
        recall = as_record(search.recall(), wording) if search else None
        return {
            "table": desk.file.editor.path.name,
            "target": desk.ledger.target.name,
            "isNumeric": desk.ledger.target.is_numeric,
            "classes": list(desk.classes().values()),
            "labelled": counts.n_labelled,
            "unlabelled": recall["unread"] if recall else counts.n_open,
            "skipped": len(counts.skipped),
            "sampleLeft": len(counts.waiting),
            "stopping": recall
            and {
                "words": stopping_statement(recall),
                "caveats": list(recall_caveats(recall)),
                "canStop": recall["can_stop"],
            },
            "trouble": " ".join(wording.words("{own}", own=own) for own in troubles if own),
        }


def card(desk: Desk, task: Task) -> Record:
    """A row, laid out to be read. A second look is told nothing of the first."""
    texts, position = desk.text_columns, task.position

    def field(name: str, cell: str) -> Record:
        is_prose = name in texts or len(cell) > PROSE_LENGTH
        return {
            "name": name,
            "value": cell,
            "kind": "picture" if picture_path(desk, cell) else "prose" if is_prose else "fact",
        }

    return {
        "key": desk.file.keys[position].content,
        "row": int(desk.file.numbers[position]),
        "fields": [field(*own) for own in desk.cells(position)[:MOST_FIELDS]],
        "label": "" if task.is_second else desk.label_of(position),
        "isRandom": task.is_random,
        "isSecond": task.is_second,
    }


def guess(desk: Desk, pick: Pick | None) -> str:
    if pick and desk.search and not math.isnan(pick.score):
        is_likely = desk.search.finder.leans_towards(pick.score)
        return f"The model leans {'towards' if is_likely else 'away from'} {desk.search.label!r}."
    if pick is None or pick.prediction is None:
        return "The model has no guess for this row yet."
    if not isinstance(pick.prediction, float):
        return f"The model guesses {pick.prediction!r}."
    ends = f" (95%: {interval(vars(pick))})" if pick.low is not None and not math.isnan(pick.low) else ""
    return f"The model predicts {amount(pick.prediction)}{ends}."


def progress(campaign: Campaign) -> Record:
    record = campaign.status()._record(OnThePage())
    return {
        "asOf": record["labelled"],
        "verdict": list(words.verdict(record)),
        "classes": record["prevalence"] and words.class_rows(record),
        "more": list(words.more_labels(record)),
        "pictures": [drawn(own) for own in status_pictures(record)],
        "methods": record["methods"],
        "notes": record["notes"],
    }


def _answer(entry: Entry) -> Record:
    return {"label": entry.value, "annotator": entry.annotator, "at": entry.at, "note": entry.note}


def history(desk: Desk, person: str, query: str) -> Record:
    """The rows that have every word of the query, or that number; with no query, the latest answers."""
    with desk.ledger.lock:
        ledger, hidden = desk.ledger.frozen(), set(desk.due_twice(person))
    latest: dict[int, Entry] = {}
    for entry in ledger.journal.entries(
        "NOT undone AND kind IN ('label', 'skip', 'review') AND state IN ('waiting', 'saved')"
    ):
        if (position := desk.file.keys.position(entry.key)) is not None:
            latest[position] = entry
    is_answered = ledger.target.labelled | ledger.has_mark(SKIPPED)
    is_match = (
        _matches(ledger.table.frame.drop(columns=marks_column(ledger.table), errors="ignore"), latest, query)
        if query.split()
        else is_answered
    )
    is_named = (
        desk.file.numbers.astype(str) == query.strip()
        if query.strip().isdecimal()
        else np.zeros(len(is_match), dtype=bool)
    )
    steps = np.zeros(len(is_match))
    steps[list(latest)] = [own.step for own in latest.values()]
    positions = np.flatnonzero((is_match | is_named) & (desk.file.numbers >= 0))

    def line(position: int) -> Record:
        answer = (
            _answer(latest[position]) if position in latest and is_answered[position] and position not in hidden else {}
        )
        label = (
            "(hidden)"
            if position in hidden
            else desk.label_of(position) or ("(skipped)" if is_answered[position] else "")
        )
        text = " · ".join(filter(None, (tidy(cell[:200]) for _, cell in desk.cells(position)[:12])))
        return answer | {
            "key": desk.file.keys[position].content,
            "row": int(desk.file.numbers[position]),
            "text": text[:200],
            "label": label,
        }

    listed = positions[np.argsort(-(steps + 2**40 * is_named)[positions], kind="stable")][:MOST_LISTED]
    return {"count": len(positions), "rows": list(map(line, listed.tolist()))}


def _matches(frame: pd.DataFrame, latest: dict[int, Entry], query: str) -> Any:
    is_match = np.ones(len(frame), dtype=bool)
    for word in query.split()[:10]:
        rows, has = np.flatnonzero(is_match), np.zeros(len(frame), dtype=bool)
        for _, cells in frame.iloc[rows].items():
            has[rows] |= (
                cells.astype("string[pyarrow]").str.contains(word, case=False, regex=False).fillna(False).to_numpy(bool)
            )
        has[[at for at, own in latest.items() if word.casefold() in f"{own.note} {own.annotator}".casefold()]] = True
        is_match &= has
    return is_match


def review(desk: Desk, person: str, doubted: dict[str, tuple[str, str, str]]) -> Record:
    """The next row to settle: first the team's disagreements, then the audit's suspects."""
    key, answers = partial(label_key, desk.ledger), answers_by_row(desk.ledger)
    disputed, hidden = disagreements(desk.ledger), set(desk.due_twice(person))
    open_doubts = {
        position: rest
        for content, (label, *rest) in doubted.items()
        if (position := desk.file.keys.position((content, None))) is not None
        and position not in disputed.keys() | hidden
        and desk.ledger.target.labelled[position]
        and not any(own.kind == "review" for own in answers.get(position, ()))
    }
    items = []
    for position in [*disputed, *open_doubts][:MOST_LISTED]:
        given = [own for own in answers.get(position, ()) if own.kind != "skip"]
        suggested, reason = open_doubts.get(position, ("", "People gave this row different labels."))
        options = [
            desk.label_of(position),
            *(own.value for own in given),
            *([] if desk.ledger.target.is_numeric else [suggested]),
        ]
        items.append(
            card(desk, Task(position, False, False))
            | {
                "reason": reason,
                "answers": list(map(_answer, given)),
                "options": list({key(own): own for own in options if own}.values()),
            }
        )
    return {"disagreements": len(disputed), "suspects": len(open_doubts), "items": items}
