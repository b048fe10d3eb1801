"""The runs of an experiment."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from rankone.plot._style import GREY, PALETTE, axes_or_current, label_axes, legend, short


def best_so_far(status: Mapping[str, Any], goal: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw each run's result in one goal, and the best up to then.

    Parameters
    ----------
    status : `Campaign.status().to_dict()`
    goal : its name. By default, the first.
    ax : Axes, optional

    Examples
    --------
    >>> from rankone import Campaign, plot
    >>> campaign = Campaign(None, "yield", maximize=True, space={"heat": (40, 120)})
    >>> campaign.tell(campaign.ask(3), [40, 62, 55])
    >>> ax = plot.best_so_far(campaign.status().to_dict())
    """
    ax = axes_or_current(ax)
    goal = goal or next(iter(status["goals"]))
    report = status["goals"][goal]
    runs = np.arange(1, len(report["results"]) + 1)
    entries = _draw_runs(ax, runs, report["results"], report["counts"])
    if report["best_so_far"] is not None:
        best = np.array(report["best_so_far"], dtype=float)
        entries.append((ax.step(runs, best, where="post", color=PALETTE[0])[0], "best so far"))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    label_axes(ax, "run", short(goal))
    legend(ax, entries)
    return ax


def front(status: Mapping[str, Any], x: str | None = None, y: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw the runs in two goals, with those of the Pareto front marked.

    Parameters
    ----------
    status : `Campaign.status().to_dict()`, with several goals
    x, y : the goals' names. By default, the second and the first.
    ax : Axes, optional

    Examples
    --------
    >>> from rankone import Campaign, plot
    >>> campaign = Campaign(None, goals={"yield": "max", "cost": "min"}, space={"heat": (40, 120)})
    >>> campaign.tell(campaign.ask(3), {"yield": [40, 62, 55], "cost": [1, 2, 3]})
    >>> ax = plot.front(campaign.status().to_dict())
    """
    ax = axes_or_current(ax)
    goals = status["goals"]
    if len(goals) < 2:
        raise ValueError("A front takes several goals.")
    y = y or next(name for name in goals if name != x)
    x = x or next(name for name in goals if name != y)
    entries = _draw_runs(ax, goals[x]["results"], goals[y]["results"], goals[y]["counts"])
    (best,) = ax.plot(*([run["outcomes"][name] for run in status["pareto"]] for name in (x, y)), "o", color=PALETTE[0])
    label_axes(ax, f"{short(x)} ({goals[x]['wish']})", f"{short(y)} ({goals[y]['wish']})")
    legend(ax, [*entries, (best, "the best trade-offs")])
    return ax


def _draw_runs(ax: Axes, xs: Any, ys: Any, counts: list[bool]) -> list[tuple[Any, str]]:
    """Draw the runs that count as dots, and the rest as crosses. Give their entries for the legend."""
    points = np.array([xs, ys], dtype=float)
    is_out = ~np.array(counts, dtype=bool) & ~np.isnan(points).any(axis=0)
    entries = [(ax.plot(*points[:, ~is_out], ".", color=GREY)[0], "each run")]
    if is_out.any():
        entries.append((ax.plot(*points[:, is_out], "x", color=GREY, alpha=0.5)[0], "does not count"))
    return entries
