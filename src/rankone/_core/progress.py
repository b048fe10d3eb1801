"""How long work reports its progress and its notes, without knowing who listens."""

import contextvars
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from rankone._core.messages import Note, Wording

_listener: contextvars.ContextVar[Callable[[float], None]] = contextvars.ContextVar(
    "listener", default=lambda share: None
)


class Observer:
    """Hears of each stage of a job as it starts, and of each note as it arises. This one hardly listens."""

    wording = Wording

    def stage(self, description: str) -> AbstractContextManager[None]:
        return nullcontext()

    def restart(self, description: str) -> None:
        pass

    def note(self, note: Note) -> None:
        pass

    def announce(self, note: Note) -> None:
        """Say something that the user must hear before it happens, even in a program that listens to no notes."""
        print(note, file=sys.stderr, flush=True)


observer = contextvars.ContextVar("observer", default=Observer())  # noqa: B039


def stage(description: str) -> AbstractContextManager[None]:
    """Tell the observer that the work inside this `with` block is one stage of the job."""
    return observer.get().stage(description)


def restart(description: str) -> None:
    """Say that the rest of this stage is another piece of work, which is reported from 0."""
    observer.get().restart(description)


def advance(share: float) -> None:
    """Report that this share of the current piece of work is newly done."""
    _listener.get()(share)


def listener() -> Callable[[float], None]:
    """Give what `advance` now reports to, for work that silences the reports of its own parts."""
    return _listener.get()


@contextmanager
def listening(listener: Callable[[float], None]) -> Iterator[None]:
    """Send the listener each share that the work inside this `with` block reports."""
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
