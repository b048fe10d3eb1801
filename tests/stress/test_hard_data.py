"""Every family on awkward data and at extreme settings gives the right answer, or says why not."""

import warnings
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from rankone import SVC, BasisRegression, GaussianClassifier, LogisticRegression, leave_one_out

from twins import SlowGaussian, SlowLogistic, exact_ridge, noisy_classes, row_errors

pytestmark = pytest.mark.filterwarnings("ignore:The covariance is singular|The fit ignores constant")

FAMILIES = {
    "logistic": LogisticRegression(),
    "lasso": LogisticRegression(l1_ratio=1),
    "rbf": SVC(gamma=0.2),
    "linear svm": SVC(kernel="linear"),
    "lda": GaussianClassifier(),
    "qda": GaussianClassifier("full"),
    "naive bayes": GaussianClassifier("diag"),
    "ridge": BasisRegression(alpha=1.0),
}
every_family = pytest.mark.parametrize("name", FAMILIES)


def read_only_and_strided(X, y):
    X, y = np.repeat(np.repeat(X, 2, axis=0), 3, axis=1)[::-2, ::3], np.repeat(y, 2)[::-2]
    X.flags.writeable = y.flags.writeable = False
    return X, y


AWKWARD = {
    "repeated column": lambda X, y: (X[:, [0, 1, 1, 2, 1]], y),
    "constant columns": lambda X, y: (np.c_[X, np.zeros(len(y)), np.full(len(y), 7e5)], y),
    "collinear columns": lambda X, y: (np.c_[X, X @ [1, -2, 0.5]], y),
    "every row has an opposite": lambda X, y: (np.r_[X, X], np.r_[y, 1 - y]),
    "some rows have an opposite": lambda X, y: (np.r_[X, X[:9]], np.r_[y, 1 - y[:9]]),
    "read-only and strided": read_only_and_strided,
}


def scores(model, X):
    return getattr(model, "decision_function", model.predict)(X)


def assert_right(model, X, y):
    """Against a twin, or for L1 and the SVM by a certificate, which other tests hold to CVXPY."""
    if isinstance(model, GaussianClassifier):
        expected = SlowGaussian(X, y, np.ones(len(y)), model.covariance).decision(X[:50])
        np.testing.assert_allclose(scores(model, X[:50]), expected, rtol=1e-6, atol=1e-6)
    elif isinstance(model, BasisRegression):
        exact = exact_ridge(X, y, np.ones(len(y)), model.alpha).astype(float)
        np.testing.assert_allclose(model.predict(X), exact[0] + X @ exact[1:], atol=1e-8)
    else:
        assert model.certificate_.status == "optimal"
        if isinstance(model, LogisticRegression) and not model.l1_ratio:
            twin = SlowLogistic(X, y, C=model.C)
            assert twin.objective_of(model) - twin.optimum <= model.certificate_.gap + 1e-11 * twin.optimum


@every_family
@pytest.mark.parametrize("change", AWKWARD)
def test_awkward_columns_and_rows(name, change):
    X, y = AWKWARD[change](*noisy_classes(40, 3))
    model = clone(FAMILIES[name]).fit(X, y)
    assert_right(model, X, y)
    result = leave_one_out(model, X, y)
    # A singular covariance is shrunk towards the variances of all the rows, which a plain refit lacks.
    if not np.any(getattr(model, "shrinkage_", 0)):
        tight = clone(model).set_params(**{"tol": 1e-10} if hasattr(model, "tol") else {})
        exact = [scores(tight.fit(np.delete(X, row, 0), np.delete(y, row)), X[[row]])[0] for row in range(4)]
        assert (row_errors(result.decision[:4], np.array(exact)) <= result.error_bound[:4] + 1e-6).all()
    assert np.isfinite(result.mean_loss)


@every_family
@pytest.mark.slow
def test_one_positive_in_a_hundred_thousand(name):
    X = noisy_classes(100_000, 3)[0]
    y = (np.arange(len(X)) == 54_321) * 1
    model = clone(FAMILIES[name]).fit(X, y)
    if name == "ridge":
        assert model.predict(X).sum() == pytest.approx(1)
    else:
        assert_right(model, X, y)


