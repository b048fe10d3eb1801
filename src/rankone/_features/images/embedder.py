"""One model's vectors for image files: from memory, from the cache, or worked out now or in the background."""

import hashlib
import io
import stat
import threading
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from rankone._core import progress
from rankone._core.messages import counted
from rankone._core.pictures import DAMAGED, ENORMOUS, MISSING, UnusablePictureError, open_picture
from rankone._core.types import Array
from rankone._features import vector_cache
from rankone._features.images.background import urgent_rows
from rankone._features.images.network import Network, loaded
from rankone._features.text.embedding import blaming

# Small batches stay in the processor's cache.
BATCH = 4
# Labelling begins once so many images are ready.
FIRST_IMAGES = 32
# A JPEG is read no smaller than this, which is about twice what the usual models take.
LEAST_SIDE = 512
MOST_BYTES = 1_000_000_000


class File(NamedTuple):
    """An image's path, and a `stamp` that changes whenever its content does. A missing one has no stamp."""

    path: str
    stamp: str | None

    @classmethod
    def at(cls, path: str) -> "File":
        try:
            status = Path(path).stat()
        except (OSError, ValueError):
            return cls(path, None)
        stamp = f"{path} {status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        return cls(path, stamp if stat.S_ISREG(status.st_mode) else None)


class _Read(NamedTuple):
    """A file's digest, with either its cached vector or its pixels; or else what is wrong with it."""

    file: File
    digest: str = ""
    vector: bytes | None = None
    pixels: Array | None = None
    problem: str | None = None


