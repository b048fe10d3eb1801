import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from rankone import GaussianClassifier, LogisticRegression
from rankone.geometry import to_gaussian, to_logistic, to_softmax

from twins import noisy_classes

shapes = st.integers(0, 2**32 - 1), st.integers(2, 5), st.integers(1, 6)


def random_covariance(rng, width):
    root = rng.normal(size=(width, width + 3)) * 10 ** rng.uniform(-2, 2, (width, 1))
    return root @ root.T


@given(*shapes, st.sampled_from([0.01, 1, 100, 1e4]), st.booleans())
def test_softmax_to_gaussian_and_back(seed, n_classes, width, size, chosen):
    rng = np.random.default_rng(seed)
    weights, intercepts = size * rng.normal(size=(n_classes, width)), rng.normal(size=n_classes)
    covariance, X = random_covariance(rng, width) if chosen else np.eye(width), rng.normal(size=(30, width)) / size
    exact, logistic = (
        softmax(X @ weights.T + intercepts, axis=1),
        LogisticRegression.from_parameters(weights, intercepts),
    )
    gaussian = to_gaussian(logistic, covariance if chosen else None)
    allowed = 1e-9 + np.finfo(float).eps * np.vecdot(weights @ covariance, weights).max()
    assert gaussian.covariances_[0] == pytest.approx(covariance)
    for model in (logistic, gaussian, to_logistic(gaussian), LogisticRegression.from_parameters(*to_softmax(logistic))):
        assert np.abs(model.predict_proba(X) - exact).max() <= allowed


@given(*shapes, st.booleans())
def test_gaussian_to_softmax_and_back(seed, n_classes, width, impossible):
    rng = np.random.default_rng(seed)
    covariance, logs = random_covariance(rng, width), rng.normal(size=n_classes)
    logs[0] = -np.inf if impossible else 0
    means = rng.multivariate_normal(np.zeros(width), covariance, n_classes)
    gaussian = GaussianClassifier.from_parameters(means, covariance, log_priors=logs)
    X = gaussian.sample(30, rng)[0]
    for model in (to_logistic(gaussian), to_gaussian(to_logistic(gaussian), covariance)):
        assert model.predict_proba(X) == pytest.approx(gaussian.predict_proba(X), abs=1e-9)


def test_names_are_kept_and_unequal_covariances_refused():
    X, codes = noisy_classes(40, 2)
    frame, y = pd.DataFrame(X, columns=["p", "q"]), np.array(["no", "yes"])[codes]
    model = GaussianClassifier().fit(frame, y)
    assert (to_gaussian(to_logistic(model)).predict(frame) == model.predict(frame)).all()
    with pytest.raises(ValueError, match="'no' and 'yes' have unequal covariances"):
        to_logistic(GaussianClassifier("full").fit(frame, y))
    shifted = GaussianClassifier("full").fit(np.vstack([X, X + 1]), [0] * 40 + [1] * 40)
    assert to_logistic(shifted).predict_proba(X) == pytest.approx(shifted.predict_proba(X), abs=1e-9)
    with pytest.raises(ValueError, match="not positive definite"):
        to_gaussian(to_logistic(model), np.ones((2, 2)))
