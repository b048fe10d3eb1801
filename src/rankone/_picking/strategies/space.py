"""The pool's rows in the space where the model is linear."""

import copy
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import qr
from scipy.sparse import issparse

from rankone._core.matrix.base import Matrix
from rankone._core.matrix.dense import DenseMatrix, typical_row
from rankone._core.matrix.sparse import SparseMatrix, sparse_centre
from rankone._core.matrix.threads import parallel_map
from rankone._core.matrix.whitener import MAX_ORDER, factor_of, whiten_gram
from rankone._core.types import Array, Stored
from rankone._models.regression.spectrum import Spectrum
from rankone._picking.strategies.sketch import EXACT_ORDER, sketch

# Where the model has no penalty, this much of an average row keeps the information matrix invertible.
VAGUE = 1e-12
STEP_ROWS = 5000


class Space:
    """Features φ, with the intercept last, and the `ridge` that the model adds to their information."""

    centre: Array | None

    def __init__(self, features: Stored, *, fit_intercept: bool, ridge: float) -> None:
        self.fit_intercept = fit_intercept
        self.ridge = ridge
        make_matrix = _sparse_matrix if issparse(features) else _dense_matrix
        self.matrix = make_matrix(features, fit_intercept)

    @classmethod
    def summarising(cls, matrix: Matrix, sample: Array, centre: Array, *, fit_intercept: bool, ridge: float) -> Self:
        """Make a space that knows a partitioned pool, and holds none of it until `with_rows`."""
        space = cls.__new__(cls)
        space.fit_intercept = fit_intercept
        space.ridge = ridge
        space.matrix = matrix
        space.centre = centre if fit_intercept else None
        # Fill these cached properties now, while the whole pool is at hand.
        vars(space).update(factors=space.factors, typical_step=space.with_rows(sample).typical_step)
        return space.with_rows(sample[:1])

    def with_rows(self, features: Array) -> Self:
        """Make a space that holds other rows, measured against the same pool."""
        space = copy.copy(self)
        space.matrix = DenseMatrix(features, ones=self.fit_intercept, centre=self.centre)
        return space

    @cached_property
    def second_moment(self) -> Array:
        """The mean of φφᵀ."""
        return self.matrix.gram(self.matrix.ones()) / self.matrix.n_rows

    @property
    def whitening(self) -> Array:
        """P, with as many rows as the pool has rank, such that Pφ has the identity as its second moment."""
        return self.factors[0]

    @property
    def goal(self) -> Array:
        """L such that LᵀL is the second moment."""
        return self.factors[1]

    @cached_property
    def factors(self) -> tuple[Array, Array]:
        """`whitening` and `goal`, which are worked out together."""
        whitener = whiten_gram(self.second_moment.copy())
        if whitener is not None and whitener.error < 1e-9:
            return whitener.matrix, whitener.matrix @ self.second_moment
        upper = factor_of(self.matrix)
        spectrum = Spectrum(np.pad(upper, ((0, 0), (0, 1))), 0, unit_columns=True)
        if not len(spectrum.values):
            raise ValueError("Every feature is zero on every row, so no row tells the model anything.")
        spreads = spectrum.values[:, None] / np.sqrt(self.matrix.n_rows)
        return spectrum.right / spectrum.units / spreads, spectrum.right * spectrum.units * spreads

    def squared_lengths(self, transform: Array) -> Array:
        """Give ‖transform · φ‖² for every row."""

        def visit(block: slice) -> Array:
            images = self.matrix.slab(block) @ transform.T
            return np.vecdot(images, images)

        return np.concatenate(parallel_map(visit, self.matrix.blocks))

    def outlier_scores(self, rows: slice | Array) -> Array:
        """Give the squared distance of rows from the pool's mean, in standard deviations. It averages 1."""
        moment = self.second_moment
        width = self._n_features
        mean = moment[-1, :width] if self.fit_intercept else np.zeros(width)
        variances = moment.diagonal()[:width] - mean**2
        varies = variances > 1e-12 * moment.diagonal()[:width]
        # A rare indicator has a tiny variance, but one row with it is no outlier.
        scales = np.maximum(variances, self.typical_step**2 / 4)
        weights = np.divide(1.0, scales, out=np.zeros(width), where=varies)
        return (self.matrix.rows(rows)[:, :width] - mean) ** 2 @ weights / max(variances @ weights, 1e-300)

    @cached_property
    def typical_step(self) -> Array:
        """For each feature, the mean size of the values that differ from its centre."""
        sample = np.abs(self.matrix.rows(slice(None, None, self.matrix.n_rows // STEP_ROWS + 1)))
        steps = sample.sum(axis=0) / np.maximum(np.count_nonzero(sample, axis=0), 1)
        return steps[: self._n_features]

    @property
    def _n_features(self) -> int:
        """The number of features, without the intercept."""
        return self.matrix.width - 1 if self.fit_intercept else self.matrix.width


def _dense_matrix(features: Array, fit_intercept: bool) -> Matrix:
    n_rows, width = features.shape
    if min(n_rows, width) > MAX_ORDER:
        raise ValueError(f"The pool has {n_rows:,} rows and {width:,} features; one must be at most {MAX_ORDER:,}.")
    centre = typical_row(features) if fit_intercept else None
    if width > n_rows:
        # Rotating into the rows' span changes neither the variances nor the ridge.
        features = qr((features if centre is None else features - centre).T, mode="raw")[1].T
        centre = None
    return DenseMatrix(features, ones=fit_intercept, centre=centre)


def _sparse_matrix(features: Stored, fit_intercept: bool) -> Matrix:
    # The same centre as a dense pool's, from which outlier scores are measured.
    centre = sparse_centre(features, harmless=0.0) if fit_intercept else None
    matrix = SparseMatrix(features, centre=centre)
    used = np.unique(features.indices)
    matrix = matrix.columns(used if len(used) else np.array([0]))
    if matrix.width > min(matrix.n_rows, EXACT_ORDER):
        return _dense_matrix(sketch(matrix), fit_intercept)
    return SparseMatrix(matrix.slab(slice(None)), ones=fit_intercept)
