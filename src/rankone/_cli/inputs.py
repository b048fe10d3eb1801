"""From a command's arguments to the table's contents."""

import difflib
from dataclasses import replace
from pathlib import Path

from rankone._cli import options
from rankone._cli.terminal import Notes
from rankone._report.families import Settings, implied_numeric
from rankone._report.picks import Asking, Labelling
from rankone._tables.dataset import ColumnChoices, Dataset, labelled_dataset
from rankone._tables.read import read_table
from rankone._tables.table import ReadOptions, Table, find_columns, list_of
from rankone._tables.target import read_target


def _open(
    path: Path, reading: options.Reading, target: str | None, columns: options.Columns, *naming: str | None
) -> tuple[Table, str, ColumnChoices]:
    """`naming` are columns that name rows, and so must stay as typed."""
    choices = column_choices(columns)
    name = target or ReadOptions.label_name
    as_text = [name, *choices.categorical, *filter(None, naming)]
    expected = [target] if target and not reading.labels else []
    table = read_table(path, ReadOptions(**vars(reading), label_name=name), expected=expected, text_columns=as_text)
    if target is None and table.label_lines is None:
        raise missing_target(table)
    return table, name, choices


def column_choices(columns: options.Columns) -> ColumnChoices:
    return ColumnChoices(**{name: given or () for name, given in vars(columns).items()})


def asking_of(target: str, modelling: options.Modelling, choosing: options.Choosing) -> Asking:
    return Asking(target, Settings(**vars(modelling)), choosing.strategy, choosing.id_column, choosing.cost)


def missing_target(table: Table) -> ValueError:
    otherwise = "" if table.path.is_dir() else ", or a file of labels with --labels"
    return ValueError(
        f"name the column to predict with --target{otherwise}. The columns are {list_of(list(table.places), 20)}."
    )


def check_new_target(table: Table, target: str, notes: Notes) -> None:
    """A pool need not have its column of labels yet, but a near miss is more likely a slip."""
    if not find_columns(table.places, [target])[0]:
        if close := difflib.get_close_matches(target, list(table.places)[:2000], n=1, cutoff=0.75):
            raise ValueError(
                f"there is no column {target!r} for --target. Did you mean {close[0]!r}? "
                "If it is new, add it as an empty column."
            )
        notes.add([f"There is no column {target!r} yet, so every row counts as unlabelled."])


def open_labelled(
    path: Path,
    reading: options.Reading,
    target: str | None,
    columns: options.Columns,
    settings: Settings,
    group: str | None,
    notes: Notes,
    id_column: str | None = None,
) -> Dataset:
    table, target, choices = _open(path, reading, target, columns, group, id_column)
    if id_column is not None:
        choices = replace(choices, drop=[*choices.drop, table.column(id_column, "--id")])
    labels = read_target(
        table.frame[table.column(target, "--target")], table.options.decimal, implied_numeric(settings)
    )
    data = labelled_dataset(table, labels, choices, group)
    notes.add(data.notes)
    return data


def open_pool(
    path: Path,
    reading: options.Reading,
    target: str | None,
    columns: options.Columns,
    modelling: options.Modelling,
    choosing: options.Choosing,
    notes: Notes,
) -> Labelling:
    table, target, choices = _open(path, reading, target, columns, choosing.id_column)
    check_new_target(table, target, notes)
    pool = Labelling(table, choices, asking_of(target, modelling, choosing))
    notes.add(table.notes + pool.target().notes + pool.features.notes)
    return pool


def refuse_to_replace_labels(out: Path, target: str) -> None:
    """An earlier list of picks may since have been filled in."""
    try:
        earlier = read_table(out, ReadOptions(), expected=[target], text_columns=None).frame
    except ValueError:
        earlier = None
    if earlier is None and not out.stat().st_size:
        return
    name = None if earlier is None else find_columns(earlier.columns, [target])[0]
    if earlier is None or (name and earlier[name].notna().any()):
        raise ValueError(
            f"--out {out} may hold labels, which writing there would erase. Remove it, or choose another name."
        )
