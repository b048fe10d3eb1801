"""A replay's picks beside random order."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from rankone.plot._style import GREY, INK, PALETTE, axes_or_current, label_axes, legend, short

_MEASURES = {
    "recall": "share of the class found",
    "error": "error rate on held-out rows",
    "f1_loss": "F1's shortfall from 100% on held-out rows",
    "rmse": "RMS error on held-out rows",
    "best": "best {target} so far",
    "front_shortfall": "shortfall from the best trade-offs",
    "share_width": "width of the widest 95% interval",
    "mean_width": "width of the mean's 95% interval",
}
_SHARES = ("recall", "error", "f1_loss", "share_width", "front_shortfall")


def simulation(result: Mapping[str, Any], *, ax: Axes | None = None) -> Axes:
    """Draw a replay's measure against its labels, beside random order. A band runs from the lowest run to the highest.

    Parameters
    ----------
    result : `simulate(...).to_dict()`
    ax : Axes, optional

    Examples
    --------
    >>> from rankone import datasets, plot, simulate
    >>> papers, included = datasets.make_papers(100, 10, random_state=0)
    >>> result = simulate(papers.assign(included=included), "included", find="yes", seeds=2, batch=10)
    >>> ax = plot.simulation(result.to_dict())
    """
    ax = axes_or_current(ax)
    curve = {name: np.array(values, dtype=float) for name, values in result["curve"].items()}
    is_search = result["aim"] == "find"
    ours, theirs = {
        "find": ("by the ranking", "in random order"),
        "count": ("with the model's help", "from the sample alone"),
    }.get(result["aim"], ("picked rows", "random rows"))
    marker = "." if len(curve["labels"]) <= 20 else ""
    entries: list[tuple[Artist, str]] = []
    for name, words, colour, style in (("picked", ours, PALETTE[0], "-"), ("random", theirs, GREY, "--")):
        (line,) = ax.plot(curve["labels"], curve[name], color=colour, linestyle=style, marker=marker)
        ax.fill_between(curve["labels"], curve[f"{name}_low"], curve[f"{name}_high"], color=colour, alpha=0.2, lw=0)
        entries.append((line, words))
    stopped = [run for run in result["runs"] if run["read_at_stop"] is not None]
    if stopped:
        read = [run["read_at_stop"] * result["rows"] for run in stopped]
        (stops,) = ax.plot(read, [run["recall_at_stop"] for run in stopped], "x", color=INK)
        entries.append((stops, "stops, after the random check"))
    ax.set_xlim(left=0)
    ax.xaxis.set_major_locator(MaxNLocator(nbins="auto", steps=[1, 2, 5, 10], integer=True))
    if result["measure"] != "best":
        ax.set_ylim(bottom=0)
    if result["measure"] in _SHARES:
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    measure = _MEASURES[result["measure"]].format(target=short(result["target"]))
    label_axes(ax, "rows read" if is_search else "labels", measure)
    legend(ax, entries, loc="lower right" if result["aim"] in ("find", "maximize") else "upper right")
    return ax
