"""Least squares on sparse rows, solved through their Gram matrix, as a Gaussian process with the kernel x·z + 1."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from rankone._core.matrix.csr import scatter
from rankone._core.matrix.threads import blas_threads
from rankone._core.types import Array, Stored
from rankone._models.l2_svm.solve import squared_norms
from rankone.kernels._factor import by_blocks, times_lower
from rankone.kernels._products import csr_parts, inner_products, product

BLOCK_ROWS = 64


class RowGram:
    """The inner products among those rows of a pool that have been asked for, each worked out once."""

    def __init__(self, pool: Stored) -> None:
        self._pool = pool
        # The rows so far, by their numbers in the pool and as a few sparse blocks.
        self._numbers = np.empty(0, dtype=np.intp)
        self._blocks: list[Stored] = []
        # Each pool row's place among them, or −1.
        self._places = np.full(pool.shape[0], -1)
        # Their Gram matrix, with room to grow.
        self._gram = np.empty((0, 0))

    def extend(self, numbers: Array) -> tuple[Array, Array]:
        """Add these rows. Return the numbers of all rows so far, and their Gram matrix, which is not to be changed."""
        new = np.unique(numbers[self._places[numbers] < 0])
        if len(new):
            self._add(new)
        total = len(self._numbers)
        return self._numbers, self._gram[:total, :total]

    def _add(self, new: Array) -> None:
        n_old = len(self._numbers)
        total = n_old + len(new)
        self._numbers = np.r_[self._numbers, new]
        self._places[new] = np.arange(n_old, total)
        if total > len(self._gram):
            self._gram = np.pad(self._gram[:n_old, :n_old], (0, total + total // 8 - n_old))
        rows = self._pool[new]
        # Copying all the rows for each new one would take longer than their products do.
        if len(self._blocks) > 1 and self._blocks[-1].shape[0] < BLOCK_ROWS:
            self._blocks[-1] = sparse.vstack([self._blocks[-1], rows], format="csr")
        elif len(self._blocks) < 4:
            self._blocks = [*self._blocks, rows]
        else:
            self._blocks = [self._pool[self._numbers], rows[:0]]
        against = partial(inner_products, columns=rows) if len(new) > 1 else partial(product, weights=rows.toarray().T)
        products = np.vstack([against(block) for block in self._blocks])
        self._gram[:total, n_old:total] = products
        self._gram[n_old:total, :total] = products.T

    def combined(self, factors: Array) -> Array:
        """Add up the rows so far, each times its factor."""
        total = np.zeros((self._pool.shape[1], 1), self._pool.dtype)
        start = 0
        for rows in self._blocks:
            stop = start + rows.shape[0]
            scatter(*csr_parts(rows), factors[start:stop, None].astype(total.dtype), total)
            start = stop
        return total[:, 0]

    def among(self, numbers: Array) -> Array:
        """Give the Gram matrix of the rows with these numbers."""
        gram = self.extend(numbers)[1]
        return gram[self._places[numbers]][:, self._places[numbers]]


@dataclass(frozen=True)
class DualProcess:
    """A Gaussian process that has seen some sparse rows.

    (K + noise)⁻¹ = rootᵀ·root on the `rows`. Variances are in units of the noise's.
    """

    rows: Stored
    root: Array
    noise: float

    @classmethod
    def of(cls, rows: Stored, gram: Array, noise: float, weights: Array) -> Self:
        return cls(rows, inverse_root(gram + 1, noise / weights), noise)

    def solve(self, targets: Array) -> tuple[Array, Array]:
        """Fit targets of the shape (scores, rows).

        Return the weights, which end with the intercepts, and the held-out scores.
        """
        beta = (targets @ self.root.T) @ self.root
        weights = np.column_stack([(self.rows.T @ beta.T).T, beta.sum(axis=1)])
        return weights, targets - beta / np.einsum("ij,ij->j", self.root, self.root)

    def _whitened(self, rows: Stored) -> Array:
        return times_lower(inner_products(rows, self.rows) + 1, self.root)

    def variances(self, rows: Stored) -> Array:
        explained = by_blocks(lambda block: np.square(self._whitened(block)).sum(axis=1), rows, len(self.root) // 8 + 1)
        return (squared_norms(rows) + 1 - explained) / self.noise

    def covariances(self, rows: Stored, n_columns: int) -> tuple[Array, Array]:
        """Give the covariances between the rows and the leading `n_columns` of them, and the rows' variances."""
        whitened = self._whitened(rows)
        covariances = inner_products(rows, rows[:n_columns]) + 1 - whitened @ whitened[:n_columns].T
        return covariances / self.noise, (squared_norms(rows) + 1 - np.vecdot(whitened, whitened)) / self.noise


def inverse_root(gram: Array, noise: Array) -> Array:
    """Find the lower triangular R with RᵀR = (gram + noise)⁻¹. This overwrites `gram`."""
    gram[np.diag_indices(len(gram))] += noise
    if not len(gram):
        return gram
    with blas_threads(when=len(gram) > 700):
        upper = lapack.dpotrf(gram.T if gram.flags.c_contiguous else gram, overwrite_a=True)[0]
        return lapack.dtrtri(upper, overwrite_c=True)[0].T
