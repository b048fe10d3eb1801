"""Which family fits a table, and on which of its columns."""

from typing import Any, NamedTuple

import numpy as np

from rankone._core.messages import InputError, Note
from rankone._core.types import Array
from rankone._evaluation.study.class_names import MOST_POOL_ROWS, Wordings, are_names_of_use, class_array, learned_names
from rankone._evaluation.study.dataset import Dataset, Features
from rankone._features.guesses import read_guesses
from rankone._models import family_named
from rankone._models.base.family import Family
from rankone._models.base.limits import Options
from rankone._models.settings import Settings
from rankone._models.vectors.family import MOST_ROWS, VECTORS, VectorAmounts
from rankone._models.vectors.guessed import Guessed
from rankone._models.vectors.kernel import Rows, parts_of
from rankone._tables.notes import TextLeftOut
from rankone._targets.base import Target


class ManyClasses(Note):
    count: int
    template = "With {count:#class}, a linear L2-SVM stands in for softmax regression, which is far slower to score."


class Size(NamedTuple):
    """The rows and classes that leave-one-out will face. A model that only picks rows faces none."""

    n_rows: int = 0
    n_classes: int = 0

    @classmethod
    def of(cls, data: Dataset) -> "Size":
        return cls(len(data.row_numbers), data.n_classes)


def choose_family(
    settings: Settings,
    predicts: str,
    features: Features,
    size: Size,
    notes: list[Note],
    wordings: Wordings | None = None,
) -> tuple[Family, Features]:
    """Choose the family for a table, and the features that it can use.

    Unless the user has asked for another, kernel least squares takes vectors, guesses, and text whose classes have
    `wordings`.
    The L2-SVM takes other text, and very many classes.
    """
    family = settings.family(predicts)
    if takes_vector_family(settings, features, size.n_rows, wordings or {}):
        return vector_family(predicts, features, wordings or {}), features
    l2_svm = family_named("l2-svm", predicts)
    takes_options = settings.options.keys() <= set(l2_svm.options) and settings.options.get("C", 1) < float("inf")
    if takes_options and settings.model in (None, "auto", "regression") and features.encoding.is_sparse:
        return l2_svm, features
    is_too_slow = family.limits.has_too_many_classes(size.n_rows, features.X.shape[1], size.n_classes)
    if takes_options and settings.model is None and is_too_slow:
        notes.append(ManyClasses(size.n_classes))
        return l2_svm, features
    return family, usable_features(family, settings.options, features, size, notes)


def takes_vector_family(settings: Settings, features: Features, n_labels: int, wordings: Wordings) -> bool:
    is_left_to_us = settings.or_auto().model == "auto" and n_labels <= MOST_ROWS
    suits = (
        features.encoding.has_vectors
        or bool(features.guesses)
        or are_names_of_use(wordings, features.encoding, n_labels)
    )
    return settings.model == "vectors" or (is_left_to_us and suits)


def vector_family(predicts: str, features: Features, wordings: Wordings) -> Family:
    """Make kernel least squares know the blocks of these features, and what names and guesses say of such rows."""
    return (VECTORS if predicts == "classes" else VectorAmounts()).for_table(block_params(predicts, features, wordings))


def block_params(predicts: str, features: Features, wordings: Wordings) -> dict[str, Any]:
    """Give a `BlockModel`'s parts, and any names and guesses, from a sample of the features' rows."""
    encoding = features.encoding
    sample = np.arange(features.X.shape[0])
    if len(sample) > MOST_POOL_ROWS:
        sample = np.sort(np.random.default_rng(0).choice(len(sample), MOST_POOL_ROWS, replace=False))
    X = features.X[sample]
    parts = parts_of([(block.kind, block.width) for block in encoding.blocks if block.width], X)
    priors = {
        "names": learned_names(wordings, encoding, Rows.of(X, parts)),
        "guessed": _guessed(features, sample, None if predicts == "amounts" else wordings, predicts == "labels"),
    }
    return {
        "parts": [tuple(part) for part in parts],
        **{name: prior.to_state() for name, prior in priors.items() if prior},
    }


def _guessed(features: Features, sample: Array, wordings: Wordings | None, are_several: bool) -> Guessed | None:
    """Learn what the guesses say of these classes, or of an amount, from a sample of the features' rows."""
    table = features.table
    guesses = read_guesses(
        table, features.guesses, None if wordings is None else list(wordings), are_several=are_several
    )
    guesses = [guess for guess in guesses if guess.name in features.parsed]
    if not guesses:
        return None
    positions = table.frame.index.get_indexer(features.parsed[guesses[0].name].index[sample])
    sources = np.array(features.encoding.plain.sources, dtype=object)
    spans = [np.flatnonzero(sources == guess.name) for guess in guesses]
    plain = features.encoding.plain_part(features.X[sample])
    return Guessed.learned(class_array(wordings or {}), plain, spans, [guess.leans[positions] for guess in guesses])


def usable_features(family: Family, options: Options, features: Features, size: Size, notes: list[Note]) -> Features:
    """Leave out any text that the family cannot take."""
    reason = features.encoding.is_sparse and family.limits.refuses_text(options, *size)
    if not reason:
        return features
    dense = [column for column in features.encoding.columns if not column.encoding().is_sparse]
    if features.text_was_asked_for or not dense:
        raise InputError("the table needs its text, but {reason}. {model=:auto} takes it.", reason=reason)
    rest = features.with_only(dense)
    notes.append(TextLeftOut([name for name in features.parsed if name not in rest.parsed], reason))
    return rest


def guess_notes(features: Features, target: Target, wordings: Wordings) -> list[Note]:
    """List what the user should know of how the guesses are read."""
    classes = list(wordings) if target.has_classes else None
    guesses = read_guesses(features.table, features.guesses, classes, are_several=target.predicted_as == "labels")
    return [note for guess in guesses for note in guess.notes]
