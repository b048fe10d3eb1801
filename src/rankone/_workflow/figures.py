"""The figures that a study's report has."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from rankone import plot
from rankone._auto.effects import Effect
from rankone._render.effects import shown_effects
from rankone._render.fit import decision_name
from rankone._render.page import Picture
from rankone._render.terms import strongest_terms, term_name
from rankone._types import Record
from rankone._workflow.study import Study
from rankone.plot._ranking import draw_ranking

DRAWN_ROWS = 1500


def study_pictures(
    study: Study, record: Record, audit: pd.DataFrame, effects: list[Effect] | None
) -> Iterator[Picture]:
    y, loo = study.data.target.values, study.loo
    if study.search is not None:
        caption = "Training loss flatters a flexible model. Leave-one-out does not, and chose the setting."
        if study.search.scoring:
            caption = f"The setting was chosen for its {study.tuned_for.words}, by leave-one-out. Lower is better here."
        yield Picture("Training and leave-one-out", caption, partial(plot.search_curves, study.search))
    if len(table := _per_deviation(record)):
        caption = (
            f"What one standard deviation of a number, or one level in place of another, adds to {_outcome(record)}, "
            "the others held still."
        )
        yield Picture("Coefficients", caption, partial(plot.coefficients, table))
    if effects:
        caption = "How far the predictions move when a column's values are shuffled among the rows."
        yield Picture("Importance", caption, partial(plot.importances, effects))
        caption = "The mean prediction if every row had this value. It describes the model, and need not be a cause."
        for effect in effects[: len(shown_effects(record))]:
            yield Picture(
                f"Effect of {effect.column!r}", caption, partial(plot.effect, effect, classes=record["classes"])
            )
    if study.data.target.is_numeric:
        caption = "A curve or a funnel here is a pattern that the model has missed."
        yield Picture("Held-out misses", caption, partial(plot.residuals, y, loo))
        if study.data.features.X.shape[1] == 1 and not study.data.features.has_text and study.family.predicts_variance:
            yield Picture("The fit", "The band is for the curve, not for a new row.", partial(_band, study))
    else:
        if loo.proba is not None:
            caption = "On the dotted line, the probabilities can be taken at their word. Larger dots hold more rows."
            yield Picture("Calibration", caption, partial(plot.calibration, y, loo))
        caption = "Each row as predicted by the model that was fitted without it."
        decided = replace(loo, predicted=study.estimator.classes_[study.held.predicted])
        yield Picture("Confusion", caption, partial(plot.confusion, y, decided))
        names = dict(enumerate(record["classes"]))
        names = {code: name for code, name in names.items() if len(names) > 2 or code == study.held.positive}
        caption = f"Each point is a threshold. The area under the curve is {record['loo']['auc']:.3f}."
        yield Picture("ROC", caption, partial(draw_ranking, study.ranked, names, is_roc=True))
        caption = f"The average precision is {record['loo']['average_precision']:.3f}."
        yield Picture("Precision and recall", caption, partial(draw_ranking, study.ranked, names, is_roc=False))
        sampled = f", with {DRAWN_ROWS:,} of the rows" if len(y) > DRAWN_ROWS else ""
        if not study.data.features.has_text:
            yield Picture("Boundary", f"Where the model predicts each class{sampled}.", partial(_boundary, study))
    caption = "Rows to the right surprise the model; rows near the top bend it. The numbers are the spreadsheet's."
    yield Picture("Suspect rows", caption, partial(plot.suspects, audit))


def _per_deviation(record: Record) -> pd.DataFrame:
    """The effects that are not zero, with intervals if the model has a table of terms."""
    by_class, rows = len(record["classes"] or ()) > 2, {}
    for own in strongest_terms(record):
        name, scale = term_name(own), 1.0 if own["level"] else own["per_sd"] / own["value"]
        rows[f"{name} ({own['class']})" if by_class else name] = scale * np.array(
            [own["value"], own["low"], own["high"]]
        )
    for own in [] if record["terms"] else filter(lambda own: own["value"], record["coefficients"]):
        rows[f"{own['column']} ({own['class']})" if by_class else own["column"]] = np.array(
            [own["per_sd"], np.nan, np.nan]
        )
    table = pd.DataFrame(list(rows.values()), list(rows), ["coef", "lower", "upper"]).dropna(axis=1, how="all")
    table.attrs["level"] = 0.95
    return table


def _outcome(record: Record) -> str:
    if not record["classes"]:
        return repr(record["target"])
    whose = repr(record["classes"][1]) if len(record["classes"]) == 2 else "the class in brackets"
    return f"the {decision_name(record)} of {whose}"


def _in_own_units(study: Study, rows: Any) -> tuple[Pipeline, pd.DataFrame]:
    """The model and some rows, in the units of the table."""
    features = study.data.features
    encoder = features.encoder
    frame = pd.DataFrame(features.X[rows] * encoder.scale_ + encoder.centre_, columns=encoder.encoded_names_)
    standardise = FunctionTransformer(lambda own: (np.asarray(own) - encoder.centre_) / encoder.scale_).fit(frame)
    return make_pipeline(standardise, study.estimator), frame


def _boundary(study: Study, ax: Axes) -> None:
    X, y = study.data.features.X, study.data.target.values
    rows = np.sort(np.random.default_rng(0).permutation(len(y))[:DRAWN_ROWS])
    model, drawn = _in_own_units(study, rows) if X.shape[1] <= 2 else (study.estimator, X[rows])
    plot.boundary(model, drawn, y[rows], ax=ax)


def _band(study: Study, ax: Axes) -> None:
    target = study.data.target
    plot.predictive_band(*_in_own_units(study, slice(None)), pd.Series(target.values, name=target.name), ax=ax)
