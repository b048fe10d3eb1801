"""Held-out predictions against the labels."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from rankone._core.inputs import refuse_dask, require_count
from rankone._core.types import Array
from rankone._evaluation.statistics.intervals import share_interval
from rankone._models.base.loo_result import LooResult
from rankone.plot._style import GREY, INK, PALETTE, axes_or_current, label_axes, label_ticks, legend, marker, short

# With more classes, a confusion table cannot be read, and gives way to so many of its commonest mistakes.
WRITTEN_CLASSES = 15
LISTED_MISTAKES = 10
# Past this many, points are stored as an image, so that a vector file stays small.
VECTOR_POINTS = 2000
NUMBERED_SUSPECTS = 5


def calibration(y: ArrayLike, loo: LooResult, *, bins: int = 10, positive: Any = None, ax: Axes | None = None) -> Axes:
    """Draw how often the held-out probabilities came true, in `bins` of equal width, with 95% intervals.

    With two classes the probability is the positive one's; with more it is the predicted class's.

    Parameters
    ----------
    y : the labels
    loo : their `LooResult`
    bins : int, default=10
    positive : of two classes, the one to draw. By default, the second.
    ax : Axes, optional

    Examples
    --------
    >>> from rankone import LogisticRegression, leave_one_out, plot, datasets
    >>> X, y = datasets.make_gaussians(100, random_state=0)
    >>> loo = leave_one_out(LogisticRegression(), X, y)
    >>> ax = plot.calibration(y, loo, bins=5)
    """
    if loo.proba is None or loo.classes is None:
        raise ValueError("Calibration needs probabilities. For an SVC, set probability=True.")
    codes = _codes(y, loo)
    scored = np.isfinite(loo.loss)
    is_binary = len(loo.classes) == 2
    sought = 1 if positive is None else loo.classes.tolist().index(positive)
    claimed = np.full(len(codes), sought) if is_binary else loo.proba.argmax(axis=1)
    chances = loo.proba[np.arange(len(codes)), claimed][scored]
    hits = (codes == claimed)[scored]
    places = np.minimum((chances * require_count("bins", bins, minimum=1)).astype(int), bins - 1)
    counts, said, seen = (np.bincount(places, values)[np.unique(places)] for values in (None, chances, hits))
    low, high = np.array(list(map(share_interval, seen, counts))).T
    ax = axes_or_current(ax)
    ax.axline((0, 0), (1, 1), color=GREY, linestyle=":")
    ax.vlines(said / counts, low, high, color=PALETTE[0], linewidth=1)
    ax.scatter(said / counts, seen / counts, 12 + 110 * np.sqrt(counts / counts.max()), color=PALETTE[0], zorder=3)
    ax.set(xlim=(-0.04, 1.04), ylim=(-0.04, 1.04))
    subject = short(loo.classes[sought]) if is_binary else "the predicted class"
    label_axes(ax, f"held-out probability of {subject}", "share of rows where it was so")
    return ax


def confusion(y: ArrayLike, loo: LooResult, *, ax: Axes | None = None) -> Axes:
    """Draw the count of rows for each true and held-out class, shaded by their share of the true class.

    With over 15 classes, draw a bar for each of the commonest mistakes instead.

    Parameters
    ----------
    y : the labels
    loo : their `LooResult`
    ax : Axes, optional

    Examples
    --------
    >>> from rankone import LogisticRegression, leave_one_out, plot, datasets
    >>> X, y = datasets.make_gaussians(100, random_state=0)
    >>> loo = leave_one_out(LogisticRegression(), X, y)
    >>> ax = plot.confusion(y, loo)
    """
    if loo.classes is None:
        raise ValueError("A confusion table needs classes. For regression, draw the residuals.")
    size = len(loo.classes)
    truth = _codes(y, loo)
    counts = np.bincount((truth * size + _codes(loo.predicted, loo))[truth >= 0], minlength=size**2).reshape(size, size)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    ax = axes_or_current(ax)
    names = loo.classes.tolist()
    if size > WRITTEN_CLASSES:
        return _draw_mistakes(counts, names, ax)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="none")
    for (row, column), count in np.ndenumerate(counts):
        colour = "white" if shares[row, column] > 0.6 else INK if count else GREY
        ax.text(column, row, f"{count:,}", color=colour, ha="center", va="center", size=12 - size / 3)
    crowded = size * max(len(short(name, 20)) for name in names) > 36
    label_ticks(ax.xaxis, names, 20, **({"rotation": 45, "ha": "right"} if crowded else {}))
    label_ticks(ax.yaxis, names, 20)
    label_axes(ax, "predicted when left out", "labelled")
    return ax


def _draw_mistakes(counts: Array, names: list[Any], ax: Axes) -> Axes:
    mistakes = counts - np.diag(counts.diagonal())
    commonest = np.argsort(-mistakes, axis=None, kind="stable")[: min(LISTED_MISTAKES, np.count_nonzero(mistakes))]
    for place, (true, said) in enumerate(zip(*np.unravel_index(commonest, mistakes.shape), strict=True)):
        ax.barh(place, mistakes[true, said], 0.2, color=PALETTE[0])
        words = f"{short(names[true], 34)} → {short(names[said], 34)}"
        ax.text(0, place - 0.16, f" {words}", size="small", va="bottom", parse_math=False, in_layout=False)
    ax.set(yticks=[], ylim=(max(len(commonest), 1) - 0.6, -0.8))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    label_axes(ax, "rows" if len(commonest) else "no mistakes", "labelled → predicted")
    return ax


def residuals(y: ArrayLike, loo: LooResult, *, ax: Axes | None = None) -> Axes:
    """Draw a regression's held-out misses against its predictions. A curve or a funnel is a fault of the model.

    Parameters
    ----------
    y : the labels
    loo : their `LooResult`
    ax : Axes, optional

    Examples
    --------
    >>> from rankone import BasisRegression, leave_one_out, plot, datasets
    >>> X, y = datasets.make_wave(random_state=0)
    >>> ax = plot.residuals(y, leave_one_out(BasisRegression(), X, y))
    """
    if loo.classes is not None:
        raise ValueError("Residuals need a regression. For classes, draw the confusion table.")
    misses = _one_each(y, loo).astype(np.float64) - loo.predicted
    ax = axes_or_current(ax)
    ax.axhline(0, color=INK, linewidth=0.6)
    ax.scatter(loo.predicted, misses, 12, color=PALETTE[0], alpha=0.6, lw=0, rasterized=len(misses) > VECTOR_POINTS)
    label_axes(ax, "predicted when left out", "label less prediction")
    return ax


def suspects(rows: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw each row of an `audit` by its held-out loss and its influence, and number those that stand out.

    Parameters
    ----------
    rows : the data frame that `audit` returns
    ax : Axes, optional

    Examples
    --------
    >>> from rankone import LogisticRegression, audit, plot, datasets
    >>> X, y = datasets.make_gaussians(100, random_state=0)
    >>> ax = plot.suspects(audit(LogisticRegression(), X, y))
    """
    rows = rows[np.isfinite(rows["loss"])]
    ax = axes_or_current(ax)
    kinds = {
        "ordinary": (~rows["contradicted"] & ~rows["influential"], GREY),
        "contradicted": (rows["contradicted"] & ~rows["influential"], PALETTE[1]),
        "influential": (~rows["contradicted"] & rows["influential"], PALETTE[0]),
        "both": (rows["contradicted"] & rows["influential"], PALETTE[5]),
    }
    entries: list[tuple[Artist, str]] = []
    for code, (name, (chosen, colour)) in enumerate(kinds.items()):
        if len(some := rows[chosen]):
            style: dict[str, Any] = {"color": colour, "marker": marker(code), "rasterized": len(some) > VECTOR_POINTS}
            entries.append((ax.scatter(some["loss"], some["influence"], 20 if code else 8, lw=0, **style), name))
    flagged = rows[rows["contradicted"] | rows["influential"]]
    worst = pd.concat(flagged.nlargest(NUMBERED_SUSPECTS, key) for key in ("loss", "influence")).drop_duplicates("row")
    spots = worst[["loss", "influence"]].to_numpy()
    taken = np.empty((0, 2))
    for number, spot in zip(worst["row"], spots, strict=True):
        # A number that would lie on another is left out.
        if not (np.abs(taken - spot) <= [0.07, 0.04] * spots.max(axis=0)).all(axis=1).any():
            ax.annotate(str(number), tuple(spot), xytext=(4, 3), textcoords="offset points", size="small")
            taken = np.vstack([taken, spot])
    ax.margins(0.08)
    label_axes(ax, "held-out loss", "influence on the fit")
    legend(ax, entries)
    return ax


def _one_each(y: ArrayLike, loo: LooResult) -> Array:
    refuse_dask("A figure", y, loo.loss)
    labels = np.ravel(y)
    if len(labels) != len(loo.loss):
        raise ValueError(f"y has {len(labels)} labels, but {len(loo.loss)} rows were left out.")
    return labels


def _codes(y: ArrayLike, loo: LooResult) -> Array:
    labels = _one_each(y, loo).tolist()
    classes = np.asarray(loo.classes).tolist()
    codes = pd.Index(classes, dtype=object).get_indexer(pd.Index(labels, dtype=object))
    if len(strays := np.flatnonzero((codes < 0) & np.isfinite(loo.loss))):
        raise ValueError(f"y holds {labels[strays[0]]!r}, but the classes are {classes}.")
    return codes
