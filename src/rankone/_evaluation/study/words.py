"""The words that a linear model of text leans on."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rankone._core.types import Array
from rankone._evaluation.study.run import Study

LISTED_WORDS = 20


@dataclass(frozen=True)
class Words:
    """The `words` that speak most for a class, or for a "higher" or "lower" amount, with the `values` that they add."""

    label: Any = field(metadata={"name": "class"})
    words: list[str]
    values: list[float]


def word_effects(study: Study) -> tuple[Array, Array, Any] | None:
    """Give the words and pairs, what each adds to every class's score against the mean score, and their
    columns of X.
    """
    features = study.data.features
    terms = study.family.explanation.terms(study.estimator)
    if (text := features.encoder._text) is None or terms is None:
        return None
    start = len(features.encoder.encoded_names_)
    words = np.asarray(text.bags[0].terms)
    effects = text.word_effects(terms.weights[:, start:])
    effects = np.vstack([-effects, effects]) if len(effects) == 1 else effects - effects.mean(axis=0)
    return words, effects, features.X[:, start : start + len(words)]


def strongest_words(study: Study) -> list[Words] | None:
    """List each class's strongest words.

    They are ranked by their effect on the texts that have them, so that one rare word does not top a common one.
    """
    if (found := word_effects(study)) is None:
        return None
    words, effects, rows = found
    holders = np.bincount(rows.indices, minlength=len(words))
    labels = ["lower", "higher"] if study.family.is_numeric else study.estimator.classes_.tolist()
    if not study.family.is_numeric:
        codes = np.searchsorted(study.estimator.classes_, study.data.target.values)
        shares = np.array([np.bincount(rows[codes == k].indices, minlength=len(words)) for k in range(len(labels))])
    else:
        shares = np.array([holders, holders])
    ranks = effects * np.log1p(shares)
    tops = [
        strongest[rank[strongest] > 0]
        for rank in ranks
        for strongest in [np.argsort(-rank, kind="stable")[:LISTED_WORDS]]
    ]
    return [
        Words(label, words[top].tolist(), class_effects[top].tolist())
        for label, top, class_effects in zip(labels, tops, effects, strict=True)
    ]
