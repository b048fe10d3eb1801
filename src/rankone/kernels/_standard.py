"""The usual kernels."""

import itertools
import math
from collections import Counter
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils.validation import check_array

from rankone._core.inputs import require_count, require_number
from rankone._core.matrix.design import centre_of, centred
from rankone._core.types import Array, Stored
from rankone.kernels._base import Against, Kernel
from rankone.kernels._columnwise import LARGEST_EXPONENT, Coordinates, pair_sums
from rankone.kernels._gaussian import gaussian_in_place
from rankone.kernels._products import distances, products_against, stored_like

# A block with fewer cells than this is not worth loading the compiled exponential for.
_COMPILED_CELLS = 20_000
# ‖x‖² + ‖z‖² − 2x·z is off by rounding times the lengths. Rows longer than this are subtracted directly.
_LONGEST = 1e4
# exp(−230) stands for anything smaller, whose products would be subnormal, and slow.
_VANISHING = 230.0
_FURTHEST = LARGEST_EXPONENT + _VANISHING


class Linear(Kernel):
    """The inner product of the rows themselves, `x . z`.

    Examples
    --------
    >>> from rankone.kernels import Linear
    >>> Linear()([[1, 2]], [[3, 4]])
    array([[11.]])
    """

    def against(self, columns: Array) -> Against:
        return products_against(columns)

    def direct_cost(self, rows: Array) -> tuple[int, int]:
        return rows.shape[1], rows.shape[1] - 1

    def map_size(self, rows: Array) -> int:
        return int(rows.shape[1])

    def mapped(self, rows: Array) -> Array:
        return rows

    def map_cost(self, rows: Array) -> int:
        return 0


class Polynomial(Kernel):
    """The polynomial kernel, `(gamma * x . z + coef0) ** degree`.

    Parameters
    ----------
    degree : int, default=3
    gamma : float, default=1.0
    coef0 : float, default=0.0
        Above 0, the features include the lower degrees. Below 0, this may be no kernel.

    Examples
    --------
    >>> from rankone.kernels import Polynomial
    >>> Polynomial(2)([[2, 3]])
    array([[169.]])
    >>> Polynomial(2).feature_map([[2, 3]]).round(2)
    array([[4.  , 8.49, 9.  ]])
    """

    def __init__(self, degree: int = 3, gamma: float = 1.0, coef0: float = 0.0) -> None:
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0

    def _check(self) -> None:
        require_count("degree", self.degree, minimum=1)
        require_number("gamma", self.gamma, minimum=0, inclusive=False)
        require_number("coef0", self.coef0, minimum=-np.inf, inclusive=False)

    def against(self, columns: Array) -> Against:
        self._check()
        products = products_against(columns)

        def block(rows: Array) -> Array:
            base = self.gamma * products(rows) + self.coef0
            power = base.copy()
            for _ in range(self.degree - 1):
                power *= base
            return power

        return block

    def direct_cost(self, rows: Array) -> tuple[int, int]:
        # The inner product, and then the power.
        multiplications = rows.shape[1] + self.degree - 1
        additions = rows.shape[1] - 1
        if self.gamma != 1:
            multiplications += 1
        if self.coef0 != 0:
            additions += 1
        return multiplications, additions

    def is_surely_a_kernel(self) -> bool:
        return self.coef0 >= 0

    def map_size(self, rows: Array) -> int | None:
        self._check()
        if self.coef0 < 0:
            return None
        return math.comb(self._n_variables(rows.shape[1]) + self.degree - 1, self.degree)

    def _n_variables(self, width: int) -> int:
        """Count what a feature may multiply: the columns, and a constant if `coef0` is above 0."""
        return width + 1 if self.coef0 > 0 else width

    def _terms(self, width: int) -> list[tuple[tuple[int, ...], float]]:
        """List the columns that each feature multiplies, and its constant factor."""
        terms = []
        for term in itertools.combinations_with_replacement(range(self._n_variables(width)), self.degree):
            orders = math.factorial(self.degree) // math.prod(map(math.factorial, Counter(term).values()))
            columns = tuple(column for column in term if column < width)
            factor = math.sqrt(orders * self.gamma ** len(columns) * self.coef0 ** (self.degree - len(columns)))
            terms.append((columns, factor))
        return terms

    def mapped(self, rows: Array) -> Array:
        return np.column_stack([factor * rows[:, term].prod(axis=1) for term, factor in self._terms(rows.shape[1])])

    def map_cost(self, rows: Array) -> int:
        size = self.map_size(rows) or 0
        if size > 100_000:
            return size * self.degree
        # A factor of 1 saves one multiplication.
        return sum(len(term) - 1 if factor == 1 else len(term) for term, factor in self._terms(rows.shape[1]) if term)


