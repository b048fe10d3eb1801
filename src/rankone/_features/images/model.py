"""Which vision model is meant, and where its files are."""

import hashlib
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Self

from rankone._core import progress
from rankone._core.extras import install_command, is_installed
from rankone._core.files import digest_of
from rankone._core.messages import InputError, Note
from rankone._core.state import Fields, State
from rankone._features.columns.image import PACKAGES
from rankone._features.images.embedder import Embedder, embedder_of
from rankone._features.text.embedding import another_hash, blaming, folder_named, hub, is_path
from rankone._features.text.embedding.settings import UnusableError

DEFAULT_MODEL = "facebook/dinov2-small"
PREPROCESSOR = "preprocessor_config.json"
# The weights come last, so that a model of another kind is refused before they are downloaded.
FILES = (PREPROCESSOR, "config.json", "model.safetensors")
# Model files record the hash, which covers this. Any change to how a picture becomes a vector needs a new one.
RECIPE = b"images 1"


class DownloadingModel(Note):
    name: str
    size: str
    template = (
        "Downloading the image model {name} from Hugging Face{size}. This happens once, and your images stay on this "
        "machine. {embed=} names another model."
    )


@dataclass(frozen=True)
class ImageModel:
    """A model's Hugging Face name or folder, the hash of its files, and the length of its vectors.

    `revision` is the commit on Hugging Face, if that is where it came from.
    """

    name: str
    sha256: str
    width: int
    revision: str | None = None

    @classmethod
    def named(cls, name: str) -> Self:
        """Load a model by its folder, its name, or `name@revision`. Download it if this machine lacks it."""
        require_extra()
        with blaming(name):
            found = cls._unmeasured(name, None)
            return replace(found, width=found.embedder().width)

    @classmethod
    def _unmeasured(cls, name: str, revision: str | None) -> Self:
        if folder := folder_named(name):
            return cls(str(folder), _hash_of(folder), 0)
        name, _, wanted = str(name).partition("@")
        folder = _snapshot(name, wanted or revision)
        return cls(name, _hash_of(folder), 0, folder.name)

    def moved_to(self, name: str) -> Self:
        """Find the same model in a folder, or under a name on Hugging Face, from which it is downloaded if need be."""
        require_extra()
        with blaming(name):
            found = self._unmeasured(name, self.revision)
        if found.sha256 != self.sha256:
            raise another_hash(name)
        return replace(found, width=self.width)

    def embedder(self) -> Embedder:
        """Find its files on this machine. Nothing is downloaded."""
        require_extra()
        is_folder = Path(self.name).is_dir()
        for folder in [Path(self.name)] if is_folder else hub.cached_snapshots(self.name, self.revision):
            with suppress(UnusableError):
                if _hash_of(folder) == self.sha256:
                    return embedder_of(folder, self.sha256, self.name)
        if is_folder:
            raise another_hash(self.name)
        template = "the model needs the image model {name!r}, which is not on this machine. "
        advice = "Give its folder as {embed=}." if is_path(self.name) else "To fetch it, give {embed=:{name}}."
        raise InputError(template + advice, name=self.name)

    def to_state(self) -> State:
        return asdict(self)

    @classmethod
    def restored(cls, state: Fields) -> Self:
        revision = state.take("revision", str, optional=True)
        return cls(state.take("name", str), state.take("sha256", str), state.take("width", int), revision)


def require_extra() -> None:
    if not is_installed(*PACKAGES):
        raise InputError(
            "Images need some packages that are not installed. Run: {command}", command=install_command("images")
        )


def is_for_images(name: str) -> bool:
    """Say whether a folder or a name on Hugging Face is a model of images, and not of text."""
    if folder := folder_named(name):
        return (folder / PREPROCESSOR).is_file()
    name, _, revision = str(name).partition("@")
    if snapshots := hub.cached_snapshots(name, None):
        return any((folder / PREPROCESSOR).is_file() for folder in snapshots)
    import huggingface_hub

    with hub.fetching(name):
        info = huggingface_hub.model_info(name, revision=revision or None)
    return any(sibling.rfilename == PREPROCESSOR for sibling in info.siblings or ())


def _snapshot(name: str, revision: str | None) -> Path:
    """Give a folder with all of a model's files. Hugging Face is asked only if this machine has none."""
    import huggingface_hub

    for folder in hub.cached_snapshots(name, revision):
        if folder.name.startswith(revision or "") and all((folder / file).is_file() for file in FILES):
            return folder
    with hub.fetching(name):
        info = huggingface_hub.model_info(name, revision=revision, files_metadata=True)
    sizes = {sibling.rfilename: sibling.size or 0 for sibling in info.siblings or ()}
    if lacking := [file for file in FILES if file not in sizes]:
        raise _lacking(lacking[0])
    megabytes = round(sum(sizes[file] for file in FILES) / 1e6)
    progress.observer.get().announce(DownloadingModel(name, f" ({megabytes:,} MB)" if megabytes else ""))
    progress.restart(f"Downloading {name}")
    with hub.fetching(name):
        paths = [huggingface_hub.hf_hub_download(name, file, revision=info.sha) for file in FILES]
    return Path(paths[0]).parent


def _hash_of(folder: Path) -> str:
    if lacking := [file for file in FILES if not (folder / file).is_file()]:
        raise _lacking(lacking[0])
    return hashlib.sha256(b"".join([RECIPE, *(digest_of(folder / file) for file in FILES)])).hexdigest()


def _lacking(file: str) -> UnusableError:
    template = "there is no {file}. For images, {embed=} needs a vision model such as " + DEFAULT_MODEL
    return UnusableError(template, file=file)
