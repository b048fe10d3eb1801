"""What every kernel can do, and how kernels combine."""

from __future__ import annotations

import numbers
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array

from rankone._core.inputs import canonical, require_number
from rankone._core.matrix.threads import blocks
from rankone._core.state import Stateful
from rankone._core.types import EPS, Array, Stored

# Gives the Gram block of any rows against a fixed set of columns, as a new array.
Against = Callable[[Array], Array]


class Kernel(Stateful, BaseEstimator, ABC):  # type: ignore[misc]
    """An inner product of rows in some feature space.

    Kernels combine by sums, products and positive multiples. Their parameters nest in a search, as `kernel__gamma`.

    Examples
    --------
    >>> from rankone.kernels import RBF, Linear
    >>> kernel = 2 * RBF(0.5) + Linear()
    >>> kernel([[1, 2]]), kernel.is_positive_semidefinite([[0, 0], [1, 2]])
    (array([[7.]]), True)
    """

    def __call__(self, X: ArrayLike, Z: ArrayLike | None = None) -> Array:
        """Give the Gram matrix of the rows of X against those of Z, which is X by default."""
        rows = _checked_rows(X)
        columns = rows if Z is None else _checked_rows(Z)
        if rows.shape[1] != columns.shape[1]:
            raise ValueError(f"X has {rows.shape[1]} columns, but Z has {columns.shape[1]}.")
        return self.against(columns)(rows)

    def feature_map(self, X: ArrayLike) -> Array:
        """Give features whose inner products are this kernel. Raises ValueError if no finite map is known."""
        rows = check_array(X, dtype=np.float64)
        if self.map_size(rows) is None:
            raise ValueError(f"{self!r} has no finite feature map.")
        return self.mapped(rows)

    def cost(self, X: ArrayLike) -> dict[str, tuple[int, int] | None]:
        """Count the (multiplications, additions) for one pair of such rows, "direct" and through the "feature_map".

        A call to `exp` or to a function of yours counts as one multiplication.
        """
        rows = check_array(X, dtype=np.float64)
        size = self.map_size(rows)
        mapped = None if size is None else (2 * self.map_cost(rows) + size, size - 1)
        return {"direct": self.direct_cost(rows), "feature_map": mapped}

    def is_positive_semidefinite(self, X: ArrayLike) -> bool:
        """Say whether the Gram matrix of these rows is symmetric with no negative eigenvalue, up to rounding."""
        return is_gram_matrix(self(X))

    def __add__(self, other: Kernel) -> Kernel:
        return Sum(self, other) if isinstance(other, Kernel) else NotImplemented

    def __mul__(self, other: Kernel | float) -> Kernel:
        if isinstance(other, Kernel):
            return Product(self, other)
        if not isinstance(other, numbers.Real):
            return NotImplemented
        require_number("A kernel's multiplier", other, minimum=0, inclusive=False)
        return Scaled(self, float(other))

    __rmul__ = __mul__

    @abstractmethod
    def against(self, columns: Array) -> Against:
        """Do the work that depends only on the columns.

        :meta private:
        """

    @abstractmethod
    def direct_cost(self, rows: Array) -> tuple[int, int]:
        """Count the multiplications and additions for one pair of such rows.

        :meta private:
        """

    def among(self, rows: Array) -> tuple[Array, Callable[[Array], Against]]:
        """Give points that stand for these rows, and the kernel among them, with each row's own work done once.

        :meta private:
        """

        def against(columns: Array) -> Against:
            block = self.against(columns)

            def checked(rows_given: Array) -> Array:
                values = block(rows_given)
                if not np.isfinite(values).all():
                    raise ValueError("The kernel overflows. Scale the columns, or lower gamma or the degree.")
                return values

            return checked

        return rows, against

    def gram_diagonal(self, rows: Stored) -> Array:
        """Give the kernel of each row with itself.

        :meta private:
        """
        parts = (rows[block] for block in blocks(rows.shape[0], 100))
        return np.concatenate([self.against(part)(part).diagonal() for part in parts])

    def is_surely_a_kernel(self) -> bool:
        """Say whether it is positive semi-definite by construction.

        :meta private:
        """
        return True

    def map_size(self, rows: Array) -> int | None:
        """Count the features of its map, or give None if no finite map is known.

        :meta private:
        """
        return None

    def mapped(self, rows: Array) -> Array:
        """Map rows that are already checked to their features.

        :meta private:
        """
        raise ValueError(f"{self!r} has no finite feature map.")

    def map_cost(self, rows: Array) -> int:
        """Count the multiplications that map one row.

        :meta private:
        """
        return self.map_size(rows) or 0


