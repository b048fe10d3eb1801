"""Which of a model's files make its vectors, and their hash."""

import hashlib
import posixpath
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path, PureWindowsPath

from rankone._core.files import Stamp, digest_of, stamp_of
from rankone._features.text.embedding.external_weights import weight_files
from rankone._features.text.embedding.settings import (
    POOLING,
    SENTENCE_CONFIGS,
    Find,
    Settings,
    UnusableError,
    read_first_recipe,
    read_settings,
)

TOKENIZER = "tokenizer.json"
NETWORK = "onnx/model.onnx"
# Model files record a recipe, so any change to the hash or to the vectors needs a new number.
RECIPE = 2
# That of format 2, which hashed at most four files and followed two settings.
FIRST_RECIPE = 1

Paths = dict[str, Path]


@dataclass(frozen=True)
class ModelFiles:
    """A model's files by their names. The network is always under NETWORK, wherever it lies.

    The `fingerprint` covers all that affects the vectors. `sha256` is what a model file records, which is the same
    except in the first recipe.
    """

    paths: Paths = field(compare=False)
    settings: Settings = field(compare=False)
    fingerprint: str
    sha256: str


def in_folder(folder: Path) -> Find:
    """Make a function that finds a model's files in a folder."""

    def find(name: str) -> Path | None:
        path = folder / checked_name(name)
        return path if path.is_file() else None

    return find


def checked_name(name: str) -> str:
    """Refuse a file's name that leads out of the model's folder."""
    # This kind of path knows both kinds of slash, and drives.
    path = PureWindowsPath(name)
    if path.anchor or ".." in path.parts:
        raise UnusableError("it refers to {file!r}, which is outside its folder", file=name)
    return posixpath.normpath(name)


def readings(find: Find, recipe: int) -> list[ModelFiles]:
    """Gather a model's files, in each way that the recipe may have read them. The current recipe has one."""
    try:
        return list(_first_readings(find)) if recipe == FIRST_RECIPE else [_current_reading(find)]
    except OSError as error:
        raise UnusableError("{file} cannot be read ({cause})", file=error.filename, cause=error.strerror) from None


def _current_reading(find: Find) -> ModelFiles:
    paths: Paths = {}

    def find_and_keep(name: str) -> Path | None:
        path = find(name)
        if path:
            paths[name] = path
        return path

    # The settings come first, so that a model is refused before its weights are downloaded.
    settings = read_settings(find_and_keep)
    paths |= _tokenizer_and_network(find)
    fingerprint = _fingerprint(paths, RECIPE)
    return ModelFiles(paths, settings, fingerprint, fingerprint)


def _first_readings(find: Find) -> Iterator[ModelFiles]:
    """Read the files with and without each file of settings, since the first recipe took a partial cache as whole."""
    needed = _tokenizer_and_network(find)
    for names in ([POOLING, SENTENCE_CONFIGS[0]], [POOLING], [SENTENCE_CONFIGS[0]], []):
        optional = {name: path for name in names if (path := find(name))}
        paths = needed | optional
        digests = [digest_of(paths[name]) for name in sorted([TOKENIZER, NETWORK, *optional])]
        sha256 = hashlib.sha256(b"".join(digests)).hexdigest()
        yield ModelFiles(paths, read_first_recipe(optional.get), _fingerprint(paths, FIRST_RECIPE), sha256)


def _tokenizer_and_network(find: Find) -> Paths:
    """Find the tokenizer, the network, and any weights that it keeps in other files."""
    tokenizer = find(TOKENIZER)
    if tokenizer is None:
        raise _lacking(TOKENIZER)
    name = NETWORK if find(NETWORK) else "model.onnx"
    network = find(name)
    if network is None:
        raise _lacking(NETWORK)
    paths = {TOKENIZER: tokenizer, NETWORK: network}
    for location in _weight_files(network, stamp_of(network)):
        weights_name = posixpath.join(posixpath.dirname(name), location)
        weights = find(weights_name)
        if weights is None:
            raise UnusableError("there is no {file}, which holds its weights", file=weights_name)
        paths[f"weights:{location}"] = weights
    return paths


def _lacking(name: str) -> UnusableError:
    template = "there is no {file}. {embed=} needs a model in ONNX form, such as Xenova/all-MiniLM-L6-v2"
    return UnusableError(template, file=name)


def _fingerprint(paths: Paths, recipe: int) -> str:
    lines = [f"{digest_of(path).hex()} {name}\n" for name, path in sorted(paths.items())]
    return hashlib.sha256("".join([f"recipe {recipe}\n", *lines]).encode()).hexdigest()


@lru_cache(16)
def _weight_files(network: Path, stamp: Stamp) -> list[str]:
    try:
        return weight_files(network)
    except ValueError:
        raise UnusableError("its {file} is damaged, or is not in ONNX form", file=network.name) from None