class RBF(Kernel):
    """The Gaussian kernel, `exp(-gamma * ||x - z||^2)`.

    Parameters
    ----------
    gamma : float, default=1.0
        The larger it is, the nearer two rows must be to count as alike.

    Examples
    --------
    >>> from rankone.kernels import RBF
    >>> RBF(0.5)([[0, 0]], [[0, 0], [1, 1]]).round(3)
    array([[1.   , 0.368]])
    """

    def __init__(self, gamma: float = 1.0) -> None:
        self.gamma = gamma

    def against(self, columns: Stored) -> Against:
        centre = centre_of(columns)
        scaled, halves = self._scale(columns, centre)
        products = products_against(scaled)
        has_far_columns = halves.max() > _LONGEST

        def block(rows: Stored) -> Array:
            rows = stored_like(columns, rows)
            scaled, row_halves = self._scale(rows, centre)
            values = _gaussian_block(products(scaled), row_halves, halves)
            if has_far_columns:
                far = row_halves > _LONGEST / 2
                if far.any():
                    values[far] = np.exp(-self.gamma * distances(rows[far], columns, squared=True))
            return values

        return block

    def among(self, rows: Stored) -> tuple[Array, Callable[[Array], Against]]:
        if sparse.issparse(rows):
            return rows, self.against
        # A constant column adds to no distance.
        varies = (rows != rows[:1]).any(axis=0)
        varying = rows if varies.all() else rows.compress(varies, axis=1)
        points = np.column_stack(self._scale(varying, centre_of(varying)))
        if points[:, -1].max() > _LONGEST:
            return rows, self.against

        # A point is a scaled row, followed by half its squared length.
        def against(columns: Array) -> Against:
            return lambda scaled: _gaussian_block(scaled[:, :-1] @ columns[:, :-1].T, scaled[:, -1], columns[:, -1])

        return points, against

    def _scale(self, rows: Stored, centre: Array) -> tuple[Stored, Array]:
        """Give scaled rows, and half their squared lengths. They are centred, so an offset costs no digits."""
        require_number("gamma", self.gamma, minimum=0, inclusive=False)
        if sparse.issparse(rows):
            scaled = centred(rows, centre) * np.sqrt(2.0 * self.gamma)
            return scaled, scaled.power(2).sum(axis=1) / 2
        scaled = rows - centre
        scaled *= np.sqrt(2.0 * self.gamma)
        return scaled, np.vecdot(scaled, scaled) / 2

    def direct_cost(self, rows: Array) -> tuple[int, int]:
        return rows.shape[1] + 2, 2 * rows.shape[1] - 1


def _gaussian_block(products: Array, row_halves: Array, column_halves: Array) -> Array:
    """Turn x·z into exp(x·z − ‖x‖²/2 − ‖z‖²/2). This may overwrite `products`."""
    if products.size < _COMPILED_CELLS:
        return np.exp(np.minimum(products - row_halves[:, None] - column_halves, 0.0))
    gaussian_in_place(products, row_halves.copy(), column_halves.copy())
    return products


class Laplace(Kernel):
    """`exp(-gamma * sum(|x - z|))`. It is rougher than `RBF`, and follows steps and corners better.

    Parameters
    ----------
    gamma : float, default=1.0
        The larger it is, the nearer two rows must be to count as alike.

    Examples
    --------
    >>> from rankone.kernels import Laplace
    >>> Laplace(0.5)([[0, 0]], [[0, 0], [1, 1]]).round(3)
    array([[1.   , 0.368]])
    """

    def __init__(self, gamma: float = 1.0) -> None:
        self.gamma = gamma

    def against(self, columns: Stored) -> Against:
        require_number("gamma", self.gamma, minimum=0, inclusive=False)
        return lambda rows: np.exp(-np.minimum(self.gamma * distances(rows, columns, squared=False), _VANISHING))

    def direct_cost(self, rows: Array) -> tuple[int, int]:
        return 2, 2 * rows.shape[1] - 1


