"""A target whose labels name one class each."""

import ast
import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from rankone._core.messages import InputError, Note
from rankone._core.types import Array
from rankone._features.columns.category import Category
from rankone._features.columns.reading import recognised
from rankone._tables.cells import LIST_OF_LABELS, CellError, categories, category_key, distinct, tidy
from rankone._tables.decisions import DECISION_COLUMN, OPPOSITES
from rankone._tables.notes import ReadAsMissing, ReadAsNoLabel, TakenAsClasses
from rankone._tables.options import ReadOptions
from rankone._targets.base import Agreement, Target

MAX_CLASSES = 1000
_DECISION_KEYS = dict.fromkeys(OPPOSITES, "yes") | dict.fromkeys(OPPOSITES.values(), "no")
_FAILED_FORMULA = re.compile(r"#(div/0|ref|value|num|null|spill|calc)!|#name\?")
# Words that people put where a label has yet to come.
PLACEHOLDERS = frozenset(
    ["pending", "todo", "to do", "tbd", "unlabelled", "unlabeled", "unread", "unscreened", "not screened", "not run"]
)


@dataclass(frozen=True)
class Label(Category):
    """A column of classes. Labelling tools store a label as a list of one, and no label as an empty list."""

    def key(self, value: Any) -> str:
        key = super().key(_unlisted(value))
        # ASReview's 1 and a person's yes are one decision.
        return _DECISION_KEYS.get(key, key) if self.name.casefold() == DECISION_COLUMN else key

    def parse(self, cells: pd.Series) -> pd.Series:
        codes, values = distinct(cells)
        lists = [_as_list(value) for value in values]
        if all(items is None for items in lists):
            return cells
        for place, items in enumerate(lists):
            if items and len(items) > 1:
                raise CellError(cells, int((codes == place).argmax()), "has several labels. Give {kind=:multilabel}.")
        labels = np.array([*map(_unlisted, values), None], dtype=object)
        return pd.Series(labels[codes], cells.index, object, cells.name)


@dataclass(frozen=True)
class Classes(Target):
    predicted_as = "classes"
    error_measure = "error_rate"
    widget = "choices"

    @classmethod
    def recognises(cls, filled: pd.Series, options: ReadOptions) -> bool:
        return True

    @classmethod
    def read(cls, cells: pd.Series, options: ReadOptions) -> Self:
        found = recognised(cells, options, "category")
        column = Label(found.name, found.missing).adapted(cells, options)
        parsed = column.read(cells)
        # Yes and yes are two people's labels for one class, however common each is. S and s need not be.
        column = replace(column, apart=[spelling for spelling in column.apart if not _is_plain_word(spelling)])
        codes, spellings = categories(parsed, column.key)
        for code, key in enumerate(spellings):
            if _FAILED_FORMULA.match(key):
                raise CellError(cells, int((codes == code).argmax()), "is a failed formula. Correct or empty it.")
        labelled = codes >= 0
        values = _class_names(column.name, spellings)[codes[labelled]]
        notes = [
            ReadAsNoLabel(note.column, note.spellings) if isinstance(note, ReadAsMissing) else note
            for note in column.notes(cells, parsed)
        ]
        return cls(column.name, labelled, values, column, options, notes)

    def notes_on_guess(self) -> list[Note]:
        are_numbers = self.values.dtype != object
        return [TakenAsClasses(self.name)] if are_numbers and len(self.classes) > 2 else []

    @cached_property
    def classes(self) -> list[Any]:
        return sorted(set(self.values.tolist()))

    def _key_of(self, label: Any) -> str:
        return str(self.column.key(label))

    def check_answer(self, text: str) -> None:
        # Such a class may turn out to be an amount.
        self._check_number(text, is_required=False)

    def agreement(self, pairs: list[tuple[str, str]]) -> Agreement:
        share = self._share_alike(pairs)
        second_counts = Counter(self.key(second) for _, second in pairs)
        by_chance = sum(second_counts[self.key(first)] for first, _ in pairs) / len(pairs) ** 2
        kappa = (share - by_chance) / (1 - by_chance) if by_chance < 1 else None
        return Agreement(len(pairs), share, kappa, None)

    def with_new_labels(self, positions: Array, labels: list[Any]) -> Self | None:
        classes = {str(name): name for name in self.classes}
        are_known = classes.keys() >= set(map(str, labels))
        # With a note on it, the column's reading may hang on how often each label comes.
        if self.notes or not are_known or self.labelled[positions].any():
            return None
        return self._with_values(positions, [classes[str(label)] for label in labels])


def _as_list(value: Any) -> list[Any] | None:
    """Read a cell such as ["good"] or [], or give None for any other."""
    if not isinstance(value, str) or not LIST_OF_LABELS.fullmatch(value):
        return None
    try:
        return list(ast.literal_eval(value))
    except (ValueError, SyntaxError, RecursionError):
        return None


def _unlisted(value: Any) -> Any:
    items = _as_list(value)
    if items is None or len(items) > 1:
        return value
    return str(items[0]) if items else ""


def _is_plain_word(text: str) -> bool:
    is_usual_case = text in (text.lower(), text.upper(), text.title(), text.capitalize())
    return is_usual_case and (sum(map(str.isalpha, text)) >= 3 or text.casefold() in ("no", "ok", "y", "n"))


def _class_names(target: str, spellings: dict[str, list[str]]) -> Array:
    """Name each class by its commonest spelling. Plain whole numbers stay numbers, but 007 and +1 are text."""
    if len(spellings) > MAX_CLASSES:
        template = "column {column!r} has {count:#class}; the limit is {most:,}."
        raise InputError(template, column=target, count=len(spellings), most=MAX_CLASSES)
    keys = [category_key(seen[0]) if key in ("yes", "no") else key for key, seen in spellings.items()]
    if keys and all(re.fullmatch(r"-?[0-9]{1,15}", key) for key in keys):
        is_signed_or_padded = any(re.match(r"\+|0\d", seen[0].strip()) for seen in spellings.values())
        if not is_signed_or_padded or set(keys) == {"-1", "1"}:
            return np.array([int(key) for key in keys])
    return np.array([tidy(seen[0]) for seen in spellings.values()], dtype=object)
