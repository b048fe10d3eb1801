"""Where a folder's work runs: on Dask's local scheduler, or on a running one."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rankone import __version__
from rankone._core.extras import install_command
from rankone._core.messages import InputError, naming
from rankone._tables.image_folder import is_image_folder
from rankone._tables.options import ReadOptions

if TYPE_CHECKING:
    from rankone._distributed.folder.folder import Folder

# Given Dask arrays, the same arrays, held in the workers' memory if there is room.
Keep = Callable[[list[Any]], list[Any]]

PATIENCE_SECONDS = 10
# Encoded rows stay in memory if they fill at most this share of it. Otherwise each pass reads the files again.
KEPT_SHARE = 0.3

FOLDER_TEXT = "a folder is read in pieces, which share no vocabulary"


def is_folder(table: Path, scheduler: str | None) -> bool:
    """Say whether a table is a folder of Parquet files. Refuse a scheduler for a single file."""
    if scheduler is not None and table.exists() and not table.is_dir():
        raise InputError("{scheduler=} is for a folder of Parquet files, and this is one file.", source=table)
    return table.is_dir() and not is_image_folder(table)


@contextmanager
def opened_folder(path: Path, reading: ReadOptions, scheduler: str | None) -> Iterator[tuple["Folder", Keep]]:
    """Connect to the workers and open a folder. Yield it, with a function that keeps arrays in their memory."""
    with _workers(scheduler) as keep, naming(path):
        from rankone._distributed.folder.folder import Folder

        folder = Folder(path, reading)
        with folder.locating():
            yield folder, keep


@contextmanager
def _workers(scheduler: str | None) -> Iterator[Keep]:
    """Run Dask's work on this scheduler, or locally without one, and put its failures in plain words."""
    if not (find_spec("dask") and find_spec("distributed")):
        raise ValueError(f"A folder is read with Dask, which is not installed. Run: {install_command('dask')}")
    from distributed import KilledWorker
    from distributed.client import FutureCancelledError
    from distributed.system import MEMORY_LIMIT

    if scheduler is None:
        yield partial(_keep, MEMORY_LIMIT)
        return
    # Whatever goes wrong is raised here too.
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    with _connect(scheduler) as client, client.as_current():
        try:
            yield partial(_keep, _checked_memory(client, scheduler))
        except KilledWorker:
            raise ValueError(
                f"Workers of {scheduler} keep dying on one task. Give them more memory, or write smaller row groups."
            ) from None
        except FutureCancelledError:
            raise ValueError(f"The scheduler at {scheduler} went away, or cancelled the work.") from None


def _connect(address: str) -> Any:
    from distributed import Client

    try:
        # As the default, a client that failed to start would catch the process's later work.
        return Client(address, timeout=PATIENCE_SECONDS, set_as_default=False)
    except OSError:
        raise ValueError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, and give its address."
        ) from None
    except (ValueError, TypeError) as error:
        raise InputError(
            "{scheduler=:{address}} is not an address such as tcp://127.0.0.1:8786: {cause}",
            address=address,
            cause=error,
        ) from None


def _checked_memory(client: Any, address: str) -> int:
    """Add up the workers' memory, once it is known that they can do the work."""
    try:
        client.wait_for_workers(1, timeout=PATIENCE_SECONDS)
    except TimeoutError:
        raise ValueError(
            f"The scheduler at {address} has no workers. Start some with `dask worker {address}`."
        ) from None

    # A nested function travels by value, so a worker without this package can still answer.
    def version() -> str:
        from importlib import import_module, util

        return f"rankone {import_module('rankone').__version__}" if util.find_spec("rankone") else "no rankone"

    for worker, found in client.run(version).items():
        if found != f"rankone {__version__}":
            raise ValueError(f"The worker at {worker} has {found}. Install rankone {__version__} on every worker.")
    return sum(worker["memory_limit"] or 0 for worker in client.scheduler_info(n_workers=-1)["workers"].values())


def _keep(memory: int, arrays: list[Any]) -> list[Any]:
    """Persist the arrays if the first, which is X, fits easily in this many bytes of `memory`."""
    import dask

    return list(dask.persist(*arrays)) if arrays[0].nbytes <= KEPT_SHARE * memory else arrays
