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
from rankone.kernels._products import ProductIndex, csr_parts, inner_products, product

BLOCK_ROWS = 64
# Where a row's variance is more than so many times its noise, a root that is added to would gather rounding.
STEADY_RATIO = 1e6


class RowGram:
    """The inner products among those rows of a pool that have been asked for, each worked out once."""

    def __init__(self, pool: Stored) -> None:
        self._pool = pool
        # The rows so far, by their numbers in the pool and as a few sparse blocks.
        self._numbers = np.empty(0, dtype=np.intp)
        self._blocks: list[Stored] = []
        # An index for each of the leading blocks, made when it is first needed.
        self._indexes: list[ProductIndex] = []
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
            del self._indexes[len(self._blocks) - 1 :]
        elif len(self._blocks) < 4:
            self._blocks = [*self._blocks, rows]
        else:
            self._blocks = [self._pool[self._numbers], rows[:0]]
            self._indexes = []
        if len(new) > 1:
            against = ProductIndex(rows).products
        else:
            against = partial(product, weights=rows.astype(np.float64).toarray().T, dtype=np.float64)
        products = np.vstack([against(block) for block in self._blocks])
        self._gram[:total, n_old:total] = products
        self._gram[n_old:total, :total] = products.T

    def combined(self, numbers: Array, factors: Array) -> Array:
        """Add up the rows with these numbers, once for each row of `factors`, and in their precision."""
        spread = np.zeros((len(self._numbers), len(factors)), factors.dtype)
        np.add.at(spread, self._places[numbers], factors.T)
        total = np.zeros((self._pool.shape[1], len(factors)), factors.dtype)
        start = 0
        for rows in self._blocks:
            stop = start + rows.shape[0]
            scatter(*csr_parts(rows), spread[start:stop], total)
            start = stop
        return total.T

    def between(self, numbers: Array, others: Array) -> Array:
        """Give the inner products of the rows with these numbers and those with the `others`."""
        gram = self.extend(np.r_[numbers, others])[1]
        return gram[np.ix_(self._places[numbers], self._places[others])]

    def squares(self, numbers: Array) -> Array:
        """Give the squared lengths of the rows with these numbers."""
        return self.extend(numbers)[1].diagonal()[self._places[numbers]]

    def against(self, rows: Stored, numbers: Array) -> Array:
        """Give, in the pool's precision, the inner products of any rows with those added under these numbers."""
        # A new list, since several threads may be here.
        indexes = self._indexes
        new = (ProductIndex(block, self._pool.dtype) for block in self._blocks[len(indexes) :])
        self._indexes = indexes = [*indexes, *new]
        return np.hstack([index.products(rows) for index in indexes])[:, self._places[numbers]]


@dataclass(frozen=True)
class DualProcess:
    """A Gaussian process that has seen the rows of a pool with these `numbers`, each with its own of the `noises`.

    (K + noises)⁻¹ = rootᵀ·root. Variances are in units of `noise`. The rows are in the order in which they joined, and
    `order` gives each one's place among them as they were last listed.
    """

    gram: RowGram
    numbers: Array
    noises: Array
    root: Array
    noise: float
    order: Array

    @classmethod
    def empty(cls, gram: RowGram) -> Self:
        no_rows = np.empty(0, dtype=np.intp)
        return cls(gram, no_rows, np.empty(0), np.empty((0, 0)), 1.0, no_rows)

    def following(self, numbers: Array, noise: float, weights: Array) -> Self:
        """Give the process of these rows. If they only add to its own, the root only gains rows."""
        noises = noise / weights
        _, own, kept = np.intersect1d(self.numbers, numbers, return_indices=True)
        kept = kept[np.argsort(own)]
        is_steady = (self.gram.squares(numbers) + 1 < STEADY_RATIO * noises).all()
        if len(self.numbers) and not (is_steady and np.array_equal(noises[kept], self.noises)):
            return self.empty(self.gram).following(numbers, noise, weights)
        new = np.delete(np.arange(len(numbers)), kept)
        whitened = (self.gram.between(numbers[new], self.numbers) + 1) @ self.root.T
        unexplained = self.gram.between(numbers[new], numbers[new]) + 1 - whitened @ whitened.T
        corner = inverse_root(unexplained, noises[new])
        root = np.pad(self.root, (0, len(new)))
        root[len(kept) :] = np.hstack([-(corner @ whitened) @ self.root, corner])
        order = np.r_[kept, new]
        return type(self)(self.gram, numbers[order], noises[order], root, noise, order)

    def solve(self, targets: Array) -> tuple[Array, Array]:
        """Fit targets of the shape (scores, rows).

        Return the weights, which end with the intercepts, and the held-out scores.
        """
        beta = (targets[:, self.order] @ self.root.T) @ self.root
        weights = np.column_stack([self.gram.combined(self.numbers, beta), beta.sum(axis=1)])
        misses = beta / np.einsum("ij,ij->j", self.root, self.root)
        return weights, targets - misses[:, np.argsort(self.order)]

    def _whitened(self, rows: Stored) -> Array:
        return times_lower(np.add(self.gram.against(rows, self.numbers), 1, dtype=np.float64), self.root)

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
