"""Tune the mixture kernel and the noise by the marginal likelihood of a Gaussian process, with a prior.

Every setting is the exponential of a sum of standard normal unknowns. A column has one that its four weights share,
and a lesser one for each, so a few labels leave the columns nearly equal, and many tell them apart.
The overall scale of the targets has a closed form, and drops out.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve
from scipy.optimize import minimize

from rankone._core import progress
from rankone._core.matrix import factors
from rankone._core.matrix.threads import blas_threads, blocks, parallel_map, stop_if_abandoned
from rankone._core.types import Array
from rankone._models.auto.rows import Rows
from rankone.kernels._columnwise import Coordinates, column_sums
from rankone.kernels._mixture import Scaling, Shape

# The prior's centre: the summed weights of the linear, additive, Laplace and RBF terms; the sizes of the last two;
# the additive rate; the noise; and what the rows of one group share.
CENTRE = np.log([0.3, 0.5, 0.7, 0.25, 0.5, 0.3, 0.7, 0.3, 0.1])
# The prior's spread in a column's shared and own unknowns. The Laplace weight is per unit, and not per squared unit.
SHARED_SPREAD = 0.7
OWN_SPREAD = 0.35
TERM_POWERS = np.array([[1.5], [1.5], [1.0], [1.5]])
# Labels are not Gaussian, least of all classes, so the likelihood is believed to this power.
TEMPERING = 0.6
N_STEPS = 15
# Tuning takes at most so many rows, and fewer of a wide table: rows² × columns is its work.
MOST_ROWS = 1000
FEWEST_ROWS = 250
MOST_WORK = 4e7
# The noise is at least this share of the kernel's variance, which keeps the fit well conditioned.
LEAST_NOISE = 1e-6
# No unknown moves a setting by more than this many standard deviations.
LIMIT = 5.0
# Tuning only steers, so float32 serves from this many rows on, while the kernel's condition number and rate are
# below these. Its exponentials are then finite, and the likelihood is right to a small part of a nat.
SINGLE_ROWS = 300
SINGLE_CONDITION = 1e5
SINGLE_RATE = 10.0


class Tuned(NamedTuple):
    shape: Shape
    noise: float


def tuning_rows(width: int) -> int:
    return int(np.clip((MOST_WORK / width) ** 0.5, FEWEST_ROWS, MOST_ROWS))


def prior_mode(width: int) -> Tuned:
    return Tuned(*_settings(np.zeros(len(CENTRE) + 5 * width))[:2])


def tune_kernel(rows: Rows, scaling: Scaling) -> Tuned:
    """Tune the kernel and the noise on the leading rows, which should be in no order."""
    width = rows.X.shape[1]
    some = rows[: tuning_rows(width)]
    if not np.ptp(some.targets, axis=0).any():
        return prior_mode(width)
    evidence = Evidence(some, scaling)
    options = {"maxfun": N_STEPS, "maxiter": N_STEPS}
    best = minimize(evidence, np.zeros(len(CENTRE) + 5 * width), jac=True, method="L-BFGS-B", options=options).x
    shape, noise, shared = _settings(best)
    if rows.groups is not None:
        # What a group's rows share does not average out, so it counts once for each of them.
        sizes = np.bincount(np.unique(rows.groups, return_inverse=True)[1], rows.weights)
        noise += shared * (sizes @ sizes) / sizes.sum()
    return Tuned(shape, noise + LEAST_NOISE * shape.diagonal(evidence.z).mean())


def _settings(unknowns: Array) -> tuple[Shape, float, float]:
    """Unpack the kernel's shape, the noise, and the variance that a group's rows share."""
    held = unknowns.clip(-LIMIT, LIMIT)
    overall = np.exp(CENTRE + held[: len(CENTRE)])
    by_column = held[len(CENTRE) :].reshape(5, -1)
    relevances = np.exp(TERM_POWERS * (SHARED_SPREAD * by_column[4] + OWN_SPREAD * by_column[:4]))
    laplace_size, rbf_size, rate, noise, shared = overall[4:].tolist()
    return Shape(overall[:4, None] * relevances / by_column.shape[1], laplace_size, rbf_size, rate), noise, shared


class Evidence:
    """Minus the log posterior of the unknowns, and its gradient."""

    def __init__(self, rows: Rows, scaling: Scaling) -> None:
        self.z = scaling.standardised(rows.X)
        self._ranks = scaling.ranked(rows.X)
        self._weights = rows.weights
        targets = rows.targets / np.abs(rows.targets).max()
        targets = (targets - np.average(targets, axis=0, weights=rows.weights))[:, np.ptp(targets, axis=0) > 0]
        self._targets = targets / targets.std()
        self._n_observed = rows.counts.sum()
        self._together = None if rows.groups is None else rows.groups[:, None] == rows.groups

    def __call__(self, unknowns: Array) -> tuple[float, Array]:
        stop_if_abandoned()
        progress.advance(1 / (N_STEPS + 3))
        shape, noise, shared = _settings(unknowns)
        variances = shape.diagonal(self.z)
        total_noise = noise + LEAST_NOISE * variances.mean()
        condition = (variances + 1 + shared) @ self._weights / total_noise
        is_tame = condition < SINGLE_CONDITION and shape.rate < SINGLE_RATE
        dtype = np.float32 if is_tame and len(self.z) >= SINGLE_ROWS else np.float64
        z: Array = self.z.astype(dtype)
        ranks = Coordinates.of(self._ranks, shape.rate, dtype)
        gram, rough, smooth = _lower_terms(shape, z, ranks)
        # The constant stands for the intercept.
        gram += 1.0 if self._together is None else 1.0 + shared * self._together
        gram.flat[:: len(z) + 1] += total_noise / self._weights
        value, slopes, noise_slope = self._likelihood(gram, total_noise)

        rough *= slopes
        smooth *= slopes
        on_distances, on_sums, on_rate = column_sums(ranks, rough, slopes)
        on_squares = (smooth.sum(axis=0) + smooth.sum(axis=1)) @ z**2 - 2 * np.einsum("ij,ij->j", z, smooth @ z)
        on_products = np.einsum("ij,ij->j", z, slopes @ z)
        floor = LEAST_NOISE * noise_slope
        by_weight = shape.weights * [
            on_products + floor * np.mean(z**2, axis=0),
            on_sums + np.trace(slopes) + floor,
            -on_distances,
            -on_squares,
        ]
        overall = [
            rough.sum() + floor * shape.laplace_size,
            smooth.sum() + floor * shape.rbf_size,
            -shape.rate * on_rate @ shape.weights[1],
            noise * noise_slope,
            0.0 if self._together is None else shared * slopes[self._together].sum(),
        ]
        by_column = TERM_POWERS * by_weight
        gradient = np.r_[
            by_weight.sum(axis=1), overall, OWN_SPREAD * by_column.ravel(), SHARED_SPREAD * by_column.sum(axis=0)
        ]
        # Classes are far from independent targets, so K of them count as √K.
        belief = TEMPERING / np.sqrt(self._targets.shape[1])
        return belief * value + unknowns @ unknowns / 2, belief * gradient * (np.abs(unknowns) < LIMIT) + unknowns

    def _likelihood(self, covariance: Array, noise: float) -> tuple[float, Array, float]:
        """Give minus the log-likelihood, and its derivatives in each covariance of the lower triangle and in the noise.

        Only that triangle is read, and a derivative above it is zero.
        """
        n_rows, n_targets = self._targets.shape
        # LAPACK reads by columns, so this triangle is its upper one.
        upper = covariance.T
        with blas_threads(when=n_rows > 700):
            try:
                factors.factor(upper, lower=False)
            except np.linalg.LinAlgError:
                return np.inf, np.zeros_like(covariance), 0.0
            half_log_det = np.log(upper.diagonal(), dtype=np.float64).sum()
            solved = cho_solve((upper, False), self._targets.astype(upper.dtype), check_finite=False)
            inverse = factors.invert_factored(upper, lower=False).T
        squares = float(np.vdot(solved, self._targets))
        n_values = float(self._n_observed * n_targets)
        n_copies = self._n_observed - n_rows
        inverse *= n_targets
        inverse -= (solved * (n_values / squares)) @ solved.T
        slopes = np.tril(inverse)
        # Any other entry stands for its mirror image too.
        slopes.flat[:: n_rows + 1] /= 2
        value = n_values / 2 * np.log(squares) + n_targets * (half_log_det + n_copies / 2 * np.log(noise))
        return value, slopes, slopes.diagonal() @ (1 / self._weights) + n_targets * n_copies / (2 * noise)


def _lower_terms(shape: Shape, z: Array, ranks: Coordinates) -> Array:
    """Give the kernel and its Laplace and RBF terms among these rows. Only their lower triangles are whole."""
    terms = np.zeros((3, len(z), len(z)), z.dtype)

    def fill(block: slice) -> None:
        earlier = slice(block.stop)
        parts = shape.terms(z[block], ranks.part(block), z[earlier], ranks.part(earlier))
        for whole, part in zip(terms, parts, strict=True):
            whole[block, earlier] = part

    parallel_map(fill, blocks(len(z), 150)[::-1])
    return terms
