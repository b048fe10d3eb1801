"""The labels that a caller gives to `Campaign.tell`, in any of their forms."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from rankone._core.messages import InputError
from rankone._labelling.snapshot import Snapshot
from rankone._labelling.spelling import likely_meant
from rankone._tables.table import find_columns
from rankone._targets.outcomes import Outcomes


def answers_in(labels: Any, rows: list[Any], snapshot: Snapshot) -> list[Any]:
    """List one answer for each of the `rows`. Where a row takes several labels, its answer may be a list."""
    if isinstance(snapshot.target, Outcomes) and (records := _records_in(labels, rows, snapshot)) is not None:
        return [_results_in(record, snapshot.target) for record in records]
    if snapshot.target.predicted_as != "labels":
        answers = np.asarray(labels, dtype=object)
        return list(answers.ravel() if answers.ndim != 2 or answers.shape[1] == 1 else answers)
    if isinstance(labels, np.ndarray | pd.DataFrame) and labels.ndim == 2:
        raise InputError("tell takes a list of labels' names for each row, and not a matrix.")
    return [labels] if isinstance(labels, str) else list(labels)


def _records_in(labels: Any, rows: list[Any], snapshot: Snapshot) -> list[Any] | None:
    """Give each run's results by their names, or None if these are plain values of the only result."""
    names = snapshot.target.columns
    if hasattr(labels, "collect_schema"):
        labels = labels.to_dicts()
    if isinstance(labels, Mapping):
        labels = pd.DataFrame(labels) if any(map(np.ndim, labels.values())) else [labels]
    if isinstance(labels, pd.DataFrame) and (len(names) > 1 or labels.shape[1] > 1):
        is_by_row = (
            labels.index.is_unique and not isinstance(labels.index, pd.RangeIndex) and set(labels.index) == set(rows)
        )
        return list((labels.loc[rows] if is_by_row else labels).to_dict("records"))
    records = [labels] if np.isscalar(labels) or isinstance(labels, pd.DataFrame) else list(labels)
    if len(names) == 1:
        return records if any(isinstance(record, Mapping) for record in records) else None
    if not all(isinstance(record, Mapping | str) for record in records):
        template = "tell needs each run's results under their names, {names:list}: as a frame, or a list of dicts."
        raise InputError(template, names=names)
    return records


def _results_in(record: Any, target: Outcomes) -> Any:
    """Spell one run's results as a label. Other columns are passed over, but not a name that seems a slip."""
    if not isinstance(record, Mapping):
        return record
    found = find_columns(record, target.columns)
    lacking = [name for name, key in zip(target.columns, found, strict=True) if key is None]
    for key in set(record) - set(found):
        if close := likely_meant(str(key), lacking):
            raise InputError("tell was given {key!r}, which is no goal. Did you mean {close!r}?", key=key, close=close)
    cells = {name: record[key] for name, key in zip(target.columns, found, strict=True) if key is not None}
    if len(target.columns) > 1:
        cells = {name: _typed(cell, target.options.decimal) for name, cell in cells.items()}
    return target.joined(cells)


def _typed(cell: Any, decimal: str | None) -> Any:
    """Spell a number with the table's decimal mark."""
    is_fraction = isinstance(cell, float | np.floating) and np.isfinite(cell)
    return repr(float(cell)).removesuffix(".0").replace(".", decimal or ".") if is_fraction else cell
