"""The vectors that have been worked out. Much of a text can be recovered from its vector, so they are private."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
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


def vectors(fingerprint: str, texts: set[str], embed: Callable[[list[str]], Iterator[Vectors]]) -> Vectors:
    """Look up each text's vector, and `embed` those that are new. Each batch is cached as it is done."""
    path = private_folder() / f"vectors-{fingerprint[:32]}.sqlite"
    keys = {text: hashlib.sha256(text.encode(errors="replace")).digest() for text in texts}
    found: Vectors = {}
    try:
        path.touch(mode=0o600)
        with closing(sqlite3.connect(path, timeout=60)) as cache:
            cache.execute("PRAGMA synchronous = OFF")
            cache.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
            for text, key in keys.items():
                for (vector,) in cache.execute("SELECT vector FROM vectors WHERE key = ?", [key]):
                    found[text] = vector
            new = sorted(texts - found.keys(), key=lambda text: (len(text), text))
            for batch in embed(new) if new else ():
                found |= batch
                rows = [(keys[text], vector) for text, vector in batch.items()]
                with cache:
                    cache.executemany("REPLACE INTO vectors VALUES (?, ?)", rows)
    except (sqlite3.Error, OSError) as error:
        template = "the cache of vectors failed: {cause}. It is safe to delete."
        raise InputError(template, cause=error, source=path) from None
    return found
