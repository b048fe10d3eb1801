"""The choices that everyone who works on a target shares: its aim, its classes, and how its table is read and used."""

import json
import numbers
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from rankone._core.messages import InputError, Note, Option, OptionError, clipped, naming
from rankone._features.space.descriptors import Descriptors, read_descriptors
from rankone._features.space.read import read_space
from rankone._features.space.space import Space
from rankone._features.vector_columns import is_vector_file, vector_names
from rankone._labelling.screening import stage_classes
from rankone._tables.cells import category_key, name_key, tidy
from rankone._tables.formats.text import decode
from rankone._tables.options import ColumnChoices, ReadOptions
from rankone._tables.table import Table, find_columns, split_names
from rankone._targets.goals import Goal, read_wishes
from rankone._targets.reading import predicted_as

COLUMN_LISTS = ("drop", "keep", "categorical", "text")
COLUMN_CHOICES = (*COLUMN_LISTS, "guess", "embed")
# These two say which table is meant, and so cannot come from that table's journal.
PLACE = ("sheet", "labels")
READING = tuple(
    option.name for option in fields(ReadOptions) if option.name not in (*PLACE, "label_name", "folder", "may_be_empty")
)
# Nobody gives this one, which says whose vectors a file holds.
VECTOR_IDS = "vector_ids"
# Nor `known`, which lists the goals that the table has before a row is run.
_OF_EXPERIMENTS = ("space", "bounds", "descriptors", "known")
# Any other keyword in a setup names its aim.
CHOICES = (
    "recall",
    "query",
    "classes",
    "guide",
    "highlight",
    "screening",
    "reasons",
    "double",
    "kind",
    "id",
    "cost",
    "by",
    "width",
    "hide",
    *_OF_EXPERIMENTS,
    *COLUMN_CHOICES,
    VECTOR_IDS,
    *READING,
)
_SEARCH_OPTIONS = ("recall", "query")
# These are too long to repeat in a note.
_WORDY = ("classes", "guide", "highlight", "screening", "reasons", VECTOR_IDS, "space", "descriptors", "known")
_LISTED = ("classes", "reasons", "highlight")
LONGEST_GUIDE = 100_000
EXPERIMENTS = ("maximize", "minimize", "goals")


class SetupUsed(Note):
    keywords: dict[str, Any]
    template = "Using what is saved for this table: {keywords:options}."


class GuessesGone(Note):
    names: list[str]
    template = "The table no longer has {names:list}. If those guesses have a new name, give it with {guess=}."


class SpaceChanged(Note):
    template = "The space has changed. New runs follow it, and the earlier ones still count."


class SetupChanged(Note):
    keywords: dict[str, Any]
    before: dict[str, Any]
    template = "From now on, everyone uses {keywords:options} in place of {before:options}."


