"""The automatic models' kernel: a sum of four, in each of which every column has a weight of its own.

With z a row's standardised values and r their ranks, it is

    Σ linearⱼ·zⱼ·zⱼ′  +  Σ additiveⱼ·exp(−rate·|Δrⱼ|)  +  a·exp(−Σ laplaceⱼ·|Δrⱼ|)  +  b·exp(−Σ rbfⱼ·Δzⱼ²)

Ranks make the second and third blind to units and outliers, as a tree is. The other two extrapolate.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from rankone._core.types import Array
from rankone.kernels._base import Against, Kernel
from rankone.kernels._columnwise import Coordinates, pair_sums

# A column's ranks are interpolated between so many of its quantiles.
KNOTS = 129
# Ranks run from 0 to this, so that two of them differ by 1 on average.
RANK_RANGE = 3.0
# The two values of an indicator are this far apart. Standardising would let a rare one dwarf every other column.
INDICATOR_STEP = 1.5
# By the size of a float: exp(−this) stands for anything smaller, whose products would be subnormal, and slow.
VANISHING = {4: 30.0, 8: 100.0}
# A value further out than this, in standard deviations, is held there so that its square is finite.
FURTHEST = 1e100


class Scaling(NamedTuple):
    """How columns become standardised values and ranks. `knots` and their `ranks` are (columns, knots)."""

    centre: Array
    multipliers: Array
    knots: Array
    ranks: Array

    @classmethod
    def of(cls, X: Array, weights: Array) -> Self:
        """Measure the columns of some weighted rows. A constant column counts for nothing."""
        shares = weights / weights.sum()
        size = np.abs(X).max(axis=0).astype(np.float64).clip(1e-300)
        unit = X / size
        centre = shares @ unit
        low = unit.min(axis=0)
        high = unit.max(axis=0)
        is_indicator = ((unit == low) | (unit == high)).all(axis=0)
        spreads = np.where(is_indicator, (high - low) / INDICATOR_STEP, np.sqrt(shares @ (unit - centre) ** 2))
        varies = (high - low > 1e-14) & (size > 1e-280)
        multipliers = np.divide(1, spreads * size, out=np.zeros(len(size)), where=varies)
        knots, ranks = np.empty((2, X.shape[1], min(KNOTS, len(X))))
        for j, column in enumerate(X.T):
            values, places = np.unique(column, return_inverse=True)
            masses = np.bincount(places, shares)
            chosen = np.sort(places)[np.linspace(0, len(X) - 1, knots.shape[1]).round().astype(int)]
            knots[j] = values[chosen]
            ranks[j] = RANK_RANGE * (np.cumsum(masses) - masses / 2)[chosen]
        return cls(centre * size, multipliers, knots, ranks)

    def standardised(self, rows: Array) -> Array:
        with np.errstate(over="ignore"):
            return ((rows - self.centre) * self.multipliers).clip(-FURTHEST, FURTHEST)

    def ranked(self, rows: Array) -> Array:
        return np.array(list(map(np.interp, rows.T, self.knots, self.ranks))).T


class Shape(NamedTuple):
    """The kernel's settings. `weights` is (4, columns): those of the linear, additive, Laplace and RBF terms."""

    weights: Array
    laplace_size: float
    rbf_size: float
    rate: float

    def terms(self, z: Array, r: Coordinates, other_z: Array, other_r: Coordinates) -> tuple[Array, Array, Array]:
        """Give the kernel between two sets of rows, and its Laplace and RBF terms, in the precision of `z`."""
        linear, additive, laplace, rbf = self.weights.astype(z.dtype)
        rough, total = pair_sums(r, other_r, laplace, additive)
        smooth = (z * (2 * rbf)) @ other_z.T
        smooth -= (z**2 @ rbf)[:, None]
        smooth -= other_z**2 @ rbf
        for exponents, size in ((np.negative(rough, out=rough), self.laplace_size), (smooth, self.rbf_size)):
            np.exp(exponents.clip(-VANISHING[z.itemsize], 0.0, out=exponents), out=exponents)
            exponents *= size
            total += exponents
        total += (z * linear) @ other_z.T
        return total, rough, smooth

    def diagonal(self, z: Array) -> Array:
        return z**2 @ self.weights[0] + (self.weights[1].sum() + self.laplace_size + self.rbf_size)


class Mixture(Kernel):
    """The sum of the four kernels. Its parameters are the fields of a `Scaling` and of a `Shape`, as tuples."""

    def __init__(self, scaling: tuple[Array, ...], shape: tuple[Any, ...]) -> None:
        self.scaling = scaling
        self.shape = shape

    def __repr__(self, N_CHAR_MAX: int = 0) -> str:
        return f"<a linear, additive, Laplace and RBF kernel on {len(self.scaling[0])} columns>"

    def against(self, columns: Array) -> Against:
        scaling = Scaling(*self.scaling)
        shape = Shape(*self.shape)

        def values_and_ranks(rows: Array) -> tuple[Array, Coordinates]:
            return scaling.standardised(rows), Coordinates.of(scaling.ranked(rows), shape.rate)

        others = values_and_ranks(columns)
        return lambda rows: shape.terms(*values_and_ranks(rows), *others)[0]

    def gram_diagonal(self, rows: Array) -> Array:
        return Shape(*self.shape).diagonal(Scaling(*self.scaling).standardised(rows))

    def direct_cost(self, rows: Array) -> tuple[int, int]:
        return 5 * rows.shape[1] + 4, 6 * rows.shape[1] + 1
