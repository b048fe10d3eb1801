"""The audit of a fit to one file."""

from typing import Any

from rankone._messages import naming
from rankone._notes import Notes
from rankone._tables.read import path_of
from rankone._workflow.audit import AuditResult
from rankone._workflow.fit import fit_table
from rankone._workflow.opening import opened
from rankone._workflow.options import Options


def audit(
    table: Any, target: str | None, *, n: int | None, group: str | None, id: str | None, **options: Any
) -> AuditResult:
    given = Options.of(options)
    with naming(path_of(table)):
        notes = Notes()
        return fit_table(opened(table, target, given, id, notes), group, notes).audit(n)
