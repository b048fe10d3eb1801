"""Picks with the automatic models, and for the best value."""

import numpy as np
import pytest

from rankone import ActiveLearner, AutoClassifier, AutoRegressor, BasisRegression, KernelRegression, LogisticRegression
from rankone._models.auto.solve import GaussianProcess

from chunks import chunked
from twins import slow_gaussian_process

POOL = np.random.default_rng(0).uniform(-2, 2, (400, 2))
HILLS = 3 * np.exp(-2 * ((POOL - 1) ** 2).sum(axis=1)) + np.exp(-((POOL + 1) ** 2).sum(axis=1))
RING = np.where(np.hypot(*POOL.T) < 1.4, "in", "out")


def told(model, labels, count, pool=POOL, **options):
    learner = ActiveLearner(model, pool, random_state=0, **options)
    learner.tell(range(count), labels[:count])
    return learner


def run(learner, labels, rounds, size=5):
    for _ in range(rounds):
        rows = learner.ask(size)
        learner.tell(rows, labels[rows])
    return learner


@pytest.mark.parametrize(
    ("model", "labels"), [(AutoClassifier(), RING), (AutoRegressor(), HILLS)], ids=["classes", "amounts"]
)
def test_between_tunings_it_is_the_fit_with_the_same_settings(model, labels):
    learner = told(model, labels, 40)
    tuned = learner.estimator_.members_.process
    process = run(learner, labels, 3, 2).estimator_.members_.process
    assert process.factor.kernel is tuned.factor.kernel
    rows = model.training_rows(POOL[learner.labelled_], learner.labels_, np.ones(46), None)
    refit = GaussianProcess.fit(tuned.factor.kernel, tuned.noise, rows.X, rows.targets, rows.weights)
    np.testing.assert_allclose(process.predict(POOL), refit.predict(POOL), atol=1e-6)
    # The remembered kernel gives what the model itself would.
    remembered = learner._picking.logits(learner.estimator_, learner._pool._given).T
    np.testing.assert_allclose(remembered, learner.estimator_.members_.outputs(POOL), atol=1e-8)
    assert run(learner, labels, 1, 1).estimator_.members_.process.factor.kernel is not tuned.factor.kernel


@pytest.mark.parametrize("repeats", [False, True])
def test_the_remembered_variances_are_the_process_own(repeats):
    learner = told(AutoRegressor(), HILLS + np.sin(np.arange(400)) / 9, 60, strategy="maximize", repeats=repeats)
    for size in (1, 3, 2, 9, 2):
        model = run(learner, HILLS, 1, size).estimator_
        remembered = learner._picking.variances(model, learner._pool._given)
        np.testing.assert_allclose(remembered, model.members_.process.variances(POOL), rtol=1e-6)


def test_a_corrected_or_forgotten_label_leaves_no_trace():
    learner, labels = (
        told(AutoClassifier(), RING, 41),
        np.where(np.arange(400) == 3, "in" if RING[3] == "out" else "out", RING),
    )
    learner.ask(1)
    learner.tell([3], labels[[3]])
    learner.forget([40])
    expected = told(AutoClassifier(), labels, 40).estimator_.predict_proba(POOL)
    np.testing.assert_array_equal(learner.estimator_.predict_proba(POOL), expected)


def test_it_learns_a_ring_from_few_labels():
    curved, straight = (run(told(model, RING, 10), RING, 8) for model in (AutoClassifier(), LogisticRegression()))
    assert curved.estimator_.score(POOL, RING) > 0.95 > 0.7 > straight.estimator_.score(POOL, RING)


def test_a_regressions_batch_is_the_greedy_one_given_the_pending_rows():
    learner = told(AutoRegressor(), HILLS, 12, POOL[:60])
    learner.mark_pending([20, 21])
    process, known = learner.estimator_.members_.process, [*range(12), 20, 21]

    def mean_variance(rows):
        ones = np.ones(len(rows))
        return slow_gaussian_process(process.factor.kernel, process.noise, POOL[rows], ones, ones, POOL[:60])[1].trace()

    for row in learner.ask(3):
        assert row == min(set(range(60)) - set(known), key=lambda own: mean_variance([*known, own]))
        known.append(row)


