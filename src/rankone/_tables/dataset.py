"""A table and the user's choices about its columns, as arrays for a model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rankone._tables import cells, kinds
from rankone._tables.encoder import TableEncoder, match_columns, missing_cell_notes
from rankone._tables.giveaways import giveaways
from rankone._tables.marks import marks_column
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
    notes: list[str]

    @property
    def row_numbers(self) -> Array:
        return self.features.frame.index.to_numpy()


def encode_features(table: Table, rows: Array, choices: ColumnChoices, reserved: list[str]) -> Features:
    """Encode the `rows` (a mask) in every column that is usable and not `reserved` for another purpose."""
    dropped = {*reserved, marks_column(table), *(table.column(name, "--drop") for name in choices.drop)}
    frame = table.frame.drop(columns=list(dropped & set(table.places)))
    found, parsed, notes = kinds.survey(
        frame if rows.all() else frame[rows],
        table.options,
        categorical={table.column(name, "--categorical") for name in choices.categorical},
        keep={table.column(name, "--keep") for name in choices.keep},
    )
    if not found:
        raise ValueError(" ".join(["no column is left to predict from.", *notes]))
    percentages = [
        name for name, kind in found.items() if kind == kinds.NUMBER and cells.holds_percentages(frame[name])
    ]
    encoder = TableEncoder(found, percentages=percentages).fit(parsed)
    return Features(parsed, encoder, encoder.transform(parsed), notes + missing_cell_notes(parsed, found))


def labelled_dataset(table: Table, target: Target, choices: ColumnChoices, group: str | None) -> Dataset:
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
    features = encode_features(table, target.labelled, choices, [target.name, *([group] if group else [])])
    n_unlabelled = int(np.count_nonzero(~target.labelled))
    unlabelled = [f"Left out for having no label in {target.name!r}: {counted(n_unlabelled, 'row')}."] * bool(
        n_unlabelled
    )
    leaks = giveaways(features.frame, features.encoder.kinds, target)
    warned = [
        f"On its own, {'each of ' * (len(leaks) > 1)}{list_of(leaks)} gives {target.name!r} away. "
        "If it is not known until the label is, the scores mean nothing: --drop it."
    ] * bool(leaks)
    notes = table.notes + target.notes + unlabelled + features.notes + warned
    return Dataset(table, target, features, group, groups, leaks, notes)


def parse_for(needed: dict[str, str], table: Table) -> pd.DataFrame:
    """The columns that a model needs, by name and kind, read by this table's own conventions."""
    found = match_columns(list(table.frame.columns), list(needed))
    columns = zip(needed.items(), found, strict=True)
    return pd.DataFrame({name: kinds.parse(table.frame[own], kind, table.options) for (name, kind), own in columns})
