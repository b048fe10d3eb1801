"""A covariance as its principal axes, measured in units that make the columns' own irrelevant."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh, svd

from rankone._core.matrix.threads import blas_threads
from rankone._core.types import Array
from rankone._models.gaussian.moments import diagonal_of, is_thin

# Singular means that the correlations have an eigenvalue under this much for each column.
SINGULAR = 1e-13
THREADED_ORDER = 500


@dataclass(frozen=True)
class Covariance:
    """The covariance `(1 − shrinkage)·sample + shrinkage·I`, once each column is divided by its unit.

    `sample` holds the unshrunk variance along each of the `axes`; no axes means the columns themselves.
    With fewer axes than columns, a vector's part outside their span follows as d more coordinates.
    """

    units: Array
    axes: Array | None
    sample: Array
    shrinkage: float

    @classmethod
    def shrunk(cls, scatter: Array, divisor: float, units: Array, shrinkage: float) -> Covariance:
        if scatter.ndim == 1:
            return cls(units, None, scatter / divisor / units**2, shrinkage)
        with blas_threads(when=len(scatter) > THREADED_ORDER):
            if is_thin(scatter):
                _, roots, axes = svd(scatter / units, full_matrices=False, check_finite=False)
                return cls(units, axes, np.pad(roots**2 / divisor, (0, len(units))), shrinkage)
            values, vectors = eigh(scatter / units / units[:, None], driver="evd", check_finite=False)
        return cls(units, vectors.T, np.maximum(values, 0) / divisor, shrinkage)

    @classmethod
    def regular(cls, scatter: Array, divisor: float) -> Covariance | None:
        """The covariance unshrunk, or None if it is singular."""
        units = np.sqrt(diagonal_of(scatter) / divisor)
        if is_thin(scatter) or not units.all():
            return None
        covariance = cls.shrunk(scatter, divisor, units, 0.0)
        return covariance if covariance.sample.min(initial=1) > covariance.least_regular else None

    @property
    def least_regular(self) -> float:
        return SINGULAR * len(self.units)

    @property
    def variances(self) -> Array:
        return (1 - self.shrinkage) * self.sample + self.shrinkage

    def coordinates(self, vectors: Array) -> Array:
        if self.axes is None:
            return vectors / self.units
        along = vectors @ (self.axes / self.units).T
        return np.hstack([along, vectors / self.units - along @ self.axes]) if is_thin(self.axes) else along

    def _from_coordinates(self, coordinates: Array) -> Array:
        if self.axes is None:
            return coordinates
        along, outside = np.split(coordinates, [len(self.axes)], axis=1)
        return (along - outside @ self.axes.T) @ self.axes + outside if is_thin(self.axes) else along @ self.axes

    def distances(self, vectors: Array) -> Array:
        """The squared Mahalanobis distance vᵀΣ⁻¹v of each row v."""
        coordinates = self.coordinates(vectors)
        return np.square(coordinates, out=coordinates) @ (1 / self.variances)

    def sensitivities(self, vectors: Array) -> Array:
        """Each row's squared Mahalanobis distance, and ‖Σ⁻¹v‖², its sensitivity to an error in Σ."""
        coordinates = self.coordinates(vectors)
        return self.variances ** np.array([[-1], [-2]]) @ np.square(coordinates, out=coordinates).T

    def solve(self, vectors: Array) -> Array:
        return self._from_coordinates(self.coordinates(vectors) / self.variances) / self.units

    def colour(self, noise: Array) -> Array:
        """Standard normal rows, turned into rows with this covariance."""
        return self._from_coordinates(self.coordinates(noise * self.units) * np.sqrt(self.variances)) * self.units

    def of_combinations(self, weights: Array) -> Array:
        """The covariance of some linear combinations: `weights·Σ·weightsᵀ`."""
        root = self.coordinates(weights * self.units * self.units) * np.sqrt(self.variances)
        return root @ root.T

    def log_normaliser(self, variances: Array) -> Array:
        """log det(2πΣ), for each row of variances along these axes."""
        width = len(self.units)
        rank = width if self.axes is None else len(self.axes)
        outside = (width - rank) * np.log(variances[..., -1]) if rank < width else 0.0
        return np.log(variances[..., :rank]).sum(axis=-1) + outside + np.log(np.sqrt(2 * np.pi) * self.units).sum() * 2
