"""Check a label that was typed, and spell it as its table does."""

import difflib
import numbers
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rankone._core.messages import InputError, Note
from rankone._labelling.classes import ClassBook
from rankone._labelling.journal import Step
from rankone._labelling.screening import NOT_RETRIEVED, decision_of, reason_of
from rankone._tables import cells
from rankone._tables.cells.label_sets import members_of, split_labels
from rankone._tables.cells.numbers import is_number
from rankone._tables.decisions import EXCLUDE, INCLUDE, MAYBE, OPPOSITES
from rankone._tables.formats.editor import UnwritableError
from rankone._tables.table import Table
from rankone._targets.base import Target
from rankone._targets.goals import Goal
from rankone._targets.outcomes import FAILED, Outcomes, says_failed

# A class that has come up so many times is in common use. A new one that a batch has so often is taken as meant.
COMMON_CLASS = 3
_SHORT_ANSWERS = {"y": "yes", "n": "no"}
# What people put between a decision and its reason.
_REASON_MARK = re.compile(r"\s*[:,;]\s*|\s+[-–—]\s+")


class NewClassError(InputError):
    """A `label` that is no class yet, and perhaps a slip for the `nearest` one."""

    label: str
    nearest: str | None


class NewClassIsClose(Note):
    label: str
    nearest: str
    template = "{label!r} is a new class. If you meant {nearest!r}, use `Campaign.undo()`, and tell it again."


def likely_meant(typed: str, known: Collection[str]) -> str | None:
    """Find the known word that this seems to be a slip for: one spelled much like it, or with the same letters."""
    close = difflib.get_close_matches(typed, list(known), 1, 0.75)
    jumbled = [word for word in known if word.isalpha() and len(word) > 2 and sorted(word) == sorted(typed)]
    return next(iter(close + jumbled), None)


