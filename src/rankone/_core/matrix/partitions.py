"""Rows that stay where they are, in partitions, and are reached by sending a task to each.

A pass returns one merged result, so nothing with an entry for each row ever comes back.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np

from rankone._core.matrix.threads import one_thread, parallel_map
from rankone._core.types import Array

Merge = Callable[[Any, Any], Any]


def add(one: Any, other: Any) -> Any:
    """The sum of two results. Tuples add entry by entry, and lists join."""
    return tuple(map(add, one, other)) if isinstance(one, tuple) else one + other


def merged(merge: Merge, *results: Any) -> Any:
    """The results merged in order. A partition with no rows gives None, which is skipped."""
    given = [result for result in results if result is not None]
    with np.errstate(all="ignore"):
        return reduce(merge, given) if given else None


@dataclass(frozen=True)
class Part:
    """One partition's rows, of which the first is row `first` of the whole."""

    number: int
    first: int
    X: Any
    # None where the rows have no labels, or no weights yet.
    y: Any = None
    weights: Any = None

    def __getitem__(self, rows: Array) -> Part:
        X, y, weights = (None if values is None else values[rows] for values in (self.X, self.y, self.weights))
        return replace(self, X=X, y=y, weights=weights)


class Source(ABC):
    """Where the partitions are. A task is called with one's blocks: X, then any y and weights."""

    count: int

    @abstractmethod
    def reduce(self, tasks: Mapping[int, Callable[..., Any]], merge: Merge) -> Any:
        """Run each task on its partition, and merge the results in order."""

    def arrays(self, tasks: Sequence[Callable[..., Any]], lengths: Sequence[float], like: Sequence[Array]) -> list[Any]:
        """Lazy arrays of the tasks' outputs, which have the types and trailing shapes of `like`."""
        raise TypeError(f"{type(self).__name__} makes no lazy arrays.")


class Slices(Source):
    """Runs of rows of arrays in this process, such as a memory map."""

    def __init__(self, arrays: Sequence[Array], slices: list[slice]) -> None:
        self._arrays, self._slices, self.count = arrays, slices, len(slices)

    def reduce(self, tasks: Mapping[int, Callable[..., Any]], merge: Merge) -> Any:
        def run(number: int) -> Any:
            return tasks[number](*(array[self._slices[number]] for array in self._arrays))

        total, numbers = None, list(tasks)
        for start in range(0, len(numbers), 16):
            total = merged(merge, total, *parallel_map(run, numbers[start : start + 16]))
        return total


@dataclass(frozen=True)
class Partitions:
    """A source, and the `steps` that turn each `Part` into the one that tasks see.

    `lengths` are the partitions' numbers of rows after those steps, once they are known.
    """

    source: Source
    steps: tuple[Callable[[Part], Part], ...] = ()
    lengths: tuple[int, ...] | None = None

    def __reduce__(self) -> Any:
        # Lazy values travel to the workers, which need none of this.
        return type(None), ()

    @property
    def n_rows(self) -> int:
        return sum(self.lengths or ())

    def then(self, step: Callable[[Part], Part], lengths: Iterable[int] | None = None) -> Partitions:
        return Partitions(self.source, (*self.steps, step), self.lengths if lengths is None else tuple(lengths))

    def reduce(self, task: Callable[[Part], Any], merge: Merge = add, only: Iterable[int] | None = None) -> Any:
        """One pass: `task` on each partition that has rows."""
        tasks = self._tasks(task)
        wanted = range(len(tasks)) if only is None else only
        return self.source.reduce({k: tasks[k] for k in wanted if self.lengths is None or self.lengths[k]}, merge)

    def arrays(self, task: Callable[[Part], Sequence[Array]], like: Sequence[Array]) -> list[Any]:
        """Lazy arrays with an entry for each row. Nothing runs until they are computed."""
        lengths = [np.nan] * self.source.count if self.lengths is None else self.lengths
        return self.source.arrays(self._tasks(task), lengths, like)

    def fetch(self, rows: Array) -> Part:
        """A few rows, in the order given."""
        wanted, order = np.unique(rows, return_inverse=True)
        holders = np.unique(np.searchsorted(np.cumsum(self.lengths or ()), wanted, side="right")).tolist()
        return joined(self.reduce(partial(_among, wanted), only=holders))[order]

    def _tasks(self, task: Callable[[Part], Any]) -> list[Callable[..., Any]]:
        lengths = [None] * self.source.count if self.lengths is None else self.lengths
        firsts = np.cumsum([0, *(length or 0 for length in lengths)]).tolist()
        return [partial(_run, task, self.steps, k, firsts[k], length) for k, length in enumerate(lengths)]


def joined(parts: list[Part]) -> Part:
    columns = zip(*((part.X, part.y, part.weights) for part in parts), strict=True)
    return Part(0, 0, *(None if blocks[0] is None else np.concatenate(blocks) for blocks in columns))


def is_reordered(index: Any, other: Any) -> bool:
    """Whether two pandas indexes hold the same labels in different orders."""
    if len(index) != len(other) or index.nlevels != other.nlevels or index.equals(other):
        return False
    return bool(index.isin(other).all() and other.isin(index).all())


def _among(wanted: Array, part: Part) -> list[Part]:
    return [part[wanted[(wanted >= part.first) & (wanted < part.first + len(part.X))] - part.first]]


def _run(
    task: Callable[[Part], Any],
    steps: Sequence[Callable[[Part], Part]],
    number: int,
    first: int,
    length: int | None,
    *blocks: Any,
) -> Any:
    # The scheduler already runs a task on each core.
    with one_thread(), np.errstate(all="ignore"):
        part = Part(number, first, *blocks)
        for step in steps:
            part = step(part) if step is steps[0] or len(part.X) else part
        if length is not None and len(part.X) != length:
            raise ValueError(
                f"Partition {number} has {len(part.X):,} rows, where {length:,} were expected. "
                "The data must be the same each time that it is read."
            )
        return task(part) if len(part.X) else None
