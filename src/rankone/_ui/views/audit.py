"""An audit, on one screen and in sentences."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rankone._core.messages import Wording, counted
from rankone._ui.views.blocks import Block, Grid, Heading, amount, row_number
from rankone._ui.views.fit import settings_in_words, title

if TYPE_CHECKING:
    from rankone._jobs.audit_result import AuditResult, Suspect


SHOWN_ROWS = 10


def audit_screen(audit: AuditResult, wording: Wording) -> Iterator[Block]:
    yield Heading(f"Audit of {audit.target!r}")
    yield f"{title(audit.fit)}: {settings_in_words(audit.fit)}"
    yield audit_in_words(audit)
    suspects = shown_suspects(audit)
    if suspects:
        yield ""
        yield suspects_grid(suspects, audit.id_column, wording)
    if len(suspects) < len(audit.rows):
        yield wording.words("...and {count:,} more: give {n=}.", count=len(audit.rows) - len(suspects))
    if audit.contradicted:
        yield "A contradicted label may be wrong, or only hard to predict. Check it before you change it."


def audit_in_words(audit: AuditResult) -> str:
    labels = counted(audit.contradicted, "label") if audit.contradicted else "no label"
    if audit.contradicted and audit.expected is not None:
        labels += f" (about {audit.expected:,.0f} are expected even if all are right)"
    movers = {0: "no row moves", 1: "1 row moves"}.get(audit.influential, f"{audit.influential:,} rows move")
    return (
        f"Of {counted(audit.audited, 'row')}, the held-out model contradicts {labels}, "
        f"and {movers} the fit far more than the rest."
    )


def shown_suspects(audit: AuditResult) -> list[Suspect]:
    """Choose a screenful, unless a number was asked for: the worst labels, then the most influential rows."""
    if audit.n_asked is not None:
        return audit.rows
    worst = audit.rows[:SHOWN_ROWS]
    movers = sorted((suspect for suspect in audit.rows if suspect.influential), key=lambda suspect: -suspect.influence)
    return worst + [suspect for suspect in movers[: SHOWN_ROWS // 2] if suspect not in worst]


def suspects_grid(suspects: list[Suspect], id_column: str | None, wording: Wording) -> Grid:
    header = ["row", *([id_column] if id_column else []), "loss", "influence", "reason"]
    rows = []
    for suspect in suspects:
        name = [suspect.id] if id_column else []
        figures = [amount(suspect.loss), f"{suspect.influence:.2f}"]
        rows.append([row_number(suspect, wording), *name, *figures, suspect.reason])
    return Grid(header, rows, left=[1, 4] if id_column else [3])
