"""A data frame of a table's own columns, as the numbers that a model takes."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from rankone._tables import cells
from rankone._tables.dates import to_days
from rankone._tables.kinds import CATEGORY, DATE
from rankone._tables.table import MAX_CELLS, MAX_COLUMNS, counted, find_columns, list_of
from rankone._types import Array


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
        self.levels_: dict[str, dict[str, str]] = {}
        names, statistics = [], []
        for name, column in self._columns(X):
            if self.kinds[name] != CATEGORY:
                values = self._numbers(name, column)
                fill = np.nanmedian(values)
                values = np.where(np.isnan(values), fill, values)
                names.append(name)
                statistics.append((fill, values.mean(), (values - fill).std() or 1.0))
                continue
            codes, spellings = cells.categories(column)
            levels = {"": "(missing)"} if (codes < 0).any() else {}
            self.levels_[name] = levels = levels | {key: cells.tidy(seen[0]) for key, seen in spellings.items()}
            shares = np.bincount(codes + ("" in levels)) / len(codes)
            for shown, share in list(zip(levels.values(), shares, strict=True))[len(levels) == 2 :]:
                names.append(f"{name}={shown}")
                statistics.append((share, 0.0, 1.0))
        if len(names) > MAX_COLUMNS or len(names) * len(X) > MAX_CELLS:
            widest = max(self.levels_, key=lambda name: len(self.levels_[name]), default=None)
            raise ValueError(
                f"the table encodes to {len(X):,} rows by {len(names):,} columns; the limits are "
                f"{MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells."
                + (f" {widest!r} has {len(self.levels_[widest]):,} categories: --drop it." if widest else "")
            )
        self.fill_, self.centre_, self.scale_ = np.array(statistics).T.copy()
        self.encoded_names_ = names
        self.feature_names_in_ = np.array(list(self.kinds), dtype=object)
        return self

    def transform(self, X: pd.DataFrame) -> Array:
        check_is_fitted(self)
        encoded, start = np.empty((len(X), len(self.fill_)), order="F"), 0
        for name, column in self._columns(X):
            block = self._one_hot(name, column) if name in self.levels_ else self._numbers(name, column)[:, None]
            span = slice(start, start := start + block.shape[1])
            encoded[:, span] = np.where(np.isnan(block), self.fill_[span], block)
        encoded -= self.centre_
        encoded /= self.scale_
        return encoded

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

    def _numbers(self, name: str, column: pd.Series) -> Array:
        return to_days(column) if self.kinds[name] == DATE else cells.to_numbers(column)

    def _one_hot(self, name: str, column: pd.Series) -> Array:
        codes, spellings = cells.categories(column)
        places = {key: place for place, key in enumerate(self.levels_[name])}
        if cells.is_numeric(column):
            # A frame that was read as numbers has lost the zero of 3.10.
            places = {cells.category_key(cells.read_number(key).point): place for key, place in places.items()} | places
        n_levels = len(self.levels_[name])
        levels = np.array([*(places.get(key, -1) for key in spellings), places.get("", -1)])[codes]
        if unseen := [cells.tidy(seen[0]) for key, seen in spellings.items() if key not in places]:
            n_rows = counted(int(((levels < 0) & (codes >= 0)).sum()), "row")
            warnings.warn(
                f"Column {name!r} has categories that the model never saw, in {n_rows}: {list_of(unseen)}. "
                "They count as the average category.",
                stacklevel=2,
            )
        return np.where(levels[:, None] < 0, np.nan, levels[:, None] == np.arange(n_levels == 2, n_levels))


def match_columns(present: list[Any], wanted: list[str]) -> list[Any]:
    found = find_columns(present, wanted)
    if absent := [name for name, own in zip(wanted, found, strict=True) if own is None]:
        raise ValueError(f"the model needs {counted(len(absent), 'column')} that the table lacks: {list_of(absent)}.")
    return found


def missing_cell_notes(frame: pd.DataFrame, kinds: dict[str, str]) -> list[str]:
    """Say what becomes of the missing cells of a parsed frame."""
    numbers = frame[[name for name, kind in kinds.items() if kind != CATEGORY]].isna().sum()
    texts = pd.Series({name: (cells.categories(frame[name])[0] < 0).sum() for name in kinds if kinds[name] == CATEGORY})
    fates = [
        (numbers, "number", "filled in with the training median"),
        (
            texts,
            "text cell",
            "counted as a category of their own, or as the average one if training had none",
        ),
    ]
    return [
        f"{counted(int(counts.sum()), f'missing {noun}')} in {list_of(list(counts.index[counts > 0]))}: {fate}."
        for counts, noun, fate in fates
        if counts.sum()
    ]
