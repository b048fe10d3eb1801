"""How many threads each BLAS library may use, and a limit of one that overlapping fits share."""

import functools
import os
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, eq=False)
class Control:
    """One library's number of threads, which holds either for the whole process or `per_thread`."""

    get: Callable[[], int]
    set: Callable[[int], Any]
    per_thread: bool


@functools.cache
def control_of(library: Any) -> Control:
    """The control for one of threadpoolctl's libraries."""
    if library.internal_api == "openblas" and library.threading_layer != "openmp":
        # From 3.8, threadpoolctl heeds only the first thread to set this limit. The fit that restores it may be on
        # another, and taking that role would silence the caller's own limits. So OpenBLAS is called directly.
        for name in library.check_symbols:
            if setter := getattr(library.dynlib, name.replace("_get_", "_set_"), None):
                return Control(library.get_num_threads, setter, per_thread=False)
    return Control(library.get_num_threads, library.set_num_threads, _is_per_thread(library))


def _is_per_thread(library: Any) -> bool:
    """Found by trial, since it depends on the library, its build, and threadpoolctl's version."""
    before = library.get_num_threads()
    trial = threading.Thread(target=library.set_num_threads, args=(2 if before == 1 else 1,))
    try:
        trial.start()
    except RuntimeError:
        # Python is shutting down.
        return False
    try:
        trial.join()
        return bool(library.get_num_threads() == before)
    finally:
        library.set_num_threads(before)


class Limit:
    """A limit of one thread on some libraries. The first holder sets it, and the last restores what was `allowed`."""

    def __init__(self) -> None:
        self.holders = 0
        self.allowed: dict[Control, int] = {}

    def lower(self, controls: Iterable[Control]) -> None:
        self.allowed = {control: control.get() for control in controls}
        self.set(threaded=False)

    def set(self, *, threaded: bool) -> None:
        for control, allowed in self.allowed.items():
            control.set(allowed if threaded else 1)

    def restore(self) -> None:
        for control, allowed in self.allowed.items():
            # Any other number was set by the caller meanwhile, and stays.
            if control.get() == 1:
                control.set(allowed)


def usable_cores() -> int:
    """The cores that this process may run on, or fewer if the environment asks for fewer threads."""
    counts = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    for name in ("OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        with suppress(ValueError):
            # OpenMP takes a list, with a number for each level of nesting.
            counts.append(int(os.environ.get(name, "").partition(",")[0]))
    return min(count for count in counts if count > 0)
