"""A record of a folder's images, by which one that has been moved or renamed is known again."""

import hashlib
import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Sequence
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

from rankone._core.files import replacing

RECORD_NAME = ".images.rankone.json"
# So many bytes are hashed from each of a file's start, middle and end.
PIECE = 32_768
DIGITS = 14
# An id holds the hash that its picture first had. A spreadsheet takes none for a number.
ID_PATTERN = re.compile(rf"p([0-9a-f]{{{DIGITS}}})(?:-[0-9]+)?")


class Print(NamedTuple):
    """A file's size and time, and a hash of its content.

    `folder` is the one that it has had its label from, if any. Its `id` stays with it, through the `former` names.
    """

    size: int
    changed: int
    digest: str
    folder: str = ""
    id: str = ""
    former: Sequence[str] = ()


class Images(NamedTuple):
    """The `prints` of all the images that a folder has had, by their latest names, of which some are `present`.

    Under the `altered` names there is a picture that is new to the record.
    """

    prints: dict[str, Print]
    present: set[str]
    altered: list[str]


def read_prints(folder: Path) -> dict[str, Print]:
    """Read the record. One that is lost or damaged is empty."""
    with suppress(OSError, ValueError, TypeError, AttributeError):
        return {name: Print(*fields) for name, fields in json.loads((folder / RECORD_NAME).read_bytes()).items()}
    return {}


def write_prints(folder: Path, prints: dict[str, Print]) -> None:
    with suppress(PermissionError), replacing(folder / RECORD_NAME) as stream:
        stream.write(json.dumps(prints).encode())


def bearers_of(prints: dict[str, Print]) -> dict[str, set[str]]:
    """List the ids of the images that have had each name."""
    bearers = defaultdict(set)
    for current, found in prints.items():
        for name in (current, *found.former):
            bearers[name].add(found.id)
    return dict(bearers)


def with_rows(prints: dict[str, Print], folder: Path, rows: Iterable[tuple[str, str]]) -> dict[str, Print]:
    """Add to the record what a table's names and ids say.

    That makes up for a record that was lost. And if a missing image's row names a new file, it is that file.
    """
    prints = dict(prints)
    names = {found.id: name for name, found in prints.items()}
    for name, own_id in rows:
        recorded = names.get(own_id)
        if name in prints or not (parts := ID_PATTERN.fullmatch(own_id)):
            continue
        if recorded is None:
            prints[name] = Print(-1, -1, parts[1], id=own_id)
            names[own_id] = name
        elif name not in prints[recorded].former and (folder / name).is_file() and not (folder / recorded).exists():
            found = prints.pop(recorded)
            prints[name] = found._replace(former=[*found.former, recorded])
            names[own_id] = name
    return prints


def images_in(folder: Path, names: Iterable[str], earlier: dict[str, Print]) -> Images:
    """Bring the record up with the files that have these names now. An image that is gone stays, as it may return."""
    now = _take_prints(folder, names, earlier)
    moved = _moves(earlier, now)
    moved |= _displaced(earlier, now, moved)
    prints = {name: found for name, found in earlier.items() if name not in moved}
    prints |= {new: earlier[old]._replace(former=[*earlier[old].former, old]) for old, new in moved.items()}
    altered = [name for name, found in now.items() if prints.get(name, found).digest != found.digest]
    ids = {found.id for found in prints.values()}
    for name, found in now.items():
        known = prints.get(name, found)
        own_id = known.id or _unused(partial("p{}{}".format, found.digest), ids)
        ids.add(own_id)
        prints[name] = found._replace(folder=known.folder, id=own_id, former=known.former)
    return Images(prints, set(now), altered)


def _take_prints(folder: Path, names: Iterable[str], earlier: dict[str, Print]) -> dict[str, Print]:
    """Describe these files. One whose size and time are as they were is not read."""
    prints = {}
    for name in names:
        with suppress(OSError):
            status = (folder / name).stat()
            known = earlier.get(name)
            # Files from one archive may share a size and a time of writing, but renaming one sets the second time.
            changed = max(status.st_mtime_ns, status.st_ctime_ns)
            is_same = known and known[:2] == (status.st_size, changed)
            digest = known.digest if known and is_same else _digest(folder / name, status.st_size)
            prints[name] = Print(status.st_size, changed, digest)
    return prints


def _moves(earlier: dict[str, Print], now: dict[str, Print]) -> dict[str, str]:
    """Pair each name whose content has left it with the name that has that content now."""
    arrivals = defaultdict(list)
    for name, found in now.items():
        if name not in earlier or earlier[name].digest != found.digest:
            arrivals[found.digest].append(name)
    left = (name for name, found in earlier.items() if name not in now or now[name].digest != found.digest)
    return {name: arrivals[earlier[name].digest].pop(0) for name in left if arrivals[earlier[name].digest]}


def _displaced(earlier: dict[str, Print], now: dict[str, Print], moved: dict[str, str]) -> dict[str, str]:
    """Find a spare name for each image that is gone, and whose name another known picture has taken."""
    known = {found.digest for found in earlier.values()}
    taken = {*earlier, *now}
    spares = {}
    for name in (earlier.keys() & now.keys()) - moved.keys():
        if now[name].digest != earlier[name].digest and now[name].digest in known:
            spares[name] = _unused(partial("{0} (gone{2}){1}".format, *posixpath.splitext(name)), taken)
    return spares


def _unused(with_mark: Callable[[str], str], taken: Container[str]) -> str:
    """Give the first text that is not taken, of those with no mark, with -2, with -3 and so on."""
    texts = (with_mark("" if number == 1 else f"-{number}") for number in count(1))
    return next(text for text in texts if text not in taken)


def _digest(path: Path, size: int) -> str:
    digest = hashlib.sha256(str(size).encode())
    with path.open("rb") as stream:
        for start in (0, size // 2, max(0, size - PIECE)):
            stream.seek(start)
            digest.update(stream.read(PIECE))
    return digest.hexdigest()[:DIGITS]
