"""A fit, on one screen and in sentences."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rankone._core.messages import Wording, counted
from rankone._evaluation.statistics.measures import MEASURES
from rankone._evaluation.study.plan import Method
from rankone._evaluation.study.scores import AmountScores, ClassScores
from rankone._models.base.family import LOG_LOSS
from rankone._ui.views.blocks import Block, Grid, Heading, amount, percent
from rankone._ui.views.effects import effects_blocks
from rankone._ui.views.scores import (
    caveats,
    confusion_grid,
    rare_class_in_words,
    score_rows,
    whole_table_in_words,
    whole_table_rows,
)
from rankone._ui.views.terms import strongest_terms, terms_blocks
from rankone._ui.views.words import words_blocks

if TYPE_CHECKING:
    from rankone._evaluation.study.coefficients import Coefficient
    from rankone._jobs.fit_result import FitResult


SHOWN_COEFFICIENTS = 8
SHOWN_CLASSES = 19
# A model whose error is above this share of guessing's has gained little, unless its AUC is above the second figure.
NO_GAIN = 0.95
GOOD_RANKING = 0.75


def fit_screen(fit: FitResult, wording: Wording) -> Iterator[Block]:
    classes = f", {len(fit.classes)} classes" if fit.classes else ""
    yield Heading(f"{title(fit)} for {fit.target!r}: {size_in_words(fit)}{classes}")
    yield settings_in_words(fit)
    yield from certificate_in_words(fit)
    if fit.margin:
        vectors = counted(fit.margin["support_vectors"], "support vector")
        yield f"{vectors}; the margin is {amount(fit.margin['width'])}."
    yield from _threshold_in_words(fit)
    yield from _scores(fit, wording)
    yield from _explanation(fit, wording)


def _scores(fit: FitResult, wording: Wording) -> Iterator[Block]:
    if fit.pool_error:
        yield ""
        yield whole_table_in_words(fit, fit.pool_error)
    if rates := whole_table_rows(fit):
        yield Grid(rates[0], rates[1 : 1 + SHOWN_CLASSES])
    if rare := list(rare_class_in_words(fit)):
        yield from ("", *rare)
    header, *rows = score_rows(fit, brief=True)
    yield ""
    yield Grid(header, rows)
    yield from caveats(fit, wording)
    # With a random sample, the labelled rows' mistakes would only distract from the whole table's.
    if isinstance(fit.loo, ClassScores) and not (fit.pool_error and fit.unlabelled_rows):
        yield ""
        yield confusion_grid(fit.loo, fit.classes or [])


def _explanation(fit: FitResult, wording: Wording) -> Iterator[Block]:
    strongest = [entry for entry in fit.coefficients[:SHOWN_COEFFICIENTS] if entry.value]
    if strongest_terms(fit):
        yield from ("", *terms_blocks(fit, wording))
    elif strongest:
        yield from ("", _coefficients_grid(fit, strongest))
    if fit.words:
        yield from ("", *words_blocks(fit))
    if fit.effects:
        yield from ("", *effects_blocks(fit))


def verdict(fit: FitResult) -> Iterator[str]:
    """Give the result in a few sentences, for a reader who knows no statistics."""
    yield from rare_class_in_words(fit)
    if fit.pool_error and fit.unlabelled_rows:
        yield whole_table_in_words(fit, fit.pool_error)
    else:
        yield from _against_guessing(fit)
        if fit.unlabelled_rows:
            yield "That is on rows like the labelled ones. If rankone chose those, they are the hard ones."
    yield from _threshold_in_words(fit)
    if fit.certificate and fit.certificate.status != "optimal":
        yield from certificate_in_words(fit)


def _against_guessing(fit: FitResult) -> Iterator[str]:
    scores = fit.loo
    if isinstance(scores, AmountScores):
        error = scores.rmse
        guessed = scores.baseline["rmse"]
        yield f"On rows that it has not seen, the model typically misses by {amount(error)}."
        yield f"Always guessing the mean misses by {amount(guessed)}."
    else:
        is_balanced = scores.balanced_loss is not None
        error = scores.balanced_error_rate if is_balanced else scores.expected_error_rate
        guessed = 1 - 1 / len(scores.confusion) if is_balanced else scores.baseline["error_rate"]
        weighing = ", with the classes weighted equally" if is_balanced else ""
        yield f"On rows that it has not seen, the model is wrong {percent(error)} of the time{weighing}."
        yield f"Always guessing {scores.baseline['class']!r} is wrong {percent(guessed)} of the time."
    if not error > NO_GAIN * guessed:
        return
    if isinstance(scores, ClassScores) and scores.auc > GOOD_RANKING:
        yield f"That says little where a class is rare. The model ranks the rows well: its AUC is {scores.auc:.2f}."
    else:
        yield "The model does little or no better than that."


def title(fit: FitResult) -> str:
    return fit.study.family.title(fit.params, len(fit.classes or ()))


def size_in_words(fit: FitResult) -> str:
    return f"{counted(fit.n_rows, 'row')}, {counted(len(fit.columns), 'column')}"


def decision_name(fit: FitResult) -> str:
    """Name what a classifier's coefficients add to."""
    return "log-odds" if fit.study.family.loss == LOG_LOSS else "score"


