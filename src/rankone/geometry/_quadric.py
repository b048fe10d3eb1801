"""A quadratic function in the frame where it is diagonal, and the kind of surface where it is zero.

f(x) = Σ squares·u² + slopes·u + constant, with u = frame·(x − origin). The frame is made from the
model's own spreads, so "is this term zero?" has one answer under any rotation, shift or change of units.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from rankone._core.types import EPS, Array
from rankone._models.gaussian.solve import Gaussians

# Terms that cancel to this share of their size count as zero, beyond what rounding explains.
NEGLIGIBLE = 1e-12


@dataclass(frozen=True)
class Quadric:
    """A quadratic function f in its diagonal frame.

    `level` is f at the point `centre` where the squares vanish, and `gradient` holds the slopes that remain there.
    No `frame` means the identity. `extent` is the size, in the caller's units, of the region of interest.
    """

    origin: Array
    frame: Array | None
    squares: Array
    slopes: Array
    constant: float
    level: float
    extent: Array
    noise: float = NEGLIGIBLE

    @classmethod
    def flat(cls, slopes: Array, constant: float, origin: Array, extent: Array) -> Quadric:
        """Make a linear function, which has no squares."""
        slopes = slopes if np.isfinite(constant) else np.zeros(len(slopes))
        return cls(origin, None, np.zeros(len(slopes)), slopes, constant, constant, extent)

    @classmethod
    def between(cls, fit: Gaussians, first: int, second: int) -> Quadric:
        """Give the log-odds of the second class against the first."""
        apart = fit.means[second] - fit.means[first]
        covariances = (fit.covariance(first), fit.covariance(second))
        origin = fit.means[first] + apart / 2
        extent = np.abs(apart) / 2
        extent[fit.used] += 4 * np.maximum(covariances[0].units, covariances[1].units)
        priors = fit.log_priors[[first, second]]
        if np.isinf(priors).any():
            return cls.flat(0 * apart, 0.0 if np.isinf(priors).all() else priors[1] - priors[0], origin, extent)
        # Means that differ only by their own rounding are equal.
        rounding = 4 * EPS * np.abs(fit.means[[first, second]]).max(axis=0)
        odds = float(priors[1] - priors[0])
        if covariances[0] is covariances[1]:
            slopes = np.zeros(len(apart))
            if (np.abs(apart) > rounding + NEGLIGIBLE * extent).any():
                slopes[fit.used] = covariances[0].solve(apart[None, fit.used])[0]
            return cls.flat(slopes, odds if abs(odds) > NEGLIGIBLE else 0.0, origin, extent)
        frame, variances, noise = _shared_axes(fit.matrix(first), fit.matrix(second))
        half = frame @ apart / 2
        precisions = 1 / variances
        shift = np.linalg.norm(np.abs(frame) @ rounding)
        sizes = precisions.sum(axis=0)
        squares = (precisions[0] - precisions[1]) / 2
        squares[np.abs(squares) <= noise * sizes] = 0.0
        curved = squares != 0
        slopes = half * sizes
        # The flat directions are known only as well as the gentlest curve stands out from the noise.
        axis_error = noise * (sizes[curved] / np.abs(squares[curved])).max(initial=1)
        if np.linalg.norm(half[~curved]) <= axis_error * np.linalg.norm(half) + shift + noise:
            slopes[~curved] = 0.0
        terms = np.r_[odds, np.log(variances[0] / variances[1])[curved] / 2, squares * half**2]
        vertex_terms = slopes[curved] ** 2 / (4 * squares[curved])
        level = terms.sum() - vertex_terms.sum()
        level_error = shift * np.linalg.norm(slopes[curved] * sizes[curved] / squares[curved])
        if abs(level) <= axis_error * (1 + np.abs(terms).sum() + np.abs(vertex_terms).sum()) + level_error:
            level = 0.0
        return cls(origin, frame, squares, slopes, float(terms.sum()) if curved.any() else level, level, extent, noise)

    @property
    def centre(self) -> Array:
        return np.divide(-self.slopes, 2 * self.squares, out=np.zeros(len(self.slopes)), where=self.squares != 0)

    @property
    def gradient(self) -> Array:
        return np.where(self.squares == 0, self.slopes, 0.0)

    def __call__(self, X: Array) -> Array:
        local = X - self.origin if self.frame is None else (X - self.origin) @ self.frame.T
        return local**2 @ self.squares + local @ self.slopes + self.constant

    def to_caller(self, local: Array) -> Array:
        """Turn points in the diagonal frame into rows in the caller's own columns."""
        return self.origin + (local if self.frame is None else np.linalg.solve(self.frame, local.T).T)

    def expanded(self, about: Array) -> tuple[Array, Array, float]:
        """Give Q, l and c such that f = `vᵀQv + l·v + c`, for v = x − about."""
        constant = float(self(about[None])[0])
        if self.frame is None:
            # A view of one zero: a linear model may have a million columns.
            return np.broadcast_to(0.0, (len(about), len(about))), self.slopes, constant
        quadratic = (self.frame.T * self.squares) @ self.frame
        linear = self.slopes @ self.frame + 2 * quadratic @ (about - self.origin)
        return (quadratic + quadratic.T) / 2, linear, constant

    def sign_everywhere(self) -> int | None:
        """Give 1 or −1 if f never has the other sign, 0 if it is always zero, and otherwise None."""
        signs = set(np.sign(np.r_[self.squares, self.level]).tolist()) - {0}
        return None if self.gradient.any() or len(signs) == 2 else int(sum(signs))

    def kind(self) -> str:
        """Name the surface where f is zero, as `Boundary.kind` lists them."""
        if (sign := self.sign_everywhere()) is not None:
            return "none" if sign else "tie"
        curves = np.sign(self.squares[self.squares != 0])
        width = len(self.squares)
        if width > 2:
            return "quadric" if len(curves) else "hyperplane"
        if width < 2:
            return "two_points" if len(curves) else "point"
        if not len(curves):
            return "line"
        if len(curves) == 1:
            return "parabola" if self.gradient.any() else "parallel_lines"
        if curves.sum() == 0:
            return "hyperbola" if self.level else "crossing_lines"
        low, high = np.sort(np.abs(np.linalg.eigvalsh(self.expanded(self.origin)[0])))
        return "circle" if high - low <= 100 * self.noise * high / min(1, np.abs(self.squares).min()) else "ellipse"


def _shared_axes(first: Array, second: Array) -> tuple[Array, Array, float]:
    """Find a frame that makes both covariances diagonal, their variances in it, and the relative noise of those."""
    units = np.sqrt(first.diagonal() + second.diagonal())
    values, vectors = np.linalg.eigh((first + second) / units / units[:, None])
    whitening = (vectors / np.sqrt(values)).T / units
    frame = np.linalg.eigh(whitening @ (first - second) @ whitening.T)[1].T @ whitening
    variances = np.array([np.vecdot(frame @ matrix, frame) for matrix in (first, second)])
    return frame, variances, NEGLIGIBLE + 32 * EPS * values[-1] / values[0]
