"""A model's predictions for a table's rows."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rankone._core.messages import InputError, Note
from rankone._core.types import Array
from rankone._evaluation.table_pipeline import calibration_of, predictions_at
from rankone._features.blocks import Unseen
from rankone._features.columns.base import Column
from rankone._features.columns.choose import filling_notes, grouped
from rankone._features.columns.number import Number
from rankone._features.encoder import TableEncoder, spellings_in, unseen_notes
from rankone._features.vector_columns import cells_named
from rankone._tables.cells import sample_of
from rankone._tables.notes import BalancedProbabilities, ColumnsConverted, FarFromTraining
from rankone._tables.table import Table

MOST_UNSEEN = 10_000
MOST_FAR = 6


@dataclass(frozen=True)
class Gaps:
    """What was unusual in some rows that were predicted. Those of a table's parts add up.

    It counts the cells that were filled in, those far from the training range, and the empty sets of possible classes.
    """

    n_missing: Counter[str]
    unseen: Unseen
    n_far: Counter[str]
    far_rows: dict[str, list[int]]
    n_empty_sets: int

    def __add__(self, other: "Gaps") -> "Gaps":
        unseen = self.unseen + other.unseen
        # Past this many, categories are counted and not named.
        for name, spelling in list(unseen)[MOST_UNSEEN:]:
            count = unseen.pop((name, spelling))
            unseen[name, ""] += count
        far_rows = {name: (rows + other.far_rows[name])[:MOST_FAR] for name, rows in self.far_rows.items()}
        return Gaps(
            self.n_missing + other.n_missing,
            unseen,
            self.n_far + other.n_far,
            far_rows,
            self.n_empty_sets + other.n_empty_sets,
        )


class Predictor:
    """A saved model as any `encoder` and the `model` after it, and the `columns` that it needs."""

    def __init__(self, model: Any, threshold: float | None, coverage: float | None = None) -> None:
        self.coverage = coverage
        self.calibration = None if coverage is None else calibration_of(model)
        if self.calibration:
            # A coverage that cannot be had is refused now, before any table is read.
            self.calibration.limit(coverage)
        self.threshold = getattr(model, "threshold", None) if threshold is None else threshold
        self.positive = getattr(model, "positive", 1)
        model = getattr(model, "best_estimator_", getattr(model, "estimator_", model))
        first_step = model.steps[0][1] if hasattr(model, "steps") else None
        self.encoder = first_step if isinstance(first_step, TableEncoder) else None
        if not (self.encoder or hasattr(model, "feature_names_in_")):
            raise InputError(
                "the model was fitted without column names, so they cannot be matched. Fit it on a data frame."
            )
        self.columns = self.encoder.columns_ if self.encoder else [Number(name) for name in model.feature_names_in_]
        self.model = model[1:] if self.encoder else model

    @property
    def dense_width(self) -> int:
        """How many dense features a row takes, and at least 1. It sets how many rows are predicted at once."""
        if self.encoder is None:
            return len(self.columns)
        return max(1, sum(block.width for block in self.encoder.encoding_.blocks if block.kind != "terms"))

    def needed_names(self, table: Table) -> list[str]:
        """Give the table's spelling of each column that is needed. Refuse a table that has a new one's name."""
        names = spellings_in(table, self.columns)
        taken = [name for name in self._added_names() if name in table.places]
        if taken:
            template = "the table already has {columns:list}. Rename or remove each, so that nothing is lost."
            raise InputError(template, columns=taken)
        return names

    def _added_names(self) -> list[str]:
        names = ["prediction"]
        if self.calibration:
            names += ["possible"] if hasattr(self.model, "classes_") else ["low", "high"]
        if hasattr(self.model, "predict_proba"):
            names += [f"p_{name}" for name in self.model.classes_]
        return names

    def settled(self, table: Table) -> list[Column]:
        """Settle the needed columns' conventions, such as the decimal mark, on this table and under its own names."""
        return [
            replace(column.adapted(cells_named(table.frame, name), table.options), name=name)
            for column, name in zip(self.columns, self.needed_names(table), strict=True)
        ]

    @staticmethod
    def guesses(columns: list[Column], table: Table) -> list[Note]:
        """List what was guessed in reading the `settled` columns."""
        samples = ((column, sample_of(cells_named(table.frame, column.name))) for column in columns)
        notes = (note for column, cells in samples for note in column.notes(cells, column.read(cells)))
        return grouped(note for note in notes if type(note) is not ColumnsConverted)

    def __call__(self, cells: Mapping[str, pd.Series]) -> tuple[pd.DataFrame, Gaps]:
        """Make the columns to add to some rows, given the parsed cells of the needed columns, in their order."""
        parsed = {column.name: column_cells for column, column_cells in zip(self.columns, cells.values(), strict=True)}
        gaps = {column.name: np.isnan(column.numbers(parsed[column.name])) for column in self.columns}
        for name, is_gap in gaps.items():
            if not self.encoder and is_gap.any():
                template = "{row:row}, column {column!r} is empty; this model cannot fill it."
                raise InputError(template, row=parsed[name].index[int(is_gap.argmax())], column=name)
        unseen = Unseen()
        X = self.encoder.encoding_.encode(parsed, unseen) if self.encoder else pd.DataFrame(parsed)
        added = {"prediction": predictions_at(self.model, X, self.threshold, self.positive)}
        if self.calibration and self.coverage:
            added |= self.calibration.columns(self.model, X, self.coverage)
        if hasattr(self.model, "predict_proba"):
            proba = self.model.predict_proba(X)
            classes = self.model.classes_
            added |= {f"p_{name}": column for name, column in zip(classes, proba.T, strict=True)}
        if self.encoder:
            added = _without_blind_guesses(added, self.encoder.encoding_.is_blank(X))
        n_missing = Counter({name: int(is_gap.sum()) for name, is_gap in gaps.items()})
        index = parsed[self.columns[0].name].index
        far = {column.name: index[column.is_far(parsed[column.name])] for column in self.columns}
        n_far = Counter({name: len(rows) for name, rows in far.items()})
        far_rows = {name: rows[:MOST_FAR].tolist() for name, rows in far.items()}
        n_empty_sets = int(np.sum(added.get("possible") == ""))
        return pd.DataFrame(added, index=index), Gaps(n_missing, unseen, n_far, far_rows, n_empty_sets)

    def encoding_notes(self, cells: Mapping[str, pd.Series]) -> list[Note]:
        """List what was found wrong with some parsed cells as they were predicted."""
        parsed = dict(zip((column.name for column in self.columns), cells.values(), strict=True))
        return self.encoder.encoding_.notes(parsed) if self.encoder else []

    def notes(self, gaps: Gaps) -> list[Note]:
        far = [FarFromTraining(name, rows, gaps.n_far[name]) for name, rows in gaps.far_rows.items() if rows]
        doubts = self.standing_notes(gaps.n_empty_sets)
        return [*far, *unseen_notes(gaps.unseen), *filling_notes(self.columns, gaps.n_missing), *doubts]

    def standing_notes(self, n_empty_sets: int = 0) -> list[Note]:
        """List what a reader of any of its predictions should know."""
        final = self.model[-1] if hasattr(self.model, "steps") else self.model
        doubts = self.calibration.notes(n_empty_sets) if self.calibration else []
        if getattr(final, "class_weight", None) == "balanced" and hasattr(final, "predict_proba"):
            doubts.append(BalancedProbabilities())
        return doubts


def _without_blind_guesses(added: dict[str, Any], is_blank: Array) -> dict[str, Any]:
    """Leave empty the predictions for rows that have nothing to go on, such as an image that cannot be read."""
    if not is_blank.any():
        return added
    return {name: pd.Series(values).convert_dtypes().mask(is_blank).array for name, values in added.items()}
