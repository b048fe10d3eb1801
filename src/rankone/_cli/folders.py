"""`fit`, `predict` and `next` on a folder of Parquet files."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from rankone._cli import options, terminal
from rankone._cli.cluster import workers
from rankone._cli.inputs import asking_of, check_new_target, column_choices, missing_target
from rankone._report.families import Settings, choose_family
from rankone._report.picks_screen import Listing
from rankone._report.study import Outcome, run_study
from rankone._tables.predictions import Predictor
from rankone._tables.read import naming
from rankone._tables.table import ReadOptions


@contextmanager
def _opened(
    path: Path, reading: options.Reading, scheduler: str | None, as_text: Sequence[str | None]
) -> Iterator[tuple[Any, Any]]:
    with workers(scheduler) as keep, naming(path):
        from rankone._tables.folder.folder import Folder

        folder = Folder(path, ReadOptions(**vars(reading)), list(filter(None, as_text)))
        with folder.locating():
            yield folder, keep


def fit_folder(
    path: Path,
    reading: options.Reading,
    target: str | None,
    columns: options.Columns,
    settings: Settings,
    group: str | None,
    notes: terminal.Notes,
    *,
    scheduler: str | None,
    reports: bool,
) -> Outcome:
    choices = column_choices(columns)
    with _opened(path, reading, scheduler, [target, group, *choices.categorical]) as (folder, keep):
        from rankone._report.folder_study import labelled_folder, run_folder_study

        if target is None:
            raise missing_target(folder.header)
        with terminal.progress("Reading the folder"):
            found = labelled_folder(folder, target, choices, settings, group, reports=reports)
        notes.add(found.sample.notes)
        family = choose_family(settings, is_numeric=found.sample.target.is_numeric)
        with terminal.progress("Fitting and leaving rows out"):
            if found.rows is None:
                return run_study(family, settings, found.sample)
            return run_folder_study(family, settings, found, keep)


def predict_folder(
    predictor: Predictor, path: Path, reading: options.Reading, out: Path | None, scheduler: str | None
) -> list[str]:
    with _opened(path, reading, scheduler, predictor.as_text) as (folder, _):
        from rankone._tables.folder.predictions import write_predictions

        with terminal.progress("Predicting"):
            return write_predictions(predictor, folder, out or sys.stdout.buffer)


def list_folder(
    path: Path,
    reading: options.Reading,
    target: str | None,
    columns: options.Columns,
    modelling: options.Modelling,
    choosing: options.Choosing,
    notes: terminal.Notes,
    *,
    scheduler: str | None,
    count: int,
) -> Listing:
    choices = column_choices(columns)
    with _opened(path, reading, scheduler, [target, choosing.id_column, *choices.categorical]) as (folder, keep):
        from rankone._report.folder_picks import FolderPool

        if target is None:
            raise missing_target(folder.header)
        check_new_target(folder.header, target, notes)
        with terminal.progress("Reading the folder"):
            pool = FolderPool(folder, choices, asking_of(target, modelling, choosing))
        notes.add(pool.notes)
        with terminal.progress("Choosing rows"):
            picks = pool.picks(count, choosing.seed, keep)
        rows = folder.take(np.array([pick.row for pick in picks], dtype=np.int64), as_typed=True)
        return Listing(pool.asking.target, pool.asking.id_column, pool.census, picks, rows)