def settings_in_words(fit: FitResult) -> str:
    """Say what the model's settings are, and where they came from."""
    if fit.study.family.explanation.is_firths(fit.study.estimator):
        return "Firth's correction takes the place of a penalty."
    settings = fit.study.family.settings_in_words(fit.params) or "Its settings"
    sentences = [f"{settings}, {_source_of_settings(fit)}."]
    if fit.params.get("l1_ratio"):
        kept = {entry.column for entry in fit.coefficients if entry.value}
        columns = {entry.column for entry in fit.coefficients}
        sentences.append(f"L1 keeps {len(kept)} of {counted(len(columns), 'column')}.")
    if fit.params.get("class_weight"):
        sentences.append("Classes are weighted equally.")
    return " ".join(sentences)


def _source_of_settings(fit: FitResult) -> str:
    search = fit.search
    if fit.plan.method == Method.NESTED:
        return "tuned on the labels"
    if search is None:
        return "as given"
    if fit.plan.is_by_folds:
        judge = "cross-validation"
    else:
        judge = "one-step leave-one-out" if search.one_step else "leave-one-out"
    source = f"the best of {len(search.candidates)} by {judge}"
    if search.measure != fit.study.family.measure_name:
        source += f", for {MEASURES[search.measure].words}"
    if search.rows < fit.n_rows:
        source += f" on a sample of {search.rows:,} rows"
    return source


def certificate_in_words(fit: FitResult, *, with_figures: bool = False) -> Iterator[str]:
    """Say what is proved of the fit. A fit in closed form needs no proof."""
    certificate = fit.certificate
    if certificate is None:
        return
    if certificate.status == "separated":
        yield "No optimum exists: the classes are separated."
        return
    is_proved = certificate.status == "optimal"
    if fit.study.family.explanation.is_firths(fit.study.estimator):
        yield "The fit converged." if is_proved else "The fit did not converge."
        return
    among = f" among the functions of {counted(fit.landmarks, 'landmark row')}" if fit.landmarks else ""
    yield f"The fit converged{among} (proved)." if is_proved else f"The fit is not proved to have converged{among}."
    if with_figures or not is_proved:
        yield f"Its objective, {certificate.objective:.6g}, is within {certificate.gap:.1e} of the minimum."


def _threshold_in_words(fit: FitResult) -> Iterator[str]:
    threshold = fit.threshold
    if threshold is None:
        return
    if threshold.recall:
        goal = f"to catch {100 * threshold.recall:g}% of them"
    else:
        goal = f"since a miss costs {threshold.miss_cost:g} false alarms"
    yield f"It predicts {threshold.label!r} where the probability is above {max(threshold.value, 0):.3g}, {goal}."


def _coefficients_grid(fit: FitResult, entries: list[Coefficient]) -> Grid:
    if not fit.classes:
        amounts = [(entry.column, f"{entry.value:+.4g}", f"{entry.per_sd:+.3g}") for entry in entries]
        return Grid(["Strongest coefficients", "per unit", "per std. dev."], amounts)
    rows = [(entry.column, entry.label, f"{entry.value:+.4g}", f"{entry.per_sd:+.2f}") for entry in entries]
    return Grid(["Strongest coefficients", f"{decision_name(fit)} of", "per unit", "per std. dev."], rows, (0, 1))
