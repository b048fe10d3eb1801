"""What a column of guesses says of each row: a class, a probability or a score of one, or an amount."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rankone._core.messages import Note, OptionError
from rankone._core.types import Array
from rankone._features.columns.category import Category
from rankone._features.columns.guess import guess_column, guessed_columns
from rankone._features.columns.reading import read_column
from rankone._tables.cells import category_key, distinct, tidy
from rankone._tables.cells.label_sets import split_labels
from rankone._tables.cells.numbers import is_number, split_unit
from rankone._tables.decisions import EXCLUDE, INCLUDE, decision_of_label
from rankone._tables.options import ReadOptions
from rankone._tables.table import Table

# A score of one standard deviation moves its class's chance by this much.
SCORE_SCALE = 0.25
# Numbers are classes if so many of the rows match one.
MOSTLY = 0.95


class GuessesUnmatched(Note):
    column: str
    count: int
    spellings: list[str]
    template = "In {column!r}, no known class matches the guess of {count:#row}: {spellings:list}."


class GuessesLacking(Note):
    column: str
    count: int
    template = "{column!r} has no guess in {count:#row}."


class GuessIsOf(Note):
    column: str
    kind: str
    label: Any
    example: str
    template = "{column!r} is read as a {kind} of {label!r}. If it is for another class, give {guess=:{example}}."


class GuessOfNoClass(Note):
    column: str
    example: str
    template = "{column!r} does not say which class it is for, so it is used as any column is. Give {guess=:{example}}."


@dataclass(frozen=True)
class Guess:
    """A column's guesses. Its `kind` is "class", "probability", "score", "amount", or "unread".

    `leans` has how far each row's chances of the classes, or its amount, are from the usual, as (rows, outputs).
    `answers` has each row's class, as its place among them or −1; or its amount, or NaN. A score gives no answers.
    With several labels a row, they are (rows, labels): 1 for a label that it gives, 0, or −1 where it does not say.
    """

    name: str
    kind: str
    leans: Array
    answers: Array | None
    notes: list[Note]

    def at(self, rows: Array) -> "Guess":
        return replace(self, leans=self.leans[rows], answers=None if self.answers is None else self.answers[rows])


def read_guesses(
    table: Table, given: Sequence[str], classes: Sequence[Any] | None, sought: Any = None, *, are_several: bool = False
) -> list[Guess]:
    """Read the guesses at these `classes`, or at an amount if that is None. A number is for any `sought` class."""
    guesses = []
    for name, label in guessed_columns(table, list(given)).items():
        cells = table.frame[name]
        if classes is None:
            guesses.append(_of_amounts(cells, table.options))
        elif classes and are_several:
            guesses.append(_of_labels(cells, table.options, classes, label))
        elif classes:
            guesses.append(_of_classes(cells, table.options, classes, label, sought))
    return guesses


def _of_amounts(cells: pd.Series, options: ReadOptions) -> Guess:
    amounts = _numbers(cells, options)
    is_gap = np.isnan(amounts)
    notes: list[Note] = [GuessesLacking(str(cells.name), int(is_gap.sum()))] if is_gap.any() else []
    if is_gap.all():
        return Guess(str(cells.name), "unread", np.zeros((len(cells), 1)), None, notes)
    return Guess(str(cells.name), "amount", np.nan_to_num(amounts - np.nanmean(amounts))[:, None], amounts, notes)


def _of_classes(cells: pd.Series, options: ReadOptions, classes: Sequence[Any], label: Any, sought: Any) -> Guess:
    name = str(cells.name)
    matcher = _Matcher(classes)
    column = guess_column(cells, options)
    if isinstance(column, Category):
        codes, spellings = distinct(cells)
        is_filled = np.array([*(bool(column.key(text)) for text in spellings), False])[codes]
        answers = np.array([*map(matcher.place, spellings), -1])[codes]
        numbers = _numbers(cells, options, takes_decisions=True)
        are_numbers = np.isfinite(numbers).sum() > is_filled.sum() / 2
        levels = np.unique(numbers[np.isfinite(numbers)])
        are_few = len(levels) <= max(len(classes), 2) + 1 or len(classes) > 2
        matches = (answers >= 0).sum() >= MOSTLY * is_filled.sum() or (are_few and (answers >= 0).any())
        if not are_numbers or (matches and label is None and not (levels % 1).any()):
            unmatched = Counter(map(tidy, cells[is_filled & (answers < 0)].tolist()))
            return _as_classes(name, answers, len(classes), unmatched, int((~is_filled).sum()))
    else:
        numbers = _numbers(cells, options)

    place = matcher.place(label) if label is not None else matcher.place_named_in(name)
    if label is not None and place < 0 and len(classes) > 1:
        raise _no_such_class(label, classes)
    is_assumed = place < 0 and label is None
    place = matcher.likely_place(sought) if is_assumed else place
    if place < 0:
        notes: list[Note] = [GuessOfNoClass(name, repr(f"{name}={classes[0]}"))] if len(classes) > 1 else []
        return Guess(name, "unread", np.zeros((len(cells), len(classes)), np.float32), None, notes)
    guess = _as_chances(name, numbers, place, len(classes))
    if is_assumed and len(classes) > 1:
        guess.notes.append(GuessIsOf(name, guess.kind, classes[place], repr(f"{name}={classes[place - 1]}")))
    return guess


def _of_labels(cells: pd.Series, options: ReadOptions, classes: Sequence[Any], label: Any) -> Guess:
    """Read guesses at several labels a row: cells such as a;b, or numbers for one label."""
    name = str(cells.name)
    matcher = _Matcher(classes)
    place = matcher.place_named_in(name) if label is None else matcher.place(label)
    if label is not None and place < 0:
        raise _no_such_class(label, classes)
    numbers = _numbers(cells, options, takes_decisions=True)
    leans = np.zeros((len(cells), len(classes)), np.float32)
    if place >= 0 and np.isfinite(numbers).sum() > cells.count() / 2:
        guess = _as_chances(name, numbers, 1, 2)
        leans[:, place] = guess.leans[:, 1]
        answers = np.full(leans.shape, -1, np.int8)
        answers[:, place] = -1 if guess.answers is None else guess.answers
        return replace(guess, leans=leans, answers=None if guess.answers is None else answers)
    codes, spellings = distinct(cells)
    keys = set(map(category_key, classes))
    said = np.full((len(spellings) + 1, len(classes)), -1, np.int8)
    unmatched: Counter[str] = Counter()
    counts = np.bincount(codes + 1, minlength=len(spellings) + 1)[1:]
    for row, text, count in zip(said, spellings, counts.tolist(), strict=False):
        places = {part: matcher.place(part) for part in split_labels(text, keys)}
        if category_key(text) and (not places or max(places.values()) >= 0):
            row[:] = np.isin(np.arange(len(classes)), list(places.values()))
        unmatched.update({part: count for part, found in places.items() if found < 0 and category_key(part)})
    answers = said[codes]
    has_answer = answers[:, 0] >= 0
    notes: list[Note] = [] if has_answer.all() else [GuessesLacking(name, int((~has_answer).sum()))]
    if unmatched:
        notes.append(GuessesUnmatched(name, unmatched.total(), [text for text, _ in unmatched.most_common()]))
    if not (answers > 0).any():
        return Guess(name, "unread", leans, None, notes)
    leans[has_answer] = answers[has_answer] - answers[has_answer].mean(axis=0)
    return Guess(name, "class", leans, answers, notes)


def _no_such_class(label: Any, classes: Sequence[Any]) -> OptionError:
    template = "{option} names the class {label!r}, which no row has. The classes are {classes:list}."
    return OptionError("guess", template, label=label, classes=list(classes))


def _as_classes(name: str, answers: Array, n_classes: int, unmatched: Counter[str], n_gaps: int) -> Guess:
    leans = (answers[:, None] == np.arange(n_classes)) - np.float32(1 / max(n_classes, 2))
    leans[answers < 0] = 0
    notes: list[Note] = [GuessesLacking(name, n_gaps)] if n_gaps else []
    if unmatched:
        notes.append(GuessesUnmatched(name, unmatched.total(), [text for text, _ in unmatched.most_common()]))
    if not (answers >= 0).any():
        return Guess(name, "unread", leans, None, notes)
    return Guess(name, "class", leans, answers, notes)


def _as_chances(name: str, numbers: Array, place: int, n_classes: int) -> Guess:
    """Read numbers that speak for one class, and so against the others."""
    is_gap = ~np.isfinite(numbers)
    known = numbers[~is_gap]
    is_probability = known.min() >= 0 and known.max() <= 1
    lean = numbers - 0.5 if is_probability else SCORE_SCALE * (numbers - known.mean()) / (known.std() or 1.0)
    signs = np.where(np.arange(n_classes) == place, 1.0, -1 / max(n_classes - 1, 1))
    leans = np.outer(np.where(is_gap, 0, lean), signs).astype(np.float32)
    answers = None
    if is_probability and n_classes == 2:
        answers = np.where(is_gap, -1, np.where(numbers > 0.5, place, 1 - place))
    notes: list[Note] = [GuessesLacking(name, int(is_gap.sum()))] if is_gap.any() else []
    return Guess(name, "probability" if is_probability else "score", leans, answers, notes)


def _numbers(cells: pd.Series, options: ReadOptions, *, takes_decisions: bool = False) -> Array:
    """Read the cells as numbers, with NaN for any word. If it `takes_decisions`, yes is 1 and no is 0."""
    column = guess_column(cells, options)
    if not isinstance(column, Category):
        column = column.adapted(cells, options)
        return column.numbers(column.read(cells))
    codes, spellings = distinct(cells)
    decisions = {INCLUDE: 1.0, EXCLUDE: 0.0} if takes_decisions else {}
    levels = np.array([*(decisions.get(decision_of_label(text), np.nan) for text in spellings), np.nan])
    numbers = levels[codes]
    is_numbered = np.array([*(is_number(split_unit(text)[0]) for text in spellings), False])[codes]
    if is_numbered.any():
        numbers[is_numbered] = read_column(cells[is_numbered], options, "number")[1].to_numpy(float)
    return numbers


class _Matcher:
    """Finds the class that a model means, through the quotes, stars, stops and underscores that it may add."""

    def __init__(self, classes: Sequence[Any]) -> None:
        self._classes = classes
        self._ways = [(key, _unique_places(map(key, classes))) for key in (category_key, _words, decision_of_label)]

    def place(self, spelling: Any) -> int:
        """Find the class of a cell, which may also be as in "Label: spam", "It is spam" or "spam (sure)"."""
        text = str(spelling).strip()
        start = re.split(r"\s*[(\n]|[,.;:]\s|\s[-–—]\s", text)[0]
        end = re.split(r":\s*|\sis\s", text)[-1]
        whole, *parts = (self._exact_place(part) for part in (spelling, start, end))
        named = set(parts) - {-1}
        return whole if whole >= 0 or len(named) != 1 else named.pop()

    def _exact_place(self, spelling: Any) -> int:
        return next((places[key(spelling)] for key, places in self._ways if key(spelling) in places), -1)

    def place_named_in(self, column: str) -> int:
        """Find the class that a column's name has in it, as p_spam has. The longest wins, and a number never does."""
        names = [_words(name) for name in self._classes]
        named = [
            name for name in names if len(name) > 1 and not is_number(name) and f" {name} " in f" {_words(column)} "
        ]
        return names.index(max(named, key=len)) if named else -1

    def likely_place(self, sought: Any) -> int:
        """Choose the class that a bare number is for: the one that is sought, else yes, else the second of two."""
        if sought is not None:
            return self.place(sought)
        if len(self._classes) != 2:
            return -1
        return 0 if self.place("yes") == 0 or self.place("no") == 1 else 1


def _words(spelling: Any) -> str:
    """Reduce a label to its words. A minus sign and a decimal point are part of a number."""
    return " ".join(re.findall(r"(?<!\w)-?\d+(?:\.\d+)?(?!\w)|[^\W_]+", category_key(spelling)))


def _unique_places(keys: Any) -> dict[str, int]:
    listed = list(keys)
    return {key: place for place, key in enumerate(listed) if key and listed.count(key) == 1}
