"""The products through which every solver reaches the data.

The matrix is A = [X − centre, 1]: `width` columns, the last of them the intercept's if there is
one. Weights are (outputs, width) and scores are (outputs, rows), so that a sum over classes runs
along contiguous rows.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from rankone._core.types import Array, Stored

# Cells in a block: it stays in cache between two products, yet outweighs Python's overhead.
BLOCK_CELLS = 200_000
# Subtracting the centre after a product loses a digit for each factor of 10 in centre/spread.
HARMLESS_OFFSET = 100.0


class Matrix(ABC):
    """A design matrix, as an operator.

    `blocks` are small enough for `rows`. The two costs are in multiplications at the speed of BLAS.
    """

    n_rows: int
    width: int
    blocks: list[slice]
    is_sparse: bool
    pass_cost: float
    gram_cost: float
    # Where the rows are, if they are not in this process.
    parts: Any = None

    def ones(self) -> Array:
        """A weight of 1 for every row."""
        return np.ones(self.n_rows)

    def combined(self, weights: Array, *, ones: bool) -> "Matrix":
        """The matrix whose columns are the scores of these weights."""
        from rankone._core.matrix.dense import DenseMatrix

        scores = self.dot(weights).T if len(weights) else np.empty((self.n_rows, 0))
        return DenseMatrix(np.ascontiguousarray(scores), ones=ones)

    @abstractmethod
    def rows(self, index: slice | Array) -> Array:
        """Some rows of A, as a float64 array. They may be a view: do not write to them."""

    @abstractmethod
    def slab(self, index: slice | Array) -> Stored:
        """Some rows of A in the matrix's own storage, dense or CSR."""

    def careful(self) -> Self:
        """The same matrix, with sums over its rows that gather no more rounding than a bound on scores allows for.

        That makes sparse ones about three times as slow, which a fit does not need.
        """
        return self

    @abstractmethod
    def take(self, index: Array) -> Self:
        """The matrix of some rows, with the same centre."""

    @abstractmethod
    def columns(self, index: Array) -> Self:
        """The matrix of some distinct columns, in the order given."""

    @abstractmethod
    def dot(self, weights: Array) -> Array:
        """The scores `weights · Aᵀ`."""

    @abstractmethod
    def rmatvec(self, responses: Array) -> Array:
        """The transposed product `responses · A`."""

    @abstractmethod
    def fused_product(self, weights: Array, respond: Callable[[slice, Array], Array]) -> Array:
        """The product `Σ respond(block, scores of the block) · A[block]`, reading each block from memory once."""

    @abstractmethod
    def gram(self, row_weights: Array) -> Array:
        """The Gram matrix `Aᵀ · diag(row_weights) · A`, for weights that are not negative."""

    @abstractmethod
    def column_squares(self, row_weights: Array) -> Array:
        """The diagonal of `gram`."""

    @abstractmethod
    def column_peaks(self) -> Array:
        """The largest magnitude in each column."""
