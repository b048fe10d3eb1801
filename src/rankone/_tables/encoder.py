"""A data frame of a table's own columns, as the numbers that a model takes."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from rankone._tables import cells
from rankone._tables.kinds import CATEGORY, as_numbers, summarise
from rankone._tables.summaries import Numbers, Summary
from rankone._tables.table import MAX_CELLS, MAX_COLUMNS, counted, find_columns, list_of
from rankone._types import Array

# How many rows hold each category that training lacked, by its column and spelling.
Unseen = Counter[tuple[str, str]]


class TableEncoder(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Standardise numbers and dates, and one-hot encode categories. Columns are matched by name.

    A missing number becomes the median. A missing category is a level of its own if training had
    one; otherwise it gets the average over the levels, as an unseen category does. Two levels take
    one column.

    Each encoded column is `(value − centre_) / scale_`, with `fill_` for a value that is not known.
    `percentages` names the columns that were typed as 12%, and read as 0.12.
    """

    def __init__(self, kinds: dict[str, str], *, percentages: Sequence[str] = ()) -> None:
        self.kinds = kinds
        self.percentages = percentages

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        return self._adopt({name: summarise(column, self.kinds[name]) for name, column in self._columns(X)}, len(X))

    def _adopt(self, summaries: dict[str, Summary], n_rows: int) -> Self:
        """`n_rows` are to be encoded in this process."""
        self.levels_: dict[str, dict[str, str]] = {}
        names, statistics = [], []
        for name in self.kinds:
            if isinstance(summary := summaries[name], Numbers):
                filled = summary.filled_in()
                names.append(name)
                statistics.append((summary.median, filled.mean, np.sqrt(filled.squares / filled.n_rows) or 1.0))
                continue
            n_missing = summary.n_rows - summary.n_filled
            levels = ({"": ("(missing)", n_missing)} if n_missing else {}) | summary.levels
            self.levels_[name] = {key: shown for key, (shown, _) in levels.items()}
            for shown, count in list(levels.values())[len(levels) == 2 :]:
                names.append(f"{name}={shown}")
                statistics.append((count / summary.n_rows, 0.0, 1.0))
        if len(names) > MAX_COLUMNS or len(names) * n_rows > MAX_CELLS:
            widest = max(self.levels_, key=lambda name: len(self.levels_[name]), default=None)
            raise ValueError(
                f"the table encodes to {n_rows:,} rows by {len(names):,} columns; the limits are "
                f"{MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells."
                + (f" {widest!r} has {len(self.levels_[widest]):,} categories: --drop it." if widest else "")
            )
        self.fill_, self.centre_, self.scale_ = np.array(statistics).T.copy()
        self.encoded_names_ = names
        self.feature_names_in_ = np.array(list(self.kinds), dtype=object)
        return self

    def transform(self, X: pd.DataFrame) -> Array:
        encoded, unseen = self._encode(X)
        for note in unseen_notes(unseen):
            warnings.warn(note, stacklevel=2)
        return encoded

    def _encode(self, X: pd.DataFrame) -> tuple[Array, Unseen]:
        check_is_fitted(self)
        encoded, start, unseen = np.empty((len(X), len(self.fill_)), order="F"), 0, Unseen()
        for name, column in self._columns(X):
            kind = self.kinds[name]
            block = self._one_hot(name, column, unseen) if kind == CATEGORY else as_numbers(column, kind)[:, None]
            span = slice(start, start := start + block.shape[1])
            # A column at a time, while it is in the cache.
            own = np.subtract(block, self.centre_[span], out=encoded[:, span])
            if (gaps := np.isnan(own)).any():
                np.copyto(own, self.fill_[span] - self.centre_[span], where=gaps)
            own /= self.scale_[span]
        return encoded, unseen

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        return np.array(self.encoded_names_, dtype=object)

    def source_columns(self) -> list[str]:
        """The table's column behind each encoded one."""
        widths = {name: len(levels) - (len(levels) == 2) for name, levels in self.levels_.items()}
        return [name for name in self.kinds for _ in range(widths.get(name, 1))]

    def _columns(self, X: pd.DataFrame) -> list[tuple[str, pd.Series]]:
        if not hasattr(X, "columns"):
            raise TypeError(f"This model takes a data frame with the columns {list_of(list(self.kinds))}.")
        found = match_columns(list(X.columns), list(self.kinds))
        frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame({name: list(X[name]) for name in found})
        return [(name, frame[own]) for name, own in zip(self.kinds, found, strict=True)]

    def _one_hot(self, name: str, column: pd.Series, unseen: Unseen) -> Array:
        codes, spellings = cells.categories(column)
        places = {key: place for place, key in enumerate(self.levels_[name])}
        if cells.is_numeric(column):
            # A frame that was read as numbers has lost the zero of 3.10.
            places = {cells.category_key(cells.read_number(key).point): place for key, place in places.items()} | places
        n_levels = len(self.levels_[name])
        levels = np.array([*(places.get(key, -1) for key in spellings), places.get("", -1)])[codes]
        counts = np.bincount(codes[codes >= 0], minlength=len(spellings)).tolist()
        for (key, seen), count in zip(spellings.items(), counts, strict=True):
            if key not in places:
                unseen[name, cells.tidy(seen[0])] = count
        return np.where(levels[:, None] < 0, np.nan, levels[:, None] == np.arange(n_levels == 2, n_levels))


def match_columns(present: list[Any], wanted: list[str]) -> list[Any]:
    found = find_columns(present, wanted)
    if absent := [name for name, own in zip(wanted, found, strict=True) if own is None]:
        raise ValueError(f"the model needs {counted(len(absent), 'column')} that the table lacks: {list_of(absent)}.")
    return found


def unseen_notes(unseen: Unseen) -> list[str]:
    by_column: dict[str, dict[str, int]] = {}
    for (name, spelling), count in unseen.items():
        by_column.setdefault(name, {})[spelling] = count
    return [
        f"Column {name!r} has categories that the model never saw, in {counted(sum(counts.values()), 'row')}: "
        f"{list_of(sorted(filter(None, counts), key=cells.name_key))}. They count as the average category."
        for name, counts in by_column.items()
    ]


def missing_cell_notes(n_missing: Mapping[str, int], kinds: dict[str, str]) -> list[str]:
    """Say what becomes of each column's missing cells."""
    notes = []
    for are_text, noun, fate in (
        (False, "number", "filled in with the training median"),
        (True, "text cell", "counted as a category of their own, or as the average one if training had none"),
    ):
        if names := [name for name, kind in kinds.items() if n_missing[name] and (kind == CATEGORY) == are_text]:
            total = sum(n_missing[name] for name in names)
            notes.append(f"{counted(total, f'missing {noun}')} in {list_of(names)}: {fate}.")
    return notes
