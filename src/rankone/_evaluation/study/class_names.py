"""The classes' names and descriptions, as what a model knows before its first label."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from rankone._core.messages import Note
from rankone._core.types import Array
from rankone._evaluation.study.dataset import Features
from rankone._features.table_encoding import TableEncoding
from rankone._features.text.encoding import LONG_TEXT, TERMS, VECTORS
from rankone._models.vectors.kernel import Rows
from rankone._models.vectors.names import Names
from rankone._tables.decisions import decision_of_label
from rankone._targets.base import Target
from rankone._targets.reading import read_target

# The names settle among at most so many of the table's rows.
MOST_POOL_ROWS = 4000
# With no embedding, they are worth a change of model only up to so many labels for each class, and so many in all.
LABELS_A_CLASS = 20
MOST_LABELS = 2000
# An embedding clearly helps short texts in at least so many classes, while each has few labels.
MANY_CLASSES = 8
# These say nothing of a row's text.
_EMPTY_NAMES = ("other", "others", "none", "unknown", "misc", "rest")

# Each class, as the labels would spell it, with the words that stand for it.
Wordings = Mapping[Any, str]


class EmbeddingWouldHelp(Note):
    count: int
    template = "With short texts in {count} classes, {embed=:Xenova/all-MiniLM-L6-v2} would need far fewer labels."


def known_classes(descriptions: Mapping[str, str], target: Target) -> list[Any]:
    """List the classes that are declared or labelled, sorted, and as the labels would spell them."""
    labelled = target.classes
    keys = set(map(target.key, labelled))
    unlabelled = [name for name in descriptions if target.key(name) not in {*keys, ""}]
    if not unlabelled:
        return labelled
    if target.predicted_as == "labels":
        return sorted({*labelled, *unlabelled})
    names = pd.Series([*map(str, labelled), *unlabelled], dtype=object, name=target.name)
    classes = read_target(names, target.options, "classes", is_firm=True).values.tolist()
    if classes[: len(labelled)] != labelled:
        # The labels so far are numbers and another class is a word, so one model cannot give both.
        return labelled
    return sorted(set(classes))


def wordings_of(descriptions: Mapping[str, str], target: Target) -> Wordings:
    """Put each declared or labelled class into words. They are empty unless the declared ones say something."""
    if not target.has_classes:
        return {}
    is_telling = any(_in_words(*entry) for entry in descriptions.items())
    by_key = {target.key(name): text for name, text in descriptions.items()}
    wordings = {
        name: _in_words(str(name), by_key.get(target.key(name), "")) if is_telling else ""
        for name in known_classes(descriptions, target)
    }
    return wordings if len(wordings) > 1 or target.predicted_as == "labels" else {}


def _in_words(name: str, description: str) -> str:
    """Spell out a name such as card_arrival or LostCard, with its description. A code or a yes says nothing."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[_/.\-\s]+", " ", name).strip()
    letters = [letter for letter in words if letter.isalpha()]
    is_code = len(letters) < (3 if words.isascii() else 1) or re.fullmatch(r"(?i)(class|label|group) ?\w", words)
    if is_code or decision_of_label(name) or words.casefold() in _EMPTY_NAMES:
        words = ""
    return ": ".join(filter(None, [words, description]))


def are_names_of_use(wordings: Wordings, encoding: TableEncoding, n_labels: int) -> bool:
    """Say whether a model of these features, with so many labels, should start from the names."""
    if not any(wordings.values()) or not encoding.prose_names:
        return False
    return encoding.has_vectors or n_labels <= min(MOST_LABELS, LABELS_A_CLASS * len(wordings))


def learned_names(wordings: Wordings, encoding: TableEncoding, pool: Rows) -> Names | None:
    """Settle the names among a pool's rows: by their embeddings, or else by their terms. None if no term is shared."""
    if len(wordings) < 2 or not any(wordings.values()) or not encoding.prose_names:
        return None
    blocks = [block.name for block in encoding.blocks if block.width]
    name = VECTORS if VECTORS in blocks else TERMS
    rows = Rows.of(encoding.encode_prose(*wordings.values()), pool.parts)
    if name not in blocks or not abs(rows.blocks[blocks.index(name)]).sum():
        return None
    return Names.learned(class_array(wordings), rows, pool, blocks.index(name))


def class_array(wordings: Wordings) -> Array:
    return np.array(list(wordings), object if any(isinstance(name, str) for name in wordings) else None)


def embedding_advice(features: Features, n_classes: int, n_labels: int) -> list[Note]:
    """Suggest sentence embeddings where they clearly help."""
    encoding = features.encoding
    if (
        not encoding.prose_names
        or encoding.has_vectors
        or n_classes < MANY_CLASSES
        or n_labels > LABELS_A_CLASS * n_classes
    ):
        return []
    texts = pd.concat([features.parsed[name].iloc[:500].fillna("") for name in encoding.prose_names], axis=1).sum(
        axis=1
    )
    # The model that is suggested knows only English.
    is_english = texts.str.contains(r"(?i)\b(?:the|my|to|you|and|is|it|of)\b").mean() > 0.4
    return [EmbeddingWouldHelp(n_classes)] if is_english and texts.str.len().mean() < LONG_TEXT else []
