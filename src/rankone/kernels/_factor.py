"""Features whose inner products are a kernel's, from a pivoted Cholesky factor of its Gram matrix on some landmarks.

With K = LLᵀ on the landmarks, φ(x) = L⁻¹·k(landmarks, x). A linear model on φ is a function in the landmarks' span,
and the length of its weights is that function's norm. If every training row is a landmark, or lies in their span, the
kernel model's optimum is there too. Otherwise this is Nyström's method.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.linalg import lapack

from rankone._core.matrix import factors
from rankone._core.matrix.threads import blas_threads, blocks, own_threads, parallel_map, shared_blocks
from rankone._core.state import Fields, State
from rankone._core.types import Array, Stored
from rankone.kernels._base import Against, Kernel, is_gram_matrix

# Up to this many rows, every one is a landmark.
EXACT_ROWS = 3000
# A row is in the span of the others if what is left of its variance is rounding: this share of the largest.
ROUNDING = 3e-14
BLOCK_CELLS = 250_000
# A kernel that is not one by construction is checked on this many rows.
CHECKED_ROWS = 1000


@dataclass(frozen=True, eq=False)
class KernelFactor:
    """A map from rows to their features φ, which is applied by calling it.

    `whitening` is L⁻¹. It `is_exact` if the landmarks span every training row.
    """

    kernel: Kernel
    landmarks: Stored
    whitening: Array
    is_exact: bool

    @classmethod
    def of(cls, kernel: Kernel, rows: Stored, *, is_exact: bool, tolerance: float = ROUNDING) -> Self:
        """Factor the kernel on some rows. The landmarks are those of the `rows` that add to the span."""
        with own_threads():
            rows = rows.astype(np.float64, copy=False)
            against = kernel.against(rows)
            gram = by_blocks(against, rows, rows.shape[0])
            if not np.isfinite(gram).all():
                raise ValueError("The kernel overflows. Scale the columns, or lower gamma or the degree.")
            if not (kernel.is_surely_a_kernel() or is_gram_matrix(gram[:CHECKED_ROWS, :CHECKED_ROWS])):
                raise ValueError("The kernel is not symmetric and positive semi-definite on these rows.")
            largest = gram.diagonal().max()
            if not largest > 0:
                return cls(kernel, rows[:1], np.zeros((1, 1)), is_exact)
            with blas_threads(when=len(gram) > 700):
                # The matrix is symmetric, so its transpose is itself in LAPACK's order.
                lower, pivots, rank, _ = lapack.dpstrf(gram.T, tol=tolerance * largest, lower=True, overwrite_a=True)
                whitening = np.tril(factors.invert_lower(np.asfortranarray(lower[:rank, :rank])))
        return cls(kernel, rows[pivots[:rank] - 1], whitening, is_exact)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "against"}

    def __len__(self) -> int:
        return len(self.whitening)

    @cached_property
    def against(self) -> Against:
        return self.kernel.against(self.landmarks)

    def __call__(self, rows: Stored) -> Array:
        return by_blocks(lambda block: times_lower(self.against(block), self.whitening), rows, len(self))

    def values(self, rows: Stored, dual_coef: Array) -> Array:
        """Evaluate the functions Σ dual_coef·k(landmark, ·), as (rows, functions)."""
        return by_blocks(lambda block: self.against(block) @ dual_coef, rows, len(self))

    def unspanned(self, rows: Stored, features: Array) -> Array:
        """Give the part of each row's prior variance that lies outside the landmarks' span."""
        return np.maximum(self.kernel.gram_diagonal(rows.astype(np.float64)) - np.vecdot(features, features), 0.0)

    def with_landmark(self, row: Array, features: Array, unspanned: float) -> Self:
        """Make a factor with one more landmark, whose feature is zero throughout the span so far."""
        whitening = np.pad(self.whitening, (0, 1))
        whitening[-1] = np.r_[-features @ self.whitening, 1.0] / np.sqrt(unspanned)
        return replace(self, landmarks=np.vstack([self.landmarks, row]), whitening=whitening)

    def to_state(self) -> State:
        return self.__getstate__()

    @classmethod
    def restored(cls, state: Fields) -> Self:
        kernel = state.take("kernel", Kernel)
        landmarks = state.take("landmarks")
        count = landmarks.shape[0]
        return cls(kernel, landmarks, state.array("whitening", count, count), state.take("is_exact", bool))


def landmark_rows(fetch: Callable[[Array], Stored], n_rows: int, count: int) -> tuple[Stored, bool]:
    """Draw up to `count` distinct rows, without regard to their labels. Also say if those are all there are.

    `fetch` is given the numbers of some rows.
    """
    if n_rows <= count:
        return fetch(np.arange(n_rows)), True
    rows = fetch(np.random.default_rng(0).choice(n_rows, min(n_rows, 4 * count), replace=False))
    digests = np.ravel(rows @ np.random.default_rng(1).random(rows.shape[1]))
    distinct = np.sort(np.unique(digests, return_index=True)[1])
    return rows[distinct[:count]], False


def by_blocks(task: Callable[[Stored], Array], rows: Stored, width: int) -> Array:
    """Run `task` on a few rows at a time, and stack the results. Each row takes `width` cells of memory."""
    size = max(64, BLOCK_CELLS // width)
    n_rows = rows.shape[0]
    if n_rows <= size:
        return task(rows.astype(np.float64, copy=False))
    stacked = np.empty((n_rows, *task(rows[:1].astype(np.float64)).shape[1:]))

    def fill(block: slice) -> None:
        stacked[block] = task(rows[block].astype(np.float64, copy=False))

    parallel_map(fill, shared_blocks(n_rows, size))
    return stacked


def times_lower(rows: Array, lower: Array) -> Array:
    """Work out `rows · lowerᵀ` for a lower triangular matrix, and skip most of its zeros."""
    products = np.empty_like(rows)
    for block in blocks(len(lower), 128):
        np.matmul(rows[:, : block.stop], lower[block, : block.stop].T, out=products[:, block])
    return products


def lower_product(left: Array, right: Array) -> Array:
    """Multiply two lower triangular matrices, and skip most of their zeros."""
    product = np.zeros_like(left)

    def fill(block: slice) -> None:
        for columns in blocks(block.stop, 256):
            between = slice(columns.start, block.stop)
            product[block, columns] = left[block, between] @ right[between, columns]

    parallel_map(fill, blocks(len(left), 256)[::-1])
    return product
