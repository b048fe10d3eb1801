import tracemalloc
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import LinAlgWarning
from scipy.stats import multivariate_normal
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.exceptions import FitFailedWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from rankone import ActiveLearner, GaussianClassifier, LooSearchCV, leave_one_out, load, save

from twins import SlowGaussian, gaussian_refits, noisy_classes, random_case, row_errors

pytestmark = pytest.mark.filterwarnings("ignore::scipy.linalg.LinAlgWarning")
KINDS = ["tied", "full", "diag"]
every_kind = pytest.mark.parametrize("kind", KINDS)
seeds = st.integers(0, 2**32 - 1)


def gaussian_case(seed):
    case, rng = random_case(seed, max_rows=30), np.random.default_rng([seed, 1])
    case.params = {
        "covariance": KINDS[rng.integers(3)],
        "shrinkage": ["auto", "auto", 1e-3, 0.3, 1.0][rng.integers(5)],
        "unbiased": bool(rng.integers(2)),
        "priors": rng.dirichlet(np.ones(case.y.max() + 1)) if rng.random() < 0.3 else None,
    }
    return case


@parametrize_with_checks([GaussianClassifier(kind, shrinkage=amount) for kind in KINDS for amount in ("auto", 0.2)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("kind", "errors"), [("tied", [167, 257]), ("full", [6, 244])])
def test_vowel_errors(public_data, kind, errors):
    table = pd.read_csv(public_data / "esl/vowel.csv")
    train, test = (table[table.is_train == flag] for flag in (1, 0))
    model = GaussianClassifier(kind).fit(train.filter(like="x."), train.y)
    assert [(model.predict(part.filter(like="x.")) != part.y).sum() for part in (train, test)] == errors


@pytest.mark.parametrize("units", [1e-3, 1e-140, 1e140, [1e-9, 1e9]])
def test_rank_does_not_depend_on_units(units):
    corners = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])
    model = GaussianClassifier("full", shrinkage=0)
    model.fit(np.vstack([corners, 2 * corners + [3, 0]]) * np.array(units), [0] * 4 + [1] * 4)
    assert model.predict_proba(np.array([[1, 0]]) * units)[0, 1] == pytest.approx(0.2)


@given(seeds)
def test_fit_matches_the_textbook_in_any_units(seed):
    case = gaussian_case(seed)
    exact = SlowGaussian(case.X, case.y, case.weights, **case.params).decision(case.X)
    units = 2.0 ** np.random.default_rng(seed).integers(-30, 30, case.X.shape[1])
    model = GaussianClassifier(**case.params).fit(case.X, case.y, case.weights)
    assert model.decision_function(case.X) == pytest.approx(exact, rel=1e-5, abs=1e-5)
    repeats = np.repeat(np.arange(len(case.y)), case.weights.astype(int))
    copies = GaussianClassifier(**case.params).fit(case.X[repeats] * units, case.y[repeats])
    assert copies.predict_proba(case.X * units) == pytest.approx(model.predict_proba(case.X), abs=1e-5)


@given(seeds, st.booleans())
@pytest.mark.filterwarnings("ignore:error_bound is above")
def test_leave_one_out_equals_refits_within_its_bound(seed, grouped):
    case = gaussian_case(seed)
    groups = np.arange(len(case.y)) // 2 if grouped else None
    result = leave_one_out(GaussianClassifier(**case.params), case.X, case.y, sample_weight=case.weights, groups=groups)
    exact = gaussian_refits(case.X, case.y, case.weights, groups, **case.params)
    assert (row_errors(result.decision, exact) <= result.error_bound).all()
    assert np.median(result.error_bound / (1 + row_errors(0 * exact, exact))) < 1e-4


@every_kind
def test_leave_one_out_equals_plain_refits_on_raw_columns(kind):
    X, y = load_breast_cancer(return_X_y=True)
    # Under QDA row 212 scores −30,935, and the allowance for rounding on so large a score is above tol.
    with pytest.warns(UserWarning, match="above tol=1e-06 for row 212") if kind == "full" else nullcontext():
        result = leave_one_out(GaussianClassifier(kind), X, y)
    for row in [212, *range(0, len(y), 19)]:
        refit = GaussianClassifier(kind).fit(np.delete(X, row, 0), np.delete(y, row))
        assert result.decision[row] == pytest.approx(refit.decision_function(X[[row]])[0], abs=1e-6)


@every_kind
def test_a_lone_row_and_a_weightless_one(kind):
    X, y = noisy_classes(30, 2)
    y[7], weights = 2, np.r_[0.0, np.ones(29)]
    model = GaussianClassifier(kind)
    with pytest.warns(UserWarning, match="infinite for row 7"):
        result = leave_one_out(model, X, y, sample_weight=weights)
    assert np.isfinite(result.mean_loss) and result.proba[7, 2] == 0
    assert result.decision[0] == pytest.approx(model.fit(X, y, weights).decision_function(X[:1])[0])


