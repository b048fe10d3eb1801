"""What each column does to an automatic model's predictions.

Its importance is the mean squared change of the predictions when its values are shuffled among the rows (Sobol's
total effect), as a share of that of all the columns. Its effect is the mean prediction with the column set to each of
some values (Friedman's partial dependence). Neither looks at a label.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import softmax

from rankone._core import progress
from rankone._core.matrix.threads import own_threads, parallel_map
from rankone._core.types import Array
from rankone._models.auto.members import Members
from rankone._models.base.effects import Effect, Source
from rankone.kernels._mixture import Shape

GRID = 12
# Rows that are predicted for each column: half of them shuffled, and half for the curve. There are fewer if it
# would take more than so many products of one row, one landmark and one column; and then fewer columns.
MOST_ROWS = 1200
FEWEST_ROWS = 240
MOST_WORK = 3e9
FEWEST_COLUMNS = 12


def effects_of(members: Members, X: Array, sources: Sequence[Source]) -> list[Effect]:
    """Work out the columns' effects, the most important first. Their `values` are the sources' numbers."""

    def predicted(rows: Array) -> Array:
        outputs = members.outputs(rows)
        return outputs if members.blend.offsets is None else softmax(outputs, axis=1)

    def with_column(rows: Array, places: Array, donors: Array) -> Array:
        """Predict the rows, with the cells at `places` taken from the `donors`."""
        changed = X[rows]
        changed[:, places] = X[donors][:, places]
        return predicted(changed)

    n_landmarks = len(members.process.factor) if members.blend.curved_share else 1
    affordable = MOST_WORK / (X.shape[1] * n_landmarks)
    size = int(np.clip(affordable / len(sources), FEWEST_ROWS, MOST_ROWS)) // 2
    random = np.random.default_rng(0)
    rows = np.resize(random.permutation(len(X)), size)
    donors = random.permutation(rows)
    background = rows[: size // GRID]
    kernel: Any = members.process.factor.kernel
    weights = Shape(*kernel.shape).weights
    relevance = (weights / weights.sum(axis=1, keepdims=True)).sum(axis=0)
    order = np.argsort([-relevance[places].sum() for _, places, _, _ in sources], kind="stable")
    examined = order[: max(FEWEST_COLUMNS, int(affordable / (2 * size)))].tolist()

    def examine(place: int) -> tuple[float, list[Any], Array]:
        """Give how much shuffling one column changes the predictions, some of its values, and its curve."""
        _, places, numbers, is_ordered = sources[place]
        grid = _representatives(numbers, is_ordered=is_ordered)
        curve = with_column(np.tile(background, len(grid)), places, np.repeat(grid, len(background)))
        change = np.sum((with_column(rows, places, donors) - before) ** 2)
        progress.advance(1 / len(examined))
        return change, numbers[grid].tolist(), curve.reshape(len(grid), len(background), -1).mean(axis=1)

    with own_threads():
        before = predicted(X[rows])
        found = dict(zip(examined, parallel_map(examine, examined), strict=True))
    total = sum(change for change, _, _ in found.values()) or 1.0
    effects = []
    for place in order:
        change, values, curve = found.get(place, (np.nan, [], np.empty((0, before.shape[1]))))
        name, _, _, is_ordered = sources[place]
        effects.append(Effect(name, float(change / total), values, curve, is_ordered))
    return sorted(effects, key=lambda effect: -np.nan_to_num(effect.importance, nan=-1))


def _representatives(numbers: Array, *, is_ordered: bool) -> Array:
    """Choose a row for each value that the curve shows."""
    known = np.flatnonzero(~np.isnan(numbers))
    values, firsts, counts = np.unique(numbers[known], return_index=True, return_counts=True)
    if not is_ordered:
        return known[firsts[np.argsort(-counts, kind="stable")[:GRID]]]
    if len(values) <= GRID:
        return known[firsts]
    quantiles = np.searchsorted(np.cumsum(counts), np.linspace(0.02, 0.98, GRID) * len(known))
    # A column that is nearly always the same still shows its ends.
    return known[firsts[np.unique(quantiles) if np.ptp(quantiles) else [0, len(values) - 1]]]
