"""What some runs say of one outcome at any other run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import lapack

from rankone._core.types import Array
from rankone._models.process.axes import Axis
from rankone._models.process.kernel import RunKernel
from rankone.kernels._factor import times_lower

# The settings are fitted to so many runs, and the process to so many: the latest half, and some of the rest.
MOST_TUNED = 150
MOST_RUNS = 1000
# A skewed outcome is modelled by asinh of its distance from the best, in this share of its spread.
BEND = 0.3
FEWEST_TO_BEND = 8
BEND_PENALTY = 1.0


@dataclass(frozen=True)
class Scale:
    """A rising map from amounts to the model's units. If it has a `knee`, it shrinks amounts that are far from that."""

    centre: float = 0.0
    spread: float = 1.0
    knee: float | None = None
    width: float = 1.0

    @classmethod
    def of(cls, amounts: Array, knee: float | None) -> Self:
        bent = cls(knee=knee, width=BEND * float(amounts.std()) or 1.0)
        values = bent(amounts)
        return replace(bent, centre=float(values.mean()), spread=float(values.std() or abs(values[0]) or 1.0))

    def __call__(self, amounts: Array) -> Array:
        bent = amounts if self.knee is None else np.arcsinh((amounts - self.knee) / self.width)
        return (bent - self.centre) / self.spread

    def back(self, values: Array) -> Array:
        bent = self.centre + self.spread * values
        return bent if self.knee is None else self.knee + self.width * np.sinh(bent.clip(-300, 300))

    def log_slopes(self, amounts: Array) -> Array:
        stretch = np.ones(len(amounts)) if self.knee is None else np.hypot(amounts - self.knee, self.width)
        return -np.log(self.spread * stretch)


@dataclass(frozen=True)
class Posterior:
    """The process, given `targets` at some `runs`. All its values are in the units of its `scale`."""

    kernel: RunKernel
    scale: Scale
    runs: Array
    targets: Array

    @classmethod
    def fitted(cls, axes: Sequence[Axis], runs: Array, amounts: Array, best: str | None = None) -> Self:
        """Fit to some amounts. If the "max" or the "min" is `best`, the evidence may favour shrinking the worst."""
        usual = RunKernel.usual(axes)
        if not len(amounts):
            return cls(usual, Scale(), runs, amounts)
        kept = _some(len(runs), MOST_RUNS)
        if not np.ptp(amounts):
            return cls(usual, Scale.of(amounts, None), runs[kept], np.zeros(len(kept)))
        some = _some(len(runs), MOST_TUNED)
        knees = [float(getattr(amounts, best)())] if best and len(np.unique(amounts)) >= FEWEST_TO_BEND else []
        fits = []
        for scale in (Scale.of(amounts, knee) for knee in [None, *knees]):
            kernel, loss = usual.tuned(runs[some], scale(amounts[some]))
            loss += BEND_PENALTY * (scale.knee is not None) - scale.log_slopes(amounts[some]).sum()
            fits.append((loss, kernel, scale))
        _, kernel, scale = min(fits, key=lambda fit: fit[0])
        return cls(kernel, scale, runs[kept], scale(amounts[kept]))

    @cached_property
    def _whitener(self) -> Array:
        if not len(self.runs):
            return np.empty((0, 0))
        gram = self.kernel(self.runs, self.runs) + self.kernel.noise * np.eye(len(self.runs))
        return lapack.dtrtri(lapack.dpotrf(gram, lower=True, clean=True)[0], lower=True)[0]

    def at(self, runs: Array) -> tuple[Array, Array]:
        """Give the means and variances of the true values, without a run's noise."""
        whitened = times_lower(self.kernel(runs, self.runs), self._whitener)
        variances = self.kernel.variance - np.vecdot(whitened, whitened)
        return whitened @ (self._whitener @ self.targets), variances.clip(1e-12)

    def jointly(self, runs: Array) -> tuple[Array, Array]:
        """Give the means, and their covariance."""
        whitened = self.kernel(runs, self.runs) @ self._whitener.T
        return whitened @ (self._whitener @ self.targets), self.kernel(runs, runs) - whitened @ whitened.T

    def expecting(self, runs: Array) -> Self:
        """Take these runs to have come out as predicted. That lowers the variances around them, and moves no mean."""
        if not len(runs):
            return self
        return replace(self, runs=np.vstack([self.runs, runs]), targets=np.r_[self.targets, self.at(runs)[0]])


def _some(count: int, most: int) -> Array:
    """Choose at most so many of some runs: the latest, and an even spread of the earlier ones."""
    if count <= most:
        return np.arange(count)
    first_late = count - most // 2
    return np.r_[np.linspace(0, first_late - 1, most - most // 2).astype(np.intp), np.arange(first_late, count)]