@dataclass(frozen=True)
class Setup:
    """An aim and some `CHOICES`, with values that JSON can hold. One that `is_new` owes nothing to what was saved."""

    keywords: Mapping[str, Any] = field(default_factory=dict)
    is_new: bool = False

    @classmethod
    def taken_from(cls, given: dict[str, Any], aims: Iterable[str] = ()) -> "Setup":
        """Remove the choices and these `aims` from the keywords `given`.

        None and False count as not given, except that False may be the class to find. Choices that are `inherited`
        are as another target has saved them.
        """
        inherited = given.pop("inherited", {})
        taken = {name: given.pop(name) for name in (*aims, *CHOICES) if name in given}
        keywords = {
            name: _plain(name, value)
            for name, value in taken.items()
            if value is not None and (value is not False or name == "find")
        }
        keywords = {name: value for name, value in keywords.items() if value not in ([], {})}
        return cls(inherited | keywords, given.pop("new_setup", False))

    def to_json(self) -> str:
        return json.dumps(self.keywords)

    def over(self, saved_json: str) -> "Setup":
        """Fill in what this leaves open from a saved setup. Another aim than the saved one is refused."""
        saved = Setup({} if self.is_new else json.loads(saved_json))
        if self.aim and saved.aim and _aim_key(self.aim) != _aim_key(saved.aim):
            template = (
                "this table is being labelled with {saved:options}, so {wanted:options} does not fit. Leave that out; "
                "or to change the aim for everyone and keep the labels, add {new_setup=}."
            )
            raise InputError(template, saved=saved.aim, wanted=self.aim)
        keywords = {**saved.keywords, **self.keywords, **saved.aim, **self.subset(("goals",))}
        if former := [text for text in saved.guesses if text not in keywords.get("guess", ())]:
            # A guess that is no longer used would still sway whoever saw it.
            keywords["hide"] = list(dict.fromkeys([*keywords.get("hide", ()), *former]))
        if "goals" in self.keywords and "bounds" in keywords.keys() - self.keywords.keys():
            # A goal that is given up takes its bounds with it.
            bounds = keywords.pop("bounds")
            if kept := {name: ends for name, ends in bounds.items() if find_columns(keywords["goals"], [name])[0]}:
                keywords["bounds"] = kept
        merged = Setup(keywords)
        merged._check()
        return merged

    def notes_on_use(self, saved_json: str) -> list[Note]:
        """Say which saved choices are used."""
        saved = {} if self.is_new else json.loads(saved_json)
        unsaid = {name: value for name, value in saved.items() if name not in self.keywords and name not in _WORDY}
        if "space" not in self.keywords and "source" in saved.get("space", {}):
            unsaid["space"] = saved["space"]["source"]
        return [SetupUsed(unsaid)] if unsaid else []

    def notes_on_changes(self, saved_json: str) -> list[Note]:
        """Say which saved choices this setup replaces."""
        saved = {} if self.is_new else json.loads(saved_json)
        changed = [
            name
            for name in saved
            if name in (*CHOICES, "goals") and self.keywords.get(name, saved[name]) != saved[name]
        ]
        notes: list[Note] = [SpaceChanged()] if "space" in changed else []
        if changed := [name for name in changed if name not in (VECTOR_IDS, "space", "descriptors", "known")]:
            notes.append(SetupChanged(_shown(self.keywords, changed), _shown(saved, changed)))
        return notes

    def _check(self) -> None:
        aims = list(self.aim)
        if len(aims) > 1:
            raise OptionError(aims[1], "{other} chooses the rows, so it takes no {option}.", other=Option(aims[0]))
        for name in _SEARCH_OPTIONS:
            if name in self.keywords and self.find is None:
                raise OptionError(name, "{option} goes with {find=}.")
        if "width" in self.keywords and self.aim_name != "count":
            raise OptionError("width", "{option} goes with {count=}.")
        for name in _OF_EXPERIMENTS[:3]:
            if name in self.keywords and self.aim_name not in EXPERIMENTS:
                raise OptionError(name, "{option} goes with {maximize=}, {minimize=} or {goals=}.")
        if "space" in self.keywords and (lacking := list(self.subset(("cost", "guess")))):
            raise OptionError(lacking[0], "{option} needs a value in every row, which the new runs of {space=} lack.")
        implied = {name: kind for name, kind in _KINDS.items() if name in self.keywords}
        named = predicted_as(self.keywords.get("kind"))
        if named == "labels" and (others := implied.keys() - {"classes"}):
            raise OptionError(others.pop(), "{option} does not go with several labels a row.")
        named = "classes" if named == "labels" else named
        for name, kind in implied.items():
            if others := {*implied.values(), named or kind} - {kind}:
                template = "{option} is for {kind}, and the other options are for {other}."
                raise OptionError(name, template, kind=kind, other=others.pop())

    @property
    def aim(self) -> dict[str, Any]:
        """The keyword that names the aim, with its value. It is empty if the aim is a good model."""
        return {name: value for name, value in self.keywords.items() if name not in CHOICES}

    @property
    def aim_name(self) -> str | None:
        return next(iter(self.aim), None)

    @property
    def find(self) -> Any:
        return self.keywords.get("find")

    @cached_property
    def space(self) -> Space | None:
        return Space.of(self.keywords["space"]) if "space" in self.keywords else None

    @property
    def descriptors(self) -> Descriptors:
        return {**self.keywords.get("space", {}).get("descriptors", {}), **self.keywords.get("descriptors", {})}

    def goals_for(self, target: str) -> list[Goal]:
        """List an experiment's goals: that of the target, the other results, and then those known beforehand."""
        if self.aim_name not in EXPERIMENTS:
            return []
        wishes = self.keywords.get("goals") or {target: self.aim_name[:3]}
        bounds = {name_key(name): ends for name, ends in self.keywords.get("bounds", {}).items()}
        known = () if self.space else set(map(name_key, self.keywords.get("known", ()))) - {name_key(target)}
        goals = [
            Goal.of(name, wish, bounds.get(name_key(name)), is_known=name_key(name) in known)
            for name, wish in wishes.items()
        ]
        return sorted(goals, key=lambda goal: (goal.is_known, name_key(goal.name) != name_key(target)))

    @property
    def recall(self) -> float:
        return float(self.keywords.get("recall", 0.95))

    @property
    def double(self) -> float:
        return float(self.keywords.get("double", 0))

    @property
    def classes(self) -> dict[str, str]:
        """Each declared class, with its description."""
        if self.is_screening:
            return stage_classes(self.keywords.get("reasons", {}), is_full_text=self.find is None)
        return dict(self.keywords.get("classes", {}))

    @property
    def sought_description(self) -> str:
        """The description that was declared for the class that a search is for."""
        declared = {category_key(name, ()): text for name, text in self.keywords.get("classes", {}).items()}
        return "" if self.find is None else str(declared.get(category_key(self.find, ()), ""))

    @property
    def is_screening(self) -> bool:
        """Whether this is a stage of a systematic review: the first if it is a search, and else the second."""
        return bool(self.keywords.get("screening"))

    @property
    def guesses(self) -> list[str]:
        return list(self.keywords.get("guess", ()))

    @property
    def highlights(self) -> list[str]:
        return list(self.keywords.get("highlight", ()))

    @property
    def guide(self) -> str:
        return str(self.keywords.get("guide", ""))

    @property
    def kind(self) -> str | None:
        """The kind of target that is named, or else the one that the other keywords imply."""
        implied = (kind for name, kind in _KINDS.items() if name in self.keywords)
        return self.keywords.get("kind") or next(implied, None)

    def subset(self, names: tuple[str, ...]) -> dict[str, Any]:
        return {name: self.keywords[name] for name in names if name in self.keywords}

    def without_lost_columns(self, table: Table, given: "Setup") -> "Setup":
        """Forget saved choices about columns that the table has lost. Those just `given` stay, to be refused."""
        keywords = dict(self.keywords)
        present = [*table.places, *vector_names(table.places)]
        if "by" not in given.keywords and not all(find_columns(present, split_names(present, keywords.get("by")))):
            del keywords["by"]
        for name in {*COLUMN_LISTS, "id", "cost"} & keywords.keys() - given.keywords.keys():
            value = keywords.pop(name)
            wanted = value if name in COLUMN_LISTS else [value]
            if found := [column for column in find_columns(present, wanted) if column is not None]:
                keywords[name] = found if name in COLUMN_LISTS else found[0]
        if "guess" in keywords.keys() - given.keywords.keys():
            guesses = keywords.pop("guess")
            if found := [text for text in guesses if any(find_columns(present, [text, text.rpartition("=")[0]]))]:
                keywords["guess"] = found
        return Setup(keywords)


