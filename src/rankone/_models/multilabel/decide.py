"""From held-out scores to each label's probability, and to the threshold above which it is given.

A label's own best threshold is no use if it is rare: a few rows decide it, and for a label that cannot be predicted the
best F1 comes of giving it to every row. So each label's curve is drawn towards one that all share, and one threshold
serves all their probabilities. For true probabilities, the best one is half the best F1.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from rankone._core.state import Fields, State
from rankone._core.types import Array

# The usual slope of log-odds on scores; and how far the shared slope, and a label's own slope and offset, may stray.
USUAL_SLOPE = 8.0
LEAST_SLOPE = 4.0
SHARED_LEEWAY = 4.0
SLOPE_LEEWAY = 1.5
OFFSET_LEEWAY = 0.5
# The usual F1 counts as so many labels that are given or had.
USUAL_F1 = 0.6
USUAL_F1_LABELS = 10
# With this share of rows that have some label, every row is given at least its likeliest.
NEARLY_ALL = 0.97


@dataclass(frozen=True)
class Decider:
    """A label's log-odds are its `slopes` times its score, plus its `offsets`. It is given above the `threshold`."""

    slopes: Array
    offsets: Array
    threshold: float
    gives_one: bool

    @classmethod
    def fitted(cls, scores: Array, labels: Array, weights: Array) -> Self:
        """Fit to held-out (rows, labels) scores. An unknown label is NaN."""
        counted = ~np.isnan(labels) * weights[:, None] / (weights.mean() if len(weights) else 1.0)
        has = np.nan_to_num(labels)
        slopes, offsets = _curves(scores, has, counted)
        chances = expit(slopes * scores + offsets)
        f1 = _best_f1(chances.ravel(), has.ravel(), counted.ravel())
        n_bare = int((has.sum(axis=1) == 0).sum())
        return cls(slopes, offsets, f1 / 2, n_bare <= (1 - NEARLY_ALL) * len(has))

    def chances(self, scores: Array) -> Array:
        return expit(self.slopes * scores + self.offsets)

    def decide(self, chances: Array, threshold: float | None = None) -> Array:
        """Give a 1 for each label that a row gets. Another `threshold` than its own is followed to the letter."""
        is_given = chances > (self.threshold if threshold is None else threshold)
        if self.gives_one and threshold is None:
            is_given[np.arange(len(chances)), chances.argmax(axis=1)] = True
        return is_given.astype(np.int64)

    def to_state(self) -> State:
        return dict(vars(self))

    @classmethod
    def restored(cls, state: Fields) -> Self:
        curves = state.array("slopes", "classes"), state.array("offsets", "classes")
        return cls(*curves, state.take("threshold", float), state.take("gives_one", bool))


def _curves(scores: Array, has: Array, counted: Array) -> tuple[Array, Array]:
    """Fit each label's slope and offset by penalised logistic regression."""
    n_labels = scores.shape[1]
    usual_rate = (np.vdot(counted, has) + 1) / (counted.sum() + max(n_labels, 2))
    rates = ((counted * has).sum(axis=0) + 2 * usual_rate) / (counted.sum(axis=0) + 2)
    means = (counted * scores).sum(axis=0) / (counted.sum(axis=0) + 1e-9)
    centred = scores - means
    leeways = np.r_[SHARED_LEEWAY, 1.0, np.repeat([SLOPE_LEEWAY, OFFSET_LEEWAY], n_labels)]

    def lines(values: Array) -> tuple[Array, Array]:
        shifts = values * leeways
        own_slopes, own_offsets = shifts[2:].reshape(2, -1)
        return USUAL_SLOPE + shifts[0] + own_slopes, logit(rates) + shifts[1] + own_offsets

    def loss_and_gradient(values: Array) -> tuple[float, Array]:
        slopes, offsets = lines(values)
        logits = slopes * centred + offsets
        excess = counted * (expit(logits) - has)
        by_slope = np.einsum("ij,ij->j", excess, centred)
        by_offset = excess.sum(axis=0)
        loss = np.vdot(counted, np.logaddexp(0, logits) - has * logits) + values @ values / 2
        return loss, leeways * np.r_[by_slope.sum(), by_offset.sum(), by_slope, by_offset] + values

    # A row that leaves makes its labels rarer, so a few rows' held-out scores would argue for no slope at all.
    limits = [((LEAST_SLOPE - USUAL_SLOPE) / SHARED_LEEWAY, None)] + [(None, None)] * (len(leeways) - 1)
    best = minimize(loss_and_gradient, np.zeros(len(leeways)), jac=True, bounds=limits, options={"ftol": 1e-7}).x
    slopes, offsets = lines(best)
    # A higher score never makes a label less likely.
    slopes = slopes.clip(0.1)
    return slopes, offsets - slopes * means


def _best_f1(chances: Array, has: Array, counted: Array) -> float:
    """Find the best micro-F1 that any threshold gives, drawn a little towards the usual one."""
    order = np.argsort(-chances)
    hits = np.cumsum(np.r_[0, (counted * has)[order]])
    given = np.cumsum(np.r_[0, counted[order]])
    return float(np.max((2 * hits + USUAL_F1 * USUAL_F1_LABELS) / (given + hits[-1] + USUAL_F1_LABELS)))
