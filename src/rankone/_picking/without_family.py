"""Pick rows with an estimator that belongs to no family."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.utils.validation import check_array

from rankone._core import inputs
from rankone._core.types import Array, Stored
from rankone._models.base.picking import Linearisation, Picking, floored_logits
from rankone._models.threshold import ThresholdClassifier


class _Threshold(Picking):
    """Picking with a `ThresholdClassifier`, whose logit is taken to be the distance from its cut."""

    def linearise(self, estimator: Any, pool: Array, spreads: Array | None) -> Linearisation:
        return Linearisation(0.0)

    def logits(self, fitted: Any, pool: Any) -> Array:
        column = np.asarray(pool, dtype=np.float64)[:, fitted.feature_]
        return floored_logits(
            fitted.direction_ * (column - max(fitted.threshold_, column.min())) / (column.std() or 1.0)
        )


class _AnyClassifier(Picking):
    """Picking with a classifier that is known only by its probabilities, or else by its decisions."""

    def linearise(self, estimator: Any, pool: Array, spreads: Array | None) -> None:
        return None

    def checked_pool(self, estimator: Any, pool: Any) -> Stored:
        rows = check_array(pool, accept_sparse="csr", ensure_all_finite=False)
        # These rows only tell copies apart, and NaN would not equal itself.
        return inputs.canonical(rows) if sparse.issparse(rows) else np.nan_to_num(rows, nan=-1e38)

    def logits(self, fitted: Any, pool: Any) -> Array:
        if hasattr(fitted, "predict_proba"):
            return np.log(np.maximum(fitted.predict_proba(pool), 1e-300, dtype=np.float64)).T
        return super().logits(fitted, pool)


def picking_without_family(estimator: Any) -> Picking:
    if isinstance(estimator, ThresholdClassifier):
        return _Threshold()
    if is_classifier(estimator) and (hasattr(estimator, "predict_proba") or hasattr(estimator, "decision_function")):
        return _AnyClassifier()
    raise TypeError(
        "ActiveLearner needs one of rankone's estimators, a classifier that gives probabilities, or a Pipeline that "
        f"ends in one; got {type(estimator).__module__}.{type(estimator).__name__}."
    )
