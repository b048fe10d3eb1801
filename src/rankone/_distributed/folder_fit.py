"""Tune, fit and score one model on a folder."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import dask
import numpy as np

from rankone._core import progress
from rankone._core.labels import encode_labels
from rankone._core.messages import InputError, Note, OptionError
from rankone._core.notes import Notes
from rankone._distributed.cluster import Keep
from rankone._distributed.folder.folder import Folder
from rankone._distributed.folder.labels import Labeller, draw_labelled
from rankone._distributed.folder.leaks import filled_only_with_labels, without_groups
from rankone._distributed.folder.selection import Selection
from rankone._distributed.leave_one_out import leave_partitions_out
from rankone._evaluation.statistics.measures import HeldRows
from rankone._evaluation.study.dataset import Dataset, labelled_dataset
from rankone._evaluation.study.metrics import Metrics
from rankone._evaluation.study.notes import FittedLocally, RowsUnscored, warnings_into
from rankone._evaluation.study.plan import Method, Plan
from rankone._evaluation.study.run import Study, run_study, tune, whole_table_error
from rankone._features.columns.choose import feature_names
from rankone._jobs.fit_result import FitResult
from rankone._jobs.tables.options import Options
from rankone._models.base.family import Family
from rankone._models.base.shares import logarithmic_shifts
from rankone._tables.notes import FilledWithLabels
from rankone._tables.read import named_target
from rankone._targets.reading import read_target

HELD_CELLS = 1_000_000


def fit_folder(
    folder: Folder, keep: Keep, target: str | None, given: Options, group: str | None, notes: Notes, *, reports: bool
) -> FitResult:
    header = folder.header
    settings = given.settings
    name = header.column(named_target(header, target), "target")
    group = group and header.column(group, "group")
    with progress.stage("Reading the folder"):
        names = feature_names(header, given.columns, [name])
        folder.require(names)
        numbers, n_labelled = draw_labelled(folder, name, settings.target_kind)
        table = folder.take(numbers, [*names, name])
        labels = read_target(table.frame[name], table.options, settings.target_kind, is_firm=settings.is_firm)
        family = settings.family(labels.predicted_as)
        labeller = Labeller.of(labels, table.frame[name])
        rows = None if n_labelled <= folder.sample_size else Selection(folder, labeller.numbers)
        if rows:
            local_only = {"group": group, "report": reports, "weight": given.columns.weight}
            _refuse(local_only | vars(replace(given.goals, measure=None)), folder.sample_size, n_labelled)
            _check_family(family, settings.options)
        counts = labeller.counts(folder)
        choices = given.columns
        named = {header.column(column, "keep") for column in (*choices.keep, *choices.categorical)}
        unnamed = [column for column in names if column not in {*named, group}]
        if remarks := filled_only_with_labels(folder, unnamed, labeller, counts, table):
            notes.add([FilledWithLabels.of(remarks)])
            choices = replace(choices, drop=(*choices.drop, *remarks))
        data = labelled_dataset(table, labels, choices, group, counts, rows.measure if rows else None)
    if rows:
        data = without_groups(data)
    else:
        family.limits.check(settings.options, data.features.X.shape[1], data.class_sizes)
    notes.add(data.notes if rows else [*data.notes, FittedLocally(len(labels.values))])
    with progress.stage("Fitting and leaving rows out"):
        study = (
            _study(family, given, data, labeller, rows, keep)
            if rows
            else run_study(family, settings.options, data, given.goals)
        )
    notes.add(study.notes)
    return FitResult.of(study, notes)


def _refuse(options: Mapping[str, Any], most: int, n_labelled: int) -> None:
    """Refuse the first of these options that is given."""
    for name, value in options.items():
        if value:
            template = (
                "{option} needs the labelled rows in one process, which takes {most:,}; this folder has {count:,}."
            )
            raise OptionError(name, template, most=most, count=n_labelled)


def _check_family(family: Family, options: Mapping[str, Any]) -> None:
    if family.on_partitions is None:
        template = "{model=:{name}} needs all its rows in one process. Fit another {model=}, or name a single file."
        raise InputError(template, name=family.name)
    family.limits.check_for_folder(options)


def _study(family: Family, given: Options, data: Dataset, labeller: Labeller, rows: Selection, keep: Keep) -> Study:
    """Tune, fit and score a family on a folder.

    Any search sees only the sample in `data`. The fit and its scores are on all the `rows`.
    """
    notes: list[Note] = []
    with progress.part(0.3):
        estimator, search = tune(family, given.settings.options, data, notes, given.goals.measure_for(data))
    mean = 0.0 if data.n_classes else labeller.mean(rows.folder)
    encoder = data.features.encoder
    X, y = keep(rows.encoded(encoder, labeller, data.target.values.dtype))
    with progress.part(0.6), warnings_into(notes, encoder.encoding_):
        model, loo, is_exact, worst_bound, metrics = leave_partitions_out(
            estimator, X, y, None, partial(Metrics.of, family, mean)
        )
    if not np.isfinite(loo.mean_loss):
        raise InputError("no row can be scored: none is predicted by the others.")
    if len(unscored := rows.numbers_at(loo.unscored_rows)):
        labels = list(dict.fromkeys(y[loo.unscored_rows].compute().tolist()))
        notes.append(RowsUnscored(unscored.tolist(), labels, "no other row can predict them"))
    # The random sample, if there is one, and as many other rows as are cheap to gather.
    sampled = rows.places_of(data.counts.answered) if data.counts.is_usable else np.empty(0, dtype=np.intp)
    places = np.union1d(
        sampled, np.arange(0, metrics.n_rows, 1 + metrics.n_rows * max(1, data.n_classes) // HELD_CELLS)
    )
    lazy = {
        name: lazy_values[places]
        for name in ("decision", "predicted", "proba")
        if (lazy_values := getattr(loo, name)) is not None
    }
    truth, gathered = dask.compute(y[places], lazy)
    if data.n_classes and len(places) == metrics.n_rows:
        gathered["share_shifts"] = logarithmic_shifts(encode_labels(truth, np.ones(len(truth)), None), None)
    held = HeldRows.of(replace(loo, **gathered), truth, np.ones(len(places)), None)
    estimate = whole_table_error(data, held, model, np.isin(places, sampled)) if len(sampled) else None
    typical = np.isin(places, sampled) | (not len(sampled) or not data.counts.n_open)
    return Study(
        family=family,
        data=data,
        estimator=model,
        search=search,
        loo=loo,
        held=held,
        held_in_table=held,
        typical=typical,
        plan=Plan((Method.EXACT if is_exact else Method.ONE_STEP).value),
        worst_bound=worst_bound,
        unscored_rows=unscored,
        pool_error=estimate,
        metrics=metrics,
        notes=notes,
    )
