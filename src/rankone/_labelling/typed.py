"""An amount as a person types it, put into its column's decimal mark and unit. If it could mean two things, ask."""

import math
from dataclasses import replace

from rankone._core.messages import InputError, one_of
from rankone._labelling.spelling import Speller
from rankone._tables.cells import tidy
from rankone._tables.cells.numbers import SIGNS, read_number, split_unit
from rankone._targets.outcomes import Outcomes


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
    mark = target.options.decimal or getattr(target.column, "decimal", None) or "."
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
    return str(target.joined(cells) or typed)


def _spelled(value: float, mark: str, unit: str) -> str:
    digits = f"{value:.15g}".replace(".", mark)
    if unit in ("", "%"):
        return digits + unit
    return unit + digits if unit in SIGNS else f"{digits} {unit}"
