"""The search for every row of one class: which row is likeliest, and how many may be left."""

import numbers
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rankone._active.screening import TextRanker
from rankone._active.stopping import LIFT, most_relevant
from rankone._messages import OptionError
from rankone._random_keys import random_keys
from rankone._tables.dataset import Features
from rankone._tables.prose.duplicates import originals
from rankone._types import Array, Stored
from rankone._workflow.picks import Asking, learner_for
from rankone._workflow.suiting import suited

# Beside the terms of the text, which weigh 1. More of either ranks worse.
OTHER_COLUMNS, EMBEDDING = 0.05, 0.03
# Texts with this many terms are not alike by chance, whatever the other columns say.
LONG_TERMS = 60


@dataclass(frozen=True)
class Recall:
    """Of the rows of a class, so many are `found`. With 95% confidence that is at least the share `low` of them.

    It `can_stop` once that reaches the `target`. `low_if_random` credits the picks with no more than chance.
    The bound rests on the `picks` whose order is known, and holds among the rows that are `read` or `unread`.
    The `curve` has the counts after each find. Rows of no known order come first.
    """

    label: Any = field(metadata={"name": "class"})
    target: float
    found: int
    low: float
    can_stop: bool
    low_if_random: float
    lift: float
    most_left: int
    read: int
    picks: int
    unanswered_picks: int
    unread: int
    duplicates: int
    skipped: int
    curve: dict[str, list[int]] = field(repr=False)


@dataclass(frozen=True)
class Progress:
    """For each row: whether it is `labelled`, `found` or `skipped`, and its place in the order of picks, or 0."""

    labelled: Array
    found: Array
    skipped: Array
    order: Array


