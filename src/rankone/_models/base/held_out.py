"""What every leave-one-out routine returns."""

from dataclasses import dataclass

from rankone._core.types import Array


@dataclass(frozen=True)
class HeldOut:
    """Each row's `values` (outputs, rows) under the fit without it, none off by more than its `bound`.

    If there is a `shift_bound`, a row's logits may be off by that much more, all alike.
    """

    values: Array
    bound: Array
    shift_bound: Array = 0.0