def test_a_wrong_linear_model_gets_rows_that_stand_for_the_pool():
    pool = np.random.default_rng(0).lognormal(size=(1500, 2))
    y = np.sqrt(pool).sum(axis=1) + np.minimum(pool[:, 0], 1)

    def loss(strategy, seed):
        learner = run(ActiveLearner(BasisRegression(alpha=0.01), pool, strategy=strategy, random_state=seed), y, 8, 10)
        return np.mean((learner.estimator_.predict(pool) - y) ** 2)

    auto, random = (np.mean([loss(strategy, seed) for seed in range(8)]) for strategy in ("auto", "random"))
    assert auto < random < loss("variance_reduction", 0)


@pytest.mark.parametrize("model", [AutoRegressor(), KernelRegression(0.01, gamma=1.0)], ids=["auto", "kernel"])
@pytest.mark.parametrize(("strategy", "sign"), [("maximize", 1), ("minimize", -1)])
def test_it_leaves_a_lesser_hill_and_finds_the_peak(model, strategy, sign):
    learner = run(ActiveLearner(model, POOL, strategy=strategy, random_state=0), sign * HILLS, 10)
    assert HILLS.argmax() in learner.labelled_


def test_batches_pending_runs_and_costs_spread_the_search():
    # Each setting comes five times, all but alike.
    pool = np.vstack(
        [POOL[:15], np.repeat(POOL[15:80], 5, axis=0) + np.random.default_rng(0).normal(size=(325, 2)) / 1e4]
    )
    whole, in_turn = (told(AutoRegressor(), HILLS, 15, pool, strategy="maximize") for _ in range(2))
    rows = whole.ask(4)
    assert len(set((rows // 5).tolist())) == 4
    assert [in_turn.ask(1)[0] for _ in range(4)] == rows.tolist()
    costs = np.where(np.arange(340) // 5 == rows[0] // 5, 1e3, 1.0)
    assert told(AutoRegressor(), HILLS, 15, pool, strategy="maximize", costs=costs).ask(1)[0] // 5 != rows[0] // 5


@pytest.mark.parametrize("strategy", ["auto", "maximize"])
@pytest.mark.parametrize("model", [AutoRegressor(), BasisRegression(alpha=1.0)], ids=["auto", "linear"])
def test_the_pool_is_used_up_though_its_rows_repeat(model, strategy):
    learner = told(model, HILLS, 6, np.vstack([POOL[:6], POOL[:8], POOL[:8]]), strategy=strategy)
    assert sorted(learner.ask(30)) == list(range(6, 22))


@pytest.mark.parametrize(
    ("model", "labels", "strategy"),
    [(AutoClassifier(), RING, "auto"), (AutoRegressor(), HILLS, "auto"), (AutoRegressor(), HILLS, "maximize")],
    ids=["classes", "amounts", "maximize"],
)
def test_a_dask_pool_gives_the_same_picks(model, labels, strategy):
    here, there = (told(model, labels, 30, pool, strategy=strategy).ask(5) for pool in (POOL, *chunked(POOL)))
    assert here.tolist() == there.tolist()


def test_classes_have_no_best_value():
    with pytest.raises(ValueError, match="needs a regression"):
        ActiveLearner(AutoClassifier(), POOL, strategy="maximize")


def test_the_seed_chooses_the_first_runs_also_on_dask():
    def first(pool, seed):
        return ActiveLearner(AutoRegressor(), pool, strategy="maximize", random_state=seed).ask(4).tolist()

    assert first(POOL, 1) == first(*chunked(POOL), 1) != first(POOL, 2)


def test_a_process_gives_the_covariances_of_differences_between_its_classes():
    from types import SimpleNamespace

    from rankone._picking.strategies.auto import _log_odds_covariances

    root = np.random.default_rng(0).normal(size=(5, 5))
    shared = root @ root.T
    context = SimpleNamespace(has_process=True, covariances=lambda rows, count: (shared[:, :count], shared.diagonal()))
    first, second = np.array([0, 1, 2, 0, 3]), np.array([1, 0, 1, 3, 2])
    covariances, variances = _log_odds_covariances(context, np.zeros((4, 5)), np.arange(5), first, second, 3)
    differences = np.eye(20)[4 * np.arange(5) + first] - np.eye(20)[4 * np.arange(5) + second]
    expected = 2 * differences @ np.kron(shared, np.eye(4)) @ differences.T
    np.testing.assert_allclose(covariances, expected[:, :3])
    np.testing.assert_allclose(variances, expected.diagonal())
