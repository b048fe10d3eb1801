"""Logistic and softmax regression as a scikit-learn estimator."""

from __future__ import annotations

import warnings
from copy import copy
from dataclasses import asdict, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from rankone._core import inputs, row_losses
from rankone._core.graph_rows import GraphRows, Scores
from rankone._core.index_order import check_order
from rankone._core.labels import OneClassError, encode_batch, given_classes
from rankone._core.matrix.design import design_matrix
from rankone._core.matrix.threads import own_threads
from rankone._core.matrix.whitener import MAX_ORDER
from rankone._core.state import Fields, State, Stateful
from rankone._core.types import Array
from rankone._distributed.arrays.lazily import Classifier
from rankone._models.base.decisions import LogitClassifier
from rankone._models.base.solution import Certificate, Solution, certificate_from
from rankone._models.base.summary import MAXIMUM_LIKELIHOOD, POSTERIOR, summary_table
from rankone._models.logistic import weightless
from rankone._models.logistic.fits import fit_by_ascent, fit_by_newton, step_limit
from rankone._models.logistic.setup import PreparedProblem, check_settings, prepare_given, prepare_labels, shortfall
from rankone._models.logistic.solve.ascent import Schedule
from rankone._models.logistic.solve.lasso.problem import by_score
from rankone._models.logistic.solve.uncertainty import hessian_cost, lasso_freedom, variances

# A fit works out what `summary` needs if that takes fewer multiplications than this: some hundredths of a second.
SUMMARY_WORK = 1e9
# A summary's method, standard errors and degrees of freedom.
Measured = tuple[str, Array | None, Array | None]
_STREAMED = ("part of a stream", None, None)
_GIVEN = ("given weights", None, None)
_CONSTANT = ("one class has all the weight", None, None)
HISTORY = ("objective", "mean_loss", "learning_rate", "step")


