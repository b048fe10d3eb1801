"""How well held-out scores rank one class above the rest."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from sklearn import metrics

from rankone._core.types import Array
from rankone._evaluation.statistics.measures import HeldRows
from rankone._models.base.loo_result import LooResult
from rankone.plot._held_out import _one_each
from rankone.plot._style import GREY, axes_or_current, class_colours, label_axes, legend

MOST_NAMED = 10
WORST_NAMED = 4


def roc(y: ArrayLike, loo: LooResult, *, positive: Any = None, ax: Axes | None = None) -> Axes:
    """Draw the held-out ROC curve.

    Parameters
    ----------
    y : the labels
    loo : their `LooResult`
    positive : the class to draw; by default the second of two, or else every one
    ax : Axes, optional

    Examples
    --------
    >>> from rankone import LogisticRegression, leave_one_out, plot, datasets
    >>> X, y = datasets.make_gaussians(100, random_state=0)
    >>> loo = leave_one_out(LogisticRegression(), X, y)
    >>> ax = plot.roc(y, loo)
    """
    return draw_ranking(*_held(y, loo, positive), ax=ax, is_roc=True)


def precision_recall(y: ArrayLike, loo: LooResult, *, positive: Any = None, ax: Axes | None = None) -> Axes:
    """Draw held-out precision against recall.

    Parameters
    ----------
    y : the labels
    loo : their `LooResult`
    positive : the class to draw; by default the second of two, or else every one
    ax : Axes, optional

    Examples
    --------
    >>> from rankone import LogisticRegression, leave_one_out, plot, datasets
    >>> X, y = datasets.make_gaussians(100, random_state=0)
    >>> loo = leave_one_out(LogisticRegression(), X, y)
    >>> ax = plot.precision_recall(y, loo, positive=0)
    """
    return draw_ranking(*_held(y, loo, positive), ax=ax, is_roc=False)


def _held(y: ArrayLike, loo: LooResult, positive: Any) -> tuple[HeldRows, dict[int, Any]]:
    if loo.classes is None:
        raise ValueError("This curve needs classes. For regression, draw the residuals.")
    names = dict(enumerate(loo.classes.tolist()))
    if positive is not None and positive not in names.values():
        raise ValueError(f"positive must be one of {list(names.values())}; got {positive!r}.")
    positive = names[1] if positive is None and len(names) == 2 else positive
    held = HeldRows.of(loo, _one_each(y, loo), np.ones(len(loo.loss)), None)
    return held, {code: name for code, name in names.items() if positive is None or name == positive}


def draw_ranking(held: HeldRows, names: dict[int, Any], *, is_roc: bool, ax: Axes | None) -> Axes:
    """Draw each named class's curve. Of many, only the worst few have a colour and a name."""
    ax = axes_or_current(ax)
    curves = {code: _curve(held, code, is_roc=is_roc) for code in names}
    named = list(names)
    if len(names) > MOST_NAMED:
        named = sorted(names, key=lambda code: np.trapezoid(*curves[code][::-1]))[:WORST_NAMED]
    style: dict[str, Any] = {} if is_roc else {"drawstyle": "steps-pre"}
    faint = [ax.plot(*curves[code], color=GREY, alpha=0.3, lw=0.6, **style)[0] for code in names if code not in named]
    entries = list[tuple[Artist, str]]()
    for code, colour in zip(named, class_colours(len(named)), strict=True):
        entries.append((ax.plot(*curves[code], color=colour, **style)[0], str(names[code])))
    if faint:
        entries.append((faint[0], f"{len(faint)} better classes"))
    if is_roc or len(names) == 1:
        share = np.average(held.y == named[0], weights=held.weights)
        entries.append((ax.plot([0, 1], [0, 1] if is_roc else [share, share], ":", color=GREY)[0], "guessing"))
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    label_axes(ax, *(("share of the other rows taken", "recall") if is_roc else ("recall", "precision")))
    legend(ax, entries)
    return ax


def _curve(held: HeldRows, code: int, *, is_roc: bool) -> tuple[Array, Array]:
    """Give a class's curve, from left to right."""
    arguments = held.y == code, np.unique(held.ranks[code], return_inverse=True)[1]
    if is_roc:
        taken, recall, _ = metrics.roc_curve(*arguments, sample_weight=held.weights)
        return taken, recall
    precision, recall, _ = metrics.precision_recall_curve(
        *arguments, sample_weight=held.weights, drop_intermediate=True
    )
    return recall[::-1], precision[::-1]
