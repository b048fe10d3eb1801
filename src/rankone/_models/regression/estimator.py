"""Least squares and ridge on a basis, as a scikit-learn estimator."""

from __future__ import annotations

import warnings
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from rankone._core import inputs
from rankone._core.fit_warnings import RankWarning
from rankone._core.graph_rows import GraphRows, Scores
from rankone._core.index_order import check_order, order_checked
from rankone._core.matrix.dense import probe_stride
from rankone._core.matrix.threads import blocks, own_threads
from rankone._core.matrix.whitener import MAX_ORDER
from rankone._core.state import Fields, State, Stateful
from rankone._core.types import Array
from rankone._distributed.arrays.lazily import Regressor, lazily
from rankone._distributed.arrays.survey import Survey, partitions_of, survey
from rankone._models.base.feature_maps import learns_from_rows
from rankone._models.base.solution import Certificate
from rankone._models.base.summary import POSTERIOR, summary_table
from rankone._models.regression.frame import Frame
from rankone._models.regression.graph import means_graph
from rankone._models.regression.solve import Factor, negative_gradient, refined, summed_gradients


class BasisRegression(Regressor, Stateful, BaseEstimator):  # type: ignore[misc]
    """A linear model in the features that a basis makes, with the variance of its predictions.

    Minimises `sum(weight * residual^2) + alpha * ||coef||^2`, by QR with iterative refinement.

    Parameters
    ----------
    basis : transformer, function or None, default=None
        Maps X, as an array, to the features, as `rankone.basis.Polynomial` and `Radial` do. None uses the columns.
    alpha : float, default=0.0
        The ridge penalty. The intercept is free.
    fit_intercept : bool, default=True

    Attributes
    ----------
    coef_ : ndarray of shape (n_basis_functions,)
    intercept_ : float
    basis_ : the fitted basis
    rank_ : int
        The rank of the design, with its intercept. If it is short, the fit warns, and gives the
        shortest of the many solutions, with every feature scaled to unit length.
    noise_variance_ : float
        Estimated from the residuals; infinite while they have no degrees of freedom.

    Examples
    --------
    >>> from rankone import BasisRegression, basis
    >>> parabola = BasisRegression(basis.Polynomial(2)).fit([[0], [1], [2], [3]], [1, 2, 5, 10])
    >>> parabola.predict([[4]]).round(6)
    array([17.])
    """

    frame_: Frame
    beta_: Array
    factor_: Factor
    streams_rows = True

    def __init__(self, basis: Any = None, *, alpha: float = 0.0, fit_intercept: bool = True) -> None:
        self.basis = basis
        self.alpha = alpha
        self.fit_intercept = fit_intercept

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit from scratch. A weight of k equals k copies of the row, and 0 equals no row."""
        check_order(X, y, sample_weight)
        if inputs.is_dask(X):
            self.fit_survey(survey(self, partitions_of(self, X, y, sample_weight, labelled=True), classifies=False))
            return self
        rows, targets = inputs.training_data(self, X, y)
        targets = inputs.amounts(targets)
        weights = inputs.row_weights(sample_weight, len(rows))
        with own_threads():
            # A basis that learns from the rows sees only those with weight; the others need only a sample.
            kept = np.flatnonzero(weights)
            kept = kept if learns_from_rows(self.basis) or len(kept) < 2000 else kept[:: probe_stride(len(kept))]
            seen = slice(None) if len(kept) == len(rows) else kept
            self.frame_ = Frame.of(self, rows[seen], targets[seen])
            parts = self.frame_.design_blocks(rows, targets, weights)
            self._adopt(self.frame_.empty_factor(self.alpha).with_blocks(parts))
            self.beta_ = refined(self.factor_, self.beta_, partial(negative_gradient, parts), is_small=len(parts) == 1)
        return self

    def fit_survey(self, found: Survey) -> None:
        """Fit to a Dask collection that has been surveyed.

        :meta private:
        """
        if learns_from_rows(self.basis):
            raise ValueError(
                f"The basis {self.basis!r} would be fitted to the rows, which Dask does not bring together. "
                "Give Radial its centres and spread, or fit a transformer on a sample and pass its transform."
            )
        self.frame_ = Frame.of(self, found.sample.X, inputs.amounts(found.sample.y))
        if len(self.frame_.centre) > MAX_ORDER:
            raise ValueError(f"On a Dask collection, a basis may have at most {MAX_ORDER:,} features.")

        def descents(beta: Array) -> Array:
            return found.fitted.reduce(partial(self.frame_.descent_of_part, beta), summed_gradients)

        self._adopt(
            self.frame_.empty_factor(self.alpha).with_factors(
                found.fitted.reduce(self.frame_.factor_of_part, Factor.with_factors)
            )
        )
        self.beta_ = refined(self.factor_, self.beta_, descents, is_small=found.fitted.n_rows <= self.frame_.block_rows)

    def partial_fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Add rows to the fit, at O(m²) each for m features. The first call also fits the basis."""
        if not hasattr(self, "factor_"):
            with order_checked(X, y, sample_weight):
                return self.fit(X, y, sample_weight)
        if (self.alpha, self.fit_intercept) != (self.factor_.alpha, self.factor_.n_free):
            raise ValueError("alpha and fit_intercept cannot change between calls to partial_fit; call fit.")
        check_order(X, y, sample_weight)
        rows, targets = inputs.training_data(self, X, y, reset=False)
        weights = inputs.row_weights(sample_weight, len(rows), some_weight=False)
        if weights.any():
            with own_threads():
                self._adopt(self.factor_.with_blocks(self.frame_.design_blocks(rows, inputs.amounts(targets), weights)))
        return self

    @lazily
    def predict(self, X: ArrayLike, return_std: bool = False) -> Array | tuple[Array, Array]:
        """Give the fitted function, and with `return_std` its standard error.

        That leaves out the noise of a new measurement: add `noise_variance_` to its square for that.
        It is infinite where the rows so far do not determine the function.
        """
        check_is_fitted(self, "factor_")
        rows = inputs.new_data(self, X)
        means = np.empty(len(rows))
        variances = np.empty(len(rows))
        # A factor that is not regular is decomposed for each block, so it gets only one.
        whole = return_std and not self.factor_.is_regular()
        for block in blocks(len(rows), len(rows) if whole else self.frame_.block_rows):
            design = self.frame_.design(rows[block])[:, :-1]
            means[block] = design @ self.beta_ + self.frame_.level
            if return_std:
                variances[block] = self.factor_.variances(design)
        if not return_std:
            return means
        with np.errstate(invalid="ignore"):
            return means, np.nan_to_num(np.sqrt(self.noise_variance_ * variances), nan=np.inf, posinf=np.inf)

    def to_graph(self, rows: GraphRows) -> Scores:
        """Write the model into an ONNX graph.

        :meta private:
        """
        return Scores(means_graph(self.frame_, self.beta_, rows))

    def summary(self, *, level: float = 0.95) -> Any:
        """Give a data frame of the coefficients, their standard errors, t intervals and degrees of freedom.

        With a ridge these are an approximation of the posterior. The error of a coefficient that the rows
        do not determine is infinite.
        """
        coef = self._coefficients()[1 - self.factor_.n_free :]
        factor = self.factor_
        units = np.eye(len(coef))
        # Each coefficient is linear in the solver's own.
        mapping = units.copy()
        mapping[0] -= self.frame_.centre[:-1]
        if self.frame_.origin is not None:
            mapping = np.column_stack([self.basis_.unshift(column, self.frame_.origin) for column in mapping.T])
        with np.errstate(invalid="ignore"):
            errors = np.nan_to_num(np.sqrt(self.noise_variance_ * factor.variances(mapping)), nan=np.inf, posinf=np.inf)
        return summary_table(
            POSTERIOR if factor.alpha else "least squares",
            ["intercept"] * factor.n_free + self._feature_names(len(coef) - factor.n_free),
            coef[None],
            errors[None],
            factor.parameter_shares()[None],
            level=level,
            residual_freedom=factor.total_weight - factor.effective_parameters(),
        )

    def _feature_names(self, count: int) -> list[str]:
        columns = inputs.feature_names(self)
        if hasattr(self.basis_, "get_feature_names_out"):
            return list(self.basis_.get_feature_names_out(columns))
        return columns if self.basis_ is None else [f"basis{j}" for j in range(count)]

    def certify(self) -> Certificate:
        """Prove how near the optimum a penalised fit is.

        :meta private:
        """
        return self.factor_.certificate(self.beta_)

    @property
    def basis_(self) -> Any:
        return self.frame_.basis

    @property
    def coef_(self) -> Array:
        return self._coefficients()[1:]

    @property
    def intercept_(self) -> float:
        return float(self._coefficients()[0])

    @property
    def noise_variance_(self) -> float:
        check_is_fitted(self, "factor_")
        return self.factor_.noise_variance(self.beta_)

    def _coefficients(self) -> Array:
        """Give the intercept, then the weights of the basis as the caller gave it."""
        check_is_fitted(self, "factor_")
        if not self.factor_.n_free:
            return np.r_[0.0, self.beta_]
        coefficients = np.r_[self.beta_[0] + self.frame_.level - self.frame_.centre[:-1] @ self.beta_, self.beta_[1:]]
        return coefficients if self.frame_.origin is None else self.basis_.unshift(coefficients, self.frame_.origin)

    def _adopt(self, factor: Factor) -> None:
        self.factor_ = factor
        self.beta_, undetermined = factor.solve()
        self.rank_ = len(self.beta_)
        if not len(undetermined):
            return
        self.rank_ = factor.n_free + len(factor.spectrum()[0].values)
        at_fault = (inputs.named_columns(self, undetermined), []) if self.basis is None else ([], undetermined.tolist())
        warnings.warn(RankWarning(self.rank_, len(self.beta_), *at_fault), stacklevel=3)

    def _fitted_state(self) -> State:
        return {
            "basis": self.basis_,
            "basis_origin": self.frame_.origin,
            "centre": self.frame_.centre,
            "centred_weights": self.beta_,
            "rank": self.rank_,
            "triangular_factor": self.factor_.upper,
            "n_unpenalised": self.factor_.n_free,
            "ridge": self.factor_.alpha,
            "ridge_is_in_factor": self.factor_.folded,
            "total_weight": self.factor_.total_weight,
        }

    def _restore(self, fitted: Fields) -> None:
        basis = fitted.take("basis")
        self.rank_ = fitted.take("rank", int)
        origin = fitted.array("basis_origin", self.n_features_in_, optional=True)
        self.beta_ = fitted.array("centred_weights", "unknowns")
        centre = fitted.array("centre", len(self.beta_) + 1)
        self.factor_ = Factor(
            fitted.array("triangular_factor", "rows", len(centre)),
            fitted.take("n_unpenalised", int),
            fitted.take("ridge", float),
            fitted.take("ridge_is_in_factor", bool),
            fitted.take("total_weight", float),
        )
        self.frame_ = Frame(basis, origin, centre, bool(self.factor_.n_free))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "factor_")
