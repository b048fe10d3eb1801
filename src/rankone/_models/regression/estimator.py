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
from rankone._core.index_order import check_order, order_checked
from rankone._core.matrix.base import BLOCK_CELLS
from rankone._core.matrix.dense import probe_stride, typical_row
from rankone._core.matrix.partitions import Part
from rankone._core.matrix.threads import blocks, own_threads
from rankone._core.matrix.whitener import MAX_ORDER
from rankone._core.state import Fields, State, Stateful
from rankone._core.types import Array
from rankone._distributed.arrays.lazily import Regressor, lazily
from rankone._distributed.arrays.survey import Survey, partitions_of, survey
from rankone._models.base.feature_maps import apply_basis, fit_basis, learns_from_rows, polynomial_origin
from rankone._models.base.summary import POSTERIOR, summary_table
from rankone._models.regression.solve import Block, Factor, negative_gradient, refined, summed_gradients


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

    _beta: Array
    _factor: Factor
    _streams = True

    def __init__(self, basis: Any = None, *, alpha: float = 0.0, fit_intercept: bool = True) -> None:
        self.basis = basis
        self.alpha = alpha
        self.fit_intercept = fit_intercept

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit from scratch. A weight of k equals k copies of the row, and 0 equals no row."""
        check_order(X, y, sample_weight)
        if inputs.is_dask(X):
            self._fit_survey(survey(self, partitions_of(self, X, y, sample_weight, labelled=True), classifies=False))
            return self
        rows, targets = inputs.training_data(self, X, y)
        targets = inputs.amounts(targets)
        weights = inputs.row_weights(sample_weight, len(rows))
        with own_threads():
            # A basis that learns from the rows sees only those with weight; the others need only a sample.
            kept = np.flatnonzero(weights)
            kept = kept if learns_from_rows(self.basis) or len(kept) < 2000 else kept[:: probe_stride(len(kept))]
            self._set_frame(*((rows, targets) if len(kept) == len(rows) else (rows[kept], targets[kept])))
            parts = self._blocks(rows, targets, weights)
            self._adopt(self._empty(self.alpha).with_blocks(parts))
            self._beta = refined(self._factor, self._beta, partial(negative_gradient, parts), is_small=len(parts) == 1)
        return self

    def _fit_survey(self, found: Survey) -> None:
        if learns_from_rows(self.basis):
            raise ValueError(
                f"The basis {self.basis!r} would be fitted to the rows, which Dask does not bring together. "
                "Give Radial its centres and spread, or fit a transformer on a sample and pass its transform."
            )
        self._set_frame(found.sample.X, inputs.amounts(found.sample.y))
        if len(self._centre) > MAX_ORDER:
            raise ValueError(f"On a Dask collection, a basis may have at most {MAX_ORDER:,} features.")

        def descents(beta: Array) -> Array:
            return found.fitted.reduce(partial(self._descents_of_part, beta), summed_gradients)

        self._adopt(
            self._empty(self.alpha).with_factors(found.fitted.reduce(self._factor_of_part, Factor.with_factors))
        )
        self._beta = refined(self._factor, self._beta, descents, is_small=found.fitted.n_rows <= self._block_rows())

    def _empty(self, alpha: float) -> Factor:
        return Factor.empty(len(self._centre) - 1, int(self.fit_intercept), float(alpha))

    def _factor_of_part(self, part: Part) -> Factor:
        return self._empty(0.0).with_blocks(self._blocks(part.X, inputs.amounts(part.y), part.weights))

    def _descents_of_part(self, beta: Array, part: Part) -> Array:
        return negative_gradient(self._blocks(part.X, inputs.amounts(part.y), part.weights), beta)

    def partial_fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Add rows to the fit, at O(m²) each for m features. The first call also fits the basis."""
        if not hasattr(self, "_factor"):
            with order_checked(X, y, sample_weight):
                return self.fit(X, y, sample_weight)
        if (self.alpha, self.fit_intercept) != (self._factor.alpha, self._factor.n_free):
            raise ValueError("alpha and fit_intercept cannot change between calls to partial_fit; call fit.")
        check_order(X, y, sample_weight)
        rows, targets = inputs.training_data(self, X, y, reset=False)
        weights = inputs.row_weights(sample_weight, len(rows), some_weight=False)
        if weights.any():
            with own_threads():
                self._adopt(self._factor.with_blocks(self._blocks(rows, inputs.amounts(targets), weights)))
        return self

    @lazily
    def predict(self, X: ArrayLike, return_std: bool = False) -> Array | tuple[Array, Array]:
        """Give the fitted function, and with `return_std` its standard error.

        That leaves out the noise of a new measurement: add `noise_variance_` to its square for that.
        It is infinite where the rows so far do not determine the function.
        """
        check_is_fitted(self, "_factor")
        rows = inputs.new_data(self, X)
        means = np.empty(len(rows))
        variances = np.empty(len(rows))
        # A factor that is not regular is decomposed for each block, so it gets only one.
        whole = return_std and not self._factor.is_regular()
        for block in blocks(len(rows), len(rows) if whole else self._block_rows()):
            design = self._design(rows[block])[:, :-1]
            means[block] = design @ self._beta + self._centre[-1]
            if return_std:
                variances[block] = self._factor.variances(design)
        if not return_std:
            return means
        with np.errstate(invalid="ignore"):
            return means, np.nan_to_num(np.sqrt(self.noise_variance_ * variances), nan=np.inf, posinf=np.inf)

    def summary(self, *, level: float = 0.95) -> Any:
        """Give a data frame of the coefficients, their standard errors, t intervals and degrees of freedom.

        With a ridge these are an approximation of the posterior. The error of a coefficient that the rows
        do not determine is infinite.
        """
        coef = self._coefficients()[1 - self._factor.n_free :]
        factor = self._factor
        units = np.eye(len(coef))
        # Each coefficient is linear in the solver's own.
        mapping = units.copy()
        mapping[0] -= self._centre[:-1]
        if self._origin is not None:
            mapping = np.column_stack([self.basis_._unshift(column, self._origin) for column in mapping.T])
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

    @property
    def coef_(self) -> Array:
        return self._coefficients()[1:]

    @property
    def intercept_(self) -> float:
        return float(self._coefficients()[0])

    @property
    def noise_variance_(self) -> float:
        check_is_fitted(self, "_factor")
        return self._factor.noise_variance(self._beta)

    def _coefficients(self) -> Array:
        """Give the intercept, then the weights of the basis as the caller gave it."""
        check_is_fitted(self, "_factor")
        if not self._factor.n_free:
            return np.r_[0.0, self._beta]
        coefficients = np.r_[self._beta[0] + self._centre[-1] - self._centre[:-1] @ self._beta, self._beta[1:]]
        return coefficients if self._origin is None else self.basis_._unshift(coefficients, self._origin)

    def _set_frame(self, rows: Array, targets: Array) -> None:
        """Fit the basis, and choose the point that features and targets are measured from."""
        inputs.require_number("alpha", self.alpha, minimum=0, inclusive=True)
        inputs.require_flags(self, "fit_intercept")
        self.basis_ = fit_basis(self.basis, rows)
        self._origin = polynomial_origin(self.basis_, rows, shift_free=self.fit_intercept and not self.alpha)
        some = slice(None, None, probe_stride(len(rows)))
        centre = typical_row(np.column_stack([apply_basis(self.basis_, rows[some], self._origin), targets[some]]))
        self._centre = np.r_[0.0, centre] if self.fit_intercept else np.zeros(len(centre))

    def _design(self, rows: Array, targets: Array | float = 0.0) -> Array:
        """Give rows as the solver takes them: the intercept's 1, the centred features, the centred target."""
        features = apply_basis(self.basis_, rows, self._origin)
        data = np.empty((len(rows), features.shape[1] + bool(self.fit_intercept) + 1), order="F")
        if data.shape[1] != len(self._centre):
            raise ValueError(
                f"The basis gave {features.shape[1]} features, which is not the number it was fitted with."
            )
        data[:, 0], data[:, -1 - features.shape[1] : -1], data[:, -1] = 1.0, features, targets
        data -= self._centre
        return data

    def _block_rows(self) -> int:
        return max(2 * len(self._centre), BLOCK_CELLS // (2 * len(self._centre)))

    def _slices(self, n_rows: int) -> list[slice]:
        return blocks(n_rows, self._block_rows())

    def _blocks(self, rows: Array, targets: Array, weights: Array) -> list[Block]:
        def make(block: slice) -> tuple[Array, Array]:
            kept = block if weights[block].all() else block.start + np.flatnonzero(weights[block])
            return self._design(rows[kept], targets[kept]), weights[kept]

        return [partial(make, block) for block in self._slices(len(rows)) if weights[block].any()]

    def _adopt(self, factor: Factor) -> None:
        self._factor, (self._beta, undetermined) = factor, factor.solve()
        self.rank_ = len(self._beta)
        if not len(undetermined):
            return
        self.rank_ = factor.n_free + len(factor.spectrum()[0].values)
        at_fault = (inputs.named_columns(self, undetermined), []) if self.basis is None else ([], undetermined.tolist())
        warnings.warn(RankWarning(self.rank_, len(self._beta), *at_fault), stacklevel=3)

    def _fitted_state(self) -> State:
        return {
            "basis": self.basis_,
            "basis_origin": self._origin,
            "centre": self._centre,
            "centred_weights": self._beta,
            "rank": self.rank_,
            "triangular_factor": self._factor.upper,
            "n_unpenalised": self._factor.n_free,
            "ridge": self._factor.alpha,
            "ridge_is_in_factor": self._factor.folded,
            "total_weight": self._factor.total_weight,
        }

    def _restore(self, fitted: Fields) -> None:
        self.basis_, self.rank_ = fitted.take("basis"), fitted.take("rank", int)
        self._origin = fitted.array("basis_origin", self.n_features_in_, optional=True)
        self._beta = fitted.array("centred_weights", "unknowns")
        self._centre = fitted.array("centre", len(self._beta) + 1)
        self._factor = Factor(
            fitted.array("triangular_factor", "rows", len(self._centre)),
            fitted.take("n_unpenalised", int),
            fitted.take("ridge", float),
            fitted.take("ridge_is_in_factor", bool),
            fitted.take("total_weight", float),
        )

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_factor")
