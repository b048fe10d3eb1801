"""A fit's held-out scores, and what a reader must know of them."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from rankone._core.messages import Wording, counted
from rankone._evaluation.statistics.intervals import Estimate
from rankone._evaluation.statistics.measures import FEWEST_UNITS, MEASURES
from rankone._evaluation.study.plan import Method
from rankone._evaluation.study.scores import ClassScores
from rankone._models.base.family import LOG_LOSS
from rankone._ui.views.blocks import Grid, amount, percent
from rankone._ui.views.estimates import (
    DOMINANT_SHARE,
    LIKELY,
    LIKELY_MEANS,
    population,
    unknown_rows_in_words,
    with_interval,
)

if TYPE_CHECKING:
    from rankone._evaluation.statistics.pool_error import PoolError
    from rankone._evaluation.study.scores import Search
    from rankone._jobs.fit_result import FitResult


# With more classes than this, the confusion table gives way to the worst classes' commonest mistakes.
WIDEST_CONFUSION = 10
WORST_CLASSES = 20

# What each measure means, by the start of its name.
_MEANINGS = {
    "log-loss": "Log-loss is low when the model gives the true class a high probability.",
    "error rate": "The error rate is the share of rows that it gets wrong, when it has not seen them.",
    "balanced": "The balanced error rate counts each class alike, however rare.",
    "AUC": "AUC is the chance that it ranks a row of a class above another row: 0.5 is guessing, and 1 is perfect.",
    "average precision": "Average precision is high when the rows that it is surest of really are of the class.",
    "Brier": "The Brier score is the mean squared miss of its probabilities, so lower is better.",
    "calibration slope": "A calibration slope under 1 says that the probabilities are too extreme.",
    "calibration intercept": "An intercept above 0 says that they are too low.",
    "root mean": "The root mean squared error is a typical miss, in which large ones count for more.",
    "mean absolute": "The mean absolute error is the average miss.",
    "variance": "Variance explained is 0% for always guessing the mean, and 100% for no miss at all.",
}

ScoreRow = tuple[str, str, str]


def whole_table_in_words(fit: FitResult, pool: PoolError) -> str:
    """Give the error on the whole table, as the random sample measures it."""
    are_classes = bool(fit.classes)
    if are_classes:
        error = "error rate " + with_interval(Estimate(pool.error, *pool.interval), percent, LIKELY)
    else:
        roots = Estimate(*map(math.sqrt, (pool.error, *pool.interval)))
        error = "RMS error " + with_interval(roots, amount, LIKELY)
    sentences = [f"{population(pool, are_classes=are_classes)}, from {counted(pool.n_rows, 'random row')}: {error}."]
    if math.isnan(pool.interval[0]):
        sentences.append("So few rows give no interval.")
    sentences.append(unknown_rows_in_words(pool.n_unknown, are_classes=are_classes))
    return " ".join(filter(None, sentences))


def rare_class_in_words(fit: FitResult) -> Iterator[str]:
    """Where one class has most of the rows, say how the model does on the rest. A low error would hide that."""
    scores = fit.loo
    if not isinstance(scores, ClassScores) or not fit.classes:
        return
    sizes = scores.confusion.sum(axis=1)
    is_rare = sizes < sizes.max()
    if sizes.max() < DOMINANT_SHARE * sizes.sum():
        return
    rare = [name for name, is_listed in zip(fit.classes, is_rare, strict=True) if is_listed]
    which = f"of {rare[0]!r}" if len(rare) == 1 else f"that are not {scores.baseline['class']!r}"
    n_found = amount(scores.confusion.diagonal()[is_rare].sum())
    n_alarms = amount(scores.confusion[~is_rare][:, is_rare].sum())
    yield (
        f"Of the {amount(sizes[is_rare].sum())} labelled rows {which}, the model finds {n_found} when it has not seen "
        f"them. False alarms: {n_alarms}."
    )
    if not math.isnan(scores.auc):
        auc = with_interval(Estimate(scores.auc, *scores.auc_interval), "{:.2f}".format, "95% interval ")
        yield f"Its AUC is {auc}, where 0.5 is a random ranking and 1 a perfect one."


def whole_table_rows(fit: FitResult) -> list[list[str]]:
    """List each class's rates in the random sample, under a row of headings. Without such rates the list is empty."""
    pool = fit.pool_error
    if pool is None or pool.precision is None or pool.recall is None:
        return []
    rows = [[str(name), with_interval(pool.precision[name]), with_interval(pool.recall[name])] for name in pool.recall]
    return [["Class", "precision (95%)", "recall (95%)"], *rows]


