"""What a family of models tells the rest of rankone."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

from sklearn.base import clone

from rankone._core.types import Array
from rankone._distributed.arrays.survey import Survey
from rankone._models.base.explanation import Explanation
from rankone._models.base.limits import Limits, Options
from rankone._models.base.partition_scorer import PartitionScorer
from rankone._models.base.picking import Picking
from rankone._models.base.scorer import Scorer

LOG_LOSS = "log-loss"
ERROR_RATE = "error rate"
SQUARED_ERROR = "squared error"
_MEASURE_NAMES = {LOG_LOSS: "log_loss", ERROR_RATE: "error_rate", SQUARED_ERROR: "rmse"}


class Candidate(NamedTuple):
    """One line of `compare`. Of those that tie, the one with the least `complexity` is advised.

    One that `stands_in` is entered only where it is the default, unless it is asked for.
    """

    name: str
    options: Options
    complexity: float = math.inf
    stands_in: bool = False


class Family(ABC):
    """How to build, tune and score one kind of model. Each default claims nothing, so it is safe for a new family.

    Attributes
    ----------
    name : what `model=` calls it
    estimator : its class, which has `to_state` and `from_state`
    scorer : its leave-one-out
    loss : what the scorer measures. With `LOG_LOSS`, its decisions are logits.
    counterpart : a family of the same name for the other kind of target
    options : the keywords that it takes. "balanced" needs a `class_weight` parameter.
    implied_by : those that choose this family when no model is named
    tuned : the parameters that a search chooses if they are not given
    penalty : the tuned parameter that is a penalty, and whether `min` or `max` gives its strongest value
    decisions : "linear" logits, pairwise "votes" with margins, or "gaussian" classes; None has no closed form
    predicts_variance : whether `predict` takes `return_std`

    The optional parts:

    picking : how it chooses rows to label. Each learner gets an instance of its own.
    explanation : what can be said of a fit
    limits : which tables it can take
    on_partitions : fits a model to a Dask collection, and says how to score it
    """

    name: str
    estimator: type
    scorer: type[Scorer]
    loss: str
    counterpart: "Family | None" = None
    options: Sequence[str] = ()
    implied_by: Sequence[str] = ()
    tuned: Sequence[str] = ()
    penalty: tuple[str, Callable[..., Any]] | None = None
    decisions: Literal["linear", "votes", "gaussian"] | None = None
    predicts_variance = False

    picking: type[Picking] = Picking
    explanation: Explanation = Explanation()
    limits: Limits = Limits()
    on_partitions: Callable[[Any, Survey], PartitionScorer] | None = None

    @property
    def predicts(self) -> str:
        """What it predicts: "classes" or "amounts"."""
        return "amounts" if self.loss == SQUARED_ERROR else "classes"

    @property
    def measure_name(self) -> str:
        """What `measure=` calls its loss."""
        return _MEASURE_NAMES[self.loss]

    @abstractmethod
    def build(self, options: Options) -> Any:
        """Make an unfitted estimator for standardised columns."""

    @abstractmethod
    def title(self, params: Options, n_classes: int) -> str:
        """Name a model with these `params`."""

    def settings_in_words(self, params: Options) -> str:
        return ", ".join(f"{name} = {params[name]:g}" for name in self.tuned if isinstance(params[name], int | float))

    def candidates(self) -> list[Candidate]:
        """List its lines in `compare`."""
        return [Candidate(self.name, {})]

    def for_final_fit(self, estimator: Any) -> Any:
        """Switch on anything in the estimator that a search can do without."""
        return estimator

    def fit_to_part(self, fitted: Any, X: Array, y: Array, n_units: int) -> Any:
        """Make a model like the `fitted` one from only these of its rows. It is only asked to predict.

        All its rows come to `n_units`, where a group or the copies of a row count as one.
        """
        return clone(fitted).fit(X, y)

    def fit(self, estimator: Any, X: Array, y: Array, groups: Array | None, weights: Array | None) -> None:
        if weights is None:
            estimator.fit(X, y)
        else:
            estimator.fit(X, y, weights)
