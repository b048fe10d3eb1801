"""What is wanted of each outcome of an experiment."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from rankone._core.messages import OptionError
from rankone._core.types import Array
from rankone._tables.cells import name_key, tidy
from rankone._tables.cells.numbers import read_number

# The work of a pick grows as a power of this.
MOST_TRADED = 5
_WORDS = {"max": "max", "maximize": "max", "maximise": "max", "min": "min", "minimize": "min", "minimise": "min"}
_NAME_AND_WISH = re.compile(r"(.+?)(?:=(?=[<>])|(?=[<>]=?[^=<>]*$)|=(?=[^=]*$))(.*)")
_EXAMPLES = {
    "goals": "max, min, a value to hit such as 7, or a limit such as <=3, >=95 or 6..8",
    "bounds": "a range such as 0..100, or one end such as >=0",
}

Ends = tuple[float, float]
OPEN = (-math.inf, math.inf)


@dataclass(frozen=True)
class Goal:
    """The `kind` of its `wish` is "max", "min", "hit" for a `value` to hit, or "limit" for a range to stay `within`.

    No result can lie outside its `bounds`. One that `is_known` is in the table before a row is run, as a price is.
    """

    name: str
    wish: str
    kind: str
    value: float = math.nan
    within: Ends = OPEN
    bounds: Ends = OPEN
    is_known: bool = False

    @classmethod
    def of(cls, name: str, wish: str, bounds: str | None = None, *, is_known: bool = False) -> "Goal":
        """Make a goal from a wish and any bounds, as `read_wishes` spells them."""
        ends = _ends(bounds) if bounds else OPEN
        if wish in _WORDS:
            return cls(name, wish, wish, bounds=ends, is_known=is_known)
        if ".." in wish or "=" in wish:
            return cls(name, wish, "limit", within=_ends(wish), bounds=ends, is_known=is_known)
        return cls(name, wish, "hit", float(wish), bounds=ends, is_known=is_known)

    def merits(self, amounts: Array) -> Array:
        """Turn amounts into numbers that are better when higher."""
        if self.kind == "hit":
            return -np.abs(amounts - self.value)
        return amounts if self.kind == "max" else -amounts

    def allows(self, amounts: Array) -> Array:
        return (self.within[0] <= amounts) & (amounts <= self.within[1])


def read_wishes(given: Any, option: str) -> dict[str, str]:
    """Read goals or bounds, from a dict or from texts such as yield=max and cost<=3. Spell each in one way."""
    if not isinstance(given, Mapping):
        given = [_name_and_wish(str(text), option) for text in ([given] if isinstance(given, str) else given)]
    pairs = [(tidy(name), wish) for name, wish in (given.items() if isinstance(given, Mapping) else given)]
    names = [name_key(name) for name, _ in pairs]
    for name, _ in pairs:
        if names.count(name_key(name)) > 1:
            template = "{option} names {name!r} twice. To keep it between two limits, write them as 6..8."
            raise OptionError(option, template, name=name)
        if ";" in name:
            raise OptionError(option, "in {option}, a name cannot have a ; in it. Rename {name!r}.", name=name)
    wishes = {name: _spelled(wish, name, option) for name, wish in pairs}
    n_traded = sum(Goal.of(name, wish).kind != "limit" for name, wish in wishes.items())
    if option == "goals" and wishes and not 1 <= n_traded <= MOST_TRADED:
        template = "{option} needs 1 to {most} outcomes that are max, min or a value to hit. Others may be limits."
        raise OptionError(option, template, most=MOST_TRADED)
    return wishes


def _name_and_wish(text: str, option: str) -> tuple[str, str]:
    found = _NAME_AND_WISH.fullmatch(text.strip())
    if found is None:
        template = (
            "{option} takes a column, = and then {examples}; got {text!r}. In a shell, put quotes around < and >."
        )
        raise OptionError(option, template, examples=_EXAMPLES[option], text=text)
    if re.search(r"=[^=,]+,", found[1]):
        raise OptionError(option, "give {option} once for each column; got {text!r}.", text=text)
    return found[1], found[2]


def _spelled(wish: Any, name: str, option: str) -> str:
    if isinstance(wish, tuple | list) and len(wish) == 2:
        wish = "..".join("" if end is None or end in OPEN else str(end) for end in wish)
    text = "" if isinstance(wish, bool) or not isinstance(wish, str | Real) else tidy(wish).casefold()
    text = text.replace("≤", "<=").replace("≥", ">=")
    if option == "goals" and text in _WORDS:
        return _WORDS[text]
    if option == "goals" and math.isfinite(value := read_number(text).point):
        return f"{value:.15g}"
    low, high = _ends(text)
    if not low < high or (low, high) == OPEN:
        template = "in {option}, {name!r} must have {examples}; got {wish!r}."
        raise OptionError(option, template, name=name, examples=_EXAMPLES[option], wish=wish)
    return f"<={high:.15g}" if low == -math.inf else f">={low:.15g}" if high == math.inf else f"{low:.15g}..{high:.15g}"


def _ends(text: str) -> Ends:
    """Read 6..8, <=3 or >=95. Anything else gives NaN."""
    text = re.sub(r"^>=?(.+)", r"\1..", re.sub(r"^<=?", "..", text))
    low, mark, high = text.partition("..")
    if not mark:
        return math.nan, math.nan
    return read_number(low).point if low else -math.inf, read_number(high).point if high else math.inf