def score_rows(fit: FitResult, *, brief: bool = False) -> list[ScoreRow]:
    """List each measure, or if `brief` the usual ones, for the model and for guessing, under a row of headings."""
    scores = fit.loo
    if fit.plan.is_by_folds:
        scheme = "Cross-validation"
    else:
        scheme = f"Leave one {scores.group!r} out" if scores.group else "Leave-one-out"
    scheme += f", {scores.method}"
    if isinstance(scores, ClassScores):
        heading = (scheme, "this model", f"always {scores.baseline['class']!r}")
        return [heading, *_class_score_rows(fit, scores, brief=brief)]
    return [
        (scheme, "this model", "always the mean"),
        ("root mean squared error", amount(scores.rmse), amount(scores.baseline["rmse"])),
        ("mean absolute error", amount(scores.mae), amount(scores.baseline["mae"])),
        ("variance explained", percent(scores.r2), percent(0)),
    ]


def _class_score_rows(fit: FitResult, scores: ClassScores, *, brief: bool) -> Iterator[ScoreRow]:
    baseline = scores.baseline
    if fit.study.family.loss == LOG_LOSS:
        yield "log-loss", f"{scores.mean_loss:.4f}", f"{baseline['mean_loss']:.4f}"
    yield "error rate", percent(scores.error_rate), percent(baseline["error_rate"])
    if scores.balanced_loss is not None:
        yield "balanced error rate", percent(scores.balanced_error_rate), percent(1 - 1 / len(scores.confusion))
    whose = "" if scores.positive is None else f" for {scores.positive!r}"
    others = [
        ("auc", "AUC", scores.auc),
        ("average_precision", f"average precision{whose}", scores.average_precision),
        ("brier", "Brier score", scores.brier),
    ]
    tuned_for = fit.search.measure if fit.search else None
    for name, words, value in others:
        is_wanted = not brief or name in ("auc", tuned_for)
        if name == "auc" and not math.isnan(scores.auc_interval[0]):
            yield "AUC (95% interval)", with_interval(Estimate(value, *scores.auc_interval), "{:.3f}".format), "0.5"
        elif is_wanted and not math.isnan(value):
            yield words, f"{value:.4f}", f"{baseline[name]:.4f}"
    lines = {"slope, ideally 1": scores.calibration_slope, "intercept, ideally 0": scores.calibration_intercept}
    for words, estimate in lines.items():
        if estimate:
            yield f"calibration {words}", with_interval(estimate, _two_places), ""


def meanings(fit: FitResult) -> list[str]:
    """Say what each of a fit's measures means."""
    names = [name for name, _, _ in score_rows(fit)[1:]]
    return [meaning for start, meaning in _MEANINGS.items() if any(name.startswith(start) for name in names)]


def _two_places(value: float) -> str:
    return f"{value:z.2f}"


