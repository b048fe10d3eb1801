"""What the columns do to an automatic model's predictions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from rankone._core.inputs import require_count
from rankone._models.base.effects import Effect
from rankone.plot._style import PALETTE, axes_or_current, label_axes, label_ticks, legend, marker, short

MOST_CURVES = 5


def importances(effects: Sequence[Effect], *, most: int = 15, ax: Axes | None = None) -> Axes:
    """Draw the most important columns.

    Parameters
    ----------
    effects : `model.explain(X)`, or a result's `effects`
    most : how many to draw
    ax : Axes, optional

    Examples
    --------
    >>> from rankone import AutoClassifier, plot, datasets
    >>> X, y = datasets.make_gaussians(100, random_state=0)
    >>> effects = AutoClassifier().fit(X, y).explain(X)
    >>> ax = plot.importances(effects)
    """
    known = sorted((effect for effect in effects if effect.importance >= 0), key=lambda effect: -effect.importance)
    shown = known[: require_count("most", most, minimum=1)]
    ax = axes_or_current(ax)
    ax.barh(range(len(shown)), [effect.importance for effect in shown], 0.7, color=PALETTE[0])
    label_ticks(ax.yaxis, [effect.column for effect in shown], 36)
    ax.set_ylim(len(shown) - 0.5, -0.5)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    label_axes(ax, "share in how the predictions vary", "")
    return ax


def effect(
    effect: Effect, *, classes: Sequence[Any] | None = None, positive: Any = None, ax: Axes | None = None
) -> Axes:
    """Draw the mean prediction against one column's value.

    Parameters
    ----------
    effect : Effect
    classes : the classes' names. Of many, the five that the column moves most are drawn.
    positive : of two classes, the name of the one to draw. By default, the second.
    ax : Axes, optional

    Examples
    --------
    >>> from rankone import AutoClassifier, plot, datasets
    >>> X, y = datasets.make_gaussians(100, random_state=0)
    >>> effects = AutoClassifier().fit(X, y).explain(X)
    >>> ax = plot.effect(effects[0], classes=["well", "sick"])
    """
    curves = np.transpose(effect.predictions)
    ax = axes_or_current(ax)
    if not curves.size:
        raise ValueError(f"The column {effect.column!r} matters too little to have been given a curve.")
    names = list(range(len(curves)) if classes is None else classes)
    are_numbers = effect.is_ordered and not any(isinstance(value, str) for value in effect.values)
    places = effect.values if are_numbers else range(len(effect.values))
    sought = -1 if positive is None else names.index(positive)
    drawn = [sought] if len(curves) == 2 else np.sort(np.argsort(-np.ptp(curves, axis=1), kind="stable")[:MOST_CURVES])
    entries: list[tuple[Artist, str]] = []
    for code, place in enumerate(drawn):
        style = {"marker": marker(code), "ms": 4 if effect.is_ordered else 7, "ls": "-" if effect.is_ordered else ""}
        entries.append((ax.plot(places, curves[place], color=PALETTE[code], **style)[0], str(names[place])))  # type: ignore[arg-type]
    if not are_numbers:
        label_ticks(ax.xaxis, effect.values, 18, rotation=35, ha="right", rotation_mode="anchor")
        ax.set_xlim(-0.5, len(places) - 0.5)
    if len(curves) > 1:
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    if len(curves) > 2:
        legend(ax, entries, loc="upper left", bbox_to_anchor=(1, 1))
    outcome = {1: "prediction", 2: f"chance of {short(names[sought], 24)}"}.get(len(curves), "chance")
    label_axes(ax, short(effect.column, 60), f"mean {outcome}")
    return ax
