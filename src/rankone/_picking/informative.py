"""Rank rows with an active learner: by what they would teach it, or by the value that they promise."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from rankone._core.fit_warnings import RankWarning
from rankone._core.notes import Notes
from rankone._core.types import Array
from rankone._evaluation.study.dataset import Features
from rankone._evaluation.study.notes import warnings_into
from rankone._features.encoder import TableEncoder
from rankone._models.base.family import Family
from rankone._picking.asking import Asking
from rankone._picking.learner import ActiveLearner
from rankone._picking.picks import Rating
from rankone._picking.strategies.optimise import run_intervals
from rankone._targets.target import Target

# A row is unlike the labelled ones if it is this much further from them than most of them are from each other.
UNUSUAL = 1.5


class Places(NamedTuple):
    """Rows of a learner's pool: those that are `labelled`, `excluded` from its choice, and on their way."""

    labelled: Array
    excluded: Array
    pending: Array


def learner_for(family: Family, X: Any, costs: Any, asking: Asking) -> ActiveLearner:
    estimator = family.build(asking.settings.options)
    family.picking.suit_to_pool(estimator, asking.settings.options, X)
    if asking.settings.options.get("balanced"):
        estimator.set_params(class_weight="balanced")
    return ActiveLearner(estimator, X, strategy=asking.strategy, costs=costs)


def brief(learner: ActiveLearner, places: Places, labels: Array, seed: int) -> None:
    """Make a learner forget all that it was told, and tell it how things now stand."""
    learner._restart(seed)
    learner.skip(places.excluded)
    learner.tell(places.labelled, labels)
    learner.mark_pending(np.setdiff1d(places.pending, places.excluded))


def choose(
    learner: ActiveLearner,
    count: int,
    encoded: Callable[[Array], Any],
    features: Features,
    target: Target,
    asking: Asking,
    notes: Notes,
) -> dict[int, Rating]:
    """Ask a briefed learner for rows, and rate each under its place. `encoded` gives the X of some places."""
    warned = Notes()
    with warnings_into(warned, features.encoder.encoded_names_):
        # With few labels, an undetermined model is the reason to label more.
        warnings.simplefilter("ignore", RankWarning)
        places = learner.ask(count)
        model = learner.estimator_
    notes.add(warned)
    if len(places) == 0:
        return {}
    X = encoded(places)
    predictions = [None] * len(places) if model is None else model.predict(X).tolist()
    standouts = _standouts(features.encoder, features.encoder._plain(X), features.plain[target.labelled])
    ends = run_intervals(model, X, len(target.values)) if asking.seeks_best else np.full((len(places), 2), np.nan)
    columns = learner.scores_.tolist(), learner.variance_left_.tolist(), predictions, standouts, *ends.T.tolist()
    return {place: Rating(*facts) for place, *facts in zip(places.tolist(), *columns, strict=True)}


def _standouts(encoder: TableEncoder, rows: Array, labelled: Array) -> list[str | None]:
    """For each row that is unlike all the labelled ones, name the column in which it differs most."""
    if len(labelled) < 3 or not labelled.size:
        return [None] * len(rows)
    probes = labelled[:: len(labelled) // 200 + 1]
    usual = np.quantile([np.partition(cdist([probe], labelled)[0], 1)[1] for probe in probes], 0.9)
    is_level = np.array([not column.is_ordered for column in encoder.columns_ for _ in column.features])
    unseen = is_level & (np.ptp(labelled, axis=0) == 0)

    def standout(row: Array) -> str | None:
        gaps = np.abs(row - labelled[cdist([row], labelled).argmin()])
        if np.linalg.norm(gaps) > max(UNUSUAL * usual, 1.0):
            # If labelled rows share its categories, what is new is a number, whichever row is nearest.
            if len(alike := labelled[(labelled[:, is_level] == row[is_level]).all(axis=1)]):
                gaps = np.abs(row - alike[cdist([row], alike).argmin()])
            return encoder.source_columns()[int(gaps.argmax())]
        return encoder.source_columns()[int((gaps * unseen).argmax())] if (gaps * unseen).any() else None

    return [standout(row) for row in rows]
