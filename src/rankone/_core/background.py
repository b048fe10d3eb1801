"""Work that goes on beside its caller."""

import functools
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

Result = TypeVar("Result")


@contextmanager
def on_another_thread(function: Callable[..., Result], *args: Any) -> Iterator[Callable[[], Result]]:
    """Start a function on another thread, and yield what waits for its result."""
    with ThreadPoolExecutor(1) as pool:
        try:
            outcome = pool.submit(function, *args).result
        except RuntimeError:
            # Once the main script has ended, a pool refuses work.
            outcome = functools.partial(function, *args)
        yield outcome
