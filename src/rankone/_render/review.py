"""What needs a person's decision, on one screen."""

from collections.abc import Iterator

from rankone._messages import Wording, counted, list_of
from rankone._render.blocks import Block, Grid, Heading
from rankone._types import Record

MOST_ROWS, SHOWN_TEXT = 50, 60
DIFFERENT_LABELS = "This row was given different labels."
LOST = "The table has lost this answer."
GONE = "This row was deleted, or much changed."
_USUAL = (DIFFERENT_LABELS, LOST, GONE)
_SECTIONS = {
    "missing": (
        "Answers that the table has lost",
        "To put them back, use {restore_call}. If they were cleared on purpose, use {dismiss_call}.",
    ),
    "row gone": (
        "Answers whose rows are not in the table",
        "They return if their rows do. To give them up, use {dismiss_call}.",
    ),
    "disagreement": ("Rows with different labels", "To settle one, use {settle_call}."),
}


def review_screen(record: Record, wording: Wording) -> Iterator[Block]:
    done = {"restored": "Put back {}.", "dismissed": "Gave up {}."}
    yield from (words.format(counted(record[name], "answer")) for name, words in done.items() if record[name])
    if record["settled"]:
        yield f"Settled {counted(record['settled'], 'row')}."
    if not record["rows"]:
        yield f"Nothing to review for {record['target']!r}: nobody disagrees, and no answer is missing."
    for kind, (title, advice) in _SECTIONS.items():
        if conflicts := [conflict for conflict in record["rows"] if conflict["kind"] == kind]:
            yield Heading(f"{title}: {len(conflicts):,}")
            yield _gone_grid(conflicts[:MOST_ROWS]) if kind == "row gone" else _grid(conflicts[:MOST_ROWS])
            if len(conflicts) > MOST_ROWS:
                yield f"...and {len(conflicts) - MOST_ROWS:,} more, which the JSON lists."
            yield from dict.fromkeys(conflict["reason"] for conflict in conflicts if conflict["reason"] not in _USUAL)
            if any(conflict["likely_row"] is not None for conflict in conflicts):
                yield wording.words("If the likely rows are the same ones, use {likely_call}.")
            yield from (wording.words(advice), "")
    if record["skipped"]:
        yield f"Skipped, and so counted as unread: {list_of(record['skipped'], MOST_ROWS)}."
        yield wording.words("To label one, use {settle_call}.")


def _grid(conflicts: list[Record]) -> Grid:
    rows = [[row["row"], row["label"] or "-", _answers(row), _start(row["text"])] for row in conflicts]
    return Grid(["row", "in the table", "answers", ""], rows, left=(1, 2, 3))


def _gone_grid(conflicts: list[Record]) -> Grid:
    def likely(conflict: Record) -> str:
        return "-" if conflict["likely_row"] is None else f"{conflict['likely_row']}: {_start(conflict['likely_text'])}"

    rows = [
        ["-" if row["row"] is None else row["row"], _answers(row), _start(row["text"]), likely(row)]
        for row in conflicts
    ]
    return Grid(["was row", "answers", "it was", "likely row"], rows, left=(1, 2, 3))


def _answers(conflict: Record) -> str:
    return ", ".join(f"{answer['label']} ({answer['annotator'] or 'typed in'})" for answer in conflict["answers"])


def _start(text: str) -> str:
    return text if len(text) <= SHOWN_TEXT else f"{text[: SHOWN_TEXT - 1]}…"
