"""A table and the user's choices about its columns, as arrays for a model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pandas as pd

from rankone._tables import cells, kinds
from rankone._tables.encoder import TableEncoder, missing_cell_notes
from rankone._tables.giveaways import giveaways
from rankone._tables.marks import Census, marks_column
from rankone._tables.summaries import Summary
from rankone._tables.table import Table, counted, list_of
from rankone._tables.target import Target
from rankone._types import Array


@dataclass(frozen=True)
class ColumnChoices:
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    categorical: Sequence[str] = ()


@dataclass(frozen=True)
class Features:
    """Some rows of a table, encoded. The index of `frame` holds their row numbers."""

    frame: pd.DataFrame
    encoder: TableEncoder
    X: Array
    notes: list[str]


@dataclass(frozen=True)
class Dataset:
    """The labelled rows of a table."""

    table: Table
    target: Target
    features: Features
    group: str | None
    groups: Array | None
    giveaways: list[str]
    census: Census
    notes: list[str]

    @property
    def row_numbers(self) -> Array:
        return self.features.frame.index.to_numpy()


# Given the kinds of a sample's columns, and the sample as typed, the summaries of all the rows.
Measure = Callable[[dict[str, str], pd.DataFrame], dict[str, Summary]]


def feature_columns(table: Table, choices: ColumnChoices, reserved: list[str]) -> list[str]:
    dropped = {*reserved, marks_column(table), *(table.column(name, "--drop") for name in choices.drop)}
    return [name for name in table.frame.columns if name not in dropped]


def encode_features(
    table: Table, rows: Array, choices: ColumnChoices, reserved: list[str], measure: Measure | None = None
) -> Features:
    """Encode the `rows` (a mask) in every column that is usable and not `reserved` for another purpose."""
    frame = table.frame[names := feature_columns(table, choices, reserved)]
    frame = frame if rows.all() else frame[rows]
    categorical = {table.column(name, "--categorical") for name in choices.categorical}
    keep = {table.column(name, "--keep") for name in choices.keep}
    found, parsed = kinds.parse_columns(frame, table.options, categorical=categorical, keep=keep)
    summaries = (
        measure(found, frame) if measure else {name: kinds.summarise(parsed[name], found[name]) for name in found}
    )
    found, notes = kinds.sort_out(names, found, parsed, summaries, categorical | keep)
    if not found:
        raise ValueError(" ".join(["no column is left to predict from.", *notes]))
    percentages = [
        name for name, kind in found.items() if kind == kinds.NUMBER and cells.holds_percentages(frame[name])
    ]
    encoder = TableEncoder(found, percentages=percentages)._adopt(summaries, len(frame))
    usable = pd.DataFrame({name: parsed[name] for name in found}, index=frame.index)
    n_missing = {name: summaries[name].n_rows - summaries[name].n_filled for name in found}
    return Features(usable, encoder, encoder.transform(usable), notes + missing_cell_notes(n_missing, found))


def labelled_dataset(
    table: Table,
    target: Target,
    choices: ColumnChoices,
    group: str | None,
    census: Census | None = None,
    measure: Measure | None = None,
) -> Dataset:
    """If the table is a sample, `census` and `measure` tell of the whole."""
    if target.labelled.sum() < 3:
        raise ValueError(f"column {target.name!r} has {counted(len(target.values), 'label')}; a fit needs at least 3.")
    if len(set(target.values.tolist())) < 2:
        raise ValueError(
            f"every label in column {target.name!r} is {target.values.tolist()[0]!r}; a fit needs two that differ."
        )
    groups = None
    if group is not None:
        group = table.column(group, "--group")
        column = table.frame[group][target.labelled]
        groups = cells.categories(column)[0]
        if groups.min() < 0:
            raise ValueError(f"row {column.index[int(groups.argmin())]}, column {group!r}: the group is missing.")
    features = encode_features(table, target.labelled, choices, [target.name, *([group] if group else [])], measure)
    census = census or Census.of(table, target.labelled)
    n_unlabelled = census.n_rows - census.n_labelled
    unlabelled = [f"Left out for having no label in {target.name!r}: {counted(n_unlabelled, 'row')}."] * bool(
        n_unlabelled
    )
    leaks = giveaways(features.frame, features.encoder.kinds, target)
    warned = [
        f"On its own, {'each of ' * (len(leaks) > 1)}{list_of(leaks)} gives {target.name!r} away. "
        "If it is not known until the label is, the scores mean nothing: --drop it."
    ] * bool(leaks)
    subjects = [] if group else _subject_notes(table, target, features)
    notes = table.notes + target.notes + unlabelled + features.notes + subjects + warned
    return Dataset(table, target, features, group, groups, leaks, census, notes)


def _subject_notes(table: Table, target: Target, features: Features) -> list[str]:
    """Rows of one patient predict each other, so leaving out one at a time flatters the model."""
    return [
        f"{name!r} repeats. If rows that share it are one subject, the scores are too good: give --group {name!r}."
        for name in table.frame.columns
        if kinds.is_named_as_identifier(name)
        and name not in (target.name, *features.encoder.kinds)
        and 1 < (values := table.frame[name][target.labelled].dropna()).nunique() < 0.9 * len(values)
    ]
