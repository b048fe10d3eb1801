"""A table with a model's predictions beside its own cells."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rankone._tables import kinds
from rankone._tables.cells import holds_percentages
from rankone._tables.dataset import parse_for
from rankone._tables.encoder import TableEncoder, missing_cell_notes
from rankone._tables.read import read_as_typed, read_table
from rankone._tables.table import ReadOptions, Table, find_columns, list_of


def predicted_table(model: Any, path: Path, options: ReadOptions, threshold: float | None) -> Table:
    first_step: Any = model.steps[0][1] if hasattr(model, "steps") else None
    encoded = isinstance(first_step, TableEncoder)
    if not hasattr(model, "feature_names_in_"):
        raise ValueError(
            "the model was fitted without column names, so they cannot be matched. Fit it on a data frame."
        )
    needed = first_step.kinds if encoded else dict.fromkeys(model.feature_names_in_, kinds.NUMBER)
    as_text = [name for name, kind in needed.items() if kind == kinds.CATEGORY]
    table = read_table(path, options, expected=list(needed), text_columns=as_text)
    rows = parse_for(needed, table)
    if encoded:
        _check_percentages(first_step, table, rows)
    if not encoded and len(gaps := np.argwhere(rows.isna())):
        raise ValueError(
            f"row {rows.index[gaps[0, 0]]}, column {rows.columns[gaps[0, 1]]!r} is empty; this model cannot fill it."
        )
    added = _predictions(model, rows, threshold)
    if taken := [name for name in added if name in table.places]:
        raise ValueError(f"the table already has {list_of(taken)}. Rename or remove it, so that it is not lost.")
    frame = pd.concat([read_as_typed(table), pd.DataFrame(added, index=rows.index)], axis=1)
    return replace(table, frame=frame, notes=table.notes + missing_cell_notes(rows, needed))


def _check_percentages(encoder: TableEncoder, table: Table, rows: pd.DataFrame) -> None:
    """12 and 12% differ a hundredfold, so a change of habit since training is refused unless the values agree."""
    names = [name for name, kind in encoder.kinds.items() if kind == kinds.NUMBER]
    centres = dict(zip(encoder.source_columns(), np.hypot(encoder.centre_, encoder.scale_), strict=True))
    for name, own in zip(names, find_columns(table.places, names), strict=True):
        before = name in encoder.percentages
        if before != holds_percentages(table.frame[own]):
            ratio = rows[name].abs().mean() / centres[name]
            if ratio > 10 if before else ratio < 0.1:
                raise ValueError(
                    f"column {own!r} was typed {'with' if before else 'without'} % in training. Type it the same way."
                )


def _predictions(model: Any, rows: pd.DataFrame, threshold: float | None) -> dict[str, Any]:
    added = {"prediction": model.predict(rows)}
    if hasattr(model, "predict_proba"):
        proba = model.predict_proba(rows)
        added |= {f"p_{name}": column for name, column in zip(model.classes_, proba.T, strict=True)}
        if threshold is not None:
            added["prediction"] = model.classes_[(proba[:, 1] > threshold).astype(int)]
    return added
