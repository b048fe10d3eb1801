"""From a decision to classes and probabilities. For two classes it is the second one's log-odds, else a logit each."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from rankone._core import inputs, row_losses
from rankone._core.matrix.threads import own_threads
from rankone._core.types import Array
from rankone._distributed.arrays.lazily import lazily


class LogitClassifier(ABC):
    """The predictions of a classifier whose decision is its logits."""

    classes_: Array

    @abstractmethod
    def decision_for(self, rows: Array) -> Array:
        """Give the decision for rows that are already checked.

        :meta private:
        """

    @lazily
    def decision_function(self, X: ArrayLike) -> Array:
        """Give the log-odds of the second class, or for more classes one logit each."""
        check_is_fitted(self, "classes_")
        with own_threads():
            return self.decision_for(inputs.new_data(self, X))

    @lazily
    def predict(self, X: ArrayLike) -> Array:
        """Predict the most probable class."""
        choices = choose_classes(self.decision_function(X))
        return self.classes_[choices]

    @lazily
    def predict_proba(self, X: ArrayLike) -> Array:
        """Give the probability of each class, in the order of `classes_`."""
        return class_probabilities(self.decision_function(X))

    @lazily
    def predict_log_proba(self, X: ArrayLike) -> Array:
        """Give the logarithms of the probabilities, accurate even where those underflow."""
        return class_log_probabilities(self.decision_function(X))


def decision_of(logits: Array) -> Array:
    """Turn logits of the shape (classes, rows) into a decision."""
    return logits[1] - logits[0] if len(logits) == 2 else np.ascontiguousarray(logits.T)


def logits_behind(decision: Array) -> Array:
    """Turn a decision into logits of the shape (classes, rows), up to a shift that the classes share."""
    return np.array([np.minimum(-decision, 0), np.minimum(decision, 0)]) if decision.ndim == 1 else decision.T


def among_classes(decision: Array, kept: Array) -> Array:
    """Give the decision between only the classes that are `kept`."""
    return decision if kept.all() else decision_of(decision.T[kept])


def choose_classes(decision: Array) -> Array:
    """Give the position of each row's most probable class; the first one wins a tie."""
    return (decision > 0).astype(np.intp) if decision.ndim == 1 else decision.argmax(axis=1)


def class_probabilities(decision: Array) -> Array:
    if decision.ndim == 1:
        return np.ascontiguousarray(row_losses.probabilities(decision[None]).T)
    return np.ascontiguousarray(row_losses.softmax(np.ascontiguousarray(decision.T)).T)


def class_log_probabilities(decision: Array) -> Array:
    if decision.ndim == 1:
        tail = np.log1p(np.exp(-np.abs(decision)))
        return np.column_stack([-np.maximum(decision, 0) - tail, np.minimum(decision, 0) - tail])
    logits = np.array(decision.T, order="C")
    logits -= logits.max(axis=0)
    logits -= np.log(np.exp(logits).sum(axis=0))
    return np.ascontiguousarray(logits.T)
