"""From a source to the labelled rows, encoded for a family."""

from dataclasses import replace
from typing import Any

from rankone import _progress
from rankone._families.base import Family
from rankone._tables.dataset import Dataset, labelled_dataset
from rankone._tables.journal import WAITING, Journal
from rankone._tables.table import Table, find_columns
from rankone._tables.target import read_target
from rankone._workflow.notes import AnswersNotInTable, Notes
from rankone._workflow.options import Options
from rankone._workflow.suiting import suited


def opened(source: Any, target: str | None, given: Options, notes: Notes) -> tuple[Table, str]:
    """The table and its target's name, with a note if some answers have not reached it yet."""
    table, name = given.open(source, target)
    if path := table.options.labels or table.path:
        own = find_columns(table.places, [name])[0] or name
        waiting = Journal(path, own).entries("state = ? AND name = target", WAITING)
        notes.add([AnswersNotInTable(len(waiting))] if waiting else [])
    return table, name


def with_family(data: Dataset, given: Options, notes: Notes) -> tuple[Family, Dataset]:
    family, features = suited(given.settings, data.features, len(data.row_numbers), data.n_classes, said := Notes())
    notes.add(said)
    return family, replace(data, features=features)


def labelled(table: Table, target: str, given: Options, group: str | None, id: str | None, notes: Notes) -> Dataset:
    cells, settings = table.frame[table.column(target, "target")], given.settings
    with _progress.stage("Reading the columns"):
        labels = read_target(cells, table.options, settings.is_numeric, is_firm=settings.is_firm)
        data = labelled_dataset(table, labels, given.columns.without(id and table.column(id, "id")), group)
    notes.add(data.notes)
    return data