@pytest.mark.parametrize("name", list(FAMILIES)[:-1])
@pytest.mark.slow
def test_many_classes(name):
    # An SVM solves every pair of classes apart, so 200 take most of a minute.
    rng, y = np.random.default_rng(0), np.arange(800) % 200 if name not in ("rbf", "linear svm") else np.arange(88) % 22
    X = 3 * rng.normal(size=(200, 2))[y] + rng.normal(size=(len(y), 2))
    model = clone(FAMILIES[name]).fit(X, y)
    if isinstance(model, GaussianClassifier):
        assert_right(model, X, y)
    else:
        assert model.certificate_.status == "optimal"
    np.testing.assert_array_equal(model.predict(X[:50]), scores(model, X[:50]).argmax(axis=1))


@pytest.mark.parametrize("name", list(FAMILIES)[:4])
@pytest.mark.parametrize("C", [1e-12, 1e-6, 1e6, 1e12])
@pytest.mark.parametrize("strength", [1, 1000], ids=["overlapping", "separable"])
def test_extreme_penalties(name, C, strength):
    X, y = noisy_classes(60, 3, strength=strength)
    model = clone(FAMILIES[name]).set_params(C=C).fit(X, y)
    assert_right(model, X, y)
    with warnings.catch_warnings(record=True, action="always") as caught:
        result = leave_one_out(model, X, y)
    assert all("error_bound is above" in str(warning.message) for warning in caught)
    assert np.isfinite(result.mean_loss)


UNIT_FREE = {
    "logistic": LogisticRegression(np.inf),
    "rbf": SVC(tol=1e-9),
    "lda": GaussianClassifier(),
    "qda": GaussianClassifier("full"),
    "naive bayes": GaussianClassifier("diag"),
    "least squares": BasisRegression(),
}


@pytest.mark.parametrize("name", UNIT_FREE)
@pytest.mark.parametrize("unit", [1e-150, 1e150])
def test_extreme_units_change_nothing_that_is_free_of_units(name, unit):
    X, y = noisy_classes(60, 3)
    model = UNIT_FREE[name]
    np.testing.assert_allclose(
        scores(clone(model).fit(X * unit, y), X * unit), scores(clone(model).fit(X, y), X), atol=1e-6
    )
    found, expected = (leave_one_out(model, rows, y) for rows in (X * unit, X))
    np.testing.assert_allclose(found.decision, expected.decision, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "unit"), [*product(["logistic", "lasso", "ridge"], [1e-150, 1e150]), ("linear svm", 1e-150)]
)
def test_extreme_units_make_a_penalty_all_or_nothing(name, unit):
    X, y = noisy_classes(61, 3)
    weakest = {"alpha": 0.0} if name == "ridge" else {"C": np.inf}
    limit = clone(FAMILIES[name]).set_params(**weakest).fit(X, y) if unit > 1 else clone(FAMILIES[name]).fit(0 * X, y)
    model = clone(FAMILIES[name]).fit(X * unit, y)
    np.testing.assert_allclose(scores(model, X * unit), scores(limit, X * (unit > 1)), atol=1e-4)
    assert np.isfinite(leave_one_out(model, X * unit, y, tol=np.inf).mean_loss)


def test_a_linear_svm_in_vast_units_says_that_it_is_not_optimal():
    X, y = noisy_classes(61, 3)
    with pytest.warns(ConvergenceWarning, match="Scale the columns"):
        assert SVC(kernel="linear").fit(X * 1e150, y).certificate_.status == "not_converged"


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("model", [LogisticRegression(), SVC(kernel="linear")])
def test_a_certificate_still_says_something_when_every_column_is_a_timestamp(model, n_classes):
    random = np.random.default_rng(0)
    X = random.normal(size=(150, 100)) + 1.7e12
    near = X - 1.7e12
    y = np.digitize(near[:, 0] + random.normal(size=150), [0, 1][: n_classes - 1])
    far, plain = (clone(model).fit(rows, y) for rows in (X, near))
    assert far.certificate_.status == "optimal" and far.certificate_.gap < 0.2 * far.certificate_.objective
    exact = [
        float(Fraction(b) + sum(map(Fraction, w)) * 17 * 10**11) for w, b in zip(far.coef_, far.intercept_, strict=True)
    ]
    exact = np.array(exact) - np.mean(exact) * (isinstance(model, LogisticRegression) and n_classes > 2)
    np.testing.assert_allclose(exact, plain.intercept_, atol=2e-3)
