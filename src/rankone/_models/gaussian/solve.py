"""Linear and quadratic discriminant analysis and Gaussian naive Bayes, in closed form from the moments.

Σ = (1 − γ)·scatter/divisor + γ·diag(each column's variance over all rows). That target follows the
columns' units and ignores the labels, and a row that leaves changes Σ by rank one.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from rankone._core.matrix.base import BLOCK_CELLS
from rankone._core.matrix.dense import DenseMatrix
from rankone._core.matrix.threads import blocks, parallel_map
from rankone._core.types import Array
from rankone._models.gaussian.covariance import Covariance
from rankone._models.gaussian.moments import Moments, diagonal_of, restricted


class SingularError(ValueError):
    """Covariance number `place` cannot be used. `columns` are constant in it, if that is why."""

    def __init__(self, place: int, columns: Array | None) -> None:
        self.place, self.columns = place, columns


class DivisorError(SingularError):
    """The unbiased divisor is not positive."""


@dataclass(frozen=True)
class Hyperparameters:
    """No `priors` means counted ones, and no `shrinkage` means only where a covariance is singular."""

    priors: Array | None
    shrinkage: float | None
    unbiased: bool

    def divisors(self, moments: Moments) -> Array:
        freedom = moments.counts - self.unbiased * (moments.counts > 0)
        return freedom.sum(keepdims=True) if moments.kind == "tied" else freedom

    def remedy(self, kind: str, width: int, count: Array) -> Array:
        """A singular covariance's γ: the share that one imagined row for each column would have."""
        imagined = 1 if kind == "diag" else width
        return imagined / (imagined + count) if self.shrinkage is None else np.full(np.shape(count), self.shrinkage)


@dataclass(frozen=True)
class Gaussians:
    """Fitted classes, with one covariance for all or one each, over the `used` columns. The others are constant."""

    means: Array
    log_priors: Array
    covariances: list[Covariance]
    used: Array

    def covariance(self, code: int) -> Covariance:
        return self.covariances[code % len(self.covariances)]

    def matrix(self, code: int) -> Array:
        """A class's covariance over all columns, with 1 for a constant's variance."""
        matrix = np.eye(self.means.shape[1])
        matrix[np.ix_(self.used, self.used)] = self.covariance(code).of_combinations(np.eye(len(self.used)))
        return matrix

    def offsets(self, rows: Array, code: int) -> Array:
        """The used columns of the rows, measured from a class's mean."""
        offsets = rows - self.means[code]
        return offsets if len(self.used) == rows.shape[1] else offsets[:, self.used]

    def log_densities(self, X: Array) -> Array:
        """The log densities, (classes, rows), over the used columns."""

        def visit(block: slice) -> Array:
            return np.array([self.covariance(k).distances(self.offsets(X[block], k)) for k in range(len(self.means))])

        distances = np.hstack(parallel_map(visit, blocks(len(X), block_rows(X))))
        return -0.5 * (distances + self.log_normalisers()[:, None])

    def log_normalisers(self) -> Array:
        return np.array([covariance.log_normaliser(covariance.variances) for covariance in self.covariances])

    def linear_form(self) -> tuple[Array, Array, Array]:
        """Under one covariance, the logits are `weights·(x − centre) + intercepts`. The finite ones sum to 0."""
        possible = np.isfinite(self.log_priors)
        first = self.means[possible.argmax()]
        centre = first + (self.means[possible] - first).mean(axis=0)
        offsets, weights = self.means - centre, np.zeros(self.means.shape)
        weights[:, self.used] = self.covariance(int(possible.argmax())).solve(offsets[:, self.used])
        intercepts = self.log_priors - np.vecdot(weights, offsets) / 2
        return weights - weights[possible].mean(axis=0), centre, intercepts - intercepts[possible].mean()

    def logits(self, X: Array) -> Array:
        """The logits, (classes, rows): linear under one covariance, and otherwise log prior plus log density."""
        if len(self.covariances) > 1:
            return self.log_densities(X) + self.log_priors[:, None]
        weights, centre, intercepts = self.linear_form()
        return DenseMatrix(X, centre=centre).dot(weights) + intercepts[:, None]


def block_rows(X: Array) -> int:
    return max(64, BLOCK_CELLS // (4 * X.shape[1]))


def estimate(moments: Moments, hyperparameters: Hyperparameters, column_variances: Array | None = None) -> Gaussians:
    """The Gaussians that fit these moments. A class with no rows gets the prior 0."""
    kind, seen, own_variances = moments.kind, moments.counts > 0, moments.column_variances()
    used = np.flatnonzero(own_variances)
    units = np.sqrt(own_variances if column_variances is None else column_variances)[used]
    counts, divisors = (
        moments.counts.sum(keepdims=True) if kind == "tied" else moments.counts,
        hyperparameters.divisors(moments),
    )

    def covariance(place: int) -> Covariance:
        if not counts[place]:
            return Covariance(units, None, np.zeros(len(used)), 1.0)
        scatter, constant = moments.scatters[place], np.flatnonzero(diagonal_of(moments.scatters[place]) == 0)
        if divisors[place] <= 0 and scatter.any():
            raise DivisorError(place, None)
        scatter, divisor = restricted(scatter, used), divisors[place] if divisors[place] > 0 else 1.0
        regular = None if hyperparameters.shrinkage else Covariance.regular(scatter, divisor)
        if hyperparameters.shrinkage == 0 and (regular is None or len(constant)):
            raise SingularError(place, constant)
        return regular or Covariance.shrunk(
            scatter, divisor, units, float(hyperparameters.remedy(kind, len(used), counts[place]))
        )

    shares = moments.counts if hyperparameters.priors is None else hyperparameters.priors * seen
    with np.errstate(divide="ignore"):
        log_priors = np.log(shares / shares.sum() if shares.any() else seen / seen.sum())
    means = np.where(seen[:, None], moments.means, moments.mean())
    return Gaussians(means, log_priors, [covariance(place) for place in range(len(counts))], used)