class Embedder:
    """The cache holds each vector under its file's digest, and each digest under the file's stamp.

    So a file that has not changed is not read again, and one that was moved or copied is read but not embedded.
    """

    def __init__(self, folder: Path, sha256: str, name: str) -> None:
        self._folder = folder
        self._sha256 = sha256
        self._name = name
        self._vectors: dict[File, bytes] = {}
        self._problems: dict[File, str] = {}
        self._loading = threading.Lock()
        self._queueing = threading.Lock()
        self._backlog: dict[File, None] = {}
        self._has_failed = False

    @cached_property
    def width(self) -> int:
        """The length of its vectors. It is cached too, since loading the network takes seconds."""
        with vector_cache.opened(self._sha256) as cache:
            if not (blank := cache.look_up(["blank"])):
                network = self.network()
                blank = {"blank": network.vectors([network.pixels(Image.new("RGB", (224, 224)))]).tobytes()}
                cache.keep(blank)
        return len(blank["blank"]) // 4

    @property
    def n_waiting(self) -> int:
        """How many images the background thread has yet to embed."""
        return len(self._backlog)

    def __call__(self, paths: Sequence[str | None]) -> Array:
        """Give a row of length 1 for each image, or of zeros for one that cannot be used."""
        files = {path: File.at(path) for path in dict.fromkeys(paths) if path}
        self._recall(files.values())
        new = [file for file in files.values() if not self._is_done(file)]
        # After a failure in the background, the work is done here, where its error can be told.
        if (is_urgent := urgent_rows.get()) is not None and not self._has_failed:
            new = self._leave_most_for_later(new, len(files), set(compress(paths, is_urgent)))
        if new:
            progress.restart(f"Embedding {counted(len(new), 'image')}")
            for n_done in self._embed(new):
                progress.advance(n_done / len(new))
        zeros = bytes(4 * self.width)
        vectors = (self._vectors.get(files[path], zeros) if path else zeros for path in paths)
        return np.frombuffer(b"".join(vectors), np.float32).reshape(-1, self.width)

    def problems(self, paths: Iterable[str]) -> dict[str, str]:
        """Say what is wrong with each of these images that was found unusable."""
        faulty = {file.path for file in list(self._problems)}
        files = (File.at(path) for path in paths if path in faulty)
        return {file.path: self._problems[file] for file in files if file in self._problems}

    def _is_done(self, file: File) -> bool:
        return file in self._vectors or file in self._problems

    def _recall(self, files: Iterable[File]) -> None:
        """Take the vectors of unchanged files from the cache, and note the files that are missing."""
        wanted = [file for file in files if not self._is_done(file)]
        self._problems |= {file: MISSING for file in wanted if file.stamp is None}
        by_stamp = {file.stamp: file for file in wanted if file.stamp}
        with vector_cache.opened(self._sha256) as cache:
            digests = {stamp: digest.decode() for stamp, digest in cache.look_up(by_stamp).items()}
            vectors = cache.look_up(digests.values())
        self._vectors |= {by_stamp[stamp]: vectors[digest] for stamp, digest in digests.items() if digest in vectors}

    def _leave_most_for_later(self, new: list[File], n_files: int, first: set[str | None]) -> list[File]:
        """Hand files to the background thread, and return those that labelling cannot begin without.

        They go in random order, since a folder is often sorted by its classes.
        """
        shuffled = [new[place] for place in np.random.default_rng(0).permutation(len(new))]
        shuffled.sort(key=lambda file: file.path not in first)
        n_now = max(0, FIRST_IMAGES - (n_files - len(new)))
        with self._queueing:
            is_idle = not self._backlog
            self._backlog |= dict.fromkeys(shuffled[n_now:])
            if is_idle and self._backlog:
                threading.Thread(target=self._work_off_backlog).start()
        return shuffled[:n_now]

    def _work_off_backlog(self) -> None:
        """Embed the backlog, until it is done or the program ends."""
        while threading.main_thread().is_alive():
            with self._queueing:
                batch = [file for file, _ in zip(self._backlog, range(BATCH), strict=False)]
            try:
                self._finish(self._read(batch))
            except Exception:
                self._has_failed = True
                batch = list(self._backlog)
            with self._queueing:
                for file in batch:
                    del self._backlog[file]
                if not self._backlog:
                    return

    def _embed(self, files: list[File]) -> Iterator[int]:
        """Embed files, and yield how many each batch had. The next batches are read while the network runs."""
        with ThreadPoolExecutor(2) as readers:
            ahead = deque(readers.submit(self._read, files[start : start + BATCH]) for start in (0, BATCH))
            for start in range(0, len(files), BATCH):
                ahead.append(readers.submit(self._read, files[start + 2 * BATCH : start + 3 * BATCH]))
                self._finish(ahead.popleft().result())
                yield min(BATCH, len(files) - start)

    def _read(self, files: list[File]) -> list[_Read]:
        with vector_cache.opened(self._sha256) as cache:
            return [self._read_one(file, cache) for file in files if not self._is_done(file)]

    def _read_one(self, file: File, cache: vector_cache.Cache) -> _Read:
        try:
            if Path(file.path).stat().st_size > MOST_BYTES:
                return _Read(file, problem=ENORMOUS)
            content = Path(file.path).read_bytes()
            digest = hashlib.sha256(content).hexdigest()
            if known := cache.look_up([digest]):
                return _Read(file, digest, vector=known[digest])
            picture = open_picture(io.BytesIO(content), LEAST_SIDE)
        except OSError:
            return _Read(file, problem=DAMAGED)
        except UnusablePictureError as error:
            return _Read(file, problem=str(error))
        with blaming(self._name):
            return _Read(file, digest, pixels=self.network().pixels(without_long_ends(picture)))

    def _finish(self, batch: list[_Read]) -> None:
        """Run the network on the pictures that need it, and remember what became of every file."""
        vectors = {read.digest: read.vector for read in batch if read.vector}
        if pixels := {read.digest: read.pixels for read in batch if read.pixels is not None}:
            with blaming(self._name):
                vectors |= zip(pixels, map(bytes, self.network().vectors(list(pixels.values()))), strict=True)
        usable = [read for read in batch if not read.problem]
        with vector_cache.opened(self._sha256) as cache:
            cache.keep(vectors | {str(read.file.stamp): read.digest.encode() for read in usable})
        self._vectors |= {read.file: vectors[read.digest] for read in usable}
        self._problems |= {read.file: read.problem for read in batch if read.problem}

    def network(self) -> Network:
        with self._loading:
            return loaded(self._folder, self._sha256)


@cache
def embedder_of(folder: Path, sha256: str, name: str) -> Embedder:
    """Give the one embedder that this process has for a model."""
    return Embedder(folder, sha256, name)


def without_long_ends(picture: Image.Image) -> Image.Image:
    """Keep the middle of a very long strip. A model scales the short side up, which would make it enormous."""
    width, height = (min(side, 20 * min(picture.size)) for side in picture.size)
    left = (picture.width - width) // 2
    top = (picture.height - height) // 2
    return picture if picture.size == (width, height) else picture.crop((left, top, left + width, top + height))
