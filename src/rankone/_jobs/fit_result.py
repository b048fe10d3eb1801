"""The result of `fit`."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

from rankone._core import progress
from rankone._core.messages import InputError, Message, Note
from rankone._core.result import HIDDEN, Reported
from rankone._evaluation.statistics.pool_error import PoolError
from rankone._evaluation.study.coefficients import Coefficient, coefficients_of, effects_of
from rankone._evaluation.study.goals import Threshold
from rankone._evaluation.study.plan import Plan
from rankone._evaluation.study.run import Study
from rankone._evaluation.study.scores import AmountScores, ClassScores, Search, scores_of, search_of
from rankone._evaluation.study.terms import Term, terms_of
from rankone._evaluation.study.words import Words, strongest_words
from rankone._evaluation.table_pipeline import TablePipeline
from rankone._jobs.audit_result import AuditResult, audited, expected_contradictions, suspects
from rankone._models.base.effects import Effect
from rankone._models.base.solution import Certificate


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FitResult(Reported):
    """A model fitted to a table, with its proof and its leave-one-out scores. It shows as the command's screen.

    Attributes
    ----------
    model : Pipeline
        It takes a raw frame, and `rankone.save` takes it.
    family, params : the kind of model, and its settings
    target, n_rows, columns, classes : what it was fitted to
    certificate : Certificate, or None for a fit in closed form
    landmarks : if a kernel model is built on only some of the rows, how many
    search : the settings that were tried, or None if all were given
    plan : how it was scored: the `method`, whether it `ranks_in_pairs`, and the `most_refits` for outlying rows
    loo : the held-out `mean_loss`, with `error_rate`, `confusion`, `precision` and `recall`, or `rmse`, `mae` and `r2`
    pool_error : PoolError, if the table has a random sample and all of it is labelled
    intercept, coefficients : in the table's own units, strongest first
    terms : for linear and logistic regression, each column or level, with its interval, odds ratio and p-value
    terms_caveats : what those intervals are, or why there are none
    threshold : the probability `value` above which the class `label` is predicted, if one was chosen
    words : for a linear model of text, each class's `label`, with its strongest `words` and their `values`
    effects : for the automatic model, a list of `Effect`, the most important column first
    notes : list of Note

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from rankone import fit
    >>> wine = load_wine(as_frame=True).frame
    >>> result = fit(wine, "target", C=1)
    >>> result.certificate.status, result.loo.method, result.to_dict()["rows"]
    ('optimal', 'exact', 178)
    """

    model: TablePipeline = field(metadata=HIDDEN)
    family: str = field(metadata={"name": "model"})
    target: str
    n_rows: int = field(metadata={"name": "rows"})
    columns: list[str]
    classes: list[Any] | None
    params: dict[str, Any]
    certificate: Certificate | None
    landmarks: int | None
    margin: dict[str, Any] | None
    search: Search | None
    plan: Plan
    loo: ClassScores | AmountScores
    unlabelled_rows: int
    unlabelled_random_rows: int
    pool_error: PoolError | None
    intercept: list[float] | None
    coefficients: list[Coefficient]
    terms: list[Term]
    terms_caveats: list[Message]
    threshold: Threshold | None
    words: list[Words] | None
    effects: list[Effect] | None
    study: Study = field(metadata=HIDDEN)
    id_column: str | None = field(metadata=HIDDEN)

    @classmethod
    def of(cls, study: Study, notes: list[Note], id_column: str | None = None) -> FitResult:
        data = study.data
        estimator = study.estimator
        intercept, coefficients = coefficients_of(study)
        terms, caveats = terms_of(study)
        return cls(
            model=study.pipeline(),
            family=study.family.name,
            target=data.target.name,
            n_rows=study.metrics.n_rows,
            columns=list(data.features.parsed),
            classes=study.classes or None,
            params=study.family.explanation.params(estimator),
            certificate=getattr(estimator, "certificate_", None),
            landmarks=study.family.explanation.landmarks(estimator),
            margin=study.family.explanation.margin(estimator),
            search=search_of(study),
            plan=replace(study.plan, ranks_in_pairs=study.ranked is not study.held),
            loo=scores_of(study),
            unlabelled_rows=data.counts.n_rows - study.metrics.n_rows,
            unlabelled_random_rows=len(data.counts.waiting),
            pool_error=study.pool_error,
            intercept=intercept,
            coefficients=coefficients,
            terms=terms,
            terms_caveats=caveats,
            threshold=study.threshold,
            words=strongest_words(study),
            effects=effects_of(study),
            notes=list(notes),
            study=study,
            id_column=id_column,
            row_offset=data.table.row_offset,
        )

    def audit(self, n: int | None = None) -> AuditResult:
        """List the labels that the other rows contradict, and the rows that move the fit most; or the `n` worst."""
        if not self.study.is_whole:
            raise InputError(
                "An audit or a report needs the labelled rows in one process, and this folder has too many."
            )
        with progress.stage("Auditing the rows"):
            rows = audited(self.study)
            listed = suspects(self.study, rows, n, self.id_column)
        return AuditResult(
            target=self.target,
            family=self.family,
            params=self.params,
            id_column=self.id_column,
            audited=len(rows),
            contradicted=int(rows["contradicted"].sum()),
            expected=expected_contradictions(self.study),
            influential=int(rows["influential"].sum()),
            rows=listed,
            notes=self.notes,
            fit=self,
            every_row=rows,
            n_asked=n,
            row_offset=self.row_offset,
        )
