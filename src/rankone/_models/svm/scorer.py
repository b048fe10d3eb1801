"""Leave-one-out for `SVC`, in the caller's rows and labels."""

from typing import Any

import numpy as np
from sklearn.base import clone

from rankone._core.types import Array
from rankone._models.base.decisions import choose_classes, class_probabilities
from rankone._models.base.held_out import HeldOut, lone_rows
from rankone._models.base.loo_result import LooResult
from rankone._models.base.scorer import Accuracy, NoOptimumError, Scored, Scorer, half_decades
from rankone._models.base.voting import calibrate
from rankone._models.kernel.scorer import gamma_grid
from rankone._models.svm.held_out import hold_out, kept_gram
from rankone._models.svm.setup import Setup, set_up
from rankone._models.svm.solve.choose import InseparableError
from rankone._models.svm.solve.gram import Gram


class SvmScorer(Scorer):
    unscored_reason = "no other row has the same class"
    scores_in_parallel = False
    bounds_meet_tol = False
    _shared: tuple[list[Any], Gram] | None = None
    _known: tuple[HeldOut, Array, Array] | None = None

    def learn_from(self, fitted: Any) -> None:
        # Its probabilities were calibrated on rows that left one at a time.
        self._known = fitted.held_out_ if self.groups is None else None

    def default_grid(self) -> dict[str, list[Any]]:
        svc = self.estimator
        some = np.flatnonzero(self.weights)[:: len(self.y) // 200 + 1]
        gram = set_up(svc, self.X, self.y, self.weights).rows.gram
        square = gram.against(gram.points[some])(gram.points[some])
        # C matters in proportion to the rows' variance in feature space.
        spread = float(square.diagonal().mean() - square.mean() * svc.fit_intercept) or 1.0
        grid = {"C": half_decades(0.1 / spread, 100 / spread)}
        return grid | gamma_grid(svc, self.X, self.weights)

    def work(self) -> float:
        return 0.0

    def score(self, params: dict[str, Any], accuracy: Accuracy, start: Any = None) -> Scored:
        svc = clone(self.estimator).set_params(**clone(params, safe=False))
        setup = set_up(svc, self.X, self.y, self.weights)
        signs_only = accuracy.of != "rows"
        labels = setup.labels
        held_out, trained, betas = (not params and self._known) or self._hold_out(setup, params, start, signs_only)
        decision = held_out.values[0] if len(held_out.values) == 1 else np.ascontiguousarray(held_out.values.T)
        choices = choose_classes(decision)
        lone = lone_rows(labels.codes, labels.weights, self.groups)
        loss = np.where(lone, np.inf, choices != labels.codes)
        leads = np.abs(decision) if decision.ndim == 1 else np.diff(np.sort(decision)[:, -2:])[:, 0] / 2
        proba = None
        scored = ~lone & (labels.weights > 0)
        if svc.probability and not signs_only and scored.any():
            proba = class_probabilities(
                decision * calibrate(decision[scored], labels.codes[scored], self.weights[scored])
            )
        result = LooResult(
            mean_loss=self.mean(loss, loss),
            mean_loss_bound=self.mean(leads <= held_out.bound, loss),
            decision=decision,
            proba=proba,
            predicted=labels.classes[choices],
            loss=loss,
            error_bound=held_out.bound,
            classes=labels.classes,
            unscored_rows=np.flatnonzero(lone),
        )
        train_loss = self.mean(choose_classes(trained) != labels.codes, loss)
        lowest = self.mean(np.where((leads > held_out.bound) | np.isinf(held_out.bound), loss, 0.0), loss)
        return Scored(result, lowest, train_loss, betas)

    def _hold_out(
        self, setup: Setup, params: dict[str, Any], start: Any, signs_only: bool
    ) -> tuple[HeldOut, Array, Array]:
        key = [(name, id(value)) for name, value in params.items() if name != "C"]
        if self._shared is None or self._shared[0] != key:
            self._shared = None
            start = None
            self._shared = key, kept_gram(setup)
        try:
            return hold_out(setup, self._shared[1], self.groups, start, signs_only=signs_only)
        except InseparableError as error:
            raise NoOptimumError("The classes {cause}", cause=error) from None