_KINDS = dict.fromkeys(("find", "screening", "classes"), "classes") | dict.fromkeys(EXPERIMENTS, "amounts")


def _aim_key(aim: dict[str, Any]) -> dict[str, str]:
    """Reduce an aim to what may not change. Goals may."""
    return {name: "" if name == "goals" else category_key(value, ()) for name, value in aim.items()}


def _shown(keywords: Mapping[str, Any], names: list[str]) -> dict[str, Any]:
    shown = {name: ",".join(keywords[name]) if name in _LISTED else keywords[name] for name in names}
    return shown | ({"guide": clipped(tidy(shown["guide"]), 40)} if "guide" in shown else {})


def _plain(name: str, value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if name in ("recall", "double"):
        is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
        if not is_number or not 0 <= value <= 1 or (name == "recall" and value == 0):
            example = 0.95 if name == "recall" else 0.1
            raise OptionError(
                name, "{option} is a share, such as {example}; got {value!r}.", example=example, value=value
            )
        return float(value)
    if name in ("classes", "reasons"):
        return read_classes(value, name)
    if name in ("goals", "bounds"):
        return read_wishes(value, name)
    if name == "space":
        return read_space(value)
    if name == "descriptors":
        return read_descriptors(value)
    if name == "known":
        return list(value)
    if name == "highlight":
        return list(read_classes(value, name))
    if name == "guide":
        return _guide(Path(value))
    if name == "width":
        return checked_width(value)
    if name in (*COLUMN_LISTS, "guess"):
        return [str(column) for column in getattr(ColumnChoices(**{name: value}), name)]
    if name in ("hide", "by") and not isinstance(value, str):
        return list(map(str, value)) if name == "hide" else ",".join(map(str, value))
    if name == "hide":
        return [value]
    if name == "missing":
        return ReadOptions(missing=value).missing
    if name == "embed" and (Path(value).is_dir() or is_vector_file(value)):
        return str(Path(value).expanduser().absolute())
    return value if isinstance(value, str | int | float) else str(value)


def checked_width(value: Any) -> float:
    if not isinstance(value, numbers.Real) or isinstance(value, bool) or not 0 < float(value) < np.inf:
        template = "{option} is an interval's length from end to end, such as 0.1; got {value!r}."
        raise OptionError("width", template, value=value)
    return float(value)


def _guide(path: Path) -> str:
    """Read the instructions. Their text is saved, so that everyone has them wherever the file goes."""
    if not path.is_file():
        raise OptionError("guide", "there is no file {name} for {option}.", name=path)
    with naming(path):
        content = path.read_bytes() if path.stat().st_size <= LONGEST_GUIDE else None
        if content is None or content.startswith((b"PK", b"%PDF", b"{\\rtf")):
            raise OptionError("guide", "{option} takes plain text or Markdown, of at most 100 kB.")
        return decode(content, "utf-8")[0].strip()


def read_classes(given: Any, option: str) -> dict[str, str]:
    """Read classes from a list, a dict of descriptions, one text with commas, or a file with a class on each line."""
    if isinstance(given, str | Path):
        given = _classes_in_text(str(given), option)
    described = given.items() if isinstance(given, Mapping) else ((name, "") for name in given)
    return {tidy(name): tidy(description or "") for name, description in described if tidy(name)}


def _classes_in_text(text: str, option: str) -> dict[str, str]:
    if "," not in text and Path(text).is_file():
        lines = decode(Path(text).read_bytes(), "utf-8")[0].splitlines()
        return {name: description for name, _, description in (line.partition(": ") for line in lines)}
    if "," not in text and Path(text).suffix.lower() in (".txt", ".csv", ".md"):
        raise OptionError(option, "there is no file {name} for {option}.", name=text)
    return dict.fromkeys(text.split(","), "")
