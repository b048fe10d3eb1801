"""The usual kernels."""

import itertools
import math
from collections import Counter
from collections.abc import Callable

import numpy as np
from scipy.spatial.distance import cdist

from rankone._inputs import require_count, require_number
from rankone._matrix.dense import typical_row
from rankone._types import Array
from rankone.kernels._base import Against, Kernel
from rankone.kernels._gaussian import gaussian_in_place

# A block with fewer cells than this is not worth loading the compiled exponential for.
_COMPILED_CELLS = 20_000
# ‖x‖² + ‖z‖² − 2x·z is off by rounding times the lengths. Rows longer than this are subtracted directly.
_LONGEST = 1e4


class Linear(Kernel):
    """`x . z`"""

    def _against(self, columns: Array) -> Against:
        return lambda rows: rows @ columns.T

    def _direct_cost(self, rows: Array) -> tuple[int, int]:
        return rows.shape[1], rows.shape[1] - 1

    def _map_size(self, rows: Array) -> int:
        return int(rows.shape[1])

    def _map(self, rows: Array) -> Array:
        return rows

    def _map_cost(self, rows: Array) -> int:
        return 0


class Polynomial(Kernel):
    """`(gamma * x . z + coef0) ** degree`"""

    def __init__(self, degree: int = 3, gamma: float = 1.0, coef0: float = 0.0) -> None:
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0

    def _check(self) -> None:
        require_count("degree", self.degree, minimum=1)
        require_number("gamma", self.gamma, minimum=0, inclusive=False)
        require_number("coef0", self.coef0, minimum=-np.inf, inclusive=False)

    def _against(self, columns: Array) -> Against:
        self._check()

        def block(rows: Array) -> Array:
            base = self.gamma * rows @ columns.T + self.coef0
            power = base.copy()
            for _ in range(self.degree - 1):
                power *= base
            return power

        return block

    def _direct_cost(self, rows: Array) -> tuple[int, int]:
        return rows.shape[1] + (self.gamma != 1) + self.degree - 1, rows.shape[1] - 1 + (self.coef0 != 0)

    def _is_surely_a_kernel(self) -> bool:
        return self.coef0 >= 0

    def _map_size(self, rows: Array) -> int | None:
        self._check()
        return math.comb(rows.shape[1] + (self.coef0 > 0) + self.degree - 1, self.degree) if self.coef0 >= 0 else None

    def _terms(self, width: int) -> list[tuple[tuple[int, ...], float]]:
        """The columns that each feature multiplies, and its constant factor."""
        terms = []
        for term in itertools.combinations_with_replacement(range(width + (self.coef0 > 0)), self.degree):
            orders = math.factorial(self.degree) // math.prod(map(math.factorial, Counter(term).values()))
            columns = tuple(column for column in term if column < width)
            terms.append(
                (columns, math.sqrt(orders * self.gamma ** len(columns) * self.coef0 ** (self.degree - len(columns))))
            )
        return terms

    def _map(self, rows: Array) -> Array:
        return np.column_stack([factor * rows[:, term].prod(axis=1) for term, factor in self._terms(rows.shape[1])])

    def _map_cost(self, rows: Array) -> int:
        width, size = rows.shape[1], self._map_size(rows) or 0
        if size > 100_000:
            return size * self.degree
        return sum(len(term) - (factor == 1) for term, factor in self._terms(width) if term)


class RBF(Kernel):
    """`exp(-gamma * ||x - z||^2)`"""

    def __init__(self, gamma: float = 1.0) -> None:
        self.gamma = gamma

    def _against(self, columns: Array) -> Against:
        centre = typical_row(columns)
        embedded = self._embed(columns, centre)
        far_columns = embedded[:, -1].max() > _LONGEST

        def block(rows: Array) -> Array:
            own = self._embed(rows, centre)
            values = _gaussian_block(own, embedded)
            if far_columns and (far := own[:, -1] > _LONGEST / 2).any():
                values[far] = np.exp(-self.gamma * cdist(rows[far], columns, "sqeuclidean"))
            return values

        return block

    def _among(self, rows: Array) -> tuple[Array, Callable[[Array], Against]]:
        embedded = self._embed(rows, typical_row(rows))
        if embedded[:, -1].max() > _LONGEST:
            return rows, self._against
        return embedded, lambda columns: lambda own: _gaussian_block(own, columns)

    def _embed(self, rows: Array, centre: Array) -> Array:
        """Scaled rows, then half their squared lengths. From the centre, a large offset costs no digits."""
        require_number("gamma", self.gamma, minimum=0, inclusive=False)
        embedded = np.empty((len(rows), rows.shape[1] + 1))
        scaled = np.subtract(rows, centre, out=embedded[:, :-1])
        scaled *= np.sqrt(2.0 * self.gamma)
        embedded[:, -1] = np.vecdot(scaled, scaled) / 2
        return embedded

    def _direct_cost(self, rows: Array) -> tuple[int, int]:
        return rows.shape[1] + 2, 2 * rows.shape[1] - 1


def _gaussian_block(rows: Array, columns: Array) -> Array:
    products = rows[:, :-1] @ columns[:, :-1].T
    if products.size < _COMPILED_CELLS:
        return np.exp(np.minimum(products - rows[:, -1:] - columns[:, -1], 0.0))
    gaussian_in_place(products, rows[:, -1].copy(), columns[:, -1].copy())
    return products


class Delta(Kernel):
    """1 if the rows are equal, and otherwise 0. It separates any labelling, and learns nothing."""

    def _against(self, columns: Array) -> Against:
        return lambda rows: (cdist(rows, columns, "chebyshev") == 0).astype(np.float64)

    def _direct_cost(self, rows: Array) -> tuple[int, int]:
        return 0, rows.shape[1]


class FeatureMap(Kernel):
    """`function(x) . function(z)`, where `function` maps a matrix of rows to a matrix of features."""

    def __init__(self, function: Callable[[Array], Array]) -> None:
        self.function = function

    def _against(self, columns: Array) -> Against:
        features = self._map(columns)
        return lambda rows: self._map(rows) @ features.T

    def _direct_cost(self, rows: Array) -> tuple[int, int]:
        return 3 * self._map_size(rows), self._map_size(rows) - 1

    def _map_size(self, rows: Array) -> int:
        return int(self._map(rows[:1]).shape[1])

    def _map(self, rows: Array) -> Array:
        features = np.asarray(self.function(rows.copy()), dtype=np.float64)
        return _checked(features[:, None] if features.ndim == 1 else features, len(rows), None)


class Function(Kernel):
    """`function(X, Z)`, which returns the Gram matrix of two matrices of rows."""

    def __init__(self, function: Callable[[Array, Array], Array]) -> None:
        self.function = function

    def _against(self, columns: Array) -> Against:
        return lambda rows: _checked(np.array(self.function(rows, columns), dtype=np.float64), len(rows), len(columns))

    def _direct_cost(self, rows: Array) -> tuple[int, int]:
        return 1, 0

    def _is_surely_a_kernel(self) -> bool:
        return False


def _checked(matrix: Array, n_rows: int, n_columns: int | None) -> Array:
    if matrix.ndim != 2 or len(matrix) != n_rows or n_columns not in (None, matrix.shape[1]):
        raise ValueError(
            f"The kernel's function must give the shape ({n_rows}, {n_columns or 'any'}); got {matrix.shape}."
        )
    if not np.isfinite(matrix).all():
        raise ValueError("The kernel's function gave NaN or infinity.")
    return matrix
