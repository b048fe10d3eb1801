"""Every family on one table: each is tuned by leave-one-out, and all are ranked on one measure."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rankone._core import progress
from rankone._core.messages import OptionError, naming
from rankone._core.notes import Notes
from rankone._core.outputs import Place, check_report_output, checked_output
from rankone._core.result import HIDDEN, Reported
from rankone._core.types import Record
from rankone._evaluation.contest.entrants import Entrant, Rules, Standing, choose_candidates, enter_all
from rankone._evaluation.contest.ranking import Ranking
from rankone._evaluation.study.notes import AboutCandidate
from rankone._evaluation.table_pipeline import TablePipeline
from rankone._jobs.fit_result import FitResult
from rankone._jobs.tables.opening import opened
from rankone._jobs.tables.options import Options
from rankone._jobs.tables.preparing import labelled
from rankone._tables.read import path_of


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Comparison(Reported):
    """The families, ranked. It shows as the command's screen.

    Attributes
    ----------
    models : a line for each, best first, with its `score`, its `interval` behind the best, and whether it is `tied`
    measure : "error_rate", or "auc" if one of two classes is rare, or "rmse"; unless another was asked for
    best, advised : the names of the winner, and of the simplest that ties with it
    fit, model : the advised one's FitResult, and its Pipeline
    baseline : the same figures for always guessing
    notes : list of Note

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from rankone import compare
    >>> wine = load_wine(as_frame=True).frame
    >>> ranking = compare(wine, "target", only=["lda", "naive-bayes"])
    >>> [(line.name, line.tied) for line in ranking.models]
    [('LDA', True), ('naive Bayes', True)]
    """

    target: str
    n_rows: int = field(metadata={"name": "rows"})
    columns: list[str]
    classes: list[Any] | None
    group: str | None
    groups: int | None
    measure: str
    best: str
    advised: str
    baseline: Record
    models: list[Standing]
    fit: FitResult = field(metadata=HIDDEN)
    model: TablePipeline = field(metadata=HIDDEN)


def compare(
    table: Any,
    target: str | None = None,
    *,
    balanced: bool = False,
    group: str | None = None,
    id: str | None = None,
    only: Sequence[str] | None = None,
    skip: Sequence[str] | None = None,
    report: Place | None = None,
    force: bool = False,
    **options: Any,
) -> Comparison:
    """Tune every family of models by leave-one-out, rank them, and say which of them tie.

    Parameters
    ----------
    table : a path, or a pandas or Polars frame
    target : the column to predict. An empty cell means no label.
    balanced : whether every class has the same weight
    group : a column. Rows that share a value in it are left out together.
    id : a column that names each row. It is not used to predict.
    only, skip : models to enter or to leave out, such as "svm"; or lines of the result, such as "L1 logistic"
    report : a path for the HTML report
    force : let that replace a file that is not an earlier report
    **options
        What `fit` takes, except for the options of one model.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from rankone import compare
    >>> wine = load_wine(as_frame=True).frame
    >>> ranking = compare(wine, "target", only=["lda", "qda"])
    >>> ranking.advised, ranking.model.predict(wine[:2])
    ('LDA', array([0, 0]))
    """
    given = Options.of(options, takes_model=False)
    path = path_of(table)
    notes = Notes()
    report = checked_output(report, path, given.reading.labels)
    check_report_output(report, force=force)
    with naming(path):
        source = opened(table, target, given, id, notes)
        given = source.given
        data = labelled(source, group, notes)
        if balanced and not data.n_classes:
            raise OptionError(
                "balanced", "{option} is for classes, but {target!r} holds amounts.", target=data.target.name
            )
        rules = Rules.of(data, given.goals, balanced=balanced)
        candidates = choose_candidates(only, skip, data)
        with progress.stage("Tuning each family"):
            entrants, failures = enter_all(candidates, data, rules, notes)
            result = _comparison(entrants, failures, rules, notes)
    if report is not None:
        result.to_html(report, force=force)
    return result


def _comparison(entrants: list[Entrant], failures: list[Standing], rules: Rules, notes: Notes) -> Comparison:
    """Rank the entrants, which are given from the simplest, and advise the first that ties with the best."""
    ranking = Ranking(entrants, rules)
    lines = ranking.lines()
    tied = {line.name for line in lines if line.tied}
    advised = next(entrant for entrant in entrants if entrant.line.name in tied)
    notes.add(AboutCandidate(advised.line.name, note) for note in advised.line.notes)
    fit = FitResult.of(advised.study, notes)
    data = advised.study.data
    is_balanced_error = rules.measure.name == "error_rate" and "balanced" in rules.options
    return Comparison(
        target=fit.target,
        n_rows=fit.n_rows,
        columns=fit.columns,
        classes=fit.classes,
        group=data.group or data.subject,
        groups=None if data.groups is None else len(np.unique(data.groups)),
        measure="balanced_error_rate" if is_balanced_error else rules.measure.name,
        best=lines[0].name,
        advised=advised.line.name,
        baseline={"class": fit.loo.baseline.get("class")} | ranking.of_guessing(),
        models=lines + failures,
        fit=fit,
        model=fit.model,
        notes=fit.notes,
        row_offset=fit.row_offset,
    )
