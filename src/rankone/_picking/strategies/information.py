"""The information A = ridge + Σ weight·φφᵀ, and what one more row does to the variances v = φᵀA⁻¹φ.

With a = A⁻¹φᵤ·√(w/(1 + w·v(u))), adding row u at weight w gives A⁻¹ ← A⁻¹ − aaᵀ. So every variance
falls by (φ·a)², in one pass over the pool. A itself is kept as a triangular factor, which does not drift.
"""

import numpy as np
from scipy.linalg import solve_triangular

from rankone._core.matrix.threads import blocks
from rankone._core.types import Array
from rankone._models.regression.solve import stack
from rankone._picking.strategies.space import VAGUE, Space

# A variance above this comes from VAGUE alone: the rows so far say nothing about that direction.
UNDETERMINED = 1e-5 / VAGUE
# Updates subtract, so a quantity is worked out afresh once it has fallen by this factor.
CANCELLATION = 1e-5


class Information:
    """The factor of A. Without a ridge it is in the pool's whitened coordinates, where any rank will do."""

    def __init__(self, space: Space, rows: Array, weights: Array) -> None:
        self.space = space
        width = space.matrix.width
        self._coordinates = None if space.ridge else space.whitening
        if self._coordinates is None:
            prior = np.full(width, space.ridge, dtype=np.float64)
            if space.fit_intercept:
                prior[-1] = VAGUE
        else:
            prior = np.full(len(self._coordinates), VAGUE)
        self._upper = np.diag(np.sqrt(prior))
        if len(rows):
            for block in blocks(len(rows), 5000):
                self._stack(rows[block], weights[block])

    def _stack(self, rows: Array, weights: Array) -> None:
        self._upper = stack(self._upper, self._in_coordinates(self.space.matrix.rows(rows)) * np.sqrt(weights)[:, None])

    def _in_coordinates(self, features: Array) -> Array:
        return features if self._coordinates is None else features @ self._coordinates.T

    def whiten(self, features: Array) -> Array:
        """Give rows whose inner products are the covariances φᵀA⁻¹φ′."""
        return solve_triangular(self._upper, self._in_coordinates(features).T, trans="T", check_finite=False).T

    def solve(self, vector: Array) -> Array:
        """Multiply a vector by A⁻¹."""
        solved = solve_triangular(self._upper, self.whiten(vector), check_finite=False)
        return solved if self._coordinates is None else solved @ self._coordinates

    def root(self) -> Array:
        """Give T such that A⁻¹ = TᵀT."""
        return self.whiten(np.eye(self.space.matrix.width)).T

    def add(self, row: int, weight: float) -> Array:
        """Add a row. Return the vector a by which A⁻¹ falls, as aaᵀ."""
        features = self.space.matrix.rows(slice(row, row + 1))[0]
        whitened = self.whiten(features)
        fall = self.solve(features) * np.sqrt(weight / (1 + weight * (whitened @ whitened)))
        self._stack(np.array([row]), np.array([weight]))
        return fall


class Tracker:
    """The pool's variances, kept up to date as rows are added. Each quantity costs nothing until it is read."""

    def __init__(self, information: Information, goal: Array | None = None) -> None:
        """Start to track the variances as rows are added.

        `goal` is a matrix L whose ‖Lβ‖ should be estimated well; by default, the pool's predictions.
        """
        self.information = information
        self._space = information.space
        self._goal = self._space.goal if goal is None else goal
        self._known: dict[str, tuple[Array, float]] = {}

    @property
    def variances(self) -> Array:
        """v for every row."""
        if "variances" not in self._known:
            self._remember("variances", self._space.squared_lengths(self.information.root()))
        return self._known["variances"][0]

    @property
    def influences(self) -> Array:
        """‖L·A⁻¹φ‖² for every row. Times w/(1 + w·v), it is the fall of `total` that the row would bring."""
        if "influences" not in self._known:
            root = self.information.root()
            self._remember("influences", self._space.squared_lengths(self._goal @ root.T @ root))
        return self._known["influences"][0]

    @property
    def total(self) -> float:
        """The trace of L·A⁻¹·Lᵀ: by default, the pool's mean variance."""
        if "total" not in self._known:
            self._remember("total", np.array([np.sum(self.information.whiten(self._goal) ** 2)]))
        return float(self._known["total"][0][0])

    def _remember(self, name: str, values: Array) -> None:
        """Keep a quantity, with the floor below which it must be worked out afresh."""
        self._known[name] = values, CANCELLATION * float(values.max())

    def add(self, row: int, weight: float) -> None:
        """Add a row to the information, and update the quantities that have been read."""
        known = {name: values for name, (values, _) in self._known.items()}
        if "variances" in known and known["variances"][row] < UNDETERMINED < self._known["variances"][1] / CANCELLATION:
            # Rows in the span are competing, and updates would drown them in the rounding of those outside it.
            known = {}
            self._known = {}
        fall = self.information.add(row, weight)
        image = self._goal @ fall
        if "influences" in known:
            # In terms of the new A⁻¹, which is the old one less aaᵀ.
            along, across = self._space.matrix.dot(np.array([fall, self.information.solve(image @ self._goal)]))
            known["influences"] -= along * (2 * across + along * (image @ image))
        elif "variances" in known:
            along = self._space.matrix.dot(fall[None])[0]
        if "variances" in known:
            known["variances"] -= np.square(along, out=along)
        if "total" in known:
            known["total"] -= image @ image
        self._known = {name: (values, floor) for name, (values, floor) in self._known.items() if values.max() > floor}
