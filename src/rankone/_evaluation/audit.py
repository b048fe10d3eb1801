"""Rows whose label the held-out model contradicts, and rows that move the fit most.

A row's influence is how much better the model fits it for having seen it: its held-out loss less its
training loss, in nats. Summed over the rows, that is about the model's effective number of weights,
and for least squares it is close to a multiple of Cook's distance.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone

from rankone._core import inputs
from rankone._core.index_order import order_checked
from rankone._core.types import EPS, Array
from rankone._evaluation.leave_one_out import leave_one_out
from rankone._evaluation.pipelines import flatten, preprocess
from rankone._evaluation.search import LooSearchCV
from rankone._models import family_of
from rankone._models.base.decisions import among_classes, class_log_probabilities
from rankone._models.base.family import LOG_LOSS
from rankone._models.base.loo_result import LooResult
from rankone._models.base.voting import calibrate

# An amount is contradicted if it is missed by this many standard deviations, judged from the median miss.
OUTLYING = 3.5
# A row is influential at this share of all the influence, kept within these multiples of the mean.
INFLUENTIAL_SHARE = 0.25
INFLUENTIAL_TIMES = (3, 10)
# Less than this many nats is no influence, even if every other row has less still.
LEAST_INFLUENCE = 0.01
# A class is rare if the commonest has this many times its weight. Its rows are then expected to get low probabilities,
# and one is contradicted only if its odds are under the class's usual ones by the second factor.
RARE = 4.0
UNUSUALLY_LOW = 2.0


def audit(
    estimator: Any,
    X: ArrayLike,
    y: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> pd.DataFrame:
    """List every row, from the most doubtful label to the least, judged by a model that never saw it.

    Parameters
    ----------
    estimator : a rankone estimator, a Pipeline that ends in one, or a LooSearchCV
        It is not changed, and need not be fitted. A search is run first, and its winner is used.
    X, y, sample_weight, groups : as for `leave_one_out`

    Returns
    -------
    pandas.DataFrame, which keeps the index of X if it has one, with the columns
        row : the row's position in X
        label, predicted : its own label, and what the model fitted without it says
        probability : the held-out probability of its own label; NaN for regression
        loss : the held-out log-loss, or squared error. An SVM's scores are calibrated for this.
        influence : how far seeing the row lowers its loss, in nats
        contradicted, influential : whether it stands out in each way
        reason : that in words; empty for an ordinary row

    Examples
    --------
    >>> from rankone import LogisticRegression, audit, datasets
    >>> X, y = datasets.make_gaussians(100, random_state=0)
    >>> X[7], y[7] = [3, 3], 0
    >>> int(audit(LogisticRegression(), X, y)["row"].iloc[0])
    7
    """
    inputs.refuse_dask("audit", X, y)
    with order_checked(X, y, sample_weight, groups):
        if isinstance(estimator, LooSearchCV):
            fitted = clone(estimator).fit(X, y, sample_weight, groups=groups).best_estimator_
            loo = leave_one_out(fitted, X, y, sample_weight=sample_weight, groups=groups)
        else:
            loo = leave_one_out(estimator, X, y, sample_weight=sample_weight, groups=groups)
            fitted = clone(estimator)
            steps, final, _ = flatten(fitted)
            final.fit(preprocess(steps, X, y, sample_weight), y, sample_weight=sample_weight)
    rows = audit_rows(fitted, loo, X, np.asarray(y).ravel(), inputs.row_weights(sample_weight, len(loo.loss)))
    return rows.set_axis(X.index[rows.index]) if isinstance(X, pd.DataFrame) else rows


@dataclass(frozen=True)
class _Findings:
    """Rows are listed by their `doubt`. `reasons` are the contradicted rows', and `rare_classes` are masks of rows."""

    loss: Array
    probability: Array
    influence: Array
    contradicted: Array
    reasons: list[str]
    doubt: Array
    rare_classes: Sequence[Array] = ()


