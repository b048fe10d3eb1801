"""A regression on one column, with its uncertainty."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from rankone._core.inputs import refuse_dask
from rankone._core.types import Array
from rankone._evaluation.pipelines import flatten
from rankone._models import family_of
from rankone.plot._style import INK, PALETTE, axes_or_current, label_axes, legend, short

GRID = 300


def predictive_band(
    model: Any,
    X: ArrayLike | None = None,
    y: ArrayLike | None = None,
    *,
    picks: ArrayLike | None = None,
    box: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a fitted regression on one column, in a band of two standard errors.

    Parameters
    ----------
    model : one of rankone's regressions, or a Pipeline or search that ends in one
    X, y : labelled rows to draw
    picks : rows that are to be labelled next, such as `pool[learner.ask(3)]`
    box : (left, right); by default, the range of X and the picks
    ax : Axes, optional

    Examples
    --------
    >>> from rankone import KernelRegression, plot, datasets
    >>> X, y = datasets.make_wave(random_state=0)
    >>> ax = plot.predictive_band(KernelRegression(0.1, gamma=10).fit(X, y), X, y)
    """
    model = getattr(model, "best_estimator_", model)
    final = flatten(model)[1]
    family = family_of(final)
    if family is None or not family.predicts_variance:
        raise TypeError(
            f"A band needs a BasisRegression, KernelRegression or AutoRegressor; got {type(final).__name__}."
        )
    check_is_fitted(final)
    if model.n_features_in_ != 1:
        raise ValueError(f"A band is drawn along one column, but the model takes {model.n_features_in_}.")
    known = _values(X)
    asked = _values(picks)
    labels = _values(y)
    if len(known) != len(labels):
        raise ValueError(f"y has {len(labels)} labels, but X has {len(known)} values.")
    ends = np.r_[known, asked] if box is None else _values(box)
    if not len(ends):
        raise ValueError("Give X and y, or box, to say where to draw.")
    grid = np.linspace(ends.min(), ends.max(), GRID)
    names = getattr(model, "feature_names_in_", None)
    mean, std = model.predict(grid[:, None] if names is None else pd.DataFrame({names[0]: grid}), return_std=True)
    # Where the rows do not determine the function, the band runs off the axes.
    far = 1e3 * (np.ptp(np.r_[mean, labels]) or 1.0)
    half_width = np.minimum(2 * std, far)
    ax = axes_or_current(ax)
    band = ax.fill_between(grid, mean - half_width, mean + half_width, color=PALETTE[0], alpha=0.2, lw=0)
    curve = ax.plot(grid, mean, color=PALETTE[0])[0]
    entries: list[tuple[Artist, str]] = [(curve, "fit"), (band, "two standard errors")]
    if len(known):
        entries.append((ax.scatter(known, labels, 14, color=INK, zorder=3, rasterized=len(known) > 2000), "labelled"))
    lines = [ax.axvline(place, color=PALETTE[5], linestyle="--", linewidth=1) for place in asked]
    if lines:
        entries.append((lines[0], "label next"))
    if half_width.max() >= far:
        ax.set_ylim(min(np.r_[mean, labels]) - far / 1e3, max(np.r_[mean, labels]) + far / 1e3)
    label_axes(ax, "x" if names is None else short(names[0]), short(getattr(y, "name", None) or "y"))
    legend(ax, entries)
    return ax


def _values(given: ArrayLike | None) -> Array:
    refuse_dask("A figure", given)
    return np.ravel(np.asarray([] if given is None else given, dtype=np.float64))
