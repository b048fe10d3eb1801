"""Gaussian classes with one covariance, and softmax models, as each other."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from rankone._core.types import Array
from rankone._models.gaussian.estimator import GaussianClassifier
from rankone._models.gaussian.inputs import finite_array
from rankone._models.logistic.estimator import LogisticRegression
from rankone.geometry._forms import bare, pair_form

# A class with the prior 0 trails another by this logit everywhere, so its probability underflows to 0.
HOPELESS = 1000.0
Model = TypeVar("Model")


def to_logistic(gaussian: Any) -> LogisticRegression:
    """Make the logistic or softmax model with the same probabilities. The classes must share a covariance.

    It is not what `LogisticRegression.fit` gives at any C: that maximises another likelihood.

    Parameters
    ----------
    gaussian : a fitted `GaussianClassifier`

    Examples
    --------
    >>> from rankone import GaussianClassifier, geometry
    >>> model = GaussianClassifier.from_parameters([[-1, 0], [1, 0]], [[1, 0], [0, 1]])
    >>> geometry.to_logistic(model).coef_
    array([[2., 0.]])
    """
    model = _of_type(gaussian, GaussianClassifier)
    fit = model.gaussians_
    labels = model.classes_.tolist()
    first, *others = np.flatnonzero(np.isfinite(fit.log_priors)).tolist()
    for other in others:
        if len(fit.covariances) > 1 and pair_form(model, first, other).squares.any():
            raise ValueError(
                f"The classes {labels[first]!r} and {labels[other]!r} have unequal covariances, so their log-odds "
                "are quadratic, and a softmax model's are linear. Fit with covariance='tied'."
            )
    weights, centre, intercepts = fit.linear_form()
    impossible = np.isinf(intercepts)
    intercepts = intercepts - weights @ centre
    weights[impossible] = weights[first]
    intercepts[impossible] = intercepts[first] - HOPELESS
    return _with_names(LogisticRegression.from_parameters(weights, intercepts, classes=model.classes_), model)


def to_gaussian(logistic: Any, covariance: ArrayLike | None = None) -> GaussianClassifier:
    """Make Gaussian classes with the same probabilities, for any shared covariance; by default the identity.

    Parameters
    ----------
    logistic : a fitted `LogisticRegression`
    covariance : array of shape (n_features, n_features), optional

    Examples
    --------
    >>> from rankone import LogisticRegression, geometry
    >>> model = LogisticRegression.from_parameters([[2, 0]], [1])
    >>> geometry.to_gaussian(model).means_
    array([[-1.,  0.],
           [ 1.,  0.]])
    """
    model = _of_type(logistic, LogisticRegression)
    weights, intercepts = to_softmax(model)
    width = model.n_features_in_
    shared = np.eye(width) if covariance is None else finite_array("covariance", covariance)
    if shared.shape != (width, width):
        raise ValueError(f"covariance must have the shape {(width, width)}; got {shared.shape}.")
    means = weights @ shared
    log_priors = intercepts + np.vecdot(weights, means) / 2
    return _with_names(
        GaussianClassifier.from_parameters(means, shared, log_priors=log_priors, classes=model.classes_), model
    )


def to_softmax(logistic: Any) -> tuple[Array, Array]:
    """Give weights and intercepts with one row for each class, even for two classes, where they are ∓half.

    `LogisticRegression.from_parameters` takes them back.

    Parameters
    ----------
    logistic : a fitted `LogisticRegression`

    Examples
    --------
    >>> from rankone import LogisticRegression, geometry
    >>> model = LogisticRegression.from_parameters([[2, 0]], [1])
    >>> weights, intercepts = geometry.to_softmax(model)
    >>> intercepts
    array([-0.5,  0.5])
    """
    model = _of_type(logistic, LogisticRegression)
    if len(model.coef_) > 1:
        return model.coef_.copy(), model.intercept_.copy()
    return np.vstack([-model.coef_, model.coef_]) / 2, np.r_[-model.intercept_, model.intercept_] / 2


def _of_type(given: Any, wanted: type) -> Any:
    model = bare(given)
    if not isinstance(model, wanted):
        raise TypeError(f"This conversion takes a {wanted.__name__}; got a {type(model).__name__}.")
    return model


def _with_names(converted: Model, original: Any) -> Model:
    """Copy any column names from the original model to the converted one."""
    if hasattr(original, "feature_names_in_"):
        vars(converted)["feature_names_in_"] = original.feature_names_in_
    return converted
