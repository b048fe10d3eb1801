"""A table and the user's choices about its columns, as arrays for a model."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from sklearn.base import clone

from rankone._core.messages import InputError, Note
from rankone._core.types import Array, Stored
from rankone._evaluation.study.leakage import leaking_columns
from rankone._evaluation.study.subjects import subject_columns
from rankone._features.columns.category import Category
from rankone._features.columns.choose import Measure, choose_columns, feature_names, read_column, read_columns
from rankone._features.encoder import TableEncoder, text_names
from rankone._tables import cells
from rankone._tables.counts import LabelCounts
from rankone._tables.notes import Leakage, RepeatedSubjects, UnlabelledRowsLeftOut
from rankone._tables.options import ColumnChoices
from rankone._tables.table import Table
from rankone._targets.target import Target

# With more classes than this, nearly all of one row each, the target is an identifier.
MOST_LONE_CLASSES = 100


class TooFewLabelsError(InputError):
    """The labels so far are not enough for a fit."""


@dataclass(frozen=True)
class Features:
    """Some rows of a table, parsed and encoded. It `needs_text` if that was asked for, or is all that there is."""

    parsed: dict[str, pd.Series]
    encoder: TableEncoder
    X: Stored
    notes: list[Note]
    needs_text: bool = False

    @property
    def has_text(self) -> bool:
        return self.encoder._text is not None

    @cached_property
    def plain(self) -> Array:
        """X without its text."""
        return self.encoder._plain(self.X)

    def without_text(self) -> "Features":
        columns = [column for column in self.encoder.columns_ if column.kind != "text"]
        encoder = clone(self.encoder).set_params(kinds={column.name: column.kind for column in columns})
        parsed = {column.name: self.parsed[column.name] for column in columns}
        return Features(parsed, encoder, encoder._fit(columns, parsed), self.notes)


@dataclass(frozen=True)
class Dataset:
    """The labelled rows of a table."""

    table: Table
    target: Target
    features: Features
    group: str | None
    groups: Array | None
    counts: LabelCounts
    notes: list[Note]
    weight: str | None
    weights: Array

    @property
    def typical(self) -> Array:
        """Which rows best stand for the table: its random sample, if that is complete and some rows are unlabelled."""
        is_sampled = self.counts.is_usable and self.counts.n_open
        return np.isin(self.row_numbers, self.counts.answered) if is_sampled else np.ones(len(self.weights), dtype=bool)

    @property
    def row_numbers(self) -> Array:
        return self.table.frame.index.to_numpy()[self.target.labelled]

    @cached_property
    def n_classes(self) -> int:
        """0 for amounts."""
        return 0 if self.target.is_numeric else len(set(self.target.values.tolist()))


def encode_features(
    table: Table,
    choices: ColumnChoices,
    reserved: list[str | None],
    measure: Measure | None = None,
    rows: Array | None = None,
) -> Features:
    """Encode the `rows` (a mask) in every column that is usable and not `reserved` for another purpose."""
    chosen = choose_columns(table, read_columns(table, choices, feature_names(table, choices, reserved), rows, measure))
    encoder = TableEncoder._for(chosen.columns, table.options, choices.embed)
    needs_text = bool(choices.text or choices.embed) or text_names(chosen.columns) == list(chosen.parsed)
    return Features(chosen.parsed, encoder, encoder._fit(chosen.columns, chosen.parsed), chosen.notes, needs_text)


def labelled_dataset(
    table: Table,
    target: Target,
    choices: ColumnChoices,
    group: str | None,
    counts: LabelCounts | None = None,
    measure: Measure | None = None,
) -> Dataset:
    """Gather and encode a table's labelled rows. If the table is a sample, `counts` and `measure` tell of the whole."""
    counts = (counts or LabelCounts.of(table, target.name, target.labelled)).with_reach(table)
    weights = np.ones(len(target.values))
    if weight := choices.weight and table.column(choices.weight, "weight"):
        # A weight of zero equals no row.
        weights = _weights(table, weight, target.labelled)
        labelled = target.labelled.copy()
        labelled[labelled] = weights > 0
        target = replace(target, labelled=labelled, values=target.values[weights > 0])
        weights = weights[weights > 0]
    name = target.name
    labels = target.values
    if len(labels) < 3:
        raise TooFewLabelsError(
            "column {name!r} has {count:#label}; a fit needs at least 3.", name=name, count=len(labels)
        )
    if (labels == labels[0]).all():
        template = "every label in column {name!r} is {label!r}; a fit needs two that differ."
        raise TooFewLabelsError(template, name=name, label=labels[:1].tolist()[0])
    if not target.is_numeric:
        sizes = pd.Series(labels).value_counts()
        if len(sizes) > MOST_LONE_CLASSES and (sizes == 1).sum() > 0.8 * len(labels):
            template = "column {name!r} has {count:#class} in {n_rows:#row}, like an identifier. Check {target=}."
            raise TooFewLabelsError(template, name=name, count=len(sizes), n_rows=len(labels))
    groups = None
    if group is not None:
        column = table.frame[group := table.column(group, "group")][target.labelled]
        if (groups := cells.categories(column, Category(group, table.options.codes_for(group)).key)[0]).min() < 0:
            template = "{row:row}, column {column!r}: the group is missing."
            raise InputError(template, row=column.index[int(groups.argmin())], column=group)
    features = encode_features(
        table, choices, [name, group, weight], measure, None if target.labelled.all() else target.labelled
    )
    notes = table.notes + target.notes + list(counts.notes)
    if n_unlabelled := counts.n_rows - counts.n_labelled:
        notes.append(UnlabelledRowsLeftOut(name, n_unlabelled))
    notes += features.notes + (
        [] if group else list(map(RepeatedSubjects, subject_columns(table, target.labelled, name)))
    )
    if leaks := leaking_columns(features.encoder.columns_, features.parsed, target):
        notes.append(Leakage(name, leaks))
    return Dataset(table, target, features, group, groups, counts, notes, weight, weights)


def _weights(table: Table, name: str, labelled: Array) -> Array:
    weight_cells = table.frame[name][labelled]
    weights = read_column(weight_cells, table.options, "number")[1].to_numpy(dtype=float)
    if len(bad := np.flatnonzero(~(weights >= 0))):
        raise cells.CellError(weight_cells, int(bad[0]), "is not a weight of 0 or more.")
    return weights
