"""Fit and audit a table that has several labels a row."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from scipy.special import logit

from rankone._core import progress
from rankone._core.messages import Note, OptionError, list_of
from rankone._core.notes import Notes
from rankone._core.result import HIDDEN, Reported, Result
from rankone._core.types import Array
from rankone._evaluation.statistics.intervals import Estimate
from rankone._evaluation.statistics.pool_error import PoolError
from rankone._evaluation.study.class_names import embedding_advice, wordings_of
from rankone._evaluation.study.dataset import Dataset
from rankone._evaluation.study.family_choice import guess_notes
from rankone._evaluation.study.multilabel import LabelsStudy, labels_pipeline
from rankone._evaluation.table_pipeline import TablePipeline
from rankone._jobs.audit_result import Suspect
from rankone._jobs.tables.opening import Opened
from rankone._jobs.tables.preparing import with_pool
from rankone._labelling.concerns import late_labels
from rankone._models.multilabel.estimator import micro_f1
from rankone._models.vectors.family import VectorExplanation
from rankone._tables.cells import as_shown
from rankone._targets.multilabel import cells_of


@dataclass(frozen=True)
class LabelScores:
    """How many `rows` have a label, in how many it is `unknown`, and its held-out rates. A rate of no rows is NaN."""

    rows: int
    unknown: int
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True)
class LabelsScores:
    """What leaving each row out adds up to. `error_rate` is the share of rows with any label wrong.

    `baseline_f1` is the best micro-F1 that giving every row the same labels would reach.
    """

    method: str
    micro_f1: float
    macro_f1: float
    baseline_f1: float
    error_rate: float
    mean_loss: float
    labels: dict[str, LabelScores]

    @classmethod
    def of(cls, study: LabelsStudy) -> Self:
        given = study.given
        has = study.has
        n_hits = np.nansum(given * has, axis=0)
        n_had = np.nansum(has, axis=0)
        n_given = (given * ~np.isnan(has)).sum(axis=0)
        with np.errstate(invalid="ignore"):
            rates = np.array([n_hits / n_given, n_hits / n_had, 2 * n_hits / (n_given + n_had)])
        counts = zip(n_had.astype(int).tolist(), np.isnan(has).sum(axis=0).tolist(), strict=True)
        lines = [LabelScores(*count, *rate) for count, rate in zip(counts, rates.T.tolist(), strict=True)]
        commonest = np.argsort(-n_had)
        n_known = (~np.isnan(has)).sum(axis=0)
        return cls(
            method="exact",
            micro_f1=micro_f1(given, has),
            macro_f1=float(rates[2, n_had > 0].mean()),
            baseline_f1=float(np.max(2 * np.cumsum(n_had[commonest]) / (np.cumsum(n_known[commonest]) + n_had.sum()))),
            error_rate=float((np.abs(given - has) > 0).any(axis=1).mean()),
            mean_loss=float(np.nansum(_losses(study.chances, has), axis=1).mean()),
            labels=dict(zip(study.estimator.labels, lines, strict=True)),
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LabelsAudit(Result):
    """Of the rows that were `audited`, how many are `contradicted` in some label, and the `rows` to check.

    If every label were true, and the model's probabilities too, about `expected` would be.
    """

    target: str
    id_column: str | None
    audited: int
    contradicted: int
    expected: float
    rows: list[Suspect]
    n_asked: int | None = field(metadata=HIDDEN)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LabelsFit(Reported):
    """A `model` of several labels a row, with its held-out scores in `loo`.

    It gives a label whose probability is above the `threshold`; and if it `gives_one`, at least the likeliest.
    With a random sample, `pool_error` and `pool_f1` are for the whole table.
    """

    model: TablePipeline = field(metadata=HIDDEN)
    family: str = field(metadata={"name": "model"})
    target: str
    n_rows: int = field(metadata={"name": "rows"})
    columns: list[str]
    classes: list[str]
    params: dict[str, Any]
    threshold: float
    gives_one: bool
    loo: LabelsScores
    unlabelled_rows: int
    pool_error: PoolError | None
    pool_f1: Estimate | None
    study: LabelsStudy = field(metadata=HIDDEN)
    id_column: str | None = field(metadata=HIDDEN)

    def audit(self, n: int | None = None) -> LabelsAudit:
        """List the rows that have a label, or lack one, against what the other rows say; or the `n` worst."""
        study = self.study
        has = study.has
        chances = study.chances
        # A rare label is seldom likely, so it is contradicted only where it is far less likely than usual.
        usual = (np.nansum(has, axis=0) + 0.5) / ((~np.isnan(has)).sum(axis=0) + 1)
        is_unlikely = (chances < 0.5) & (logit(chances) < logit(usual) - np.log(2))
        is_likely = chances > 0.5
        is_contradicted = (is_unlikely & (has == 1)) | (is_likely & (has == 0))
        is_flagged = is_contradicted.any(axis=1)
        losses = np.nan_to_num(_losses(chances, has))
        worst = np.where(is_flagged[:, None], losses * is_contradicted, losses).max(axis=1)
        order = np.lexsort([-worst, ~is_flagged])[: is_flagged.sum() if n is None else n]
        by_chance = np.nan_to_num(is_unlikely * chances + is_likely * (1 - chances))
        return LabelsAudit(
            target=self.target,
            id_column=self.id_column,
            audited=len(has),
            contradicted=int(is_flagged.sum()),
            expected=float(np.sum(1 - np.prod(1 - by_chance, axis=1))),
            rows=list(self._suspects(order, losses, is_contradicted)),
            n_asked=n,
            notes=self.notes,
            row_offset=self.row_offset,
        )

    def _suspects(self, rows: Array, losses: Array, is_contradicted: Array) -> Iterator[Suspect]:
        study = self.study
        table = study.data.table
        names = study.estimator.classes_
        fitted_losses = np.nan_to_num(_losses(study.estimator.decider_.chances(study.held.fitted_scores), study.has))
        predictions = cells_of(study.given[rows], self.classes)
        for row, number, predicted in zip(rows, study.data.row_numbers[rows].tolist(), predictions, strict=True):
            doubted = names[is_contradicted[row] & (study.has[row] == 1)].tolist()
            lacking = names[is_contradicted[row] & (study.has[row] == 0)].tolist()
            reasons = [f"The other rows suggest {list_of(lacking)}, which it lacks."] * bool(lacking)
            reasons += [f"The other rows argue against {list_of(doubted)}."] * bool(doubted)
            worst = (losses[row] * is_contradicted[row] if reasons else losses[row]).max()
            yield Suspect(
                position=int(table.positions(np.array([number]))[0]),
                row=number + table.row_offset,
                id=as_shown(table.cell(number, self.id_column)) if self.id_column else None,
                label=study.data.target.values[row],
                predicted=predicted,
                probability=float(np.exp(-worst)),
                loss=float(worst),
                influence=float(losses[row].sum() - fitted_losses[row].sum()),
                contradicted=bool(reasons),
                influential=False,
                reason=" ".join(reasons) or "Nothing stands out.",
            )


def fit_labels(source: Opened, data: Dataset, id_column: str | None, notes: Notes) -> LabelsFit:
    given = source.given
    given.settings.refuse_for_labels()
    for name in (name for name, value in vars(given.goals).items() if value is not None):
        raise OptionError(name, "{option} is for one class a row.")
    wordings = wordings_of(given.classes, data.target)
    with progress.stage("Fitting and leaving rows out"):
        pool, data = with_pool(data)
        study = LabelsStudy.run(data, pool, wordings, source.unasked)
    said: list[Note] = [
        *guess_notes(data.features, data.target, wordings),
        *late_labels(data.target, wordings, source.unasked),
    ]
    notes.add(said + embedding_advice(data.features, len(wordings), len(data.weights)))
    is_sampled = np.isin(data.row_numbers, data.counts.answered)
    has_sample = data.counts.is_usable and is_sampled.any()
    model = study.estimator
    return LabelsFit(
        model=labels_pipeline(data.features, model, data.target.name),
        family="vectors",
        target=data.target.name,
        n_rows=len(data.weights),
        columns=list(data.features.parsed),
        classes=list(wordings),
        params=VectorExplanation().params(model),
        threshold=model.decider_.threshold,
        gives_one=model.decider_.gives_one,
        loo=LabelsScores.of(study),
        unlabelled_rows=data.counts.n_rows - data.counts.n_labelled,
        pool_error=study.pool_error(is_sampled, data.counts.n_unknown) if has_sample else None,
        pool_f1=study.f1(is_sampled) if has_sample else None,
        study=study,
        id_column=id_column,
        notes=list(notes),
        row_offset=data.table.row_offset,
    )


def _losses(chances: Array, has: Array) -> Array:
    """Give the log-loss of each row's answer about each label."""
    return -np.log(np.abs(1 - has - chances).clip(1e-300))
