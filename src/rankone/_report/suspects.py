"""A study's suspect rows, under the numbers that the spreadsheet shows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from rich.console import RenderableType

from rankone._report.fit_screen import settings_in_words, title
from rankone._report.record import Record
from rankone._report.study import Study
from rankone._report.text import amount, grid, plain
from rankone._tables.table import counted
from rankone._validation.audit import audit_rows

SHOWN_ROWS = 10
NAMED_COLUMNS = 2


def audited(study: Study) -> pd.DataFrame:
    """Every labelled row, worst first, indexed by its place among them."""
    data = study.data
    weights = np.ones(len(data.row_numbers))
    rows = audit_rows(study.estimator, study.loo, data.features.X, data.target.values, weights)
    return rows.assign(row=data.row_numbers[rows.index])


def audit_record(study: Study, rows: pd.DataFrame, most: int | None, ids: pd.Series | None = None) -> Record:
    """The rows that stand out, or else the `most` worst, whether they do or not."""
    flagged = rows[rows["contradicted"] | rows["influential"]] if most is None else rows[:most]
    entries = [
        {"row": entry["row"], "id": None if ids is None else ids[entry["row"]], **entry}
        | {"reason": f"{entry['reason']} {_evidence(study, place, entry)}".strip() or "Nothing stands out."}
        for place, entry in zip(flagged.index, flagged.to_dict("records"), strict=True)
    ]
    return {
        "id_column": None if ids is None else ids.name,
        "audited": len(rows),
        "contradicted": int(rows["contradicted"].sum()),
        "influential": int(rows["influential"].sum()),
        "rows": entries,
    }


def _evidence(study: Study, place: int, entry: dict[Any, Any]) -> str:
    """The columns to look at: those that argue most against the label, or else those that are extreme."""
    features, estimator = study.data.features, study.estimator
    row, sources = features.X[place], features.encoder.source_columns()
    is_linear = study.family in ("logistic", "lda") and hasattr(estimator, "coef_")
    if is_linear and entry["contradicted"] and np.isfinite(entry["loss"]):
        coef = np.vstack([0 * estimator.coef_, estimator.coef_]) if len(estimator.coef_) == 1 else estimator.coef_
        said, own = (estimator.classes_.tolist().index(entry[key]) for key in ("predicted", "label"))
        pulls = pd.Series((coef[said] - coef[own]) * (row - study.column_means)).groupby(sources).sum()
        strongest = pulls[pulls > max(pulls.max() / 2, 0)].nlargest(NAMED_COLUMNS)
        if len(strongest):
            return f"The label is most at odds with {' and '.join(map(repr, strongest.index))}."
    if entry["reason"] and np.abs(row).max() > 3:
        column = int(np.abs(row).argmax())
        return f"Its {sources[column]!r} is {abs(row[column]):.1f} standard deviations from the mean."
    return ""


def audit_in_words(audit: Record) -> str:
    labels = "no label" if not audit["contradicted"] else counted(audit["contradicted"], "label")
    movers = {0: "no row moves", 1: "1 row moves"}.get(audit["influential"], f"{audit['influential']:,} rows move")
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


def audit_screen(fit: Record, audit: Record, most: int | None) -> Iterator[RenderableType]:
    yield plain(f"Audit of {fit['target']!r}", "bold")
    yield plain(f"{title(fit)}: {settings_in_words(fit)}")
    yield plain(audit_in_words(audit))
    if rows := shown_rows(audit, most):
        named = [audit["id_column"]] if audit["id_column"] else []
        cells = [
            [row["row"], *[row["id"]] * len(named), amount(row["loss"]), f"{row['influence']:.2f}", row["reason"]]
            for row in rows
        ]
        yield ""
        yield grid(["row", *named, "loss", "influence", "reason"], cells, left=[1] * len(named) + [len(named) + 3])
    if len(rows) < len(audit["rows"]):
        yield plain(f"...and {len(audit['rows']) - len(rows):,} more: give -n, or --json.")
    if audit["contradicted"]:
        yield plain("A contradicted label may be wrong, or only hard to predict. Check it before you change it.")
