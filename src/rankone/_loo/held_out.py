"""What every leave-one-out routine returns."""

from dataclasses import dataclass

from rankone._types import Array


@dataclass(frozen=True)
class HeldOut:
    """Each row's `values` (outputs, rows) under the fit without it, none off by more than its `bound`."""

    values: Array
    bound: Array
