"""Named estimates, each with its interval."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from rankone._core.inputs import feature_names, require_count
from rankone._core.types import Array
from rankone._evaluation.statistics.measures import MEASURES
from rankone.plot._style import GREY, INK, PALETTE, axes_or_current, label_axes, label_ticks, legend


def coefficients(model: Any, *, most: int = 15, ax: Axes | None = None) -> Axes:
    """Draw the largest coefficients, with any intervals. Sizes compare only if the columns were standardised.

    Parameters
    ----------
    model : a fitted linear model, or a table like its `summary`
        That is a data frame with the column `coef`, and perhaps `lower` and `upper`.
    most : how many to draw
    ax : Axes, optional

    Examples
    --------
    >>> from rankone import LogisticRegression, plot, datasets
    >>> X, y = datasets.make_gaussians(100, random_state=0)
    >>> ax = plot.coefficients(LogisticRegression().fit(X, y))
    """
    table = model
    if not hasattr(model, "columns"):
        table = _table_of(getattr(model, "best_estimator_", model))
    largest_first = np.argsort(-table["coef"].abs().to_numpy(), kind="stable")
    table = table.iloc[largest_first[: require_count("most", most, minimum=1)]]
    names = [f"{name[-1]} ({name[0]})" if isinstance(name, tuple) else name for name in table.index]
    ends = table.reindex(columns=["lower", "upper"]).to_numpy(dtype=np.float64)
    ax = _draw(axes_or_current(ax), names, table["coef"].to_numpy(), ends, [PALETTE[0]] * len(names))
    level = table.attrs.get("level")
    label_axes(ax, "coefficient" + (f", with its {level:.0%} interval" if level and "lower" in table else ""), "")
    return ax


def comparison(record: Mapping[str, Any], *, ax: Axes | None = None) -> Axes:
    """Draw how far each family is behind the best.

    Parameters
    ----------
    record : `compare(...).to_dict()`, which is the command's JSON
    ax : Axes, optional

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from rankone import compare, plot
    >>> wine = load_wine(as_frame=True).frame
    >>> ax = plot.comparison(compare(wine, "target", only=["lda", "qda"]).to_dict())
    """
    ranked = [entry for entry in record["models"] if entry["error"] is None]
    behind = np.array([entry["behind"] for entry in ranked], dtype=np.float64)
    ends = np.array([entry["interval"] for entry in ranked], dtype=np.float64)
    colours = [PALETTE[0] if entry["tied"] else GREY for entry in ranked]
    ax = _draw(axes_or_current(ax), [entry["name"] for entry in ranked], behind, ends, colours)
    measure = MEASURES[record["measure"]]
    if measure.kind == "share":
        ax.xaxis.set_major_formatter(PercentFormatter(1))
    side = "below" if measure.kind == "rank" else "above"
    label_axes(ax, f"{measure.words} {side} the best, with its paired interval", "")
    meanings = {PALETTE[0]: "best, or tied", GREY: "worse"}
    legend(ax, [(Line2D([], [], color=colour, marker="o"), meanings[colour]) for colour in dict.fromkeys(colours)])
    return ax


def intervals(named: Mapping[Any, Any], *, has_zero: bool = False, ax: Axes | None = None) -> Axes:
    """Draw some estimates, each on a line of its own with its interval.

    Parameters
    ----------
    named : each one's interval, with an `estimate`, a `low` and a `high`, as `rankone.estimate` gives them
    has_zero : mark where 0 is
    ax : Axes, optional

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from rankone import estimate, plot
    >>> wine = load_wine(as_frame=True).frame
    >>> ax = plot.intervals(estimate(wine, "target", population=True).overall)
    """
    figures = np.array([[found.estimate, found.low, found.high] for found in named.values()], dtype=np.float64)
    return _draw(axes_or_current(ax), list(named), figures[:, 0], figures[:, 1:], [PALETTE[0]] * len(named), has_zero)


def _table_of(model: Any) -> pd.DataFrame:
    """Give a model's coefficients as a table, without the intercept."""
    if hasattr(model, "summary"):
        table: pd.DataFrame = model.summary()
        return table[table.index.get_level_values(-1) != "intercept"]
    if len(getattr(model, "coef_", ())) != 1:
        raise TypeError(
            f"Coefficients need a fitted model with a summary, or a linear one of two classes; got {model!r}."
        )
    return pd.DataFrame({"coef": model.coef_[0]}, index=feature_names(model))


def _draw(
    ax: Axes, names: Sequence[Any], values: Array, ends: Array, colours: list[str], has_zero: bool = True
) -> Axes:
    """Draw each value on a line of its own, with its interval. One with an infinite end is a dotted line."""
    places = np.arange(len(names))
    bounded = np.isfinite(ends).all(axis=1)
    if has_zero:
        ax.axvline(0, color=INK, linewidth=0.6)
    ax.hlines(places[bounded], ends[bounded, 0], ends[bounded, 1], colors=np.array(colours)[bounded].tolist())
    ax.scatter(values, places, c=colours, zorder=3)
    for place in places[np.isinf(ends).any(axis=1)]:
        ax.axhline(place, color=colours[place], linestyle=":")
    label_ticks(ax.yaxis, names, 36)
    ax.set_ylim(len(names) - 0.5, -0.5)
    return ax
