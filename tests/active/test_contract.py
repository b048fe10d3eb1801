"""What every strategy promises, for every kind of model."""

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from rankone import SVC, ActiveLearner, BasisRegression, GaussianClassifier, LogisticRegression
from rankone.basis import Polynomial, Radial

from twins import noisy_classes

pytestmark = pytest.mark.filterwarnings("ignore::scipy.linalg.LinAlgWarning")

STRATEGIES = ["auto", "variance", "variance_reduction", "margin", "random"]
MODELS = {
    "least squares": (BasisRegression(Polynomial(2)), 0),
    "radial ridge": (BasisRegression(Radial(6), alpha=0.1), 0),
    "logistic": (LogisticRegression(), 2),
    "svm": (SVC(gamma=0.3, tol=1e-9), 3),
    "qda": (GaussianClassifier("full"), 3),
    "lda": (GaussianClassifier(), 2),
    "softmax": (make_pipeline(StandardScaler(), LogisticRegression()), 3),
}


class Setting:
    def __init__(self, model, strategy):
        (self.estimator, self.n_classes), self.strategy = MODELS[model], strategy
        self.X, codes = noisy_classes(80, 3, self.n_classes or 2)
        self.y = np.array(["c", "a", "b"])[codes] if self.n_classes else np.sin(self.X).sum(axis=1)

    def learner(self, pool=None, n_told=0, **options):
        pool = self.X if pool is None else pool
        learner = ActiveLearner(self.estimator, pool, strategy=self.strategy, random_state=0, **options)
        learner.tell(np.arange(n_told), self.y[:n_told])
        return learner


def settings(strategies):
    return [(m, s) for m in MODELS for s in strategies if s != "margin" or MODELS[m][1]]


@pytest.fixture(params=settings(STRATEGIES), ids="/".join)
def setting(request):
    return Setting(*request.param)


@pytest.fixture(params=settings(STRATEGIES[:-1]), ids="/".join)
def choosy(request):
    return Setting(*request.param)


def test_from_no_labels_to_an_empty_pool_each_row_is_asked_once(setting):
    learner, asked = setting.learner(), []
    assert learner.estimator_ is None
    while len(rows := learner.ask(7)):
        assert len(rows) == len(learner.scores_) == len(learner.variance_left_) == min(7, 80 - len(asked))
        asked += rows.tolist()
        learner.tell(rows, setting.y[rows])
    assert sorted(asked) == list(range(80))
    assert learner.labelled_.tolist() == asked
    expected = setting.estimator.__sklearn_clone__().fit(setting.X, setting.y).predict(setting.X)
    assert learner.estimator_.predict(setting.X) == pytest.approx(expected)


def test_pending_skipped_and_labelled_rows_are_not_handed_out(setting):
    learner = setting.learner(n_told=12)
    first = learner.ask(20)
    learner.skip([70, 71, first[0]])
    rest = learner.ask(100)
    assert sorted([*first, *rest]) == sorted(set(range(12, 80)) - ({70, 71} - set(first)))
    learner.forget([0, 70])
    assert sorted(learner.ask(5)) == [0, 70]


def test_one_class_then_a_class_seen_late(setting):
    learner = setting.learner()
    for count, label in enumerate(["b", "c", "a"] if setting.n_classes else [1.0, 1.0, 2.0]):
        learner.tell(learner.ask(4), [label] * 4)
        assert (learner.estimator_ is None) == (setting.n_classes > 0 and count == 0)
    assert len(learner.ask(4)) == 4
    assert not setting.n_classes or learner.estimator_.classes_.tolist() == ["a", "b", "c"]


def test_picks_are_reproducible_and_are_positions_whatever_the_index(setting):
    frame = pd.DataFrame(setting.X, columns=list("abc"), index=np.arange(80)[::-1] * 5)
    np.testing.assert_array_equal(setting.learner(frame, 15).ask(9), setting.learner(n_told=15).ask(9))


def test_the_variance_left_never_rises(setting):
    learner = setting.learner(n_told=3)
    learner.ask(40)
    assert (learner.variance_left_[1:] <= learner.variance_left_[:-1]).all()
    assert 0 < learner.variance_left_[-1] < np.inf


def test_repeats_are_measurements(setting):
    learner = setting.learner(setting.X[:15], repeats=True)
    learner.tell(rows := learner.ask(40), setting.y[rows])
    assert len(learner.labelled_) == len(learner.ask(40)) == 40


@pytest.mark.parametrize("n_told", [0, 20])
def test_duplicates_do_not_fill_a_batch(choosy, n_told):
    pool = np.tile(choosy.X, (30, 1))
    learner = choosy.learner(pool, n_told)
    assert len(set(np.r_[learner.ask(10), learner.ask(10)] % 80)) == 20


def test_a_pool_of_copies_still_runs_out_only_when_empty(setting):
    pool = np.tile(setting.X[:12], (4, 1))
    assert sorted(setting.learner(pool, 12).ask(99)) == list(range(12, 48))


def test_dear_rows_are_passed_over(choosy):
    favourites = choosy.learner(n_told=20).ask(5)
    costs = np.where(np.isin(np.arange(80), favourites), 1e4, 1.0)
    assert not set(choosy.learner(n_told=20, costs=costs).ask(5)) & set(favourites)


@pytest.mark.parametrize("shape", ["wide", "collinear", "constant"])
def test_awkward_pools(setting, shape):
    X = setting.X[:25]
    pool = {
        "wide": np.tile(X, 10) + np.eye(25, 30),
        "collinear": np.c_[X, X, np.ones(25)] + 1e6,
        "constant": X * 0 + 1,
    }[shape]
    learner = setting.learner(pool, 10)
    assert len(set(learner.ask(10)) - set(range(10))) == 10
    assert not np.isnan(learner.variance_left_).any()


@pytest.mark.parametrize(("rows", "n_labels"), [([1, 80], 2), ([1, -1], 2), ([1.5], 1), ([True], 1), ([1, 2], 3)])
def test_a_bad_tell_records_nothing(setting, rows, n_labels):
    learner = setting.learner()
    with pytest.raises(ValueError, match=r"[Rr]ow"):
        learner.tell(rows, setting.y[:n_labels])
    with pytest.raises(ValueError, match="label for row 2"):
        learner.tell([1, 2], [setting.y[0], np.nan])
    assert not len(learner.labelled_)
