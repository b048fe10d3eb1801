"""The vectors that have been worked out. Much of a text or an image can be recovered from them, so they are private."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from rankone._core.messages import InputError

Vectors = dict[str, bytes]


def private_folder() -> Path:
    """Give rankone's folder in the user's cache, closed to other users."""
    import platformdirs

    folder = platformdirs.user_cache_path("rankone")
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        template = "the folder for cached vectors cannot be made: {cause}."
        raise InputError(template, cause=error.strerror, source=folder) from None
    # An earlier release left it open. Some file systems have no permissions to change.
    with suppress(OSError):
        folder.chmod(0o700)
    return folder


class Cache:
    """One model's vectors, each under the hash of a name: a text itself, or the digest of an image."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def look_up(self, names: Iterable[str]) -> Vectors:
        query = "SELECT vector FROM vectors WHERE key = ?"
        return {name: vector for name in names for (vector,) in self._connection.execute(query, [_key(name)])}

    def keep(self, vectors: Mapping[str, bytes]) -> None:
        with self._connection:
            rows = [(_key(name), vector) for name, vector in vectors.items()]
            self._connection.executemany("REPLACE INTO vectors VALUES (?, ?)", rows)


@contextmanager
def opened(fingerprint: str) -> Iterator[Cache]:
    """Open the cache of the model that has this fingerprint."""
    path = private_folder() / f"vectors-{fingerprint[:32]}.sqlite"
    try:
        path.touch(mode=0o600)
        with closing(sqlite3.connect(path, timeout=60)) as connection:
            connection.execute("PRAGMA synchronous = OFF")
            connection.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
            yield Cache(connection)
    except (sqlite3.Error, OSError) as error:
        template = "the cache of vectors failed: {cause}. It is safe to delete."
        raise InputError(template, cause=error, source=path) from None


def vectors(fingerprint: str, texts: set[str], embed: Callable[[list[str]], Iterator[Vectors]]) -> Vectors:
    """Look up each text's vector, and `embed` those that are new. Each batch is cached as it is done."""
    with opened(fingerprint) as cache:
        found = cache.look_up(texts)
        new = sorted(texts - found.keys(), key=lambda text: (len(text), text))
        for batch in embed(new) if new else ():
            found |= batch
            cache.keep(batch)
    return found


def _key(name: str) -> bytes:
    return hashlib.sha256(name.encode(errors="replace")).digest()
