"""A table and the user's choices about its columns, as arrays for a model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from rankone._core.messages import InputError, Note
from rankone._core.types import Array, Stored
from rankone._evaluation.study.grouping import Grouping, found_grouping, named_grouping
from rankone._evaluation.study.leakage import leaking_columns
from rankone._evaluation.study.subjects import is_named_as_subject, subject_columns
from rankone._features.columns.base import Column
from rankone._features.columns.choose import Measure, choose_columns, feature_names, read_columns
from rankone._features.columns.reading import read_column
from rankone._features.encoder import TableEncoder, encoder_for
from rankone._features.table_encoding import TableEncoding
from rankone._features.text.encoding import VECTORS
from rankone._features.vector_columns import with_vector_file, with_vectors
from rankone._tables import cells
from rankone._tables.counts import LabelCounts
from rankone._tables.notes import Leakage, LikelyMissingCode, UnlabelledRowsLeftOut
from rankone._tables.options import ColumnChoices
from rankone._tables.table import Table, find_columns
from rankone._targets.base import Target

# With more classes than this, nearly all of one row each, the target is an identifier.
MOST_LONE_CLASSES = 100


class BlankRowsLeftOut(Note):
    rows: list[int]
    template = "Left out for having no image or vector: {rows:rows}."


class TooFewLabelsError(InputError):
    """The labels so far are not enough for a fit."""


@dataclass(frozen=True)
class Features:
    """Some rows of a table, parsed and encoded. If `text_was_asked_for`, no model may leave it out.

    `table` has all the rows, with its vectors as single columns. `guesses` are as the user named them.
    """

    parsed: dict[str, pd.Series]
    encoder: TableEncoder
    X: Stored
    notes: list[Note]
    table: Table
    text_was_asked_for: bool = False
    guesses: Sequence[str] = ()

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
        encoding, X = TableEncoding.fitted(columns, parsed, self.encoding.image_model)
        encoder.adopt(encoding)
        return Features(parsed, encoder, X, self.notes, self.table, guesses=self.guesses)


@dataclass(frozen=True)
class Dataset:
    """The labelled rows of a table. Rows with the same number in `groups` leave together.

    Those come from the user's column `group`; or else were found, from copies and from any column of the `subject`.
    `named_classes` are all that the model knows, if it knows some by their names alone.
    """

    table: Table
    target: Target
    features: Features
    group: str | None
    groups: Array | None
    counts: LabelCounts
    notes: list[Note]
    weight: str | None
    weights: Array
    subject: str | None
    named_classes: list[Any] | None = None

    @property
    def typical(self) -> Array:
        """Which rows best stand for the table: its random sample, if that is complete and some rows are unlabelled."""
        is_sampled = self.counts.is_usable and self.counts.n_open
        return np.isin(self.row_numbers, self.counts.answered) if is_sampled else np.ones(len(self.weights), dtype=bool)

    @property
    def row_numbers(self) -> Array:
        return self.table.frame.index.to_numpy()[self.target.labelled]

    @property
    def classes(self) -> list[Any]:
        return self.named_classes or self.target.classes

    @cached_property
    def class_sizes(self) -> Array:
        """Each class's number of rows. It is empty for amounts."""
        counts = self.target.class_counts
        return np.array([counts[name] for name in self.classes], dtype=np.intp)

    @property
    def n_classes(self) -> int:
        """How many classes there are. Amounts have 0."""
        return len(self.classes)

    @property
    def can_be_scored(self) -> bool:
        """Whether any row's class is still there when the row, or its group, is left out."""
        if not self.n_classes or self.named_classes:
            return True
        units = np.arange(len(self.weights)) if self.groups is None else self.groups
        return bool(pd.Series(units).groupby(self.target.values).nunique().max() > 1)


def balanced_weights(data: Dataset) -> Array:
    """Scale the rows' weights so that every class has the same total."""
    codes = np.unique(data.target.values, return_inverse=True)[1]
    return data.weights * (data.weights.sum() / (codes.max() + 1) / np.bincount(codes, data.weights))[codes]