class LogisticRegression(LogitClassifier, Classifier, Stateful, BaseEstimator):  # type: ignore[misc]
    """Logistic regression for two classes and softmax for more, with a proof of optimality.

    Minimises `C * sum(weight * log_loss) + (1 - l1_ratio) / 2 * ||coef||^2 + l1_ratio * ||coef||_1`.
    X may be sparse. Newton's method needs no scaling or centring of the columns; their units matter
    only through the penalty.

    Parameters
    ----------
    C : float, default=1.0
        The inverse strength of the penalty. `numpy.inf` means no penalty.
    l1_ratio : float, default=0.0
        The penalty's share of L1, which sets weights to exactly zero.
    fit_intercept : bool, default=True
    penalize_intercept : bool, default=False
        Whether the intercept joins the penalty.
    class_weight : dict, "balanced" or None, default=None
        Multiplies the weight of each class's rows. "balanced" gives every class the same total.
    firth : bool, default=False
        Firth's correction for two classes, usually with `C=numpy.inf`. It keeps the weights finite when
        the classes are separated. Its certificate shows only a stationary point.
    solver : "newton", "gradient" or "sga", default="newton"
        Newton's method in the form that suits the data, gradient ascent, or stochastic gradient ascent.
    tol : float, default=1e-8
        Newton's method stops once it has proved `objective - optimum <= tol * objective`.
    max_iter : int or None, default=None
        None allows 200 Newton steps, or from 200 epochs of ascent on large data to 10,000 on small.
    learning_rate : float or "auto", default="auto"
        For "sga", "auto" is 0.1 / (sqrt(n_rows) * a row's typical norm). For "gradient" it is one over
        the largest curvature.
    decay : float, default=0.0
        Epoch t, from 0, has the rate `learning_rate / (1 + decay * t)`.
    step_tol : float, default=1e-3
        An ascent stops once an epoch moves the weights by less than this share of their length.
    random_state : int, RandomState or None
        Seeds the shuffles of "sga".
    warm_start : bool, default=False
        Start from the last fit, if it had the same classes and number of columns.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    coef_ : ndarray of shape (1, n_features) for two classes, else (n_classes, n_features)
    intercept_ : ndarray of shape (1,) or (n_classes,)
    certificate_ : Certificate
    n_iter_ : ndarray of shape (1,)
    history_ : dict of arrays
        For an ascent, each epoch's "objective", "mean_loss", "learning_rate" and relative "step".

    Examples
    --------
    >>> from rankone import LogisticRegression, datasets
    >>> X, y = datasets.make_gaussians(100, random_state=0)
    >>> model = LogisticRegression().fit(X, y)
    >>> model.certificate_.status, model.predict_proba([[1, 1]]).round(2)
    ('optimal', array([[0.06, 0.94]]))
    """

    classes_: Array
    coef_: Array
    intercept_: Array
    history_: dict[str, Array]
    streams_rows = True

    def __init__(
        self,
        C: float = 1.0,
        *,
        l1_ratio: float = 0.0,
        fit_intercept: bool = True,
        penalize_intercept: bool = False,
        class_weight: dict[Any, float] | str | None = None,
        firth: bool = False,
        solver: str = "newton",
        tol: float = 1e-8,
        max_iter: int | None = None,
        learning_rate: float | str = "auto",
        decay: float = 0.0,
        step_tol: float = 1e-3,
        random_state: Any = None,
        warm_start: bool = False,
    ) -> None:
        self.C = C
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.penalize_intercept = penalize_intercept
        self.class_weight = class_weight
        self.firth = firth
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.learning_rate = learning_rate
        self.decay = decay
        self.step_tol = step_tol
        self.random_state = random_state
        self.warm_start = warm_start

    @classmethod
    def from_parameters(cls, coef: ArrayLike, intercept: ArrayLike, *, classes: ArrayLike | None = None) -> Self:
        """Make a model that predicts with given weights. It was not fitted, so it has no certificate.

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
            weights = row_losses.scores_of(weights)
            offsets = row_losses.scores_of(offsets)
        model = cls()
        model.classes_ = names
        model.coef_ = weights
        model.intercept_ = offsets
        model.n_features_in_ = weights.shape[1]
        return model

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit and certify. A weight of k equals k copies of the row, and 0 equals no row."""
        check_order(X, y, sample_weight)
        with own_threads():
            try:
                prepared = prepare_given(self, X, y, sample_weight)
            except OneClassError as lone:
                return self._adopt_constant(lone.named, np.isin(lone.named, lone.classes))
            self.solve_prepared(prepared)
        return self

    def solve_prepared(self, prepared: PreparedProblem) -> None:
        """Solve a problem that has been set up, and keep the solution.

        :meta private:
        """
        start = self._last_weights(prepared) if self.warm_start else None
        limit = step_limit(self, prepared)
        if self.solver == "newton":
            solution = fit_by_newton(prepared, start, tol=self.tol, max_iter=limit, firth=self.firth)
            for name in ("history_", "_stream"):
                self.__dict__.pop(name, None)
        else:
            solution = self._ascend(prepared, start, limit, whole=True)
        self.adopt(prepared, solution, self._measure(prepared, solution.weights, SUMMARY_WORK))
        if len(prepared.labels.named) > len(self.classes_):
            self._widen(prepared.labels.named)
        if warning := shortfall(self, prepared, solution, limit):
            warnings.warn(warning, stacklevel=3)

    @available_if(lambda model: model.solver != "newton")  # type: ignore[untyped-decorator]
    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Run one epoch of ascent over new rows. The first call needs `classes` unless its rows hold them all.

        The penalty and the default rate are those for all the rows so far. The certificate is for this call's alone.
        """
        check_settings(self)
        check_order(X, y, sample_weight)
        known = getattr(self, "classes_", None)
        with own_threads():
            rows, targets = inputs.training_data(self, X, y, reset=known is None)
            weights = inputs.row_weights(sample_weight, len(targets))
            labels = encode_batch(targets, weights, self.class_weight, [known, classes])
            if (named := classes if known is None else known) is not None and (
                strays := np.setdiff1d(labels.classes, named).tolist()
            ):
                raise ValueError(f"The first call to partial_fit must name all the classes, but it lacked {strays}.")
            if labels.weights.any():
                prepared = prepare_labels(self, rows, labels)
                solution = self._ascend(prepared, self._last_weights(prepared), 1, whole=False)
                self.adopt(prepared, solution, _STREAMED)
        return self

    def summary(
        self,
        X: ArrayLike | None = None,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        level: float = 0.95,
    ) -> Any:
        """Give a data frame of the coefficients, their standard errors, intervals, odds ratios and degrees of freedom.

        Under L2 these are an approximation of the posterior, and under L1 there are no standard errors.
        A softmax coefficient is measured from the mean of the classes. A large fit saves the time that
        they take, and then needs its `X`, `y` and `sample_weight` again here.
        """
        check_is_fitted(self, "coef_")
        measured = getattr(self, "_measured", _GIVEN)
        if X is not None:
            if y is None:
                raise ValueError("summary needs y along with X.")
            check_order(X, y, sample_weight)
            with own_threads():
                prepared = prepare_given(copy(self).set_params(solver="newton"), X, y, sample_weight, reset=False)
                if (weights := self._last_weights(prepared)) is None or not self._has_objective(prepared, weights):
                    raise ValueError("These are not the rows, labels and weights that the model was fitted to.")
                if (measured := self._measure(prepared, weights, 1e300)) is None:
                    raise ValueError(f"A summary factors a Hessian, whose order must be at most {MAX_ORDER:,}.")
                measured = _widened(measured, np.isin(self.classes_, prepared.labels.classes))
        if measured is None:
            raise ValueError("This fit was too large to keep its standard errors. Call summary(X, y) with its rows.")
        method, errors, freedom = measured
        if getattr(self, "certificate_", None) and self.certificate_.status != "optimal":
            method = f"{method}, {self.certificate_.status.replace('_', ' ')}"
        names = (["intercept"] if self.fit_intercept else []) + inputs.feature_names(self)
        order = np.roll(np.arange(len(names)), int(self.fit_intercept))
        coef = np.column_stack([self.coef_, self.intercept_])[:, order]
        errors, freedom = (None if part is None else part[:, order] for part in (errors, freedom))
        classes = self.classes_ if len(self.coef_) > 1 else None
        return summary_table(method, names, coef, errors, freedom, level=level, classes=classes, odds=True)

    def decision_for(self, rows: Array) -> Array:
        decision = design_matrix(rows).dot(self.coef_).T + self.intercept_
        return decision[:, 0] if len(self.coef_) == 1 else np.ascontiguousarray(decision)

    def to_graph(self, rows: GraphRows) -> Scores:
        """Write the model into an ONNX graph.

        :meta private:
        """
        return Scores(rows.times(self.coef_.T) + self.intercept_)

    def _last_weights(self, prepared: PreparedProblem) -> Array | None:
        if not hasattr(self, "coef_") or self.coef_.shape[1] != self.n_features_in_:
            return None
        labels = prepared.labels
        if not any(np.array_equal(self.classes_, classes) for classes in (labels.classes, labels.named)):
            return None
        present = np.isin(self.classes_, labels.classes)
        return prepared.weights(weightless.narrowed(self.coef_, present), weightless.narrowed(self.intercept_, present))

    def _has_objective(self, prepared: PreparedProblem, weights: Array) -> bool:
        """Say whether these weights give the certificate's objective on these rows, where that can be checked.

        Firth's objective has another term, and a stream's covers only its last rows.
        """
        if self.firth or not hasattr(self, "certificate_") or (self._measured or "?")[0] == _STREAMED[0]:
            return True
        return bool(
            np.isclose(prepared.lasso().evaluate(weights).objective, self.certificate_.objective, rtol=1e-6, atol=0)
        )

    def _ascend(self, prepared: PreparedProblem, start: Array | None, max_epochs: int, *, whole: bool) -> Solution:
        """Fit by gradient ascent. `_stream` holds the seed and the number of rows so far."""
        goes_on = not whole and hasattr(self, "_stream")
        seed, n_rows = self._stream if goes_on else (int(check_random_state(self.random_state).randint(2**31)), 0)
        past = np.column_stack(list(self.history_.values())) if goes_on else np.empty((0, len(HISTORY)))
        rate = None if isinstance(self.learning_rate, str) else self.learning_rate
        schedule = Schedule(rate, self.decay, self.step_tol, max_epochs, None, n_rows + len(prepared.rows), len(past))
        schedule = replace(schedule, seed=seed) if self.solver == "sga" else schedule
        solution, history = fit_by_ascent(prepared, start, schedule, tol=self.tol, whole=whole)
        self._stream: tuple[int, int] = seed, schedule.n_rows
        self.history_ = dict(zip(HISTORY, np.vstack([past, history]).T.copy(), strict=True))
        return solution

    def _measure(self, prepared: PreparedProblem, weights: Array, most_work: float) -> Measured | None:
        """Work out the method, standard errors and degrees of freedom; None if they would take more work."""
        with np.errstate(all="ignore"):
            if prepared.l1_ratio:
                freedom = lasso_freedom(prepared.problem, prepared.l1_ratio, weights, most_work)
                return None if freedom is None else ("L1: no standard errors", None, freedom)
            if hessian_cost(prepared.problem) > most_work:
                return None
            spread, freedom = variances(prepared.problem, by_score(weights), prepared.centre)
        method = (
            POSTERIOR if prepared.problem.is_penalised else "Firth's estimate" if self.firth else MAXIMUM_LIKELIHOOD
        )
        return method, np.sqrt(prepared.C * spread), freedom

    def adopt(self, prepared: PreparedProblem, solution: Solution, measured: Measured | None) -> None:
        """Keep a solution as the fit.

        :meta private:
        """
        self.classes_ = prepared.labels.classes
        self.coef_, self.intercept_ = prepared.parameters(solution.weights)
        self.certificate_ = prepared.certificate(solution)
        self.n_iter_ = np.array([solution.certificate.n_iter])
        self._measured = measured

    def _widen(self, named: Array) -> None:
        """Take in the classes that have no weight."""
        self.classes_, present = named, np.isin(named, self.classes_)
        self.coef_, self.intercept_ = weightless.widened_parameters(self.coef_, self.intercept_, present)
        self._measured = self._measured and _widened(self._measured, present)

    def _adopt_constant(self, named: Array, present: Array) -> Self:
        """Become the model that always predicts one class.

        With all the weight in one class, the loss only tends to 0: there is no optimum.
        """
        check_settings(self)
        for name in ("history_", "_stream"):
            self.__dict__.pop(name, None)
        self.coef_, self.intercept_ = weightless.constant_parameters(present, self.n_features_in_)
        self.classes_ = named
        self._measured = _CONSTANT
        self.certificate_, self.n_iter_ = Certificate("separated", 0.0, 0.0, 0), np.array([0])
        return self

    def _fitted_state(self) -> State:
        measured = getattr(self, "_measured", _GIVEN)
        stream = getattr(self, "_stream", None)
        return {
            "classes": self.classes_,
            "weights": self.coef_,
            "intercepts": self.intercept_,
            "certificate": asdict(self.certificate_) if hasattr(self, "certificate_") else None,
            "uncertainty": measured and dict(zip(("method", "standard_errors", "freedom"), measured, strict=True)),
            "ascent": stream and {"seed": stream[0], "rows_seen": stream[1], **self.history_},
        }

    def _restore(self, fitted: Fields) -> None:
        self.classes_ = fitted.labels("classes")
        n_scores = len(self.classes_) if len(self.classes_) > 2 else 1
        width = self.n_features_in_
        self.coef_, self.intercept_ = fitted.array("weights", n_scores, width), fitted.array("intercepts", n_scores)
        if certificate := fitted.part("certificate"):
            self.certificate_ = certificate_from(certificate)
            self.n_iter_ = np.array([self.certificate_.n_iter])
        uncertainty = fitted.part("uncertainty")
        self._measured = uncertainty and (
            uncertainty.take("method", str),
            uncertainty.array("standard_errors", n_scores, "unknowns", optional=True),
            uncertainty.array("freedom", n_scores, "unknowns", optional=True),
        )
        if ascent := fitted.part("ascent"):
            self._stream = ascent.take("seed", int), ascent.take("rows_seen", int)
            self.history_ = {name: ascent.array(name, "epochs") for name in HISTORY}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _widened(measured: Measured, present: Array) -> Measured:
    if present.all():
        return measured
    method, errors, freedom = measured
    return (
        method,
        None if errors is None else weightless.widened(errors, present, np.nan),
        None if freedom is None else weightless.widened(freedom, present, 0.0),
    )
