"""How much of an SVM's duality gap the rounding of its scores and its intercept could hide."""

import numpy as np

from rankone._matrix.threads import blocks
from rankone._models.svm_setup import Setup
from rankone._solvers.svm.duality import SvmSolution
from rankone._types import EPS


def hidden_by_rounding(setup: Setup, solutions: list[SvmSolution]) -> float:
    """A score sums terms β·k(x, z), which can be far larger than it is, and a large cost multiplies its error."""
    gram, total = setup.rows.gram, 0.0
    shortfalls = [
        1 - pair.margins.signs * (own.scores + own.intercept) for pair, own in zip(setup.pairs, solutions, strict=True)
    ]
    lengths, is_needed = np.zeros(len(gram)), np.zeros(len(gram), dtype=bool)
    for pair, own, short in zip(setup.pairs, solutions, shortfalls, strict=True):
        is_needed[pair.members[(own.beta != 0) | (short > -1e-3)]] = True
    for rows in (needed[block] for needed in [np.flatnonzero(is_needed)] for block in blocks(len(needed), 64)):
        lengths[rows] = np.sqrt(np.abs(gram.against(points := gram.points[rows])(points).diagonal()))
    for pair, own, short in zip(setup.pairs, solutions, shortfalls, strict=True):
        alphas, norms, unit = np.abs(own.beta), lengths[pair.members], EPS * (2 + np.count_nonzero(own.beta) ** 0.5)
        spread, size = float(alphas @ norms), np.sqrt(own.squared_norm)
        errors = unit * (norms * (spread if own.weights is None else size) + abs(own.intercept))
        if setup.centre is not None:
            errors += (len(setup.centre) + 2) * EPS * size * np.linalg.norm(setup.centre)
        costs = np.where(np.isfinite(pair.margins.costs), pair.margins.costs, alphas)
        total += unit * own.certificate.objective
        total += float(costs @ np.clip(short + errors, 0, errors)) + unit * spread * (
            spread if own.weights is None else size
        )
    return float(total)
