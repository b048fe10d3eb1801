"""LDA, QDA and naive Bayes as one scikit-learn estimator."""

from __future__ import annotations

import warnings
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from rankone._core import inputs
from rankone._core.fit_warnings import CovarianceWarning
from rankone._core.index_order import check_order
from rankone._core.labels import Labels, encode_batch, encode_labels, given_classes
from rankone._core.matrix.threads import own_threads
from rankone._core.matrix.whitener import MAX_ORDER
from rankone._core.messages import list_of, plural
from rankone._core.state import Fields, State, Stateful
from rankone._core.types import Array
from rankone._distributed.arrays.lazily import Classifier, lazily
from rankone._distributed.arrays.survey import Survey, partitions_of, survey
from rankone._models.base.decisions import LogitClassifier, decision_of
from rankone._models.gaussian import state as gaussian_state
from rankone._models.gaussian.inputs import (
    TooFewRowsError,
    checked_covariances,
    checked_log_priors,
    checked_priors,
    finite_array,
)
from rankone._models.gaussian.moments import Moments, moments_of_part
from rankone._models.gaussian.solve import DivisorError, Gaussians, Hyperparameters, SingularError, estimate

KINDS = ["tied", "full", "diag"]


class GaussianClassifier(LogitClassifier, Classifier, Stateful, BaseEstimator):  # type: ignore[misc]
    """One Gaussian for each class, and Bayes' rule. No result depends on the columns' units.

    Parameters
    ----------
    covariance : "tied", "full" or "diag", default="tied"
        One matrix for all classes (LDA), one for each (QDA), or a diagonal one for each (naive Bayes).
    priors : array of shape (n_classes,), optional
        In the order of `classes_`; zeros are allowed. By default, each class's share of the weight.
    shrinkage : "auto" or float between 0 and 1, default="auto"
        Moves each covariance this far towards the diagonal matrix of the columns' overall variances.
        "auto" shrinks only a singular one, and `fit` warns that it did. At 0, a singular one is an error.
    unbiased : bool, default=False
        Divide by one row fewer for each class.
    class_weight : dict, "balanced" or None, default=None
        Multiplies the weight of each class's rows.

    Attributes
    ----------
    classes_, priors_, log_priors_ : ndarray of shape (n_classes,)
    means_ : ndarray of shape (n_classes, n_features)
    covariances_ : ndarray of shape (n_classes, n_features, n_features)
        After shrinkage. A column that is constant over all rows has the variance 1, and no effect.
    shrinkage_ : ndarray of shape (n_classes,)
    coef_, intercept_ : as in `LogisticRegression`, for a tied covariance

    Examples
    --------
    >>> from rankone import GaussianClassifier, datasets
    >>> X, y = datasets.make_gaussians(100, random_state=0)
    >>> GaussianClassifier("full").fit(X, y).means_.round(1)
    array([[-1.1, -0.9],
           [ 1. ,  1.1]])
    """

    _moments: Moments | None
    _gaussians: Gaussians | None
    _streams = True

    def __init__(
        self,
        covariance: str = "tied",
        *,
        priors: ArrayLike | None = None,
        shrinkage: float | str = "auto",
        unbiased: bool = False,
        class_weight: dict[Any, float] | str | None = None,
    ) -> None:
        self.covariance = covariance
        self.priors = priors
        self.shrinkage = shrinkage
        self.unbiased = unbiased
        self.class_weight = class_weight

    @classmethod
    def from_parameters(
        cls,
        means: ArrayLike,
        covariances: ArrayLike,
        priors: ArrayLike | None = None,
        *,
        log_priors: ArrayLike | None = None,
        covariance: str | None = None,
        classes: ArrayLike | None = None,
    ) -> Self:
        """Make a model with given parameters. Priors are equal by default; `log_priors` need not be normalised.

        `covariances` is one matrix for each class, or one for all. With `covariance="diag"` it is one
        row of variances for each class.
        """
        centres = finite_array("means", means)
        if centres.ndim != 2 or len(centres) < 2 or not centres.size:
            raise ValueError(f"means needs one row for each of at least two classes; got the shape {centres.shape}.")
        if covariance is not None:
            inputs.require_choice("covariance", covariance, KINDS)
        names = given_classes(classes, len(centres))
        width = centres.shape[1]
        kind, shapes = checked_covariances(covariances, covariance, names, width)
        model = cls(kind)
        model._gaussians = Gaussians(
            centres, checked_log_priors(priors, log_priors, len(names)), shapes, np.arange(width)
        )
        model.classes_ = names
        model.n_features_in_ = width
        model._moments = None
        return model

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit in closed form. A weight of k equals k copies of the row, and 0 equals no row."""
        check_order(X, y, sample_weight)
        with own_threads():
            if inputs.is_dask(X):
                parts = partitions_of(self, X, y, sample_weight, labelled=True)
                self._fit_survey(survey(self, parts, classifies=True, keep_weightless=True))
            else:
                rows, targets = inputs.training_data(self, X, y)
                weights = inputs.row_weights(sample_weight, len(rows))
                labels = encode_labels(targets, weights, self.class_weight, keep_weightless=True)
                self._adopt(labels.classes, self._checked_hyperparameters(labels), self._measure(rows, labels))
        if warning := self._repairs():
            warnings.warn(warning, stacklevel=2)
        return self

    def _fit_survey(self, found: Survey) -> None:
        hyperparameters = self._checked_hyperparameters(found)
        if self.covariance != "diag" and self.n_features_in_ > MAX_ORDER:
            raise ValueError(f"A Dask X may have at most {MAX_ORDER:,} columns, unless covariance='diag'.")
        moments = found.fitted.reduce(partial(moments_of_part, self.covariance, len(found.counts)))
        self._check_range(moments, found.sample.X, np.arange(len(found.sample.X)))
        self._adopt(found.classes, hyperparameters, moments)

    def _adopt(self, classes: Array, hyperparameters: Hyperparameters, moments: Moments) -> None:
        self._gaussians = self._estimate(classes, moments, hyperparameters)
        self.classes_ = classes
        self._moments = moments
        self._hyperparameters = hyperparameters

    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Add rows, with the result that `fit` gives on all of them. A new class may come at any time.

        `classes` lists ones to expect; until it has rows, a class has the prior 0. Covariances are
        factored at their next use, so a singular one at `shrinkage=0` is an error only then.
        """
        check_order(X, y, sample_weight)
        is_first = not hasattr(self, "_moments")
        if not is_first and (self._moments is None or self._moments.kind != self.covariance):
            raise ValueError("partial_fit adds to a fit on rows, with the same kind of covariance; call fit.")
        with own_threads():
            rows, targets = inputs.training_data(self, X, y, reset=is_first)
            weights = inputs.row_weights(sample_weight, len(rows), some_weight=is_first)
            labels = encode_batch(targets, weights, self.class_weight, [classes, None if is_first else self.classes_])
            hyperparameters = self._checked_hyperparameters(labels)
            moments = self._measure(rows, labels)
            if not is_first and self._moments is not None:
                moments += self._moments.among(np.searchsorted(labels.classes, self.classes_), len(labels.classes))
        self.classes_ = labels.classes
        self._moments = moments
        self._hyperparameters = hyperparameters
        self._gaussians = None
        return self

    @lazily
    def log_density(self, X: ArrayLike) -> Array:
        """Give the log of each class's density at each row, as (n_rows, n_classes)."""
        fit = self._fit()
        with own_threads():
            rows = inputs.new_data(self, X)
            constant = np.delete(np.arange(rows.shape[1]), fit.used)
            shared = ((rows[:, constant] - fit.means[0, constant]) ** 2 + np.log(2 * np.pi)).sum(axis=1) / 2
            return np.ascontiguousarray((fit.log_densities(rows) - shared).T)

    @lazily
    def score_samples(self, X: ArrayLike) -> Array:
        """Give log p(x), over all classes. It is low for a row unlike any of them."""
        return logsumexp(self.log_density(X) + self.log_priors_, axis=1)

    def sample(self, n_samples: int = 1, random_state: Any = None) -> tuple[Array, Array]:
        """Draw rows and their labels from the model."""
        fit = self._fit()
        count = inputs.require_count("n_samples", n_samples, minimum=0)
        random = random_state if isinstance(random_state, np.random.Generator) else check_random_state(random_state)
        codes = random.choice(len(fit.means), count, p=self.priors_)
        rows = fit.means[codes]
        noise = random.standard_normal((count, len(fit.used)))
        for code in np.unique(codes):
            rows[np.ix_(codes == code, fit.used)] += fit.covariance(code).colour(noise[codes == code])
        return rows, self.classes_[codes]

    @property
    def means_(self) -> Array:
        return self._fit().means

    @property
    def log_priors_(self) -> Array:
        return self._fit().log_priors

    @property
    def priors_(self) -> Array:
        return np.exp(self.log_priors_)

    @property
    def shrinkage_(self) -> Array:
        return np.array([self._fit().covariance(code).shrinkage for code in range(len(self.means_))])

    @property
    def covariances_(self) -> Array:
        fit = self._fit()
        return np.array([fit.matrix(code) for code in range(len(fit.means))])

    @property
    def coef_(self) -> Array:
        return self._linear_form()[0]

    @property
    def intercept_(self) -> Array:
        return self._linear_form()[1]

    def _linear_form(self) -> tuple[Array, Array]:
        if len((fit := self._fit()).covariances) > 1:
            raise AttributeError("coef_ and intercept_ exist only for a tied covariance.")
        weights, centre, intercepts = fit.linear_form()
        intercepts = intercepts - weights @ centre
        return (np.diff(weights, axis=0), np.diff(intercepts)) if len(weights) == 2 else (weights, intercepts)

    def _decision(self, rows: Array) -> Array:
        return decision_of(self._fit().logits(rows))

    def _fit(self) -> Gaussians:
        check_is_fitted(self, "classes_")
        if self._gaussians is None:
            assert self._moments is not None
            with own_threads():
                self._gaussians = self._estimate(self.classes_, self._moments, self._hyperparameters)
        return self._gaussians

    def _checked_hyperparameters(self, labels: Labels | Survey) -> Hyperparameters:
        inputs.require_choice("covariance", self.covariance, KINDS)
        inputs.require_flags(self, "unbiased")
        is_auto = isinstance(self.shrinkage, str) and self.shrinkage == "auto"
        if not is_auto:
            inputs.require_share("shrinkage", self.shrinkage, also="'auto' or ")
        named = np.asarray(labels.named)
        classes = np.asarray(labels.classes)
        priors = None
        has_weight = labels.counts > 0
        if self.priors is not None and np.size(self.priors) == has_weight.sum():
            # They may leave out the classes that have no weight.
            (priors := np.zeros(len(classes)))[has_weight] = checked_priors(self.priors, has_weight.sum())
        elif self.priors is not None:
            priors = checked_priors(self.priors, len(named))[np.isin(named, classes)]
        if priors is not None and len(classes) < len(named) and priors.any():
            priors = priors / priors.sum()
        return Hyperparameters(priors, None if is_auto else float(self.shrinkage), bool(self.unbiased))

    def _measure(self, X: Array, labels: Labels) -> Moments:
        if self.covariance != "diag" and min(X.shape) > MAX_ORDER:
            raise ValueError(
                f"X has {len(X):,} rows and {X.shape[1]:,} columns; one must be at most {MAX_ORDER:,}. "
                "Use covariance='diag'."
            )
        rows = np.flatnonzero(labels.weights)
        moments = Moments.of(self.covariance, len(labels.classes), X, labels.codes, labels.weights, rows)
        self._check_range(moments, X, rows)
        return moments

    def _check_range(self, moments: Moments, X: Array, rows: Array) -> None:
        variances = moments.column_variances() if len(rows) else np.ones(1)
        for column in np.flatnonzero(~((variances > 1e-305) & (variances < np.inf))).tolist():
            if (X[rows, column] != X[rows[0], column]).any():
                raise ValueError(
                    f"The variance of column {inputs.column_name(self, column)} is beyond float64's range. Rescale it."
                )

    def _estimate(
        self, classes: Array, moments: Moments, hyperparameters: Hyperparameters, variances: Array | None = None
    ) -> Gaussians:
        try:
            return estimate(moments, hyperparameters, variances)
        except SingularError as error:
            is_tied = moments.kind == "tied"
            whose = f"{'classes' if is_tied else 'class'} {_named(classes if is_tied else classes[[error.place]])}"
            if isinstance(error, DivisorError):
                raise TooFewRowsError(
                    f"unbiased=True needs a weight above 1 a class, and {whose} {'have' if is_tied else 'has'} less. "
                    "Weights count rows: scale them up, or use unbiased=False."
                ) from None
            count = moments.counts.sum() if is_tied else moments.counts[error.place]
            cause = (
                f"its rows ({count:g}) are too few for its {self.n_features_in_} columns, or some columns repeat others"
            )
            if error.columns is not None and len(error.columns) and count != 1:
                cause = f"nothing varies in {self._columns(error.columns)}"
            raise TooFewRowsError(
                f"The covariance of {whose} is singular: {cause}. "
                "Use shrinkage='auto' or above 0, drop columns, or add rows."
            ) from None

    def _columns(self, columns: Array) -> str:
        names = [inputs.column_name(self, column) for column in columns.tolist()]
        return f"{plural('column', len(names))} {list_of(names, 10, quoted=False)}"

    def _repairs(self) -> CovarianceWarning | None:
        """Say what `shrinkage="auto"` had to do, if anything."""
        constant = np.delete(np.arange(self.n_features_in_), self._fit().used)
        amounts = self.shrinkage_
        if self.covariance != "tied" and self._moments is not None:
            # A class with no rows has only a stand-in for a covariance.
            amounts = amounts * (self._moments.counts > 0)
        if self._hyperparameters.shrinkage is not None or not (len(constant) or amounts.any()):
            return None
        shrunk = [] if self.covariance == "tied" else self.classes_[amounts > 0].tolist()
        return CovarianceWarning(inputs.named_columns(self, constant), shrunk, amounts.max())

    def _fitted_state(self) -> State:
        return {
            "classes": self.classes_,
            "gaussians": self._gaussians and gaussian_state.of_gaussians(self._gaussians),
            "moments": self._moments and gaussian_state.of_moments(self._moments, self._hyperparameters),
        }

    def _restore(self, fitted: Fields) -> None:
        self.classes_ = fitted.labels("classes")
        self._moments = None
        if moments := fitted.part("moments"):
            self._moments, self._hyperparameters = gaussian_state.moments_from(moments, self.n_features_in_)
        gaussians = fitted.part("gaussians", optional=moments is not None)
        self._gaussians = gaussians and gaussian_state.gaussians_from(gaussians, self.n_features_in_)


def _named(classes: Array) -> str:
    return list_of(classes.tolist(), 10)
