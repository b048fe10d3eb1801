"""The figures that each report has."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from rankone import plot
from rankone._aims.status import Status
from rankone._core.messages import Wording
from rankone._core.result import as_json
from rankone._evaluation.study.learning import LearningCurve
from rankone._evaluation.study.run import Study
from rankone._evaluation.study.scores import ClassScores
from rankone._jobs.audit_result import AuditResult
from rankone._jobs.fit_result import FitResult
from rankone._ui.views.effects import shown_effects
from rankone._ui.views.experiment import front_caption, runs_caption, traded
from rankone._ui.views.fit import decision_name
from rankone._ui.views.survey import SHOWN_ROWS, Section
from rankone._ui.views.terms import strongest_terms, term_name
from rankone.plot._held_out import WRITTEN_CLASSES
from rankone.plot._ranking import draw_ranking

DRAWN_ROWS = 1500


class Picture(NamedTuple):
    """A figure that is yet to be drawn. `draw` is given the axes, as `ax`."""

    title: str
    caption: str
    draw: Callable[..., Any]
    height: float = 3.7


def status_pictures(status: Status) -> Iterator[Picture]:
    curve = status.learning_curve
    if curve and len(curve.labels) > 1 and status.aim not in ("find", "count"):
        caption = "Models were fitted to fewer labels. While the line is still falling, more labels will help."
        yield Picture("Learning curve", caption, partial(_draw_learning, curve, status))
    if status.recall and status.recall.read:
        caption = "A flat end alone proves little. The bound allows for how many rows are still unread."
        yield Picture("Recall", caption, partial(plot.recall_curve, as_json(status.recall, Wording())))
    if status.goals and status.labelled > 1:
        found = status.to_dict()
        names = [name for name, _ in traded(status)]
        for y, x in combinations(names[:3], 2):
            yield Picture("Trade-offs", front_caption(status.goals[y]), partial(plot.front, found, x, y))
        for name in names:
            yield Picture(
                f"The best {name} so far", runs_caption(status.goals[name]), partial(plot.best_so_far, found, name)
            )


def section_picture(section: Section) -> Picture:
    lines = section.lines[:SHOWN_ROWS]

    def draw(ax: Axes) -> None:
        plot.intervals(dict(lines), has_zero=section.has_zero, ax=ax)
        ax.xaxis.set_major_formatter(lambda value, _: section.as_number(value))
        ax.locator_params(axis="x", nbins=4)

    first = f" These are the first {len(lines)}." if len(lines) < len(section.lines) else ""
    return Picture(
        "",
        f"Each dot is an estimate of the {section.plotted}, and its line is the 95% interval.{first}",
        draw,
        0.7 + 0.25 * len(lines),
    )


def _draw_learning(curve: LearningCurve, status: Status, ax: Axes) -> None:
    is_rate = status.measure != "rmse"
    measure = "error rate" if is_rate else "RMS error"
    plot.learning_curves(curve.labels, {curve.scored_on: curve.error}, measure=measure, ax=ax)
    ax.set(xlim=(0, None), ylim=(0, None))
    if is_rate or status.unit == "%":
        ax.yaxis.set_major_formatter(PercentFormatter(1))


def fit_pictures(fit: FitResult, audit: AuditResult) -> Iterator[Picture]:
    study = fit.study
    if study.search is not None:
        caption = "Training loss flatters a flexible model. Leave-one-out does not, and chose the setting."
        if study.search.scoring:
            caption = f"The setting was chosen for its {study.tuned_for.words}, by leave-one-out. Lower is better here."
        yield Picture("Training and leave-one-out", caption, partial(plot.search_curves, study.search))
    yield from _column_pictures(fit)
    if isinstance(fit.loo, ClassScores):
        yield from _class_pictures(fit, fit.loo)
    else:
        yield from _amount_pictures(study)
    caption = "Rows to the right surprise the model; rows near the top bend it. The numbers are the spreadsheet's."
    yield Picture("Suspect rows", caption, partial(plot.suspects, audit.every_row))


def _column_pictures(fit: FitResult) -> Iterator[Picture]:
    coefficients = _per_deviation(fit)
    if len(coefficients):
        caption = (
            f"What one standard deviation of a number, or one level in place of another, adds to {_outcome(fit)}, "
            "the others held still."
        )
        yield Picture("Coefficients", caption, partial(plot.coefficients, coefficients))
    if fit.effects:
        caption = "How far the predictions move when a column's values are shuffled among the rows."
        yield Picture("Importance", caption, partial(plot.importances, fit.effects))
    caption = "The mean prediction if every row had this value. It describes the model, and need not be a cause."
    for effect in shown_effects(fit):
        yield Picture(
            f"Effect of {effect.column!r}",
            caption,
            partial(plot.effect, effect, classes=fit.classes, positive=_positive(fit)),
        )


def _amount_pictures(study: Study) -> Iterator[Picture]:
    caption = "A curve or a funnel here is a pattern that the model has missed."
    yield Picture("Held-out misses", caption, partial(plot.residuals, study.data.target.values, study.loo))
    features = study.data.features
    if features.X.shape[1] == 1 and features.encoding.is_plain and study.family.predicts_variance:
        yield Picture("The fit", "The band is for the curve, not for a new row.", partial(_draw_band, study))


def _class_pictures(fit: FitResult, scores: ClassScores) -> Iterator[Picture]:
    study = fit.study
    y = study.data.target.values
    if study.loo.proba is not None:
        caption = "On the dotted line, the probabilities can be taken at their word. Larger dots hold more rows."
        yield Picture("Calibration", caption, partial(plot.calibration, y, study.loo, positive=_positive(fit)))
    caption = "Each row as predicted by the model that was fitted without it."
    if len(scores.confusion) > WRITTEN_CLASSES:
        caption = f"The commonest mistakes. {caption}"
    decided = replace(study.loo, predicted=study.estimator.classes_[study.held.predicted])
    yield Picture("Confusion", caption, partial(plot.confusion, y, decided))

    names = dict(enumerate(fit.classes or []))
    if len(names) == 2:
        names = {study.held.positive: names[study.held.positive]}
    else:
        names = {code: names[code] for code in study.held.ranked_classes} or names
    caption = f"Each point is a threshold. The area under the curve is {scores.auc:.3f}."
    yield Picture("ROC", caption, partial(draw_ranking, study.ranked, names, is_roc=True))
    caption = f"The average precision is {scores.average_precision:.3f}."
    yield Picture("Precision and recall", caption, partial(draw_ranking, study.ranked, names, is_roc=False))
    if study.data.features.encoding.is_plain:
        sampled = f", with {DRAWN_ROWS:,} of the rows" if len(y) > DRAWN_ROWS else ""
        yield Picture("Boundary", f"Where the model predicts each class{sampled}.", partial(_draw_boundary, study))


def _per_deviation(fit: FitResult) -> pd.DataFrame:
    """Tabulate the coefficients that are not zero, with intervals if the model has a table of terms."""

    def with_class(name: str, label: object) -> str:
        return f"{name} ({label})" if len(fit.classes or ()) > 2 else name

    rows = {}
    for term in strongest_terms(fit):
        scale = 1.0 if term.level else term.per_sd / term.value
        rows[with_class(term_name(term), term.label)] = [scale * term.value, scale * term.low, scale * term.high]
    if not fit.terms:
        used = [entry for entry in fit.coefficients if entry.value]
        rows = {with_class(entry.column, entry.label): [entry.per_sd, np.nan, np.nan] for entry in used}
    table = pd.DataFrame(list(rows.values()), list(rows), ["coef", "lower", "upper"]).dropna(axis=1, how="all")
    table.attrs["level"] = 0.95
    return table


def _positive(fit: FitResult) -> Any:
    return fit.loo.positive if isinstance(fit.loo, ClassScores) else None


def _outcome(fit: FitResult) -> str:
    if not fit.classes:
        return repr(fit.target)
    whose = repr(_positive(fit)) if len(fit.classes) == 2 else "the class in brackets"
    return f"the {decision_name(fit)} of {whose}"


def _in_table_units(study: Study, rows: Any) -> tuple[Pipeline, pd.DataFrame]:
    """Give some rows in the units of the table, and a model that takes them so."""
    features = study.data.features
    encoder = features.encoder
    frame = pd.DataFrame(features.X[rows] * encoder.scale_ + encoder.centre_, columns=encoder.encoded_names_)
    standardise = FunctionTransformer(lambda X: (np.asarray(X) - encoder.centre_) / encoder.scale_).fit(frame)
    return make_pipeline(standardise, study.estimator), frame


def _draw_boundary(study: Study, ax: Axes) -> None:
    X = study.data.features.X
    y = study.data.target.values
    rows = np.sort(np.random.default_rng(0).permutation(len(y))[:DRAWN_ROWS])
    if X.shape[1] <= 2:
        plot.boundary(*_in_table_units(study, rows), y[rows], ax=ax)
    else:
        plot.boundary(study.estimator, X[rows], y[rows], ax=ax)


def _draw_band(study: Study, ax: Axes) -> None:
    target = study.data.target
    plot.predictive_band(*_in_table_units(study, slice(None)), pd.Series(target.values, name=target.name), ax=ax)
