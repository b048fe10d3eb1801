"""How much of an SVM's duality gap the rounding of its scores and its intercept could hide."""

import numpy as np

from rankone._core.matrix.threads import blocks
from rankone._core.types import EPS, Array
from rankone._models.svm.setup import Setup
from rankone._models.svm.solve.pairs import Solutions


def hidden_by_rounding(setup: Setup, found: Solutions, intercept_errors: Array) -> float:
    """Bound the part of the duality gap that rounding may hide.

    A score sums terms β·k(x, z), which can be far larger than it is, and a large cost multiplies its error.
    """
    gram = setup.rows.gram
    pairs = setup.pairs
    shortfalls = found.shortfalls
    alphas = np.abs(found.beta)
    lengths = np.zeros(len(gram))
    is_needed = np.zeros(len(gram), dtype=bool)
    is_needed[pairs.members[(alphas != 0) | (shortfalls > -1e-3)]] = True
    for rows in (needed[block] for needed in [np.flatnonzero(is_needed)] for block in blocks(len(needed), 64)):
        lengths[rows] = np.sqrt(np.abs(gram.against(points := gram.points[rows])(points).diagonal()))
    norms = lengths[pairs.members]
    units = EPS * (2 + np.sqrt(pairs.reduce(np.sign(alphas))))
    spreads = pairs.reduce(alphas * norms)
    sizes = np.sqrt(found.squared_norms)
    summed = np.where(np.isin(np.arange(len(pairs)), list(found.weights)), sizes, spreads)
    shared = units * np.abs(found.intercepts) + intercept_errors
    errors = pairs.spread(units * summed) * norms + pairs.spread(shared)
    costs = np.where(np.isfinite(pairs.margins.costs), pairs.margins.costs, alphas)
    return float(costs @ np.clip(shortfalls + errors, 0, errors) + units @ (found.objectives + spreads * summed))
