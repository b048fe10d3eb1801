"""The bound on the rows that a search has left, against a slow twin and against the truth."""

import itertools
import math

import numpy as np
import pytest

from rankone._aims.stopping import RULED_OUT, SHARES, STAKES, Evidence, fewest_to_spoil
from rankone._labelling.checks import Checks


def ever_rich(pools, drawn, is_sought):
    """Bet draw by draw, knowing every label."""
    wealth = SHARES.copy()
    for pool, row in zip(pools, drawn, strict=True):
        chance = np.mean(is_sought[pool])
        wealth = wealth * (1 - STAKES if is_sought[row] else 1 + STAKES * chance / (1 - chance))
        if wealth.sum() >= RULED_OUT:
            return True
    return False


def untidy_check(random, n_rows, n_draws):
    """Draw from pools that rows enter and leave at will."""
    checks, pools = Checks(), []
    is_out = random.random(n_rows) < 0.1
    for _ in range(n_draws):
        is_out ^= random.random(n_rows) < 0.01
        is_in_pool = ~is_out
        is_in_pool[checks.rows] = False
        if draws := list(checks.next_draws(is_in_pool, 1, int(random.integers(2**31)))):
            checks = checks.after(draws)
            pools.append(np.flatnonzero(is_in_pool))
    return checks, pools


def evidence_of(checks, is_sought, is_unknown):
    counts = checks.count_in_pools(is_sought & ~is_unknown), checks.count_in_pools(is_unknown)
    return Evidence(checks.pool_sizes, *counts, ~(is_sought | is_unknown)[checks.rows], int(is_unknown.sum()))


@pytest.mark.parametrize("seed", range(12))
def test_a_number_is_ruled_out_only_if_every_way_to_hide_so_many_is(seed):
    random = np.random.default_rng(seed)
    checks, pools = untidy_check(random, 40, 30)
    is_unknown = np.ones(40, dtype=bool)
    is_unknown[checks.rows[random.random(len(checks)) < 0.97]] = False
    is_found = ~is_unknown & (random.random(40) < 0.02)
    assert checks.count_in_pools(is_unknown).tolist() == [is_unknown[pool].sum() for pool in pools]
    evidence = evidence_of(checks, is_found, is_unknown)
    most = evidence.most_left()
    assert [evidence.rules_out(count) for count in range(15)] == [count > most for count in range(15)]
    for hidden in itertools.combinations(np.flatnonzero(is_unknown), most + 1):
        assert ever_rich(pools, checks.rows, is_found | np.isin(np.arange(40), hidden))


@pytest.mark.slow
@pytest.mark.parametrize("n_sought", [1, 3, 12])
def test_the_bound_holds_at_all_times_at_once(n_sought):
    n_false = 0
    for seed in range(400):
        checks = Checks().after(list(Checks().next_draws(np.ones(100, dtype=bool), 100, seed)))
        is_sought = np.arange(100) < n_sought
        # Between finds the bound only falls, so it is lowest just before one.
        for n_read in np.flatnonzero(is_sought[checks.rows]):
            is_unknown = ~np.isin(np.arange(100), checks.rows[:n_read])
            if evidence_of(checks, is_sought, is_unknown).rules_out(int((is_sought & is_unknown).sum())):
                n_false += 1
                break
    assert 0 < n_false <= 0.05 * 400 + 2 * math.sqrt(400 * 0.05)


@pytest.mark.parametrize(("n_rows", "n_left"), [(1000, 1), (1000, 4), (30, 7), (5, 5)])
def test_the_misses_that_are_forecast_are_just_enough(n_rows, n_left):
    nothing = np.zeros(n_rows, dtype=bool)
    needed = evidence_of(Checks(), nothing, ~nothing).misses_to_rule_out(n_left, n_rows, 0)
    for count in (needed - 1, needed):
        checks = Checks().after(list(Checks().next_draws(~nothing, count, 0))) if count else Checks()
        is_unknown = ~np.isin(np.arange(n_rows), checks.rows)
        assert evidence_of(checks, nothing, is_unknown).rules_out(n_left) == (count == needed)


def test_the_fewest_that_spoil_a_recall():
    for found, recall in itertools.product(range(1, 200), (0.7, 0.9, 0.95, 1.0)):
        fewest = fewest_to_spoil(found, recall)
        assert found / (found + fewest) < recall <= found / (found + fewest - 1) + 1e-12
