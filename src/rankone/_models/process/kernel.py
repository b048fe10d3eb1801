"""The kernel, and its settings at the mode of their posterior.

With Dⱼ the squared distance along axis j over that axis's squared length, and r² their sum, it is

    level  +  joint·Matérn₅⁄₂(r)  +  additive·mean of exp(−Dⱼ/2)

A few runs say little of the settings, so each has a log-normal prior. Repeats of one setting bear only on the noise.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

from rankone._core.compiled import compiled, vector_exp
from rankone._core.types import Array
from rankone._models.process.axes import Axis, LevelAxis, NumberAxis

# For outcomes of variance 1: the usual joint, additive and noise variances, and the spread of their logarithms.
USUAL_VARIANCES = (1.0, 0.03, 0.005)
VARIANCES_WITH_LEVELS = (0.7, 0.4, 0.01)
VARIANCE_SPREADS = (0.8, 1.2, 2.0)
LENGTH_SPREAD = 0.55
# Among numbers alone, long lengths would soon stop the search in some of them.
NUMBERS_LENGTH_SPREAD = 0.38
LEVEL_VARIANCE = 1.0
LEAST_NOISE = 1e-5
MOST_STEPS = 30
# Fewer exponentials than this do not repay loading a compiled loop.
COMPILED_TERMS = 1.2e6


@dataclass(frozen=True)
class RunKernel:
    axes: Sequence[Axis]
    lengths: Array
    joint: float
    additive: float
    noise: float

    @classmethod
    def usual(cls, axes: Sequence[Axis]) -> Self:
        """Give the settings before any run. With more factors, each is taken to matter less."""
        lengths = np.array([axis.usual_length for axis in axes]) * np.sqrt(len(axes) + 1)
        return cls(axes, lengths, *(VARIANCES_WITH_LEVELS if _has_levels(axes) else USUAL_VARIANCES))

    def tuned(self, runs: Array, targets: Array) -> tuple[Self, float]:
        """Fit the settings to standardised targets, with these as the prior's. Also give the negative log posterior."""
        squares = np.array([axis.squares(runs, runs) for axis in self.axes])
        centres = np.log(np.r_[self.lengths, self.joint, self.additive, self.noise])
        length_spread = LENGTH_SPREAD if _has_levels(self.axes) else NUMBERS_LENGTH_SPREAD
        spreads = np.r_[np.full(len(self.axes), length_spread), VARIANCE_SPREADS]

        def loss_and_gradient(shifts: Array) -> tuple[float, Array]:
            loss, gradient = negative_evidence(centres + spreads * shifts, squares, targets)
            return loss + shifts @ shifts / 2, spreads * gradient + shifts

        options = {"maxiter": MOST_STEPS, "ftol": 1e-4}
        bounds = [(-5.0, 5.0)] * len(centres)
        best = minimize(loss_and_gradient, np.zeros(len(centres)), jac=True, bounds=bounds, options=options)
        *lengths, joint, additive, noise = np.exp(centres + spreads * best.x).tolist()
        return type(self)(self.axes, np.array(lengths), joint, additive, noise + LEAST_NOISE), float(best.fun)

    @property
    def variance(self) -> float:
        return LEVEL_VARIANCE + self.joint + self.additive

    def __call__(self, runs: Array, others: Array) -> Array:
        total = np.zeros((len(runs), len(others)))
        likeness = np.zeros(total.shape)
        terms = list(zip(self.axes, self.lengths, strict=True))
        numbers = [(axis, length) for axis, length in terms if isinstance(axis, NumberAxis)]
        if len(numbers) * total.size >= COMPILED_TERMS:
            places, other_places = (
                np.array([axis.scaled(some[:, axis.place]) / length for axis, length in numbers])
                for some in (runs, others)
            )
            _add_numbers(places, other_places, total, likeness)
            terms = [(axis, length) for axis, length in terms if not isinstance(axis, NumberAxis)]
        for axis, length in terms:
            scaled = axis.squares(runs, others) * (-0.5 / length**2)
            total += scaled
            likeness += np.exp(scaled, out=scaled)
        return LEVEL_VARIANCE + self.joint * matern(np.sqrt(-10 * total)) + self.additive / len(self.axes) * likeness


@compiled
def _add_numbers(places: Array, other_places: Array, total: Array, likeness: Array) -> None:
    """Add −Dⱼ/2 to `total`, and its exponential to `likeness`. Places are (axes, runs), in units of the lengths."""
    for i in range(len(total)):
        row_total, row_likeness = total[i], likeness[i]
        for j in range(len(places)):
            place, others = places[j, i], other_places[j]
            for k in range(len(others)):
                exponent = -0.5 * (place - others[k]) ** 2
                row_total[k] += exponent
                row_likeness[k] += vector_exp(exponent) if exponent > -700.0 else 0.0


def _has_levels(axes: Sequence[Axis]) -> bool:
    return any(isinstance(axis, LevelAxis) for axis in axes)


def matern(reach: Array) -> Array:
    """The Matérn kernel of smoothness 5/2, at √5 times the distance."""
    return (1 + reach + reach * reach / 3) * np.exp(-reach)


def negative_evidence(log_settings: Array, squares: Array, targets: Array) -> tuple[float, Array]:
    """Give the negative log likelihood and its gradient, in the logarithms of the lengths and the three variances."""
    joint, additive, noise = np.exp(log_settings[-3:])
    rates = np.exp(-2 * log_settings[:-3])
    reach = np.sqrt(5 * np.tensordot(rates, squares, 1))
    joint_part = joint * matern(reach)
    # One array of this size serves throughout, since each fresh one costs more to map than to fill.
    additive_parts = squares * (-rates / 2)[:, None, None]
    np.exp(additive_parts, out=additive_parts)
    additive_parts *= additive / len(squares)
    additive_part = additive_parts.sum(axis=0)
    gram = LEVEL_VARIANCE + joint_part + additive_part + (noise + LEAST_NOISE) * np.eye(len(targets))
    root = lapack.dpotrf(gram, lower=True, clean=True)[0]
    whitener = lapack.dtrtri(root, lower=True)[0]
    inverse = whitener.T @ whitener
    weights = inverse @ targets
    slopes = (inverse - np.outer(weights, weights)) / 2
    additive_parts += 5 / 3 * joint * (1 + reach) * np.exp(-reach)
    additive_parts *= squares
    by_length = rates * np.tensordot(additive_parts, slopes)
    by_variance = np.vdot(slopes, joint_part), np.vdot(slopes, additive_part), noise * np.trace(slopes)
    return float(targets @ weights / 2 + np.log(root.diagonal()).sum()), np.r_[by_length, by_variance]
