"""A column of categories, one-hot encoded."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from rankone._core.messages import InputError, Note, Option
from rankone._core.types import Array
from rankone._features.blocks import Unseen
from rankone._features.columns.plain import Feature, PlainColumn
from rankone._features.summaries import Levels
from rankone._tables.cells import (
    FEW_CATEGORIES,
    MISSING,
    categories,
    category_key,
    is_named_as_identifier,
    is_numeric,
    level_key,
    sample_of,
    tidy,
)
from rankone._tables.cells.numbers import is_number, read_number
from rankone._tables.notes import ReadAsMissing, ReadingGuessed, SpellingsKeptApart, SpellingsMerged
from rankone._tables.options import ReadOptions

# Each level is a column, and more than this many take minutes and gigabytes.
MOST_LEVELS = 1000
_ANSWERS = ("true", "false", "yes", "no")


@dataclass(frozen=True)
class Category(PlainColumn):
    """`levels` gives each level's name by its key, and `shares` how much of training each one was.

    A missing cell is a level of its own if training had one. Otherwise it gets the average over the
    levels, as an unseen category does. Two levels take one column.

    Spellings that differ only by case, spaces or padding are one level, unless the column is `exact`
    or they are listed as `apart`. A word among its `missing` codes replaces the usual ones, such as NA.
    """

    kind = "category"
    is_ordered = False
    filling = "category cell", "counted as a category of their own, or as the average one if training had none"

    exact: bool = False
    apart: list[str] = field(default_factory=list)
    levels: dict[str, str] = field(default_factory=dict)
    shares: list[float] = field(default_factory=list)

    @classmethod
    def recognises(cls, cells: pd.Series) -> bool:
        return True

    def settled(self, cells: pd.Series, options: ReadOptions) -> Self:
        """Decide which spellings that differ only by case are levels of their own. A fitted column has decided."""
        if self.levels:
            return self
        if options.spellings:
            return replace(self, exact=options.spellings == "keep")
        twins: dict[str, Counter[str]] = defaultdict(Counter)
        for text, count in (Levels.of(sample_of(cells, 20_000), self.key).spellings or {}).items():
            twins[tidy(text).casefold()][tidy(text)] += count
        apart = []
        for folded, group in twins.items():
            (_, most), *rest = group.most_common()
            # If one twin is too common to be a slip, case matters, and so it does for any rarer one.
            if rest and rest[0][1] >= max(3, most / 10) and self.key(folded) and folded not in _ANSWERS:
                apart += [spelling for spelling, _ in rest]
        return replace(self, apart=apart)

    def key(self, value: Any) -> str:
        """Give a key that the spellings of one level share. It is empty for a missing cell."""
        return level_key(value, self.gaps, self.apart, is_exact=self.exact)

    @cached_property
    def gaps(self) -> Collection[str]:
        """The words that mean a missing cell."""
        return MISSING if all(map(is_number, self.missing)) else ("",)

    def notes(self, cells: pd.Series, parsed: pd.Series, summary: Any = None) -> list[Note]:
        spellings: dict[str, list[str]] = defaultdict(list)
        for text, _ in ((summary or self.summarise(parsed)).spellings or Counter()).most_common():
            seen = spellings[self.key(text)]
            if tidy(text) not in seen:
                seen.append(tidy(text))
        words = sorted(filter(None, spellings.pop("", [])))
        notes: list[Note] = [SpellingsMerged(self.name, seen) for _, seen in sorted(spellings.items()) if len(seen) > 1]
        if len(notes) > 3:
            notes[3:] = [
                ReadingGuessed(
                    [self.name], f"{len(notes) - 3:,} more groups of spellings are merged", Option("spellings")
                )
            ]
        if self.apart and not self.levels:
            folded = set(map(str.casefold, self.apart))
            twins = [seen[0] for _, seen in sorted(spellings.items()) if seen[0].casefold() in folded]
            notes.append(SpellingsKeptApart(self.name, twins))
        return [*notes, ReadAsMissing(self.name, words)] if words else notes

    def parse(self, cells: pd.Series) -> pd.Series:
        return cells

    def numbers(self, parsed: pd.Series) -> Array:
        codes = categories(parsed, self.key)[0]
        return np.where(codes < 0, np.nan, codes)

    def summarise(self, parsed: pd.Series, most: float = np.inf) -> Levels:
        return Levels.of(parsed, self.key, most)

    def flaw(self, summary: Levels) -> str | None:
        if summary.spellings is None or len(summary.levels) + (summary.n_filled < summary.n_rows) > 1:
            return None
        return "constant" if summary.levels else "empty"

    def identifier(self, summary: Levels, parsed: pd.Series) -> str | None:
        n_levels = len(summary.levels)
        n_filled = summary.n_filled
        all_differ = n_levels == n_filled and (is_named_as_identifier(self.name) or n_filled == summary.n_rows > 5)
        are_many = summary.spellings is None or n_levels > max(FEW_CATEGORIES, n_filled / 2)
        if all_differ or are_many:
            return "identifiers"
        return f"having over {MOST_LEVELS:,} categories" if n_levels > MOST_LEVELS else None

    def fitted(self, summary: Levels) -> Self:
        if summary.spellings is None:
            template = "column {column!r} has over {most:,} categories, which is the limit: {drop=} it."
            raise InputError(template, column=self.name, most=summary.most)
        n_missing = summary.n_rows - summary.n_filled
        levels = ({"": ("(missing)", n_missing)} if n_missing else {}) | summary.levels
        shares = [count / summary.n_rows for _, count in levels.values()]
        return replace(self, levels={key: name for key, (name, _) in levels.items()}, shares=shares)

    @property
    def _first_encoded(self) -> int:
        """The first level that has a feature. Of two levels, only the second needs one."""
        return 1 if len(self.levels) == 2 else 0

    @property
    def features(self) -> list[Feature]:
        levels = list(zip(self.levels.values(), self.shares, strict=True))[self._first_encoded :]
        return [Feature(f"{self.name}={level}", share) for level, share in levels]

    def encode(self, parsed: pd.Series, unseen: Unseen) -> Array:
        codes, spellings = categories(parsed, self.key)
        places = {key: place for place, key in enumerate(self.levels)}
        if is_numeric(parsed):
            # A frame that was read as numbers has lost the zero of 3.10.
            places = {category_key(read_number(key).point): place for key, place in places.items()} | places
        levels = np.array([*(places.get(key, -1) for key in spellings), places.get("", -1)])[codes]
        counts = np.bincount(codes[codes >= 0], minlength=len(spellings)).tolist()
        for (key, seen), count in zip(spellings.items(), counts, strict=True):
            if key not in places:
                unseen[self.name, tidy(seen[0])] = count
        return np.where(
            levels[:, None] < 0, np.nan, levels[:, None] == np.arange(self._first_encoded, len(self.levels))
        )
