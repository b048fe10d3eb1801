"""A record of a folder's images, by which one that has been moved or renamed is known again."""

import hashlib
import json
import posixpath
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from rankone._core.files import replacing

RECORD_NAME = ".images.rankone.json"
# So many bytes are hashed from each of a file's start, middle and end.
PIECE = 32_768


class Print(NamedTuple):
    """A file's size and time, and a hash of its content.

    `folder` is the one that it has had its label from, if any. `former` lists the names that it has had.
    """

    size: int
    modified: int
    digest: str
    folder: str = ""
    former: Sequence[str] = ()


def read_prints(folder: Path) -> dict[str, Print]:
    """Read the record. One that is lost or damaged only means that no move is noticed this time."""
    with suppress(OSError, ValueError, TypeError, AttributeError):
        return {name: Print(*fields) for name, fields in json.loads((folder / RECORD_NAME).read_bytes()).items()}
    return {}


def write_prints(folder: Path, prints: dict[str, Print]) -> None:
    with suppress(PermissionError), replacing(folder / RECORD_NAME) as stream:
        stream.write(json.dumps(prints).encode())


def take_prints(folder: Path, names: Iterable[str], earlier: dict[str, Print]) -> dict[str, Print]:
    """Describe these files. One whose size and time are as they were is not read."""
    prints = {}
    for name in names:
        with suppress(OSError):
            status = (folder / name).stat()
            known = earlier.get(name)
            is_same = known and known[:2] == (status.st_size, status.st_mtime_ns)
            digest = known.digest if known and is_same else _digest(folder / name, status.st_size)
            prints[name] = Print(status.st_size, status.st_mtime_ns, digest)
    return prints


def moves(earlier: dict[str, Print], now: dict[str, Print]) -> dict[str, str]:
    """Pair each name whose content has left it with the name that has that content now."""
    arrivals = defaultdict(list)
    for name, found in now.items():
        if name not in earlier or earlier[name].digest != found.digest:
            arrivals[found.digest].append(name)
    left = (name for name, found in earlier.items() if name not in now or now[name].digest != found.digest)
    return {name: arrivals[earlier[name].digest].pop(0) for name in left if arrivals[earlier[name].digest]}


def displaced(earlier: dict[str, Print], moved: dict[str, str]) -> dict[str, str]:
    """Find a spare name for each image that is gone, and whose name a moved one has taken."""
    taken = {*earlier, *moved.values()}
    spares = {}
    for name in moved.values():
        if name in earlier and name not in moved:
            stem, suffix = posixpath.splitext(name)
            marks = ("gone" if number == 1 else f"gone {number}" for number in count(1))
            spares[name] = next(spare for mark in marks if (spare := f"{stem} ({mark}){suffix}") not in taken)
    return spares


def after_moves(earlier: dict[str, Print], moved: dict[str, str]) -> dict[str, Print]:
    """File the records of moved images under their new names. One that is gone stays, as it may yet come back."""
    staying = {name: found for name, found in earlier.items() if name not in moved}
    return staying | {new: earlier[old]._replace(former=[*earlier[old].former, old]) for old, new in moved.items()}


def _digest(path: Path, size: int) -> str:
    digest = hashlib.sha256(str(size).encode())
    with path.open("rb") as stream:
        for start in (0, size // 2, max(0, size - PIECE)):
            stream.seek(start)
            digest.update(stream.read(PIECE))
    return digest.hexdigest()[:24]
