"""The exact boundary between two classes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rankone._core import inputs
from rankone._core.types import Array
from rankone.geometry._curves import default_box, trace
from rankone.geometry._forms import bare, pair_form
from rankone.geometry._quadric import Quadric

KINDS_WITH_A_CENTRE = ("circle", "ellipse", "hyperbola", "parallel_lines", "crossing_lines")
# An equation measures a column from a round number once its origin is this many extents from zero.
FAR_ORIGIN = 100
# A term of an equation: its coefficient, the text of its variables, and how large their product gets.
Term = tuple[float, str, float]


class Boundary:
    """The surface `xᵀ·quadratic·x + linear·x + constant = 0`. The left side is positive where the second class wins.

    Call it on rows for that value, which stays accurate on columns with large offsets.

    Attributes
    ----------
    classes : the two labels
    quadratic, linear, constant
    kind : str
        In the plane: "line", "parabola", "circle", "ellipse", "hyperbola", "parallel_lines" or
        "crossing_lines". With one feature: "point" or "two_points". With more than two: "hyperplane"
        or "quadric". In any of them, "none" if only one class ever wins, and "tie" if neither does.
    winner : the label that always wins if the kind is "none", else None
    centre : ndarray of shape (2,), or None for a curve that has none
    axes : ndarray of shape (2,), or None
        Semi-axes: an ellipse's longer one first, and a hyperbola's towards its branches first.
        Parallel lines have half their distance and infinity; crossing lines have zeros.
    directions : ndarray of shape (2, 2), or None
        The unit vector along each of `axes`.
    equation : str

    Examples
    --------
    >>> from rankone import GaussianClassifier, geometry
    >>> model = GaussianClassifier.from_parameters([[0, 0], [0, 0]], [[1, 1], [4, 4]], covariance="diag")
    >>> curve = geometry.boundary(model)
    >>> curve.axes.round(2), curve([[0, 0], [3, 0]]).round(2)
    (array([1.92, 1.92]), array([-1.39,  1.99]))
    """

    def __init__(self, form: Quadric, classes: tuple[Any, Any], names: list[str]) -> None:
        self._form = form
        self._names = names
        self.classes = classes
        self.kind = form.kind()
        self.quadratic, self.linear, self.constant = form.expanded(np.zeros(len(names)))
        self.winner = None
        if self.kind == "none":
            self.winner = classes[1] if form.sign_everywhere() == 1 else classes[0]
        self.centre: Array | None = None
        self.axes: Array | None = None
        self.directions: Array | None = None
        if self.kind in KINDS_WITH_A_CENTRE:
            self._find_axes()

    def _find_axes(self) -> None:
        """Set `centre`, `axes` and `directions`, for a curve that has a centre."""
        form = self._form
        values, vectors = np.linalg.eigh(self.quadratic)
        if self.kind == "parallel_lines":
            values[np.abs(values).argmin()] = 0.0
        with np.errstate(divide="ignore"):
            lengths = np.sqrt(np.abs(form.level / values))
        order = np.lexsort((-lengths, values * form.level >= 0))
        directions = np.eye(2) if self.kind == "circle" else vectors.T[order]
        self.centre = form.to_caller(form.centre)
        self.axes = lengths[order]
        # Each direction's largest entry is made positive. Adding zero turns −0.0 into 0.0.
        signs = np.sign(directions[[0, 1], np.abs(directions).argmax(axis=1)])
        self.directions = directions * signs[:, None] + 0.0

    def __call__(self, X: ArrayLike) -> Array:
        rows = np.array(X, dtype=np.float64, ndmin=2)
        if rows.ndim != 2 or rows.shape[1] != len(self._names):
            raise ValueError(f"X must have {len(self._names)} columns; got the shape {rows.shape}.")
        return self._form(rows)

    def points(self, n: int = 200, *, box: ArrayLike | None = None) -> list[Array]:
        """Find points on the true curve: one array of rows for each connected piece inside the box.

        `box` is ((left, right), (bottom, top)), by default around the classes. Neighbours are at most
        1/n of it apart. With one feature, each piece is one point.
        """
        form = self._form
        width = len(self._names)
        if width > 2:
            raise ValueError(f"Points need one or two features, and the model has {width}.")
        limits = None if box is None else np.array(box, dtype=np.float64, ndmin=2)
        if limits is not None and not (
            limits.shape == (width, 2) and np.isfinite(limits).all() and (np.diff(limits) > 0).all()
        ):
            raise ValueError(f"box must hold a (low, high) for each of {width} features; got {limits.tolist()}.")
        if width == 2:
            return trace(form, default_box(form) if limits is None else limits, inputs.require_count("n", n, minimum=1))
        roots: Array = (
            [] if self.kind in ("none", "tie") else np.roots([*form.squares, *form.slopes, form.constant]).real
        )
        cuts = np.sort(form.to_caller(np.reshape(roots, (-1, 1))), axis=0)
        return [cut[None] for cut in cuts if limits is None or limits[0, 0] <= cut[0] <= limits[0, 1]]

    @property
    def equation(self) -> str:
        form = self._form
        if not np.isfinite(form.constant):
            return f"{form.constant} = 0"
        step = 10.0 ** np.ceil(np.log10(np.maximum(form.extent, 1e-300)))
        about = np.where(np.abs(form.origin) > FAR_ORIGIN * form.extent, np.round(form.origin / step) * step, 0.0)
        names = [
            f"({name} {'-' if at > 0 else '+'} {abs(at):.15g})" if at else name
            for name, at in zip(self._names, about, strict=True)
        ]
        quadratic, linear, constant = form.expanded(about)
        spans = form.extent + np.abs(form.origin - about)
        terms = _quadratic_terms(quadratic, names, spans) if form.squares.any() else []
        terms += [(value, f"·{name}", span) for value, name, span in zip(linear, names, spans, strict=True)]
        terms.append((constant, "", 1.0))
        return f"{_sum_text(terms)} = 0"

    def __repr__(self) -> str:
        equation = f", {self.equation}" if len(self._names) <= 3 else ""
        return f"<Boundary between {self.classes[0]!r} and {self.classes[1]!r}: {self.kind}{equation}>"


def _quadratic_terms(quadratic: Array, names: list[str], spans: Array) -> list[Term]:
    terms = []
    for i, j in zip(*np.triu_indices(len(names)), strict=True):
        if i == j:
            terms.append((quadratic[i, i], f"·{names[i]}²", spans[i] * spans[i]))
        else:
            terms.append((2 * quadratic[i, j], f"·{names[i]}·{names[j]}", spans[i] * spans[j]))
    return terms


def _sum_text(terms: list[Term]) -> str:
    """Write a sum of terms, without those that are only rounding beside the largest."""
    largest = max(abs(value) * span for value, _, span in terms)
    text = ""
    for value, variables, span in terms:
        if abs(value) * span > 1e-13 * largest:
            if text:
                text += " - " if value < 0 else " + "
            elif value < 0:
                text = "-"
            text += f"{abs(value):.7g}{variables}".removeprefix("1·")
    return text or "0"


def boundary(model: Any, classes: Sequence[Any] | None = None) -> Boundary:
    """Find where two classes score the same. A third class may win on some of that surface.

    Parameters
    ----------
    model : a fitted Gaussian, logistic or linear SVM model
    classes : a pair of its labels, which may be left out if it has only two

    Examples
    --------
    >>> from rankone import GaussianClassifier, geometry
    >>> model = GaussianClassifier.from_parameters([[0, 0], [0, 0]], [[1, 1], [4, 4]], covariance="diag")
    >>> geometry.boundary(model).kind
    'circle'
    """
    model = bare(model)
    labels = model.classes_.tolist()
    pair = labels if classes is None else list(classes)
    if len(pair) != 2 or pair[0] == pair[1] or any(label not in labels for label in pair):
        raise ValueError(f"classes must be two different labels from {labels}; got {classes!r}.")
    first, second = map(labels.index, pair)
    is_plane = model.n_features_in_ <= 2 and not hasattr(model, "feature_names_in_")
    names = ["x", "y"][: model.n_features_in_] if is_plane else inputs.feature_names(model)
    return Boundary(pair_form(model, first, second), (labels[first], labels[second]), names)
