"""Where a table's journal is, and who may use it."""

import os
from contextlib import suppress
from pathlib import Path

from rankone._core.files import copy_access

SUFFIX = ".rankone.sqlite"


def journal_path(table: Path) -> Path:
    resolved = table.resolve()
    return resolved.with_name(resolved.name + SUFFIX)


def is_made(path: Path) -> bool:
    """Say whether a journal is there. Its first writer may not have finished."""
    return path.is_file() and path.stat().st_size > 0


def share_like(table: Path, journal: Path) -> None:
    """Give a journal its table's permissions, as far as this user may. Its owner can always write to it."""
    with suppress(OSError):
        copy_access(table, journal)
        journal.chmod(table.stat().st_mode & 0o666 | 0o600)
        os.utime(journal)


def can_write_journal(path: Path) -> bool:
    return os.access(path.parent, os.W_OK) and (not path.exists() or os.access(path, os.W_OK))


def orphan_journals(table: Path) -> list[Path]:
    """List the journals in a table's folder whose tables are gone. One may be this table's, from before a rename.

    The list is empty if the table has a journal under its present name.
    """
    path = journal_path(table)
    if is_made(path) or not table.is_file():
        return []
    journals = (other for other in sorted(path.parent.glob(f"*{SUFFIX}")) if os.access(other, os.R_OK))
    return [other for other in journals if not other.with_name(other.name.removesuffix(SUFFIX)).exists()]


def has_journal(table: Path) -> bool:
    """Say whether a journal may know something of this file."""
    return is_made(journal_path(table)) or bool(orphan_journals(table))
