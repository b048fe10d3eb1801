"""The Gaussian process and the expected gain, beside slow and obvious twins."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from scipy.stats import multivariate_normal

from rankone._models.process.axes import LevelAxis, NumberAxis
from rankone._models.process.front import Room, hypervolume, is_on_front
from rankone._models.process.kernel import LEAST_NOISE, RunKernel, negative_evidence
from rankone._models.process.posterior import Posterior
from rankone._picking.runs.outlook import Belief
from rankone._targets.goals import Goal

SEEDS = st.integers(0, 10_000)
DESCRIBED = np.array([[0.0, 1], [1, 1], [np.nan, np.nan], [3, 0]])
AXES = [NumberAxis(0, 1, 100, is_log=True), LevelAxis(1), LevelAxis.described(1, DESCRIBED), NumberAxis(2, -1, 1)]


def some_runs(random, count):
    return np.column_stack([random.uniform(1, 100, count), random.integers(4, size=count), random.normal(size=count)])


@given(SEEDS)
def test_the_evidence_and_its_gradient(seed):
    random = np.random.default_rng(seed)
    runs, targets, settings = some_runs(random, 9), random.normal(size=9), random.normal(size=7) / 2
    squares = np.array([axis.squares(runs, runs) for axis in AXES])
    kernel = RunKernel(AXES, np.exp(settings[:4]), *np.exp(settings[4:]))
    covariance = kernel(runs, runs) + (kernel.noise + LEAST_NOISE) * np.eye(9)
    loss, gradient = negative_evidence(settings, squares, targets)
    assert loss + 4.5 * np.log(2 * np.pi) == pytest.approx(-multivariate_normal(cov=covariance).logpdf(targets))
    slopes = approx_fprime(settings, lambda at: negative_evidence(at, squares, targets)[0], 1e-7)
    assert gradient == pytest.approx(slopes, abs=1e-4)


@given(SEEDS)
def test_the_posterior_and_a_pending_run(seed):
    random = np.random.default_rng(seed)
    runs, new = some_runs(random, 12), some_runs(random, 5)
    amounts = -np.exp(2 * runs[:, 2])
    fitted = Posterior.fitted(AXES, runs, amounts, "max")
    kernel = fitted.kernel
    weights = np.linalg.solve(kernel(runs, runs) + kernel.noise * np.eye(12), kernel(runs, new))
    means, variances = fitted.at(new)
    assert fitted.scale.back(fitted.targets) == pytest.approx(amounts, abs=1e-9)
    assert means == pytest.approx(fitted.targets @ weights, abs=1e-7)
    assert variances == pytest.approx((kernel(new, new) - kernel(new, runs) @ weights).diagonal(), abs=1e-7)
    later_means, later_variances = fitted.expecting(new[:1]).at(new)
    assert later_means == pytest.approx(means, abs=1e-7)
    assert later_variances[0] < min(variances[0], kernel.noise)


def volume_by_cells(merits):
    """The merits are whole numbers up to 6."""
    cells = np.indices([6] * merits.shape[1]).reshape(merits.shape[1], -1).T
    return (cells[:, None] < merits).all(axis=2).any(axis=1).mean()


@given(SEEDS, st.integers(1, 4))
def test_the_front_and_its_volume(seed, n_goals):
    merits = np.random.default_rng(seed).integers(0, 7, (12, n_goals))
    is_beaten = [((merits >= run).all(axis=1) & (merits > run).any(axis=1)).any() for run in merits]
    assert is_on_front(merits).tolist() == [not beaten for beaten in is_beaten]
    assert hypervolume(merits / 6) == pytest.approx(volume_by_cells(merits))


def test_the_expected_gain_is_that_of_many_draws():
    random = np.random.default_rng(0)
    goals = [Goal.of("a", "max", "0..0.8"), Goal.of("b", "min"), Goal.of("c", "0.3")]
    means, errors = np.array([0.7, 0.4, 0.45]), np.array([0.2, 0.1, 0.15])
    beliefs = [Belief(goal, means[[k]], errors[[k]], np.asarray) for k, goal in enumerate(goals)]

    def merits_of(amounts):
        return np.column_stack([goal.merits(a.clip(*goal.bounds)) for goal, a in zip(goals, amounts.T, strict=True)])

    done, floor = merits_of(random.uniform(0.2, 0.75, (6, 3))), np.array([0.0, -1, -1])
    room = Room.above(done, floor, np.array([belief.best_merit for belief in beliefs]))
    before = hypervolume(done - floor)
    draws = merits_of(random.normal(means, errors, (3000, 3)))
    gains = [hypervolume(np.vstack([done, draw]) - floor) - before for draw in draws]
    assert room.expected_gains([belief.excess for belief in beliefs])[0] == pytest.approx(np.mean(gains), rel=0.05)


@given(SEEDS)
def test_the_compiled_kernel_equals_the_plain_one(seed):
    random = np.random.default_rng(seed)
    kernel = RunKernel(AXES, 10.0 ** random.uniform(-3, 1, len(AXES)), 0.7, 0.4, 0.01)
    runs, others = some_runs(random, 5), some_runs(random, 37)
    plain = kernel(runs, others)
    with mock.patch("rankone._models.process.kernel.COMPILED_TERMS", 0):
        np.testing.assert_allclose(kernel(runs, others), plain, rtol=1e-11)