class Finder:
    """Text is ranked by its own model, and any other table by the one that picks for classes."""

    def __init__(
        self, features: Features, asking: Asking, query: str | None, recall: float, costs: Array | None
    ) -> None:
        if isinstance(recall, bool) or not isinstance(recall, numbers.Real) or not 0 < float(recall) <= 1:
            raise OptionError("recall", "{option} is a share, such as 0.95; got {value!r}.", value=recall)
        if query and not features.has_text:
            raise OptionError("query", "{option} needs a column of text, and none is used. Name one with {text=}.")
        self._features: Features = features
        self._asking: Asking = asking
        self._query: str | None = query
        self._recall: float = float(recall)
        self._costs: Array = costs

    @cached_property
    def originals(self) -> Array:
        """For each row, the one that it is a copy of, or itself."""
        features = self._features
        if (text := features.encoder._text) is None:
            return np.arange(features.X.shape[0])
        start, bag = features.plain.shape[1], text.bags[0]
        words = features.X[:, start : start + len(bag.terms)]
        kinds = pd.factorize(features.plain @ np.random.default_rng(0).random(start))[0]
        return originals(words, bag.weight, np.where(np.diff(words.indptr) >= LONG_TERMS, 0, kinds + 1))

    def copies(self, taken: Array) -> Array:
        """The rows that need no asking, since another stands for them: one of those `taken`, or else the first."""
        is_covered = np.zeros(len(taken), dtype=bool)
        is_covered[self.originals[taken]] = True
        return ~taken & (is_covered[self.originals] | (self.originals != np.arange(len(taken))))

    def best(self, progress: Progress, closed: Array, count: int, seed: int) -> tuple[Array, Array]:
        """The likeliest rows that are not `closed`, and their scores, which are NaN for rows drawn at random."""
        labelled, rows = np.flatnonzero(progress.labelled), np.flatnonzero(~closed & ~self.copies(closed))
        if (scores := self._scores(labelled, progress.found[labelled])) is None:
            ranks, scores = random_keys(rows, seed), np.full(len(closed), np.nan)
        else:
            ranks = scores[rows]
        if self._costs is not None and len(rows):
            ranks = (ranks - min(0.0, ranks.min())) / self._costs[rows]
        top = (
            np.flatnonzero(ranks >= np.partition(ranks, -count)[-count])
            if 0 < count < len(rows)
            else np.arange(len(rows))
        )
        best = rows[top[np.argsort(-ranks[top], kind="stable")[:count]]]
        return best, scores[best]

    def leans_towards(self, score: float) -> bool:
        """Whether a row with this score seems more likely to be sought than not."""
        return score > (self._ranker.midpoint if isinstance(self._ranker, TextRanker) else 0.5)

    def _scores(self, labelled: Array, is_found: Array) -> Array | None:
        if isinstance(self._ranker, TextRanker):
            return self._ranker.scores(labelled, is_found)
        self._ranker._restart(0)
        self._ranker.tell(labelled, is_found)
        return self._ranker._probabilities(True)

    @cached_property
    def _ranker(self) -> Any:
        features = self._features
        if features.has_text and self._asking.settings.model == "auto":
            return TextRanker(self._rescaled(features.X), self._query_row())
        if self._query:
            raise OptionError("query", "{option} works only with the default model.")
        family, features = suited(self._asking.settings, features, 0, 2, [])
        return learner_for(family, features.X, None, self._asking)

    def _query_row(self) -> Stored | None:
        if not self._query or (text := (encoder := self._features.encoder)._text) is None:
            return None
        row = encoder._of_text(dict.fromkeys(text.columns, pd.Series([str(self._query)])))
        if not row.nnz:
            raise OptionError("query", "no text has any word of the {option}, or any part of one.")
        return self._rescaled(row)

    def _rescaled(self, X: Stored) -> Stored:
        text, n_plain = self._features.encoder._text, self._features.plain.shape[1]
        assert text is not None
        if not n_plain and not text.embedding:
            return X
        squares = np.full(X.shape[1], 1 / sum(bag.weight for bag in text.bags))
        squares[:n_plain] = OTHER_COLUMNS / max(1, len(self._features.parsed) - len(text.columns))
        squares[n_plain + text.n_terms :] = EMBEDDING / (text.embedding_weight or 1.0)
        return type(X)((X.data * np.sqrt(squares, dtype=np.float32)[X.indices], X.indices, X.indptr), X.shape)

    def recall(self, label: Any, progress: Progress) -> Recall:
        labelled, skipped = progress.labelled, progress.skipped & ~progress.labelled
        picks = np.flatnonzero((progress.order > 0) & ~skipped)
        copies = self.copies(labelled | skipped | (progress.order > 0))
        picks = picks[np.argsort(progress.order[picks], kind="stable")]
        # Those after an unanswered pick may have been answered for being easy, so they are not evidence.
        counted = picks[: np.argmin(np.r_[labelled[picks], False])]
        hits, found = progress.found[counted], int(progress.found.sum())
        n_read = int(labelled.sum())
        n_known, n_unread = found - int(hits.sum()), int((~labelled & ~skipped & ~copies).sum())
        most, by_chance = (most_relevant(hits, n_known, n_unread, self._recall, lift) for lift in (LIFT, 1.0))
        low, low_if_random = (found / own if own else 1.0 for own in (min(most, by_chance), by_chance))
        return Recall(
            label=label,
            target=self._recall,
            found=found,
            low=low,
            can_stop=bool(low >= self._recall - 1e-12 and (found or not n_unread)),
            low_if_random=low_if_random,
            lift=LIFT,
            most_left=min(most, by_chance) - found,
            read=n_read,
            picks=len(counted),
            unanswered_picks=int((~labelled[picks]).sum()),
            unread=n_unread,
            duplicates=int(copies.sum()),
            skipped=int(skipped.sum()),
            curve={
                "read": [0, n_read - len(hits), *(n_read - len(hits) + 1 + np.flatnonzero(hits)).tolist(), n_read],
                "found": [0, *range(n_known, found + 1), found],
            },
        )
