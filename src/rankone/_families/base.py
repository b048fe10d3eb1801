"""What a family of models tells the rest of rankone. Each default claims nothing, so it is safe for a new family."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from rankone._auto.effects import Effect, Source
from rankone._families.picking import Picking
from rankone._messages import InputError
from rankone._models.survey import Survey
from rankone._scorers.base import Scorer
from rankone._scorers.partitioned import PartitionScorer
from rankone._statistics.measures import MEASURES, Measure
from rankone._types import Array
from rankone.basis import Polynomial

LOG_LOSS, ERROR_RATE, SQUARED_ERROR = "log-loss", "error rate", "squared error"

# The options that the user gave for a model, by keyword.
Options = Mapping[str, Any]


class Candidate(NamedTuple):
    """One line of `compare`. Of those that tie, the one with the least `complexity` is advised.

    One that `stands_in` is entered only for text or very many classes, unless it is asked for.
    """

    name: str
    options: Options
    complexity: float = np.inf
    stands_in: bool = False


class Terms(NamedTuple):
    """A model whose scores are `weights` (scores, terms) times its columns, or their `basis`, plus `intercepts`."""

    weights: Array
    intercepts: Array
    basis: Polynomial | None = None


class Family(Picking):
    """How to build, tune, score and describe one kind of model, and how to pick rows with it.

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
    most_searched_rows : about how many rows of a larger table a search takes
    decisions : "linear" logits, pairwise "votes" with margins, or "gaussian" classes; None has no closed form
    scoring : what its leave-one-out is called, if it is neither "exact" nor "one-step"
    predicts_variance : whether `predict` takes `return_std`
    on_partitions : fits a model to a Dask collection and says how to score it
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
    most_searched_rows: float = np.inf
    decisions: Literal["linear", "votes", "gaussian"] | None = None
    scoring: str | None = None
    predicts_variance = False
    on_partitions: Callable[[Any, Survey], PartitionScorer] | None = None

    @property
    def is_numeric(self) -> bool:
        """Whether it predicts amounts, and not classes."""
        return self.loss == SQUARED_ERROR

    @property
    def measure(self) -> Measure:
        """Its own loss."""
        return MEASURES[{LOG_LOSS: "log_loss", ERROR_RATE: "error_rate", SQUARED_ERROR: "rmse"}[self.loss]]

    @abstractmethod
    def build(self, options: Options) -> Any:
        """An unfitted estimator for standardised columns."""

    @abstractmethod
    def title(self, params: Options, n_classes: int) -> str:
        """What to call a model with these `params`."""

    def build_for_picks(self, options: Options, pool: Any) -> Any:
        """The same, with the settings that were not given at values that suit picking from this pool."""
        return self.build(options)

    def refuses_text(self, options: Options, n_rows: int, n_classes: int) -> str | None:
        """Why it cannot be fitted and scored on sparse columns, far more than the rows."""
        return "this kind of model cannot take it"

    def has_too_many_classes(self, n_rows: int, width: int, n_classes: int) -> bool:
        """Whether those make it too slow to be the default."""
        return False

    def for_final_fit(self, estimator: Any) -> Any:
        """The estimator with anything that a search can do without."""
        return estimator

    def fit(self, estimator: Any, X: Array, y: Array, groups: Array | None, weights: Array | None) -> None:
        estimator.fit(X, y) if weights is None else estimator.fit(X, y, weights)

    def depends_on_scale(self, estimator: Any) -> bool:
        """Whether its predictions would change with the columns' standard deviations."""
        return self.is_penalised(estimator) is not False

    def is_penalised(self, fitted: Any) -> bool | None:
        """None unless it is a linear or logistic regression on the columns themselves, and so has a table of terms."""
        return None

    def candidates(self) -> list[Candidate]:
        return [Candidate(self.name, {})]

    def seconds(self, options: Options, n_rows: int, width: int, n_classes: int) -> float:
        """Roughly how long it takes, on two cores, to fit and score one setting. 0 claims nothing."""
        return 0.0

    def check_for_comparison(self, options: Options, width: int, class_sizes: Array) -> None:
        """Raise an InputError if, on such a table, a candidate would hold up the rest or be scored unfairly."""

    def check_for_folder(self, options: Options) -> None:
        if self.on_partitions is None:
            raise InputError(
                "{model=:{name}} needs all its rows in one process. Fit another {model=}, or name a single file.",
                name=self.name,
            )

    def params(self, fitted: Any) -> dict[str, Any]:
        """Its settings, as values that JSON can hold."""
        return dict(fitted.get_params(deep=False))

    def settings_in_words(self, params: Options) -> str:
        return ", ".join(f"{name} = {params[name]:g}" for name in self.tuned if isinstance(params[name], int | float))

    def terms(self, fitted: Any) -> Terms | None:
        return None

    def landmarks(self, fitted: Any) -> int | None:
        """How many rows its function is built on, if that is not all of them."""
        return None

    def effects(self, fitted: Any, X: Array, sources: Iterable[Source]) -> list[Effect] | None:
        """What each of the table's columns does, if the model has no terms to show that."""
        return None

    def margin(self, fitted: Any) -> dict[str, Any] | None:
        return None
