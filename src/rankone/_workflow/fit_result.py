"""The result of `fit`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pandas as pd

from rankone import _progress
from rankone._active.estimate import PoolError
from rankone._auto.effects import Effect
from rankone._messages import InputError, Message, Note, Wording
from rankone._render.blocks import Block
from rankone._render.fit import fit_screen
from rankone._solvers.solution import Certificate
from rankone._tables.notes import Leakage
from rankone._tables.pipeline import TablePipeline
from rankone._workflow.audit import AuditResult, audited, expected_contradictions, suspects
from rankone._workflow.coefficients import Coefficient, coefficients_of, effects_of
from rankone._workflow.goals import Threshold
from rankone._workflow.result import HIDDEN, Reported
from rankone._workflow.scores import AmountScores, ClassScores, Search, scores_of, search_of
from rankone._workflow.study import Study
from rankone._workflow.terms import Term, terms_of
from rankone._workflow.words import Words, strongest_words

if TYPE_CHECKING:
    from rankone._render.page import Report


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
    _study: Study = field(metadata=HIDDEN)
    _id_column: str | None = field(metadata=HIDDEN)

    @classmethod
    def _of(cls, study: Study, notes: list[Note], id_column: str | None = None) -> FitResult:
        data, estimator, (intercept, coefficients) = study.data, study.estimator, coefficients_of(study)
        terms, caveats = terms_of(study)
        return cls(
            model=study.pipeline(),
            family=study.family.name,
            target=data.target.name,
            n_rows=study.metrics.n_rows,
            columns=list(data.features.parsed),
            classes=None if data.target.is_numeric else estimator.classes_.tolist(),
            params=study.family.params(estimator),
            certificate=getattr(estimator, "certificate_", None),
            landmarks=study.family.landmarks(estimator),
            margin=study.family.margin(estimator),
            search=search_of(study),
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
            _study=study,
            _id_column=id_column,
            _row_offset=data.table.row_offset,
        )

    def audit(self, n: int | None = None) -> AuditResult:
        """The labels that the other rows contradict, and the rows that move the fit most; or else the `n` worst."""
        with _progress.stage("Auditing the rows"):
            return self._audit(self._audited(), n)

    def _audited(self) -> pd.DataFrame:
        if self.n_rows > len(self._study.data.row_numbers):
            raise InputError(
                "An audit or a report needs the labelled rows in one process, and this folder has too many."
            )
        return audited(self._study)

    def _audit(self, rows: pd.DataFrame, most: int | None) -> AuditResult:
        return AuditResult(
            target=self.target,
            family=self.family,
            params=self.params,
            id_column=self._id_column,
            audited=len(rows),
            contradicted=int(rows["contradicted"].sum()),
            expected=expected_contradictions(self._study),
            influential=int(rows["influential"].sum()),
            rows=suspects(self._study, rows, most, self._id_column),
            notes=self.notes,
            _fit=self._record(Wording()),
            _most=most,
            _row_offset=self._row_offset,
        )

    def _screen(self, wording: Wording) -> Iterator[Block]:
        return fit_screen(self._record(wording), wording)

    def _page(self, wording: Wording) -> str:
        from rankone._render.page import fit_page

        return fit_page(self._report(wording), wording)

    def _report(self, wording: Wording) -> Report:
        from rankone._render.page import Report
        from rankone._workflow.figures import study_pictures

        record, rows, path = self._record(wording), self._audited(), self._study.data.table.path
        leaks = [name for note in self.notes if isinstance(note, Leakage) for name in note.columns]
        pictures = study_pictures(self._study, record, rows, self.effects)
        return Report(
            record, self._audit(rows, None)._record(wording), pictures, path.name if path else "A frame", leaks
        )
