"""Rank rows by how likely each is to be of the class that is sought."""

from abc import abstractmethod
from dataclasses import replace

import numpy as np
from scipy import sparse

from rankone._core.matrix.threads import blas_threads, own_threads
from rankone._core.messages import OptionError
from rankone._core.notes import Notes
from rankone._core.random_keys import random_keys
from rankone._core.types import Array, Stored
from rankone._evaluation.study.dataset import Features
from rankone._evaluation.study.family_choice import Size, choose_family, vector_family
from rankone._features.table_encoding import TableEncoding
from rankone._models.l2_svm.on_pool import PoolModel
from rankone._models.vectors.growing import GrowingFit
from rankone._models.vectors.scorer import Tuner
from rankone._picking.asking import Asking
from rankone._picking.informative import learner_for
from rankone._picking.picks import Rating
from rankone._picking.ranker import Known, Ranker

# A row's squared length in each block. Any other, such as the terms of the text, has 1. More of these ranks worse.
BLOCK_WEIGHTS = {"plain": 0.05, "embedding": 0.03}
# The text model's penalty, and how many times the found rows outweigh all the others.
TEXT_C = 0.1
FOUND_WEIGHT = 20.0
# A search on vectors: its kernel and noise, the most labels that it fits, and the most rows that it scores exactly.
SEARCH_SHARPNESS = 0.6
SEARCH_NOISE = 0.3
MOST_FITTED = 2000
SHORTLIST = 2000


class LikeliestRanker(Ranker):
    """Its labels say whether each row was found. With nothing to go on, its order is random."""

    def __init__(self, n_rows: int, costs: Array | None) -> None:
        self._n_rows = n_rows
        self._costs = costs

    @abstractmethod
    def scores(self, labelled: Array, is_found: Array) -> tuple[Array, float] | None:
        """Score every row, and give the score above which a row seems to be sought. None if it cannot yet."""

    def rank(self, known: Known, count: int, seed: int, notes: Notes) -> dict[int, Rating]:
        is_free = np.ones(self._n_rows, dtype=bool)
        is_free[np.r_[known.labelled, known.excluded, known.pending]] = False
        free = np.flatnonzero(is_free)
        if count == 0 or len(free) == 0:
            return {}
        scored = self.scores(known.labelled, known.labels)
        if scored is None:
            return dict.fromkeys(self._best(free, random_keys(free, seed), count), Rating())
        scores, midpoint = scored
        best = self._best(free, scores[free], count)
        return {row: Rating(float(scores[row]), seems_sought=bool(scores[row] > midpoint)) for row in best}

    def _best(self, rows: Array, merits: Array, count: int) -> list[int]:
        """Take the rows with the most merit for their cost. Of two that tie, the earlier comes first."""
        if self._costs is not None:
            merits = (merits - min(0.0, merits.min())) / self._costs[rows]
        least = np.partition(merits, -count)[-count] if count < len(rows) else -np.inf
        top = np.flatnonzero(merits >= least)
        return list(rows[top[np.argsort(-merits[top], kind="stable")[:count]]].tolist())


class ChanceRanker(LikeliestRanker):
    """Ranks by the probability from the model that picks for classes."""

    def __init__(self, features: Features, costs: Array | None, asking: Asking) -> None:
        super().__init__(features.X.shape[0], costs)
        family, features = choose_family(asking.settings, "classes", replace(features, guesses=()), Size(), [])
        self._learner = learner_for(family, features.X, None, asking)

    def scores(self, labelled: Array, is_found: Array) -> tuple[Array, float] | None:
        self._learner.reset(0)
        self._learner.tell(labelled, is_found)
        chances = self._learner.chances_of(True)
        return None if chances is None else (chances, 0.5)


class TextRanker(LikeliestRanker):
    """Ranks by the linear model of text, with a heavy penalty and a heavy weight on the found rows.

    A `query` is one more row, which counts as found. Without one, so are any `sought_words` that some text has.
    """

    def __init__(self, features: Features, costs: Array | None, query: str | None, sought_words: str = "") -> None:
        super().__init__(features.X.shape[0], costs)
        X = _reweighted(features.encoding, features.X)
        if query or sought_words:
            row = features.encoding.encode_prose(str(query or sought_words))
            if row.nnz:
                X = sparse.vstack([X, _reweighted(features.encoding, row)], format="csr")
            elif query:
                raise OptionError("query", "no text has any word of the {option}, or any part of one.")
        self._model = PoolModel(X)

    def scores(self, labelled: Array, is_found: Array) -> tuple[Array, float] | None:
        targets = np.zeros(self._model.pool.shape[0])
        targets[labelled] = np.where(is_found, 1.0, -1.0)
        targets[self._n_rows :] = 1.0
        found = targets > 0
        others = targets < 0
        if not found.any():
            return None
        found_share = FOUND_WEIGHT / (FOUND_WEIGHT + 1) if others.any() else 1.0
        shares = found * found_share / found.sum() + others * (1 - found_share) / max(others.sum(), 1)
        with own_threads():
            scores = self._model.fitted_scores(targets, TEXT_C * np.count_nonzero(targets) * shares)
        # The found rows' weight lifts every score, so the classes part halfway between their means, and not at 0.
        midpoint = (scores[found].mean() + (scores[others] if others.any() else scores).mean()) / 2
        return scores[: self._n_rows], float(midpoint)


