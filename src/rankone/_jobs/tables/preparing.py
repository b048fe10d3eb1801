"""From a source to the labelled rows, encoded for a family."""

from dataclasses import replace

from rankone._core import progress
from rankone._core.messages import Note
from rankone._core.notes import Notes
from rankone._evaluation.study.dataset import Dataset, labelled_dataset
from rankone._evaluation.study.family_choice import Size, choose_family
from rankone._jobs.tables.opening import Opened
from rankone._jobs.tables.options import Options
from rankone._models.base.family import Family
from rankone._targets.reading import read_target


def with_family(data: Dataset, given: Options, notes: Notes) -> tuple[Family, Dataset]:
    """Choose the family for a table, and leave out the columns that it cannot take."""
    said: list[Note] = []
    family, features = choose_family(given.settings, data.target.predicted_as, data.features, Size.of(data), said)
    notes.add(said)
    return family, replace(data, features=features)


def labelled(opened: Opened, group: str | None, notes: Notes) -> Dataset:
    """Read the target, and encode the rows that have a label."""
    table = opened.table
    settings = opened.given.settings
    cells = table.frame[table.column(opened.target, "target")]
    with progress.stage("Reading the columns"):
        labels = read_target(cells, table.options, settings.target_kind, is_firm=settings.is_firm)
        columns = opened.given.columns.without(opened.id and table.column(opened.id, "id"))
        data = labelled_dataset(table, labels, columns, group, opened.counts)
    notes.add(data.notes)
    return data
