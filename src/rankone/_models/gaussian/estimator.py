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
from rankone._core.graph_rows import GraphRows, Scores, as_decision
from rankone._core.index_order import check_order
from rankone._core.labels import encode_batch, encode_labels, given_classes
from rankone._core.matrix.threads import own_threads
from rankone._core.matrix.whitener import MAX_ORDER
from rankone._core.state import Fields, State, Stateful
from rankone._core.types import Array
from rankone._distributed.arrays.lazily import Classifier, lazily
from rankone._distributed.arrays.survey import Survey, partitions_of, survey
from rankone._models.base.decisions import LogitClassifier, decision_of
from rankone._models.gaussian import state as gaussian_state
from rankone._models.gaussian.graph import logits_graph
from rankone._models.gaussian.inputs import (
    checked_covariances,
    checked_log_priors,
    finite_array,
)
from rankone._models.gaussian.moments import Moments, moments_of_part
from rankone._models.gaussian.setup import COVARIANCES, check_range, checked_hyperparameters, estimated, measured
from rankone._models.gaussian.solve import Gaussians, Hyperparameters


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

    moments_: Moments | None
    _gaussians: Gaussians | None
    streams_rows = True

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
            inputs.require_choice("covariance", covariance, COVARIANCES)
        names = given_classes(classes, len(centres))
        width = centres.shape[1]
        kind, class_covariances = checked_covariances(covariances, covariance, names, width)
        model = cls(kind)
        model._gaussians = Gaussians(
            centres, checked_log_priors(priors, log_priors, len(names)), class_covariances, np.arange(width)
        )
        model.classes_ = names
        model.n_features_in_ = width
        model.moments_ = None
        return model

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit in closed form. A weight of k equals k copies of the row, and 0 equals no row."""
        check_order(X, y, sample_weight)
        with own_threads():
            if inputs.is_dask(X):
                parts = partitions_of(self, X, y, sample_weight, labelled=True)
                self.fit_survey(survey(self, parts, classifies=True, keep_weightless=True))
            else:
                rows, targets = inputs.training_data(self, X, y)
                weights = inputs.row_weights(sample_weight, len(rows))
                labels = encode_labels(targets, weights, self.class_weight, keep_weightless=True)
                self._adopt(labels.classes, checked_hyperparameters(self, labels), measured(self, rows, labels))
        if warning := self._repairs():
            warnings.warn(warning, stacklevel=2)
        return self

    def fit_survey(self, found: Survey) -> None:
        """Fit to a Dask collection that has been surveyed.

        :meta private:
        """
        hyperparameters = checked_hyperparameters(self, found)
        if self.covariance != "diag" and self.n_features_in_ > MAX_ORDER:
            raise ValueError(f"A Dask X may have at most {MAX_ORDER:,} columns, unless covariance='diag'.")
        moments = found.fitted.reduce(partial(moments_of_part, self.covariance, len(found.counts)))
        check_range(self, moments, found.sample.X, np.arange(len(found.sample.X)))
        self._adopt(found.classes, hyperparameters, moments)

    def _adopt(self, classes: Array, hyperparameters: Hyperparameters, moments: Moments) -> None:
        """Estimate the Gaussians from the moments, and keep them as the fit."""
        self._gaussians = estimated(self, classes, moments, hyperparameters)
        self.classes_ = classes
        self.moments_ = moments
        self.hyperparameters_ = hyperparameters

    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Add rows, with the result that `fit` gives on all of them. A new class may come at any time.

        `classes` lists ones to expect; until it has rows, a class has the prior 0. Covariances are
        factored at their next use, so a singular one at `shrinkage=0` is an error only then.
        """
        check_order(X, y, sample_weight)
        is_first = not hasattr(self, "moments_")
        if not is_first and (self.moments_ is None or self.moments_.kind != self.covariance):
            raise ValueError("partial_fit adds to a fit on rows, with the same kind of covariance; call fit.")
        with own_threads():
            rows, targets = inputs.training_data(self, X, y, reset=is_first)
            weights = inputs.row_weights(sample_weight, len(rows), some_weight=is_first)
            labels = encode_batch(targets, weights, self.class_weight, [classes, None if is_first else self.classes_])
            hyperparameters = checked_hyperparameters(self, labels)
            moments = measured(self, rows, labels)
            if not is_first and self.moments_ is not None:
                moments += self.moments_.among(np.searchsorted(labels.classes, self.classes_), len(labels.classes))
        self.classes_ = labels.classes
        self.moments_ = moments
        self.hyperparameters_ = hyperparameters
        self._gaussians = None
        return self

    @lazily
    def log_density(self, X: ArrayLike) -> Array:
        """Give the log of each class's density at each row, as (n_rows, n_classes)."""
        fit = self.gaussians_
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
        fit = self.gaussians_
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
        return self.gaussians_.means

    @property
    def log_priors_(self) -> Array:
        return self.gaussians_.log_priors

    @property
    def priors_(self) -> Array:
        return np.exp(self.log_priors_)

    @property
    def shrinkage_(self) -> Array:
        return np.array([self.gaussians_.covariance(code).shrinkage for code in range(len(self.means_))])

    @property
    def covariances_(self) -> Array:
        fit = self.gaussians_
        return np.array([fit.matrix(code) for code in range(len(fit.means))])

    @property
    def coef_(self) -> Array:
        return self._linear_form()[0]

    @property
    def intercept_(self) -> Array:
        return self._linear_form()[1]

    def _linear_form(self) -> tuple[Array, Array]:
        """Give `coef_` and `intercept_`. Two classes have one row, that of the second against the first."""
        fit = self.gaussians_
        if len(fit.covariances) > 1:
            raise AttributeError("coef_ and intercept_ exist only for a tied covariance.")
        weights, centre, intercepts = fit.linear_form()
        intercepts = intercepts - weights @ centre
        return (np.diff(weights, axis=0), np.diff(intercepts)) if len(weights) == 2 else (weights, intercepts)

    def decision_for(self, rows: Array) -> Array:
        return decision_of(self.gaussians_.logits(rows))

    def to_graph(self, rows: GraphRows) -> Scores:
        """Write the model into an ONNX graph.

        :meta private:
        """
        return Scores(as_decision(logits_graph(self.gaussians_, rows), len(self.classes_)))

    @property
    def gaussians_(self) -> Gaussians:
        check_is_fitted(self, "classes_")
        if self._gaussians is None:
            assert self.moments_ is not None
            with own_threads():
                self._gaussians = estimated(self, self.classes_, self.moments_, self.hyperparameters_)
        return self._gaussians

    def _repairs(self) -> CovarianceWarning | None:
        """Say what `shrinkage="auto"` had to do, if anything."""
        constant = np.delete(np.arange(self.n_features_in_), self.gaussians_.used)
        amounts = self.shrinkage_
        if self.covariance != "tied" and self.moments_ is not None:
            # A class with no rows has only a stand-in for a covariance.
            amounts = amounts * (self.moments_.counts > 0)
        if self.hyperparameters_.shrinkage is not None or not (len(constant) or amounts.any()):
            return None
        shrunk = [] if self.covariance == "tied" else self.classes_[amounts > 0].tolist()
        return CovarianceWarning(inputs.named_columns(self, constant), shrunk, amounts.max())

    def _fitted_state(self) -> State:
        return {
            "classes": self.classes_,
            "gaussians": self._gaussians and gaussian_state.of_gaussians(self._gaussians),
            "moments": self.moments_ and gaussian_state.of_moments(self.moments_, self.hyperparameters_),
        }

    def _restore(self, fitted: Fields) -> None:
        self.classes_ = fitted.labels("classes")
        self.moments_ = None
        if moments := fitted.part("moments"):
            self.moments_, self.hyperparameters_ = gaussian_state.moments_from(moments, self.n_features_in_)
        gaussians = fitted.part("gaussians", optional=moments is not None)
        self._gaussians = gaussians and gaussian_state.gaussians_from(gaussians, self.n_features_in_)