@dataclass(frozen=True)
class Speller:
    """Knows a target's classes: those `declared` with their descriptions, any that is `sought`, those in use, and
    whatever the `steps` have done to them.

    Unless the target's kind `is_settled`, a number is never taken for a slip: it may turn out to be an amount.
    """

    table: Table
    target: Target
    declared: Mapping[str, str]
    steps: Sequence[Step]
    sought: Any
    is_settled: bool
    is_screening: bool
    goals: Sequence[Goal] = ()

    @cached_property
    def used(self) -> dict[str, str]:
        """The usual spelling of each class that some row has, by its key."""
        return dict(sorted((self.target.key(name), str(name)) for name in self.target.classes))

    @cached_property
    def classes(self) -> dict[str, str]:
        """Each class by its key: those declared, or else a search's own and its opposite; then the rest."""
        names = []
        if self.sought is not None and not self.declared:
            names = [str(self.sought)]
            opposite = OPPOSITES.get(str(self.sought).casefold(), "other")
            is_replaced = self.target.key(opposite) in self.book.successors
            if not self.used.keys() - {self.target.key(self.sought)} and not is_replaced:
                names.append(opposite)
        return {self.target.key(name): name for name in names} | self.book.listed | self.used

    @cached_property
    def book(self) -> ClassBook:
        return ClassBook.after(self.declared, self.steps, self.target.key)

    @cached_property
    def may_be_amounts(self) -> bool:
        """Whether the labels so far are a few numbers that may yet turn out to be amounts."""
        is_open = not self.declared and not self.is_settled and all(map(is_number, self.classes.values()))
        return is_open and len(self.target.values) < 5 * len(self.classes) + 1

    @cached_property
    def is_closed(self) -> bool:
        """Whether all the classes are known: they were declared, or are a search's pair, such as yes and no."""
        opposite = OPPOSITES.get(str(self.sought).casefold())
        return bool(self.declared) or (opposite is not None and self.target.key(opposite) in self.used)

    def spell(self, label: Any, *, may_be_new: bool) -> Any:
        """Return the cell for a label. A class that is not known yet is refused, unless it `may_be_new`."""
        if isinstance(self.target, Outcomes):
            return self._spell_outcomes(self.target, label)
        if self.target.predicted_as != "labels":
            if isinstance(label, list | tuple | set | np.ndarray):
                raise UnwritableError("A row takes one label here. For several, give {kind=:multilabel}.", label=label)
            return self._spell_one(label, may_be_new=may_be_new)
        if not self.target.key(label):
            raise UnwritableError("{label!r} reads as no answer. If no label applies, give (none).", label=label)
        return self.target.of_parts([self._spell_one(part, may_be_new=may_be_new) for part in self.parts(label)])

    def _spell_outcomes(self, target: Outcomes, label: Any) -> Any:
        if not target.key(label):
            template = "{label!r} is no result. Give a number, or 'failed' for a run that gave none, or skip the row."
            raise UnwritableError(template, label=label)
        target.check_names(label)
        cells = {}
        for part, cell in zip(target.each, target.spread(label).values(), strict=True):
            if part.key(cell):
                cells[part.name] = (
                    FAILED if says_failed(cell) else replace(self, target=part).spell(cell, may_be_new=True)
                )
        return target.joined(cells)

    def parts(self, label: Any) -> list[Any]:
        """List the classes that a label names. With several a row, commas may part those that are known."""
        if self.target.predicted_as != "labels":
            return [label]
        return split_labels(label, self.classes)

    def _spell_one(self, label: Any, *, may_be_new: bool) -> Any:
        cell = self._as_cell(label.item() if isinstance(label, np.generic) else label)
        if self.is_screening and self.target.key(cell) not in self.classes:
            cell = self._as_cell(self._as_decision(str(cell)))
        key = self.target.key(cell)
        if key in self.book.successors and key not in self.classes:
            # It comes from a batch or a screen that is older than the class's new name.
            return self._as_cell(self.book.successors[key])
        if not self.target.has_classes or may_be_new or key in self.classes:
            return cell
        if _SHORT_ANSWERS.get(key) in self.classes:
            return self.classes[_SHORT_ANSWERS[key]]
        if not self.declared and not self.is_settled and all(map(is_number, [cell, *self.classes.values()])):
            return cell
        if self.is_screening and key == EXCLUDE:
            raise UnwritableError("A full text is excluded with a reason, as in 'exclude: wrong design'.", label=cell)
        raise self.unknown_class(cell)

    @property
    def are_all_common(self) -> bool:
        """Whether there are several classes, and each has come up several times."""
        sizes = self.target.class_counts.values()
        return len(sizes) > 1 and min(sizes) >= COMMON_CLASS

    def likely_slips(self, labels: Iterable[Any]) -> list[Note]:
        """Note each new class that is spelled nearly as the sought one is; or as any other, once all are common."""
        if not self.target.has_classes or self.is_screening:
            return []
        parts = {str(part) for label in labels for part in self.parts(label)}
        new = sorted(part for part in parts if self.target.key(part) not in ("", *self.classes) and not is_number(part))
        slips = [(part, self.unknown_class(part).nearest) for part in new]
        sought = None if self.sought is None else self.target.key(self.sought)
        return [
            NewClassIsClose(part, str(nearest))
            for part, nearest in slips
            if nearest and (self.are_all_common or self.target.key(nearest) == sought)
        ]

    def unknown_class(self, label: Any) -> NewClassError:
        """Give the error for a label that is no class, with the class that it may be a slip for."""
        spellings = {cells.category_key(name): name for name in self.classes.values()}
        nearest = spellings.get(likely_meant(cells.category_key(label), spellings) or "")
        template = "{label!r} is not one of the classes." + (" Did you mean {nearest!r}?" if nearest else "")
        return NewClassError(template, label=str(label), nearest=nearest)

    def _as_decision(self, typed: str) -> str:
        """Spell a review's label: yes as include, and a bare reason as an exclusion."""
        typed = _REASON_MARK.sub(": ", typed, count=1) if decision_of(_REASON_MARK.split(typed)[0]) else typed
        if decision := decision_of(typed):
            return f"{decision}: {reason_of(typed)}".removesuffix(": ")
        is_slip = likely_meant(typed.casefold(), (INCLUDE, EXCLUDE, MAYBE, NOT_RETRIEVED))
        return typed if is_slip else f"{EXCLUDE}: {typed}"

    def _as_cell(self, label: Any) -> Any:
        key = self.target.key(label)
        if not key:
            could_be_class = isinstance(label, str) and label.strip() and self.target.has_classes
            hint = " If it is a class, start again with {missing=:''}." if could_be_class else ""
            raise UnwritableError("{label!r} reads as no label. Give one, or skip the row." + hint, label=label)
        if isinstance(label, numbers.Real) and self.table.path is None:
            return label
        text = cells.tidy(int(label) if isinstance(label, float) and label.is_integer() else label)
        if isinstance(label, float) and self.table.options.decimal == ",":
            text = text.replace(".", ",")
        if key in self.classes:
            return self.classes[key]
        is_one_a_row = self.target.predicted_as == "classes" and not self.is_screening
        if (
            is_one_a_row
            and len(members := members_of(text)) > 1
            and self.classes.keys() & map(self.target.key, members)
        ):
            template = "{label!r} names several classes, and a row takes one. For several, give {kind=:multilabel}."
            raise UnwritableError(template, label=text)
        self.target.check_answer(text)
        return text
