"""A target whose rows each have several labels, or none."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from rankone._core.messages import InputError, Note
from rankone._core.types import Array
from rankone._features.columns.category import Category
from rankone._tables.cells import CellError, category_key, distinct, sample_of
from rankone._tables.cells.label_sets import (
    NONE,
    SEPARATOR,
    LabelSet,
    joined,
    listed,
    plain_keys,
    says_none,
    split_labels,
)
from rankone._tables.cells.numbers import is_number
from rankone._tables.formats.editor import UnwritableError
from rankone._tables.options import ReadOptions
from rankone._targets.base import Agreement, Target
from rankone._targets.classes import MAX_CLASSES


class TakenAsMultilabel(Note):
    name: str
    template = "{name!r} is read as several labels a row. If each cell is one class, give {kind=:classes}."


class EmptyListsAsNone(Note):
    count: int
    code: str
    template = (
        "An empty list says that no label applies: {count:#row}. If it means not yet labelled, give {missing=:{code}}."
    )


@dataclass(frozen=True)
class Multilabel(Target):
    """Each of its `values` is a cell in the usual spelling: the labels in order with ";" between, or "(none)".

    `names` has the usual spelling of each label that some row has, by its key.
    """

    predicted_as = "labels"
    error_measure = "error_rate"
    widget = "toggles"

    names: dict[str, str] = field(default_factory=dict)

    @classmethod
    def recognises(cls, filled: pd.Series, options: ReadOptions) -> bool:
        """Say yes for a list of words, for (none), or if some cell's parts come up in other company too."""
        cells = distinct(sample_of(filled, 20_000))[1] if filled.dtype.kind == "O" else []
        cells = [cell for cell in cells if isinstance(cell, str) and not is_number(cell)]
        if len(cells) > 20 * MAX_CLASSES or not any(re.search(r"[;；,|\n]|\(|' '", cell) for cell in cells):
            return False
        known = plain_keys(cells)
        sets = {frozenset(map(category_key, split_labels(cell, known))) for cell in cells}
        recurs = _do_recombine(sets)
        has_lists = any(len(items := listed(cell) or []) > 1 and isinstance(items[0], str) for cell in cells)
        has_none = any(category_key(cell) == NONE for cell in cells) and max(map(len, sets)) > 1
        return bool(recurs or has_lists or has_none)

    @classmethod
    def read(cls, cells: pd.Series, options: ReadOptions) -> Self:
        name = str(cells.name)
        column = Category(name, options.codes_for(name), exact=False)
        codes, spellings = distinct(column.read(cells))
        counts = np.bincount(codes[codes >= 0], minlength=len(spellings))
        is_label = np.array([*(bool(column.key(cell)) for cell in spellings), False])
        known = plain_keys(spellings)
        parts = [split_labels(cell, known) if is_it else [] for cell, is_it in zip(spellings, is_label, strict=False)]
        typed: Counter[str] = Counter()
        for place, members in enumerate(parts):
            if is_label[place] and (problem := _problem_with(spellings[place], members, column)):
                raise CellError(cells, int((codes == place).argmax()), problem)
            typed.update(dict.fromkeys(members, counts[place]))
        names = {column.key(member): member for member, _ in reversed(typed.most_common())}
        if len(names) > MAX_CLASSES:
            template = "column {column!r} has {count:#different label}; the limit is {most:,}."
            raise InputError(template, column=name, count=len(names), most=MAX_CLASSES)
        usual = np.array(
            [joined(sorted({names[column.key(member)] for member in members})) for members in parts], object
        )
        n_empty = sum(
            count
            for cell, count, is_it in zip(spellings, counts, is_label, strict=False)
            if is_it and listed(cell) == []
        )
        labelled = is_label[codes]
        is_doubtful = n_empty > max(labelled.sum() / 2, 10) and labelled.all()
        notes: list[Note] = [EmptyListsAsNone(int(n_empty), repr(f"{name}=[]"))] if is_doubtful else []
        return cls(name, labelled, usual[codes[labelled]], column, options, notes, names)

    def notes_on_guess(self) -> list[Note]:
        return [TakenAsMultilabel(self.name)]

    @cached_property
    def class_counts(self) -> Counter[Any]:
        counts: Counter[str] = Counter()
        for cell, count in Counter(self.values.tolist()).items():
            for member in usual_members(cell):
                counts[member] += count
        return counts

    @cached_property
    def classes(self) -> list[Any]:
        return sorted(self.class_counts)

    def indicators(self, classes: Sequence[Any]) -> Array:
        return indicators_of(self.values, classes)

    def parts(self, label: Any) -> list[Any]:
        return split_labels(label, self.names)

    def of_parts(self, parts: list[Any]) -> str:
        return joined(sorted({self.column.key(part): str(part) for part in parts}.values()))

    def for_file(self, text: str) -> str:
        return LabelSet(text)

    def key(self, label: Any) -> str:
        return super().key(label if listed(label) is None else joined(self.parts(label)))

    def _key_of(self, label: Any) -> str:
        if not self.column.key(label):
            return ""
        keys = set(map(self.column.key, self.parts(label)))
        return joined(sorted(keys)) if keys or says_none(label) else ""

    def check_answer(self, text: str) -> None:
        if SEPARATOR in text or says_none(text):
            raise UnwritableError("{text!r} cannot be one of a row's labels.", text=text)

    def agreement(self, pairs: list[tuple[str, str]]) -> Agreement:
        """Give the share of rows with the very same labels, and a kappa that is pooled over the labels."""
        keys = np.array([[self.key(label) for label in pair] for pair in pairs], dtype=object)
        classes = sorted({member for key in keys.ravel() for member in usual_members(key)})
        first, second = (indicators_of(answers, classes) for answers in keys.T)
        one, other = first.mean(axis=0), second.mean(axis=0)
        by_chance = float(np.sum(one * (1 - other) + other * (1 - one)))
        kappa = 1 - float((first != second).sum()) / len(pairs) / by_chance if by_chance > 0 else None
        return Agreement(len(pairs), self._share_alike(pairs), kappa, None, is_pooled=True)

    def with_new_labels(self, positions: Array, labels: list[Any]) -> Self | None:
        members = [usual_members(str(label)) for label in labels]
        are_usual = all(self.names.get(self.column.key(part)) == part for parts in members for part in parts)
        if self.notes or not are_usual or self.labelled[positions].any():
            return None
        return self._with_values(positions, [joined(sorted(set(parts))) for parts in members])


