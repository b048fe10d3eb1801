"""The model file: a zip of JSON and .npy arrays. docs/model-file.md gives the format."""

import json
import math
import os
import warnings
import zipfile
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from rankone import __version__
from rankone._files import replacing
from rankone._inputs import canonical
from rankone._types import Array

FORMAT = 1
MAX_UNPACKED_BYTES = 4 * 2**30
MAX_JSON_BYTES = 256 * 2**20

# The names are part of the format, and only these classes are ever built from a file.
_CLASSES = {
    "BasisRegression": "rankone._models.regression",
    "Factor": "rankone._solvers.least_squares",
    "Polynomial": "rankone.basis",
    "Radial": "rankone.basis",
    "Certificate": "rankone._solvers.solution",
    "LogisticRegression": "rankone._models.logistic",
    "LooSearchCV": "rankone._validation.search",
    "GaussianClassifier": "rankone._models.gaussian",
    "Gaussians": "rankone._solvers.gaussian",
    "Recipe": "rankone._solvers.gaussian",
    "Covariance": "rankone._solvers.covariance",
    "Moments": "rankone._solvers.moments",
    "SVC": "rankone._models.svm",
    "ThresholdClassifier": "rankone._models.threshold",
    **{f"kernels.{name}": "rankone.kernels" for name in ("Delta", "Linear", "Polynomial", "RBF")},
    **{f"kernels.{name}": "rankone.kernels._base" for name in ("Product", "Scaled", "Sum")},
    "TableEncoder": "rankone._tables.encoder",
    "Pipeline": "sklearn.pipeline",
    "MaxAbsScaler": "sklearn.preprocessing",
    "MinMaxScaler": "sklearn.preprocessing",
    "RobustScaler": "sklearn.preprocessing",
    "StandardScaler": "sklearn.preprocessing",
}


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a model to a file that holds only data. An existing file is replaced whole or not at all.

    It takes rankone's estimators, and Pipelines of them with scikit-learn's scalers. Anything else,
    such as a function of your own, is refused by name with a TypeError.
    """
    if not hasattr(model, "predict"):
        raise TypeError(f"save(model, path) takes a model first; got {type(model).__name__}.")
    arrays: list[Array] = []
    document = {
        "format": FORMAT,
        "written_by": f"rankone {__version__}",
        "model": _encode(model, arrays, "model"),
    }
    text = json.dumps(document, allow_nan=False, indent=1)
    if len(text) > MAX_JSON_BYTES or len(text) + sum(array.nbytes + 128 for array in arrays) > MAX_UNPACKED_BYTES:
        raise ValueError(f"The model is too large for a model file, which holds {MAX_UNPACKED_BYTES >> 30} GiB.")
    with replacing(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(zipfile.ZipInfo("model.json"), text, zipfile.ZIP_DEFLATED)
        for number, array in enumerate(arrays):
            with archive.open(f"arrays/{number}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model file. It runs no code from the file; a damaged or newer one raises ValueError."""
    with Path(path).open("rb") as stream:
        try:
            with zipfile.ZipFile(stream) as archive:
                return _read(archive)
        except _RefusedError as error:
            raise ValueError(f"{path} {error}") from None
        except Exception as error:
            # A damaged archive fails in many ways, down in zlib, JSON, NumPy or a constructor.
            raise ValueError(f"{path} is damaged, or is not a rankone model file ({error}).") from error


class _RefusedError(Exception):
    """The file is well formed, but this version will not open it."""


def _read(archive: zipfile.ZipFile) -> Any:
    unpacked = sum(member.file_size for member in archive.infolist())
    if unpacked > MAX_UNPACKED_BYTES or archive.getinfo("model.json").file_size > MAX_JSON_BYTES:
        raise _RefusedError(f"unpacks to {unpacked >> 20:,} MiB, which is more than a model file may hold.")
    document = json.loads(archive.read("model.json"))
    if document["format"] > FORMAT:
        raise _RefusedError(
            f"has format {document['format']}, from a newer rankone; this one reads up to {FORMAT}. Upgrade rankone."
        )
    if document["format"] != FORMAT:
        raise ValueError(f"there is no format {document['format']}")
    unread = set(archive.namelist())

    def read_array(number: int) -> Array:
        # Each array is read once, so the unpacked size also bounds the memory.
        unread.remove(name := f"arrays/{number}.npy")
        with archive.open(name) as member:
            array = np.lib.format.read_array(member, allow_pickle=False)
            if member.read(1):
                raise ValueError(f"{name} is longer than its header says")
        return array

    model = _decode(document["model"], read_array)
    if not hasattr(model, "predict"):
        raise ValueError("it holds no model")
    return model


