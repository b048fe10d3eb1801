"""The columns that would sway whoever labels a random row."""

from collections.abc import Collection

import pandas as pd

from rankone._labelling.setup import Setup
from rankone._tables.cells import name_key
from rankone._tables.decisions import decision_of_label
from rankone._tables.table import Table, find_columns
from rankone._targets.base import Target

# A column seems to be a guess if this share of its first cells name a class.
MOSTLY = 0.8
FIRST_CELLS = 40


def swaying_columns(table: Table, target: Target, setup: Setup) -> list[str]:
    """List the guesses, what is to be hidden, and any column that is named after one of those, as its reasons may be.

    With a guess or a count, any other column of the classes' names is taken for a guess too.
    """
    given = [*setup.guesses, *setup.keywords.get("hide", ())]
    found = set(filter(None, find_columns(table.places, [*given, *(text.rpartition("=")[0] for text in given)])))
    if given or setup.aim_name == "count":
        # Yes, no and numbers are what any column may hold.
        names = [name for name in (*setup.classes, *target.classes) if isinstance(name, str)]
        keys = {target.key(name) for name in names if not decision_of_label(name) and not name.isdigit()}
        first_rows = table.frame.iloc[:FIRST_CELLS] if keys else pd.DataFrame()
        found.update(str(name) for name, cells in first_rows.items() if _name_classes(cells, target, keys))
    found.discard(target.name)
    starts = tuple(f"{name_key(name)}{mark}" for name in found for mark in "_ .-")
    return [
        name for name in table.places if name != target.name and (name in found or name_key(name).startswith(starts))
    ]


def _name_classes(cells: pd.Series, target: Target, keys: Collection[str]) -> bool:
    words = [cell for cell in cells.tolist() if isinstance(cell, str) and cell] if cells.dtype.kind == "O" else []
    is_class = {word: len(word) < 200 and _names_class(word.strip("*.'\" "), target, keys) for word in set(words)}
    return bool(words) and sum(is_class[word] for word in words) >= MOSTLY * len(words)


def _names_class(text: str, target: Target, keys: Collection[str]) -> bool:
    return all(target.key(part) in keys for part in target.parts(text))
