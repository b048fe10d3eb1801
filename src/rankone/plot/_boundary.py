"""A classifier's regions, with its rows and what its family adds."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D
from matplotlib.patches import Ellipse
from numpy.typing import ArrayLike
from scipy import ndimage

from rankone._core.types import Array
from rankone.plot._scene import Scene
from rankone.plot._style import INK, MOST_IN_LEGEND, axes_or_current, class_colours, label_axes, legend, marker, short

GRID = 301
SHADE = 0.16
Entries = list[tuple[Artist, str]]


def boundary(
    model: Any,
    X: ArrayLike | None = None,
    y: ArrayLike | None = None,
    *,
    features: Sequence[Any] | None = None,
    box: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a fitted classifier's regions, each named and in its class's colour.

    Gaussian classes show their means, and ellipses at one and two standard deviations. An SVM shows its
    margins and, given its training rows, its support vectors and slacks.

    Parameters
    ----------
    model : a classifier, Pipeline or search
    X, y : rows to draw, and their labels
    features : one or two columns, by name or position
        Draw the slice along these, with the others at their means. By default, more than two features
        are projected on the plane that best shows the decisions.
    box : ((left, right), (bottom, top)), or (left, right) for one feature
    ax : Axes, optional

    Examples
    --------
    >>> from rankone import SVC, plot, datasets
    >>> X, y = datasets.make_gaussians(100, random_state=0)
    >>> ax = plot.boundary(SVC().fit(X, y), X, y)
    """
    scene = Scene(model, X, y, features)
    ax = axes_or_current(ax)
    limits = _limits(scene, box)
    colours = class_colours(len(scene.classes))
    entries: Entries = []
    if len(colours) <= MOST_IN_LEGEND:
        for code, colour in enumerate(colours):
            entries.append((Line2D([], [], color=colour, marker=marker(code), linestyle=""), str(scene.classes[code])))
    if len(limits) == 2:
        entries += _draw_plane(ax, scene, limits, colours)
        y_label = scene.view.names[1]
    else:
        entries += _draw_line(ax, scene, limits, colours)
        y_label = ax.get_ylabel()
    ax.set_xlim(*limits[0])
    label_axes(ax, f"{scene.view.names[0]}\n{scene.view.note}", y_label)
    if entries:
        legend(ax, entries, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        _make_room_for_legend(ax)
    return ax


def _make_room_for_legend(ax: Axes) -> None:
    figure = ax.get_figure(root=True)
    if figure is not None and figure.get_layout_engine() is None:
        figure.set_layout_engine("tight")


def _limits(scene: Scene, box: ArrayLike | None) -> Array:
    """Give a (low, high) for each axis: the caller's box, or else the scene's extent with some room."""
    if box is not None:
        limits = np.array(box, dtype=np.float64, ndmin=2)
        if limits.shape != (len(scene.view.names), 2) or not np.isfinite(limits).all() or (np.diff(limits) <= 0).any():
            raise ValueError(f"box must hold a (low, high) for each axis drawn; got {limits.tolist()}.")
        return limits
    low = scene.extent.min(axis=0)
    high = scene.extent.max(axis=0)
    room = np.where(high > low, 0.12 * (high - low), 1.0)
    return np.column_stack([low - room, high + room])


def _draw_plane(ax: Axes, scene: Scene, limits: Array, colours: list[Any]) -> Entries:
    """Draw the regions and rows on two axes. Return the legend's further entries."""
    across, upward = np.meshgrid(*(np.linspace(low, high, GRID) for low, high in limits))
    grid = np.column_stack([across.ravel(), upward.ravel()])
    logits = scene.logits(grid).reshape(-1, GRID, GRID)
    second, best = np.sort(logits, axis=0)[-2:]
    points_drawn = (
        np.vstack([scene.places, scene.view.places(scene.gaussian.means_)]) if scene.gaussian else scene.places
    )
    occupied = np.histogramdd(points_drawn[:, ::-1], GRID, limits[::-1].tolist())[0] > 0
    for code, colour in enumerate(colours):
        lead = logits[code] - np.where(logits[code] == best, second, best)
        if lead.max() > 0:
            ax.contourf(across, upward, lead, [0, np.inf], colors=[colour], alpha=SHADE)
            if lead.min() < 0:
                ax.contour(across, upward, lead, [0], colors=INK, linewidths=1)
            for cell in _spots_for_names(lead > 0, occupied):
                _name_region(ax, across[cell], upward[cell], scene.classes[code], colour)
    _draw_rows(ax, scene.places, scene.codes, colours)
    ax.set_ylim(*limits[1])
    if scene.gaussian:
        return _draw_gaussians(ax, scene, colours)
    if not scene.has_margins:
        return []
    pairs = combinations(range(len(colours)), 2)
    for (first, other), scores in zip(pairs, scene.margins(grid).reshape(-1, GRID, GRID), strict=True):
        for code, level in ((first, -1), (other, 1)):
            # With more classes, a pair's margin shows only where those two lead.
            elsewhere = (logits[code] < best) | (logits[first + other - code] < second)
            if scores.min() < level < scores.max():
                shown = np.ma.array(scores, mask=elsewhere & (len(colours) > 2))
                ax.contour(across, upward, shown, [level], colors=[colours[code]], linewidths=1, linestyles="--")
    return [
        (Line2D([], [], color=INK, linestyle="--", linewidth=1), "margin"),
        *_draw_supports(ax, scene, scene.places, grid),
    ]


def _draw_line(ax: Axes, scene: Scene, limits: Array, colours: list[Any]) -> Entries:
    """Draw the regions and rows along one axis, with scores or probabilities above. Return the legend's entries."""
    grid = np.linspace(limits[:, 0], limits[:, 1], 8 * GRID)
    _draw_intervals(ax, scene, grid, colours)
    if scene.has_margins and len(colours) == 2:
        ax.plot(grid, scene.margins(grid)[0], color=INK, linewidth=1.5)
        for level, colour in zip((-1, 1), colours, strict=True):
            ax.axhline(level, color=colour, linestyle="--", linewidth=1)
        places = np.column_stack([scene.places, scene.pair_scores(scene.rows)[0] if len(scene.rows) else []])
        _draw_rows(ax, places, scene.codes, colours)
        ax.set_ylabel("score")
        ax.margins(y=0.12)
        return [
            (Line2D([], [], color=INK, linestyle="--", linewidth=1), "margin"),
            *_draw_supports(ax, scene, places, None),
        ]
    has_probabilities = hasattr(scene.model, "predict_proba") and not scene.has_margins
    if has_probabilities:
        for curve, colour in zip(scene.probabilities(grid), colours, strict=True):
            ax.plot(grid, curve, color=colour)
    # Each class's rows lie at a height of their own below the curves. The last is for rows with no label.
    lanes = -0.05 - 0.2 * np.arange(len(colours) + 1) / len(colours)
    places = np.column_stack([scene.places, lanes[scene.codes]])
    _draw_rows(ax, places, scene.codes, colours)
    ax.set(ylim=(-0.3, 1.15), yticks=[])
    if has_probabilities:
        ax.set(yticks=np.linspace(0, 1, 5), ylabel="probability")
    if scene.has_margins:
        return _draw_supports(ax, scene, places, None)
    if not scene.gaussian:
        return []
    for code, (mean, covariance) in enumerate(_projected_gaussians(scene)):
        spread = 2 * np.sqrt(covariance[0, 0])
        ax.errorbar(
            mean[0], lanes[code], xerr=spread, color=colours[code], marker="X", mec=INK, ms=10, capsize=4, zorder=4
        )
    return [(Line2D([], [], color=INK, marker="X", linewidth=1), "mean ± 2 sd")]


def _draw_intervals(ax: Axes, scene: Scene, grid: Array, colours: list[Any]) -> None:
    """Shade and name the intervals of a line in which each class wins. A tie is left blank."""
    logits = scene.logits(grid)
    is_tied = (logits == logits.max(axis=0)).sum(axis=0) > 1
    winners = np.where(is_tied, -1, logits.argmax(axis=0))
    cuts = np.r_[0, np.flatnonzero(np.diff(winners)) + 1]
    for start, end in zip(cuts, [*cuts[1:], len(grid) - 1], strict=True):
        code = winners[start]
        if code >= 0:
            ax.axvspan(grid[start, 0], grid[end, 0], color=colours[code], alpha=SHADE, linewidth=0)
            if end - start > len(grid) / 30:
                middle = grid[(start + end) // 2, 0]
                _name_region(ax, middle, 0.96, scene.classes[code], colours[code], transform=ax.get_xaxis_transform())
        if start:
            ax.axvline(grid[start, 0], color=INK, linewidth=1)


def _spots_for_names(region: Array, occupied: Array) -> list[tuple[int, int]]:
    """Find, for each sizeable piece of a region, the cell furthest from its edges and from any row."""
    pieces, count = ndimage.label(region)
    # Text is wider than tall.
    room = ndimage.distance_transform_edt(np.pad(region, 1), sampling=(1, 0.5))[1:-1, 1:-1]
    clear = ndimage.distance_transform_edt(~occupied, sampling=(1, 0.5)) if occupied.any() else room
    sizes = np.bincount(pieces.ravel())[1:]
    named = [
        piece for piece in np.argsort(-sizes)[:4] if sizes[piece] > region.size / 100 or sizes[piece] == sizes.max()
    ]
    return [
        ndimage.maximum_position(np.minimum(room, clear) + room / 10, pieces, piece + 1) for piece in named if count
    ]


def _name_region(ax: Axes, x: float, y: float, label: Any, colour: Any, **options: Any) -> None:
    dark = tuple(0.6 * channel for channel in to_rgb(colour))
    ax.text(
        x,
        y,
        short(label, 24),
        color=dark,
        ha="center",
        va="center",
        weight="bold",
        zorder=6,
        parse_math=False,
        **options,
    )


def _draw_rows(ax: Axes, places: Array, codes: Array, colours: list[Any]) -> None:
    size = float(np.clip(6000 / max(len(places), 1), 3, 28))
    for code in np.unique(codes).tolist():
        colour = "#888888" if code < 0 else colours[code]
        points = places[codes == code]
        style: dict[str, Any] = {
            "marker": "." if code < 0 else marker(code),
            "edgecolors": "white",
            "linewidths": size / 60,
        }
        ax.scatter(points[:, 0], points[:, 1], s=size, color=colour, zorder=3, rasterized=len(places) > 5000, **style)


def _projected_gaussians(scene: Scene) -> list[tuple[Array, Array]]:
    """Give each class's mean and covariance in the view."""
    fit = scene.final.gaussians_
    down = scene.view.down[fit.used].T
    return [
        (scene.view.places(mean), fit.covariance(code).of_combinations(down)) for code, mean in enumerate(fit.means)
    ]


def _draw_gaussians(ax: Axes, scene: Scene, colours: list[Any]) -> Entries:
    for (mean, covariance), colour in zip(_projected_gaussians(scene), colours, strict=True):
        variances, axes = np.linalg.eigh(covariance)
        width, height = 2 * np.sqrt(np.maximum(variances, 0))
        angle = float(np.degrees(np.arctan2(axes[1, 0], axes[0, 0])))
        for spread, style in ((1, "-"), (2, ":")):
            ax.add_artist(
                Ellipse(
                    tuple(mean),
                    spread * width,
                    spread * height,
                    angle=angle,
                    fill=False,
                    color=colour,
                    ls=style,
                    zorder=4,
                )
            )
        ax.plot(*mean, marker="X", color=colour, markeredgecolor=INK, markersize=10, zorder=5)
    return [
        (Line2D([], [], color=INK, marker="X", linestyle=""), "mean"),
        (Line2D([], [], color=INK, linewidth=1), "1 sd"),
        (Line2D([], [], color=INK, linewidth=1, linestyle=":"), "2 sd"),
    ]


def _draw_supports(ax: Axes, scene: Scene, places: Array, grid: Array | None) -> Entries:
    """Circle the support vectors, and join each slack row to its own margin."""
    svc = scene.final
    rows = scene.training_supports()
    if not len(rows):
        return []
    size = float(np.clip(20000 / len(places), 14, 110))
    circles = ax.scatter(
        places[rows, 0], places[rows, 1], s=size, facecolors="none", edgecolors=INK, linewidths=0.7, zorder=4
    )
    if len(svc.classes_) > 2:
        return [(circles, "support vector")]
    signs = np.repeat([-1.0, 1.0], svc.n_support_)[svc.slack_[rows] > 0]
    rows = rows[svc.slack_[rows] > 0]
    if not len(rows):
        return [(circles, "support vector")]
    ends = (
        np.column_stack([places[rows, 0], signs]) if grid is None else _nearest_margin(scene, places[rows], signs, grid)
    )
    slacks = LineCollection(
        list(np.stack([places[rows], ends], axis=1)), colors=INK, linewidths=0.6, alpha=0.6, zorder=2
    )
    ax.add_collection(slacks, autolim=False)
    return [(circles, "support vector"), (slacks, "slack")]


def _nearest_margin(scene: Scene, places: Array, signs: Array, grid: Array) -> Array:
    """Find, for each place, the nearest one that is on or beyond its class's margin.

    Give NaN if that cannot be found.
    """
    scores = scene.margins(grid)[0].reshape(GRID, GRID)
    steps = np.ptp(grid, axis=0) / (GRID - 1)
    # A margin may lie outside the picture. Going along the score's gradient finds a straight one exactly.
    scores_here, *nudged = (scene.margins(places + nudge)[0] for nudge in (0, *np.diag(steps)))
    gradients = (np.transpose(nudged) - scores_here[:, None]) / steps
    with np.errstate(all="ignore"):
        ends = places + gradients * ((signs - scores_here) / np.vecdot(gradients, gradients))[:, None]
    cells = np.rint((places - grid[0]) / steps).astype(int)
    if not hasattr(scene.final, "coef_"):
        ends[:] = np.nan
    for sign in (-1, 1):
        is_drawn = (signs == sign) & ((cells >= 0) & (cells < GRID)).all(axis=1)
        if (sign * scores >= 1).any():
            nearest = ndimage.distance_transform_edt(sign * scores < 1, return_distances=False, return_indices=True)
            ends[is_drawn] = grid[0] + nearest[::-1, cells[is_drawn, 1], cells[is_drawn, 0]].T * steps
    return ends
