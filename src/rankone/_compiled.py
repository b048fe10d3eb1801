"""How loops are compiled. Numba is slow to import, so it loads when one first runs."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function, liberties: tuple[str, ...] = ("contract",)) -> Function:
    """Serial, free of the GIL, and cached on disk where that is possible.

    A compiled loop calls no other: the cache would miss a change to a callee in another file.
    """

    @functools.wraps(function)
    def call(*args: Any) -> Any:
        return _compile(function, liberties)(*args)

    return cast(Function, call)


def compiled_sums(function: Function) -> Function:
    """The same, and free to add up in any order, which lets a dot product vectorise."""
    return compiled(function, ("contract", "reassoc"))


@functools.cache
def _compile(function: Callable[..., Any], liberties: tuple[str, ...]) -> Any:
    import numba

    jit: Any = numba.njit
    options = {"nogil": True, "error_model": "numpy", "fastmath": set(liberties)}
    try:
        return jit(cache=True, **options)(function)
    except RuntimeError:
        # No folder is writable.
        return jit(**options)(function)
