"""A table's rows, encoded once for all the picks that are made from them."""

import threading
from collections.abc import Callable, Hashable
from contextlib import nullcontext
from functools import cached_property, partial
from typing import Any, TypeVar

from rankone._core.notes import Notes
from rankone._core.types import Array
from rankone._evaluation.study.class_names import embedding_advice
from rankone._evaluation.study.dataset import Features, encode_features
from rankone._features.images.background import in_background
from rankone._labelling.concerns import left_out
from rankone._labelling.setup import VECTOR_IDS
from rankone._labelling.snapshot import Snapshot
from rankone._models.settings import Settings
from rankone._picking.asking import Asking
from rankone._picking.costs import costs_in
from rankone._picking.guided import guided_ranker
from rankone._picking.ranker import Ranker
from rankone._picking.runs.rows import RunRows
from rankone._picking.strategies.standard import Strategy

# A pool is made again once its images have grown by this share.
CATCHING_UP = 0.2
_POOL_CHOICES = ("id", "cost", "query", "space", "descriptors", VECTOR_IDS)

SomeRanker = TypeVar("SomeRanker", bound=Ranker)
# Makes a ranker from the features, any costs, the choices, what its model predicts, and a place for notes.
Maker = Callable[[Features, Array | None, Asking, str, Notes], SomeRanker]


class Pool:
    """It serves every snapshot that it `fits`, and holds no labels: a ranker is told those afresh for each use.

    The rankers keep what they have worked out, to save time, so hold the `lock` while using one.
    Unless it `waits` for images to be embedded, it has only those that are ready, and fits until many more are.
    """

    def __init__(
        self, snapshot: Snapshot, settings: Settings, strategy: str | Strategy, notes: Notes, *, waits: bool = True
    ) -> None:
        table = snapshot.table
        setup = snapshot.setup
        self.asking = Asking.of(table, snapshot.target.name, setup, settings, strategy)
        self.costs = costs_in(table, self.asking.cost_column) if self.asking.cost_column else None
        self._encode = partial(encode_features, table, snapshot.column_choices, self.asking.reserved)
        self._descriptors = setup.descriptors
        self._in_space = setup.space and RunRows.in_space(table, setup.space, setup.descriptors)
        with nullcontext() if waits else in_background(snapshot.target.labelled):
            said = self._in_space.notes if self._in_space else left_out(snapshot) + self.features.notes
        self._n_waiting = 0 if waits or self._in_space else self.features.encoding.n_waiting
        self.lock = threading.Lock()
        # What an aim has worked out from these rows, and need not again for a while.
        self.remembered: dict[str, Any] = {}
        self._key = _key_of(snapshot)
        self._notes = notes
        self._rankers: dict[Hashable, Any] = {}
        notes.add(said + (self.run_rows.notes if setup.descriptors else []))
        if setup.aim_name is None and self.asking.settings.model == "auto":
            n_classes = max(len(snapshot.descriptions), len(snapshot.target.classes))
            notes.add(embedding_advice(self.features, n_classes, snapshot.counts.n_labelled))
        if self.asking.query:
            # A query that cannot work is refused now, before it is saved.
            self.ranker(guided_ranker, "classes")

    @cached_property
    def features(self) -> Features:
        """Its columns, encoded. A space's runs need none, and may be too few to have any."""
        return self._encode()

    @cached_property
    def run_rows(self) -> RunRows:
        return self._in_space or RunRows.of_features(self.features, self._descriptors)

    @property
    def used_names(self) -> list[str]:
        """The columns that the model uses."""
        return self._in_space.names if self._in_space else [column.name for column in self.features.encoding.columns]

    @property
    def plain_names(self) -> list[str]:
        return self._in_space.names if self._in_space else self.features.encoding.plain.sources

    @property
    def prose_names(self) -> list[str]:
        return [] if self._in_space else self.features.encoding.prose_names

    @property
    def has_images(self) -> bool:
        return not self._in_space and self.features.encoding.image_model is not None

    def fits(self, snapshot: Snapshot) -> bool:
        return _key_of(snapshot) == self._key and not self._has_fallen_behind()

    @property
    def n_waiting(self) -> int:
        """How many images have yet to be embedded."""
        return self._n_waiting and self.features.encoding.n_waiting

    @property
    def settled_features(self) -> Features | None:
        """Its features, unless some images lack theirs. The labelled ones are embedded first, and so would differ."""
        return None if self._n_waiting else self.features

    def _has_fallen_behind(self) -> bool:
        if not self._n_waiting:
            return False
        n_waiting = self.features.encoding.n_waiting
        n_ready = self.features.X.shape[0] - self._n_waiting
        return n_waiting == 0 or self._n_waiting - n_waiting > CATCHING_UP * n_ready

    def ranker(self, make: Maker[SomeRanker], predicts: str) -> SomeRanker:
        """Give the ranker that `make` makes. Whether it `predicts` classes or amounts may only show as labels come."""
        if (make, predicts) not in self._rankers:
            self._rankers[make, predicts] = make(self.features, self.costs, self.asking, predicts, self._notes)
        ranker: SomeRanker = self._rankers[make, predicts]
        return ranker


def _key_of(snapshot: Snapshot) -> Hashable:
    setup = snapshot.setup
    choices = snapshot.column_choices, setup.subset(_POOL_CHOICES), setup.sought_description
    return snapshot.layout.edition, setup.aim_name, setup.kind, repr(choices)
