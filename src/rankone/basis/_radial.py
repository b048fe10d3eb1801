"""Gaussian bumps around centres."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted

from rankone._core import inputs
from rankone._core.state import Fields, State, Stateful
from rankone._core.types import Array

# Centres are placed from at most this many distinct rows.
SAMPLE_ROWS = 5000


class Radial(TransformerMixin, Stateful, BaseEstimator):  # type: ignore[misc]
    """A bump, `exp(-||x - center||^2 / (2 spread^2))`, for each centre. Distances are in the columns' own units.

    Parameters
    ----------
    centers : int or array of shape (n_centers, n_features), default=10
        The centres, or how many to place by k-means on the distinct rows; there are never more than
        those. For one column, a flat list will do.
    spread : float, optional
        By default, the median distance from a centre to its nearest neighbour.

    Attributes
    ----------
    centers_ : ndarray of shape (n_centers, n_features)
    spread_ : float

    Examples
    --------
    >>> from rankone.basis import Radial
    >>> Radial([[0], [1]], spread=1).fit_transform([[0]]).round(2)
    array([[1.  , 0.61]])
    """

    def __init__(self, centers: int | ArrayLike = 10, spread: float | None = None) -> None:
        self.centers = centers
        self.spread = spread

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        rows = inputs.unlabelled_data(self, X)
        if np.ndim(self.centers) == 0:
            self.centers_ = _place_centers(rows, inputs.require_count("centers", self.centers, minimum=1))
        else:
            given = check_array(self.centers, ensure_2d=False, dtype=np.float64, copy=True, input_name="centers")
            self.centers_ = given.reshape(len(given), -1)
            if self.centers_.shape[1] != rows.shape[1]:
                raise ValueError(f"centers has shape {given.shape}, but X has {rows.shape[1]} columns.")
        if self.spread is not None:
            inputs.require_number("spread", self.spread, minimum=0, inclusive=False)
        self.spread_ = float(self.spread or _spacing(self.centers_, rows))
        return self

    def transform(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        return self.expand(inputs.new_data(self, X))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        inputs.feature_names(self, input_features)
        return np.array([f"radial{k}" for k in range(len(self.centers_))], dtype=object)

    def expand(self, rows: Array) -> Array:
        """Transform rows that are already checked.

        :meta private:
        """
        return np.exp(-0.5 * (cdist(rows, self.centers_) / self.spread_) ** 2)

    def _fitted_state(self) -> State:
        return {"centres": self.centers_, "spread": self.spread_}

    def _restore(self, fitted: Fields) -> None:
        self.centers_ = fitted.array("centres", "centres", self.n_features_in_)
        self.spread_ = fitted.take("spread", float)


def _place_centers(rows: Array, count: int) -> Array:
    """Place centres by k-means from a farthest-first start, so the rows' order and repeats do not matter."""
    points = np.unique(rows, axis=0).astype(np.float64)
    if len(points) <= count:
        return points
    points = points[:: max(1, len(points) // max(SAMPLE_ROWS, count))]
    chosen = [int(cdist(points, points.mean(axis=0, keepdims=True)).argmin())]
    nearest = np.full(len(points), np.inf)
    while len(chosen) < count:
        nearest = np.minimum(nearest, cdist(points, points[chosen[-1:]])[:, 0])
        chosen.append(int(nearest.argmax()))
    centers = points[chosen]
    for _ in range(25):
        owners = cdist(points, centers).argmin(axis=1)
        before = centers.copy()
        for owner in np.unique(owners):
            centers[owner] = points[owners == owner].mean(axis=0)
        if np.array_equal(centers, before):
            break
    return np.unique(centers, axis=0)


def _spacing(centers: Array, rows: Array) -> float:
    """Give the median distance between neighbouring centres, or for one centre, the rows' typical distance from it."""
    centers = np.unique(centers, axis=0)
    if len(centers) == 1:
        return float(np.sqrt((cdist(rows, centers) ** 2).mean())) or 1.0
    return float(np.median(np.partition(cdist(centers, centers), 1, axis=1)[:, 1]))
