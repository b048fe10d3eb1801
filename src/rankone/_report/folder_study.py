"""Tune, fit and score one model on a folder."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import dask
import numpy as np

from rankone import _progress
from rankone._active.estimate import pool_error
from rankone._report.families import Family, Settings, choose_family, implied_numeric
from rankone._report.study import Outcome, tune, with_column_names
from rankone._report.tally import Tally
from rankone._tables.dataset import ColumnChoices, Dataset, feature_columns, labelled_dataset
from rankone._tables.folder.folder import Folder
from rankone._tables.folder.labels import Labeller, draw_labelled
from rankone._tables.folder.rows import Rows
from rankone._tables.table import counted, rows_named
from rankone._tables.target import read_target
from rankone._validation.partitioned import leave_partitions_out

# Given Dask arrays, the same arrays, held in memory if there is room.
Keep = Callable[[list[Any]], list[Any]]


@dataclass(frozen=True)
class FolderData:
    """`sample` is encoded as all the labelled `rows` are. If it holds them all, `rows` is None."""

    sample: Dataset
    labeller: Labeller
    rows: Rows | None


def labelled_folder(
    folder: Folder, name: str, choices: ColumnChoices, settings: Settings, group: str | None, *, reports: bool
) -> FolderData:
    if choose_family(settings, is_numeric=False).name == "svm":
        raise ValueError("an SVM needs all its rows in one process. Fit another --model, or name a single file.")
    name, group = folder.header.column(name, "--target"), group and folder.header.column(group, "--group")
    names = feature_columns(folder.header, choices, [name])
    folder.require(names)
    numbers, n_labelled = draw_labelled(folder, name, implied_numeric(settings))
    is_whole = n_labelled <= folder.sample_size
    if not is_whole and (group or reports):
        raise ValueError(
            f"{'--group' if group else '--report'} needs the labelled rows in one process, which takes "
            f"{folder.sample_size:,} of this folder's; it has {n_labelled:,}."
        )
    table = folder.take(numbers, [*names, name])
    target = read_target(table.frame[name], table.options.decimal, implied_numeric(settings))
    labeller = Labeller.of(target, table.frame[name], table.options)
    rows = None if is_whole else Rows(folder, labeller.numbers)
    data = labelled_dataset(table, target, choices, group, labeller.census(folder), rows.measure if rows else None)
    gathered = f"With only {counted(len(target.values), 'labelled row')}, the fit runs in this process."
    return FolderData(replace(data, notes=data.notes + [gathered] * is_whole), labeller, rows)


def run_folder_study(family: Family, settings: Settings, found: FolderData, keep: Keep) -> Outcome:
    """Any search sees only the sample. The fit and its scores are on all the rows."""
    data, rows = found.sample, found.rows
    assert rows is not None
    if settings.basis == "radial" or settings.centers or settings.spread:
        raise ValueError("a radial basis is placed among all the rows in one process. Use --basis polynomial.")
    with _progress.part(0.3):
        estimator, search = tune(family, settings, data)
    mean = found.labeller.mean(rows.folder) if family.is_numeric else 0.0
    X, y = keep(rows.encoded(data.features.encoder, data.table.frame, found.labeller, data.target.values.dtype))
    with _progress.part(0.6), warnings.catch_warnings(record=True, action="always") as caught:
        held_out = leave_partitions_out(estimator, X, y, None, partial(Tally.of, mean=mean))
    loo, notes = held_out.result, [with_column_names(str(warning.message), data) for warning in caught]
    if not np.isfinite(loo.mean_loss):
        raise ValueError("no row can be scored: none is predicted by the others.")
    if len(unscored := rows.numbers_at(loo.unscored_rows)):
        notes.append(f"The loss leaves out {rows_named(unscored)}, which no other row can predict.")
    estimate = None
    if data.census.is_answered:
        places = rows.places_of(data.census.answered)
        truth, predicted, loss = dask.compute(y[places], loo.predicted[places], loo.loss[places])
        estimate = pool_error(replace(loo, predicted=predicted, loss=loss), truth, np.ones(len(places), dtype=bool))
    return Outcome(
        family.name,
        data,
        held_out.model,
        search,
        family.name != "logistic",
        loo.mean_loss,
        loo.mean_loss_bound,
        held_out.worst_bound,
        unscored.tolist(),
        estimate,
        held_out.tally,
        notes,
    )
