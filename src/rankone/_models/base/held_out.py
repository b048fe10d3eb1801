"""What every leave-one-out routine returns."""

from dataclasses import dataclass

import numpy as np

from rankone._core.types import Array


@dataclass(frozen=True)
class HeldOut:
    """Each row's `values` (outputs, rows) under the fit without it, none off by more than its `bound`.

    If there is a `shift_bound`, a row's logits may be off by that much more, all alike.
    """

    values: Array
    bound: Array
    shift_bound: Array = 0.0


def lone_rows(codes: Array, weights: Array, groups: Array | None) -> Array:
    """Give a mask of the rows whose class has no weight outside their own group."""
    groups = np.arange(len(codes)) if groups is None else groups
    lone = codes < 0
    for code in range(codes.max() + 1):
        if len(holders := np.unique(groups[(codes == code) & (weights > 0)])) == 1:
            lone |= (codes == code) & (groups == holders[0])
    return lone