def caveats(fit: FitResult, wording: Wording) -> Iterator[str]:
    """Say how the scores were made, and which rows they speak for."""
    yield from _plan_in_words(fit)
    if isinstance(fit.loo, ClassScores) and not math.isclose(
        fit.loo.error_rate, fit.loo.expected_error_rate, abs_tol=1e-9
    ):
        yield (
            "Leaving a row out makes its class rarer, which here tips the model towards another. "
            f"Allowing for that, the error rate is {percent(fit.loo.expected_error_rate)}."
        )
    has_better_figure = fit.pool_error and fit.unlabelled_rows
    with_intervals = [whole_table_in_words(fit, fit.pool_error)] if fit.pool_error else []
    if fit.search and fit.search.rows == fit.n_rows and not has_better_figure:
        expectation = _allowing_for_tuning(fit, fit.search)
        with_intervals.append(expectation)
        yield expectation
    if has_better_figure:
        yield "These are the labelled rows, which may be harder than the rest."
    elif fit.unlabelled_random_rows and not fit.pool_error:
        rest = counted(fit.unlabelled_random_rows, "row")
        yield f"For the whole table's error, label the rest of the random sample: {rest}."
    elif fit.unlabelled_rows:
        yield "If rankone chose these rows, they are the hard ones, and this is not the whole table's error."
        yield wording.words("For that, label a sample from {sample_call}.")
    if any(LIKELY in sentence for sentence in with_intervals):
        yield LIKELY_MEANS


def _plan_in_words(fit: FitResult) -> Iterator[str]:
    scores = fit.loo
    method = fit.plan.method
    if method == Method.NESTED:
        yield "These scores allow for the tuning: each row was predicted with settings that never saw its label."
    elif fit.plan.is_by_folds:
        yield f"Leave-one-out would take too long here, so these come from {method} cross-validation."
    elif method == Method.REFITS:
        yield "Each of these comes from a refit. Firth's objective is not convex, so they have no proof."
    elif method == Method.ONE_STEP:
        is_bounded = scores.mean_loss_bound < scores.mean_loss
        bound = f"; the loss is within {scores.mean_loss_bound:.1e} of the exact one" if is_bounded else ""
        yield f"The table is too large for exact leave-one-out in seconds, so these are one-step values{bound}."
    if fit.plan.ranks_in_pairs:
        yield "With so few rows, the AUC comes from leaving out one row of each class together."
    if len(scores.refitted_rows):
        outliers = counted(len(scores.refitted_rows), "outlying row")
        yield f"The settings and the encoding are held fixed, but for {outliers}, refitted."
    elif method != Method.NESTED:
        yield f"As each {'group' if scores.group else 'row'} is left out, the settings and the encoding are held fixed."


def _allowing_for_tuning(fit: FitResult, search: Search) -> str:
    if math.isnan(search.corrected_loss):
        units = f"{FEWEST_UNITS} {'groups' if fit.loo.group else 'rows'}"
        return f"With under {units}, a search can flatter these scores far, and no interval can be trusted."
    measure = MEASURES[search.measure]
    name = "loss" if measure.name == "log_loss" else measure.words
    if fit.study.is_balanced:
        name = f"balanced {name}"
    low, high = sorted(map(measure.shown, search.corrected_loss_interval))
    expected = Estimate(measure.shown(search.corrected_loss), low, high)
    figures = with_interval(expected, percent if measure.kind == "share" else amount, LIKELY)
    return f"Allowing for the tuning, expect {name} {figures}."


def confusion_grid(scores: ClassScores, classes: list[object]) -> Grid:
    """Count each class's rows by what they were taken for."""
    confusion = scores.confusion.tolist()
    rates = [(percent(one), percent(other)) for one, other in zip(scores.precision, scores.recall, strict=True)]
    if len(classes) <= WIDEST_CONFUSION:
        rows = [(name, *map(amount, confusion[code]), *rates[code]) for code, name in enumerate(classes)]
        return Grid(["True \\ predicted", *classes, "precision", "recall"], rows)

    def mistaken_for(code: int) -> str:
        count, other = max((count, other) for other, count in enumerate(confusion[code]) if other != code)
        return f"{classes[other]} ({amount(count)})" if count else ""

    worst = sorted(range(len(classes)), key=lambda code: scores.recall[code])[:WORST_CLASSES]
    rows = [(classes[code], amount(sum(confusion[code])), *rates[code], mistaken_for(code)) for code in worst]
    return Grid(["Class, worst first", "rows", "precision", "recall", "most often taken for"], rows)
