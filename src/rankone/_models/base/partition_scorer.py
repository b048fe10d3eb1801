"""What a family supplies for leave-one-out on a Dask collection."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rankone._core.matrix.partitions import Part
from rankone._core.types import Array
from rankone._models.base.held_out import HeldOut

Holder = Callable[[Part], HeldOut]


class PartitionScorer(NamedTuple):
    """`holder` gives a partition's held-out values, which are exact or else one step away from the full fit.

    Where it leaves a NaN bound, `refit` is given those rows and their numbers, and yields each one's values.
    """

    holder: Holder
    is_exact: bool
    refit: Callable[[Part, Array], Iterator[HeldOut]] | None = None


def without_rows(numbers: Array, task: Callable[[Part], Any], part: Part) -> Any:
    kept = ~np.isin(part.first + np.arange(len(part.X)), numbers)
    return task(replace(part, weights=part.weights * kept)) if (part.weights * kept).any() else None
