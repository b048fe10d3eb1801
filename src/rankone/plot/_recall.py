"""The progress of a search for one class."""

from collections.abc import Mapping
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from rankone.plot._style import GREY, INK, PALETTE, axes_or_current, label_axes, legend, short


def recall_curve(recall: Mapping[str, Any], *, ax: Axes | None = None) -> Axes:
    """Draw the rows found against the rows read.

    Parameters
    ----------
    recall : `Campaign.status().to_dict()["recall"]`
    ax : Axes, optional

    Examples
    --------
    >>> from rankone import Campaign, datasets, plot
    >>> papers, included = datasets.make_papers(200, 20, random_state=0)
    >>> campaign = Campaign(papers, "included", find="yes", query="statins in the elderly")
    >>> rows = campaign.ask(20)
    >>> campaign.tell(rows, included[rows])
    >>> ax = plot.recall_curve(campaign.status().to_dict()["recall"])
    """
    ax = axes_or_current(ax)
    total = recall["read"] + recall["unread"] + recall["skipped"]
    found = recall["found"]
    (line,) = ax.step(recall["curve"]["read"], recall["curve"]["found"], where="post", color=PALETTE[0])
    (chance,) = ax.plot([0, total], [0, found], ":", color=GREY)
    ax.plot(recall["read"], found, "o", color=PALETTE[0])
    entries = [(line, "found"), (chance, "the same rows in random order")]
    most = found + recall["most_left"]
    if most <= 2 * found and recall["unread"]:
        entries.append((ax.axhline(most, color=INK, linestyle="--", linewidth=0.8), "at most, with 95% confidence"))
    ax.set(xlim=(0, 1.03 * max(total, 1)), ylim=(0, max(ax.get_ylim()[1], 1)))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True))
    label_axes(ax, "rows read", f"rows found of the class {short(recall['class'])}")
    legend(ax, entries, loc="lower right")
    return ax
