"""The model file. docs/model-file.md gives the format."""

import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from rankone._core.files import replacing
from rankone._core.messages import OptionError
from rankone._core.registry import Registry
from rankone._models import families
from rankone._storage import archive, format_1, format_2, scikit_learn
from rankone._storage.archive import RefusedError, Saved

FORMAT = 3
_KERNELS = ("Additive", "Delta", "Laplace", "Linear", "Polynomial", "RBF")

# The names are part of the format. Only these classes, and the families' estimators, are ever built from a file.
_CLASSES: Registry[Any] = Registry(
    {
        "LooSearchCV": "rankone._evaluation.search.LooSearchCV",
        "MultilabelClassifier": "rankone._models.multilabel.estimator.MultilabelClassifier",
        "ThresholdClassifier": "rankone._models.threshold.ThresholdClassifier",
        **{name: f"rankone.basis.{name}" for name in ("Polynomial", "Radial")},
        **{f"kernels.{name}": f"rankone.kernels.{name}" for name in _KERNELS},
        "kernels.Mixture": "rankone.kernels._mixture.Mixture",
        **{f"kernels.{name}": f"rankone.kernels._base.{name}" for name in ("Product", "Scaled", "Sum")},
        "TableEncoder": "rankone._features.encoder.TableEncoder",
        "TablePipeline": "rankone._evaluation.table_pipeline.TablePipeline",
        "Conformal": "rankone._evaluation.conformal.Conformal",
        "Pipeline": "sklearn.pipeline.Pipeline",
        **{name: f"sklearn.preprocessing.{name}" for name in scikit_learn.SCALERS},
    }
)


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a model to a file that holds only data. An existing file is replaced whole or not at all.

    Parameters
    ----------
    model : one of rankone's estimators, or a Pipeline of one with scikit-learn's scalers
        Anything else, such as a function of your own, is refused by name with a TypeError.
    path : where to write it

    Examples
    --------
    >>> from rankone import LogisticRegression, load, save, datasets
    >>> X, y = datasets.make_gaussians(100, random_state=0)
    >>> save(LogisticRegression().fit(X, y), "model.rankone")
    """
    if not hasattr(model, "predict"):
        raise TypeError(f"save(model, path) takes a model first; got {type(model).__name__}.")
    with replacing(path) as stream:
        write_model(model, stream)


def write_model(model: Any, stream: BinaryIO) -> None:
    archive.write(model, FORMAT, stream, _describe)


def load(path: str | os.PathLike[str], *, embed: str | None = None) -> Any:
    """Read a model file. It runs no code from the file; a damaged or newer one raises ValueError.

    Parameters
    ----------
    path : the model file
    embed : for a model of text or images that is not on this machine, its name or folder
        A name fetches the revision that the model was fitted with. Nothing else is downloaded.

    Examples
    --------
    >>> from rankone import LogisticRegression, load, save, datasets
    >>> X, y = datasets.make_gaussians(100, random_state=0)
    >>> save(LogisticRegression().fit(X, y), "model.rankone")
    >>> load("model.rankone").predict([[1, 1]])
    array([1])
    """

    def revive(format: int, saved: Saved) -> Any:
        built = _revive(format, saved)
        if saved.name == "TableEncoder" and hasattr(built, "encoding_") and built.encoding_.embeddings:
            encoders.append(built)
        return built

    encoders: list[Any] = []
    model = _read(path, revive, lambda model: hasattr(model, "predict"))
    if embed and not encoders:
        raise OptionError("embed", "{option} is for a model that was fitted with embeddings, and this one was not.")
    for encoder in encoders if embed else ():
        encoder.encoding_ = encoder.encoding_.with_embedding_from(embed)
    return model


def outline(path: str | os.PathLike[str]) -> Saved:
    """Read a model file's states in the current format, with nothing built from them."""
    saved: Saved = _read(path, _current, lambda model: isinstance(model, Saved))
    return saved


def _read(path: str | os.PathLike[str], revive: Callable[[int, Saved], Any], is_model: Callable[[Any], bool]) -> Any:
    with Path(path).open("rb") as stream:
        try:
            if not is_model(model := archive.read(stream, FORMAT, revive)):
                raise ValueError("it holds no model")
        except RefusedError as error:
            raise ValueError(f"{path} {error}") from None
        except Exception as error:
            # A damaged archive fails in many ways, down in zlib, JSON, NumPy or a constructor.
            raise ValueError(f"{path} is damaged, or is not a rankone model file ({error}).") from error
    return model


def _known_class(name: str) -> Any:
    estimators = (family.estimator for family in families())
    return _CLASSES.get(name) or next((kind for kind in estimators if kind.__name__ == name), None)


def _describe(value: Any, where: str) -> Saved:
    name = type(value).__name__
    name = f"kernels.{name}" if type(value).__module__.startswith("rankone.kernels") else name
    if type(value) is not _known_class(name):
        # A kernel that wraps a function is refused under that function's name.
        culprit = getattr(value.function if name.startswith("kernels.") else value, "__name__", name)
        raise TypeError(
            f"Cannot save {culprit} (in {where}): a model file holds only data, "
            "rankone's own classes, and scikit-learn's Pipeline and scalers."
        )
    return Saved(name, value.to_state() if hasattr(value, "to_state") else scikit_learn.to_state(value))


def _current(format: int, saved: Saved) -> Any:
    """Migrate an object through each format after its own."""
    if saved.name == "csr":
        return saved
    if format == 1 and saved.name in format_1.RECORDS:
        return saved.state["params"]
    if format < 2:
        saved = format_1.migrated(saved)
    if format < 3:
        saved = format_2.migrated(saved)
    return saved


def _revive(format: int, saved: Saved) -> Any:
    from scipy.sparse import csr_array

    from rankone._core.inputs import canonical

    if saved.name == "csr":
        return canonical(csr_array(saved.state["parts"], shape=saved.state["shape"]))
    if not isinstance(current := _current(format, saved), Saved):
        return current
    name, state = current
    if (kind := _known_class(name)) is None:
        raise RefusedError(f"holds a {name!r}, which this rankone does not know. A newer one may.")
    built = kind.from_state(state) if hasattr(kind, "from_state") else scikit_learn.from_state(kind, state)
    # Fail now, and not at some later prediction, if an estimator's arrays do not fit together.
    if hasattr(built, "predict") and "n_features_in_" in vars(built):
        with warnings.catch_warnings(action="ignore"):
            built.predict(np.zeros((1, built.n_features_in_)))
    return built
