"""Rows as the least-squares solver takes them: expanded by a basis, and measured from a typical row."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from rankone._core import inputs
from rankone._core.matrix.base import BLOCK_CELLS
from rankone._core.matrix.dense import probe_stride, typical_row
from rankone._core.matrix.partitions import Part
from rankone._core.matrix.threads import blocks
from rankone._core.types import Array
from rankone._models.base.feature_maps import apply_basis, fit_basis, polynomial_origin
from rankone._models.regression.solve import Block, Factor, negative_gradient


@dataclass(frozen=True)
class Frame:
    """A fitted `basis`, any `origin` about which it is expanded, and the `centre` that is taken off each design row.

    A design row is the intercept's 1 if there is one, then the features, then the target.
    """

    basis: Any
    origin: Array | None
    centre: Array
    fit_intercept: bool

    @classmethod
    def of(cls, model: Any, rows: Array, targets: Array) -> Self:
        """Fit a model's basis to these rows, and choose the centre."""
        inputs.require_number("alpha", model.alpha, minimum=0, inclusive=True)
        inputs.require_flags(model, "fit_intercept")
        basis = fit_basis(model.basis, rows)
        origin = polynomial_origin(basis, rows, shift_free=model.fit_intercept and not model.alpha)
        some = slice(None, None, probe_stride(len(rows)))
        typical = typical_row(np.column_stack([apply_basis(basis, rows[some], origin), targets[some]]))
        centre = np.r_[0.0, typical] if model.fit_intercept else np.zeros(len(typical))
        return cls(basis, origin, centre, bool(model.fit_intercept))

    @property
    def level(self) -> float:
        """What is taken off the targets."""
        return float(self.centre[-1])

    @property
    def block_rows(self) -> int:
        """How many design rows to make at once."""
        return max(2 * len(self.centre), BLOCK_CELLS // (2 * len(self.centre)))

    def design(self, rows: Array, targets: Array | float = 0.0) -> Array:
        features = apply_basis(self.basis, rows, self.origin)
        width = features.shape[1]
        data = np.empty((len(rows), self.fit_intercept + width + 1), order="F")
        if data.shape[1] != len(self.centre):
            raise ValueError(f"The basis gave {width} features, which is not the number it was fitted with.")
        data[:, 0] = 1.0
        data[:, -1 - width : -1] = features
        data[:, -1] = targets
        data -= self.centre
        return data

    def slices(self, n_rows: int) -> list[slice]:
        return blocks(n_rows, self.block_rows)

    def design_blocks(self, rows: Array, targets: Array, weights: Array) -> list[Block]:
        """List functions that each make a block of the design, with its weights. Rows with no weight are left out."""

        def make(block: slice) -> tuple[Array, Array]:
            kept = block if weights[block].all() else block.start + np.flatnonzero(weights[block])
            return self.design(rows[kept], targets[kept]), weights[kept]

        return [partial(make, block) for block in self.slices(len(rows)) if weights[block].any()]

    def empty_factor(self, alpha: float) -> Factor:
        return Factor.empty(len(self.centre) - 1, int(self.fit_intercept), float(alpha))

    def factor_of_part(self, part: Part) -> Factor:
        return self.empty_factor(0.0).with_blocks(self.design_blocks(part.X, inputs.amounts(part.y), part.weights))

    def descent_of_part(self, beta: Array, part: Part) -> Array:
        return negative_gradient(self.design_blocks(part.X, inputs.amounts(part.y), part.weights), beta)
