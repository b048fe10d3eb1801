"""Coordinate descent on the quadratic model of a large working set, whose Hessian is never formed.

Sweeps of coordinate descent in random order find which entries are zero. Conjugate gradients then
move the others together, which correlated columns need.

The sweeps are the inner solver of newGLMNET: Yuan, Ho and Lin (2012), "An improved GLMNET for
L1-regularized logistic regression".
"""

import numpy as np
from scipy import sparse

from rankone._core import row_losses
from rankone._core.compiled import compiled
from rankone._core.matrix.threads import stop_if_abandoned
from rankone._core.types import Array
from rankone._models.logistic.solve.lasso.duality import gap
from rankone._models.logistic.solve.lasso.problem import Lasso, norm_change
from rankone._models.logistic.solve.problem import Point

MAX_SWEEPS, MAX_SUBSPACE_STEPS, MAX_ITERATIONS = 40, 5, 60
# A step that takes more products than this has met a nearly singular Hessian.
MAX_PRODUCTS = 300
# Each run of conjugate gradients cuts the residual by this factor.
REDUCTION = 0.2
# Damping keeps an entry with almost no curvature from moving a logit by much more than this.
LARGEST_MOVE = 4.0
# Far from the optimum, a step is solved only until its residual has fallen by this factor.
FORCING = 0.3
# Entries at zero take part if their correlation is this share of l1.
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
        self.peaks = lasso.matrix.column_peaks()
        self.rows = stored.indices.astype(np.int32, copy=False).view(np.uint32)


