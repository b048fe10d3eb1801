"""What the page and the terminal both tell a person: a row's cells, and what an undo has done."""

from collections import Counter

from rankone._core.messages import counted
from rankone._jobs.team.project import Project
from rankone._labelling.history import ANSWERS, DECISIONS, Act, Entry
from rankone._labelling.snapshot import Snapshot
from rankone._labelling.store import Undone

DISPUTED = "Someone else has just labelled that row. Theirs stays, and yours is kept for review."
HOMELESS = "That row has left the table. Your answer is kept for review."


def cells_to_read(project: Project, snapshot: Snapshot, position: int) -> list[tuple[str, str]]:
    """List a row's cells: its id, then text and whatever else the model does not use, then the rest.

    Nobody sees a guess for a row that was drawn at random, or that awaits a second reading.
    """
    used = set(project.latest_pool.plain_names)
    is_blind = project.aim(snapshot).is_random[position] or snapshot.is_owed_second[position]
    hidden = snapshot.swaying_columns if is_blind else []
    cells = [cell for cell in snapshot.shown_cells(position).items() if cell[0] not in hidden]
    return sorted(cells, key=lambda cell: (cell[0] != snapshot.id_column, cell[0] in used))


def undo_in_words(undone: Undone, snapshot: Snapshot) -> str:
    rows = {entry.row for entry in undone.entries if entry.act in ANSWERS or entry.act == Act.SKIP}
    if undone.kind in ("restore", "dismiss"):
        return f"Took back your decision on {counted(len(undone.entries), 'missing answer')}."
    if len(rows) > 1:
        kept = f" Someone else's later label stays on {len(undone.kept):,} of them." if undone.kept else ""
        return f"Took back your answers for {len(rows):,} rows.{kept}"
    entry = undone.entries[0]
    position = snapshot.layout.position_of(entry.row)
    row = "a row that has left the table" if position is None else f"row {snapshot.numbers[position]}"
    kept = " Someone else has labelled it since, and their label stays." if undone.kept else ""
    if entry.act == Act.CLEAR:
        return f"Took back the clearing of {row}.{kept}"
    return f"Took back {entry.value or 'skipped'!r} for {row}.{kept}"


def step_in_words(entries: list[Entry], snapshot: Snapshot) -> str:
    """Say what a person's step did, and what has become of it. A second reader is not told whether they agreed."""
    decisions = [entry for entry in entries if entry.act in DECISIONS]
    if len(decisions) != 1:
        kinds = Counter(entry.act for entry in entries)
        if decisions:
            return f"Saved your answers for {counted(len(decisions), 'row')}."
        return f"{'Put back' if kinds[Act.RESTORE] else 'Gave up'} {counted(len(entries), 'missing answer')}."
    (entry,) = decisions
    position = snapshot.layout.position_of(entry.row)
    if position is None:
        kept = f"Your {entry.value!r} is kept in Review" if entry.value else "Nothing was changed"
        return f"{kept}, since its row has left the table."
    row = f"row {snapshot.numbers[position]}"
    state = snapshot.state(entry.row)
    if entry.act in (Act.SKIP, Act.CLEAR):
        return f"Skipped {row}." if entry.act == Act.SKIP else f"Cleared {row}, so it will be asked for again."
    if entry.act == Act.SECOND:
        return f"Saved your second opinion on {row}: {entry.value!r}."
    if not snapshot.target.are_same(entry.value, state.label):
        by = f"{state.answer.person}'s {state.label!r}" if state.answer else repr(state.label)
        now = f"it has {by}" if state.label else "it has no label now"
        is_in_review = position in snapshot.disputed or position in snapshot.missing
        return f"You gave {row} {entry.value!r}, but {now}." + " It is in Review." * is_in_review
    verb = "Settled" if entry.act == Act.REVIEW else "Saved"
    return f"{verb} {row} as {entry.value!r}." + " Someone disagrees, so it is in Review." * (
        position in snapshot.disputed
    )
