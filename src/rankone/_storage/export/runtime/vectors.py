"""Read vectors, and turn images into them."""

import io
import json
from pathlib import Path
from typing import Any

import numpy as np

from rankone._core.pictures import UnusablePictureError, open_picture
from rankone._features.images.embedder import LEAST_SIDE, without_long_ends
from rankone._storage.export.runtime.cells import unreadable
from rankone._storage.export.runtime.main import network
from rankone._tables.cells import MISSING_NUMBER, name_key


def read_vectors(cells: list[Any], column: dict[str, Any]) -> list[Any]:
    """Read lists of numbers, or their JSON. A gap is a vector of NaN."""
    vectors = np.full((len(cells), column["width"]), np.nan, np.float32)
    for place, cell in enumerate(cells):
        if not isinstance(cell, list | tuple | np.ndarray) and name_key(cell) in MISSING_NUMBER:
            continue
        try:
            entries = json.loads(cell) if isinstance(cell, str) else cell
            vector = np.array([None if entry == "" else entry for entry in entries], float)
        except (ValueError, TypeError):
            raise unreadable(cells, place, column, "is not a list of numbers") from None
        if vector.shape not in ((0,), (column["width"],)) or (abs(vector) > np.finfo(np.float32).max).any():
            raise unreadable(cells, place, column, f"is not a list of {column['width']} finite numbers")
        vectors[place, : len(vector)] = vector
    return list(vectors)


def read_images(cells: list[Any], column: dict[str, Any]) -> list[Any]:
    """Take a file's bytes, or its path. A network share is never looked at."""
    sources: list[Any] = []
    for cell in cells:
        name = "" if cell is None or isinstance(cell, bytes) else str(cell).strip().replace("\\", "/")
        is_file = not name.startswith("//") and Path(name).is_file()
        sources.append(io.BytesIO(cell) if isinstance(cell, bytes) else Path(name) if is_file else None)
    return sources


def feed_images(source: dict[str, Any], files: list[Any]) -> dict[str, Any]:
    """Give a vector of length 1 for each image, or zeros for one that is missing or damaged."""
    vectors = np.zeros((len(files), source["width"]))
    for row, file in enumerate(files):
        try:
            picture = file and without_long_ends(open_picture(file, LEAST_SIDE))
        except UnusablePictureError:
            continue
        if picture:
            [[vectors[row]]] = network(source["network"]).run(None, {"pixels": pixels_of(picture, source)[np.newaxis]})
    return {source["name"]: vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)}


def pixels_of(picture: Any, sizing: dict[str, Any]) -> Any:
    """Resize a picture, keep its middle, and scale its colours, as (3, height, width)."""
    size = sizing["size"] or [int(sizing["shortest"] * side / min(picture.size)) for side in picture.size]
    picture = picture.resize(tuple(size), sizing["resample"])
    width, height = sizing["crop"]
    left = (picture.width - width) // 2
    top = (picture.height - height) // 2
    colours = np.asarray(picture.crop((left, top, left + width, top + height)), np.float64)
    return ((colours * sizing["rescale"] - sizing["mean"]) / sizing["deviation"]).transpose(2, 0, 1).astype(np.float32)
