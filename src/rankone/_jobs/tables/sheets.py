"""Find an experiment's target, and start its sheet if it has none yet."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from rankone._core.files import replacing
from rankone._core.messages import InputError, Note, naming
from rankone._core.notes import Notes
from rankone._core.outputs import checked_output
from rankone._labelling.experiment import check_goals, filled_columns
from rankone._labelling.opening import open_journal
from rankone._labelling.paths import has_journal
from rankone._labelling.setup import EXPERIMENTS, READING, Setup
from rankone._tables.options import ReadOptions
from rankone._tables.read import open_table, path_of
from rankone._tables.table import Table, find_columns
from rankone._tables.write import table_bytes

_SHEETS = (".csv", ".tsv", ".xlsx")


class SheetStarted(Note):
    path: Path
    is_transient = True
    template = "Started the sheet {path}."


def target_of(table: Any, setup: Setup, place: ReadOptions) -> str | None:
    """Name the target of an experiment for which none was given: the saved one, or else its first result."""
    path = path_of(table)
    goals: list[str] = list(setup.keywords.get("goals", ()))
    if path and has_journal(path):
        records = open_journal(path, reads_only=True).targets()
        saved = [record.name for record in records if Setup().over(record.setup).aim_name in EXPERIMENTS]
        saved = [name for name in saved if not goals or find_columns(goals, [name])[0]]
        if len(saved) == 1 or (saved and goals):
            return saved[-1]
    if len(goals) < 2 or setup.space or (path and not path.exists()):
        return next(iter(goals), None)
    with naming(path):
        known = filled_columns(open_table(table, replace(place, **setup.subset(READING)), goals), goals)
    return next(name for name in goals if name not in known)


def columns_of(setup: Setup, target: str | None) -> list[str]:
    """Check a new experiment's setup, and name its factors and then its results."""
    checked = setup.over("{}")
    assert checked.space is not None
    if target is None:
        raise InputError("name the result with {target=}, or several with {goals=}.")
    check_goals(checked, target)
    return [*checked.space.names, *(goal.name for goal in checked.goals_for(target))]


def sheet_for(table: Any, columns: list[str], sep: str | None, notes: Notes) -> Any:
    """Give a table that a space's runs can be added to. If there is none, or no such file, start one."""
    path = path_of(table)
    if path is None:
        return pd.DataFrame(columns=columns) if table is None or not len(getattr(table, "columns", table)) else table
    if has_journal(path) or (path.exists() and path.stat().st_size):
        return path
    if path.suffix.lower() not in _SHEETS:
        raise InputError("a new sheet's name must end in .csv or .xlsx.", source=path)
    checked_output(path)
    frame = pd.DataFrame(columns=columns)
    # A separator that is given overrules the one that the suffix implies.
    suffix = "" if sep and path.suffix.lower() != ".xlsx" else path.suffix
    with replacing(path) as stream:
        stream.write(table_bytes(frame, suffix, Table(None, frame, 0, {}, ReadOptions(sep=sep))))
    notes.add([SheetStarted(path)])
    return path
