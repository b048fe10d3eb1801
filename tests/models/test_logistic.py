import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from rankone import LogisticRegression, LooSearchCV

from twins import SlowLogistic, noisy_classes, random_case

seeds = st.integers(0, 2**31)


@pytest.mark.filterwarnings("ignore:The loss is infinite")
@parametrize_with_checks([LogisticRegression(), LooSearchCV(LogisticRegression(), {"C": [1.0]})])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_a_column_with_a_huge_offset():
    rng = np.random.default_rng(1)
    z = rng.normal(size=60)
    model = LogisticRegression().fit(np.c_[1.7e9 + 86400 * np.arange(60), z], z + 0.5 * rng.normal(size=60) > 0)
    assert model.certificate_.objective == pytest.approx(25.81383, abs=5e-6)
    assert model.coef_[0, 1] == pytest.approx(2.36908, abs=5e-6)


def test_float32_input_is_solved_in_float64():
    x = (2000 + np.array([0, 1, 2, 3, 2, 3, 4, 5], dtype=np.float32))[:, None]
    assert LogisticRegression().fit(x, [0] * 4 + [1] * 4).coef_[0, 0] == pytest.approx(0.891215, abs=5e-7)


def test_the_intercept_is_free():
    x, y = np.array([[2001], [2002], [2003], [2007], [2008], [2009]]), [0, 0, 0, 1, 1, 1]
    model = LogisticRegression().fit(x, y)
    assert model.coef_[0, 0] == pytest.approx(0.971305, abs=5e-7)
    assert model.score(x, y) == 1


@pytest.mark.parametrize("warm", [False, True])
def test_separation_is_reported_and_names_the_column(warm):
    X = pd.DataFrame({"dose": [0] * 6 + [1] * 3, "noise": [1, 2, 3, 4, 2, 3, 1, 2, 3]})
    y = [0, 0, 0, 0, 1, 1, 1, 1, 1]
    model = LogisticRegression(C=1e18, warm_start=warm).fit(X, y).set_params(C=np.inf)
    with pytest.warns(ConvergenceWarning, match="separated along column 'dose':"):
        assert model.fit(X, y).certificate_.status == "separated"


@pytest.mark.parametrize("far", [1e5, 1e8, 1e13])
def test_a_far_outlier_is_not_mistaken_for_separation(far):
    X, y = noisy_classes(80, 1)
    plain = LogisticRegression(C=np.inf).fit(X, y)
    model = LogisticRegression(C=np.inf).fit(np.r_[X, [[far]]], np.r_[y, plain.coef_[0, 0] > 0])
    np.testing.assert_allclose(model.coef_, plain.coef_, rtol=1e-6)


def test_heart_disease_coefficients(public_data):
    heart = pd.read_csv(public_data / "esl/SAheart.csv")
    X = heart[["tobacco", "ldl", "famhist", "age"]].assign(famhist=heart.famhist == "Present")
    model = LogisticRegression(C=np.inf).fit(X, heart.chd)
    np.testing.assert_allclose([*model.intercept_, *model.coef_[0]], [-4.204, 0.081, 0.168, 0.924, 0.044], atol=5e-4)


def test_vowel_softmax_errors(public_data):
    vowel = pd.read_csv(public_data / "esl/vowel.csv")
    X, train = vowel.filter(like="x."), vowel.is_train == 1
    wrong = LogisticRegression(C=np.inf).fit(X[train], vowel.y[train]).predict(X) != vowel.y
    assert (wrong[train].sum(), wrong[~train].sum()) == (118, 237)


@given(seeds)
@example(886)
def test_weights_equal_repeats(seed):
    case = random_case(seed)
    repeats = np.random.default_rng(seed).integers(0, 4, len(case.y))
    # Every class keeps a row: one with no weight stays in `classes_`, and has a test of its own.
    repeats[: case.y.max() + 1] = 1
    weighted = LogisticRegression(**case.params, tol=1e-12).fit(case.X, case.y, repeats)
    repeated = LogisticRegression(**case.params, tol=1e-12).fit(case.X.repeat(repeats, 0), case.y.repeat(repeats))
    np.testing.assert_array_equal(weighted.classes_, repeated.classes_)
    np.testing.assert_allclose(weighted.predict_proba(case.X), repeated.predict_proba(case.X), atol=1e-6)


@given(seeds, st.sampled_from([1e3, -1e6, 2.0**33]))
def test_shifting_a_column_changes_no_prediction(seed, shift):
    case = random_case(seed, offsets=False)
    # On a grid of 1/1024, the shift itself rounds nothing.
    X = np.round(case.X * 1024) / 1024
    moved = X + shift * (np.arange(X.shape[1]) == 0)
    plain, shifted = (LogisticRegression(case.params["C"]).fit(rows, case.y) for rows in (X, moved))
    np.testing.assert_allclose(shifted.coef_, plain.coef_, rtol=1e-7, atol=1e-9)
    rounding = 1e-15 * abs(shift) * np.abs(plain.coef_).max()
    np.testing.assert_allclose(shifted.predict_proba(moved), plain.predict_proba(X), atol=1e-8 + rounding)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 3.0}])
def test_parameters_mean_what_they_do_in_scikit_learn(n_classes, class_weight):
    X, y = noisy_classes(90, 4, n_classes)
    weights = np.linspace(0.5, 2, 90)
    ours = LogisticRegression(0.5, class_weight=class_weight).fit(X, y, weights)
    theirs = linear_model.LogisticRegression(C=0.5, class_weight=class_weight, solver="newton-cg", tol=1e-10)
    theirs.fit(X, y, weights)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-6)
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-6)
    np.testing.assert_allclose(ours.predict_log_proba(X), theirs.predict_log_proba(X), atol=1e-5)


