"""What other models' guesses say of any row, before it has seen a label."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from rankone._core.state import Fields, State
from rankone._core.types import Array
from rankone._models.vectors.kernel import Rows


@dataclass(frozen=True)
class Guessed:
    """A guess is a plain column, so what it says of the `classes`, or of an amount, is linear in the plain block.

    For each guess, `maps` takes the features at some `places` of that block, and a 1, to its (rows, outputs) prior.
    """

    classes: Array
    places: Array
    maps: Array

    @classmethod
    def learned(cls, classes: Array, plain: Array, spans: Sequence[Array], leans: Sequence[Array]) -> Self:
        """Find the maps from some rows: their plain block, and for each guess its features there and what it says."""
        places = np.concatenate(spans)
        maps = np.zeros((len(spans), len(places) + 1, leans[0].shape[1]))
        for found, span, lean in zip(maps, spans, leans, strict=True):
            design = np.column_stack([plain[:, span], np.ones(len(plain))])
            found[np.r_[np.isin(places, span), True]] = np.linalg.lstsq(design, lean)[0]
        return cls(classes, places, maps)

    def priors(self, rows: Rows) -> Array:
        """Give each guess's prior, as (guesses, rows, outputs)."""
        return rows.blocks[0][:, self.places] @ self.maps[:, :-1] + self.maps[:, -1:]

    def to_state(self) -> State:
        return dict(vars(self))

    @classmethod
    def restored(cls, state: Fields) -> Self:
        classes = state.array("classes", "guessed", dtypes="biufUSO")
        return cls(
            classes, state.array("places", "places", dtypes="iu"), state.array("maps", "guesses", "inputs", "outputs")
        )
