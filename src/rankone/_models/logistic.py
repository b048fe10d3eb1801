"""Logistic and softmax regression as a scikit-learn estimator."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning

from rankone import _inputs, _losses
from rankone._matrix.dense import DenseMatrix, typical_row
from rankone._matrix.threads import own_threads
from rankone._models.decisions import LogitClassifier
from rankone._models.labels import Labels, encode_labels, given_classes
from rankone._solvers.logistic import solve
from rankone._solvers.problem import Problem
from rankone._solvers.solution import Solution
from rankone._types import Array


@dataclass(frozen=True)
class Posed:
    """A caller's data as a solver's problem, which holds only the `rows` that have weight."""

    problem: Problem
    labels: Labels
    rows: Array
    centre: Array | None


class LogisticRegression(LogitClassifier, ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Logistic regression for two classes and softmax for more, with a proof of optimality.

    Minimises `C * sum(weight * log_loss) + ||coef||^2 / 2`. Columns need no scaling or centring for
    the solver's sake; their units matter only through the penalty.

    Parameters
    ----------
    C : float, default=1.0
        The inverse strength of the L2 penalty. `numpy.inf` means no penalty.
    fit_intercept : bool, default=True
    penalize_intercept : bool, default=False
        Whether the intercept joins the penalty.
    class_weight : dict, "balanced" or None, default=None
        Multiplies the weight of each class's rows. "balanced" gives every class the same total.
    solver : "newton", default="newton"
        Newton's method, in the form that suits the data's shape.
    tol : float, default=1e-8
        The fit stops once it has proved `objective - optimum <= tol * objective`.
    max_iter : int, default=200
    warm_start : bool, default=False
        Start from the last fit, if it had the same classes and number of columns.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    coef_ : ndarray of shape (1, n_features) for two classes, else (n_classes, n_features)
    intercept_ : ndarray of shape (1,) or (n_classes,)
    certificate_ : Certificate
    n_iter_ : ndarray of shape (1,)
    """

    classes_: Array
    coef_: Array
    intercept_: Array

    def __init__(
        self,
        C: float = 1.0,
        *,
        fit_intercept: bool = True,
        penalize_intercept: bool = False,
        class_weight: dict[Any, float] | str | None = None,
        solver: str = "newton",
        tol: float = 1e-8,
        max_iter: int = 200,
        warm_start: bool = False,
    ) -> None:
        self.C = C
        self.fit_intercept = fit_intercept
        self.penalize_intercept = penalize_intercept
        self.class_weight = class_weight
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.warm_start = warm_start

    @classmethod
    def from_parameters(cls, coef: ArrayLike, intercept: ArrayLike, *, classes: ArrayLike | None = None) -> Self:
        """A model that predicts with given weights. It was not fitted, so it has no certificate.

        One row of `coef` makes a two-class model; K rows make a softmax over K classes.
        """
        weights = np.array(coef, dtype=np.float64, ndmin=2)
        offsets = np.array(intercept, dtype=np.float64, ndmin=1)
        if weights.ndim != 2 or not weights.size or offsets.shape != (len(weights),):
            raise ValueError(f"Each row of coef needs one intercept; got shapes {weights.shape} and {offsets.shape}.")
        if not (np.isfinite(weights).all() and np.isfinite(offsets).all()):
            raise ValueError("coef and intercept must hold no NaN or infinity.")
        names = given_classes(classes, max(2, len(weights)))
        if len(weights) == 2:
            weights, offsets = _losses.scores_of(weights), _losses.scores_of(offsets)
        model = cls()
        model.classes_, model.coef_, model.intercept_ = names, weights, offsets
        model.n_features_in_ = weights.shape[1]
        return model

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit and certify. A weight of k equals k copies of the row, and 0 equals no row."""
        with own_threads():
            rows, targets = _inputs.training_data(self, X, y)
            posed = self._pose(rows, targets, _inputs.row_weights(sample_weight, len(rows)))
            solution = solve(posed.problem, self._warm_weights(posed), tol=self.tol, max_iter=self.max_iter)
        self._adopt(posed, solution)
        if advice := self._advice(posed, solution):
            warnings.warn(advice, ConvergenceWarning, stacklevel=2)
        return self

    def _decision(self, rows: Array) -> Array:
        decision = DenseMatrix(rows).dot(self.coef_).T + self.intercept_
        return decision[:, 0] if len(self.coef_) == 1 else np.ascontiguousarray(decision)

    def _pose(self, X: Array, y: Array, sample_weights: Array) -> Posed:
        _inputs.require_number("C", self.C, minimum=0, inclusive=False, infinite=True)
        _inputs.require_number("tol", self.tol, minimum=0, inclusive=True)
        _inputs.require_count("max_iter", self.max_iter, minimum=0)
        _inputs.require_choice("solver", self.solver, ["newton"])
        _inputs.require_flags(self, "fit_intercept", "penalize_intercept", "warm_start")
        labels = encode_labels(y, sample_weights, self.class_weight)
        rows = np.flatnonzero(labels.weights)
        kept = slice(None) if len(rows) == len(X) else rows
        X = X[kept]
        penalised = bool(np.isfinite(self.C))
        # Only a free intercept can absorb a shift of the columns.
        free_intercept = bool(self.fit_intercept) and not (self.penalize_intercept and penalised)
        centre = typical_row(X) if free_intercept else None
        matrix = DenseMatrix(X, ones=bool(self.fit_intercept), centre=centre)
        penalty = np.full(matrix.width, float(penalised))
        penalty[matrix.width - free_intercept :] = 0.0
        costs = labels.weights[kept] * (self.C if penalised else 1.0)
        problem = Problem(matrix, labels.codes[kept], costs, penalty, len(labels.classes), free_intercept)
        return Posed(problem, labels, rows, centre)

    def _warm_weights(self, posed: Posed) -> Array | None:
        if not (self.warm_start and hasattr(self, "coef_")):
            return None
        if self.coef_.shape[1] != self.n_features_in_ or not np.array_equal(self.classes_, posed.labels.classes):
            return None
        intercept = self.intercept_ + (0.0 if posed.centre is None else self.coef_ @ posed.centre)
        weights = np.column_stack([self.coef_, intercept])[:, : posed.problem.matrix.width]
        return weights if len(weights) == 1 else _losses.scores_of(weights)

    def _adopt(self, posed: Posed, solution: Solution) -> None:
        weights = solution.weights if len(solution.weights) == 1 else _losses.logits_of(solution.weights)
        self.classes_ = posed.labels.classes
        self.coef_ = weights[:, : self.n_features_in_].copy()
        self.intercept_ = weights[:, -1].copy() if self.fit_intercept else np.zeros(len(weights))
        if posed.centre is not None:
            self.intercept_ -= self.coef_ @ posed.centre
        self.certificate_ = solution.certificate
        self.n_iter_ = np.array([solution.certificate.n_iter])

    def _advice(self, posed: Posed, solution: Solution) -> str | None:
        certificate = solution.certificate
        if solution.escape is not None:
            pull = (np.abs(solution.escape).max(axis=0) * posed.problem.matrix.column_peaks())[: self.n_features_in_]
            columns = [_inputs.column_name(self, j) for j in np.flatnonzero(pull > 1e-4 * pull.max()).tolist()]
            return (
                f"The classes are separated along column{'s' * (len(columns) > 1)} {_inputs.listing(columns)}: "
                "with no penalty the weights grow without limit, and no optimum exists. Use a finite C."
            )
        if certificate.status == "optimal":
            return None
        remedy = (
            "Raise max_iter."
            if certificate.n_iter >= self.max_iter
            else "Rounding stopped the solver: use a smaller C, or drop columns that nearly repeat others."
        )
        return (
            f"The fit is not proved optimal after {certificate.n_iter} steps: its objective, "
            f"{certificate.objective:.6g}, may be up to {certificate.gap:.3g} too high. {remedy}"
        )
