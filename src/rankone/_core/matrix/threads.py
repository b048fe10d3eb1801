"""One pool of threads over row blocks, each thread running single-threaded BLAS.

BLAS threads only the products, and leaves `exp` and the rest of a pass on one core. Its idle
threads also spin, which starves any other pool. So a solver switches them off and runs whole
blocks in parallel, on as many threads as BLAS was allowed: `threadpool_limits` and
`OMP_NUM_THREADS` keep their meaning. Where BLAS cannot be asked, as with Apple's Accelerate, it
uses the cores that the process has.
"""

import contextvars
import functools
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that the controller finds it)
from threadpoolctl import ThreadpoolController

from rankone._core.matrix.blas import Control, Limit, control_of, usable_cores
from rankone._core.types import Array

Item = TypeVar("Item")
Result = TypeVar("Result")

# Inside a task of `parallel_map`, the event that is set if its caller has given up.
_inside_a_task: contextvars.ContextVar[threading.Event | None] = contextvars.ContextVar("task", default=None)


@functools.cache
def _blas_libraries() -> list[Any]:
    libraries = ThreadpoolController().select(user_api="blas").lib_controllers
    # A build with no threads, as some packages bundle, always reports one, and says nothing of the user's wishes.
    threaded = (library for library in libraries if getattr(library, "threading_layer", None) != "disabled")
    return [library for library in threaded if library.get_num_threads()]


def _controls(*, per_thread: bool) -> list[Control]:
    return [control for control in map(control_of, _blas_libraries()) if control.per_thread == per_thread]


class _ThreadLimit(Limit, threading.local):
    """Each thread's own limit, for the libraries that keep one for each, and the `count` of threads that it may use."""

    count = 1


class _Threads:
    """The process's pool and BLAS limits. The `shared` one is held by threads, and a thread's `own` by its calls."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.shared, self.own = Limit(), _ThreadLimit()
        self.pool = ThreadPoolExecutor(
            os.cpu_count(), "rankone", initializer=lambda: Limit().lower(_controls(per_thread=True))
        )

    def take(self) -> None:
        """Lower the limits for a thread that holds none."""
        shared, this_thread = self.shared, self.own
        with self.lock:
            if not shared.holders:
                shared.lower(_controls(per_thread=False))
            shared.holders += 1
        this_thread.lower(_controls(per_thread=True))
        this_thread.count = min([*shared.allowed.values(), *this_thread.allowed.values()], default=0) or usable_cores()

    def give_back(self) -> None:
        self.own.restore()
        with self.lock:
            self.shared.holders -= 1
            if not self.shared.holders:
                self.shared.restore()

    def set_blas(self, *, threaded: bool) -> None:
        self.shared.set(threaded=threaded)
        self.own.set(threaded=threaded)


_threads = _Threads()


def _forget_parent_threads() -> None:
    global _threads
    for limit in (_threads.shared, _threads.own):
        if limit.holders:
            limit.restore()
    _threads = _Threads()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_parent_threads)


@contextmanager
def own_threads() -> Iterator[int]:
    """Take over BLAS's threads, and yield how many there are."""
    threads = _threads
    this_thread = threads.own
    if not this_thread.holders:
        threads.take()
    this_thread.holders += 1
    try:
        yield 1 if _inside_a_task.get() else this_thread.count
    finally:
        this_thread.holders -= 1
        if not this_thread.holders:
            threads.give_back()


def blas_threads(*, when: bool) -> AbstractContextManager[None]:
    """Lend the threads back to BLAS, for a factorisation large enough to use them."""
    return _lent_threads() if when else nullcontext()


@contextmanager
def _lent_threads() -> Iterator[None]:
    with own_threads() as count:
        _threads.set_blas(threaded=count > 1)
        try:
            yield
        finally:
            _threads.set_blas(threaded=False)


def parallel_map(task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`[task(item) for item in items]`, with each free thread taking the next item."""
    if len(items) <= 1 or _inside_a_task.get():
        return [task(item) for item in items]
    results: dict[int, Result] = {}
    waiting, abandoned = iter(range(len(items))), threading.Event()

    def work() -> None:
        _inside_a_task.set(abandoned)
        try:
            for index in waiting:
                results[index] = task(items[index])
        finally:
            # After an error or Ctrl-C, leave the other threads nothing to start.
            list(waiting)

    with own_threads() as count:
        helpers = []
        # Once the main script has ended, a pool refuses work, and this thread does it all.
        with suppress(RuntimeError):
            for _ in range(min(count, len(items)) - 1):
                # A copied context carries NumPy's error state into the thread.
                helpers.append(_threads.pool.submit(contextvars.copy_context().run, work))
        try:
            contextvars.copy_context().run(work)
            for helper in helpers:
                if not helper.cancel():
                    helper.result()
        finally:
            abandoned.set()
    return [results[index] for index in range(len(items))]


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep to one thread, in a task that someone else runs beside others."""
    token = _inside_a_task.set(_inside_a_task.get() or threading.Event())
    try:
        with own_threads():
            yield
    finally:
        _inside_a_task.reset(token)


def stop_if_abandoned() -> None:
    """Raise if the caller has given up. Ctrl-C reaches only the main thread, so a long task on another asks."""
    if (abandoned := _inside_a_task.get()) is not None and abandoned.is_set():
        raise CancelledError


def parallel_sum(task: Callable[[Item], Array], items: Sequence[Item]) -> Array:
    """The sum of fresh arrays `task(item)`, in a fixed order and with one running total a thread."""

    def add_up(lane: Sequence[Item]) -> Array:
        total = task(lane[0])
        for item in lane[1:]:
            total += task(item)
        return total

    if len(items) == 1:
        return task(items[0])
    with own_threads() as count:
        total, *others = parallel_map(add_up, [items[i::count] for i in range(min(count, len(items)))])
    for other in others:
        total += other
    return total


def shared_blocks(length: int, size: int) -> list[slice]:
    """Slices as from `blocks`, but so many that every thread gets the same number."""
    with own_threads() as count:
        rounds = max(1, -(-length // (max(1, size) * count)))
    return blocks(length, -(-length // (rounds * count)))


def blocks(length: int, size: int) -> list[slice]:
    """Nearly equal slices that cover `range(length)`, none longer than `size`."""
    if length <= size:
        return [slice(0, length)]
    count = max(1, -(-length // max(1, size)))
    return [slice(length * i // count, length * (i + 1) // count) for i in range(count)]
