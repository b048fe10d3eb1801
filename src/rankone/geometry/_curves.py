"""Points along a plane quadric, from its exact parametrisation."""

from collections.abc import Callable

import numpy as np

from rankone._core.types import Array
from rankone.geometry._quadric import Quadric

Branch = Callable[[Array], Array]
# An open branch is followed out to sinh(FAR) times its own scale.
FAR = 45.0


def branches(form: Quadric) -> list[Branch]:
    """Give each piece of the curve, as a map from t in [−1, 1] to local coordinates."""
    squares = form.squares
    centre = form.centre
    level = form.level
    kind = form.kind()
    # The first axis is a curved one, and for a hyperbola the one that it crosses.
    axes = np.eye(2)[np.argsort(np.where(squares == 0, np.inf, squares * np.sign(level)), kind="stable")]
    with np.errstate(divide="ignore", invalid="ignore"):
        across, along = axes * np.nan_to_num(np.sqrt(np.abs((level or 1) / squares)), posinf=1.0)

    def straight(start: Array, direction: Array) -> Branch:
        return lambda t: start + np.outer(np.sinh(FAR * t), direction)

    def hyperbola(side: int) -> Branch:
        return lambda t: centre + np.outer(side * np.cosh(FAR * t), across) + np.outer(np.sinh(FAR * t), along)

    def parabola(t: Array) -> Array:
        sideways = np.sinh(FAR * t)
        curved = axes[0]
        value = form.constant + form.slopes @ curved * sideways + squares @ curved * sideways**2
        return np.column_stack([sideways, -value / form.gradient.sum()]) @ axes

    if kind == "line":
        normal = form.slopes / (form.slopes @ form.slopes)
        return [straight(-level * normal, normal[::-1] * [1, -1])]
    if kind in ("circle", "ellipse"):
        return [lambda t: centre + np.outer(np.cos(np.pi * t), across) + np.outer(np.sin(np.pi * t), along)]
    pieces: dict[str, list[Branch]] = {
        "parabola": [parabola],
        "hyperbola": [hyperbola(side) for side in (-1, 1)],
        "parallel_lines": [straight(centre + side * across, along) for side in (-1, 1)],
        "crossing_lines": [straight(centre, across + side * along) for side in (-1, 1)],
    }
    return pieces.get(kind, [])


def default_box(form: Quadric) -> Array:
    """Give the region of interest, widened to hold all of a closed curve and some of each open branch."""
    closed = form.kind() in ("circle", "ellipse")
    on_curve = [form.to_caller(branch(np.linspace(-1, 1, 33) if closed else np.zeros(1))) for branch in branches(form)]
    corners = np.vstack([form.origin - form.extent, form.origin + form.extent, *on_curve])
    margin = np.ptp(corners, axis=0) / 20
    return np.column_stack([corners.min(axis=0) - margin, corners.max(axis=0) + margin])


def trace(form: Quadric, box: Array, resolution: int) -> list[Array]:
    """Trace the runs of the curve inside the box, halving any step longer than 1/`resolution` of it."""
    runs = []
    for branch in branches(form):
        t = np.linspace(-1, 1, 257)
        for _ in range(64):
            points = form.to_caller(branch(t))
            scaled = (points - box[:, 0]) / (box[:, 1] - box[:, 0])
            steps = np.linalg.norm(np.diff(scaled, axis=0), axis=1)
            outside = np.linalg.norm(scaled - scaled.clip(0, 1), axis=1)
            coarse = np.flatnonzero((steps > 1 / resolution) & (np.minimum(outside[:-1], outside[1:]) < steps))
            if not len(coarse):
                break
            t = np.insert(t, coarse + 1, (t[coarse] + t[coarse + 1]) / 2)
        inside = np.flatnonzero(outside == 0)
        runs += [points[run] for run in np.split(inside, np.flatnonzero(np.diff(inside) > 1) + 1) if len(run)]
    return runs
