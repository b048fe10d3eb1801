"""The words that a linear model of text leans on."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from rankone._core.types import Array, Stored
from rankone._evaluation.study.run import Study
from rankone._features.text.encoding import TERMS, TextEncoding

LISTED_WORDS = 20


@dataclass(frozen=True)
class Words:
    """The `words` that speak most for a class, or for a "higher" or "lower" amount, with the `values` that they add."""

    label: Any = field(metadata={"name": "class"})
    words: list[str]
    values: list[float]


class WordEffects(NamedTuple):
    """A model's `words` and pairs, what each adds to each class's score, and the `rows` that have them.

    The `effects` are (classes, words), against the mean score. For an amount they are "lower" and then "higher".
    """

    words: Array
    effects: Array
    rows: Stored


def word_effects(study: Study) -> WordEffects | None:
    """Work out the words' effects, if this is a linear model of text."""
    features = study.data.features
    text = next((encoding for encoding in features.encoding.others if isinstance(encoding, TextEncoding)), None)
    weights = study.family.explanation.word_weights(study.estimator) if text else None
    if text is None or weights is None:
        return None
    start = features.encoding.span(TERMS).start
    words = np.asarray(text.bags[0].terms)
    effects = text.word_effects(weights[:, start:])
    effects = np.vstack([-effects, effects]) if len(effects) == 1 else effects - effects.mean(axis=0)
    return WordEffects(words, effects, features.X[:, start : start + len(words)])


def strongest_words(study: Study) -> list[Words] | None:
    """List each class's strongest words.

    They are ranked by their effect on the texts that have them, so that one rare word does not top a common one.
    """
    found = word_effects(study)
    if found is None:
        return None
    listed = []
    for code, label in enumerate(study.classes or ["lower", "higher"]):
        texts = found.rows[study.data.target.values == label] if study.classes else found.rows
        n_texts = np.bincount(texts.indices, minlength=len(found.words))
        strengths = found.effects[code] * np.log1p(n_texts)
        top = np.argsort(-strengths, kind="stable")[:LISTED_WORDS]
        top = top[strengths[top] > 0]
        listed.append(Words(label, found.words[top].tolist(), found.effects[code, top].tolist()))
    return listed
