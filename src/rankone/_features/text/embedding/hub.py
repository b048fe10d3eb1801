"""A model's files from Hugging Face, all of one commit, in that library's own cache."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rankone._core import progress
from rankone._core.files import replacing
from rankone._core.messages import OptionError
from rankone._features.text.embedding.files import RECIPE, checked_name, in_folder, readings
from rankone._features.text.embedding.settings import UnusableError
from rankone._features.vector_cache import private_folder


class NoRevisionError(OptionError):
    """Hugging Face has no such model, or no such revision of it."""


def cached_snapshots(name: str, first: str | None) -> list[Path]:
    """List a model's folders on this machine, each named for its commit. Any of them may lack some files.

    They start with the commit `first`, or else with the one that the cache takes for the newest.
    """
    snapshots = _snapshots_folder(name)
    with suppress(OSError):
        first = first or (snapshots.parent / "refs" / "main").read_text()
    return sorted(snapshots.glob("*/"), key=lambda folder: (folder.name != first, folder.name))


def complete_snapshot(name: str, revision: str | None) -> Path:
    """Give a folder with all of a model's files. Hugging Face is asked only if an earlier download is not whole.

    Its cache does not say which files a model has, so the hash of each whole download is noted in ours.
    """
    key = hashlib.sha256(f"{name}@{revision}".encode()).hexdigest()[:32]
    note = private_folder() / f"download-{key}.json"
    with suppress(OSError, ValueError, KeyError, TypeError, UnusableError):
        noted = json.loads(note.read_bytes())
        folder = _snapshots_folder(name) / str(noted["commit"])
        if _hash_of(folder) == noted["sha256"]:
            return folder
    folder = download(name, revision, RECIPE)
    with replacing(note) as stream:
        stream.write(json.dumps({"commit": folder.name, "sha256": _hash_of(folder)}).encode())
    return folder


def download(name: str, revision: str | None, recipe: int) -> Path:
    """Fetch whichever files the recipe needs and the cache lacks. With no `revision`, they are the newest."""
    import huggingface_hub

    progress.restart(f"Downloading {name}")
    with fetching(name):
        info = huggingface_hub.model_info(name, revision=revision)
    listed = {sibling.rfilename for sibling in info.siblings or ()}

    def fetch(file_name: str) -> Path | None:
        file_name = checked_name(file_name)
        if file_name not in listed:
            return None
        with fetching(name):
            return Path(huggingface_hub.hf_hub_download(name, file_name, revision=info.sha))

    readings(fetch, recipe)
    return _snapshots_folder(name) / str(info.sha)


def _hash_of(folder: Path) -> str:
    return readings(in_folder(folder), RECIPE)[0].sha256


def _snapshots_folder(name: str) -> Path:
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE, f"models--{name.replace('/', '--')}", "snapshots")


@contextmanager
def fetching(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # The library and its HTTP client raise exceptions of no common kind.
        is_absent = getattr(getattr(error, "response", None), "status_code", None) == 404
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        template = "{option:{name}} is not a folder, and cannot be fetched from Hugging Face: {cause}"
        raise (NoRevisionError if is_absent else OptionError)("embed", template, name=name, cause=cause) from None
