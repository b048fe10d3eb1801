"""The sums over held-out rows that a record is made from. Those of a table's parts add up to its own."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from rankone._core.types import Array
from rankone._models.base.family import Family


@dataclass(frozen=True)
class Metrics:
    """For classes, `scored` counts each one's rows with a finite loss, and `losses` sums those losses.

    For amounts, `misses` sums |prediction − y|, |y − mean| and (y − mean)². `powers` sums each
    coefficient's feature, which is already near zero, and its square.
    """

    n_rows: int
    mass: float
    powers: Array
    confusion: Array = 0
    scored: Array = 0
    losses: Array = 0
    misses: Array = 0

    @classmethod
    def of(
        cls,
        family: Family,
        mean: float,
        estimator: Any,
        X: Array,
        y: Array,
        predicted: Array,
        loss: Array,
        weights: Array = None,
    ) -> "Metrics":
        """Sum up some held-out rows.

        `mean` is that of all the amounts, and X is the plain block. The `mass` is the sum of any `weights`.
        """
        terms = family.explanation.terms(estimator)
        masses = np.ones(len(y)) if weights is None else weights
        basis = terms.basis if terms else None
        # A basis of more than the plain block has no coefficients to report.
        features = basis.expand(X) if basis and basis.n_features_in_ == X.shape[1] else X
        powers = np.array([features.sum(axis=0), np.einsum("ij,ij->j", features, features)])
        sizes = len(y), float(masses.sum()), powers
        classes = getattr(estimator, "classes_", None)
        if classes is None:
            gaps = np.abs(y - mean)
            return cls(*sizes, misses=np.array([np.abs(predicted - y), gaps, gaps**2]) @ masses)
        truth = np.searchsorted(classes, y)
        count = len(classes)
        scored = np.isfinite(loss)
        confusion = np.bincount(truth * count + np.searchsorted(classes, predicted), weights, count**2)
        by_class = (np.bincount(truth[scored], values[scored], count) for values in (masses, masses * loss))
        return cls(*sizes, confusion.reshape(count, count), *by_class)

    def __add__(self, other: "Metrics") -> "Metrics":
        return Metrics(*(getattr(self, field.name) + getattr(other, field.name) for field in fields(self)))

    @property
    def spreads(self) -> Array:
        means, squares = self.powers / self.n_rows
        return np.sqrt((squares - means**2).clip(0))
