"""Kernel least squares on blocks, and the picks that it makes, against slow and obvious twins."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import clone

import rankone
from rankone._models.vectors.estimator import VectorClassifier, VectorRegressor
from rankone._models.vectors.growing import GrowingFit
from rankone._models.vectors.kernel import SHARPNESS, BlockKernel, Rows, parts_of
from rankone._models.vectors.names import Names
from rankone._models.vectors.scorer import VectorScorer
from rankone._models.vectors.solve import System
from rankone._picking.by_vectors import _Lowering, _weighted_draw

BLOCKS = [("plain", 2), ("terms", 9), ("vectors", 5)]
SEEDS = st.integers(0, 10_000)


def problem(seed, n_rows=18):
    """Rows of all three kinds of block, of which two are equal; their parts; and a class for each."""
    random = np.random.default_rng(seed)
    y = np.arange(n_rows) % 3
    X = random.normal(size=(n_rows, 16)) + random.normal(size=(3, 16))[y]
    X[:, 2:11] *= random.random((n_rows, 9)) < 0.4
    X[-1] = X[0]
    return X, parts_of(BLOCKS, X), y


def twin_kernel(kernel, left, right):
    total, start = kernel.constant, 0
    for part, share in zip(kernel.parts, kernel.shares, strict=True):
        block = slice(start, start := start + part.width)
        distances = cdist(left[:, block], right[:, block], "sqeuclidean") / part.spread
        total = total + share * np.exp(-kernel.sharpness * SHARPNESS[part.kind] * distances)
    return total


def weights_and_groups(seed, n_rows):
    random = np.random.default_rng(seed)
    weights = random.choice([0, 0.5, 1, 3], n_rows) if seed % 2 else np.ones(n_rows)
    weights[:9] = weights[:9].clip(0.5)
    return weights, np.arange(n_rows) // 2 if seed % 3 else None


def test_the_kernel_is_its_formula_and_a_spread_is_the_mean_distance():
    X, parts, _ = problem(0)
    kernel = BlockKernel(parts, [0.2, 0.3, 0.5], 0.7)
    for stored in (X, sparse.csr_array(X)):
        rows = Rows.of(stored, parts)
        np.testing.assert_allclose(kernel(rows, rows[:5]), twin_kernel(kernel, X, X[:5]), atol=kernel.rounding(rows))
    assert parts[2].spread == pytest.approx(cdist(X[:, 11:], X[:, 11:], "sqeuclidean").sum() / (18 * 17))


@given(SEEDS, st.sampled_from([1e-6, 0.04, 3.0]))
def test_held_out_amounts_are_those_of_refits(seed, noise):
    X, parts, classes = problem(seed)
    y = 1000 + 5 * classes + X[:, 0]
    weights, groups = weights_and_groups(seed, len(y))
    model = VectorRegressor(parts, noise=noise)
    result = rankone.leave_one_out(model, X, y, sample_weight=weights, groups=groups)
    units = np.arange(len(y)) if groups is None else groups
    for row, unit in enumerate(units):
        refit = clone(model).fit(X[units != unit], y[units != unit], weights[units != unit])
        assert abs(refit.predict(X[[row]])[0] - result.decision[row]) <= result.error_bound[row] + 1e-9
    assert result.error_bound.max() < (1e-5 if noise > 0.01 else np.inf)


@given(SEEDS, st.booleans())
def test_held_out_classes_are_those_of_refits(seed, has_names):
    X, parts, y = problem(seed)
    weights, groups = weights_and_groups(seed, len(y))
    names = Names.learned(np.arange(3), Rows.of(X[3:6], parts), Rows.of(X, parts), 2)
    model = VectorClassifier(parts, names=names.to_state() if has_names else None)
    result = rankone.leave_one_out(model, X, y, sample_weight=weights, groups=groups)
    temperature = clone(model).fit(X, y, weights, groups=groups).temperature_
    units = np.arange(len(y)) if groups is None else groups
    for row, unit in enumerate(units):
        refit = clone(model).fit(X[units != unit], y[units != unit], weights[units != unit])
        scores = refit.decision_function(X[[row]])[0] / refit.temperature_
        np.testing.assert_allclose(result.decision[row], temperature * scores, atol=1e-6 * temperature)


@given(SEEDS)
def test_a_bound_covers_an_inverse_that_is_wrong(seed):
    X, parts, y = problem(seed)
    random = np.random.default_rng(seed)
    rows = Rows.of(X, parts)
    exact = System.of(BlockKernel(parts, [0.2, 0.3, 0.5])(rows, rows), np.full(len(y), 0.04))
    spoiled = System(exact.matrix, exact.inverse + 1e-4 * random.normal(size=exact.inverse.shape), exact.least_noise)
    targets, groups = np.eye(3)[y], weights_and_groups(seed, len(y))[1]
    right, found = (system.held_out(targets, groups, 0.0) for system in (exact, spoiled))
    misses = np.abs(found.values - right.values).max(axis=0)
    assert misses.max() > 1e-7 and (misses <= found.bound).all()


def test_the_trust_in_names_is_the_one_that_misses_least():
    X, parts, y = problem(1, 60)
    rows = Rows.of(X, parts)
    found = []
    for order in ([0, 1, 2], [1, 2, 0]):
        centres = np.array([X[y == k].mean(axis=0) for k in order])
        names = Names.learned(np.arange(3), Rows.of(centres, parts), rows, 2)
        model = VectorClassifier(parts, names=names.to_state())
        gram = twin_kernel(model.kernel_for(16), X, X) + model.noise * np.eye(60)

        def missed(trust, names=names, gram=gram):
            targets = np.eye(3)[y] - 1 / 3 - trust * names.prior(rows)
            others = (np.delete(np.arange(60), row) for row in range(60))
            fits = [gram[row, o] @ np.linalg.solve(gram[np.ix_(o, o)], targets[o]) for row, o in enumerate(others)]
            return np.square(targets - fits).sum()

        best = np.polynomial.Polynomial.fit([0, 1, 2], list(map(missed, [0, 1, 2])), 2).deriv().roots()[0]
        found.append(VectorScorer(model, X, y, None, None).best_trusts()[0])
        assert found[-1] == pytest.approx(max(0, (60 * best + 3 * 1.5) / 63), abs=0.006)
    assert found[0] > 0.5 > 0.1 > found[1]


@given(SEEDS)
def test_a_growing_fit_is_a_fresh_one(seed):
    X, parts, _ = problem(seed, 30)
    random = np.random.default_rng(seed)
    kernel = BlockKernel(parts, [0.2, 0.3, 0.5])
    fit, order = GrowingFit(X, kernel, 0.04), random.permutation(30)
    for count, n_sampled in [(0, 5), (1, 5), (4, 5), (4, 9), (12, 9), (7, 9), (20, 9)]:
        fit.follow(np.sort(order[:count]))
        rows = X[fit.labelled]
        assert sorted(fit.labelled) == sorted(order[:count])
        gram = twin_kernel(kernel, rows, rows) + 0.04 * np.eye(count)
        np.testing.assert_allclose(fit.inverse @ gram, np.eye(count), atol=1e-9)
        np.testing.assert_allclose(
            fit.against(np.arange(n_sampled))[1], twin_kernel(kernel, X[:n_sampled], rows), atol=1e-5
        )


def test_a_gain_is_the_fall_in_the_weighted_variance():
    X, parts, _ = problem(2)
    prior = twin_kernel(BlockKernel(parts, [0.2, 0.3, 0.5]), X, X)
    stakes = np.random.default_rng(0).dirichlet(np.ones(len(X)))

    def variance_left(rows):
        explained = prior[:, rows] @ np.linalg.solve(prior[np.ix_(rows, rows)] + 0.1 * np.eye(len(rows)), prior[rows])
        return stakes @ (prior - explained).diagonal() / 0.1

    lowering, taken = _Lowering(prior.astype(np.float32), stakes, 0.1), []
    for _ in range(6):
        falls = [-1 if row in taken else variance_left(taken) - variance_left([*taken, row]) for row in range(len(X))]
        np.testing.assert_allclose(lowering.gains(), falls, atol=1e-3)
        taken.append(int(np.argmax(falls)))
        lowering.take(taken[-1])
        assert lowering.variance_left == pytest.approx(variance_left(taken), rel=1e-4)


def test_a_weighted_draw_stands_for_all_the_rows():
    random = np.random.default_rng(0)
    weights, values = np.exp(-4 * random.random(300)), random.random(300)
    values += weights
    draws = [_weighted_draw(weights, 100, random) for _ in range(300)]
    mean = np.mean([stakes @ values[rows] for rows, stakes in draws])
    assert mean == pytest.approx(np.average(values, weights=weights), abs=0.005)
