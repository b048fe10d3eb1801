"""The labelled rows that an automatic model is tuned and fitted on."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse

from rankone._core.types import Array

# Groups leave in at most this many pools, since each takes a refit of the linear model.
MOST_POOLS = 10


@dataclass(frozen=True)
class Rows:
    """Rows with weight. `y` holds amounts, or codes that index `class_factors`, which weigh the classes.

    A row stands for `counts` equal observations, which share its weight. Rows of one of the `groups` leave together.
    """

    X: Array
    y: Array
    weights: Array
    counts: Array
    groups: Array | None
    class_factors: Array | None

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, index: Array | slice) -> Self:
        parts = {name: getattr(self, name) for name in ("X", "y", "weights", "counts", "groups")}
        return replace(self, **{name: array[index] for name, array in parts.items() if array is not None})

    @property
    def targets(self) -> Array:
        """What the Gaussian process fits: the amounts, or an indicator of each class. Two classes need only one."""
        if self.class_factors is None:
            return self.y[:, None]
        n_classes = len(self.class_factors)
        first_class = 1 if n_classes == 2 else 0
        return (self.y[:, None] == np.arange(first_class, n_classes)).astype(np.float64)

    @property
    def costs(self) -> Array:
        """The weights, with those of the classes."""
        return self.weights if self.class_factors is None else self.weights * self.class_factors[self.y]

    def merged(self) -> Self:
        """Give the same data with copies of a row made one, in an order that depends only on what the rows hold."""
        groups = self.y if self.groups is None else self.groups
        # Rows are compared by their bytes. Adding zero makes −0.0 equal 0.0.
        keys = np.add(np.column_stack([self.X, self.y, groups]), 0.0, order="C")
        _, firsts, places = np.unique(keys.view(f"V{keys[0].nbytes}").ravel(), return_index=True, return_inverse=True)
        merged = replace(
            self[firsts], weights=np.bincount(places, self.weights), counts=np.bincount(places, self.counts)
        )
        # A sum of a row's bits is the same whatever the order of the columns.
        order = np.argsort(keys.view(np.uint64).sum(axis=1)[firsts], kind="stable")
        return merged[np.random.default_rng(0).permutation(order)]

    def pools(self) -> Array | None:
        """Say which of a few pools of groups each row is in; None if rows leave one at a time."""
        if self.groups is None:
            return None
        codes = np.unique(self.groups, return_inverse=True)[1]
        return codes % MOST_POOLS if codes.any() else None


def weighted_rows(X: Array, y: Array, weights: Array, groups: Array | None, class_factors: Array | None) -> Rows:
    """Make `Rows` from a caller's weights.

    Whole weights are counts of copies. Any others say only how much each row matters beside the rest.
    """
    are_counts = not (weights % 1).any()
    if are_counts:
        counts = weights
    else:
        counts = np.ones(len(y))
        weights = weights / weights[weights > 0].mean()
    return Rows(np.ascontiguousarray(X, dtype=np.float64), y, weights, counts, groups, class_factors)


def dense_rows(X: Any, job: str) -> Array:
    """Give X as it is, or refuse it for this `job` if it is sparse."""
    if issparse(X):
        raise TypeError(f"The automatic model needs dense rows for {job}. For text, use L2SVC or L2SVR.")
    return X