def encode_features(
    table: Table,
    choices: ColumnChoices,
    reserved: list[str | None],
    measure: Measure | None = None,
    rows: Array | None = None,
) -> Features:
    """Encode the `rows` (a mask) in every column that is usable and not `reserved` for another purpose."""
    if not choices.only_plain:
        table = with_vectors(with_vector_file(table, choices.embed, choices.vector_rows), choices.named)
    chosen = choose_columns(table, read_columns(table, choices, feature_names(table, choices, reserved), rows, measure))
    encoding, X = TableEncoding.fitted(chosen.columns, chosen.parsed, choices.embed)
    encoder = encoder_for(encoding, table.options, choices.embed)
    notes = chosen.notes + encoding.notes(chosen.parsed)
    is_text_embedded = any(block.name == VECTORS for block in encoding.blocks)
    return Features(chosen.parsed, encoder, X, notes, table, bool(choices.text) or is_text_embedded, choices.guess)


def labelled_dataset(
    table: Table,
    target: Target,
    choices: ColumnChoices,
    group: str | None,
    counts: LabelCounts | None = None,
    measure: Measure | None = None,
) -> Dataset:
    """Gather and encode a table's labelled rows. With a `group` of "", every row leaves alone.

    If the table is a sample, `counts` and `measure` tell of the whole.
    """
    counts = (counts or LabelCounts.of(table, target.name, target.labelled)).with_reach(table)
    weight = choices.weight and table.column(choices.weight, "weight")
    weights = _weights(table, weight, target.labelled) if weight else np.ones(len(target.values))
    if not weights.all():
        # A weight of zero equals no row.
        target = _with_only(target, weights > 0)
        weights = weights[weights > 0]
    _check_labels(target)
    finds_groups = group is None
    group = table.column(group, "group") if group else None
    grouping = named_grouping(table, group, target.labelled) if group else Grouping(None)
    rows = None if target.labelled.all() else target.labelled
    subject = next(iter(subject_columns(table, target.labelled, target.name)), None) if finds_groups else None
    # A subject's number is no measurement. A column that is only taken for one by its pattern may be.
    is_number_only = (
        subject
        and is_named_as_subject(subject)
        and not any(find_columns([subject], [*choices.keep, *choices.categorical]))
    )
    features = encode_features(
        table, choices, [target.name, group, weight, subject if is_number_only else None], measure, rows
    )

    is_blank = features.encoding.is_blank(features.X)
    if is_blank.any() and not is_blank.all():
        found = labelled_dataset(
            table, _with_only(target, ~is_blank), choices, None if finds_groups else group or "", counts, measure
        )
        rows_left_out = BlankRowsLeftOut(table.frame.index[target.labelled][is_blank].tolist())
        return replace(found, notes=[*found.notes, *features.encoding.notes(features.parsed), rows_left_out])

    notes = table.notes + target.notes + list(counts.notes)
    if counts.n_labelled < counts.n_rows:
        notes.append(UnlabelledRowsLeftOut(target.name, counts.n_rows - counts.n_labelled))
    notes += features.notes
    if finds_groups:
        grouping = found_grouping(table, target, subject, features.encoding, features.parsed, features.X)
    notes += grouping.notes
    if leaks := leaking_columns(features.encoding, features.parsed, target):
        notes.append(Leakage(target.name, leaks))
    return Dataset(table, target, features, group, grouping.groups, counts, notes, weight, weights, grouping.subject)


def _with_only(target: Target, is_kept: Array) -> Target:
    """Keep only some of the labels."""
    labelled = target.labelled.copy()
    labelled[labelled] = is_kept
    return replace(target, labelled=labelled, values=target.values[is_kept])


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
    for note in target.notes:
        if isinstance(note, LikelyMissingCode) and note.is_usual and abs(float(note.code)) >= 99:
            template = (
                "in {name!r}, {code} stands far from the rest. If it marks a gap, give {missing=:{code}}. "
                "If it is a result, give {missing=:{none!r}}."
            )
            raise InputError(template, name=name, code=note.code, none=f"{name}=")
    n_lone = sum(count == 1 for count in target.class_counts.values())
    if len(target.classes) > MOST_LONE_CLASSES and n_lone > 0.8 * len(labels):
        template = "column {name!r} has {count:#class} in {n_rows:#row}, like an identifier. Check {target=}."
        raise TooFewLabelsError(template, name=name, count=len(target.classes), n_rows=len(labels))


def _weights(table: Table, name: str, labelled: Array) -> Array:
    weight_cells = table.frame[name][labelled]
    weights = read_column(weight_cells, table.options, "number")[1].to_numpy(dtype=float)
    if len(bad := np.flatnonzero(~(weights >= 0))):
        raise cells.CellError(weight_cells, int(bad[0]), "is not a weight of 0 or more.")
    return weights
