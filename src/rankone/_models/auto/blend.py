"""How an automatic model's two members are combined, as their held-out outputs advise (Wolpert's stacking).

The Gaussian process fits indicators of the classes. A temperature and an offset for each class make logits of its
outputs, and the members' logits are added, each times its share. Amounts are averaged in the same way.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from rankone._core.types import Array
from rankone._models.auto.linear import nats
from rankone._models.auto.rows import Rows

# At this temperature, two classes' logits have the slope of the indicator's own fit.
LEAST_TEMPERATURE = 2.0
# So many nats for each squared unit hold the shares near a half each. The kernel has seen the labels, so its
# held-out loss flatters it, and cannot be trusted to set them alone.
SHARE_PRIOR = 20.0
# For the same reason, the blend must gain this many nats on the linear member, which otherwise stands alone.
LEAST_GAIN = 2.0
# Fewer rows than this cannot show that curves gain nothing.
ENOUGH_ROWS = 200


@dataclass(frozen=True)
class Blend:
    """The members' shares, and the calibration of the curved member, which is the Gaussian process.

    For amounts there are no `offsets`, and the temperature is 1.
    """

    curved_share: float
    linear_share: float
    temperature: float = 1.0
    offsets: Array | None = None

    @classmethod
    def of(
        cls, rows: Rows, curved: Array, linear: Array | None, linear_losses: Array | None, *, falls_back: bool
    ) -> Self:
        """Choose the blend from each member's held-out outputs.

        The linear one may be lacking, or if it `falls_back`, stand alone.
        """
        if rows.class_factors is None:
            blend = cls(1.0, 0.0)
            choose_shares = _amount_shares
        else:
            blend = cls(1.0, 0.0, *_fit_calibration(rows, curved))
            choose_shares = _class_shares
        if linear is None or linear_losses is None:
            return blend
        scored = np.isfinite(linear_losses)
        if not scored.any():
            return blend
        rows = rows[scored]
        members = np.array([blend.calibrated(curved[scored]), linear[scored]])
        shares, blended = choose_shares(rows, members)
        gain = nats(linear_losses[scored], rows) - nats(blended, rows)
        if falls_back and rows.counts.sum() >= ENOUGH_ROWS and gain < LEAST_GAIN:
            shares = 0.0, 1.0
        return replace(blend, curved_share=float(shares[0]), linear_share=float(shares[1]))

    def calibrated(self, curved: Array) -> Array:
        """Turn the Gaussian process's outputs into logits. Amounts stay as they are."""
        return curved if self.offsets is None else self.temperature * _by_class(curved) + self.offsets

    def __call__(self, curved: Array | None, linear: Array | None) -> Array:
        """Blend the members' (rows, outputs). A member with no share may be None."""
        outputs = self.curved_share * self.calibrated(curved) if self.curved_share else 0.0
        return outputs + self.linear_share * linear if linear is not None and self.linear_share else outputs


def _by_class(curved: Array) -> Array:
    """Give a column for each class. The outputs for two classes come as one column."""
    return np.hstack([1 - curved, curved]) if curved.shape[1] == 1 else curved


def _log_loss(rows: Rows, logits: Array) -> tuple[Array, Array]:
    """Give each row's loss, and the derivative of their weighted sum in the logits."""
    log_proba = log_softmax(logits, axis=1)
    at_label = (np.arange(len(rows)), rows.y)
    slopes = np.exp(log_proba)
    slopes[at_label] -= 1
    return -log_proba[at_label], slopes * rows.costs[:, None]


def _minimum(objective: Callable[[Array], tuple[float, Array]], start: Array, floors: list[float | None]) -> Array:
    """Find where an objective is least, with each unknown above its floor. It gives its value and gradient."""
    return minimize(objective, start, jac=True, method="L-BFGS-B", bounds=[(floor, None) for floor in floors]).x


def _fit_calibration(rows: Rows, curved: Array) -> tuple[float, Array]:
    """Fit a temperature and offsets to the Gaussian process's outputs.

    The logarithm of the temperature and the offsets have standard normal priors.
    """
    assert rows.class_factors is not None
    outputs = _by_class(curved)
    n_classes = len(rows.class_factors)
    centre = np.r_[np.log(LEAST_TEMPERATURE + np.log(n_classes)), np.log(rows.class_factors.clip(1e-12))]
    # Without this, the offsets would have far more curvature than the temperature, or far less.
    units = np.r_[1.0, np.sqrt(n_classes) * np.ones(n_classes)] / np.sqrt(rows.costs.sum() + n_classes)

    def objective(scaled: Array) -> tuple[float, Array]:
        moves = scaled * units
        temperature = np.exp(min(centre[0] + moves[0], 10.0))
        losses, slopes = _log_loss(rows, temperature * outputs + centre[1:] + moves[1:])
        gradient = np.r_[temperature * np.vdot(slopes, outputs), slopes.sum(axis=0)] + moves
        return rows.costs @ losses + moves @ moves / 2, gradient * units

    floor = (np.log(LEAST_TEMPERATURE) - centre[0]) / units[0]
    best = centre + units * _minimum(objective, np.zeros(len(centre)), [floor, *[None] * n_classes])
    return float(np.exp(min(best[0], 10.0))), best[1:]


def _class_shares(rows: Rows, members: Array) -> tuple[Array, Array]:
    """Choose the members' shares for classes. Return them, and the blend's losses."""

    def objective(shares: Array) -> tuple[float, Array]:
        losses, slopes = _log_loss(rows, np.tensordot(shares, members, 1))
        from_half = shares - 0.5
        value = rows.costs @ losses + SHARE_PRIOR * from_half @ from_half
        gradient = np.tensordot(members, slopes) + 2 * SHARE_PRIOR * from_half
        return value, gradient

    shares = _minimum(objective, np.full(2, 0.5), [0.0, 0.0])
    return shares, _log_loss(rows, np.tensordot(shares, members, 1))[0]


def _amount_shares(rows: Rows, members: Array) -> tuple[Array, Array]:
    """Choose shares that add up to 1, for amounts. Return them, and the blend's losses."""
    curved_errors, linear_errors = members[:, :, 0] - rows.y
    shares = np.linspace(0, 1, 21)
    losses = [(share * curved_errors + (1 - share) * linear_errors) ** 2 for share in shares]
    best = np.argmin([nats(member_losses, rows) for member_losses in losses] + 2 * SHARE_PRIOR * (shares - 0.5) ** 2)
    return np.array([shares[best], 1 - shares[best]]), losses[best]
