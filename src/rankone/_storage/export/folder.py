"""Put an export's files in the user's folder, over nothing but an earlier export's untouched ones."""

import json
from pathlib import Path

from rankone._core.files import digest_of
from rankone._core.graph import PRODUCER
from rankone._core.messages import InputError

MODEL = "model.onnx"


def digests_in(folder: Path) -> dict[str, str]:
    """Give the hash of each file in a folder, by its path there."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): digest_of(path).hex() for path in files}


def check_free(folder: Path, names: list[str], *, force: bool) -> None:
    """Refuse to write these files over any that is not an earlier export's, or has been edited since."""
    earlier = _untouched_files(folder)
    taken = [name for name in names if (folder / name).exists() and name not in earlier]
    if taken and not force:
        template = "writing here would erase {names:list}, which rankone did not write, or which was edited since. "
        raise InputError(template + "Choose another folder, or give {force=}.", names=taken, source=folder)


def move_into(draft: Path, folder: Path) -> list[str]:
    """Move a finished export into place, and remove what an earlier one had besides. List its files."""
    names = list(digests_in(draft))
    stale = _untouched_files(folder).difference(names)
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (draft / name).replace(folder / name)
    for name in stale:
        (folder / name).unlink()
    return names


def _untouched_files(folder: Path) -> set[str]:
    import onnx

    try:
        model = onnx.load_model_from_string((folder / MODEL).read_bytes())
        written = json.loads({entry.key: entry.value for entry in model.metadata_props}["files"])
    except Exception:
        # There is none, or it is another program's. Protobuf's errors have no common kind.
        return set()
    if model.producer_name != PRODUCER:
        return set()
    inside = {name: path for name in written if folder.resolve() in (path := (folder / name).resolve()).parents}
    return {
        MODEL,
        *(name for name, path in inside.items() if path.is_file() and digest_of(path).hex() == written[name]),
    }
