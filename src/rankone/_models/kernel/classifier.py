"""Kernel logistic and softmax regression as a scikit-learn estimator."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from rankone._core import inputs, row_losses
from rankone._core.graph_rows import GraphRows, Scores
from rankone._core.index_order import order_checked
from rankone._core.labels import class_factors, distinct_labels
from rankone._core.matrix.design import design_matrix
from rankone._core.matrix.partitions import Part
from rankone._core.matrix.threads import own_threads
from rankone._core.matrix.whitener import MAX_ORDER, Whitener
from rankone._core.state import Fields, State
from rankone._core.types import Array, Stored
from rankone._distributed.arrays.lazily import Classifier, lazily
from rankone._distributed.arrays.survey import Survey, partitions_of, survey
from rankone._models.base.decisions import LogitClassifier, logits_behind
from rankone._models.base.solution import Certificate
from rankone._models.kernel.estimator import KernelModel, thinned
from rankone._models.logistic.estimator import LogisticRegression
from rankone._models.logistic.setup import check_settings, prepare_survey
from rankone._models.logistic.solve.hessian_norms import whitened_rows
from rankone._models.logistic.solve.problem import Problem
from rankone.kernels._factor import by_blocks
from rankone.kernels._graph import kernel_sums


class KernelLogisticRegression(LogitClassifier, Classifier, KernelModel):
    """Logistic or softmax regression whose logits are curved functions f, with a proof of optimality.

    Minimises `C * sum(weight * log_loss) + ||f||^2 / 2` in the kernel's norm. The intercept is free.

    Parameters
    ----------
    C : float, default=1.0
    kernel : "rbf", "laplace", "additive", "poly", "linear", "delta", a `rankone.kernels.Kernel`, or a function of X, Z
    gamma : float, "scale" or "auto", default="scale"
        "scale" suits the variance of X's cells, and "auto" takes that as 1.
    degree, coef0 : for "poly"
    n_landmarks : int or "auto", default="auto"
        The most rows that f is built on. "auto" takes all of up to 3,000 rows, and beyond that up to 1,000 at random.
        It takes fewer if (classes − 1) × rows is over 10,000.
    class_weight : dict, "balanced" or None, default=None
    tol, max_iter : as for `LogisticRegression`

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    certificate_ : Certificate
    kernel_ : Kernel
    landmarks_ : the rows that f is built on
    is_exact_ : bool
        False if those are only some of the rows. The fit is then the optimum among the functions that they span.
    dual_coef_, intercept_
        The decision is `kernel_(X, landmarks_) @ dual_coef_.T + intercept_`.

    Examples
    --------
    >>> from rankone import KernelLogisticRegression, datasets
    >>> X, y = datasets.make_gaussians(100, random_state=0)
    >>> KernelLogisticRegression(10, kernel="laplace").fit(X, y).predict_proba([[1, 1]]).round(2)
    array([[0.07, 0.93]])
    """

    def __init__(
        self,
        C: float = 1.0,
        *,
        kernel: Any = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 1.0,
        n_landmarks: int | str = "auto",
        class_weight: dict[Any, float] | str | None = None,
        tol: float = 1e-8,
        max_iter: int | None = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.n_landmarks = n_landmarks
        self.class_weight = class_weight
        self.tol = tol
        self.max_iter = max_iter

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit and certify. A weight of k equals k copies of the row, and 0 equals no row."""
        with order_checked(X, y, sample_weight), own_threads():
            if inputs.is_dask(X):
                found = survey(self, partitions_of(self, X, y, sample_weight, labelled=True), classifies=True)
                mapped = self.start_survey(found)
                self.linear_.solve_prepared(prepare_survey(self.linear_, mapped, mapped.fitted))
                return self.adopt_survey(found)
            rows, targets = inputs.training_data(self, X, y)
            weights = inputs.row_weights(sample_weight, len(targets))
            classes, codes = distinct_labels(targets)
            linear = self.linear_model()
            factor = self.factor_for(rows, weights, len(classes) - 1)
            self.linear_ = linear.fit(factor(rows), targets, weights)
            self.factor_ = factor
        costs = weights * class_factors(self.class_weight, classes, np.bincount(codes, weights))[codes]
        return self._adopt(thinned(Part(0, 0, rows, None, costs)[np.flatnonzero(costs)]))

    @lazily
    def decision_std(self, X: ArrayLike) -> Array:
        """Give the standard error of `decision_function`, by Laplace's approximation of the posterior.

        It rises to the prior's, √(C·k(x, x)), away from the training rows. Past 10,000 of those, a sample gives the
        curvature. The logits of more than two classes are measured from their mean.
        """
        check_is_fitted(self)
        basis = row_losses.contrasts(len(self.classes_))
        whitener = self._whitener

        def variances(rows: Stored) -> Array:
            features = self.factor_(rows)
            whitened = basis @ whitened_rows(np.column_stack([features, np.ones(len(features))]), whitener)
            unspanned = self.factor_.unspanned(rows, features)
            return np.vecdot(whitened, whitened) + unspanned[:, None] * np.vecdot(basis, basis)

        with own_threads():
            errors = np.sqrt(self.C * by_blocks(variances, inputs.new_data(self, X), len(basis) * len(whitener.matrix)))
        return errors[:, 1] if len(basis) == 2 else errors

    @property
    def certificate_(self) -> Certificate:
        return self.linear_.certificate_  # type: ignore[no-any-return]

    @property
    def n_iter_(self) -> Array:
        return self.linear_.n_iter_

    @cached_property
    def _whitener(self) -> Whitener:
        """The inverse factor of the Hessian, which only `decision_std` needs."""
        rows, weights = self._curvature_sample
        n_classes = len(self.classes_)
        width = len(self.factor_)
        order = (n_classes - 1) * (width + 1)
        if order > MAX_ORDER:
            raise ValueError(f"The Hessian has the order {order:,}; the limit is {MAX_ORDER:,}. Lower n_landmarks.")
        matrix = design_matrix(self.factor_(rows), ones=True)
        penalty = np.r_[np.ones(width), 0.0]
        problem = Problem(matrix, np.zeros(len(weights), dtype=int), self.C * weights, penalty, n_classes, True)
        return problem.whitener(row_losses.softmax(logits_behind(self.decision_for(rows))))

    def linear_model(self) -> LogisticRegression:
        inputs.require_number("C", self.C, minimum=0, inclusive=False)
        model = LogisticRegression(self.C, class_weight=self.class_weight, tol=self.tol, max_iter=self.max_iter)
        check_settings(model)
        return model

    def adopt_survey(self, found: Survey) -> Self:
        """Finish a fit to a Dask collection, once its linear model is fitted.

        :meta private:
        """
        parts = found.fitted
        return self._adopt(parts.fetch(np.arange(parts.n_rows)) if self.is_exact_ else thinned(found.sample))

    def _adopt(self, sample: Part) -> Self:
        """Finish a fit. Keep the `sample` of rows from which `decision_std` gets the curvature."""
        self.classes_ = self.linear_.classes_
        self._curvature_sample = sample.X, sample.weights
        self.__dict__.pop("_whitener", None)
        return self

    def decision_for(self, rows: Array) -> Array:
        decision = self.factor_.values(rows, self.dual_coef_.T) + self.intercept_
        return decision[:, 0] if decision.shape[1] == 1 else decision

    def to_graph(self, rows: GraphRows) -> Scores:
        """Write the model into an ONNX graph.

        :meta private:
        """
        sums = kernel_sums(self.factor_.kernel, rows, self.factor_.landmarks, self.dual_coef_.T)
        return Scores(sums + self.intercept_)

    def _fitted_state(self) -> State:
        rows, weights = self._curvature_sample
        return super()._fitted_state() | {"classes": self.classes_, "sample": rows, "sample_weights": weights}

    def _restore(self, fitted: Fields) -> None:
        super()._restore(fitted)
        self.classes_ = fitted.labels("classes")
        rows = fitted.take("sample")
        self._curvature_sample = rows, fitted.array("sample_weights", rows.shape[0])
