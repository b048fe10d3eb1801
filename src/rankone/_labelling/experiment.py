"""Which of an experiment's goals are results to be entered, and which the table has already."""

from collections.abc import Iterable

from rankone._core.messages import InputError, Note, OptionError
from rankone._core.notes import Notes
from rankone._labelling.setup import Setup
from rankone._tables.cells import blank, name_key
from rankone._tables.read import target_column
from rankone._tables.table import Table, find_columns


class KnownBeforehand(Note):
    names: list[str]
    template = "Every row has {names:list} already, so that is taken as known before a run, and is not asked for."


def filled_columns(table: Table, names: Iterable[str]) -> list[str]:
    """List those of some goals that every row has, unless every row has them all."""
    names = list(names)
    columns = find_columns(table.places, names)
    filled = [name for name, found in zip(names, columns, strict=True) if found and not blank(table.frame[found]).any()]
    return filled if len(filled) < len(names) else []


def check_goals(setup: Setup, target: str) -> None:
    """Refuse a target, bounds or factors that do not fit an experiment's goals."""
    names = [goal.name for goal in setup.goals_for(target)]
    keys = set(map(name_key, names))
    if "goals" in setup.keywords and name_key(target) not in keys:
        raise OptionError("target", "{option} must be one of the goals. With {goals=}, it can be left out.")
    for name in setup.keywords.get("bounds", ()):
        if name_key(name) not in keys:
            template = "{option} names {name!r}, which is not among {names:list}."
            raise OptionError("bounds", template, name=name, names=names)
    for goal in setup.goals_for(target):
        low, high = (goal.value, goal.value) if goal.kind == "hit" else goal.within
        if low > goal.bounds[1] or high < goal.bounds[0]:
            template = "the goal for {name!r}, {wish}, cannot be met within its {option}."
            raise OptionError("bounds", template, name=goal.name, wish=goal.wish)
    if both := [name for name in (setup.space.names if setup.space else ()) if name_key(name) in keys]:
        raise InputError("{name!r} is both a factor and a result. To limit a factor, use the space.", name=both[0])


def goals_known_beforehand(setup: Setup, target: str, table: Table, notes: Notes) -> list[str]:
    """Check an experiment's goals against its table. List any that are newly seen to be known before a run."""
    check_goals(setup, target)
    names = [goal.name for goal in setup.goals_for(target)]
    for name in names[1:]:
        # A new result has no column yet, which takes nothing from the earlier runs.
        target_column(table, name, Notes())
    if setup.space or "known" in setup.keywords:
        return []
    known = [name for name in filled_columns(table, names) if name != names[0]]
    notes.add([KnownBeforehand(known)] if known else [])
    return known
