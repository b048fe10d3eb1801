"""How far the score of a search's winner understates its loss.

Each bootstrap draw of the rows picks its own winner from the table of held-out losses, and scores
it on the rows that were not drawn. Nothing is refitted.

A draw chooses from fewer distinct rows than the search did. On a small table, one that misses the
hard rows picks a wildly overconfident model that the search never would, so the correction is a
trimmed mean.
"""

import numpy as np

from rankone._core.types import Array

N_DRAWS = 1000
TRIM = 0.25
# Beyond this many, rows or groups are pooled at random: a pool is as independent as its members.
MAX_UNITS = 400


def optimism_of(losses: Array, weights: Array, groups: Array | None, random: np.random.RandomState) -> float:
    """Estimate how far choosing the best candidate flatters its loss. `losses` has the shape (candidates, rows)."""
    counted = np.isfinite(losses).all(axis=0) & (weights > 0)
    units = np.unique(np.flatnonzero(counted) if groups is None else groups[counted], return_inverse=True)[1]
    if not counted.any() or not units.any():
        return np.nan
    units = random.permutation(units.max() + 1)[units] % MAX_UNITS
    masses = np.bincount(units, weights[counted])
    totals = np.array([np.bincount(units, weights[counted] * loss[counted]) for loss in losses]).T
    n_units = len(masses)
    drawn = random.randint(n_units, size=(N_DRAWS, n_units)) + n_units * np.arange(N_DRAWS)[:, None]
    counts = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape).astype(np.float64)
    counts = counts[(counts == 0).any(axis=1)]
    undrawn = (counts == 0).astype(np.float64)
    undrawn_losses = (undrawn @ totals) / (undrawn @ masses)[:, None]
    winners_losses = undrawn_losses[np.arange(len(counts)), (counts @ totals).argmin(axis=1)]
    # Measuring against the overall winner on the same rows cancels most of the bootstrap's own noise.
    best = totals.sum(axis=0).argmin()
    regrets = np.sort(winners_losses - undrawn_losses[:, best])
    trimmed = int(TRIM * len(regrets))
    return max(0.0, float(regrets[trimmed : len(regrets) - trimmed].mean()))
