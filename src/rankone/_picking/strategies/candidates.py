"""The rows that a batch may still take."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from rankone._core.types import Array, Stored


class Candidates:
    """The rows that are still available. A copy of a row already in hand is set aside until no other is left."""

    def __init__(self, pool: Stored, available: Array, in_hand: Array, *, repeats: bool) -> None:
        self._pool = pool
        self.repeats = repeats
        self.available = available.copy()
        self._set_aside = np.zeros_like(available)
        self._in_hand = set() if repeats else {self._key(row) for row in in_hand}

    def _key(self, row: int) -> bytes:
        """Give bytes that are equal only for copies of one row."""
        if not isinstance(self._pool, np.ndarray):
            entries = slice(*self._pool.indptr[row : row + 2])
            values = self._pool.data[entries]
            return bytes(self._pool.indices[entries][values != 0].tobytes() + values[values != 0].tobytes())
        # Adding zero makes −0.0 equal 0.0.
        return bytes((self._pool[row] + 0.0).tobytes())

    def take_best(self, scores: Array) -> int | None:
        """Take the available row with the best score, if any is left.

        `scores` has one entry for each row of the pool.
        """
        while True:
            row = int(scores.argmax())
            if not self.available[row]:
                row = int(np.where(self.available, scores, -np.inf).argmax())
            if not self.available[row]:
                if not self._set_aside.any():
                    return None
                # Only copies are left, so they become available.
                self.available, self._set_aside = self._set_aside, self.available
                self._in_hand = set()
            elif self._key(row) in self._in_hand:
                copies = self._copies_of(row)
                self.available[copies] = False
                self._set_aside[copies] = True
            else:
                self.take(row)
                return row

    def take(self, row: int) -> None:
        """Put a row in hand. Unless rows may repeat, it is no longer available."""
        if not self.repeats:
            self.available[row] = False
            self._in_hand.add(self._key(row))

    @cached_property
    def _digests(self) -> Array:
        """A number for each sparse row, which its copies share."""
        return self._pool @ np.random.default_rng(0).random(self._pool.shape[1])

    def _copies_of(self, row: int) -> Array:
        """Find the available rows that equal this one."""
        copies = np.flatnonzero(self.available)
        if not isinstance(self._pool, np.ndarray):
            alike = copies[self._digests[copies] == self._digests[row]]
            key = self._key(row)
            return alike[[self._key(other) == key for other in alike]]
        for column, value in enumerate(self._pool[row]):
            copies = copies[self._pool[copies, column] == value]
        return copies

    def shortlist(self, scores: Array, count: int) -> Array:
        """List the best `count` available rows that differ from each other and from those in hand."""
        chosen: dict[bytes, int] = {}
        for row in self._best_first(scores, 2 * count):
            if (key := self._key(row)) not in self._in_hand:
                chosen.setdefault(key, row)
            if len(chosen) == count:
                break
        return np.array(list(chosen.values()), dtype=np.intp)

    def _best_first(self, scores: Array, n_likely: int) -> Iterator[int]:
        """Give the available rows by falling score. Any past the first `n_likely` are sorted only if they are read."""
        rows = np.flatnonzero(self.available)
        keys = -scores[rows]
        last_likely = np.partition(keys, n_likely)[n_likely] if n_likely < len(rows) else np.inf
        is_likely = keys <= last_likely
        for part in (is_likely, ~is_likely):
            yield from rows[part][np.argsort(keys[part], kind="stable")].tolist()
