"""Find a table's journal, and a target's record in it."""

from pathlib import Path

from rankone._labelling.format_1 import migrate
from rankone._labelling.journal import Journal, TargetRecord
from rankone._labelling.paths import can_write_journal, is_made, journal_path, share_like
from rankone._labelling.sheet import Sheet
from rankone._tables.cells import name_key
from rankone._tables.marks import COLUMN, separate_marks_column
from rankone._tables.table import WORKBOOK_SUFFIXES, Table, find_columns


def open_journal(table: Path | None, *, reads_only: bool) -> Journal:
    """Open a table's journal. If it is only to be read, or cannot be written, this is a copy in memory."""
    if table is None:
        return Journal(None, on_disk=False)
    path = journal_path(table)
    on_disk = not reads_only and can_write_journal(path)
    if on_disk and is_made(path):
        share_like(table, path)
    return Journal(path, on_disk=on_disk)


def saved_target(journal: Journal, name: str, source: Path | None, sheet: str | None) -> TargetRecord | None:
    """Find a target's record before its table is read. The record has no sheet if that has been renamed since."""
    records = [record for record in journal.targets() if name_key(record.name) == name_key(name)]
    if source is None or source.suffix.lower() not in WORKBOOK_SUFFIXES:
        return records[0]._replace(sheet=None) if records else None
    from rankone._tables.formats.workbook.read import sheet_titles

    titles = sheet_titles(source) if records else []
    records = [record if record.sheet in titles else record._replace(sheet=None) for record in records]
    if sheet is not None:
        named = [record for record in records if name_key(record.sheet) == name_key(sheet)]
        records = named or [record for record in records if record.sheet is None]
    return records[0] if len(records) == 1 else None


def marks_column_for(journal: Journal, table: Table, name: str) -> str:
    """Name the column for a new target's marks. The plain one is for the first target of its sheet."""
    users_of_plain = [
        record.name
        for record in journal.targets()
        if record.sheet == table.options.sheet and record.marks_column == COLUMN
    ]
    users_of_plain = users_of_plain or journal.format_1_targets()
    is_first = not users_of_plain or name_key(users_of_plain[0]) == name_key(name)
    separate = separate_marks_column(name)
    has_separate = find_columns(table.places, [separate])[0] is not None
    return COLUMN if is_first and not has_separate else separate


def register(journal: Journal, sheet: Sheet, marks_column: str) -> int:
    """Add a target to the journal, with whatever format 1 recorded of it. Return its id."""
    target_id = journal.add_target(sheet.name, sheet.table.options.sheet, marks_column)
    for name in journal.format_1_targets():
        if name_key(name) == name_key(sheet.name):
            migrate(journal, target_id, name, sheet)
            break
    return target_id
