"""The warning for pandas arguments whose rows, which are paired by position, seem to be in different orders."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from rankone._core.fit_warnings import IndexOrderWarning
from rankone._core.inputs import is_dask
from rankone._core.matrix.partitions import is_reordered

_order_is_checked = ContextVar("order_is_checked", default=False)


def check_order(X: Any, y: Any, sample_weight: Any = None, groups: Any = None, *, stacklevel: int = 3) -> None:
    """Warn the caller of a public function if its pandas arguments hold one index in two orders."""
    given = {"X": X, "y": y, "sample_weight": sample_weight, "groups": groups}
    indexes = {
        name: argument.index
        for name, argument in given.items()
        if hasattr(type(argument), "iloc") and not is_dask(argument)
    }
    if len(indexes) < 2 or _order_is_checked.get():
        return
    for reference, index in indexes.items():
        if names := [name for name, other in indexes.items() if is_reordered(index, other)]:
            warnings.warn(IndexOrderWarning(reference, names), stacklevel=stacklevel)
            return


@contextmanager
def order_checked(X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Iterator[None]:
    """Run `check_order`, once for all the fits inside."""
    check_order(X, y, sample_weight, groups, stacklevel=5)
    token = _order_is_checked.set(True)
    try:
        yield
    finally:
        _order_is_checked.reset(token)