class NearnessRanker(LikeliestRanker):
    """Ranks by kernel least squares on the vectors, which expects any row that is like no other not to be sought.

    In a large table, its linear part first makes a shortlist. A row with no vector comes last.
    """

    def __init__(self, features: Features, costs: Array | None) -> None:
        super().__init__(features.X.shape[0], costs)
        self._X = features.X
        self._lacks_vector = features.encoding.lacks_vector(features.X)
        self._template = vector_family("classes", replace(features, guesses=()), {}).build({})
        self._tuner = Tuner()
        self._fit: GrowingFit | None = None

    def scores(self, labelled: Array, is_found: Array) -> tuple[Array, float] | None:
        if not is_found.any():
            return None
        used = np.lexsort([random_keys(labelled, 0), ~is_found])
        n_found = int(is_found.sum())
        used = np.r_[used[: min(n_found, MOST_FITTED // 2)], used[n_found:]][:MOST_FITTED]
        with own_threads(), blas_threads(when=len(used) > 200):
            fit = self._fitted_to(labelled[used], is_found[used])
            beta = (fit.inverse @ np.isin(fit.labelled, labelled[is_found])).astype(np.float32)
            shortlist = np.arange(self._n_rows)
            if self._n_rows > SHORTLIST + len(labelled):
                X = self._X[fit.labelled]
                rough = self._X @ ((X - X.mean(axis=0)).T @ beta).astype(self._X.dtype)
                rough[labelled] = -np.inf
                shortlist = np.argpartition(-rough, SHORTLIST)[:SHORTLIST]
            exact = fit.kernel(fit.rows(shortlist), fit.rows(fit.labelled)) @ beta
        scores = np.full(self._n_rows, exact.min() - 1.0)
        scores[shortlist] = exact
        return scores, 0.5

    def _fitted_to(self, labelled: Array, is_found: Array) -> GrowingFit:
        kernel = self._tuner.tuned(self._template, self._X[labelled], is_found).kernel_for(self._X.shape[1])
        kernel = replace(kernel, sharpness=SEARCH_SHARPNESS, constant=0.0)
        if self._fit is None or self._fit.kernel != kernel:
            self._fit = GrowingFit(self._X, kernel, SEARCH_NOISE)
        self._fit.follow(labelled)
        return self._fit

    def _best(self, rows: Array, merits: Array, count: int) -> list[int]:
        return super()._best(rows, np.where(self._lacks_vector[rows], merits.min() - 1, merits), count)


def likeliest_ranker(
    features: Features, costs: Array | None, asking: Asking, predicts: str, notes: Notes
) -> LikeliestRanker:
    """Choose the ranker for a search. Text has one of its own, and so have vectors."""
    if asking.query and not features.encoding.prose_names:
        raise OptionError("query", "{option} needs a column of text, and none is used. Name one with {text=}.")
    if features.encoding.is_sparse and asking.settings.model == "auto":
        return TextRanker(features, costs, asking.query, asking.sought_words)
    if asking.query:
        raise OptionError("query", "{option} works only with the default model.")
    if (
        asking.settings.model in ("auto", "vectors")
        and features.encoding.has_vectors
        and not features.encoding.is_sparse
    ):
        return NearnessRanker(features, costs)
    return ChanceRanker(features, costs, asking)


def _reweighted(encoding: TableEncoding, X: Stored) -> Stored:
    """Scale each block of some sparse rows to its weight in a search."""
    blocks = [block for block in encoding.blocks if block.width]
    squares = [BLOCK_WEIGHTS.get(block.name, 1.0) / block.weight for block in blocks]
    if np.allclose(squares, 1):
        return X
    factors = np.repeat(np.sqrt(squares, dtype=np.float32), [block.width for block in blocks])
    return type(X)((X.data * factors[X.indices], X.indices, X.indptr), X.shape)
