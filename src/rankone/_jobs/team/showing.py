"""What the page and the terminal both tell a person: a row's cells, and what an undo has done."""

from rankone._core.messages import counted
from rankone._jobs.team.project import Project
from rankone._labelling.history import ANSWERS, Act
from rankone._labelling.snapshot import Snapshot
from rankone._labelling.store import Undone

DISPUTED = "Someone else has just labelled that row. Theirs stays, and yours is kept for review."
HOMELESS = "That row has left the table. Your answer is kept for review."


def cells_to_read(project: Project, snapshot: Snapshot, position: int) -> list[tuple[str, str]]:
    """List a row's cells: its id, then text and whatever else the model does not use, then the rest."""
    used = set(project.latest_pool.features.encoding.plain.sources)
    cells = snapshot.shown_cells(position).items()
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
    return f"Took back {entry.value or 'skipped'!r} for {row}.{kept}"
