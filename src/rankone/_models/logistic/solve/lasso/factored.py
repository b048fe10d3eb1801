"""The quadratic model of a working set that is small enough to factor."""

import numpy as np

from rankone._core.matrix.lazy import over_rows
from rankone._core.types import Array
from rankone._models.logistic.solve.lasso.active_set import Quadratics
from rankone._models.logistic.solve.lasso.problem import Lasso
from rankone._models.logistic.solve.problem import Point

# A Hessian costs about one step for every so many entries.
ENTRIES_PER_STEP = 15


@over_rows()
def _cross_curvature(lasso: Lasso, added: Lasso, proba: Array) -> Array:
    return lasso.matrix.rmatvec(added.matrix.rows(slice(None)).T * (lasso.loss.costs * proba[0] * proba[1]))


class Factored:
    """The quadratic model at `proba`. It can serve `lifetime` steps before a new one would be cheaper."""

    struggled = False

    def __init__(self, lasso: Lasso, proba: Array, entries: Array) -> None:
        self.proba, self.lifetime = proba, max(1, len(entries) // ENTRIES_PER_STEP - 1)
        self._quadratics = Quadratics.of(lasso.hessian(proba, lasso.loss.costs, entries)[None])

    def widen(self, lasso: Lasso, added: Lasso) -> None:
        """Border the Hessian of two classes, whose matrix now ends with the `added` columns."""
        rows = _cross_curvature(lasso, added, self.proba)
        rows[:, -len(rows) :] += lasso.l2 * np.eye(len(rows))
        self._quadratics = self._quadratics.bordered(rows)

    def step(self, lasso: Lasso, point: Point, entries: Array, noise: Array, goal: float) -> Array:
        """The exact minimum, whatever the `goal`."""
        columns = entries % lasso.matrix.width
        given = point.weights.flat[entries], point.gradient.flat[entries], lasso.l1 * lasso.penalised[columns]
        return self._quadratics.minimise(*(part[None] for part in (*given, noise[columns] / 2)))[0]
