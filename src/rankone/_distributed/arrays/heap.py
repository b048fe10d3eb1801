"""Let a task on a Dask worker reuse the memory that it frees.

Dask starts its workers with glibc set to hand freed memory straight back to the system. Every block's temporary
arrays are then faulted in afresh. `ablate_mallopt` in benchmarks/ablations.py measures what this saves.
"""

import ctypes
import multiprocessing
import os
import platform
import threading
from collections.abc import Callable
from typing import Any

# mallopt's codes, its default size for a mapping of its own, and the sizes while a task runs.
_TRIM = -1
_MMAP = -3
_USUAL_MMAP = 2**17
_BUSY_TRIM = 2**26
_BUSY_MMAP = 2**23

_lock = threading.Lock()
# One entry for each task that is running.
_running: list[None] = []


def reusing_memory(task: Callable[..., Any], *args: Any) -> Any:
    """Run the task with higher malloc thresholds. The worker gets its own settings back when the last task ends."""
    trim = os.environ.get("MALLOC_TRIM_THRESHOLD_", "")
    if not (trim.isdecimal() and multiprocessing.parent_process() and platform.libc_ver()[0] == "glibc"):
        return task(*args)
    with _lock:
        _running.append(None)
        _set_thresholds(_BUSY_TRIM, _BUSY_MMAP)
    try:
        return task(*args)
    finally:
        with _lock:
            _running.pop()
            if not _running:
                _set_thresholds(int(trim), int(os.environ.get("MALLOC_MMAP_THRESHOLD_", _USUAL_MMAP)))


def _set_thresholds(trim: int, mmap: int) -> None:
    libc = ctypes.CDLL(None)
    libc.mallopt(_TRIM, trim)
    libc.mallopt(_MMAP, mmap)
