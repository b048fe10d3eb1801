"""How long work reports its progress, without knowing who listens."""

import contextvars
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_listener: contextvars.ContextVar[Callable[[float], None]] = contextvars.ContextVar(
    "listener", default=lambda share: None
)


def advance(share: float) -> None:
    """Report that this share of the current piece of work is newly done."""
    _listener.get()(share)


@contextmanager
def listening(listener: Callable[[float], None]) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def part(share: float) -> Iterator[None]:
    """Count the work inside as `share` of the current piece, however much of it is reported."""
    outer = _listener.get()
    reported = []

    def inner(done: float) -> None:
        reported.append(done)
        outer(share * done)

    with listening(inner):
        yield
    outer(share * max(0.0, 1 - sum(reported)))
