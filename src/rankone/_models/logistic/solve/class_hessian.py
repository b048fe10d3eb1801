"""The softmax loss's Hessian in some of the classes' own weights."""

from itertools import combinations_with_replacement

import numpy as np

from rankone._core import row_losses
from rankone._core.matrix.base import BLOCK_CELLS, Matrix
from rankone._core.matrix.threads import blocks, parallel_sum
from rankone._core.types import Array


def class_hessian(matrix: Matrix, proba: Array, costs: Array, classes: Array, columns: Array) -> Array:
    """Over the weights that each belong to one of these `classes`, which are in order, and one of these `columns`."""
    roots, own_roots = (proba * np.sqrt(costs)).T, np.sqrt(costs * row_losses.variances(proba))
    # Products of vanishing probabilities are subnormal, and those slow a processor a hundredfold.
    roots[roots < 1e-100 * roots.max()], own_roots[own_roots < 1e-100 * own_roots.max()] = 0.0, 0.0
    ends = np.searchsorted(classes, np.arange(len(proba) + 1))

    spans = list(map(slice, ends[:-1], ends[1:]))
    if matrix.gram_cost < matrix.n_rows * matrix.width**2 / 4:
        stored, hessian = matrix.slab(slice(None)).tocsc(), np.empty((len(columns), len(columns)))
        parts = [stored[:, columns[span]] for span in spans]
        for one, other in combinations_with_replacement(range(len(proba)), 2):
            weights = own_roots[one] ** 2 if one == other else -roots[:, one] * roots[:, other]
            pair = ((parts[one] * weights[:, None]).T @ parts[other]).toarray()
            hessian[spans[one], spans[other]], hessian[spans[other], spans[one]] = pair, pair.T
        return hessian

    def visit(block: slice) -> Array:
        rows = matrix.rows(block).take(columns, axis=1)
        spread = rows * roots[block].take(classes, axis=1)
        part = -(spread.T @ spread)
        for k, span in enumerate(spans):
            scaled = rows[:, span] * own_roots[k, block, None]
            part[span, span] = scaled.T @ scaled
        return part

    return parallel_sum(visit, blocks(matrix.n_rows, max(512, BLOCK_CELLS // max(1, len(columns)))))
