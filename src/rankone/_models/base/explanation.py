"""What can be said of a fitted model. This is an optional part of a family."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from rankone._core.types import Array
from rankone._models.base.effects import Effect, Source
from rankone.basis import Polynomial


class Terms(NamedTuple):
    """A model whose scores are `weights` (scores, terms) times its columns, or their `basis`, plus `intercepts`."""

    weights: Array
    intercepts: Array
    basis: Polynomial | None = None


class Explanation:
    """Describes a fitted estimator. This default lists its settings, and claims nothing more."""

    def params(self, fitted: Any) -> dict[str, Any]:
        """Give its settings, as values that JSON can hold."""
        return dict(fitted.get_params(deep=False))

    def terms(self, fitted: Any) -> Terms | None:
        """Give its coefficients, if its scores are linear in the columns or in a polynomial of them."""
        return None

    def word_weights(self, fitted: Any) -> Array | None:
        """Give (scores, features) weights, by which the words of a text can be ranked."""
        terms = self.terms(fitted)
        return None if terms is None else terms.weights

    def is_penalised(self, fitted: Any) -> bool | None:
        """Say whether a plain linear or logistic regression has a penalty. Any other model gives None."""
        return None

    def is_firths(self, fitted: Any) -> bool:
        """Say whether it is a logistic regression with Firth's correction."""
        return False

    def depends_on_scale(self, fitted: Any) -> bool:
        """Say whether its predictions would change with the columns' standard deviations."""
        return self.is_penalised(fitted) is not False

    def landmarks(self, fitted: Any) -> int | None:
        """Count the rows that its function is built on, if that is not all of them."""
        return None

    def effects(self, fitted: Any, X: Array, sources: Iterable[Source]) -> list[Effect] | None:
        """Work out what each of the table's columns does, if the model has no terms to show that."""
        return None

    def margin(self, fitted: Any) -> dict[str, Any] | None:
        """Describe a support vector machine's margin."""
        return None
