"""Sentence embeddings by ONNX Runtime, on this machine. Only a model's own files are ever fetched."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Self

import numpy as np

from rankone._core.extras import install_command
from rankone._core.messages import InputError, OptionError
from rankone._core.state import Fields, State
from rankone._core.types import Array
from rankone._features import vector_cache
from rankone._features.text.embedding import hub
from rankone._features.text.embedding.files import FIRST_RECIPE, RECIPE, ModelFiles, in_folder, readings
from rankone._features.text.embedding.network import loaded
from rankone._features.text.embedding.settings import UnusableError


@dataclass(frozen=True)
class Embedding:
    """A model's Hugging Face name or folder, the hash of its files, and the length of its vectors.

    `revision` is the commit on Hugging Face, if that is known. `recipe` says how the files are hashed and read.
    """

    name: str
    sha256: str
    width: int
    revision: str | None = None
    recipe: int = RECIPE

    @classmethod
    def named(cls, name: str) -> Self:
        """Load a model by its folder, its name, or `name@revision`. Download any files that this machine lacks."""
        _require_extra()
        revision = None
        with blaming(name):
            if folder := folder_named(name):
                name = str(folder)
            else:
                name, _, wanted = str(name).partition("@")
                folder = hub.complete_snapshot(name, wanted or None)
                revision = folder.name
            [files] = readings(in_folder(folder), RECIPE)
            return cls(name, files.sha256, loaded(files).width, revision)

    def moved_to(self, name: str) -> Self:
        """Find the same model in a folder, or under a name on Hugging Face, from which it is downloaded if need be."""
        _require_extra()
        with blaming(name):
            if folder := folder_named(name):
                if not self._files_in(folder):
                    raise another_hash(name)
                return replace(self, name=str(folder), revision=None)
            name, _, wanted = str(name).partition("@")
            for snapshot in self._snapshots(name, wanted):
                if self._files_in_snapshot(snapshot):
                    return replace(self, name=name, revision=snapshot.name)
        raise another_hash(name)

    def _snapshots(self, name: str, wanted: str) -> Iterator[Path]:
        """Give the folders where a model from Hugging Face may be: those on this machine, and then new downloads."""
        yield from hub.cached_snapshots(name, self.revision)
        if self.revision and not wanted:
            # A copy under another name, or a history that was rewritten, lacks the commit but may have the files.
            with suppress(hub.NoRevisionError):
                yield hub.download(name, self.revision, self.recipe)
        yield hub.download(name, wanted or None, self.recipe)

    def _files_in(self, folder: Path) -> ModelFiles | None:
        """Gather a folder's files, if they have this model's hash."""
        return next((files for files in readings(in_folder(folder), self.recipe) if files.sha256 == self.sha256), None)

    def _files_in_snapshot(self, snapshot: Path) -> ModelFiles | None:
        """Do the same for a folder in the cache, which may be incomplete."""
        with suppress(UnusableError):
            return self._files_in(snapshot)
        return None

    def local_files(self) -> ModelFiles:
        """Find its files on this machine. Nothing is downloaded."""
        if Path(self.name).is_dir():
            if files := self._files_in(Path(self.name)):
                return files
            raise another_hash(self.name)
        for snapshot in hub.cached_snapshots(self.name, self.revision):
            if files := self._files_in_snapshot(snapshot):
                return files
        template = "the model needs the embeddings {name!r}, which are not on this machine. "
        advice = "Give their folder as {embed=}." if is_path(self.name) else "To fetch them, give {embed=:{name}}."
        raise InputError(template + advice, name=self.name)

    def __call__(self, texts: Sequence[str]) -> Array:
        """Give a row of length 1 for each text, or of zeros for an empty one."""
        _require_extra()
        with blaming(self.name):
            files = self.local_files()
            found = vector_cache.vectors(files.fingerprint, set(texts) - {""}, lambda new: loaded(files).batches(new))
        found[""] = bytes(4 * self.width)
        return np.frombuffer(b"".join(found[text] for text in texts), np.float32).reshape(-1, self.width)

    def to_state(self) -> State:
        return asdict(self)

    @classmethod
    def restored(cls, state: Fields) -> Self:
        recipe = state.take("recipe", int)
        if recipe not in (FIRST_RECIPE, RECIPE):
            raise state.error("recipe", f"cannot be {recipe}")
        revision = state.take("revision", str, optional=True)
        return cls(state.take("name", str), state.take("sha256", str), state.take("width", int), revision, recipe)


def _require_extra() -> None:
    if not all(map(find_spec, ("tokenizers", "huggingface_hub", "platformdirs"))):
        template = "Embeddings need some packages that are not installed. Run: {command}"
        raise OptionError("embed", template, command=install_command("text"))


def folder_named(name: str) -> Path | None:
    folder = Path(name).expanduser()
    return folder.resolve() if folder.is_dir() else None


def is_path(name: str) -> bool:
    """Say whether a saved name is a folder's, on any system."""
    return name.startswith("/") or "\\" in name


def another_hash(name: str) -> InputError:
    template = (
        "{name!r} is not the embedding model that was fitted with: its files have another hash. "
        "Give that one's folder, or its NAME@REVISION on Hugging Face, as {embed=}; or fit again."
    )
    return InputError(template, name=name)


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Put the model's name on whatever is found wrong with its files."""
    try:
        yield
    except UnusableError as error:
        raise OptionError("embed", "{name!r} cannot be run: {cause}.", name=str(name), cause=error) from None