def audit_rows(fitted: Any, loo: LooResult, X: Any, y: Array, weights: Array) -> pd.DataFrame:
    """Audit a fitted estimator whose held-out results are at hand."""
    scored = np.isfinite(loo.loss) & (weights > 0)
    if not scored.any():
        raise ValueError("No row can be audited, since none can be predicted from the others.")
    if loo.classes is None:
        findings = _audit_amounts(loo, fitted.predict(X), inputs.amounts(y), scored)
    else:
        family = family_of(flatten(fitted)[1])
        are_logits = family is not None and family.loss == LOG_LOSS
        # The fit also keeps any class that has no weight.
        trained = among_classes(fitted.decision_function(X), np.isin(fitted.classes_, loo.classes))
        is_balanced = getattr(flatten(fitted)[1], "class_weight", None) is not None
        findings = _audit_classes(loo, trained, y, weights * scored, are_logits, is_balanced)
    influence = np.where(scored, np.maximum(findings.influence, 0.0), 0.0)
    # Each row of a rare class moves the fit more than most, so it is judged against its own class.
    usual = np.full(len(y), influence[scored].mean())
    for members in findings.rare_classes:
        usual[members] = max(usual[members][0], influence[members].mean())
    bar = np.clip(INFLUENTIAL_SHARE * scored.sum(), *INFLUENTIAL_TIMES) * usual
    influential = influence >= np.maximum(bar, LEAST_INFLUENCE)
    reasons = np.full(len(y), "", dtype=object)
    reasons[findings.contradicted] = findings.reasons
    reasons[influential] += [
        f" It moves the fit {times:,.0f} times as much as the average row."
        for times in influence[influential] / influence[scored].mean()
    ]
    rows = pd.DataFrame(
        {
            "row": np.arange(len(y)),
            "label": y,
            "predicted": loo.predicted,
            "probability": findings.probability,
            "loss": findings.loss,
            "influence": influence,
            "contradicted": findings.contradicted,
            "influential": influential,
            "reason": [reason.strip() for reason in reasons],
        }
    )
    return rows.iloc[np.argsort(-findings.doubt, kind="stable")]


def rarity_allowances(masses: Array) -> Array:
    """Give what to add to each class's log-probability, so that no row is suspect only because its class is rare."""
    rarities = masses.max() / masses.clip(1e-300)
    return np.where((rarities > RARE) & (masses > 0), np.log(UNUSUALLY_LOW * rarities), 0.0)


def would_be_contradicted(log_chances: Array, allowances: Array) -> Array:
    """Say for each row and class whether that label would be contradicted: outdone, with and without the allowances."""
    allowed = log_chances + allowances
    is_outdone = np.arange(len(allowances)) != log_chances.argmax(axis=1)[:, None]
    return is_outdone & (allowed <= np.take_along_axis(allowed, log_chances.argmax(axis=1)[:, None], axis=1))


def _audit_classes(
    loo: LooResult, trained: Array, y: Array, weights: Array, are_logits: bool, is_balanced: bool
) -> _Findings:
    classes = np.asarray(loo.classes).tolist()
    rows = np.arange(len(y))
    scored = weights > 0
    codes, guesses = (pd.Index(classes).get_indexer(pd.Index(labels)) for labels in (y, loo.predicted))
    slope = 1.0 if are_logits else calibrate(loo.decision[scored], codes[scored], weights[scored])
    held_out, seen = (class_log_probabilities(slope * decision) for decision in (loo.decision, trained))
    loss = np.where(np.isfinite(loo.loss), 0.0 - held_out[rows, codes], np.inf)
    masses = np.ones(len(classes)) if is_balanced else np.bincount(codes[scored], weights[scored], len(classes))
    allowances = rarity_allowances(masses)
    contradicted = would_be_contradicted(held_out, allowances)[rows, codes] | np.isinf(loss)

    def reason(row: int) -> str:
        label = y[[row]].tolist()[0]
        if np.isinf(loss[row]):
            return f"No other row can vouch for the class {label!r}. Is it a slip?"
        label_chance, rival = (_chance(held_out[row, code]) for code in (codes[row], guesses[row]))
        return f"Labelled {label!r}, but the other rows say {classes[guesses[row]]!r}: {rival} against {label_chance}."

    with np.errstate(invalid="ignore"):
        influence = loss + seen[rows, codes]
        # The loss that a row would have, if its class were not rare.
        doubt = np.logaddexp(0, loss + np.log1p(-np.exp(-loss).clip(max=1 - 1e-16)) - allowances[codes])
    reasons = [reason(row) for row in rows[contradicted].tolist()]
    rare_classes = [scored & (codes == code) for code in np.flatnonzero(allowances)]
    doubt = np.where(allowances[codes] > 0, doubt, loss)
    return _Findings(loss, np.exp(-loss), influence, contradicted, reasons, doubt, rare_classes)


def _audit_amounts(loo: LooResult, trained: Array, y: Array, scored: Array) -> _Findings:
    misses = np.abs(y - loo.predicted)
    # The median miss of a normal error is 0.6745 of its standard deviation. An exact fit still misses a little.
    spread = max(np.median(misses[scored]) / 0.6745, 1e-5 * y[scored].std(), 100 * EPS * np.abs(y).max()) or 1.0
    contradicted = misses > OUTLYING * spread
    reasons = [
        f"Labelled {y[row]:.6g}, but the other rows say {loo.predicted[row]:.6g}: "
        f"{misses[row] / spread:,.1f} standard deviations away."
        for row in np.flatnonzero(contradicted)
    ]
    influence = (loo.loss - (y - trained) ** 2) / (2 * spread**2)
    return _Findings(loo.loss, np.full(len(y), np.nan), influence, contradicted, reasons, loo.loss)


def _chance(log_probability: float) -> str:
    chance = np.exp(log_probability)
    if chance < 0.001:
        return "under 0.1%"
    return "over 99.9%" if chance > 0.999 else f"{chance:.1%}"
