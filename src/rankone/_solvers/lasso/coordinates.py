"""The quadratic model of a large working set, which is never formed.

Sweeps of coordinate descent in random order find which entries are zero. Conjugate gradients then
move the others together, which correlated columns need.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from rankone._compiled import compiled
from rankone._matrix.threads import stop_if_abandoned
from rankone._solvers.lasso.duality import gap
from rankone._solvers.lasso.problem import Lasso, norm_change, variances
from rankone._solvers.problem import Point
from rankone._types import Array

MAX_ROUNDS, MAX_PRODUCTS = 40, 100
# Far from the optimum, a step is solved only until its residual has fallen by this factor.
FORCING = 0.3
# Entries at zero take part if their pull is this share of l1.
NEAR = 0.9
# Conjugate gradients start once a sweep changes the signs of under this share of the entries.
SETTLED = 0.02
# A goal above this share of the objective is not meant to prove anything.
LOOSE_GOAL = 1e-4


class Columns:
    """A matrix by columns, which outlives the models on it."""

    def __init__(self, lasso: Lasso) -> None:
        stored = sparse.csc_array(lasso.matrix.slab(slice(None)))
        self.values, self.ends = stored.data, stored.indptr.astype(np.int64)
        self.rows = stored.indices.astype(np.int32, copy=False).view(np.uint32)


class Coordinatewise:
    """The curvature at `proba`."""

    lifetime = 1

    def __init__(self, lasso: Lasso, proba: Array, columns: Columns) -> None:
        self.proba, self.columns = proba, columns
        self.curvatures = lasso.loss.costs * variances(proba)
        self.diagonal = np.array([lasso.matrix.column_squares(own) for own in self.curvatures])

    def step(self, lasso: Lasso, point: Point, entries: Array, noise: Array, goal: float) -> Array:
        """A rough step if it gains more than `goal`, and otherwise one whose own duality gap is under that."""
        # The other entries will be looked at again before the next step.
        pulls = np.abs(point.gradient.flat[entries]) + lasso.l1 * ~lasso.penalised[entries % lasso.matrix.width]
        wanted = (point.weights.flat[entries] != 0) | (pulls > NEAR * lasso.l1)
        search, step = _Search(self, lasso, point, entries[wanted]), np.zeros(len(entries))
        rough, random = FORCING * search.residual_size(), np.random.default_rng(0)
        # Memory serves runs of entries far faster than single ones.
        runs = np.array_split(np.arange(len(search.step)), 256)

        def is_done(residual_size: float) -> bool:
            if residual_size > rough:
                return False
            return goal > LOOSE_GOAL * point.objective or search.gain() > goal or search.gap(noise) <= goal

        for _ in range(MAX_ROUNDS):
            stop_if_abandoned()
            n_changed = search.sweep(np.concatenate([runs[run] for run in random.permutation(len(runs))]))
            if is_done(search.residual_size()) or (n_changed <= SETTLED * len(search.step) and search.glide(is_done)):
                break
        step[wanted] = search.step
        return step


class _Search:
    """A `step`, the `changes` that it makes in the logits, and the model's `slopes` there."""

    def __init__(self, model: Coordinatewise, lasso: Lasso, point: Point, entries: Array) -> None:
        self._model, self._lasso, self._point, self._entries = model, lasso, point, entries
        self._places = np.divmod(entries, lasso.matrix.width)
        penalised = lasso.penalised[self._places[1]]
        self._l1, self._l2 = lasso.l1 * penalised, lasso.l2 * penalised
        self._weights, self._gradient = point.weights.flat[entries], point.gradient.flat[entries]
        self._diagonal = model.diagonal.flat[entries] + self._l2 + 1e-290
        self.step, self._slopes = np.zeros(len(entries)), self._gradient.copy()
        self._changes = np.zeros((lasso.shape[0], lasso.matrix.n_rows))

    def _spread(self, values: Array) -> Array:
        spread = np.zeros(self._lasso.shape)
        spread.flat[self._entries] = values
        return spread

    def residual_size(self) -> float:
        signs = np.sign(self._weights + self.step)
        residuals = np.where(signs, self._slopes + self._l1 * signs, np.maximum(np.abs(self._slopes) - self._l1, 0))
        return float(np.sqrt(residuals**2 @ (1 / self._diagonal)))

    def gain(self) -> float:
        return -float(self._gradient @ self.step + self._l1 @ norm_change(self._weights, self.step))

    def gap(self, noise: Array) -> float:
        moved = self._weights + self.step
        pulls = self._spread(self._slopes - self._l2 * moved)
        return gap(self._lasso, self._spread(moved), self._point.objective, 0.0, pulls, noise)

    def sweep(self, order: Array) -> int:
        """Returns how many entries changed their sign, or left or reached zero."""
        model, stored, before = self._model, self._model.columns, np.sign(self._weights + self.step)
        binary = len(self._changes) == 1
        row_weights = model.curvatures if binary else self._lasso.loss.costs * model.proba
        mean = np.empty(0) if binary else (model.proba * self._changes).sum(axis=0)
        quadratic = self._weights, self._gradient, self._diagonal, self._l1, self._l2
        data = stored.values, stored.rows, stored.ends, row_weights, model.proba
        _sweep(*data, *self._places, *quadratic, order, self._slopes, self.step, self._changes, mean)
        return int(np.count_nonzero(before != np.sign(self._weights + self.step)))

    def _times(self, direction: Array) -> tuple[Array, Array]:
        """The Hessian's product, and the changes in the logits."""
        model, costs, changes = self._model, self._lasso.loss.costs, np.empty_like(self._changes)

        def respond(block: slice, change: Array) -> Array:
            changes[:, block], proba = change, model.proba[:, block]
            if len(change) == 1:
                return model.curvatures[:, block] * change
            return costs[block] * proba * (change - (proba * change).sum(axis=0))

        product = self._lasso.matrix.round_trip(self._spread(direction), respond)
        return product.flat[self._entries] + self._l2 * direction, changes

    def glide(self, is_done: Callable[[float], bool]) -> bool:
        """Conjugate gradients with the signs held, until some entries want to change theirs. Says if it is done."""
        self._slopes = self._gradient + self._times(self.step)[0]
        signs = np.sign(self._weights + self.step)
        scales = ((signs != 0) | (self._l1 == 0)) / self._diagonal
        direction, energy = np.zeros(len(signs)), np.inf
        for _ in range(MAX_PRODUCTS):
            residual = -self._slopes - self._l1 * signs
            energy, energy_before = residual**2 @ scales, energy
            if is_done(size := self.residual_size()):
                return True
            if energy < size**2 / 4:
                break
            direction = scales * residual + energy / energy_before * direction
            product, changes = self._times(direction)
            length = energy / (direction @ product)
            # An entry that crosses zero costs more than the model on these signs says.
            crossed = np.maximum(-signs * (self._weights + self.step + length * direction), 0)
            crossed_before = np.maximum(-signs * (self._weights + self.step), 0)
            if not (length > 0 and 2 * self._l1 @ (crossed - crossed_before) < length * energy / 2):
                break
            self.step += length * direction
            self._slopes += length * product
            self._changes += length * changes
        return False


