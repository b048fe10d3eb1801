"""The entries that may be other than zero, and proximal Newton steps on them."""

from dataclasses import replace
from itertools import count

import numpy as np

from rankone._core import row_losses
from rankone._core.types import Array
from rankone._models.logistic.solve.descent import ROUNDING, SUFFICIENT_DECREASE
from rankone._models.logistic.solve.lasso.coordinates import Columns, Coordinatewise
from rankone._models.logistic.solve.lasso.duality import DualPoint, dual_point
from rankone._models.logistic.solve.lasso.factored import Factored
from rankone._models.logistic.solve.lasso.problem import Lasso, norm_change
from rankone._models.logistic.solve.problem import Point

# An entry joins once its correlation is this share of l1, as it is likely to be needed soon.
NEAR = 0.95
FEWEST_NEW = 30
STEPS_A_ROUND = 4
# A working set is factored up to the first size, and up to the second if its passes are costly too.
ALWAYS_FACTORED, MAX_FACTORED = 1200, 3000
# Up to this size, it is factored as a last resort.
LAST_RESORT = 8000


class WorkingSet:
    """The working set, and the current point on it.

    `part` is the problem on the `columns` that hold the entries. `point` and `step` belong to it.
    """

    def __init__(self, lasso: Lasso, weights: Array) -> None:
        self.lasso, self.n_iter, self._must_factor = lasso, 0, False
        self._choose(weights != 0, weights)

    def _choose(self, chosen: Array, weights: Array) -> None:
        chosen = np.where(self.lasso.penalised, chosen, self.lasso.free_entries())
        chosen[-1, 0] |= not chosen.any()
        self.columns = np.flatnonzero(chosen.any(axis=0))
        # A copy of most of the matrix would save little.
        if len(chosen) > 1 and len(self.columns) > 0.8 * chosen.shape[1]:
            self.columns = np.arange(chosen.shape[1])
        self.part = self.lasso if len(self.columns) == chosen.shape[1] else self.lasso.columns(self.columns)
        self._entries = np.flatnonzero(chosen[:, self.columns])
        self._model: Factored | Coordinatewise | None = None
        self._stored: Columns | None = None
        self._age = 0
        self._move_to(self.part.evaluate(weights[:, self.columns]))

    def _move_to(self, point: Point) -> None:
        self.point, self.step = point, np.zeros_like(point.weights)

    def restart(self, lasso: Lasso, weights: Array) -> None:
        """Keep the model for a nearby penalty. The weights must lie within the working set."""
        self.lasso, self.part, self.n_iter = lasso, replace(self.part, l1=lasso.l1, l2=lasso.l2), 0
        self._move_to(self.part.evaluate(weights[:, self.columns]))

    @property
    def weights(self) -> Array:
        weights = np.zeros(self.lasso.shape)
        weights[:, self.columns] = self.point.weights
        return weights

    @property
    def is_factored(self) -> bool:
        size = len(self._entries)
        # Coordinate descent would make a pass over partitioned rows for each entry.
        if self.lasso.parts is not None:
            return True
        return size <= (LAST_RESORT if self._must_factor else ALWAYS_FACTORED) or (
            size <= MAX_FACTORED and size**3 < 3000 * self.part.matrix.pass_cost
        )

    def dual(self) -> DualPoint:
        if self._model is None or not self.step.any():
            return dual_point(self.part, self.point)
        return dual_point(self.part, self.point, self.step, self._model.proba)

    def admit(self, correlations: Array) -> tuple[bool, bool]:
        """Take in the entries of largest correlation. Says whether any had to join, and whether some must wait."""
        lasso, inside = self.lasso, np.zeros(self.lasso.shape, dtype=bool)
        classes, places = np.divmod(self._entries, len(self.columns))
        inside[classes, self.columns[places]] = True
        sizes = np.abs(correlations) * lasso.penalised
        # A model that is not factored pays little for idle entries, and much for a new working set.
        level = lasso.l1 * (1.0 if self._must_factor else NEAR if self.is_factored else 0.5)
        near = np.flatnonzero((sizes > level) & ~inside)
        excess = sizes.flat[near] - lasso.l1
        if not (excess > 1e-13 * lasso.l1).any():
            return False, False
        n_needed = int(np.count_nonzero(excess > 0))
        # Sparse columns overlap little, so many of those above l1 will stay.
        room = max(FEWEST_NEW, int(np.count_nonzero(self.point.weights)), n_needed // 4 * lasso.matrix.is_sparse)
        if len(near) > room and room < MAX_FACTORED:
            near = np.sort(near[np.argpartition(-excess / lasso.lengths[near % len(lasso.lengths)], room)[:room]])
        self.advance()
        weights = self.weights
        if len(weights) == 1 and isinstance(self._model, Factored) and len(near) < len(self._entries) / 4:
            self.columns = np.r_[self.columns, near]
            self.part, self._entries = lasso.columns(self.columns), np.arange(len(self.columns))
            self._model.widen(self.part, lasso.columns(near))
            self._move_to(self.part.evaluate(weights[:, self.columns]))
        else:
            inside &= (weights != 0) | (sizes > level * (1.0 if self._must_factor else NEAR))
            inside.flat[near] = True
            self._choose(inside, weights)
        return True, len(near) < n_needed

    def descend(self, goal: float, noise: Array, max_iter: int, *, afresh: bool) -> None:
        """Go on until a step would gain under `goal`, and leave it in `step`. Those on an old model count as one."""
        self.advance()
        gain_before, self._model = np.inf, None if afresh else self._model
        self.n_iter += self._model is not None
        # Solving a large working set closely is wasted while some entry outside it should join.
        for _ in count() if self.is_factored else range(STEPS_A_ROUND):
            if self._model is None or self._age >= self._model.lifetime:
                if self.n_iter >= max_iter:
                    return
                self._model, self._age, self.n_iter = self._new_model(), 0, self.n_iter + 1
            self.step.flat[self._entries] = self._model.step(
                self.part, self.point, self._entries, noise[self.columns], goal
            )
            gain, self._age = self._gain(), self._age + 1
            # Near the optimum few entries still come or go, and each costs a factor much.
            stuck = self._model.struggled and gain < 1e-7 * self.point.objective
            if stuck and np.count_nonzero(self.point.weights) < 0.9 * LAST_RESORT:
                self.advance()
                self._must_factor = True
                self._choose(self.weights != 0, self.weights)
                return
            if gain <= goal or (gain_before / 2 < gain < 1e-10 * self.point.objective and self._age == 1):
                return
            if not self.advance() and self._age == 1:
                return
            if not gain < gain_before / 4:
                self._model = None
            gain_before = gain

    def _new_model(self) -> Factored | Coordinatewise:
        proba = row_losses.probabilities(self.point.scores)
        if self.is_factored:
            return Factored(self.part, proba, self._entries)
        self._stored = self._stored or Columns(self.part)
        return Coordinatewise(self.part, proba, self._stored)

    def _gain(self) -> float:
        """The fall of the objective along `step`, to first order in the smooth part."""
        rise = norm_change(self.point.weights, self.step) * self.part.penalised
        return -float(np.vdot(self.point.gradient, self.step) + self.part.l1 * rise.sum())

    def advance(self) -> bool:
        """Move as far along `step` as lowers the objective, or leaves it level within rounding."""
        point, step, gain, length = self.point, self.step, self._gain(), 1.0
        for _ in range(60 if step.any() and np.isfinite(gain) else 0):
            trial = self.part.evaluate(point.weights + length * step)
            fall = point.objective - trial.objective
            if fall >= SUFFICIENT_DECREASE * length * max(gain, 0) - ROUNDING * point.objective:
                self._move_to(trial)
                return True
            length *= min(0.5, max(0.1, length * gain / (2 * (length * gain - fall)))) if np.isfinite(fall) else 0.1
        self._move_to(point)
        return False
