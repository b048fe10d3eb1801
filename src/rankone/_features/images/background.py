"""Let a caller go on while its images are embedded."""

import contextvars
from collections.abc import Iterator
from contextlib import contextmanager

from rankone._core.types import Array

# If it is set, images are embedded in the background. It is a mask of the rows that come first.
urgent_rows = contextvars.ContextVar[Array | None]("urgent_rows", default=None)


@contextmanager
def in_background(is_urgent: Array) -> Iterator[None]:
    """Have a thread embed the images that are asked for in this block. Until it has, their vectors are zeros."""
    token = urgent_rows.set(is_urgent)
    try:
        yield
    finally:
        urgent_rows.reset(token)
