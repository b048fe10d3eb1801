"""A tree of plain values and arrays as a zip of JSON and .npy files, and back. Nothing here builds an estimator."""

import json
import math
import zipfile
from collections.abc import Callable
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from rankone import __version__
from rankone._core.types import Array

MAX_UNPACKED_BYTES = 4 * 2**30
MAX_JSON_BYTES = 256 * 2**20


class Saved(NamedTuple):
    """An object, as the name of its class and its state."""

    name: str
    state: dict[str, Any]


class RefusedError(Exception):
    """The file is well formed, but this version will not open it."""


def write(model: Any, format: int, stream: BinaryIO, describe: Callable[[Any, str], Saved]) -> None:
    """Write a model to a stream. `describe` is given each object that is not plain data, and where it was found."""
    arrays: list[Array] = []

    def encode(value: Any, where: str) -> Any:
        """Turn a value into JSON. An array is set aside in `arrays`, and its number stands for it."""

        def each(items: Any) -> list[Any]:
            return [encode(item, where) for item in items]

        value = value.item() if isinstance(value, np.generic) else value
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": str(value)}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, list | range):
            return each(value)
        if isinstance(value, tuple):
            return {"tuple": each(value)}
        if isinstance(value, dict) and all(isinstance(key, str) for key in value):
            owner = where.partition(".")[0]
            return {"fields": {key: encode(item, f"{owner}.{key}") for key, item in value.items()}}
        if isinstance(value, dict):
            return {"dict": [each(pair) for pair in value.items()]}
        if hasattr(value, "indptr"):
            return {"csr": each([value.data, value.indices, value.indptr]), "shape": list(map(int, value.shape))}
        if isinstance(value, np.ndarray) and value.dtype == object:
            return {"objects": each(value.ravel()), "shape": value.shape}
        if isinstance(value, np.ndarray):
            arrays.append(value)
            return {"array": len(arrays) - 1}
        name, state = describe(value, where)
        return {"class": name, "state": encode(state, name)["fields"]}

    document = {"format": format, "written_by": f"rankone {__version__}", "model": encode(model, "model")}
    text = json.dumps(document, allow_nan=False, indent=1)
    if len(text) > MAX_JSON_BYTES or len(text) + sum(array.nbytes + 128 for array in arrays) > MAX_UNPACKED_BYTES:
        raise ValueError(f"The model is too large for a model file, which holds {MAX_UNPACKED_BYTES >> 30} GiB.")
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(zipfile.ZipInfo("model.json"), text, zipfile.ZIP_DEFLATED)
        for number, array in enumerate(arrays):
            with archive.open(f"arrays/{number}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def read(stream: BinaryIO, newest_format: int, revive: Callable[[int, Saved], Any]) -> Any:
    """Read a model from a stream.

    `revive` is given the file's format and each object, innermost first, and returns what stands for it.
    """
    with zipfile.ZipFile(stream) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        if unpacked > MAX_UNPACKED_BYTES or archive.getinfo("model.json").file_size > MAX_JSON_BYTES:
            raise RefusedError(f"unpacks to {unpacked >> 20:,} MiB, which is more than a model file may hold.")
        document = json.loads(archive.read("model.json"))
        format = document["format"]
        if format > newest_format:
            raise RefusedError(
                f"has format {format}, from a newer rankone; this one reads up to {newest_format}. Upgrade rankone."
            )
        if format not in range(1, newest_format + 1):
            raise ValueError(f"there is no format {format}")
        unread = set(archive.namelist())

        def read_array(number: int) -> Array:
            name = f"arrays/{number}.npy"
            # Each array is read once, so the unpacked size also bounds the memory.
            unread.remove(name)
            with archive.open(name) as member:
                array = np.lib.format.read_array(member, allow_pickle=False)
                if member.read(1):
                    raise ValueError(f"{name} is longer than its header says")
            return array

        return _decode(document["model"], read_array, lambda saved: revive(format, saved))


def _decode(node: Any, read_array: Callable[[int], Array], revive: Callable[[Saved], Any]) -> Any:
    """Turn a node of the JSON back into the value that `write` encoded."""

    def each(items: Any) -> list[Any]:
        return [_decode(item, read_array, revive) for item in items]

    def named(fields: dict[str, Any]) -> dict[str, Any]:
        return dict(zip(fields, each(fields.values()), strict=True))

    match node:
        case list():
            return each(node)
        case {"float": text}:
            return float(text)
        case {"tuple": items}:
            return tuple(each(items))
        case {"fields": fields}:
            return named(fields)
        case {"dict": pairs}:
            return dict(each(pairs))
        case {"csr": parts, "shape": shape}:
            return revive(Saved("csr", {"parts": tuple(each(parts)), "shape": tuple(shape)}))
        case {"masked": parts}:
            return np.ma.MaskedArray(*each(parts))
        case {"objects": items, "shape": shape}:
            return np.fromiter(each(items), dtype=object, count=len(items)).reshape(shape)
        case {"array": number}:
            return read_array(number)
        case {"class": name, "params": params, "state": attributes}:
            return revive(Saved(name, {"params": named(params), "attributes": named(attributes)}))
        case {"class": name, "state": state}:
            return revive(Saved(name, named(state)))
        case dict():
            raise ValueError(f"unknown entry with keys {sorted(node)}")
    return node
