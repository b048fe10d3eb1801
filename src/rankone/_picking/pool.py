"""A table's rows, encoded once for all the picks that are made from them."""

import threading
from collections.abc import Hashable
from functools import cached_property

from rankone._core.notes import Notes
from rankone._evaluation.study.dataset import Features, encode_features
from rankone._evaluation.study.family_choice import suited
from rankone._labelling.concerns import left_out
from rankone._labelling.snapshot import Snapshot
from rankone._models.settings import Settings
from rankone._picking.asking import Asking
from rankone._picking.costs import costs_in
from rankone._picking.informative import learner_for
from rankone._picking.learner import ActiveLearner
from rankone._picking.likeliest import Ranker, ranker_for
from rankone._picking.strategies.standard import Strategy


class Pool:
    """It serves every snapshot that it `fits`, and holds no labels: a model is told those afresh for each use.

    The models keep what they have worked out, to save time, so hold the `lock` while using one.
    """

    def __init__(self, snapshot: Snapshot, settings: Settings, strategy: str | Strategy, notes: Notes) -> None:
        table = snapshot.table
        setup = snapshot.setup
        self.asking = Asking.of(table, snapshot.target.name, setup, settings, strategy)
        self.costs = costs_in(table, self.asking.cost_column) if self.asking.cost_column else None
        self.features = encode_features(table, snapshot.column_choices, self.asking.reserved)
        self.lock = threading.Lock()
        self._key = _key_of(snapshot)
        self._query = setup.keywords.get("query")
        self._notes = notes
        self._learners: dict[bool, tuple[ActiveLearner, Features]] = {}
        notes.add(left_out(snapshot) + self.features.notes)
        if self._query:
            # A query that cannot work is refused now, before it is saved.
            _ = self.ranker

    def fits(self, snapshot: Snapshot) -> bool:
        return _key_of(snapshot) == self._key

    def learner(self, *, is_numeric: bool) -> tuple[ActiveLearner, Features]:
        """Give the learner for a kind of target, and its features. The kind may only show as labels come."""
        if is_numeric not in self._learners:
            # No picks need leave-one-out, so the numbers of rows and classes bar nothing.
            said = Notes()
            family, features = suited(self.asking.settings, self.features, 0, 0 if is_numeric else 2, said)
            self._notes.add(said)
            self._learners[is_numeric] = learner_for(family, features.X, self.costs, self.asking), features
        return self._learners[is_numeric]

    @cached_property
    def ranker(self) -> Ranker:
        return ranker_for(self.features, self.asking, self._query)


def _key_of(snapshot: Snapshot) -> Hashable:
    setup = snapshot.setup
    choices = snapshot.column_choices, setup.subset(("id", "cost", "query"))
    return snapshot.layout.edition, setup.aim_name, setup.kind, repr(choices)
