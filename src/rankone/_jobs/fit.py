"""Fit one model to a table."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

from rankone._core import progress
from rankone._core.messages import InputError, naming
from rankone._core.notes import Notes
from rankone._core.outputs import (
    Place,
    check_model_output,
    check_report_output,
    checked_output,
)
from rankone._distributed.cluster import FOLDER_TEXT, is_folder, opened_folder
from rankone._evaluation.study.advice import curvature_notes
from rankone._evaluation.study.dataset import TooFewLabelsError
from rankone._evaluation.study.duration import fit_duration_notes
from rankone._evaluation.study.multilabel import LabelsStudy
from rankone._evaluation.study.notes import StatusMeasuresAnother
from rankone._evaluation.study.run import Study, run_study
from rankone._jobs.fit_labels import LabelsFit, fit_labels
from rankone._jobs.fit_result import FitResult
from rankone._jobs.named_model import NamedModel
from rankone._jobs.tables.opening import Opened, opened
from rankone._jobs.tables.options import Options
from rankone._jobs.tables.photos import table_for
from rankone._jobs.tables.preparing import labelled, model_from_names, with_family
from rankone._storage import save
from rankone._tables.read import path_of


def fit(
    table: Any,
    target: str | None = None,
    *,
    model: str | None = None,
    group: str | None = None,
    id: str | None = None,
    out: Place | None = None,
    report: Place | None = None,
    force: bool = False,
    scheduler: str | None = None,
    from_folders: bool = False,
    **options: Any,
) -> FitResult | LabelsFit | NamedModel:
    """Fit a model to a table's labelled rows, prove it optimal, and score it by leave-one-out.

    Any penalty that is not given is chosen by leave-one-out.

    Parameters
    ----------
    table : a path, or a pandas or Polars frame
        It may hold text, categories, dates and gaps. A folder of Parquet files is read with Dask.
    target : the column to predict. An empty cell means no label.
    model : "auto", "logistic", "regression", "kernel", "svm", "l2-svm", "vectors", "lda", "qda" or "naive-bayes"
        By default, logistic for classes and regression for amounts. A note says if "auto" is clearly better.
        With text, both the default and "auto" are "l2-svm". With vectors, embeddings or images, they are "vectors".
    classes : the classes' names, or a dict of their descriptions, from which a model of text starts. With too few
        labels for a score, the result has only that `model`, its `classes` and its `target`.
    kind : "classes", "amounts" or "multilabel", if the labels leave that open. With several labels a row, the result
        has `loo.micro_f1` and each label's rates, and its model predicts an indicator matrix.
    from_folders : for a folder of images, label each by the subfolder that it is in
    group : a column. Rows that share a value in it are left out together.
    id : a column that names each row. It is not used to predict.
    weight : a column of each row's weight
    measure : what to tune for: "log_loss", "error_rate", "balanced_error_rate", "auc", "average_precision" or "brier";
        for amounts, "rmse" or "mae"
    recall, miss_cost, positive : choose a threshold for two classes, by the share of the `positive` one to catch, or
        by how many false alarms a miss is worth. The positive class is the second, unless it is named.
    out, report : paths for the model file and the HTML report
    force : let those replace a file that is not an earlier model or report
    scheduler : for a folder, the address of a running Dask scheduler
    **options
        The command's other flags, as keywords: `C=1`, `l1_ratio=1`, `balanced=True`, `drop=["name"]`, `sep=";"`…

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from rankone import fit
    >>> wine = load_wine(as_frame=True).frame
    >>> result = fit(wine, "target", drop=["hue"])
    >>> round(result.loo.error_rate, 3), result.model.predict(wine[:2])
    (0.022, array([0, 0]))
    """
    given = Options.of(options | {"model": model})
    notes = Notes()
    table = table_for(table, target, notes, from_folders=True) if from_folders else table
    path = path_of(table)
    out, report = (checked_output(place, path, given.reading.labels) for place in (out, report))
    check_model_output(out, force=force)
    check_report_output(report, force=force)
    if out is not None and report is not None and out.resolve() == report.resolve():
        raise InputError("{out=} and {report=} need different files.", source=out)
    result: FitResult | LabelsFit | NamedModel
    if path is not None and is_folder(path, scheduler):
        given = replace(given, columns=given.columns.without(id)).with_only_plain(FOLDER_TEXT)
        with opened_folder(path, given.reading, scheduler) as (folder, keep):
            from rankone._distributed.folder_fit import fit_folder

            result = fit_folder(folder, keep, target, given, group, notes, reports=report is not None)
    else:
        with naming(path):
            source = opened(table, target, given, id, notes)
            try:
                result = fit_table(source, group, notes, advises=given.settings.is_plain)
            except TooFewLabelsError:
                # A report is made of scores.
                if report is not None or (named := model_from_names(source, notes)) is None:
                    raise
                result = NamedModel(
                    model=named,
                    target=str(named.target),
                    n_rows=len(named[-1].beta_),
                    classes=named.classes_.tolist(),
                    notes=list(notes),
                    row_offset=source.table.row_offset,
                )
    if out is not None:
        save(result.model, out)
    if report is not None and not isinstance(result, NamedModel):
        result.to_html(report, force=force)
    return result


def fit_table(source: Opened, group: str | None, notes: Notes, *, advises: bool = False) -> FitResult | LabelsFit:
    """Fit and score a model. If it `advises`, it says when the automatic model would be better."""
    return study_table(source, group, notes, advises=advises).result()


class Studied(NamedTuple):
    """A model that is fitted and scored. Its `result` also explains it, which can take as long again."""

    study: Study | LabelsStudy
    result: Callable[[], FitResult | LabelsFit]


def study_table(source: Opened, group: str | None, notes: Notes, *, advises: bool = False) -> Studied:
    """Do what `fit_table` does, but put off the explaining until it is asked for."""
    given = source.given
    id_column = source.id and source.table.column(source.id, "id")
    data = labelled(source, group, notes)
    images = (column.name for column in data.features.encoding.columns if column.kind == "image")
    id_column = id_column or next(images, None)
    if data.target.predicted_as == "labels":
        fitted = fit_labels(source, data, id_column, notes)
        return Studied(fitted.study, lambda: fitted)
    family, data = with_family(data, given, notes)
    options = given.settings.options
    advises = advises and data.features.encoding.is_plain and not data.weight
    family.limits.check(options, data.features.X.shape[1], data.class_sizes)
    notes.add(fit_duration_notes(family, options, data))
    with progress.stage("Fitting and leaving rows out"):
        study = run_study(family, options, data, given.goals)
        if study.pool_error and given.settings.is_plain and data.features.encoding.is_plain:
            notes.add([StatusMeasuresAnother()])
        notes.add(study.notes + (curvature_notes(study) if advises else []))

    @cache
    def result() -> FitResult:
        with progress.stage("Describing the model"):
            return FitResult.of(study, notes, id_column)

    return Studied(study, result)
