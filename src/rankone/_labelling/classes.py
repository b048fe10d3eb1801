"""What people have done to a target's classes: added, described, renamed, merged or removed them, and given them keys.

Each change is a step of the journal, so it can be undone, and it outlasts a `--classes` that is given again.
"""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from rankone._labelling.journal import Step
from rankone._tables.cells.numbers import is_number

KEYS = "123456789"
# The kinds of step that hold a `ClassEdit`. A person makes the first, and may undo it. The page makes the second.
EDIT_STEP = "classes"
KEY_STEP = "class key"


class ClassEdit(NamedTuple):
    """A change to the class `name`.

    The `verb` is "add" or "describe", with a description as the `text`; "rename" or "merge", with the name that it
    takes; "key", with a digit; or "remove".
    """

    verb: str
    name: str
    text: str = ""

    @classmethod
    def of(cls, step: Step) -> Self:
        return cls(*json.loads(step.note))

    def to_json(self) -> str:
        return json.dumps(self)


@dataclass
class ClassBook:
    """What the edits add up to. Each dict is by the classes' keys, which all spellings of a name share.

    `listed` has the names that were declared or added, in order. `successors` has the name that each old one now has.
    """

    listed: dict[str, str]
    descriptions: dict[str, str]
    digits: dict[str, str] = field(default_factory=dict)
    successors: dict[str, str] = field(default_factory=dict)

    @classmethod
    def after(cls, declared: Mapping[str, str], steps: Iterable[Step], key_of: Callable[[str], str]) -> Self:
        """Apply the steps' edits, oldest first, to the `declared` classes and their descriptions."""
        book = cls({key_of(name): name for name in declared}, {key_of(name): text for name, text in declared.items()})
        for step in steps:
            book._apply(ClassEdit.of(step), key_of)
        return book

    def _apply(self, edit: ClassEdit, key_of: Callable[[str], str]) -> None:
        key = key_of(edit.name)
        match edit.verb:
            case "add":
                self.listed.setdefault(key, edit.name)
                self.descriptions[key] = edit.text or self.descriptions.get(key, "")
                self.successors.pop(key, None)
            case "describe":
                self.descriptions[key] = edit.text
            case "key":
                self.digits = {other: digit for other, digit in self.digits.items() if digit != edit.text}
                self.digits[key] = edit.text
            case "remove":
                self.listed.pop(key, None)
            case "rename" | "merge":
                self._succeed(key, edit, key_of)

    def _succeed(self, old: str, edit: ClassEdit, key_of: Callable[[str], str]) -> None:
        """Let another name take a class's place. Unless that is a class already, it takes the order and the key too."""
        new = key_of(edit.text)
        if edit.verb == "merge":
            self.listed.pop(old, None)
        else:
            places = [(new, edit.text) if key == old else (key, name) for key, name in self.listed.items()]
            self.listed = dict(places) | {new: edit.text}
            if old in self.digits:
                self.digits[new] = self.digits.pop(old)
        self.descriptions[new] = self.descriptions.get(new) or self.descriptions.get(old, "")
        self.successors = {key: edit.text if key_of(name) == old else name for key, name in self.successors.items()}
        self.successors[old] = edit.text
        self.successors.pop(new, None)

    def keys_to_give(self, classes: Mapping[str, str], *, has_main_ones: bool) -> list[ClassEdit]:
        """Give a digit to each of these classes that has none, if they are few enough to have one each.

        If it `has_main_ones`, those come first, and get keys however many follow.
        A class such as 0 or 3 is its own key. No other class gets a digit that someone might type to start a name.
        """
        lacking = [key for key in classes if key not in self.digits]
        if len(classes) > len(KEYS) + ("0" in classes) and not has_main_ones:
            return []
        taken = {digit for key, digit in self.digits.items() if key in classes}
        initials = [name[:1] for name in classes.values()]
        # A key that was another class's comes last, since fingers remember it.
        free = sorted(set(KEYS) - taken - set(initials), key=lambda digit: (digit in self.digits.values(), digit))
        edits = []
        for name in (classes[key] for key in lacking):
            if name in list(f"0{KEYS}"):
                if name not in taken and initials.count(name) == 1:
                    edits.append(ClassEdit("key", name, name))
            elif free and not is_number(name):
                edits.append(ClassEdit("key", name, free.pop(0)))
        return edits