def test_shrinkage_leaks_no_label_on_wide_noise():
    rng = np.random.default_rng(0)
    y, model = np.arange(40) % 2, GaussianClassifier(shrinkage=1.0)
    hits = [leave_one_out(model, rng.normal(size=(40, 5000)), y).predicted == y for _ in range(5)]
    assert np.mean(hits) < 0.58


def test_wide_data_makes_no_square_matrix():
    X, y = noisy_classes(30, 10_000, 3)
    tracemalloc.start()
    result = leave_one_out(GaussianClassifier("full", shrinkage=0.5), X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6 and np.isfinite(result.mean_loss)


def test_search_over_covariance_and_shrinkage():
    X, y = load_iris(return_X_y=True)
    search = LooSearchCV(GaussianClassifier()).fit(X, y)
    results = search.cv_results_
    assert set(results["param_covariance"]) == set(KINDS)
    assert (results["mean_train_score"] > results["mean_test_score"]).all()
    for params, score in zip(results["params"], results["mean_test_score"], strict=True):
        assert -score == pytest.approx(leave_one_out(GaussianClassifier(**params), X, y).mean_loss)


def test_a_candidate_that_needs_every_row_is_left_out():
    X, y = noisy_classes(20, 3)[0], np.arange(20) < 4
    with pytest.warns(FitFailedWarning, match="No fit exists without row 0.*class True"):
        search = LooSearchCV(GaussianClassifier("full"), {"shrinkage": [0, 0.1]}).fit(X, y)
    assert search.best_params_ == {"shrinkage": 0.1}


def test_too_few_rows_are_reported_or_refused():
    X, y = noisy_classes(30, 4)[0], ["rare"] * 3 + ["usual"] * 27
    with pytest.warns(LinAlgWarning, match="singular for class 'rare'"):
        assert GaussianClassifier("full").fit(X, y).shrinkage_ == pytest.approx([4 / 7, 0])
    with pytest.raises(ValueError, match=r"class 'rare' is singular.*shrinkage='auto'"):
        GaussianClassifier("full", shrinkage=0).fit(X, y)


@every_kind
def test_a_constant_column_changes_nothing(kind):
    X, y = noisy_classes(40, 2, 3)
    frame = pd.DataFrame(X, columns=["a", "b"]).assign(site=0.1)
    with pytest.warns(LinAlgWarning, match="constant column 'site'"):
        model = GaussianClassifier(kind).fit(frame, y)
    assert model.predict_proba(frame.assign(site=9)) == pytest.approx(
        GaussianClassifier(kind).fit(X, y).predict_proba(X)
    )
    assert (model.sample(5)[0][:, 2] == 0.1).all()
    with pytest.raises(ValueError, match=r"class.* 0.*column 'site'.*shrinkage"):
        GaussianClassifier(kind, shrinkage=0).fit(frame, y)
    assert leave_one_out(model, frame[["site"]], y).proba[0, y[0]] == pytest.approx(((y == y[0]).sum() - 1) / 39)


@given(seeds, st.integers(1, 9))
def test_partial_fit_in_any_batches_equals_fit(seed, size):
    case = gaussian_case(seed)
    model, order = GaussianClassifier(**case.params), np.argsort(-case.y)
    for start in range(0, len(order), size):
        rows = order[start : start + size]
        model.partial_fit(case.X[rows], case.y[rows], np.unique(case.y), case.weights[rows]).predict(case.X)
    whole = GaussianClassifier(**case.params).fit(case.X, case.y, case.weights)
    assert model.predict_proba(case.X) == pytest.approx(whole.predict_proba(case.X), abs=1e-5)


@every_kind
def test_partial_fit_takes_a_late_class_and_a_bad_batch_loses_nothing(kind):
    X, codes = noisy_classes(60, 2, 3)
    y = np.array(["a longer name", "b", "c"])[codes]
    model = GaussianClassifier(kind).fit(X[codes > 0], y[codes > 0])
    with pytest.raises(ValueError, match="one type"):
        model.partial_fit(X[:2], [1, 2])
    model.partial_fit(X[codes == 0], y[codes == 0])
    assert model.predict_proba(X) == pytest.approx(GaussianClassifier(kind).fit(X, y).predict_proba(X))


@every_kind
def test_many_blocks_of_float32_with_an_offset(kind):
    X, y = noisy_classes(30_000, 20, 3)
    X, weights = np.asfortranarray(X + 2000, dtype=np.float32), np.ones(len(y))
    exact = SlowGaussian(X, y, weights, kind).decision(X[:50])
    assert GaussianClassifier(kind).fit(X, y).decision_function(X[:50]) == pytest.approx(exact, abs=1e-9)


@every_kind
@pytest.mark.parametrize("width", [3, 50])
def test_densities_samples_and_the_file(kind, width, tmp_path):
    X, y = noisy_classes(40, width, 3)
    model = GaussianClassifier(kind, priors=[0.7, 0.3, 0]).fit(X * np.arange(1, width + 1), y)
    densities = np.transpose(
        [multivariate_normal(*pair).logpdf(X) for pair in zip(model.means_, model.covariances_, strict=True)]
    )
    assert model.log_density(X) == pytest.approx(densities)
    assert model.score_samples(X) == pytest.approx(np.log(np.exp(densities) @ [0.7, 0.3, 0]))
    rows, labels = model.sample(20_000, random_state=0)
    assert np.bincount(labels) / 20_000 == pytest.approx([0.7, 0.3], abs=0.01)
    units = np.sqrt(model.covariances_[0].diagonal())
    assert np.abs((np.cov(rows[labels == 0].T) - model.covariances_[0]) / units / units[:, None]).max() < 0.06
    save(model, tmp_path / "model")
    assert (
        load(tmp_path / "model").partial_fit(X, y).predict_proba(X) == model.partial_fit(X, y).predict_proba(X)
    ).all()
    copy = GaussianClassifier.from_parameters(model.means_, model.covariances_, model.priors_)
    save(copy, tmp_path / "model")
    assert load(tmp_path / "model").predict_proba(X) == pytest.approx(model.predict_proba(X))
    assert not model.predict_proba(X)[:, 2].any()


@pytest.mark.parametrize("n_classes", [2, 4])
def test_tied_coefficients_give_the_decision(n_classes):
    X, y = noisy_classes(50, 3, n_classes)
    model = GaussianClassifier().fit(X + 5, y)
    assert (X @ model.coef_.T + model.intercept_).squeeze() == pytest.approx(model.decision_function(X))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"priors": [0.5, 0.6]}, "sum to 1"),
        ({"priors": [1.5, -0.5]}, "none negative"),
        ({"priors": [0.5, 0.25, 0.25]}, "3 entries"),
        ({"log_priors": [np.nan, 0]}, "log_priors"),
        ({"priors": [0.5, 0.5], "log_priors": [0, 0]}, "not both"),
        ({"covariances": [[1, 2], [2, 1]]}, "not positive definite"),
        ({"covariances": [np.eye(2), np.ones((2, 2))]}, "class 1 is not positive definite"),
        ({"covariances": [[1, 1], [2, 1]]}, "not symmetric.*'diag'"),
        ({"covariances": [[1, 0], [2, 1]], "covariance": "diag"}, "class 0.*column 1"),
        ({"covariances": np.eye(3)}, "shape"),
        ({"means": [[0, np.nan], [1, 1]]}, "NaN"),
    ],
)
def test_given_parameters_are_checked(change, message):
    with pytest.raises(ValueError, match=message):
        GaussianClassifier.from_parameters(**{"means": [[0, 0], [1, 1]], "covariances": np.eye(2)} | change)


