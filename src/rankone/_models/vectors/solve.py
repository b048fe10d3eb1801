"""Solve (K + noise)·β = targets, and leave rows out, with a proof of each held-out value.

With P the inverse of A = K + noise, the fit without a group G misses its targets by (P_GG)⁻¹·β_G. The proof is from
residuals. If s is what the computed fit without G leaves unsolved, then a held-out value is off by at most ‖w‖·‖s‖,
where w has that row's true weights on the other rows and a 1 for itself. Since A is at least its least noise λ,
‖w‖² ≤ 1 + K_ii/λ. Rounding, in the kernel's entries and in forming s, is added to s.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import lapack

from rankone._core.matrix.threads import blas_threads
from rankone._core.types import Array
from rankone._models.base.held_out import HeldOut
from rankone._models.vectors.kernel import SELF_LIKENESS

EPS = np.finfo(float).eps


@dataclass(frozen=True)
class System:
    """The `matrix` K + noise, and its `inverse`. No row has less noise than `least_noise`."""

    matrix: Array
    inverse: Array
    least_noise: float

    @classmethod
    def of(cls, gram: Array, noise: Array) -> Self:
        """Add each row's noise to a Gram matrix, which is overwritten, and invert it."""
        gram[np.diag_indices(len(gram))] += noise
        if not len(gram):
            return cls(gram, gram, 1.0)
        with blas_threads(when=len(gram) > 700):
            factor, failed = lapack.dpotrf(gram.T)
            if failed:
                raise ValueError("The noise is too small for these rows and their weights. Raise it.")
            upper = lapack.dpotri(factor, overwrite_c=True)[0]
        inverse = upper + upper.T
        inverse[np.diag_indices(len(gram))] /= 2
        return cls(gram, inverse, float(noise.min()))

    def misses(self, beta: Array, groups: Array | None) -> Array:
        """Work out by how much each row's targets exceed the fit without it, or without its group."""
        misses = beta / self.inverse.diagonal()[:, None]
        for members in shared_groups(groups):
            misses[members] = np.linalg.solve(self.inverse[np.ix_(members, members)], beta[members])
        return misses

    def held_out(self, targets: Array, groups: Array | None, entry_error: float) -> HeldOut:
        """Predict each row's (rows, outputs) targets without it. The kernel's entries are within `entry_error`."""
        n_rows = len(targets)
        beta = self.inverse @ targets
        misses = self.misses(beta, groups)
        size = np.linalg.norm(self.matrix)
        # What multiplying a vector of length 1 by the matrix may be off by.
        slack = (n_rows + 2) * EPS * size + n_rows * entry_error
        unsolved = _lengths(targets - self.matrix @ beta) + slack * _lengths(beta) + 4 * EPS * _lengths(targets)
        with blas_threads(when=n_rows > 700):
            defects = self.matrix @ self.inverse
        defects[np.diag_indices(n_rows)] -= 1
        # The second term also covers the rounding of a lone row's division.
        column_errors = _lengths(defects) + (slack + EPS * size) * _lengths(self.inverse)
        residuals = column_errors[:, None] * np.abs(misses)
        for members in shared_groups(groups):
            block = self.inverse[np.ix_(members, members)]
            left = _lengths(beta[members] - block @ misses[members])
            left += (len(members) + 2) * EPS * np.linalg.norm(block) * _lengths(misses[members])
            residuals[members] = residuals[members].sum(axis=0) + size * left
        reach = np.sqrt(1 + SELF_LIKENESS / self.least_noise)
        values = targets - misses
        bounds = 1.01 * reach * (unsolved + residuals) + 2 * EPS * np.abs(values)
        return HeldOut(values.T, bounds.max(axis=1))


def _lengths(columns: Array) -> Array:
    return np.sqrt(np.einsum("ij,ij->j", columns, columns))


def shared_groups(groups: Array | None) -> list[Array]:
    """List the rows of each group that has more than one."""
    if groups is None:
        return []
    order = np.argsort(groups, kind="stable")
    return [members for members in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1) if len(members) > 1]