class Coordinatewise:
    """The quadratic model at `proba`, minimised by coordinate descent."""

    lifetime, struggled = 1, False

    def __init__(self, lasso: Lasso, proba: Array, columns: Columns) -> None:
        self.proba, self.columns = proba, columns
        self.curvatures = lasso.loss.costs * row_losses.variances(proba)
        self.diagonal = np.array([lasso.matrix.column_squares(curvature) for curvature in self.curvatures])

    def step(self, lasso: Lasso, point: Point, entries: Array, noise: Array, goal: float) -> Array:
        """A rough step if it gains more than `goal`, and otherwise one whose own duality gap is under that."""
        # The other entries will be looked at again before the next step.
        correlations = np.abs(point.gradient.flat[entries]) + lasso.l1 * ~lasso.penalised[entries % lasso.matrix.width]
        wanted = (point.weights.flat[entries] != 0) | (correlations > NEAR * lasso.l1)
        search, step = _Search(self, lasso, point, entries[wanted]), np.zeros(len(entries))
        rough, random = FORCING * search.residual_size(), np.random.default_rng(0)
        # Memory serves runs of entries far faster than single ones.
        runs = np.array_split(np.arange(len(search.step)), 256)

        def is_done() -> bool:
            if search.residual_size() > rough:
                return False
            return goal > LOOSE_GOAL * point.objective or search.gain() > goal or search.gap(noise) <= goal

        for _ in range(MAX_SWEEPS):
            stop_if_abandoned()
            n_changed = search.sweep(np.concatenate([runs[run] for run in random.permutation(len(runs))]))
            if is_done():
                break
            if n_changed <= SETTLED * len(search.step):
                search.subspace_step()
                self.struggled = search.n_products > MAX_PRODUCTS
                if self.struggled or is_done():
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
        self.step, self._slopes = np.zeros(len(entries)), self._gradient.copy()
        least = np.abs(self._residuals()) * model.columns.peaks[self._places[1]] / LARGEST_MOVE
        self._ridge = np.maximum(self._l2, least - model.diagonal.flat[entries])
        self._diagonal = model.diagonal.flat[entries] + self._ridge + 1e-290
        self.n_products = 0
        self._changes = np.zeros((lasso.shape[0], lasso.matrix.n_rows))

    def _spread(self, values: Array) -> Array:
        spread = np.zeros(self._lasso.shape)
        spread.flat[self._entries] = values
        return spread

    def _residuals(self) -> Array:
        signs = np.sign(self._weights + self.step)
        return np.where(signs, self._slopes + self._l1 * signs, np.maximum(np.abs(self._slopes) - self._l1, 0))

    def residual_size(self) -> float:
        return float(np.sqrt(self._residuals() ** 2 @ (1 / self._diagonal)))

    def gain(self) -> float:
        return -float(self._gradient @ self.step + self._l1 @ norm_change(self._weights, self.step))

    def gap(self, noise: Array) -> float:
        moved = self._weights + self.step
        correlations = self._spread(self._slopes - self._l2 * moved)
        return gap(self._lasso, self._spread(moved), self._point.objective, 0.0, correlations, noise)

    def sweep(self, order: Array) -> int:
        """One sweep of coordinate descent. Returns how many entries changed their sign, or left or reached zero."""
        model, stored, before = self._model, self._model.columns, np.sign(self._weights + self.step)
        binary = len(self._changes) == 1
        row_weights = model.curvatures if binary else self._lasso.loss.costs * model.proba
        mean = np.empty(0) if binary else (model.proba * self._changes).sum(axis=0)
        quadratic = self._weights, self._gradient, self._diagonal, self._l1, self._ridge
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

        self.n_products += 1
        product = self._lasso.matrix.fused_product(self._spread(direction), respond)
        return product.flat[self._entries] + self._ridge * direction, changes

    def subspace_step(self) -> None:
        """Move the entries in use together. Those that reach zero stay there, and the rest move again."""
        self._slopes = self._gradient + self._times(self.step)[0]
        for _ in range(MAX_SUBSPACE_STEPS):
            weights = self._weights + self.step
            signs = np.sign(weights) * (self._l1 > 0)
            move, product, changes = self._solve(-self._slopes - self._l1 * signs, (weights != 0) | (self._l1 == 0))
            for length in 0.3 ** np.arange(8):
                crossed = signs * (weights + length * move) < 0
                taken = np.where(crossed, -weights, length * move)
                slope_change, shift = self._times(taken) if crossed.any() else (length * product, length * changes)
                if (self._slopes + self._l1 * signs + slope_change / 2) @ taken < 0:
                    self.step = np.where(crossed, -self._weights, self.step + taken)
                    self._slopes, self._changes = self._slopes + slope_change, self._changes + shift
                    break
            if length == 1 or not crossed.any():
                return

    def _solve(self, residual: Array, face: Array) -> tuple[Array, Array, Array]:
        """Roughly H⁻¹·residual on the face, by conjugate gradients; and what `_times` would give for it."""
        scales, (move, direction, total) = face / self._diagonal, np.zeros((3, len(face)))
        changes, rho, target = np.zeros_like(self._changes), np.inf, REDUCTION**2 * (residual**2 @ scales)
        for _ in range(MAX_ITERATIONS):
            rho, rho_before = residual**2 @ scales, rho
            if not rho > target:
                break
            direction = scales * residual + rho / rho_before * direction
            product, change = self._times(direction)
            if not (curvature := direction @ product) > 0:
                break
            move, total, changes = (
                a + rho / curvature * b for a, b in ((move, direction), (total, product), (changes, change))
            )
            residual = residual - rho / curvature * product
        return move, total, changes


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
    ridge: Array,
    order: Array,
    slopes: Array,
    step: Array,
    changes: Array,
    mean: Array,
) -> None:
    """Minimise along each entry in turn, and record the slope met there. Only softmax has a `mean` change."""
    for entry in order:
        k, first, last = classes[entry], np.uint64(ends[columns[entry]]), np.uint64(ends[columns[entry] + 1])
        slope, class_changes, own_weights = gradient[entry] + ridge[entry] * step[entry], changes[k], row_weights[k]
        for at in range(first, last):
            row = rows[at]
            slope += (
                values[at] * own_weights[row] * (class_changes[row] - mean[row] if len(mean) else class_changes[row])
            )
        rise = step[entry] - (slope + l1[entry]) / diagonal[entry]
        best = min(max(-weights[entry], rise), step[entry] - (slope - l1[entry]) / diagonal[entry])
        move, step[entry], slopes[entry] = best - step[entry], best, slope
        if move != 0:
            for at in range(first, last):
                class_changes[rows[at]] += move * values[at]
            for at in range(first, last if len(mean) else first):
                mean[rows[at]] += move * values[at] * proba[k, rows[at]]
