"""The results of an experiment's runs: one amount or several, each in its own column, or the word "failed"."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from rankone._core.types import Array
from rankone._features.columns.base import without_codes
from rankone._tables.cells import category_key, cell_text, distinct
from rankone._tables.formats.editor import UnwritableError
from rankone._tables.table import Table, find_columns
from rankone._targets.amounts import Amounts
from rankone._targets.base import Agreement, Target
from rankone._targets.reading import read_target

FAILED = "failed"
_FAILED_WORDS = (FAILED, "fail", "failure")


def says_failed(cell: Any) -> bool:
    return isinstance(cell, str) and category_key(cell) in _FAILED_WORDS


@dataclass(frozen=True)
class Outcomes(Amounts):
    """`each` has a target for each column, and `values` are those of the first, with NaN where a run lacks it.

    A run is labelled once any of its columns is. With several, its label names those that it has: "yield=78; cost=3".
    """

    each: Sequence[Target] = ()
    failed_in: Array = field(default=None, repr=False)

    @classmethod
    def of(cls, table: Table, names: Sequence[str]) -> Self:
        each = []
        failed_in = np.zeros((len(table.frame), len(names)), dtype=bool)
        for place, (name, found) in enumerate(zip(names, find_columns(table.places, names), strict=True)):
            cells = table.cells(found or name)
            codes, spellings = distinct(without_codes(cells, table.options.codes_for(name)))
            failed_in[:, place] = np.array([*map(says_failed, spellings), False])[codes]
            each.append(read_target(cells.mask(failed_in[:, place]), table.options, "amounts"))
        labelled = np.any([target.labelled for target in each], axis=0) | failed_in.any(axis=1)
        notes = [note for target in each for note in target.notes]
        read = cls(each[0].name, labelled, np.empty(0), each[0].column, table.options, notes, each, failed_in)
        return replace(read, values=read.amounts[labelled, 0])

    @property
    def columns(self) -> list[str]:
        return [target.name for target in self.each]

    @cached_property
    def amounts(self) -> Array:
        """The (rows, columns) results of all the table's rows, with NaN where there is none."""
        amounts = np.full(self.failed_in.shape, np.nan)
        for column, target in zip(amounts.T, self.each, strict=True):
            column[target.labelled] = target.values
        return amounts

    @property
    def failed(self) -> Array:
        """Which of the table's rows are runs that failed."""
        return self.failed_in.any(axis=1)

    def label_at(self, table: Table, positions: Array) -> list[Any]:
        names = zip(self.columns, find_columns(table.places, self.columns), strict=True)
        columns = {name: table.cells(found or name).iloc[positions].tolist() for name, found in names}
        return [self.joined(dict(zip(columns, row, strict=True))) for row in zip(*columns.values(), strict=True)]

    def joined(self, cells: Mapping[str, Any]) -> Any:
        """Give the label of a run with these cells."""
        if len(self.each) == 1:
            return cells.get(self.name)
        filled = [target.name for target in self.each if target.key(cells.get(target.name))]
        return "; ".join(f"{name}={cell_text(cells[name])}" for name in filled)

    def spread(self, label: Any) -> dict[str, Any]:
        """Give a cell for each column. A result with no name is the first column's. Other names are passed over."""
        if len(self.each) == 1 and "=" not in str(label):
            return {self.name: label}
        cells: dict[str, Any] = dict.fromkeys(self.columns)
        for name, cell in self._named_parts(label):
            if name is not None:
                cells[name] = cell or None
        return cells

    def _named_parts(self, label: Any) -> list[tuple[str | None, str]]:
        parts = [part.strip().rpartition("=") for part in cell_text(label).split(";") if part.strip()]
        names = find_columns(self.columns, [name.strip() or self.name for name, _, _ in parts])
        return [(name, cell.strip()) for name, (_, _, cell) in zip(names, parts, strict=True)]

    def check_names(self, label: Any) -> None:
        """Refuse a label that names another column, or gives one column two results."""
        names = [name for name, _ in self._named_parts(label)]
        if None in names or len(set(names)) < len(names):
            example = "; ".join(f"{name}=1" for name in self.columns) if len(self.each) > 1 else "12.5"
            raise UnwritableError(
                "{label!r} is not a run's results. Give them as {example}.", label=label, example=example
            )

    def over(self, label: Any, earlier: str) -> Any:
        cells = self.spread(label)
        if (
            len(self.each) == 1
            or not self.key(label)
            or any(map(says_failed, [*cells.values(), *self.spread(earlier).values()]))
        ):
            return label
        self.check_names(label)
        return self.joined({name: cells[name] or cell for name, cell in self.spread(earlier).items()})

    def adds_to(self, label: str, earlier: str) -> bool:
        pairs = zip(self.each, self.spread(label).values(), self.spread(earlier).values(), strict=True)
        are_kept = all(not old or target.are_same(new or "", old) for target, new, old in pairs)
        return len(self.each) > 1 and bool(earlier) and are_kept and not self.are_same(label, earlier)

    def changed_columns(self, label: str, earlier: str) -> list[str]:
        pairs = zip(self.each, self.spread(label).values(), self.spread(earlier).values(), strict=True)
        return [target.name for target, new, old in pairs if not target.are_same(new or "", old or "")]

    def key(self, label: Any) -> str:
        keys = [target.key(cell) for target, cell in zip(self.each, self.spread(label).values(), strict=True)]
        return ";".join(FAILED if key in _FAILED_WORDS else key for key in keys).rstrip(";")

    def are_same(self, one: str, other: str) -> bool:
        pairs = zip(self.each, self.spread(one).values(), self.spread(other).values(), strict=True)
        return self.key(one) == self.key(other) or all(target.are_same(a or "", b or "") for target, a, b in pairs)

    def agreement(self, pairs: list[tuple[str, str]]) -> Agreement:
        if len(self.each) == 1 and not any(says_failed(text) for pair in pairs for text in pair):
            return self.each[0].agreement(pairs)
        return Agreement(len(pairs), self._share_alike(pairs), None, None)
