"""Kernel ridge regression as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from rankone._core import inputs
from rankone._core.graph_rows import GraphRows, Scores
from rankone._core.index_order import order_checked
from rankone._core.matrix.threads import own_threads
from rankone._core.types import Array, Stored
from rankone._distributed.arrays.lazily import Regressor, lazily
from rankone._distributed.arrays.survey import partitions_of, survey
from rankone._models.base.solution import Certificate
from rankone._models.kernel.estimator import KernelModel
from rankone._models.regression.estimator import BasisRegression
from rankone.kernels._factor import by_blocks
from rankone.kernels._graph import kernel_sums


class KernelRegression(Regressor, KernelModel):
    """Kernel ridge regression, with the variance of its predictions as a Gaussian process gives it.

    Minimises `sum(weight * residual^2) + alpha * ||f||^2` in the kernel's norm. The intercept is free.

    Parameters
    ----------
    alpha : float, default=1.0
        The penalty, above 0.
    kernel : "rbf", "laplace", "additive", "poly", "linear", "delta", a `rankone.kernels.Kernel`, or a function of X, Z
    gamma : float, "scale" or "auto", default="scale"
        "scale" suits the variance of X's cells, and "auto" takes that as 1.
    degree, coef0 : for "poly"
    n_landmarks : int or "auto", default="auto"
        The most rows that f is built on. "auto" takes all of up to 3,000 rows, and beyond that up to 1,000 at random.

    Attributes
    ----------
    certificate_ : Certificate
    noise_variance_ : float
        Estimated from the residuals.
    kernel_ : Kernel
    landmarks_ : the rows that f is built on
    is_exact_ : bool
        False if those are only some of the rows. The fit is then the optimum among the functions that they span.
    dual_coef_, intercept_
        The prediction is `kernel_(X, landmarks_) @ dual_coef_ + intercept_`.

    Examples
    --------
    >>> from rankone import KernelRegression, datasets
    >>> X, y = datasets.make_wave(random_state=0)
    >>> mean, std = KernelRegression(0.1, gamma=10).fit(X, y).predict([[0.25]], return_std=True)
    >>> mean.round(1), std.round(2)
    (array([1.]), array([0.06]))
    """

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        kernel: Any = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 1.0,
        n_landmarks: int | str = "auto",
    ) -> None:
        self.alpha = alpha
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.n_landmarks = n_landmarks

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit and certify. A weight of k equals k copies of the row, and 0 equals no row."""
        with order_checked(X, y, sample_weight), own_threads():
            if inputs.is_dask(X):
                found = survey(self, partitions_of(self, X, y, sample_weight, labelled=True), classifies=False)
                mapped = self.start_survey(found)
                self.linear_.fit_survey(mapped)
                return self
            rows, targets = inputs.training_data(self, X, y)
            targets = inputs.amounts(targets)
            weights = inputs.row_weights(sample_weight, len(targets))
            linear = self.linear_model()
            factor = self.factor_for(rows, weights, 1)
            self.linear_ = linear.fit(factor(rows), targets, weights)
            self.factor_ = factor
        return self

    @lazily
    def predict(self, X: ArrayLike, return_std: bool = False) -> Array | tuple[Array, Array]:
        """Give the fitted function, and with `return_std` its standard error, which rises away from the training rows.

        That leaves out the noise of a new measurement: add `noise_variance_` to its square for that.
        """
        check_is_fitted(self)
        rows = inputs.new_data(self, X)
        factor = self.factor_

        def variances(block_rows: Stored) -> Array:
            features = factor(block_rows)
            inside = self.linear_.factor_.variances(self.linear_.frame_.design(features)[:, :-1])
            return inside + factor.unspanned(block_rows, features) / self.linear_.alpha

        with own_threads():
            means = factor.values(rows, self.dual_coef_) + self.intercept_
            if not return_std:
                return means
            # Each block decomposes the triangular factor afresh, so they are large.
            return means, np.sqrt(self.noise_variance_ * by_blocks(variances, rows, len(factor) // 20 + 1))

    def to_graph(self, rows: GraphRows) -> Scores:
        """Write the model into an ONNX graph.

        :meta private:
        """
        sums = kernel_sums(self.factor_.kernel, rows, self.factor_.landmarks, self.dual_coef_[:, None])
        return Scores(sums + self.intercept_)

    @property
    def noise_variance_(self) -> float:
        return float(self.linear_.noise_variance_)

    @property
    def certificate_(self) -> Certificate:
        return self.linear_.certify()  # type: ignore[no-any-return]

    def linear_model(self) -> BasisRegression:
        inputs.require_number("alpha", self.alpha, minimum=0, inclusive=False)
        return BasisRegression(alpha=self.alpha)