class Additive(Kernel):
    """`mean(exp(-gamma * |x - z|))` over the columns: a curve in each column, and no interactions.

    Parameters
    ----------
    gamma : float, default=1.0
        The larger it is, the nearer two rows must be to count as alike.

    Examples
    --------
    >>> from rankone.kernels import Additive
    >>> Additive()([[0, 0]], [[0, 0], [0, 50]]).round(3)
    array([[1. , 0.5]])
    """

    def __init__(self, gamma: float = 1.0) -> None:
        self.gamma = gamma

    def against(self, columns: Stored) -> Against:
        require_number("gamma", self.gamma, minimum=0, inclusive=False)
        dense = columns.toarray() if sparse.issparse(columns) else columns
        centre = centre_of(dense)
        others = self.gamma * (dense - centre)
        # Rows are compared in the compiled loop where its exponentials cannot overflow.
        is_tame = np.abs(others).max(axis=0) < LARGEST_EXPONENT
        tame = Coordinates.of(others[:, is_tame], 1.0)
        shares = np.full(is_tame.sum(), 1 / len(centre))

        def block(rows: Stored) -> Array:
            scaled = self.gamma * (stored_like(dense, rows) - centre)
            near = Coordinates.of(scaled[:, is_tame].clip(-_FURTHEST, _FURTHEST), 1.0)
            values = pair_sums(near, tame, 0 * shares, shares)[1]
            for j in np.flatnonzero(~is_tame):
                values += np.exp(-np.minimum(np.abs(scaled[:, [j]] - others[:, j]), _VANISHING)) / len(centre)
            return values

        return block

    def direct_cost(self, rows: Array) -> tuple[int, int]:
        return 2 * rows.shape[1] + 1, 2 * rows.shape[1] - 1


class Delta(Kernel):
    """1 if the rows are equal, and otherwise 0. It separates any labelling, and learns nothing.

    Examples
    --------
    >>> from rankone.kernels import Delta
    >>> Delta()([[1], [2]], [[2]])
    array([[0.],
           [1.]])
    >>> Delta().feature_map([[5], [2], [5]])
    array([[0., 1.],
           [1., 0.],
           [0., 1.]])
    """

    def against(self, columns: Array) -> Against:
        return lambda rows: (distances(rows, columns, squared=False) == 0).astype(np.float64)

    def feature_map(self, X: ArrayLike, inputs: ArrayLike | None = None) -> Array:
        """Give an indicator of each distinct row of `inputs`, in sorted order. By default those are the rows of X.

        The map is finite only on a finite set, so features from two calls match only if both name the same `inputs`.
        """
        features = self(X, np.unique(check_array(X if inputs is None else inputs, dtype=np.float64) + 0.0, axis=0))
        unlisted = np.flatnonzero(~features.any(axis=1))
        if len(unlisted):
            raise ValueError(f"Row {unlisted[0]} of X is not among the inputs.")
        return features

    def direct_cost(self, rows: Array) -> tuple[int, int]:
        return 0, rows.shape[1]


class FeatureMap(Kernel):
    """The inner product of features of your own, `function(x) . function(z)`.

    Parameters
    ----------
    function : maps a matrix of rows to a matrix of their features

    Examples
    --------
    >>> from rankone.kernels import FeatureMap
    >>> FeatureMap(lambda X: X**2)([[1, 2]], [[3, 1]])
    array([[13.]])
    """

    def __init__(self, function: Callable[[Array], Array]) -> None:
        self.function = function

    def against(self, columns: Array) -> Against:
        features = self.mapped(columns)
        return lambda rows: self.mapped(rows) @ features.T

    def direct_cost(self, rows: Array) -> tuple[int, int]:
        return 3 * self.map_size(rows), self.map_size(rows) - 1

    def map_size(self, rows: Array) -> int:
        return int(self.mapped(rows[:1]).shape[1])

    def mapped(self, rows: Array) -> Array:
        features = _as_array(self.function(rows.copy()))
        return _checked(features[:, None] if features.ndim == 1 else features, rows.shape[0], None)


class Function(Kernel):
    """A kernel of your own, `function(X, Z)`.

    Parameters
    ----------
    function : maps two matrices of rows, X and Z, to their Gram matrix
        A fit checks on up to 1,000 rows that it is positive semi-definite.

    Examples
    --------
    >>> from rankone.kernels import Function
    >>> overlap = Function(lambda X, Z: (X[:, None] == Z).sum(axis=2))
    >>> overlap([[1, 2]], [[1, 2], [1, 5]])
    array([[2., 1.]])
    """

    def __init__(self, function: Callable[[Array, Array], Array]) -> None:
        self.function = function

    def against(self, columns: Array) -> Against:
        return lambda rows: _checked(_as_array(self.function(rows, columns)), rows.shape[0], columns.shape[0])

    def direct_cost(self, rows: Array) -> tuple[int, int]:
        return 1, 0

    def is_surely_a_kernel(self) -> bool:
        return False


def _as_array(result: Stored) -> Array:
    return np.array(result.toarray() if sparse.issparse(result) else result, dtype=np.float64)


def _checked(matrix: Array, n_rows: int, n_columns: int | None) -> Array:
    if matrix.ndim != 2 or len(matrix) != n_rows or n_columns not in (None, matrix.shape[1]):
        raise ValueError(
            f"The kernel's function must give the shape ({n_rows}, {n_columns or 'any'}); got {matrix.shape}."
        )
    if not np.isfinite(matrix).all():
        raise ValueError("The kernel's function gave NaN or infinity.")
    return matrix
