"""Check a label that was typed, and spell it as its table does."""

import difflib
import math
import numbers
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rankone._core.messages import InputError
from rankone._features.columns.base import without_codes
from rankone._features.columns.number import Number
from rankone._tables import cells
from rankone._tables.cells.numbers import is_number, read_number, split_unit
from rankone._tables.formats.editor import UnwritableError
from rankone._tables.table import Table
from rankone._targets.target import Target

_SHORT_ANSWERS = {"y": "yes", "n": "no"}
_OPPOSITES = {
    "yes": "no",
    "y": "n",
    "1": "0",
    "true": "false",
    "relevant": "irrelevant",
    "include": "exclude",
    "included": "excluded",
}


class NewClassError(InputError):
    """A `label` that is no class yet, and perhaps a slip for the `nearest` one."""

    label: str
    nearest: str | None


def label_key(target: Target, label: Any) -> str:
    """Reduce a label to what all its spellings share. It is empty for one that would be read as no label."""
    column = target.column
    if pd.isna(label) is True:
        return ""
    if column.missing and without_codes(pd.Series([label], dtype=object), column.missing).hasnans:
        return ""
    return cells.category_key(label) if target.is_numeric else str(column.key(label))


def same_label(target: Target, one: str, other: str) -> bool:
    """Say whether two texts are one label. An amount may have been stored with fewer digits."""
    if one == other or label_key(target, one) == label_key(target, other):
        return True
    if not target.is_numeric:
        return False
    readings = (read_number(split_unit(text)[0])[:2] for text in (one, other))
    return any(math.isclose(first, second, rel_tol=1e-7) for first, second in zip(*readings, strict=True))


def likely_meant(typed: str, known: Collection[str]) -> str | None:
    """Find the known word that this seems to be a slip for: one spelled much like it, or with the same letters."""
    close = difflib.get_close_matches(typed, list(known), 1, 0.75)
    jumbled = [word for word in known if word.isalpha() and len(word) > 2 and sorted(word) == sorted(typed)]
    return next(iter(close + jumbled), None)


@dataclass(frozen=True)
class Speller:
    """Knows a target's classes: those `declared`, any that is `sought`, and those in use.

    Unless the target's kind `is_settled`, a number is never taken for a slip: it may turn out to be an amount.
    """

    table: Table
    target: Target
    declared: Sequence[str]
    sought: Any
    is_settled: bool

    def _key(self, label: Any) -> str:
        return label_key(self.target, label)

    @cached_property
    def used(self) -> dict[str, str]:
        """The usual spelling of each class that some row has, by its key."""
        names = [] if self.target.is_numeric else pd.unique(self.target.values).tolist()
        return dict(sorted((self._key(name), str(name)) for name in names))

    @cached_property
    def classes(self) -> dict[str, str]:
        """Each class by its key: those declared, or else a search's own and its opposite; then the rest."""
        names = list(self.declared)
        if self.sought is not None and not names:
            names = [str(self.sought)]
            if not self.used.keys() - {self._key(self.sought)}:
                names.append(_OPPOSITES.get(str(self.sought).casefold(), "other"))
        return {self._key(name): name for name in names} | self.used

    @cached_property
    def is_closed(self) -> bool:
        """Whether all the classes are known: they were declared, or are a search's pair, such as yes and no."""
        opposite = _OPPOSITES.get(str(self.sought).casefold())
        return bool(self.declared) or (opposite is not None and self._key(opposite) in self.used)

    def spell(self, label: Any, *, may_be_new: bool) -> Any:
        """Return the cell for a label. A class that is not known yet is refused, unless it `may_be_new`."""
        cell = self._as_cell(label.item() if isinstance(label, np.generic) else label)
        key = self._key(cell)
        if self.target.is_numeric or may_be_new or key in self.classes:
            return cell
        if _SHORT_ANSWERS.get(key) in self.classes:
            return self.classes[_SHORT_ANSWERS[key]]
        if not self.declared and not self.is_settled and all(map(is_number, [cell, *self.classes.values()])):
            return cell
        nearest = self.classes.get(likely_meant(key, self.classes) or "")
        template = "{label!r} is not one of the classes." + (" Did you mean {nearest!r}?" if nearest else "")
        raise NewClassError(template, label=str(cell), nearest=nearest)

    def _as_cell(self, label: Any) -> Any:
        key = self._key(label)
        if not key:
            could_be_class = isinstance(label, str) and label.strip() and not self.target.is_numeric
            hint = " If it is a class, start again with {missing=:''}." if could_be_class else ""
            raise UnwritableError("{label!r} reads as no label. Give one, or skip the row." + hint, label=label)
        if isinstance(label, numbers.Real) and self.table.path is None:
            return label
        decimal = self.table.options.decimal
        text = cells.tidy(int(label) if isinstance(label, float) and label.is_integer() else label)
        if isinstance(label, float) and decimal == ",":
            text = text.replace(".", ",")
        point, comma, _ = read_number(split_unit(text)[0] if self.target.is_numeric else text)
        has_other_mark = decimal is not None and key not in self.classes and math.isnan(point) != math.isnan(comma)
        wants_number = has_other_mark or isinstance(self.target.column, Number)
        if wants_number and not math.isfinite(comma if decimal == "," else point):
            example = "12,5" if decimal == "," else "12.5"
            raise UnwritableError(
                "For {name!r}, type a number such as {example}.", name=self.target.name, example=example
            )
        return self.classes.get(key, text)
