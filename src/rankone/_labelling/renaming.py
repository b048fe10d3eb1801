"""Open a table with its journal. If the table has been renamed, the journal follows it."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from rankone._core.files import locked
from rankone._core.messages import InputError, Note
from rankone._core.notes import Notes
from rankone._labelling.journal import Journal
from rankone._labelling.opening import open_journal
from rankone._labelling.paths import SUFFIX, can_write_journal, is_made, journal_path, orphan_journals
from rankone._labelling.setup import Setup
from rankone._labelling.sync import Sync
from rankone._models.settings import Settings
from rankone._tables.cells import name_key
from rankone._tables.options import ReadOptions
from rankone._tables.read import path_of


class TableRenamed(Note):
    old: str
    template = "This table has the rows of {old}, which is gone, so it takes over that file's answers and history."


def open_sync(
    source: Any,
    target: str | None,
    read_options: ReadOptions,
    setup: Setup,
    settings: Settings,
    notes: Notes,
    *,
    reads_only: bool,
) -> Sync:
    """Open a table with its own journal, or with the one that it left behind under an earlier name."""
    table = read_options.labels or path_of(source)
    if table is not None and not table.exists() and is_made(journal_path(table)):
        template = "there is no such file. If you have moved it, take {journal} along: answers may be waiting there."
        raise InputError(template, journal=journal_path(table).name, source=table)
    sync_with = partial(Sync, source=source, target=target, read_options=read_options, given=setup, settings=settings)
    for orphan in orphan_journals(table) if table else ():
        assert table is not None
        if _is_its_journal(orphan, str(target or read_options.label_name), sync_with):
            notes.add([TableRenamed(orphan.name.removesuffix(SUFFIX))])
            if reads_only or not can_write_journal(orphan):
                return sync_with(Journal(orphan, on_disk=False), notes=notes, reads_only=True)
            path = journal_path(table)
            with locked(path):
                if not is_made(path) and orphan.exists():
                    Journal(orphan, on_disk=True).rename(path)
            break
    return sync_with(open_journal(table, reads_only=reads_only), notes=notes, reads_only=reads_only)


def _is_its_journal(path: Path, target: str, sync_with: "partial[Sync]") -> bool:
    """Say whether most of the rows that this journal knows something of are in the table."""
    with suppress(InputError):
        journal = Journal(path, on_disk=False)
        names = [record.name for record in journal.targets()] + journal.format_1_targets()
        if name_key(target) not in map(name_key, names):
            return False
        n_known = max([record.n_rows for record in journal.targets()], default=None)
        silent_notes = Notes()
        silent_notes.untold = (Note,)
        snapshot = sync_with(journal, notes=silent_notes, reads_only=True).snapshot()
        rows = [row for row, state in snapshot.record.states.items() if state.answer or state.lost]
        rows = rows or list(range(n_known or 0))
        if not rows:
            return False
        is_in_table = snapshot.layout.positions_of(rows) >= 0
        return bool(is_in_table.mean() >= 0.5)
    return False
