"""A study's leave-one-out scores and its search, as records."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rankone._core.result import HIDDEN, OPTIONAL
from rankone._core.types import Array, Record
from rankone._evaluation.search import LooSearchCV
from rankone._evaluation.statistics.calibration import calibration_line
from rankone._evaluation.statistics.intervals import Estimate
from rankone._evaluation.statistics.measures import MEASURES
from rankone._evaluation.study.dataset import balanced_weights
from rankone._evaluation.study.plan import TOL
from rankone._evaluation.study.run import Study, searched_rows
from rankone._models.base.family import ERROR_RATE, LOG_LOSS

# An interval for AUC takes so many rows in each of two classes.
FEWEST_RANKED = 10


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
    # Python has rows by their positions, and the JSON by a spreadsheet's numbers.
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
    Two classes also have a `calibration_slope` and `calibration_intercept`, which are 1 and 0 if the probabilities
    can be taken at their word. `expected_error_rate` is the error rate, unless a row's leaving, by making its
    class rarer, tips the model towards another: it then allows for that.
    """

    error_rate: float
    balanced_error_rate: float
    expected_error_rate: float
    auc: float
    auc_interval: tuple[float, float]
    calibration_slope: Estimate | None
    calibration_intercept: Estimate | None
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

    A loss is lower for a better model. It is the `measure` itself, or its square for "rmse", or 1 minus it for "auc"
    and "average_precision".
    """

    rows: int
    measure: str
    best_params: dict[str, Any]
    corrected_loss: float
    corrected_loss_interval: tuple[float, float]
    candidates: list[Record]
    one_step: bool


def search_of(study: Study) -> Search | None:
    """Describe a study's search, if it had one."""
    search = study.search
    if search is None:
        return None
    results = search.cv_results_
    tried = zip(results["params"], results["mean_train_score"], results["mean_test_score"], strict=True)
    # A rival's score is exact unless its ceiling lies well above it. It may then be the true winner.
    is_estimate = results["test_score_ceiling"] > results["mean_test_score"] + 10 * TOL
    might_win = results["test_score_ceiling"] > search.best_score_
    loss, low, high = _expected_loss(study, search)
    return Search(
        rows=len(study.data.row_numbers[searched_rows(study.family, study.data)]),
        measure=study.tuned_for.name,
        best_params=search.best_params_,
        corrected_loss=loss,
        corrected_loss_interval=(low, high),
        candidates=[{"params": params, "train_loss": -train, "loo_loss": -test} for params, train, test in tried],
        one_step=study.family.loss == LOG_LOSS and bool((is_estimate & might_win).any()),
    )


def _expected_loss(study: Study, search: LooSearchCV) -> tuple[float, float, float]:
    """Give the loss to expect of the search's winner on new rows, and its interval."""
    if not study.is_whole:
        # Of a large folder, only the sample that was searched is at hand.
        low_score, high_score = search.corrected_score_interval_
        return -search.corrected_score_, -high_score, -low_score
    measure = study.tuned_for
    held = study.ranked if measure.kind == "rank" else study.held
    if study.is_balanced:
        held = replace(held, weights=balanced_weights(study.data))
    # These are the final scores, in which any outliers have been refitted.
    losses = measure.losses(held) if search.scoring else study.loo.loss
    return measure.expected(losses, held.y, held.weights, held.groups, study.optimism, held.closeness)


def scores_of(study: Study) -> ClassScores | AmountScores:
    table = study.data.table
    refitted = np.array(study.refitted_rows, dtype=np.intp)
    kind = ClassScores if study.classes else AmountScores
    measures = _class_scores(study) if study.classes else _amount_scores(study)
    measures = {name: value.item() if isinstance(value, np.generic) else value for name, value in measures.items()}
    return kind(
        method=study.plan.method,
        group=study.data.group or study.data.subject,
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
    missed, gaps, squares = study.metrics.misses / study.metrics.mass
    # The mean of the other rows misses by n/(n − 1) of the distance to the mean of all.
    inflation = n_rows / (n_rows - 1)
    loss = study.loo.mean_loss
    baseline = {"mean_loss": inflation**2 * squares, "rmse": inflation * np.sqrt(squares), "mae": inflation * gaps}
    return {"rmse": np.sqrt(loss), "mae": missed, "r2": 1 - loss / baseline["mean_loss"], "baseline": baseline}


def _class_scores(study: Study) -> Record:
    metrics = study.metrics
    confusion = metrics.confusion
    sizes = confusion.sum(axis=1)
    hits = confusion.diagonal()
    is_labelled = sizes > 0
    with np.errstate(invalid="ignore"):
        precision = hits / confusion.sum(axis=0)
        recall = hits / sizes
    per_row = 1 / sizes[is_labelled]
    # These take every row's probabilities, which a large folder does not gather.
    has_all_rows = len(study.held.y) == metrics.n_rows and study.held.proba is not None
    names = ("auc", "average_precision", "brier")
    error_rate = 1 - hits.sum() / metrics.mass
    is_calibrated = has_all_rows and len(sizes) == 2 and study.family.loss == LOG_LOSS
    slope, intercept = calibration_line(study.held) if is_calibrated else (None, None)
    balanced_loss = metrics.losses[is_labelled] @ per_row / (metrics.scored[is_labelled] @ per_row)
    return {
        "auc_interval": _auc_interval(study) if has_all_rows else (np.nan, np.nan),
        "calibration_slope": slope,
        "calibration_intercept": intercept,
        "expected_error_rate": MEASURES["error_rate"].value(study.held.as_expected()) if has_all_rows else error_rate,
        **{name: MEASURES[name].value(study.ranked) if has_all_rows else np.nan for name in names},
        "positive": study.classes[study.held.positive] if len(sizes) == 2 else None,
        "error_rate": error_rate,
        "balanced_error_rate": 1 - recall[is_labelled].mean(),
        "baseline": _guessing_scores(study, sizes / metrics.mass),
        "confusion": confusion,
        "precision": precision,
        "recall": recall,
        "balanced_loss": balanced_loss if study.is_balanced else None,
    }


def _auc_interval(study: Study) -> tuple[float, float]:
    """Give an interval for the model's AUC on new rows; or NaN, from too few rows or groups."""
    held = study.ranked
    if np.sort(study.data.class_sizes)[-2] < FEWEST_RANKED:
        return np.nan, np.nan
    auc = MEASURES["auc"]
    _, least_loss, most_loss = auc.expected(auc.losses(held), held.y, held.weights, held.groups, 0.0, held.closeness)
    return 1 - most_loss, 1 - least_loss


def _guessing_scores(study: Study, shares: Array) -> Record:
    """Score a model that knows only the classes' shares."""
    commonest = shares.argmax()
    losses = np.arange(len(shares)) != commonest if study.family.loss == ERROR_RATE else -np.log(shares.clip(1e-300))
    return {
        "class": study.classes[commonest],
        "mean_loss": np.average(losses, weights=study.metrics.scored),
        "error_rate": 1 - shares[commonest],
        "auc": 0.5,
        "average_precision": shares[study.held.ranked_classes or slice(None)].mean(),
        "brier": (1 - shares @ shares) / 2,
    }
