"""pandas' types and indexes, ensembles that resample by weight, metadata routing, and global output."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn import linear_model
from sklearn.base import clone
from sklearn.ensemble import BaggingClassifier
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rankone
from rankone import SVC, BasisRegression, GaussianClassifier, LogisticRegression, LooSearchCV, ThresholdClassifier
from rankone._core.fit_warnings import IndexOrderWarning

from twins import noisy_classes

ROWS, LABELS = noisy_classes(60, 3)
X, Y = pd.DataFrame(ROWS, columns=list("pqr")), pd.Series(LABELS).astype(int)
WEIGHTS, GROUPS = pd.Series(np.exp(ROWS[:, 0])), pd.Series(np.arange(60) // 3)
SEARCH = LooSearchCV(make_pipeline(StandardScaler(), LogisticRegression()), {"logisticregression__C": [0.1, 1]})
MODELS = [LogisticRegression(), GaussianClassifier(), SVC(), ThresholdClassifier(), BasisRegression()]
CALLS = {
    **{f"fit {model}": clone(model).fit for model in MODELS},
    "partial_fit logistic": LogisticRegression(solver="sga").partial_fit,
    "partial_fit gaussian": GaussianClassifier().partial_fit,
    "first partial_fit regression": lambda *args, **more: BasisRegression().partial_fit(*args, **more),
    "later partial_fit regression": lambda *args, **more: BasisRegression().fit(X, Y).partial_fit(*args, **more),
    "accuracy": lambda *args, **more: SVC().fit(X, Y).score(*args, **more),
    "R squared": lambda *args, **more: BasisRegression().fit(X, Y).score(*args, **more),
    "path": lambda *args, **more: rankone.logistic_path(*args, [1.0], **more),
    "search": clone(SEARCH).fit,
    "search's score": lambda *args, **more: clone(SEARCH).fit(X, Y).score(*args, **more),
    "leave_one_out": lambda *args, **more: rankone.leave_one_out(SEARCH.estimator, *args, **more),
    "audit": lambda *args, **more: rankone.audit(LogisticRegression(), *args, **more),
    "audit of a search": lambda *args, **more: rankone.audit(SEARCH, *args, **more),
}


@pytest.mark.parametrize("call", CALLS)
def test_one_index_in_two_orders_gets_one_warning(call):
    for y, weights, names in ((Y[::-1], None, ["y"]), (Y, WEIGHTS[::-1], ["sample_weight"])):
        with pytest.warns(IndexOrderWarning, match="paired by position") as caught:
            CALLS[call](X, y, sample_weight=weights)
        assert [(each.message.names, each.filename) for each in caught] == [(names, __file__)]


def test_which_indexes_are_compared():
    with pytest.warns(IndexOrderWarning) as caught:
        rankone.leave_one_out(LogisticRegression(), ROWS, Y, groups=GROUPS[::-1])
    assert [(each.message.reference, each.message.names) for each in caught] == [("y", ["groups"])]
    for y in (Y.set_axis(Y.index + 1), Y.set_axis(Y.index.astype(str)), Y.set_axis([Y.index, GROUPS]), list(Y)):
        LogisticRegression().fit(X, y)
    LogisticRegression().fit(X[::-1], Y[::-1])


@pytest.mark.parametrize(
    "kind", ["Int64", "UInt8", "boolean", "Float64", "int64[pyarrow]", "bool[pyarrow]", "category"]
)
def test_nullable_and_arrow_labels(kind):
    for y in (Y.astype(kind), Y.astype(kind).array, pd.Index(Y.astype(kind))):
        for model in MODELS:
            found, expected = clone(model).fit(X, y), clone(model).fit(X, np.array(y.tolist()))
            np.testing.assert_array_equal(found.predict(X), expected.predict(X))
            assert found.score(X, y) == expected.score(X, np.array(y.tolist()))
        assert rankone.audit(LogisticRegression(), X, y).loss.notna().all()
    with pytest.raises(ValueError, match=r"missing|NaN"):
        LogisticRegression().fit(X, Y.astype(kind).where(Y.index != 7).array)


@pytest.mark.parametrize("y", [np.arange(60) == 9, np.where(np.arange(60) == 9, 2, LABELS)], ids=["two", "three"])
def test_bags_that_miss_a_rare_class(y):
    found, theirs, gaussian = (
        BaggingClassifier(model, 12, random_state=1).fit(ROWS, y)
        for model in (LogisticRegression(), linear_model.LogisticRegression(tol=1e-8), GaussianClassifier())
    )
    assert not all(9 in rows for rows in found.estimators_samples_)
    np.testing.assert_allclose(found.predict_proba(ROWS), theirs.predict_proba(ROWS), atol=0.02)
    assert np.isfinite(found.decision_function(ROWS)).all()
    assert found.decision_function(ROWS).shape == gaussian.decision_function(ROWS).shape
    np.testing.assert_allclose(gaussian.predict_proba(ROWS).sum(axis=1), 1)


@pytest.mark.parametrize("n_classes", [3, 4])
@pytest.mark.parametrize(
    "model", [LogisticRegression(warm_start=True), LogisticRegression(l1_ratio=1), GaussianClassifier("full")], ids=repr
)
def test_a_class_with_no_weight_stays_and_changes_nothing(model, n_classes, tmp_path):
    rows, y = noisy_classes(120, 3, n_classes)
    kept = y != 1
    found, expected = clone(model).fit(rows, y, kept).fit(rows, y, kept), clone(model).fit(rows[kept], y[kept])
    rankone.save(found, tmp_path / "model")
    for each in (found, rankone.load(tmp_path / "model")):
        np.testing.assert_allclose(
            each.predict_proba(50 * rows), np.insert(expected.predict_proba(50 * rows), 1, 0, axis=1), atol=1e-4
        )
    if hasattr(found, "summary"):
        pd.testing.assert_frame_equal(found.summary(), found.summary(rows, y, kept))
    audits = rankone.audit(model, rows, y, sample_weight=kept), rankone.audit(model, rows[kept], y[kept])
    np.testing.assert_allclose(audits[0].sort_index().influence[kept], audits[1].sort_index().influence, atol=1e-4)


@pytest.mark.parametrize("model", [LogisticRegression(), GaussianClassifier(), ThresholdClassifier()], ids=repr)
@pytest.mark.parametrize("label", [0, 1])
def test_all_the_weight_in_one_class(model, label, tmp_path):
    rankone.save(clone(model).fit(X, Y, label == Y), tmp_path / "model")
    assert (rankone.load(tmp_path / "model").predict(100 * X) == label).all()


@pytest.mark.parametrize("requested", [True, False])
def test_routed_weights_reach_a_scaler(requested, tmp_path):
    scaled = StandardScaler().fit_transform(ROWS, sample_weight=WEIGHTS if requested else None)
    with sklearn.config_context(enable_metadata_routing=True):
        final = LogisticRegression(0.1).set_fit_request(sample_weight=True)
        pipeline = make_pipeline(StandardScaler().set_fit_request(sample_weight=requested), final)
        expected = clone(pipeline).fit(X, Y, sample_weight=WEIGHTS)
        search = LooSearchCV(pipeline, {"logisticregression__C": [0.1]}).fit(X, Y, WEIGHTS)
        np.testing.assert_allclose(search.decision_function(X), expected.decision_function(X))
        assert search.score(X, Y) == expected.score(X, Y)
        for use in (rankone.leave_one_out, rankone.audit):
            found, alone = use(pipeline, X, Y, sample_weight=WEIGHTS), use(final, scaled, Y, sample_weight=WEIGHTS)
            np.testing.assert_allclose(found.loss, alone.loss, atol=1e-6)
        for model in (expected, search):
            rankone.save(model, tmp_path / "model")
            np.testing.assert_array_equal(rankone.load(tmp_path / "model").predict_proba(X), model.predict_proba(X))
        with pytest.raises(UnsetMetadataPassedError):
            rankone.leave_one_out(make_pipeline(StandardScaler(), final), X, Y, sample_weight=WEIGHTS)


@pytest.mark.parametrize("output", ["pandas", "polars"])
def test_global_output_changes_no_prediction(output, tmp_path):
    def fitted():
        return rankone.fit(X.assign(y=np.array(["no", "yes"])[Y]), "y").model

    rankone.save(model := fitted(), tmp_path / "model")
    expected = model.predict_proba(X)
    with sklearn.config_context(transform_output=output):
        for each in (model, rankone.load(tmp_path / "model"), fitted()):
            np.testing.assert_allclose(each.predict_proba(X), expected)


def test_priors_may_leave_out_a_class_with_no_weight():
    rows, labels = np.random.default_rng(0).normal(size=(30, 2)), np.arange(30) % 3
    weighted = GaussianClassifier(priors=[0.3, 0.7]).fit(rows, labels, sample_weight=labels != 1)
    without = GaussianClassifier(priors=[0.3, 0.7]).fit(rows[labels != 1], labels[labels != 1])
    np.testing.assert_allclose(weighted.predict_proba(rows)[:, [0, 2]], without.predict_proba(rows))
