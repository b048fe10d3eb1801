"""What an estimator that wraps another passes on to it."""

from collections.abc import Callable
from typing import Any, ClassVar

from numpy.typing import ArrayLike
from sklearn.base import MetaEstimatorMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from rankone._core.index_order import order_checked


def _model_has(method: str) -> Callable[[Any], bool]:
    return lambda wrapper: hasattr(getattr(wrapper, wrapper.fitted_attribute, wrapper.estimator), method)


class Wrapper(MetaEstimatorMixin):  # type: ignore[misc]
    """Answers as the fitted model does that it keeps under the name `fitted_attribute`."""

    fitted_attribute: ClassVar[str]

    @available_if(_model_has("predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: ArrayLike) -> Any:
        """Give the fitted model's probabilities."""
        return self._model().predict_proba(X)

    @available_if(_model_has("predict_log_proba"))  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: ArrayLike) -> Any:
        """Give the logarithms of the fitted model's probabilities."""
        return self._model().predict_log_proba(X)

    @available_if(_model_has("decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, X: ArrayLike) -> Any:
        """Give the fitted model's scores."""
        return self._model().decision_function(X)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Any:
        """Give the fitted model's own score: accuracy, or R² for regression."""
        with order_checked(X, y, sample_weight):
            return self._model().score(X, y, sample_weight=sample_weight)

    @property
    def classes_(self) -> Any:
        return self._model().classes_

    @property
    def n_features_in_(self) -> Any:
        return self._model().n_features_in_

    @property
    def feature_names_in_(self) -> Any:
        return self._model().feature_names_in_

    def _model(self) -> Any:
        check_is_fitted(self, self.fitted_attribute)
        return getattr(self, self.fitted_attribute)
