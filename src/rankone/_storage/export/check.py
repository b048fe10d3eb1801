"""Run an exported predict.py in a Python of its own, and compare what it gives with the model."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rankone._core.messages import InputError
from rankone._core.types import Record
from rankone._evaluation.predictions import Predictor
from rankone._features.columns.base import Column
from rankone._features.columns.image import Image
from rankone._features.columns.vector import Vector
from rankone._features.vector_columns import as_cells
from rankone._storage.export.outputs import steps_of
from rankone._tables.options import ReadOptions

TOLERANCE = 1e-4


def run_script(folder: Path, rows: list[Record]) -> list[Record]:
    lines = "".join(json.dumps(row) + "\n" for row in rows).encode()
    done = subprocess.run([sys.executable, "-BP", folder / "predict.py"], input=lines, capture_output=True, check=False)
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise InputError("the exported model failed to run, so nothing was written: {cause}", cause=cause)
    return list(map(json.loads, done.stdout.splitlines()))


def largest_difference(predictor: Predictor, rows: list[Record], exported: list[Record]) -> float:
    """Compare the exported predictions for some rows with the model's own. Refuse any that differ.

    Probabilities differ as they are, and amounts as a share of the largest, if that is over 1.
    """
    expected = predictor({column.name: _parsed(column, rows) for column in predictor.columns})[0]
    found = pd.DataFrame(exported)
    if list(found) != list(expected):
        raise _differs("columns")
    estimator = steps_of(predictor.model)[-1]
    words = ["prediction", "possible"] if hasattr(estimator, "classes_") else []
    figures = expected.columns.difference(words)
    ours, theirs = (frame[figures].to_numpy(float, na_value=np.inf) for frame in (expected, found))
    size = np.abs(ours[np.isfinite(ours)]).max(initial=1.0)
    largest = float(np.abs(ours[ours != theirs] - theirs[ours != theirs]).max(initial=0.0) / size)
    if not largest <= TOLERANCE:
        raise _differs(f"figures, by up to {largest:.2g}")
    is_clear = ~_is_on_an_edge(ours, predictor.threshold or getattr(getattr(estimator, "decider_", 0), "threshold", 0))
    for name in expected.columns.intersection(words):
        if list(map(_classes_in, expected[name][is_clear])) != list(map(_classes_in, found[name][is_clear])):
            raise _differs("classes")
    return largest


def _parsed(column: Column, rows: list[Record]) -> pd.Series:
    cells = [row[column.name] for row in rows]
    if isinstance(column, Vector):
        matrix = np.array([cell or [np.nan] * column.width for cell in cells], float)
        return as_cells(matrix, pd.RangeIndex(len(rows)), column.name)
    if isinstance(column, Image):
        column = replace(column, folder=str(Path().absolute()))
    typed = pd.Series(cells, dtype=object, name=column.name)
    return column.adapted(typed, ReadOptions()).read(typed)


def _is_on_an_edge(probabilities: Any, threshold: float) -> Any:
    """Say in which rows rounding alone could change the class."""
    best_two = np.sort(np.nan_to_num(probabilities), axis=1)[:, -2:]
    is_tied = (np.diff(best_two, axis=1) < 2 * TOLERANCE).any(axis=1)
    return is_tied | ((np.abs(probabilities - threshold) < TOLERANCE).any(axis=1) & bool(threshold))


def _classes_in(cell: Any) -> set[str] | float | None:
    """Classes that are equally likely may come in either order."""
    if pd.isna(cell):
        return None
    return float(cell) if isinstance(cell, int | float | np.number | np.bool_) else set(str(cell).split("|"))


def _differs(what: str) -> InputError:
    template = "the exported model gives other {what} than this one, so nothing was written. Use `rankone predict`."
    return InputError(template, what=what)
