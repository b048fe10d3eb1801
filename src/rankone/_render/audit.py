"""An audit, on one screen and in sentences."""

from collections.abc import Iterator

from rankone._messages import Wording, counted
from rankone._render.blocks import Block, Grid, Heading, amount
from rankone._render.fit import settings_in_words, title
from rankone._types import Record

SHOWN_ROWS = 10


def audit_in_words(audit: Record) -> str:
    labels = "no label" if not audit["contradicted"] else counted(audit["contradicted"], "label")
    movers = {0: "no row moves", 1: "1 row moves"}.get(audit["influential"], f"{audit['influential']:,} rows move")
    is_known = audit["contradicted"] and audit["expected"] is not None
    labels += f" (about {audit['expected']:,.0f} are expected even if all are right)" if is_known else ""
    return (
        f"Of {counted(audit['audited'], 'row')}, the held-out model contradicts {labels}, "
        f"and {movers} the fit far more than the rest."
    )


def shown_rows(audit: Record, most: int | None) -> list[Record]:
    """A screenful: the worst labels, then any of the most influential rows that are not among them."""
    if most is not None:
        return list(audit["rows"])
    movers = sorted((row for row in audit["rows"] if row["influential"]), key=lambda row: -row["influence"])
    worst = audit["rows"][:SHOWN_ROWS]
    return [*worst, *(row for row in movers[: SHOWN_ROWS // 2] if row not in worst)]


def audit_screen(fit: Record, audit: Record, most: int | None, wording: Wording) -> Iterator[Block]:
    yield Heading(f"Audit of {fit['target']!r}")
    yield f"{title(fit)}: {settings_in_words(fit)}"
    yield audit_in_words(audit)
    if rows := shown_rows(audit, most):
        named = [audit["id_column"]] if audit["id_column"] else []
        cells = [
            [row["row"], *[row["id"]] * len(named), amount(row["loss"]), f"{row['influence']:.2f}", row["reason"]]
            for row in rows
        ]
        yield ""
        yield Grid(["row", *named, "loss", "influence", "reason"], cells, left=[1] * len(named) + [len(named) + 3])
    if len(rows) < len(audit["rows"]):
        yield wording.words("...and {count:,} more: give {n=}.", count=len(audit["rows"]) - len(rows))
    if audit["contradicted"]:
        yield "A contradicted label may be wrong, or only hard to predict. Check it before you change it."
