"""Where a search for one class stands, and the least reading that would end it."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rankone._aims.stopping import Evidence, fewest_to_spoil
from rankone._core.types import Array
from rankone._labelling.snapshot import Snapshot

# The check begins once the ranking has brought no find in PATIENCE · unread / √k rows, where k more finds would show
# that the recall had not been reached. This changes how much is read, and never whether the bound holds.
PATIENCE = 0.315


class ReadingPlan(NamedTuple):
    """The reading that ends a search if nothing more is found: the `owed` rows, then ranked ones, then random draws."""

    owed: Array
    n_ranked: int
    n_draws: int

    @property
    def n_rows(self) -> int:
        return len(self.owed) + self.n_ranked + self.n_draws


@dataclass(frozen=True, eq=False)
class Search:
    """Identical rows count once. The masks follow the table's rows, and mark only the original among identical ones."""

    snapshot: Snapshot

    @cached_property
    def label(self) -> Any:
        """The class that is sought, as the table spells it."""
        snapshot = self.snapshot
        wanted = snapshot.key(snapshot.setup.find)
        return next((name for name in self.classes if snapshot.key(name) == wanted), snapshot.setup.find)

    @cached_property
    def classes(self) -> list[Any]:
        return self.snapshot.target.classes

    @cached_property
    def sought_classes(self) -> list[Any]:
        """The labels in use that count as found. In a review, a maybe does too."""
        return list(filter(self.snapshot.is_sought, self.classes))

    @cached_property
    def is_original(self) -> Array:
        return self.snapshot.layout.originals == np.arange(len(self.snapshot.ids))

    def _originals_of(self, rows: Array | list[int]) -> Array:
        is_among = np.zeros(len(self.snapshot.ids), dtype=bool)
        is_among[self.snapshot.layout.originals[rows]] = True
        return is_among

    @cached_property
    def is_read(self) -> Array:
        return self._originals_of(self.snapshot.target.labelled)

    @cached_property
    def found_rows(self) -> Array:
        """The positions of the rows that are labelled with the class, with one for each set of identical rows."""
        target = self.snapshot.target
        is_sought = np.zeros(len(target.values), bool)
        for name in self.sought_classes:
            is_sought |= target.values == name
        rows = np.flatnonzero(target.labelled)[is_sought]
        return np.sort(rows[np.unique(self.snapshot.layout.originals[rows], return_index=True)[1]])

    @cached_property
    def is_found(self) -> Array:
        return self._originals_of(self.found_rows)

    @cached_property
    def is_disputed(self) -> Array:
        """Which read rows might be sought or not, going by whose answer is right."""
        snapshot = self.snapshot

        def is_split(position: int) -> bool:
            state = snapshot.state(int(snapshot.ids[position]))
            labels = [state.label, *(opinion.value for opinion in state.opinions)]
            return any(map(snapshot.is_sought, labels))

        return self._originals_of(list(filter(is_split, snapshot.disputed))) & self.is_read

    @cached_property
    def is_skipped(self) -> Array:
        return self.is_original & self.snapshot.is_skipped & ~self.is_read

    @cached_property
    def is_unread(self) -> Array:
        return self.is_original & ~self.is_read & ~self.is_skipped

    @cached_property
    def is_drawn(self) -> Array:
        is_drawn = np.zeros(len(self.snapshot.record.summary), dtype=bool)
        is_drawn[self.snapshot.record.checks.rows] = True
        return is_drawn[self.snapshot.ids]

    @cached_property
    def n_found(self) -> int:
        return int(self.is_found.sum())

    @cached_property
    def read_at(self) -> Array:
        """When each row was first read, as in the snapshot. A copy may have been read before its original."""
        snapshot = self.snapshot
        labelled = snapshot.target.labelled
        moments = np.full(len(labelled), np.iinfo(np.int64).max)
        np.minimum.at(moments, snapshot.layout.originals[labelled], snapshot.labelled_at[labelled])
        return moments

    @cached_property
    def last_find_at(self) -> int:
        return int(self.read_at[self.is_found].max(initial=-1))

    def n_read_since(self, moment: int) -> int:
        return int((self.read_at[self.is_read] > moment).sum())

    @cached_property
    def most_left(self) -> int:
        """With 95% confidence, no more sought rows than this are unread, skipped or in dispute."""
        return self._evidence(self.is_unread | self.is_skipped | self.is_disputed).most_left()

    @property
    def low(self) -> float:
        """With 95% confidence, the recall is at least this."""
        n_certain = int((self.is_found & ~self.is_disputed).sum())
        if n_certain == 0:
            return 0.0 if (self.is_unread | self.is_skipped | self.is_disputed).any() else 1.0
        return n_certain / (n_certain + self.most_left)

    def _evidence(self, is_unknown: Array) -> Evidence:
        """Weigh the draws, taking every other row that is not found to be a miss."""
        snapshot = self.snapshot
        checks = snapshot.record.checks
        positions = snapshot.layout.positions_of(checks.rows)
        is_miss = (~is_unknown & ~self.is_found)[snapshot.layout.originals[positions]]
        for place in np.flatnonzero(positions < 0):
            last_label = snapshot.state(int(checks.rows[place])).label
            is_miss[place] = bool(snapshot.key(last_label)) and not snapshot.is_sought(last_label)
        return Evidence(
            pool_sizes=checks.pool_sizes,
            n_found=checks.count_in_pools(snapshot.by_id(self.is_found & ~is_unknown)),
            n_unknown_in_pool=checks.count_in_pools(snapshot.by_id(is_unknown)),
            is_miss=is_miss,
            n_unknown=int(is_unknown.sum()),
        )

    def plan(self, recall: float) -> ReadingPlan | None:
        """Find the least reading that would prove this recall. None means that too many rows are skipped for any to."""
        plans = [self._plan_after(owed, evidence, recall) for owed, evidence in self._ways_on]
        return min(filter(None, plans), key=lambda plan: plan.n_rows, default=None)

    @cached_property
    def _ways_on(self) -> list[tuple[Array, Evidence]]:
        """Rows that could be read first, with the evidence that there would then be.

        Drawn rows are always read. Rows that some draws could not reach, because they were out or not yet added, weaken
        those draws until they are read. That may be cheaper than making more draws.
        """
        snapshot = self.snapshot
        checks = snapshot.record.checks
        drawn = snapshot.layout.positions_of(checks.rows)
        drawn = drawn[(drawn >= 0) & self.is_unread[drawn]]
        times_in_pool = checks.times_in_pool(len(snapshot.record.summary))[snapshot.ids]
        outside = np.flatnonzero(self.is_unread & ~self.is_drawn & (times_in_pool < len(checks)))
        ways = []
        for owed in [drawn, np.r_[drawn, outside]] if len(outside) else [drawn]:
            is_unknown = self.is_unread | self.is_skipped
            is_unknown[owed] = False
            ways.append((owed, self._evidence(is_unknown)))
        return ways

    def _plan_after(self, owed: Array, evidence: Evidence, recall: float) -> ReadingPlan | None:
        n_skipped = int(self.is_skipped.sum())
        n_open = evidence.n_unknown - n_skipped
        n_spoiling = fewest_to_spoil(self.n_found, recall)
        if evidence.rules_out(n_spoiling):
            return ReadingPlan(owed, 0, 0)
        n_ranked = self._rows_before_check(n_open, n_spoiling)
        n_draws = evidence.misses_to_rule_out(n_spoiling, n_open - n_ranked, n_skipped)
        return None if n_draws is None else ReadingPlan(owed, n_ranked, n_draws)

    def _rows_before_check(self, n_open: int, n_spoiling: int) -> int:
        record = self.snapshot.record
        if record.check_asked_at > self.last_find_at:
            return 0
        run = self.n_read_since(max(self.last_find_at, record.rows_added_at))
        share = PATIENCE / math.sqrt(n_spoiling)
        return max(0, math.ceil((share * n_open - run) / (1 + share)))