def usual_members(cell: str) -> list[str]:
    """List the labels of a cell that is in the usual spelling."""
    return [] if cell == NONE else cell.split(SEPARATOR)


def indicators_of(cells: Array, classes: Sequence[Any]) -> Array:
    """Say which of these classes each cell has, as (cells, classes). The cells are in the usual spelling."""
    places = {name: place for place, name in enumerate(classes)}
    codes, distinct_cells = pd.factorize(cells)
    found = np.zeros((len(distinct_cells), len(classes)), dtype=bool)
    for row, cell in zip(found, distinct_cells, strict=True):
        row[[places[member] for member in usual_members(cell) if member in places]] = True
    return found[codes]


def cells_of(indicators: Array, classes: Sequence[Any]) -> Array:
    """Spell each row of (rows, classes) as a cell."""
    names = np.array(classes, dtype=object)
    return np.array([joined(names[row > 0].tolist()) for row in indicators], dtype=object)


def _problem_with(cell: Any, members: list[str], column: Category) -> str | None:
    if not members and not says_none(cell) and listed(cell) != []:
        return "names no label. Empty the cell, or if no label applies, write (none)."
    if any(says_none(member) or SEPARATOR in member or not column.key(member) for member in members):
        return "has a part that cannot be a label."
    if listed(cell) is None and str(cell).lstrip().startswith("["):
        return 'is not a list such as ["a", "b"].'
    return None


def _do_recombine(sets: set[frozenset[str]]) -> bool:
    """Say whether the parts of some cell are labels in their own right. In "exclude; too old", the second is not."""
    n_sets = Counter(key for members in sets for key in members)
    lone = {key for members in sets if len(members) == 1 for key in members}
    several = [members for members in sets if len(members) > 1]
    return any(len(members & lone) > 1 or all(n_sets[key] > 1 for key in members) for members in several) and bool(
        lone or len(set(map(len, several))) > 1
    )
