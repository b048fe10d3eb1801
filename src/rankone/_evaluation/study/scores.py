"""A study's leave-one-out scores and its search, as records."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rankone._core.result import HIDDEN, OPTIONAL
from rankone._core.types import Array, Record
from rankone._evaluation.statistics.measures import MEASURES
from rankone._evaluation.study.plan import TOL
from rankone._evaluation.study.run import Study, balanced_weights, searched_rows
from rankone._models.base.family import ERROR_RATE, LOG_LOSS


@dataclass(frozen=True, kw_only=True)
class Scores:
    """Held-out scores, which were made by the plan's `method`.

    `baseline` has the same measures for always guessing. The encoder is held fixed, except for the `refitted_rows`.
    """

    method: str
    group: str | None
    mean_loss: float
    mean_loss_bound: float
    max_error_bound: float
    unscored_rows: Array = field(metadata=HIDDEN)
    _unscored_numbers: Array = field(metadata={"name": "unscored_rows"}, repr=False)
    refitted_rows: Array = field(metadata=HIDDEN)
    _refitted_numbers: Array = field(metadata={"name": "refitted_rows"}, repr=False)
    baseline: Record


@dataclass(frozen=True, kw_only=True)
class AmountScores(Scores):
    rmse: float
    mae: float
    r2: float


@dataclass(frozen=True, kw_only=True)
class ClassScores(Scores):
    """`confusion` has a row for each true class. There is a `balanced_loss` if the classes were weighted equally.

    Of two classes, `average_precision` is the `positive` one's. Of more, it and `auc` are means over the classes.
    """

    error_rate: float
    balanced_error_rate: float
    auc: float
    average_precision: float
    brier: float
    positive: Any
    confusion: Array
    precision: Array
    recall: Array
    balanced_loss: float | None = field(default=None, metadata=OPTIONAL)


@dataclass(frozen=True)
class Search:
    """A search on some `rows`. `corrected_loss` allows for its having chosen the winner, or is NaN for too few.

    A loss is the `measure`, or its square for "rmse", or 1 less it for "auc" and "average_precision".
    """

    rows: int
    measure: str
    best_params: dict[str, Any]
    corrected_loss: float
    corrected_loss_interval: tuple[float, float]
    candidates: list[Record]
    one_step: bool


def search_of(study: Study) -> Search | None:
    if (search := study.search) is None:
        return None
    results = search.cv_results_
    measure = study.tuned_for
    data = study.data
    held = study.ranked if measure.kind == "rank" else study.held
    held = replace(held, weights=balanced_weights(data)) if study.is_balanced and study.is_whole else held
    # From the final scores, which have had any outliers refitted.
    losses = study.loo.loss if study.is_whole and not search.scoring else measure.losses(held)
    loss, low, high = measure.expected(losses, held.y, held.weights, held.groups, study.optimism)
    rows = zip(results["params"], results["mean_train_score"], results["mean_test_score"], strict=True)
    candidates = [{"params": params, "train_loss": -train, "loo_loss": -test} for params, train, test in rows]
    # Rivals whose scores are estimates, and are not proved to lose.
    is_open = results["test_score_ceiling"] > np.maximum(results["mean_test_score"] + 10 * TOL, search.best_score_)
    # A folder's search saw only a sample of the rows.
    loss, low, high = (
        (loss, low, high) if study.is_whole else (-search.corrected_score_, *-np.flip(search.corrected_score_interval_))
    )
    return Search(
        len(data.row_numbers[searched_rows(study.family, data)]),
        measure.name,
        search.best_params_,
        loss,
        (low, high),
        candidates,
        study.family.loss == LOG_LOSS and bool(is_open.any()),
    )


def scores_of(study: Study) -> ClassScores | AmountScores:
    table = study.data.table
    refitted = np.array(study.refitted_rows, dtype=np.intp)
    kind, measures = (
        (AmountScores, _amount_scores(study)) if study.family.is_numeric else (ClassScores, _class_scores(study))
    )
    measures = {name: value.item() if isinstance(value, np.generic) else value for name, value in measures.items()}
    return kind(
        method=study.plan.method,
        group=study.data.group,
        mean_loss=study.loo.mean_loss,
        mean_loss_bound=study.loo.mean_loss_bound,
        max_error_bound=float(study.worst_bound),
        unscored_rows=table.positions(study.unscored_rows),
        _unscored_numbers=study.unscored_rows + table.row_offset,
        refitted_rows=table.positions(refitted),
        _refitted_numbers=refitted + table.row_offset,
        **measures,
    )


def _amount_scores(study: Study) -> Record:
    n_rows = study.metrics.n_rows
    (missed, gaps, squares) = study.metrics.misses / study.metrics.mass
    # The mean of the other rows misses by n/(n − 1) of the distance to the mean of all.
    inflation = n_rows / (n_rows - 1)
    loss = study.loo.mean_loss
    baseline = {"mean_loss": inflation**2 * squares, "rmse": inflation * np.sqrt(squares), "mae": inflation * gaps}
    return {"rmse": np.sqrt(loss), "mae": missed, "r2": 1 - loss / baseline["mean_loss"], "baseline": baseline}


def _class_scores(study: Study) -> Record:
    metrics = study.metrics
    confusion = study.metrics.confusion
    n_rows = study.metrics.mass
    sizes = confusion.sum(axis=1)
    hits = confusion.diagonal()
    with np.errstate(invalid="ignore"):
        precision = hits / confusion.sum(axis=0)
    guessing = np.arange(len(sizes)) != sizes.argmax() if study.family.loss == ERROR_RATE else -np.log(sizes / n_rows)
    positive = study.held.positive
    shares = sizes / n_rows
    guessed = {
        "auc": 0.5,
        "average_precision": shares[positive] if len(sizes) == 2 else shares.mean(),
        "brier": (1 - shares @ shares) / 2,
    }
    is_known = len(study.held.y) == metrics.n_rows and study.held.proba is not None
    return {
        **{name: MEASURES[name].value(study.ranked) if is_known else np.nan for name in guessed},
        "positive": study.estimator.classes_.tolist()[positive] if len(sizes) == 2 else None,
        "error_rate": 1 - hits.sum() / n_rows,
        "balanced_error_rate": 1 - (hits / sizes).mean(),
        "baseline": {
            "class": study.estimator.classes_.tolist()[sizes.argmax()],
            "mean_loss": np.average(guessing, weights=metrics.scored),
            "error_rate": 1 - sizes.max() / n_rows,
            **guessed,
        },
        "confusion": confusion,
        "precision": precision,
        "recall": hits / sizes,
        "balanced_loss": (metrics.losses / sizes).sum() / (metrics.scored / sizes).sum() if study.is_balanced else None,
    }
