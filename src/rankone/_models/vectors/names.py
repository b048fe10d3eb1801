"""What the classes' names say of any row, before it has seen a label.

Each name is encoded as a row's text is. It is then drawn towards the rows of the table that are most like it, by a few
rounds of soft k-means that stay anchored at the name. The classes are not taken to be of equal size.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.optimize import brentq
from scipy.special import softmax

from rankone._core.state import Fields, State
from rankone._core.types import Array, Stored
from rankone._models.vectors.kernel import Rows

ROUNDS = 5
# A name's weight, beside 1 for the mean of its rows.
ANCHOR = 0.5
# Cosines are taken in standard deviations, times these. Rows go firmly to their classes, but the prior stays smooth,
# so that a few labels can bend it.
FIRMNESS = 6.0
SOFTNESS = 1.25
# With no labels to judge by, the likeliest class is given on average this share of the way from chance to certainty.
USUAL_CONFIDENCE = 0.5


@dataclass(frozen=True)
class Names:
    """The `classes` in sorted order, each with its `prototype` in one `block`, which is measured from its `centre`.

    A row's scores are its cosines with those, times the `scale`. `temperature` makes logits of the prior.
    """

    classes: Array
    block: int
    centre: Array
    prototypes: Array
    scale: float
    temperature: float

    @classmethod
    def learned(cls, classes: Array, names: Rows, pool: Rows, block: int) -> Self:
        """Settle the prototypes among a `pool` of rows, whose labels are not used. A name of zeros says nothing."""
        rows = pool.blocks[block]
        anchors = _dense(names.blocks[block])
        is_telling = anchors.any(axis=1, keepdims=True)
        centre = _even_centre(rows, is_telling * _unit(anchors - anchors.mean(axis=0)))
        anchors = is_telling * _unit(anchors - centre)
        lengths = _lengths(rows, centre)
        prototypes = anchors
        for _ in range(ROUNDS):
            pulls = _members(rows, centre, prototypes) / lengths[:, None]
            means = (rows.T @ pulls).T - pulls.sum(axis=0)[:, None] * centre
            prototypes = _unit(ANCHOR * anchors + means)
        scale = SOFTNESS / (float(_cosines(rows, centre, prototypes).std()) or 1.0)
        found = cls(classes, block, centre.astype(np.float32), prototypes.astype(np.float32), scale, 1.0)
        return replace(found, temperature=_temperature(found.prior(pool)))

    def prior(self, rows: Rows) -> Array:
        """Give each row's chances of the classes, less an even share, as (rows, classes)."""
        block = rows.blocks[self.block]
        cosines = _cosines(block, self.centre.astype(block.dtype), self.prototypes.astype(block.dtype))
        return softmax(self.scale * cosines, axis=1) - 1 / len(self.classes)

    def to_state(self) -> State:
        return dict(vars(self))

    @classmethod
    def restored(cls, state: Fields) -> Self:
        return cls(
            classes=state.array("classes", "named", dtypes="biufUSO"),
            block=state.take("block", int),
            centre=state.array("centre", "features"),
            prototypes=state.array("prototypes", "named", "features"),
            scale=state.take("scale", float),
            temperature=state.take("temperature", float),
        )


def _members(rows: Stored, centre: Array, prototypes: Array) -> Array:
    """Give each row's weight in the mean of each class, as (rows, classes)."""
    cosines = _cosines(rows, centre, prototypes)
    members = softmax(FIRMNESS * cosines / (cosines.std() or 1.0), axis=1)
    # One more member that is nowhere keeps a class with hardly any rows at its name.
    return members / (members.sum(axis=0) + 1)


def _even_centre(rows: Stored, prototypes: Array) -> Array:
    """Find the mean row, counting each class alike. The plain mean lies inside a large class, and would split it."""
    weights = _members(rows, np.zeros(rows.shape[1]), prototypes).sum(axis=1)
    return rows.T @ weights / weights.sum()


def _dense(block: Stored) -> Array:
    return block.toarray() if sparse.issparse(block) else block


def _unit(rows: Array) -> Array:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-12)


def _lengths(rows: Stored, centre: Array) -> Array:
    """Give each row's distance from the centre, without making sparse rows dense."""
    squares: Any = (rows * rows).sum(axis=1)
    return np.sqrt((squares - 2 * (rows @ centre) + centre @ centre).clip(1e-12))


def _cosines(rows: Stored, centre: Array, prototypes: Array) -> Array:
    return (rows @ prototypes.T - prototypes @ centre) / _lengths(rows, centre)[:, None]


def _temperature(prior: Array) -> float:
    """Find the factor at which the rows' likeliest classes have the usual confidence."""
    chance = 1 / prior.shape[1]

    def excess(factor: float) -> float:
        return float(softmax(factor * prior, axis=1).max(axis=1).mean() - chance - USUAL_CONFIDENCE * (1 - chance))

    return float(brentq(excess, 0, 1000, rtol=1e-3)) if excess(1000) > 0 else 1.0
