"""Choose an estimator's settings by leave-one-out."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from operator import attrgetter
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.model_selection import ParameterGrid
from sklearn.utils import check_random_state, get_tags

from rankone._core.fit_warnings import CandidateFailedWarning
from rankone._core.index_order import order_checked
from rankone._core.inputs import require_number
from rankone._core.matrix.threads import own_threads
from rankone._core.state import Fields, State, Stateful
from rankone._core.types import Array
from rankone._evaluation.leave_one_out import warn_of_unscored_rows
from rankone._evaluation.optimism import optimism_of
from rankone._evaluation.pipelines import flatten
from rankone._evaluation.pruning import PrunedSearch
from rankone._evaluation.statistics.measures import MEASURES, Measure, measure_named
from rankone._evaluation.statistics.ties import closeness_between
from rankone._evaluation.wrapper import Wrapper
from rankone._models import family_of
from rankone._models.base.family import Family

Grid = Mapping[str, Sequence[Any] | Array]


class LooSearchCV(Wrapper, Stateful, BaseEstimator):  # type: ignore[misc, override]
    """Like `GridSearchCV`, scored by exact leave-one-out loss.

    Parameters
    ----------
    estimator : a rankone estimator, or a Pipeline that ends in one
        A Pipeline's earlier steps are fitted once for each of their settings, on all rows and with
        no labels. A step that needs the labels is refused.
    param_grid : dict or list of dicts, optional
        By default, values of the penalty that suit the columns' scale.
    scoring : str, optional
        By default, the estimator's own loss. For classes: "auc", "average_precision", "accuracy", "balanced_accuracy",
        "brier" or "log_loss". For amounts: "rmse" or "mae". scikit-learn's names for these work too.
        The first four are scores as they stand, and the rest are negated. No candidate is then pruned.
    tol : float, default=1e-6
        The error allowed in the mean loss of any candidate that could win. In a large search, a
        candidate that is proved to lose keeps an estimate. With `numpy.inf`, or on a table too large for
        exact leave-one-out in seconds, a large search proves no winner: it goes by one-step values, and
        refines only the leader's hardest rows.
    random_state : int, RandomState or None, default=0
        Seeds the bootstrap behind `corrected_score_`.

    Attributes
    ----------
    best_estimator_, best_params_, best_index_
    best_score_ : float
        Minus the winner's mean held-out loss. Having won, it is optimistic.
    corrected_score_ : float
        The same, with that optimism taken out.
    corrected_score_interval_ : (float, float)
        A 95% interval for it. That takes 30 rows or groups; with fewer, it is NaN.
    cv_results_ : dict of arrays
        `params`, `param_<name>`, `mean_test_score` and `mean_train_score` (each minus a loss),
        `rank_test_score`, and `test_score_ceiling`, which the exact score is proved not to exceed.

    Examples
    --------
    >>> from rankone import LogisticRegression, LooSearchCV, datasets
    >>> X, y = datasets.make_gaussians(100, random_state=0)
    >>> search = LooSearchCV(LogisticRegression(), {"C": [0.01, 1, 100]}).fit(X, y)
    >>> search.best_params_, round(search.corrected_score_, 2)
    ({'C': 1}, -0.21)
    """

    _added_params = ("scoring",)

    fitted_attribute = "best_estimator_"

    def __init__(
        self,
        estimator: Any,
        param_grid: Grid | Sequence[Grid] | None = None,
        *,
        scoring: Any = None,
        tol: float = 1e-6,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.param_grid = param_grid
        self.scoring = scoring
        self.tol = tol
        self.random_state = random_state

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Score every candidate, and fit the best on all rows. Rows of one group leave together."""
        require_number("tol", self.tol, minimum=0, inclusive=False, infinite=True)
        with order_checked(X, y, sample_weight, groups), own_threads():
            measure, as_score = self._measure()
            search = PrunedSearch(self.estimator, X, y, sample_weight, groups, measure)
            candidates = _candidates(search.default_grid() if self.param_grid is None else self.param_grid)
            entries = search.run(candidates, self.tol)
            losses_of = attrgetter("mean_loss", "lowest_loss", "train_loss")
            results = _tabulate(candidates, *-as_score(np.array([losses_of(entry) for entry in entries]).T))
            index = int(results["rank_test_score"].argmin())
            best, scorer = search.prepare(candidates[index])
            if not np.isfinite(entries[index].mean_loss):
                raise ValueError(f"No row can be scored: for each, {scorer.unscored_reason}.")
            losses = np.array([entry.loss for entry in entries if entry.loss is not None])
            random = check_random_state(self.random_state)
            optimism = optimism_of(losses, scorer.weights, scorer.groups, random)
            measure = measure or MEASURES[cast(Family, family_of(scorer.estimator)).measure_name]
            winner = entries[index]
            closeness = closeness_between(winner.train_loss, winner.mean_loss)
            ends = measure.expected(winner.loss, scorer.y, scorer.weights, scorer.groups, optimism, closeness)[1:]
            final = flatten(best)[1].set_params(**clone(search.final_params(candidates[index]), safe=False))
            final.fit(scorer.given_X, y, sample_weight=sample_weight)
        for entry in entries:
            if entry.failure:
                warnings.warn(CandidateFailedWarning(entry.params, entry.failure), stacklevel=2)
        warn_of_unscored_rows(scorer, np.flatnonzero(np.isinf(losses).any(axis=0)))
        self.cv_results_ = results
        self.best_index_ = index
        self.best_estimator_ = best
        self.best_params_, self.best_score_ = candidates[index], float(results["mean_test_score"][index])
        self.corrected_score_, high, low = as_score(np.array([entries[index].mean_loss + optimism, *ends])).tolist()
        self.corrected_score_interval_ = low, high
        return self

    def _measure(self) -> tuple[Measure | None, Callable[[Array], Array]]:
        """Give the measure that `scoring` names, and the function that turns its mean loss into a score."""
        if self.scoring is None or isinstance(self.scoring, Measure):
            return self.scoring, np.negative
        measure = measure_named(self.scoring, "scoring", "classes" if is_classifier(self.estimator) else "amounts")
        if measure.kind == "rank" or "accuracy" in self.scoring:
            return measure, lambda losses: 1 - losses
        is_root = "rmse" in self.scoring or "root" in self.scoring
        return measure, (lambda losses: -np.sqrt(losses)) if is_root else np.negative

    def predict(self, X: ArrayLike, **options: Any) -> Any:
        """Give the best estimator's predictions."""
        return self._model().predict(X, **options)

    def _fitted_state(self) -> State:
        results = self.cv_results_
        (low, high) = self.corrected_score_interval_
        return {
            "candidates": results["params"],
            "held_out_losses": -results["mean_test_score"],
            "held_out_loss_floors": -results["test_score_ceiling"],
            "training_losses": -results["mean_train_score"],
            "winner": self.best_index_,
            "winning_model": self.best_estimator_,
            "corrected_loss": -self.corrected_score_,
            "corrected_loss_interval": [-high, -low],
        }

    def _restore(self, fitted: Fields) -> None:
        candidates = fitted.take("candidates", list)
        names = ("held_out_losses", "held_out_loss_floors", "training_losses")
        self.cv_results_ = _tabulate(candidates, *(fitted.array(name, len(candidates)) for name in names))
        self.best_index_, self.best_estimator_ = fitted.take("winner", int), fitted.take("winning_model", BaseEstimator)
        self.best_params_ = candidates[self.best_index_]
        self.best_score_ = float(self.cv_results_["mean_test_score"][self.best_index_])
        low, high = fitted.take("corrected_loss_interval", list)
        self.corrected_score_ = -fitted.take("corrected_loss", float)
        self.corrected_score_interval_ = (-high, -low)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inner = get_tags(self.estimator)
        for name in ("estimator_type", "classifier_tags", "regressor_tags", "input_tags", "target_tags"):
            setattr(tags, name, getattr(inner, name))
        return tags


def _candidates(grid: Grid | Sequence[Grid]) -> list[dict[str, Any]]:
    # Lists, so that candidates with the same preprocessing hold the very same objects.
    candidates = [
        params
        for part in ParameterGrid(grid).param_grid
        for params in ParameterGrid({name: list(values) for name, values in part.items()})
    ]
    if not candidates:
        raise ValueError("param_grid holds no candidate.")
    return candidates


def _tabulate(candidates: list[dict[str, Any]], losses: Array, floors: Array, train_losses: Array) -> dict[str, Any]:
    results: dict[str, Any] = {"params": candidates}
    for name in sorted({name for params in candidates for name in params}):
        column = results[f"param_{name}"] = np.ma.array(np.empty(len(candidates), dtype=object), mask=True)
        for place, params in enumerate(candidates):
            if name in params:
                column[place] = params[name]
        if all(isinstance(value, int | float | np.number) for value in column.compressed()):
            results[f"param_{name}"] = np.ma.array(column.filled(0).tolist(), mask=column.mask)
    results["mean_test_score"], results["test_score_ceiling"] = -losses, -floors
    results["mean_train_score"] = -train_losses
    results["rank_test_score"] = np.searchsorted(np.sort(losses), losses) + 1
    return results
