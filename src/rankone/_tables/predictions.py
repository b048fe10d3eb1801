"""A table with a model's predictions beside its own cells."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rankone._tables import cells, kinds
from rankone._tables.encoder import TableEncoder, Unseen, match_columns, missing_cell_notes, unseen_notes
from rankone._tables.read import read_as_typed, read_table
from rankone._tables.table import ReadOptions, Table, list_of

MOST_UNSEEN = 10_000


@dataclass(frozen=True)
class Gaps:
    """The cells that a model had to fill in."""

    n_missing: Counter[str]
    unseen: Unseen

    def __add__(self, other: "Gaps") -> "Gaps":
        unseen = self.unseen + other.unseen
        # Past this many, categories are counted and not named.
        for name, spelling in list(unseen)[MOST_UNSEEN:]:
            count = unseen.pop((name, spelling))
            unseen[name, ""] += count
        return Gaps(self.n_missing + other.n_missing, unseen)


class Predictor:
    """A saved model, and the kind of each column that it `needs`."""

    def __init__(self, model: Any, threshold: float | None) -> None:
        if not hasattr(model, "feature_names_in_"):
            raise ValueError(
                "the model was fitted without column names, so they cannot be matched. Fit it on a data frame."
            )
        first_step = model.steps[0][1] if hasattr(model, "steps") else None
        self.encoder = first_step if isinstance(first_step, TableEncoder) else None
        self.needs = self.encoder.kinds if self.encoder else dict.fromkeys(model.feature_names_in_, kinds.NUMBER)
        self.as_text = [name for name, kind in self.needs.items() if kind == kinds.CATEGORY]
        self._model, self._threshold = model[1:] if self.encoder else model, threshold

    def own_names(self, table: Table) -> dict[str, str]:
        """The table's spelling of each column that is needed. It must have room for the new ones."""
        classes = self._model.classes_ if hasattr(self._model, "predict_proba") else ()
        found = match_columns(list(table.places), list(self.needs))
        if taken := [name for name in ("prediction", *(f"p_{name}" for name in classes)) if name in table.places]:
            raise ValueError(f"the table already has {list_of(taken)}. Rename or remove each, so that nothing is lost.")
        return dict(zip(self.needs, found, strict=True))

    def check_percentages(self, name: str, typed: pd.Series, parsed: pd.Series) -> None:
        """12 and 12% differ a hundredfold, so a change of habit since training is refused unless the values agree."""
        if not self.encoder or self.needs[name] != kinds.NUMBER:
            return
        if (before := name in self.encoder.percentages) != cells.holds_percentages(typed):
            place = self.encoder.source_columns().index(name)
            ratio = parsed.abs().mean() / np.hypot(self.encoder.centre_[place], self.encoder.scale_[place])
            if ratio > 10 if before else ratio < 0.1:
                raise ValueError(
                    f"column {typed.name!r} was typed {'with' if before else 'without'} % in training. "
                    "Type it the same way."
                )

    def __call__(self, rows: pd.DataFrame) -> tuple[pd.DataFrame, Gaps]:
        """The columns to add to some parsed rows."""
        if not self.encoder and len(gaps := np.argwhere(rows.isna())):
            row, name = rows.index[gaps[0, 0]], rows.columns[gaps[0, 1]]
            raise ValueError(f"row {row}, column {name!r} is empty; this model cannot fill it.")
        X, unseen = self.encoder._encode(rows) if self.encoder else (rows, Unseen())
        added = {"prediction": self._model.predict(X)}
        if hasattr(self._model, "predict_proba"):
            proba, classes = self._model.predict_proba(X), self._model.classes_
            added |= {f"p_{name}": column for name, column in zip(classes, proba.T, strict=True)}
            if self._threshold is not None:
                added["prediction"] = classes[(proba[:, 1] > self._threshold).astype(int)]
        n_missing = Counter(dict(zip(rows.columns, rows.isna().sum().tolist(), strict=True)))
        for name in self.as_text:
            n_missing[name] = int((cells.categories(rows[name])[0] < 0).sum())
        return pd.DataFrame(added, index=rows.index), Gaps(n_missing, unseen)

    def notes(self, gaps: Gaps) -> list[str]:
        return unseen_notes(gaps.unseen) + missing_cell_notes(gaps.n_missing, self.needs)


def predicted_table(predictor: Predictor, path: Path, options: ReadOptions) -> Table:
    table = read_table(path, options, expected=list(predictor.needs), text_columns=predictor.as_text)
    rows = {}
    for name, own in predictor.own_names(table).items():
        rows[name] = kinds.parse(table.frame[own], predictor.needs[name], table.options)
        predictor.check_percentages(name, table.frame[own], rows[name])
    added, gaps = predictor(pd.DataFrame(rows))
    return replace(
        table, frame=pd.concat([read_as_typed(table), added], axis=1), notes=table.notes + predictor.notes(gaps)
    )
