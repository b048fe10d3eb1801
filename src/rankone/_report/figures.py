"""A study's figures, as images for the report."""

import base64
import io
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import matplotlib.style
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from rankone import plot
from rankone._report.coefficients import per_deviation
from rankone._report.record import Record
from rankone._report.study import Study

DRAWN_ROWS = 1500
# Text stays text, so that the browser's own fonts draw any script.
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "rankone",
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


@dataclass(frozen=True)
class Picture:
    """`source` is a data URL; it is empty if the figure cannot be drawn, and the caption then says why."""

    title: str
    caption: str
    source: str


def picture(title: str, caption: str, draw: Callable[..., Any]) -> Picture:
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure((5.6, 4.0), layout="constrained")
        try:
            draw(ax=figure.subplots())
        except ValueError as error:
            return Picture(title, f"Not drawn. {error}", "")
        figure.savefig(stream := io.BytesIO(), format="svg", dpi=150, metadata=dict.fromkeys(("Date", "Creator")))
    return Picture(title, caption, f"data:image/svg+xml;base64,{base64.b64encode(stream.getvalue()).decode()}")


def study_pictures(study: Study, record: Record, audit: pd.DataFrame) -> Iterator[Picture]:
    y, loo = study.data.target.values, study.loo
    if study.search is not None:
        caption = "Training loss flatters a flexible model. Leave-one-out does not, and chose the setting."
        yield picture("Training and leave-one-out", caption, partial(plot.search_curves, study.search))
    if len(table := per_deviation(study, record)):
        caption = f"What one standard deviation of a column adds to {_outcome(record)}, the others held still. " + (
            "Intervals are approximate, and the penalty draws them towards zero."
            if "lower" in table
            else "This model gives no intervals."
        )
        yield picture("Coefficients", caption, partial(plot.coefficients, table))
    if study.data.target.is_numeric:
        caption = "A curve or a funnel here is a pattern that the model has missed."
        yield picture("Held-out misses", caption, partial(plot.residuals, y, loo))
        if study.data.features.X.shape[1] == 1:
            yield picture("The fit", "The band is for the curve, not for a new row.", partial(_band, study))
    else:
        if loo.proba is not None:
            caption = "On the dotted line, the probabilities can be taken at their word. Larger dots hold more rows."
            yield picture("Calibration", caption, partial(plot.calibration, y, loo))
        caption = "Each row as predicted by the model that was fitted without it."
        yield picture("Confusion", caption, partial(plot.confusion, y, loo))
        sampled = f", with {DRAWN_ROWS:,} of the rows" * (len(y) > DRAWN_ROWS)
        yield picture("Boundary", f"Where the model predicts each class{sampled}.", partial(_boundary, study))
    caption = "Rows to the right surprise the model; rows near the top bend it. The numbers are the spreadsheet's."
    yield picture("Suspect rows", caption, partial(plot.suspects, audit))


def _outcome(record: Record) -> str:
    if not record["classes"]:
        return repr(record["target"])
    whose = repr(record["classes"][1]) if len(record["classes"]) == 2 else "the class in brackets"
    return f"the {'score' if record['model'] == 'svm' else 'log-odds'} of {whose}"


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
