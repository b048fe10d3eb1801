"""Change a file so that a crash, a full disk or another process leaves it whole."""

import errno
import glob
import hashlib
import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

from rankone._core.messages import InputError

LOCK_SECONDS = 60
# A lock file that is still empty after this long was left by a process that died.
EMPTY_LOCK_SECONDS = 3


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a new file, which takes the place of `path` once it is complete and on disk."""
    if Path(path).exists() and not Path(path).is_file():
        # A device or a pipe cannot be replaced, only written to.
        with Path(path).open("wb") as stream:
            yield stream
        return
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name[:80]}.{uuid.uuid4().hex[:8]}.tmp")
    try:
        if target.exists() and not os.access(target, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        with draft.open("xb") as stream:
            if target.exists():
                copy_access(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error
    finally:
        if draft.exists():
            draft.unlink()


def copy_access(source: Path, draft: Path) -> None:
    """Copy permissions, access lists, group and owner, as far as this user may give them."""
    status = source.stat()
    if hasattr(os, "chown"):
        # One at a time, since a user may be allowed to give the group but not the owner.
        with suppress(OSError):
            os.chown(draft, -1, status.st_gid)
        with suppress(OSError):
            os.chown(draft, status.st_uid, -1)
    shutil.copystat(source, draft)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other rankone processes from editing a file. The lock is a file beside it, removed afterwards."""
    from filelock import SoftFileLock, Timeout

    target = path.resolve()
    lock = SoftFileLock(target.with_name(f".{target.name[:200]}.lock"))
    for _ in range(LOCK_SECONDS):
        with suppress(Timeout):
            lock.acquire(timeout=1, poll_interval=0.01)
            break
        # A process that is killed before it has signed its lock leaves it empty. filelock would wait for that for
        # ever, but takes over a garbled one, and does so safely among several waiters.
        with suppress(OSError), Path(lock.lock_file).open("r+b") as marker:
            status = os.fstat(marker.fileno())
            if status.st_size == 0 and time.time() > status.st_mtime + EMPTY_LOCK_SECONDS:
                marker.write(b"?")
    else:
        raise InputError("another process is editing it. If none is, remove {lock}.", lock=lock.lock_file)
    try:
        # Only a holder of the lock drafts this file, so any draft is one that a crash left.
        for draft in target.parent.glob(f".{glob.escape(target.name[:80])}.{'[0-9a-f]' * 8}.tmp"):
            draft.unlink(missing_ok=True)
        yield
    finally:
        lock.release()


Stamp = tuple[int, ...]


def digest_of(path: Path) -> bytes:
    """Give the SHA-256 of a file."""
    return _digest(path, stamp_of(path))


def stamp_of(path: Path) -> Stamp:
    """Give numbers that change whenever a file does, so that it is read only once until then."""
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@lru_cache(1024)
def _digest(path: Path, stamp: Stamp) -> bytes:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").digest()
