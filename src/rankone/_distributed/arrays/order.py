"""Checks that Dask collections list their rows in one order, since X and y are paired by position.

Without a `Client`, Dask shuffles through the disk, and a partition's rows come back in a new order each time.
So two computations of one merge disagree: two passes, or X and y persisted apart. The index cannot always tell,
because a merge numbers each partition's rows from 0. The shuffles of a cluster, and by tasks, keep their order.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from rankone._core.matrix.partitions import Part, is_reordered

# The name of the task that holds a disk shuffle's files.
DISK_SHUFFLE = "zpartd-"
SHUFFLED = (
    "{name} comes from a shuffle, such as a merge, which orders its rows anew each time that it is computed. "
    "Persist the frame, then cut X and y from it: frame = frame.persist(). "
    "If it is too large, write it to Parquet and read it back, or pass shuffle_method='tasks'."
)
APART = (
    "X and {name} were persisted apart, and nothing shows that their rows are in one order: after a merge, "
    "they are not. Persist the frame, then cut X and {name} from it: frame = frame.persist()."
)
REORDERED = (
    "X and {name} hold one index in two orders, but rows are paired by position. "
    "Join them in one frame, persist the frame, then cut X and {name} from it."
)


def is_frame(given: Any) -> bool:
    return hasattr(given, "known_divisions")


@dataclass(frozen=True)
class Order:
    """What each partition's index must show. X and the vectors are known by their `names`, in that order.

    Those that are `shuffled` must be sorted, with no ties. Those `apart` from X must be shown to match it.
    """

    names: tuple[str, ...]
    shuffled: frozenset[str]
    apart: frozenset[str]
    has_divisions: bool
    n_partitions: int

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Order":
        """Find the collections whose order is in doubt. Refuse at once any that no index can vouch for."""
        X = given["X"]
        shuffled = frozenset(name for name, collection in given.items() if _is_shuffled(_graph(collection)))
        for name in given:
            if name in shuffled and not getattr(given[name], "known_divisions", False):
                raise ValueError(SHUFFLED.format(name=name))
        apart = frozenset(
            name for name, collection in given.items() if collection is not X and _are_apart(X, collection)
        )
        return cls(tuple(given), shuffled, apart, getattr(X, "known_divisions", False), X.npartitions)

    def doubt(self, name: str) -> str | None:
        """Say why a collection's order has yet to be shown, if it has."""
        if name in self.shuffled:
            return SHUFFLED.format(name=name)
        return APART.format(name=name) if name in self.apart else None

    def check(self, part: Part) -> Part:
        """Pass a partition on, unless its indexes leave the order of its rows in doubt."""
        blocks = (block for block in (part.X, part.y, part.weights) if block is not None)
        x_index = getattr(part.X, "index", None)
        for name, block in zip(self.names, blocks, strict=True):
            if (index := getattr(block, "index", None)) is None:
                continue
            if name in self.shuffled and not (index.is_monotonic_increasing and index.is_unique):
                raise ValueError(SHUFFLED.format(name=name))
            if name in self.apart and not self._match(x_index, index, part.number):
                raise ValueError(APART.format(name=name))
            if x_index is not None and is_reordered(x_index, index):
                raise ValueError(REORDERED.format(name=name))
        return part

    def _match(self, index: Any, other: Any, number: int) -> bool:
        """Say whether two indexes of the partition with this `number` prove that their rows are in one order."""
        # Columns that were cut from one computed frame share its very index.
        if index.is_(other) or len(index) == len(other) <= 1:
            return True
        if not (index.equals(other) and index.is_unique):
            return False
        # The first of several partitions counts from 0 in any case, so the others decide.
        if self.has_divisions or (number == 0 and self.n_partitions > 1):
            return True
        return not np.array_equal(index, np.arange(len(index)))


def _graph(given: Any) -> Mapping[Any, Any]:
    return given.__dask_graph__() if hasattr(given, "__dask_graph__") else {}


def _is_shuffled(keys: Iterable[Any]) -> bool:
    return any(DISK_SHUFFLE in str(name) for name in {key[0] if isinstance(key, tuple) else key for key in keys})


def _are_apart(X: Any, vector: Any) -> bool:
    """Say whether two frames stand on different persisted collections, which may have been shuffled."""
    if not (is_frame(X) and is_frame(vector)):
        return False
    of_X = _persisted(X)
    of_vector = _persisted(vector)
    if not (of_X and of_vector) or of_X.keys() == of_vector.keys():
        return False
    unshared = of_X.keys() ^ of_vector.keys()
    blocks = [block for name in unshared for block in (of_X | of_vector)[name].values()]
    futures = [block for block in blocks if hasattr(type(block), "result") and hasattr(block, "client")]
    if not futures:
        # Blocks in this process keep no record of how they were made.
        return any(hasattr(block, "iloc") for block in blocks)

    # A nested function travels by value, so the scheduler need not have this package.
    def ancestry(keys: list[Any], dask_scheduler: Any) -> list[Any]:
        seen = set()
        to_visit = [dask_scheduler.tasks[key] for key in keys if key in dask_scheduler.tasks]
        while to_visit:
            if (task := to_visit.pop()) not in seen:
                seen.add(task)
                to_visit += task.dependencies
        return list({task.group.name for task in seen})

    return _is_shuffled(futures[0].client.run_on_scheduler(ancestry, [future.key for future in futures]))


def _persisted(frame: Any) -> dict[str, Mapping[Any, Any]]:
    """List the blocks of each persisted collection that a frame is made from."""
    # Dask has no public way to ask this.
    return {step._name: step.operand("layer") for step in frame.expr.walk() if "layer" in step._parameters}  # noqa: SLF001
