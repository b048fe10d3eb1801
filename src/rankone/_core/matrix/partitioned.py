"""The matrix products for partitioned rows. Each partition is a dense matrix, and sums are passes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from rankone._core.matrix.base import Matrix
from rankone._core.matrix.dense import DenseMatrix
from rankone._core.matrix.lazy import THE_PART, Lazy, RowValues, on_part, over_rows
from rankone._core.matrix.partitions import Part, Partitions
from rankone._core.types import Array

# The most cells that `rows` brings to this process.
MOST_FETCHED = 50_000_000


class PartitionedMatrix(Lazy, Matrix):
    """A design matrix in partitions. Whatever has an entry for each row, in or out, is `RowValues`."""

    is_sparse = False
    parts: Partitions

    def __init__(self, parts: Partitions, width: int, make: Callable[..., Matrix], *args: Any) -> None:
        super().__init__(parts, make, *args)
        self.n_rows, self.width = parts.n_rows, width
        self.pass_cost, self.gram_cost = float(self.n_rows * width), float(self.n_rows * width**2)

    @classmethod
    def of(cls, parts: Partitions, n_columns: int, *, ones: bool, centre: Array | None) -> PartitionedMatrix:
        return cls(parts, n_columns + ones, _of_part, THE_PART, ones, centre)

    def rows(self, index: slice | Array) -> Array:
        wanted = np.arange(*index.indices(self.n_rows)) if isinstance(index, slice) else index
        if len(wanted) * self.width > MOST_FETCHED:
            raise ValueError(f"This step would gather {len(wanted):,} rows of partitioned data in one process.")
        return on_part(DenseMatrix.rows, (self, slice(None)), self.parts.fetch(wanted))

    def slab(self, index: slice | Array) -> Array:
        return self.rows(index)

    def take(self, index: Array) -> Any:
        """The matrix of some rows. Those given by number come here; those that a partition chooses stay there."""
        if not isinstance(index, RowValues):
            return DenseMatrix(self.rows(index))
        return PartitionedMatrix(self.parts, self.width, DenseMatrix.take, self, index)

    def columns(self, index: Array) -> PartitionedMatrix:
        return PartitionedMatrix(self.parts, len(index), DenseMatrix.columns, self, index)

    def combined(self, weights: Array, *, ones: bool) -> PartitionedMatrix:
        return PartitionedMatrix(self.parts, len(weights) + ones, _combined, self, weights, ones)

    def ones(self) -> Array:
        return RowValues(self.parts, DenseMatrix.ones, self)

    def dot(self, weights: Array) -> Array:
        return RowValues(self.parts, DenseMatrix.dot, self, weights)

    def rmatvec(self, responses: Array) -> Array:
        return _product(self, "rmatvec", responses)

    def fused_product(self, weights: Array, respond: Callable[[slice, Array], Array]) -> Array:
        raise TypeError("A fused product responds block by block, so it runs inside a task: see `over_rows`.")

    def gram(self, row_weights: Array) -> Array:
        return _product(self, "gram", row_weights)

    def column_squares(self, row_weights: Array) -> Array:
        return _product(self, "column_squares", row_weights)

    def column_peaks(self) -> Array:
        return _peaks(self)


def _of_part(part: Part, ones: bool, centre: Array | None) -> Matrix:
    return DenseMatrix(part.X, ones=ones, centre=centre, is_brief=True)


def _combined(matrix: Matrix, weights: Array, ones: bool) -> Matrix:
    return matrix.combined(weights, ones=ones)


@over_rows()
def _product(matrix: Matrix, name: str, values: Array) -> Array:
    return getattr(matrix, name)(values)


@over_rows(np.maximum)
def _peaks(matrix: Matrix) -> Array:
    return matrix.column_peaks()