@compiled
def _sweep(
    values: Array,
    rows: Array,
    ends: Array,
    row_weights: Array,
    proba: Array,
    classes: Array,
    columns: Array,
    weights: Array,
    gradient: Array,
    diagonal: Array,
    l1: Array,
    l2: Array,
    order: Array,
    slopes: Array,
    step: Array,
    changes: Array,
    mean: Array,
) -> None:
    """Minimise along each entry in turn, and record the slope met there. Only softmax has a `mean` change."""
    for entry in order:
        k, first, last = classes[entry], np.uint64(ends[columns[entry]]), np.uint64(ends[columns[entry] + 1])
        slope, own, own_weights = gradient[entry] + l2[entry] * step[entry], changes[k], row_weights[k]
        for at in range(first, last):
            row = rows[at]
            slope += values[at] * own_weights[row] * (own[row] - mean[row] if len(mean) else own[row])
        rise = step[entry] - (slope + l1[entry]) / diagonal[entry]
        best = min(max(-weights[entry], rise), step[entry] - (slope - l1[entry]) / diagonal[entry])
        move, step[entry], slopes[entry] = best - step[entry], best, slope
        if move != 0:
            for at in range(first, last):
                own[rows[at]] += move * values[at]
            for at in range(first, last if len(mean) else first):
                mean[rows[at]] += move * values[at] * proba[k, rows[at]]
