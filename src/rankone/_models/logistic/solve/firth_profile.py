"""Firth's fit to a small dense design, by Fisher scoring: for refits, and for the profile of one weight.

    maximise  Σ weightᵢ·log pᵢ(yᵢ)  +  ½·log det I

Intervals and p-values from the profile of this are Heinze and Schemper's (2002). They hold under separation, where
Wald's do not.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import chdtrc, chdtri, expit

from rankone._core.types import Array

MOST_STEPS = 200
LONGEST_STEP = 5.0


@dataclass(frozen=True)
class DenseFirth:
    """X has independent columns, and y is 0 or 1."""

    X: Array
    y: Array
    weights: Array

    def information(self, beta: Array) -> Array:
        chances = expit(self.X @ beta)
        return (self.X.T * (self.weights * chances * (1 - chances))) @ self.X

    def height(self, beta: Array) -> float:
        """Give the penalised log-likelihood."""
        losses = np.logaddexp(0, (1 - 2 * self.y) * (self.X @ beta))
        sign, log_det = np.linalg.slogdet(self.information(beta))
        return float(log_det / 2 - self.weights @ losses) if sign > 0 else -np.inf

    def fit(self, start: Array, held: int | None = None) -> tuple[Array, float]:
        """Climb from `start`, with any weight that is `held` kept as it is there. Return the top and its height."""
        free = np.arange(len(start)) != held
        beta = start
        height = self.height(beta)
        for _ in range(MOST_STEPS if np.isfinite(height) else 0):
            chances = expit(self.X @ beta)
            spreads = chances * (1 - chances)
            solved = self.X @ np.linalg.inv(self.information(beta))
            leverages = self.weights * spreads * np.vecdot(solved, self.X)
            gradient = (self.weights * (self.y - chances) + leverages * (0.5 - chances)) @ self.X[:, free]
            # As if each row had half its leverage more of either label.
            curvature = (self.X[:, free].T * ((self.weights + leverages) * spreads)) @ self.X[:, free]
            step = np.zeros(len(beta))
            step[free] = np.linalg.solve(curvature, gradient)
            if step[free] @ gradient < 1e-13:
                break
            step /= max(1.0, np.abs(step).max() / LONGEST_STEP)
            while (higher := self.height(beta + step)) < height and np.abs(step).max() > 1e-12:
                step /= 2
            if not higher > height:
                break
            beta = beta + step
            height = higher
        return beta, height

    def profile(self, beta: Array, place: int) -> tuple[float, float, float]:
        """Give the 95% interval for one weight of the fit `beta`, and the p-value for its being 0."""
        top = self.height(beta)
        covariances = np.linalg.inv(self.information(beta))[place]

        def deviance(value: float) -> float:
            along_ridge = beta + covariances * (value - beta[place]) / covariances[place]
            alone = np.where(np.arange(len(beta)) == place, value, beta)
            start = max(along_ridge, alone, key=self.height)
            return min(2 * (top - self.fit(start, place)[1]), 1e6)

        def excess(value: float) -> float:
            return float(deviance(value) - chdtri(1, 0.05))

        def end(direction: float) -> float:
            reach = direction * 2 * np.sqrt(covariances[place])
            while excess(beta[place] + reach) < 0:
                reach *= 2
            return float(brentq(excess, beta[place], beta[place] + reach, xtol=1e-6))

        return end(-1), end(1), float(chdtrc(1, max(deviance(0.0), 0.0)))


def independent_axes(X: Array) -> Array:
    """Find directions, as columns, that span all the scores that weights on X can give."""
    spreads, axes = np.linalg.eigh(X.T @ X)
    return axes[:, spreads > 1e-10 * spreads[-1]]
