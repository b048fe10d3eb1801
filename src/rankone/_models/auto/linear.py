"""An automatic model's linear member: logistic or ridge regression on the standardised columns."""

from typing import Any

import numpy as np

from rankone._core.types import Array
from rankone._models.auto.rows import Rows
from rankone._models.base.decisions import logits_behind
from rankone._models.base.held_out import HeldOut
from rankone._models.base.scorer import Accuracy, Scorer
from rankone._models.logistic.estimator import LogisticRegression
from rankone._models.logistic.scorer import LogisticScorer
from rankone._models.regression.estimator import BasisRegression
from rankone._models.regression.scorer import RegressionScorer
from rankone.kernels._mixture import Scaling

# The search for C starts here, and moves by this factor. The ridge's alpha is 1/C.
FIRST_C = 0.3
STEP = 10**0.5
# The prior's spread, in such steps. It keeps a few labels, or hard ones, from choosing a model that says nothing.
PRIOR_STEPS = 1.5
MOST_STEPS = 8
# A softmax with more unknowns than this, or more work in its Hessian, is left to the kernel's linear term.
MOST_UNKNOWNS = 700
MOST_WORK = 3e10
SEARCH_ROWS = 3000
QUICK_WORK = 1e9
# How far behind the others is the logit of a class that has no row.
ABSENT = 30.0
ONE_STEP = Accuracy(np.inf, "estimate", max_work=0)


def linear_model(rows: Rows, C: float) -> Any:
    return BasisRegression(alpha=1 / C) if rows.class_factors is None else LogisticRegression(C, tol=1e-12)


def is_affordable(rows: Rows) -> bool:
    """Say whether the linear member would be quick enough to fit to these rows."""
    n_scores = 1 if rows.class_factors is None else len(rows.class_factors) - 1
    unknowns = n_scores * (min(rows.X.shape) + 1)
    return bool((n_scores == 1 or unknowns <= MOST_UNKNOWNS) and len(rows) * unknowns**2 <= MOST_WORK)


def fit_linear(rows: Rows, scaling: Scaling, C: float) -> Any:
    return linear_model(rows, C).fit(scaling.standardised(rows.X), rows.y, rows.costs)


def widened(decision: Array, present: Array, n_classes: int) -> Array:
    """Give (rows, classes) logits that sum to zero over the classes that are `present`, by their codes."""
    member_logits = logits_behind(decision).T
    member_logits = np.maximum(member_logits, member_logits.max(axis=1, keepdims=True) - 1e6)
    logits = np.empty((len(member_logits), n_classes))
    logits[:] = member_logits.min(axis=1, keepdims=True) - ABSENT
    logits[:, present] = member_logits
    return logits - member_logits.mean(axis=1, keepdims=True)


class LinearLoo:
    """The member's held-out outputs, (rows, outputs), at any C. Of a row that stands for several, one leaves."""

    def __init__(self, rows: Rows, scaling: Scaling, pools: Array | None) -> None:
        self._rows = rows
        self._start = None
        z = scaling.standardised(rows.X)
        costs = rows.costs
        copied = np.flatnonzero(rows.counts > 1)
        if pools is None and len(copied):
            # Split a row that stands for several into the one that leaves and, at the end, the rest.
            both = np.r_[np.arange(len(rows)), copied]
            cost_of_one = costs / rows.counts
            costs = np.r_[cost_of_one, (cost_of_one * (rows.counts - 1))[copied]]
            z = z[both]
            rows = rows[both]
        kind = RegressionScorer if rows.class_factors is None else LogisticScorer
        self._scorer: Scorer = kind(linear_model(rows, 1.0), z, rows.y, costs, pools)

    def within(self, C: float, accuracy: Accuracy) -> HeldOut:
        """Leave each row out: to this accuracy if that is quick, and otherwise by one Newton step, with its bound."""
        is_quick = accuracy.of == "estimate" or self._scorer.work() <= QUICK_WORK
        return self(C, accuracy if is_quick else Accuracy(np.inf, max_work=QUICK_WORK / 5))[0]

    def __call__(self, C: float, accuracy: Accuracy = ONE_STEP) -> tuple[HeldOut, Array]:
        """Leave each row out with this C.

        Also give each row's loss, which is infinite if no other row can predict it.
        """
        factors = self._rows.class_factors
        real_rows = slice(len(self._rows))
        scored = self._scorer.score({"alpha": 1 / C} if factors is None else {"C": C}, accuracy, self._start)
        self._start = scored.start
        result = scored.result
        values = result.decision[:, None] if factors is None else widened(result.decision, result.classes, len(factors))
        return HeldOut(values[real_rows], result.error_bound[real_rows]), result.loss[real_rows]


def tune_linear(rows: Rows, scaling: Scaling) -> tuple[float, Array, Array]:
    """Choose C by a walk down the held-out loss. Return it, and the held-out outputs and losses that it gives."""
    some = rows[:SEARCH_ROWS]
    if not np.ptp(some.y):
        some = rows
    loo = LinearLoo(some, scaling, some.pools())
    found = {}

    def penalised_loss(steps: int) -> float:
        if steps not in found:
            found[steps] = loo(FIRST_C * STEP**steps)
        return nats(found[steps][1], some) + (steps / PRIOR_STEPS) ** 2 / 2

    steps = 0
    direction = -1 if penalised_loss(0) <= penalised_loss(1) else 1
    while abs(steps) < MOST_STEPS and penalised_loss(steps + direction) < penalised_loss(steps):
        steps += direction
    C = FIRST_C * STEP**steps
    held_out, losses = found[steps] if len(some) == len(rows) else LinearLoo(rows, scaling, rows.pools())(C)
    return C, held_out.values, losses


def nats(losses: Array, rows: Rows) -> float:
    """Give minus the log-likelihood of the rows with a finite loss. Squared errors count as Gaussian."""
    scored = np.isfinite(losses)
    total = float(rows.costs[scored] @ losses[scored])
    return total if rows.class_factors is not None else float(rows.costs[scored].sum() * np.log(total + 1e-300) / 2)
