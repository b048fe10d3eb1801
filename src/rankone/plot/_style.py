"""What every figure shares: colours, markers, and text that is never read as markup."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_hex

# Okabe and Ito's colours, then some of Paul Tol's, all chosen for colour-blind readers.
PALETTE = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#332288", "#882255", "#999933"]
MARKERS = "os^Dvp<h>d"
INK = "#222222"
GREY = "#8a8a8a"
MOST_IN_LEGEND = 20


def axes_or_current(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.gca()


def class_colours(count: int) -> list[Any]:
    """Give a different colour for each class. Past the palette they come from viridis, with neighbours kept apart."""
    if count <= len(PALETTE):
        return PALETTE[:count]
    shades = colormaps["viridis"](np.arange(256))
    # Steps of the golden ratio put neighbouring classes far apart.
    ranks = (np.arange(count) * (np.sqrt(5) - 1) / 2 % 1).argsort().argsort()
    places = 255 * ranks / (count - 1)
    colours = np.column_stack([np.interp(places, np.arange(256), channel) for channel in shades.T[:3]])
    return [to_hex(tuple(colour)) if count <= 200 else tuple(colour) for colour in colours]


def marker(code: int) -> str:
    return MARKERS[code % len(MARKERS)]


def short(value: object, width: int = 40) -> str:
    """Give a value's text on one line, cut to this width."""
    text = "".join(character if character.isprintable() else " " for character in str(value))
    return text if len(text) <= width else text[: width - 1] + "…"


def label_axes(ax: Axes, x: str, y: str) -> None:
    ax.set_xlabel("\n".join(textwrap.fill(line, 70) for line in x.splitlines()), parse_math=False)
    ax.set_ylabel(y, parse_math=False)


def legend(ax: Axes, entries: Sequence[tuple[Artist, str]], **options: Any) -> None:
    """Add a legend whose names are shown as they are, even if they start with an underscore or hold a dollar sign."""
    box = ax.legend([handle for handle, _ in entries], ["-"] * len(entries), fontsize="small", **options)
    for text, (_, name) in zip(box.get_texts(), entries, strict=True):
        text.set(text=short(name), parse_math=False)


def label_ticks(axis: Axis, names: Sequence[object], width: int = 30, **options: Any) -> None:
    axis.set_ticks(range(len(names)), [short(name, width) for name in names], parse_math=False, **options)
