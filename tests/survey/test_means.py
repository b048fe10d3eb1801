"""Means from a sample, and the draws behind them, against twins and by simulation."""

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import binomtest

from rankone._evaluation.survey.means import SHARE, Domain, Survey, difference, part_of
from rankone._evaluation.survey.predictions import NOISES, _least_squares
from rankone._labelling.sample import Draw, Sample, Weighting

N = 1500
ROWS = np.arange(N)


def drawn(random, chances):
    is_drawn = random.random(N) < chances
    return Survey(chances, is_drawn, is_drawn & False)


def holds(interval, truth):
    return np.nan if interval is None else interval.low <= truth <= interval.high


def test_the_estimate_is_the_mean_prediction_plus_the_weighted_mean_miss():
    random = np.random.default_rng(0)
    values, expected = random.normal(size=(2, N))
    survey = drawn(random, random.uniform(0.02, 0.3, N))
    rows = ROWS[::3]
    sampled = rows[survey.answered[rows]]
    twin = expected[rows].mean() + np.average((values - expected)[sampled], weights=1 / survey.chances[sampled])
    assert Domain(survey, rows).mean(values, expected, None).estimate == pytest.approx(twin)


@pytest.mark.parametrize("hits", [0, 8, 60, 100])
def test_with_no_predictions_it_is_near_wilsons_interval(hits):
    is_drawn = np.arange(10**5) < 200
    whole = Domain(Survey(np.full(10**5, 0.002), is_drawn, is_drawn & False), np.arange(10**5))
    found = whole.mean(1.0 * (np.arange(10**5) < hits), np.full(10**5, hits / 200), SHARE).interval(SHARE)
    assert (found.low, found.high) == pytest.approx(binomtest(hits, 200).proportion_ci(method="wilson"), abs=0.005)


@pytest.mark.parametrize("offset", [0, -4])
@pytest.mark.parametrize("slope", [2, 6, -2], ids=["right", "too sure", "backwards"])
def test_intervals_hold_however_poor_the_predictions(offset, slope):
    random = np.random.default_rng(0)
    x = random.normal(size=N)
    y = 1.0 * (random.random(N) < expit(2 * x + offset))
    expected = expit(slope * x + offset)
    doubts = np.sqrt(expected * (1 - expected))
    sides = [ROWS[x > 0.5], ROWS[x <= 0.5]]
    held = []
    for _ in range(400):
        survey = drawn(random, 0.13 * (0.3 + 0.7 * doubts / doubts.mean()))
        whole, first, second = (Domain(survey, rows).mean(y, expected, SHARE) for rows in (ROWS, *sides))
        recall = part_of(first.times(len(sides[0])), second.times(len(sides[1])))
        gap = y[sides[0]].mean() - y[sides[1]].mean()
        checks = (
            (whole.interval(), y.mean()),
            (difference(first, second).interval(), gap),
            (recall, y[sides[0]].sum() / y.sum()),
        )
        held.append([holds(*check) for check in checks])
    assert np.nanmean(held, axis=0).min() >= 0.92 and np.isnan(held).mean() < 0.02


def test_unknown_rows_widen_a_share_by_all_that_they_could_be():
    values = 1.0 * (ROWS % 2)
    survey = Survey(np.full(N, 0.1), ROWS < 120, (ROWS >= 120) & (ROWS < 150))
    expected = np.full(N, 0.5)
    found = Domain(survey, ROWS).mean(values, expected, SHARE).interval()
    complete = Domain(Survey(survey.chances, ROWS < 150, ROWS < 0), ROWS)
    least, most = (complete.mean(np.where(survey.unknown, bound, values), expected, SHARE) for bound in SHARE)
    assert (least.estimate, found.estimate, most.estimate) == pytest.approx((0.4, 0.5, 0.6))
    assert (found.low, found.high) == pytest.approx((least.interval().low, most.interval().high))


def test_held_out_scores_are_those_of_refits():
    random = np.random.default_rng(0)
    X, targets = random.normal(size=(20, 4)), random.normal(size=(20, 2))
    targets += X[:, :2]

    def refitted(noise):
        others = (np.delete(np.arange(20), row) for row in range(20))
        fits = (np.linalg.solve(X[o].T @ X[o] + noise * np.eye(4), X[o].T @ targets[o]) for o in others)
        return np.array([row @ weights for row, weights in zip(X, fits, strict=True)])

    axes, sizes, _ = np.linalg.svd(X, full_matrices=False)
    twin = min(map(refitted, NOISES), key=lambda scores: np.square(scores - targets).sum())
    np.testing.assert_allclose(_least_squares(axes, sizes**2, targets)[1], twin)


def test_each_row_is_drawn_with_the_chance_that_is_recorded():
    weights = [np.resize([0.3, 1, 4], 9), np.resize([6, 0.3], 6)]
    weightings = Weighting(0.1, weights[0]), Weighting(0.2, weights[1])
    draw = Draw(0.3, 12)
    samples = [Sample(seed, weightings=weightings) for seed in range(4000)]
    chances = samples[0].chances(np.arange(12), draw)
    assert chances[[0, 2, 11]] == pytest.approx([0.1 + 0.03 + 0.6, 1, 0.3])
    members = [sample.members_at(draw) for sample in samples]
    assert np.bincount(np.concatenate(members)) / 4000 == pytest.approx(chances, abs=0.025)
    even = [rows[sample.is_even(rows, draw)] for sample, rows in zip(samples, members, strict=True)]
    assert np.bincount(np.concatenate(even)) / 4000 == pytest.approx(0.16, abs=0.02)
    # Weights change nothing that was drawn before them.
    for sample in samples[:200]:
        assert sample.members_at(Draw(0.1, 12)).tolist() == Sample(sample.seed).members_at(Draw(0.1, 12)).tolist()