def _known_class(name: str) -> Any:
    return getattr(import_module(_CLASSES[name]), name.removeprefix("kernels."))


def _encode(value: Any, arrays: list[Array], where: str) -> Any:
    def each(items: Any) -> list[Any]:
        return [_encode(item, arrays, where) for item in items]

    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list | range):
        return each(value)
    if isinstance(value, tuple):
        return {"tuple": each(value)}
    if isinstance(value, dict):
        return {"dict": [each(pair) for pair in value.items()]}
    if sparse.issparse(value):
        return {"csr": each([value.data, value.indices, value.indptr]), "shape": list(map(int, value.shape))}
    if isinstance(value, np.ma.MaskedArray):
        return {"masked": each([np.asarray(value.filled(0)), np.ma.getmaskarray(value)])}
    if isinstance(value, np.ndarray) and value.dtype == object:
        return {"objects": each(value.ravel()), "shape": value.shape}
    if isinstance(value, np.ndarray):
        arrays.append(value)
        return {"array": len(arrays) - 1}
    name = "kernels." * type(value).__module__.startswith("rankone.kernels") + type(value).__name__
    if name in ("kernels.Function", "kernels.FeatureMap"):
        return _encode(value.function, arrays, where)
    if name not in _CLASSES or type(value) is not _known_class(name):
        raise TypeError(
            f"Cannot save {getattr(value, '__name__', name)} (in {where}): a model file holds only data, "
            "rankone's own classes, and scikit-learn's Pipeline and scalers."
        )
    params = value.get_params(deep=False) if hasattr(value, "get_params") else vars(value)
    state = {key: item for key, item in vars(value).items() if key not in params}
    return {
        "class": name,
        "params": {key: _encode(item, arrays, f"{name}.{key}") for key, item in params.items()},
        "state": {key: _encode(item, arrays, f"{name}.{key}") for key, item in state.items()},
    }


def _decode(node: Any, read_array: Callable[[int], Array]) -> Any:
    def each(items: Any) -> list[Any]:
        return [_decode(item, read_array) for item in items]

    match node:
        case list():
            return each(node)
        case {"float": text}:
            return float(text)
        case {"tuple": items}:
            return tuple(each(items))
        case {"dict": pairs}:
            return dict(each(pairs))
        case {"csr": parts, "shape": shape}:
            return canonical(sparse.csr_array(tuple(each(parts)), shape=tuple(shape)))
        case {"masked": parts}:
            data, mask = each(parts)
            return np.ma.array(data, mask=mask)
        case {"objects": items, "shape": shape}:
            return np.fromiter(each(items), dtype=object, count=len(items)).reshape(shape)
        case {"array": number}:
            return read_array(number)
        case {"class": name, "params": params, "state": state}:
            if name not in _CLASSES:
                raise _RefusedError(f"holds a {name!r}, which this rankone does not know. A newer one may.")
            built = _known_class(name)(**dict(zip(params, each(params.values()), strict=True)))
            if clashes := [key for key in state if hasattr(type(built), key)]:
                raise ValueError(f"{name} cannot hold {clashes}")
            vars(built).update(zip(state, each(state.values()), strict=True))
            _try_out(built)
            return built
        case dict():
            raise ValueError(f"unknown entry with keys {sorted(node)}")
    return node


def _try_out(built: Any) -> None:
    """Fail now, and not at some later prediction, if an estimator's arrays do not fit together."""
    if hasattr(built, "predict") and "n_features_in_" in vars(built):
        with warnings.catch_warnings(action="ignore"):
            built.predict(np.zeros((1, built.n_features_in_)))
