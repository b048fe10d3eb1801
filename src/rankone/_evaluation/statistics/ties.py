"""How much wider an interval must be because held-out rows have trained each other's predictions.

Each factor is on a variance. Their sizes come from simulations, which benchmarks/intervals.py repeats on other draws.
"""

from typing import Any

import numpy as np

from rankone._core.types import Array
from rankone._models.base.decisions import logits_behind
from rankone._models.base.logits import log_losses
from rankone._models.base.loo_result import LooResult

MOST_ROWS = 500


def tied_errors(rate: float, closeness: float, overlap: float = 1.0) -> float:
    """Give the factor for an error rate. It grows as the model nears tossing a coin, or fitting its rows exactly.

    `overlap` is the share of the training rows that are scored.
    """
    return 1 + overlap * max(0.6 * min(1.0, 2 * rate) ** 4, 0.4 * min(1.0, 2 * closeness) ** 2)


def tied_losses(closeness: float) -> float:
    """Give the factor for a mean loss. In a close fit, two like rows help or harm each other, so count as one."""
    return 1 + 1.7 * closeness**2


def closeness_between(own_loss: float, held_out_loss: float) -> float:
    """Give the share of the held-out loss that a fit's own rows are spared, or 0 if that is not known."""
    return float(np.clip(1 - own_loss / held_out_loss, 0, 1)) if np.isfinite(own_loss) and held_out_loss > 0 else 0.0


def closeness_of(fitted: Any, X: Any, y: Array, loo: LooResult, *, counts_errors: bool) -> float:
    """Measure that share on some of the rows. If it `counts_errors`, the held-out loss is 0 or 1."""
    scored = np.flatnonzero(np.isfinite(loo.loss))
    rows = scored[:: len(scored) // MOST_ROWS + 1]
    if not len(rows):
        return 0.0
    some = getattr(X, "iloc", X)[rows]
    if loo.classes is None:
        own = (fitted.predict(some) - y[rows]) ** 2
    elif counts_errors:
        own = fitted.predict(some) != y[rows]
    else:
        own = log_losses(logits_behind(fitted.decision_function(some)), np.searchsorted(loo.classes, y[rows]))
    return closeness_between(float(own.mean()), float(loo.loss[rows].mean()))
