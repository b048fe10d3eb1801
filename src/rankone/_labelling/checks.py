"""The rows that a search has drawn at random from the unread, and just which rows each was drawn from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from rankone._core.types import Array

# Sets these draws apart from others that are made from the same seed.
_STREAM = 0xC4EC


def _no_rows() -> Array:
    return np.empty(0, dtype=np.intp)


@dataclass(frozen=True)
class Checks:
    """A search's random draws so far. Each took one of the `rows` uniformly from a pool, whose size is in `pool_sizes`.

    Rows are named by their ids. The pools are kept as changes: before the draw `moved_at`, the row `moved` came in or
    went out, as its entry in `directions` is +1 or −1.
    """

    rows: Array = field(default_factory=_no_rows)
    pool_sizes: Array = field(default_factory=_no_rows)
    moved: Array = field(default_factory=_no_rows)
    moved_at: Array = field(default_factory=_no_rows)
    directions: Array = field(default_factory=_no_rows)

    def __len__(self) -> int:
        return len(self.rows)

    def after(self, draws: Sequence[tuple[int, int, Array, Array]]) -> "Checks":
        """Add draws, each with its row, the size of its pool, and the rows that entered and left that."""
        moved = [self.moved]
        moved_at = [self.moved_at]
        directions = [self.directions]
        for number, (_, _, entered, exited) in enumerate(draws, len(self)):
            moved += [entered, exited]
            moved_at.append(np.full(len(entered) + len(exited), number))
            directions.append(np.repeat([1, -1], [len(entered), len(exited)]))
        rows = np.append(self.rows, [row for row, _, _, _ in draws])
        sizes = np.append(self.pool_sizes, [size for _, size, _, _ in draws])
        return Checks(rows, sizes, np.concatenate(moved), np.concatenate(moved_at), np.concatenate(directions))

    def count_in_pools(self, is_counted: Array) -> Array:
        """For each draw, count these rows in its pool."""
        changes = np.bincount(self.moved_at, self.directions * is_counted[self.moved], minlength=len(self))
        return np.cumsum(changes).astype(np.int64)

    def times_in_pool(self, n_rows: int) -> Array:
        """For each row, count the draws that could have given it."""
        return np.bincount(self.moved, self.directions * (len(self) - self.moved_at), minlength=n_rows)

    def next_draws(self, is_in_pool: Array, count: int, seed: int) -> Iterator[tuple[int, int, Array, Array]]:
        """Draw rows from this pool one after another, in the form that `after` takes."""
        was_in_pool = np.bincount(self.moved, self.directions, minlength=len(is_in_pool)) > 0
        entered = np.flatnonzero(is_in_pool & ~was_in_pool)
        exited = np.flatnonzero(~is_in_pool & was_in_pool)
        pool = np.flatnonzero(is_in_pool)
        random = np.random.default_rng([_STREAM, seed, len(self)])
        for n_taken, row in enumerate(random.choice(pool, min(count, len(pool)), replace=False).tolist()):
            yield row, len(pool) - n_taken, entered, exited
            entered = _no_rows()
            exited = np.array([row])
