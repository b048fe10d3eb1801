"""An amount as a person types it, put into its column's decimal mark and unit. If it could mean two things, ask."""

import math
from dataclasses import replace

from rankone._core.messages import InputError, one_of
from rankone._labelling.spelling import Speller
from rankone._tables.cells import tidy
from rankone._tables.cells.numbers import SIGNS, read_number, split_unit
from rankone._tables.formats.editor import UnwritableError
from rankone._targets.base import Target
from rankone._targets.goals import Goal
from rankone._targets.outcomes import Outcomes

# A typed result may be outside its bounds by this share of them.
BOUND_SLACK = 0.1


class UnclearAmountError(InputError):
    """What was typed may mean any of the `choices`. Each of those is clear."""

    choices: list[str]


def as_meant(speller: Speller, typed: str) -> str:
    """Spell a typed amount as its column does. A class, or anything that is no number, stays as it is."""
    target = speller.target
    if target.widget == "toggles":
        return typed
    if isinstance(target, Outcomes):
        return _each_as_meant(speller, target, typed)
    digits, word = split_unit(tidy(typed))
    reading = read_number(digits)
    is_amount = speller.may_be_amounts if target.widget == "choices" else hasattr(target.column, "unit")
    if not is_amount or (math.isnan(reading.point) and math.isnan(reading.comma)):
        return typed
    mark = _mark_of(target)
    typed_unit = word or reading.unit
    # A column's first answer decides its sign.
    unit = target.unit if len(target.values) or word else reading.unit
    scale = 100 if typed_unit == "%" else 1
    usual, other = (reading.point, reading.comma) if mark == "." else (reading.comma, reading.point)
    has_other_mark = ("," if mark == "." else ".") in digits
    values = [scale * value for value in ([usual, other] if has_other_mark else [usual]) if not math.isnan(value)]
    if typed_unit == "%" != unit:
        values.append(values[0] / 100)
    choices = list(dict.fromkeys(_spelled(value, mark, unit) for value in values))
    if typed_unit not in ("", unit):
        template = "The other amounts are in {unit}." if unit else "The amounts in this column are plain numbers."
        raise UnclearAmountError(template + " Did you mean {words}?", unit=unit, choices=choices, words=one_of(choices))
    if len(choices) > 1:
        raise UnclearAmountError("Is {typed} meant as {words}?", typed=typed, choices=choices, words=one_of(choices))
    return typed if typed_unit == unit and not has_other_mark else choices[0]


def _each_as_meant(speller: Speller, target: Outcomes, typed: str) -> str:
    target.check_names(typed)
    cells = target.spread(typed)
    for part in target.each:
        try:
            cells[part.name] = cells[part.name] and as_meant(replace(speller, target=part), cells[part.name])
        except UnclearAmountError as error:
            error.choices = [target.joined(cells | {part.name: choice}) for choice in error.choices]
            raise
    for part, goal in zip(target.each, speller.goals, strict=False):
        _check_bounds(goal, cells[part.name] or "", _mark_of(part))
    return str(target.joined(cells) or typed)


def _mark_of(target: Target) -> str:
    return target.options.decimal or getattr(target.column, "decimal", None) or "."


def _check_bounds(goal: Goal, cell: str, mark: str) -> None:
    """Refuse a result that is further outside its bounds than an error of measurement would put it."""
    reading = read_number(split_unit(cell)[0])
    amount = reading.comma if mark == "," else reading.point
    low, high = goal.bounds
    slack = BOUND_SLACK * (high - low if math.isfinite(high - low) else min(abs(low), abs(high)))
    if amount < low - slack or amount > high + slack:
        template = "{cell} is outside the bounds of {name!r}. If it is no slip, type it in the table itself."
        raise UnwritableError(template, cell=cell, name=goal.name)


def _spelled(value: float, mark: str, unit: str) -> str:
    digits = f"{value:.15g}".replace(".", mark)
    if unit in ("", "%"):
        return digits + unit
    return unit + digits if unit in SIGNS else f"{digits} {unit}"