def _checked_rows(X: ArrayLike) -> Stored:
    rows = check_array(X, dtype=np.float64, accept_sparse="csr")
    return rows if isinstance(rows, np.ndarray) else canonical(rows)


def is_gram_matrix(gram: Array) -> bool:
    """Say whether a matrix is symmetric with no negative eigenvalue, up to rounding."""
    # Loose enough for a matrix that was computed in float32.
    slack = 1e-6 * np.abs(gram).max() + 8 * EPS * abs(np.trace(gram))
    if not np.abs(gram - gram.T).max() <= slack:
        return False
    try:
        np.linalg.cholesky(gram + (np.sqrt(len(gram)) * slack + 1e-300) * np.eye(len(gram)))
    except np.linalg.LinAlgError:
        return False
    return True


class _Pair(Kernel):
    """A kernel that is made of two others."""

    def __init__(self, left: Kernel, right: Kernel) -> None:
        self.left = left
        self.right = right

    def is_surely_a_kernel(self) -> bool:
        return self.left.is_surely_a_kernel() and self.right.is_surely_a_kernel()

    def _sizes(self, rows: Array) -> tuple[int, int] | None:
        left, right = self.left.map_size(rows), self.right.map_size(rows)
        return None if left is None or right is None else (left, right)

    def _both_costs(self, rows: Array) -> tuple[int, int]:
        left_multiplications, left_additions = self.left.direct_cost(rows)
        right_multiplications, right_additions = self.right.direct_cost(rows)
        return left_multiplications + right_multiplications, left_additions + right_additions


class Sum(_Pair):
    """`left + right`: their features side by side."""

    def against(self, columns: Array) -> Against:
        left, right = self.left.against(columns), self.right.against(columns)
        return lambda rows: left(rows) + right(rows)

    def direct_cost(self, rows: Array) -> tuple[int, int]:
        multiplications, additions = self._both_costs(rows)
        return multiplications, additions + 1

    def map_size(self, rows: Array) -> int | None:
        sizes = self._sizes(rows)
        return sum(sizes) if sizes else None

    def mapped(self, rows: Array) -> Array:
        return np.hstack([self.left.mapped(rows), self.right.mapped(rows)])

    def map_cost(self, rows: Array) -> int:
        return self.left.map_cost(rows) + self.right.map_cost(rows)


class Product(_Pair):
    """`left * right`: every product of one feature from each."""

    def against(self, columns: Array) -> Against:
        left, right = self.left.against(columns), self.right.against(columns)
        return lambda rows: left(rows) * right(rows)

    def direct_cost(self, rows: Array) -> tuple[int, int]:
        multiplications, additions = self._both_costs(rows)
        return multiplications + 1, additions

    def map_size(self, rows: Array) -> int | None:
        sizes = self._sizes(rows)
        return sizes[0] * sizes[1] if sizes else None

    def mapped(self, rows: Array) -> Array:
        return (self.left.mapped(rows)[:, :, None] * self.right.mapped(rows)[:, None, :]).reshape(len(rows), -1)

    def map_cost(self, rows: Array) -> int:
        return self.left.map_cost(rows) + self.right.map_cost(rows) + super().map_cost(rows)


class Scaled(Kernel):
    """`factor * kernel`, for a factor above zero."""

    def __init__(self, kernel: Kernel, factor: float) -> None:
        self.kernel = kernel
        self.factor = factor

    def against(self, columns: Array) -> Against:
        require_number("factor", self.factor, minimum=0, inclusive=False)
        inner = self.kernel.against(columns)
        return lambda rows: self.factor * inner(rows)

    def direct_cost(self, rows: Array) -> tuple[int, int]:
        multiplications, additions = self.kernel.direct_cost(rows)
        return multiplications + 1, additions

    def is_surely_a_kernel(self) -> bool:
        return self.kernel.is_surely_a_kernel()

    def map_size(self, rows: Array) -> int | None:
        return self.kernel.map_size(rows)

    def mapped(self, rows: Array) -> Array:
        require_number("factor", self.factor, minimum=0, inclusive=False)
        return np.sqrt(self.factor) * self.kernel.mapped(rows)

    def map_cost(self, rows: Array) -> int:
        return self.kernel.map_cost(rows) + super().map_cost(rows)
