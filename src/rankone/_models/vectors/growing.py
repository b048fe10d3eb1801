"""The fit to a set of labels that mostly grows, kept up by changes of low rank."""

import numpy as np

from rankone._core.types import Array, Stored
from rankone._models.vectors.kernel import BlockKernel, Rows
from rankone._models.vectors.solve import System


class GrowingFit:
    """The `inverse` of K + noise on the `labelled` rows of a pool X, and their kernel against a sample of its rows.

    The labelled rows are in the order in which they came. Single precision is enough for the kernel against the sample,
    which only ranks rows.
    """

    def __init__(self, X: Stored, kernel: BlockKernel, noise: float) -> None:
        self._X = X
        self.kernel = kernel
        self.noise = noise
        self.labelled = np.empty(0, dtype=np.intp)
        self.inverse = np.empty((0, 0))
        self._sample = self.labelled
        self._sample_rows = self.rows(self._sample)
        self._likeness = np.empty((0, 0), np.float32)

    def rows(self, positions: Array, dtype: type = np.float32) -> Rows:
        return Rows.of(self._X[positions], self.kernel.parts, dtype)

    def follow(self, labelled: Array) -> None:
        """Add whichever of these rows are new. If any row has gone, start again."""
        if not np.isin(self.labelled, labelled).all():
            self.labelled = labelled[:0]
            self.inverse = np.empty((0, 0))
            self._likeness = self._likeness[:0]
        new = np.setdiff1d(labelled, self.labelled)
        if not len(new):
            return
        new_rows = self.rows(new, np.float64)
        cross = self.kernel(self.rows(self.labelled, np.float64), new_rows)
        solved = self.inverse @ cross
        corner = System.of(self.kernel(new_rows, new_rows) - cross.T @ solved, np.full(len(new), self.noise)).inverse
        edge = -solved @ corner
        self.inverse = np.block([[self.inverse - edge @ solved.T, edge], [edge.T, corner]])
        self.labelled = np.r_[self.labelled, new]

    def against(self, sample: Array) -> tuple[Rows, Array]:
        """Give a sample's rows, and their kernel against the labelled ones. Only what is new is worked out."""
        if not np.array_equal(sample, self._sample):
            self._sample = sample
            self._sample_rows = self.rows(sample)
            self._likeness = np.empty((0, len(sample)), np.float32)
        if len(new := self.labelled[len(self._likeness) :]):
            self._likeness = np.vstack([self._likeness, self.kernel(self.rows(new), self._sample_rows)])
        return self._sample_rows, self._likeness.T
