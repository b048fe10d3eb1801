"""Rank rows with an active learner: by what they would teach it, or by the value that they promise."""

import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.spatial.distance import cdist

from rankone._core.fit_warnings import RankWarning
from rankone._core.messages import Note, OptionError
from rankone._core.notes import Notes
from rankone._core.types import Array, Stored
from rankone._evaluation.study.dataset import Features
from rankone._evaluation.study.family_choice import Size, choose_family
from rankone._evaluation.study.notes import warnings_into
from rankone._features.columns.plain import PlainEncoding
from rankone._models.base.family import Family
from rankone._picking.asking import Asking
from rankone._picking.learner import ActiveLearner
from rankone._picking.picks import Rating
from rankone._picking.ranker import Known, Ranker
from rankone._picking.strategies.optimise import run_intervals

# A row is unlike the labelled ones if it is this much further from them than most of them are from each other.
UNUSUAL = 1.5


class InformativeRanker(Ranker):
    """`X` is the whole pool. Its `features` are those of the same rows, or of a sample of them."""

    def __init__(self, family: Family, features: Features, X: Any, costs: Any, asking: Asking) -> None:
        self._features = features
        self._asking = asking
        self._learner = learner_for(family, X, costs, asking)

    @classmethod
    def for_pool(cls, features: Features, costs: Array | None, asking: Asking, predicts: str, notes: Notes) -> Self:
        said: list[Note] = []
        settings = asking.settings
        if asking.seeks_best and settings.model == "auto" and features.encoding.is_sparse:
            # The linear model of text has no errors for its predictions.
            settings = replace(settings, model="vectors")
        family, features = choose_family(settings, predicts, features, Size(), said)
        if asking.seeks_best and not family.predicts_variance:
            template = "{option:{name}} does not say how sure it is, so it cannot look for the best. Leave it out."
            raise OptionError("model", template, name=family.name)
        notes.add(said)
        return cls(family, features, features.X, costs, asking)

    def rank(self, known: Known, count: int, seed: int, notes: Notes) -> dict[int, Rating]:
        learner = self.learner_knowing(known, seed)
        encoding = self._features.encoding
        warned: list[Note] = []
        with warnings_into(warned, encoding):
            # With few labels, an undetermined model is the reason to label more.
            warnings.simplefilter("ignore", RankWarning)
            positions = learner.ask(count)
            model = learner.estimator_
        notes.add(warned)
        if len(positions) == 0:
            return {}
        X = self._encoded(positions)
        predictions = [None] * len(positions) if model is None else model.predict(X).tolist()
        standouts = _standouts(encoding.plain, encoding.plain_part(X), self._labelled_plain(known))
        ends = np.full((len(positions), 2), np.nan)
        if self._asking.seeks_best:
            ends = run_intervals(model, X, len(known.labels))
            ends = np.maximum(ends, 0.0) if (known.labels >= 0).all() else ends
        return {
            position: Rating(
                score=float(learner.scores_[place]),
                variance_left=float(learner.variance_left_[place]),
                prediction=predictions[place],
                stands_out_in=standouts[place],
                low=float(ends[place, 0]),
                high=float(ends[place, 1]),
            )
            for place, position in enumerate(positions.tolist())
        }

    def learner_knowing(self, known: Known, seed: int) -> ActiveLearner:
        """Make the learner forget all that it was told, and tell it how things now stand."""
        learner = self._learner
        learner.reset(seed)
        learner.skip(known.excluded)
        learner.tell(known.labelled, known.labels)
        learner.mark_pending(np.setdiff1d(known.pending, known.excluded))
        return learner

    def _encoded(self, positions: Array) -> Stored:
        return self._features.X[positions]

    def _labelled_plain(self, known: Known) -> Array:
        return self._features.plain[known.labelled]


def learner_for(family: Family, X: Any, costs: Any, asking: Asking) -> ActiveLearner:
    estimator = family.build(asking.settings.options)
    family.picking.suit_to_pool(estimator, asking.settings.options, X)
    if asking.settings.options.get("balanced"):
        estimator.set_params(class_weight="balanced")
    return ActiveLearner(estimator, X, strategy=asking.strategy, costs=costs)


def _standouts(plain: PlainEncoding, rows: Array, labelled: Array) -> list[str | None]:
    """For each row that is unlike all the labelled ones, name the column in which it differs most."""
    if len(labelled) < 3 or not labelled.size:
        return [None] * len(rows)
    probes = labelled[:: len(labelled) // 200 + 1]
    # A probe's nearest row is itself.
    usual_distance = np.quantile([np.partition(cdist([probe], labelled)[0], 1)[1] for probe in probes], 0.9)
    is_level = ~plain.is_ordered
    is_unseen_level = is_level & (np.ptp(labelled, axis=0) == 0)

    def gaps_to_nearest(row: Array, others: Array) -> Array:
        return np.abs(row - others[cdist([row], others).argmin()])

    def standout(row: Array) -> str | None:
        gaps = gaps_to_nearest(row, labelled)
        if np.linalg.norm(gaps) <= max(UNUSUAL * usual_distance, 1.0):
            gaps = gaps * is_unseen_level
            return plain.sources[int(gaps.argmax())] if gaps.any() else None
        # If labelled rows share its categories, what is new is a number, whichever row is nearest.
        alike = labelled[(labelled[:, is_level] == row[is_level]).all(axis=1)]
        if len(alike):
            gaps = gaps_to_nearest(row, alike)
        return plain.sources[int(gaps.argmax())]

    return [standout(row) for row in rows]
