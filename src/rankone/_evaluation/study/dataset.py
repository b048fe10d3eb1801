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
from rankone._features.columns.base import Column
from rankone._features.columns.category import Category
from rankone._features.columns.choose import Measure, choose_columns, feature_names, read_column, read_columns
from rankone._features.encoder import TableEncoder, encoder_for
from rankone._features.table_encoding import TableEncoding
from rankone._tables import cells
from rankone._tables.counts import LabelCounts
from rankone._tables.notes import Leakage, RepeatedSubjects, UnlabelledRowsLeftOut
from rankone._tables.options import ColumnChoices
from rankone._tables.table import Table
from rankone._targets.base import Target

# With more classes than this, nearly all of one row each, the target is an identifier.
MOST_LONE_CLASSES = 100


class TooFewLabelsError(InputError):
    """The labels so far are not enough for a fit."""


@dataclass(frozen=True)
class Features:
    """Some rows of a table, parsed and encoded. If `text_was_asked_for`, no model may leave it out."""

    parsed: dict[str, pd.Series]
    encoder: TableEncoder
    X: Stored
    notes: list[Note]
    text_was_asked_for: bool = False

    @property
    def encoding(self) -> TableEncoding:
        return self.encoder.encoding_

    @cached_property
    def plain(self) -> Array:
        """The plain block of X."""
        return self.encoding.plain_part(self.X)

    def with_only(self, columns: list[Column]) -> "Features":
        """Encode the same rows again, in only some of the columns."""
        parsed = {column.name: self.parsed[column.name] for column in columns}
        encoder = clone(self.encoder).set_params(kinds={column.name: column.kind for column in columns})
        encoder.encoding_, X = TableEncoding.fitted(columns, parsed, None)
        return Features(parsed, encoder, X, self.notes)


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

    @property
    def n_classes(self) -> int:
        """How many classes the labels have. Amounts have 0."""
        return len(self.target.classes)


def encode_features(
    table: Table,
    choices: ColumnChoices,
    reserved: list[str | None],
    measure: Measure | None = None,
    rows: Array | None = None,
) -> Features:
    """Encode the `rows` (a mask) in every column that is usable and not `reserved` for another purpose."""
    chosen = choose_columns(table, read_columns(table, choices, feature_names(table, choices, reserved), rows, measure))
    encoding, X = TableEncoding.fitted(chosen.columns, chosen.parsed, choices.embed)
    encoder = encoder_for(encoding, table.options, choices.embed)
    return Features(chosen.parsed, encoder, X, chosen.notes, bool(choices.text or choices.embed))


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
    weight = choices.weight and table.column(choices.weight, "weight")
    weights = _weights(table, weight, target.labelled) if weight else np.ones(len(target.values))
    if not weights.all():
        # A weight of zero equals no row.
        labelled = target.labelled.copy()
        labelled[labelled] = weights > 0
        target = replace(target, labelled=labelled, values=target.values[weights > 0])
        weights = weights[weights > 0]
    _check_labels(target)
    group = None if group is None else table.column(group, "group")
    groups = None if group is None else _groups(table, group, target.labelled)
    rows = None if target.labelled.all() else target.labelled
    features = encode_features(table, choices, [target.name, group, weight], measure, rows)

    notes = table.notes + target.notes + list(counts.notes)
    if counts.n_labelled < counts.n_rows:
        notes.append(UnlabelledRowsLeftOut(target.name, counts.n_rows - counts.n_labelled))
    notes += features.notes
    if group is None:
        notes += map(RepeatedSubjects, subject_columns(table, target.labelled, target.name))
    if leaks := leaking_columns(features.encoding, features.parsed, target):
        notes.append(Leakage(target.name, leaks))
    return Dataset(table, target, features, group, groups, counts, notes, weight, weights)


def _check_labels(target: Target) -> None:
    """Refuse labels that no model could be fitted to."""
    name = target.name
    labels = target.values
    if len(labels) < 3:
        template = "column {name!r} has {count:#label}; a fit needs at least 3."
        raise TooFewLabelsError(template, name=name, count=len(labels))
    if (labels == labels[0]).all():
        template = "every label in column {name!r} is {label!r}; a fit needs two that differ."
        raise TooFewLabelsError(template, name=name, label=labels[:1].tolist()[0])
    if len(target.classes) > MOST_LONE_CLASSES and (pd.Series(labels).value_counts() == 1).sum() > 0.8 * len(labels):
        template = "column {name!r} has {count:#class} in {n_rows:#row}, like an identifier. Check {target=}."
        raise TooFewLabelsError(template, name=name, count=len(target.classes), n_rows=len(labels))


def _groups(table: Table, name: str, labelled: Array) -> Array:
    """Number the labelled rows by their values in the column of groups."""
    column = table.frame[name][labelled]
    groups = cells.categories(column, Category(name, table.options.codes_for(name)).key)[0]
    if groups.min() < 0:
        template = "{row:row}, column {column!r}: the group is missing."
        raise InputError(template, row=column.index[int(groups.argmin())], column=name)
    return groups


def _weights(table: Table, name: str, labelled: Array) -> Array:
    weight_cells = table.frame[name][labelled]
    weights = read_column(weight_cells, table.options, "number")[1].to_numpy(dtype=float)
    if len(bad := np.flatnonzero(~(weights >= 0))):
        raise cells.CellError(weight_cells, int(bad[0]), "is not a weight of 0 or more.")
    return weights