@pytest.mark.parametrize(
    ("params", "scale", "weight", "message"),
    [
        ({"shrinkage": 1.5}, 1, 1, "from 0 to 1"),
        ({"covariance": "spherical"}, 1, 1, "one of"),
        ({"unbiased": True}, 1, 0.01, "Weights count rows"),
        ({}, 1e200, 1, "Rescale"),
        ({}, 1e-200, 1, "Rescale"),
    ],
)
def test_bad_settings_and_ranges(params, scale, weight, message):
    X, y = noisy_classes(20, 2)
    with pytest.raises(ValueError, match=message):
        GaussianClassifier(**params).fit(X * scale, y, np.full(20, weight))


@pytest.mark.parametrize("model", [GaussianClassifier(priors=[0.5, 0.5, 0]), GaussianClassifier("full", shrinkage=0)])
def test_a_learner_waits_for_enough_labels(model):
    X, y = noisy_classes(200, 2, 3)
    learner = ActiveLearner(model, X, random_state=0)
    for _ in range(20):
        rows = learner.ask(2)
        learner.tell(rows, y[rows])
    assert len(set(learner.labelled_)) == 40 and len(learner.estimator_.classes_) == 3


def test_priors_may_be_rounded():
    X, y = np.arange(9.0)[:, None], np.arange(9) // 3
    np.testing.assert_allclose(GaussianClassifier(priors=[0.33333] * 3).fit(X, y).priors_, 1 / 3, rtol=1e-15)
    with pytest.raises(ValueError, match="sum to 1"):
        GaussianClassifier(priors=[0.3] * 3).fit(X, y)