@pytest.mark.parametrize("scale", [1e-150, 1e150])
def test_extreme_units_change_no_unpenalised_prediction(scale):
    X, y = noisy_classes(80, 3)
    scaled = X * [scale, 1, 1]
    expected = LogisticRegression(C=np.inf).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(LogisticRegression(C=np.inf).fit(scaled, y).predict_proba(scaled), expected, atol=1e-8)


@pytest.mark.parametrize("C", [np.inf, 1e12])
def test_dependent_columns_share_their_weight(C):
    X, y = noisy_classes(80, 2, 3)
    plain = LogisticRegression(C=np.inf).fit(X, y)
    model = LogisticRegression(C=C).fit(np.c_[X, X[:, 0], np.full(80, 0.1)], y)
    expected = np.c_[plain.coef_[:, 0] / 2, plain.coef_[:, 1], plain.coef_[:, 0] / 2, np.zeros(3)]
    np.testing.assert_allclose(model.coef_, expected, atol=1e-3)
    assert model.certificate_.status == "optimal"


def test_wide_data_in_mixed_units():
    X, y = noisy_classes(40, 400)
    X[:, :2] = X[:, :2] * 1e7 + 1e9
    model, twin = LogisticRegression().fit(X, y), SlowLogistic(X, y)
    assert twin.objective_of(model) == pytest.approx(twin.optimum, rel=1e-8)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_warm_start_saves_steps_and_survives_other_data(n_classes):
    X, y = noisy_classes(100, 4, n_classes)
    model = LogisticRegression(warm_start=True).fit(X + 50, y)
    assert model.n_iter_[0] > 2
    assert model.fit(X + 50, y).n_iter_[0] <= 1
    for other in (X * 1e6, X[:, :2]):
        cold = LogisticRegression().fit(other, y).certificate_.objective
        assert model.fit(other, y).certificate_.objective == pytest.approx(cold, rel=1e-8)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_data_frames(frame):
    X, y = noisy_classes(50, 2)
    table, names = frame({"a": X[:, 0], "b": X[:, 1]}), np.array(["no", "yes"])
    model = LogisticRegression().fit(table, names[y])
    assert model.feature_names_in_.tolist() == ["a", "b"]
    np.testing.assert_array_equal(model.predict(table), names[LogisticRegression().fit(X, y).predict(X)])


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.slow
def test_a_tall_fit_does_not_copy_the_data(dtype, order):
    X, y = noisy_classes(120_000, 100)
    X = np.asarray(X + 1e3, dtype=dtype, order=order)
    X.flags.writeable = False
    tracemalloc.start()
    LogisticRegression().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2


def test_nullable_labels_keep_their_type():
    X, y = noisy_classes(30, 2)
    assert LogisticRegression().fit(X, pd.Series(y > 0, dtype="boolean")).predict(X).dtype == bool


def test_from_parameters():
    model = LogisticRegression.from_parameters([2.0, -1.0], 0.5, classes=["a", "b"])
    assert model.predict_proba([[1, 1]])[0, 1] == pytest.approx(1 / (1 + np.exp(-1.5)))
    assert model.predict([[1, 1], [-1, 1]]).tolist() == ["b", "a"]
    two_vectors = LogisticRegression.from_parameters([[1, 1], [3, 0]], [1, 1.5])
    assert two_vectors.decision_function([[1, 1]]) == pytest.approx([1.5])
    with pytest.raises(ValueError, match="one intercept"):
        LogisticRegression.from_parameters(np.eye(3), [0, 0])


X4 = np.arange(8.0).reshape(4, 2)


@pytest.mark.parametrize(
    ("params", "args", "cause"),
    [
        ({}, (np.where(X4 == 5, np.nan, X4), [0, 1, 0, 1]), "NaN at row 2, column 1"),
        ({}, (pd.DataFrame({"age": [1, np.inf]}), [0, 1]), "infinity at row 1, column 'age'"),
        ({}, (pd.DataFrame({"city": ["Oslo", "Rome"]}), [0, 1]), "'city' of X holds 'Oslo'"),
        ({}, (X4, [1, 1, 1, 1]), "one class"),
        ({"class_weight": {0: 0}}, (X4, [0, 1, 0, 1], [1, 0, 1, 0]), "no class with a weight above zero"),
        ({}, (X4[:0], []), "0 sample"),
        ({}, (X4, [0, 1, 0]), "inconsistent numbers of samples"),
        ({}, (X4, ["a", None, "b", "a"]), "missing .* at row 1"),
        ({}, (X4, pd.Series(["a", 1, "b", "a"])), "mix int and str"),
        ({}, (X4, [0.1, 0.2, 0.3, 0.4]), "continuous"),
        ({}, (X4, [0, 1, 0, 1], [1, -1, 1, 1]), "negative at row 1"),
        ({"C": 0}, (X4, [0, 1, 0, 1]), "C must be a number above 0"),
        ({"C": np.nan}, (X4, [0, 1, 0, 1]), "C must be"),
        ({"solver": "lbfgs"}, (X4, [0, 1, 0, 1]), "solver must be"),
        ({"class_weight": {"1": 2}}, (X4, [0, 1, 0, 1]), "class_weight names"),
    ],
)
def test_bad_input_gets_an_error_that_names_the_cause(params, args, cause):
    with pytest.raises(ValueError, match=cause):
        LogisticRegression(**params).fit(*args)
