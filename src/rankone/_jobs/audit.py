"""The audit of a fit to one file."""

from typing import Any

from rankone._core.messages import naming
from rankone._core.notes import Notes
from rankone._jobs.audit_result import AuditResult
from rankone._jobs.fit import fit_table
from rankone._jobs.fit_labels import LabelsAudit
from rankone._jobs.tables.opening import opened
from rankone._jobs.tables.options import Options
from rankone._tables.read import path_of


def audit(
    table: Any, target: str | None, *, n: int | None, group: str | None, id: str | None, **options: Any
) -> AuditResult | LabelsAudit:
    given = Options.of(options)
    with naming(path_of(table)):
        notes = Notes()
        return fit_table(opened(table, target, given, id, notes), group, notes).audit(n)
