"""Rank rows by how likely each is to be of the class that is sought."""

from typing import Protocol

import numpy as np
import pandas as pd

from rankone._core.messages import OptionError
from rankone._core.random_keys import random_keys
from rankone._core.types import Array, Stored
from rankone._evaluation.study.dataset import Features
from rankone._evaluation.study.family_choice import suited
from rankone._picking.asking import Asking
from rankone._picking.informative import learner_for
from rankone._picking.picks import Rating
from rankone._picking.screening import TextRanker

# Beside the terms of the text, which weigh 1. More of either ranks worse.
OTHER_COLUMNS = 0.05
EMBEDDING = 0.03


class Ranker(Protocol):
    """Scores every row, or gives None while it cannot. A row above the `midpoint` seems to be sought."""

    midpoint: float

    def scores(self, labelled: Array, is_found: Array) -> Array | None: ...


class _ChanceRanker:
    """Ranks by the probability from the model that picks for classes."""

    midpoint = 0.5

    def __init__(self, features: Features, asking: Asking) -> None:
        family, features = suited(asking.settings, features, 0, 2, [])
        self._learner = learner_for(family, features.X, None, asking)

    def scores(self, labelled: Array, is_found: Array) -> Array | None:
        self._learner._restart(0)
        self._learner.tell(labelled, is_found)
        return self._learner._probabilities(True)


def ranker_for(features: Features, asking: Asking, query: str | None) -> Ranker:
    """Choose the ranker: text has a model of its own."""
    if query and not features.has_text:
        raise OptionError("query", "{option} needs a column of text, and none is used. Name one with {text=}.")
    if features.has_text and asking.settings.model == "auto":
        return TextRanker(_rescaled(features, features.X), _query_row(features, query) if query else None)
    if query:
        raise OptionError("query", "{option} works only with the default model.")
    return _ChanceRanker(features, asking)


def likeliest(
    ranker: Ranker, labelled: Array, is_found: Array, free: Array, costs: Array | None, count: int, seed: int
) -> dict[int, Rating]:
    """Rate the best of the `free` rows, under their positions. With nothing to go on, the order is random."""
    if count == 0 or len(free) == 0:
        return {}
    scores = ranker.scores(labelled, is_found)
    merits = random_keys(free, seed) if scores is None else scores[free]
    if costs is not None:
        merits = (merits - min(0.0, merits.min())) / costs[free]
    least = np.partition(merits, -count)[-count] if count < len(free) else -np.inf
    top = np.flatnonzero(merits >= least)
    best = free[top[np.argsort(-merits[top], kind="stable")[:count]]].tolist()
    if scores is None:
        return dict.fromkeys(best, Rating())
    return {row: Rating(float(scores[row]), seems_sought=bool(scores[row] > ranker.midpoint)) for row in best}


def _query_row(features: Features, query: str) -> Stored:
    text = features.encoder._text
    assert text is not None
    row = features.encoder._of_text(dict.fromkeys(text.columns, pd.Series([str(query)])))
    if not row.nnz:
        raise OptionError("query", "no text has any word of the {option}, or any part of one.")
    return _rescaled(features, row)


def _rescaled(features: Features, X: Stored) -> Stored:
    text = features.encoder._text
    assert text is not None
    n_plain = features.plain.shape[1]
    if not n_plain and not text.embedding:
        return X
    squares = np.full(X.shape[1], 1 / sum(bag.weight for bag in text.bags))
    squares[:n_plain] = OTHER_COLUMNS / max(1, len(features.parsed) - len(text.columns))
    squares[n_plain + text.n_terms :] = EMBEDDING / (text.embedding_weight or 1.0)
    return type(X)((X.data * np.sqrt(squares, dtype=np.float32)[X.indices], X.indices, X.indptr), X.shape)
