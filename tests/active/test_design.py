import itertools

import numpy as np
import pytest

from rankone import optimal_design
from rankone.basis import Polynomial

GRID = np.linspace(-1, 1, 2001)[:, None]


@pytest.mark.parametrize("shift", [0, 2000])
def test_the_cubics_optimal_design(shift):
    design = optimal_design(GRID + shift, 8, basis=Polynomial(3), random_state=0)
    np.testing.assert_allclose(GRID[design.rows, 0], np.repeat([-1, -0.4472, 0.4472, 1], 2), atol=2e-3)
    assert 0.999 < design.efficiency <= 1


@pytest.mark.parametrize("criterion", ["A", "I"])
def test_the_quadratic_puts_half_its_runs_in_the_middle(criterion):
    design = optimal_design(GRID[::10], 8, basis=Polynomial(2), criterion=criterion, random_state=0)
    np.testing.assert_allclose(GRID[::10][design.rows, 0], [-1, -1, 0, 0, 0, 0, 1, 1], atol=1e-9)
    assert design.efficiency > 0.99


@pytest.mark.parametrize("criterion", ["D", "A", "I"])
@pytest.mark.parametrize("repeats", [True, False])
@pytest.mark.parametrize("n_made", [0, 2])
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_the_efficiency_is_a_lower_bound(criterion, repeats, n_made, seed):
    points = np.random.default_rng(seed).normal(size=(9 + n_made, 2)) * [1, 5] + 2
    rows = np.c_[np.ones(len(points)), points]

    def value(runs):
        used = rows[[*runs, *range(9, len(points))]]
        if np.linalg.matrix_rank(used) < 3:
            return 0
        inverse = np.linalg.inv(used.T @ used)
        return {
            "D": np.linalg.det(inverse) ** (-1 / 3),
            "A": 1 / inverse.trace(),
            "I": 1 / (rows[:9] @ inverse @ rows[:9].T).trace(),
        }[criterion]

    choices = itertools.combinations_with_replacement if repeats else itertools.combinations
    best = max(map(value, choices(range(9), 4)))
    design = optimal_design(points[:9], 4, criterion=criterion, existing=points[9:], repeats=repeats, random_state=0)
    assert 0.7 < design.efficiency <= value(design.rows) / best + 1e-12
    assert value(design.rows) > 0.98 * best
    assert repeats or len(set(design.rows)) == 4


def test_extending_fills_in_what_is_missing():
    design = optimal_design(GRID, 1, basis=Polynomial(2), existing=[[-1], [1]])
    assert GRID[design.rows, 0] == pytest.approx([0])


@pytest.mark.parametrize(
    ("candidates", "n", "options", "cause"),
    [
        (GRID, 3, {"basis": Polynomial(3)}, "4 coefficients, which 3 more runs cannot"),
        (GRID[:2], 5, {"basis": Polynomial(3)}, "span 2 of the model's 4"),
        (GRID[:2], 5, {"repeats": False}, "cannot give 5 runs"),
        (GRID, 5, {"criterion": "E"}, "criterion must be"),
        (GRID, 5, {"existing": [[1, 2]]}, "2 features"),
    ],
)
def test_bad_input(candidates, n, options, cause):
    with pytest.raises(ValueError, match=cause):
        optimal_design(candidates, n, **options)
