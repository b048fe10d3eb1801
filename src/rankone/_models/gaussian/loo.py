"""Leave-one-out for Gaussian classes, by rank-one downdates: the Sherman–Morrison formula.

A row x of weight w leaves a class of weight m. With δ = x − μ and g = m/(m − w), the row lies gδ from
the new mean, and the scatter loses w·g·δδᵀ. The new covariance is B − c·δδᵀ, where B differs from the
old one only in its divisor and γ, and so has the same axes. With q = δᵀB⁻¹δ and ρ = 1 − c·q,

    uᵀΣ⁻¹u = uᵀB⁻¹u + c·(uᵀB⁻¹δ)²/ρ,    det Σ = ρ·det B.

Where ρ nears 0, the row alone holds up some direction. Such rows, and groups, get fresh moments.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankone._core.matrix.threads import parallel_map
from rankone._core.types import EPS, Array
from rankone._models.base.held_out import HeldOut
from rankone._models.gaussian.moments import Moments, class_chunks
from rankone._models.gaussian.solve import Gaussians, Hyperparameters, block_rows

LEAST_REMAINDER = 1e-5
# Taking out a row that holds most of its class's weight would cancel digits.
MOST_INFLATION = 10.0
# The rounding of a scatter and of its axes, as a share of its largest eigenvalue.
ROUNDING = 16 * EPS


@dataclass(frozen=True)
class Downdates:
    moments: Moments
    hyperparameters: Hyperparameters
    fit: Gaussians

    def leave_each_out(self, X: Array, codes: Array, weights: Array, rows: Array) -> HeldOut:
        """Logits for all of X, of which only `rows` are set. A row that needs fresh moments has the bound NaN."""
        logits, bounds = np.empty((len(X), len(self.fit.means))), np.empty(len(X))

        def visit(chunk: Array) -> None:
            chunk_weights = weights[chunk]
            # Rows of one weight share B.
            logits[chunk], bounds[chunk] = self._without(
                X[chunk], codes[chunk[0]], chunk_weights if np.ptp(chunk_weights) else chunk_weights[:1]
            )

        with np.errstate(all="ignore"):
            parallel_map(visit, class_chunks(codes, rows, 4 * block_rows(X)))
        return HeldOut(logits.T, bounds)

    @cached_property
    def _divisors(self) -> Array:
        return self.hyperparameters.divisors(self.moments)

    @cached_property
    def _column_scatters(self) -> Array:
        return self.moments.column_variances() * self.moments.counts.sum()

    @cached_property
    def _tied_means(self) -> Array:
        return self.fit.covariances[0].coordinates(self.fit.offsets(self.fit.means, 0))

    def _without(self, rows: Array, code: int, weights: Array) -> tuple[Array, Array]:
        fit, kind, counts = self.fit, self.moments.kind, self.moments.counts
        covariance, divisor = fit.covariance(code), self._divisors[code % len(self._divisors)]
        inflation, left = counts[code] / (counts[code] - weights), divisor - weights
        count = (counts.sum() if kind == "tied" else counts[code]) - weights
        shrinkage = self.hyperparameters.remedy(kind, len(fit.used), count) * bool(covariance.shrinkage)
        base = ((1 - shrinkage) * divisor / left)[:, None] * covariance.sample + shrinkage[:, None]
        loss = (1 - shrinkage) * weights * inflation / left
        anchor, from_anchor = self.moments.centres[code]
        offsets = fit.offsets(rows, code)
        # The downdate must take out what the scatter holds, so this undoes the rounding of the mean.
        offsets += (fit.means[code] - anchor - from_anchor)[fit.used]
        coordinates = covariance.coordinates(offsets)
        scaled = coordinates * (1 / base)
        if kind == "diag":
            remainders = 1 - loss[:, None] * scaled * coordinates
            remainder, class_distances = remainders.min(axis=1, initial=1), np.vecdot(scaled / remainders, coordinates)
            normaliser = covariance.log_normaliser(base * remainders)
        else:
            length = np.vecdot(scaled, coordinates)
            remainder = 1 - loss * length
            class_distances, normaliser = length / remainder, covariance.log_normaliser(base) + np.log(remainder)
        if kind == "tied":
            apart = self._tied_means[code] - self._tied_means
            cross = apart @ scaled.T
            distances = length + 2 * cross + apart**2 @ (1 / base).T + loss / remainder * (length + cross) ** 2
            normalisers = np.zeros((len(counts), 1))
            sensitivities = np.abs(distances) / (base.min(axis=1, initial=np.inf) * remainder)
        else:
            distances, sensitivities, normalisers = np.empty((3, len(counts), len(rows)))
            for other in set(range(len(counts))) - {code}:
                distances[other], sensitivities[other] = fit.covariance(other).sensitivities(fit.offsets(rows, other))
            normalisers[:], normalisers[code] = fit.log_normalisers()[:, None], normaliser
            sensitivities[code] = (inflation / remainder) ** 2 * np.vecdot(scaled, scaled)
        distances[code] = inflation**2 * class_distances
        logits = self._log_priors(code, weights) - (distances + normalisers) / 2
        errors = rounding_errors(fit, distances, sensitivities)
        errors[code if kind != "tied" else slice(None)] *= inflation**2 * divisor / left
        if kind == "diag":
            errors[code] /= remainder
        safe = (remainder > LEAST_REMAINDER) & (left > divisor / MOST_INFLATION) & (inflation < MOST_INFLATION)
        safe &= (left > 0) & (inflation > 0)
        if covariance.shrinkage:
            safe &= ~self._holds_a_column(rows, weights)
        elif kind != "diag":
            safe &= remainder * covariance.sample.min(initial=1) > 2 * covariance.least_regular
        return logits.T, np.where(safe, 2 * errors.max(axis=0), np.nan)

    def _log_priors(self, code: int, weights: Array) -> Array:
        if self.hyperparameters.priors is not None:
            return self.fit.log_priors[:, None]
        counts = np.repeat(self.moments.counts[:, None], len(weights), axis=1)
        counts[code] -= weights
        return np.log(counts / counts.sum(axis=0))

    def _holds_a_column(self, rows: Array, weights: Array) -> Array:
        """Whether a column may be constant, and so ignored, without each row. Unshrunk, ρ already shows that."""
        total = self.moments.counts.sum()
        shares = ((rows - self.moments.mean()) ** 2 / self._column_scatters)[:, self.fit.used]
        return shares.max(axis=1, initial=0) * weights * total / (total - weights) > 1 - LEAST_REMAINDER


def predict_with_bounds(fit: Gaussians, rows: Array) -> HeldOut:
    by_class = [fit.covariance(k).sensitivities(fit.offsets(rows, k)) for k in range(len(fit.means))]
    distances, sensitivities = np.stack(by_class, 1)
    logits = fit.log_priors[:, None] - (distances + fit.log_normalisers()[:, None]) / 2
    return HeldOut(logits, 2 * rounding_errors(fit, distances, sensitivities).max(axis=0))


def rounding_errors(fit: Gaussians, distances: Array, sensitivities: Array) -> Array:
    """To first order, the most that rounded covariances and means move each logit."""
    errors = np.zeros(distances.shape)
    for code in np.flatnonzero(np.isfinite(fit.log_priors)).tolist():
        covariance, distance = fit.covariance(code), np.abs(distances[code])
        variances, mean = covariance.variances, fit.means[code, fit.used] / covariance.units
        if covariance.axes is None:
            spread, shift = distance + len(variances), np.sqrt(distance * (mean**2 / variances).sum())
        else:
            spread = variances.max(initial=0) * (sensitivities[code] + (1 / variances).sum())
            shift = np.sqrt(sensitivities[code] * (mean @ mean))
        logs = np.abs(np.log(covariance.units)).sum() + np.abs(np.log(variances)).sum() + abs(fit.log_priors[code])
        errors[code] = ROUNDING * (spread / 2 + shift / 4 + logs + 1)
    return errors


def moments_without_each(
    outside: Moments, groups: list[Array], measure: Callable[[Array], Moments]
) -> Iterator[Moments]:
    """The moments of `outside` plus all groups but one, for each group. Halving reads each row log(groups) times."""
    if len(groups) == 1:
        yield outside
        return
    first, second = groups[: len(groups) // 2], groups[len(groups) // 2 :]
    yield from moments_without_each(outside + measure(np.concatenate(second)), first, measure)
    yield from moments_without_each(outside + measure(np.concatenate(first)), second, measure)
