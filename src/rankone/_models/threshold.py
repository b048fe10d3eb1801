"""The best single threshold, as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from rankone._core import inputs
from rankone._core.graph_rows import GraphRows, Scores
from rankone._core.index_order import check_order
from rankone._core.labels import distinct_labels, encode_labels
from rankone._core.state import Fields, State, Stateful
from rankone._core.types import Array
from rankone._distributed.arrays.lazily import Classifier, lazily


class ThresholdClassifier(Classifier, Stateful, BaseEstimator):  # type: ignore[misc]
    """Two classes told apart by one cut on one column, with the fewest errors, in O(n log n) a column.

    Attributes
    ----------
    feature_ : int
        The column that is cut.
    threshold_ : float
        Midway between the two values around the cut; -inf if one class for every row is best.
    direction_ : 1 or -1
        With 1, `x >= threshold_` predicts the second class; with -1, the first.
    error_ : float
        The weighted number of training errors.

    Examples
    --------
    >>> from rankone import ThresholdClassifier
    >>> model = ThresholdClassifier().fit([[1], [2], [4], [5]], ["low", "low", "high", "high"])
    >>> model.threshold_, model.error_
    (3.0, 0.0)
    """

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        check_order(X, y, sample_weight)
        rows, targets = inputs.training_data(self, X, y)
        weights = inputs.row_weights(sample_weight, len(rows))
        labels = encode_labels(targets, weights, None, keep_weightless=len(distinct_labels(targets)[0]) == 2)
        if len(labels.classes) > 2:
            raise ValueError(f"Only binary classification is supported, but y has {len(labels.classes)} classes.")
        kept = labels.weights > 0
        signed = np.where(labels.codes == 1, labels.weights, -labels.weights)[kept]
        cuts = [_best_cut(column[kept].astype(np.float64), signed) for column in rows.T]
        self.classes_ = labels.classes
        self.feature_ = int(np.argmin([errors for errors, _, _ in cuts]))
        self.error_, self.threshold_, self.direction_ = cuts[self.feature_]
        return self

    @lazily
    def predict(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        above = inputs.new_data(self, X)[:, self.feature_] >= np.float64(self.threshold_)
        return self.classes_[(above == (self.direction_ > 0)).astype(int)]

    def to_graph(self, rows: GraphRows) -> Scores:
        """Write the model into an ONNX graph.

        :meta private:
        """
        is_above = rows.dense.take([self.feature_]).apply("GreaterOrEqual", np.float64(self.threshold_))
        return Scores(is_above.choose(self.direction_, -self.direction_))

    def _fitted_state(self) -> State:
        cut = {"column": self.feature_, "threshold": self.threshold_, "direction": self.direction_}
        return {"classes": self.classes_, **cut, "training_errors": self.error_}

    def _restore(self, fitted: Fields) -> None:
        self.classes_ = fitted.labels("classes")
        self.error_ = fitted.take("training_errors", float)
        self.feature_ = fitted.take("column", int)
        self.direction_ = fitted.take("direction", int)
        self.threshold_ = fitted.take("threshold", float)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def _best_cut(values: Array, signed_weights: Array) -> tuple[float, float, int]:
    """Find the best cut, and give the errors, threshold and direction."""
    levels, places = np.unique(values, return_inverse=True)
    # Each value that falls under the cut mends its negatives and spoils its positives.
    below = np.r_[0.0, np.cumsum(np.bincount(places, signed_weights))[:-1]]
    errors = np.array(
        [below - signed_weights[signed_weights < 0].sum(), signed_weights[signed_weights > 0].sum() - below]
    )
    flipped, cut = divmod(int(errors.argmin()), len(levels))
    if cut == 0:
        threshold = -np.inf
    else:
        middle = levels[cut - 1] / 2 + levels[cut] / 2
        # Between neighbouring floats, the middle may round down to the lower one.
        threshold = middle if middle > levels[cut - 1] else levels[cut]
    direction = -1 if flipped else 1
    return max(float(errors[flipped, cut]), 0.0), float(threshold), direction
