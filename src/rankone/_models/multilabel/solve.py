"""Solve (K + noise)·β = targets for every label, and leave each row out, from one Cholesky factor.

A label that was added half way is known only in some rows. With the rows that know most put first, those are a leading
block of A = K + noise. If A = UᵀU and R = U⁻¹, then that block's inverse is P = R·Rᵀ over the same block of R. The fit
without a group G misses its targets by (P_GG)⁻¹·β_G.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import lapack

from rankone._core.matrix.threads import blas_threads
from rankone._core.types import Array
from rankone._models.vectors.solve import shared_groups


@dataclass(frozen=True)
class Factor:
    """The `root` R, for rows in any of the `groups`. Each label is known in its `counts` of leading rows."""

    root: Array
    counts: Array
    groups: Array | None

    @classmethod
    def of(cls, gram: Array, noise: Array, counts: Array, groups: Array | None) -> Self:
        """Add each row's noise to a Gram matrix, and overwrite that with the root."""
        if not len(gram):
            return cls(gram, counts, groups)
        gram[np.diag_indices(len(gram))] += noise
        with blas_threads(when=len(gram) > 700):
            # Its transpose is in Fortran's order, so nothing is copied.
            lower, failed = lapack.dpotrf(gram.T, lower=True, overwrite_a=True)
            if failed:
                raise ValueError("The noise is too small for these rows and their weights. Raise it.")
            return cls(lapack.dtrtri(lower, lower=True, overwrite_c=True)[0].T, counts, groups)

    def solve(self, targets: Array) -> tuple[Array, Array]:
        """Give β, and by how much each target exceeds the fit without its row. Both are 0 where a label is unknown."""
        is_known = np.arange(len(targets))[:, None] < self.counts
        with blas_threads(when=len(targets) > 700):
            beta = self.root @ (is_known * (self.root.T @ np.where(is_known, targets, 0.0)))
        misses = np.zeros_like(beta)
        for count in np.unique(self.counts):
            root = self.root[:count, :count]
            known = beta[:count, self.counts == count]
            found = known / np.einsum("ij,ij->i", root, root)[:, None]
            for members in shared_groups(None if self.groups is None else self.groups[:count]):
                found[members] = np.linalg.solve(root[members] @ root[members].T, known[members])
            misses[:count, self.counts == count] = found
        return beta, misses


def best_known_first(labels: Array) -> tuple[Array, Array]:
    """Order the rows of (rows, labels), where NaN is unknown. Also count the leading rows in which each is known."""
    is_unknown = np.isnan(labels)
    order = np.argsort(is_unknown.sum(axis=1), kind="stable")
    return order, (~np.logical_or.accumulate(is_unknown[order], axis=0)).sum(axis=0)
