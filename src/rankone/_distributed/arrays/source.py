"""Partitions in a Dask graph. A pass adds one task for each, and a tree that merges their results."""

import uuid
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.delayed import Delayed
from dask.optimization import cull

from rankone._core.matrix.partitions import Merge, Source, add, merged
from rankone._core.types import Array
from rankone._distributed.arrays.heap import reusing_memory
from rankone._distributed.arrays.order import Order

# One task merges this many results.
FAN_IN = 16


class DaskSource(Source):
    """Partitions in a Dask graph. `keys` gives, for each partition, the keys of its blocks in `graph`."""

    def __init__(self, graph: Mapping[Any, Any], keys: Sequence[tuple[Any, ...]]) -> None:
        self._graph = dict(graph)
        self._keys = keys
        self.count = len(keys)

    @classmethod
    def of(cls, collections: Sequence[Any]) -> "DaskSource":
        """Make the source for arrays and frames with the same partitions of rows, and all their columns in each."""
        # Together, so that work which they share is done once.
        arrays = iter(dask.optimize(*(given for given in collections if isinstance(given, da.Array))))
        graph: dict[Any, Any] = {}
        keys = []
        for given in collections:
            # A frame's full optimisation joins its partitions, by a factor that depends on its columns.
            ready = next(arrays) if isinstance(given, da.Array) else given.simplify()
            # Optimising drops the futures of a persisted array, though its tasks still name them.
            if isinstance(given, da.Array):
                graph |= {key: value for key, value in given.dask.items() if hasattr(value, "client")}
            graph |= ready.__dask_graph__()
            keys.append([key[0] if isinstance(key, list) else key for key in ready.__dask_keys__()])
        return cls(graph, list(zip(*keys, strict=True)))

    def reduce(self, tasks: Mapping[int, Callable[..., Any]], merge: Merge) -> Any:
        name = uuid.uuid4().hex
        join = partial(merged, merge)
        added = {(f"pass-{name}", k): (partial(reusing_memory, task), *self._keys[k]) for k, task in tasks.items()}
        level = list(added)
        while len(level) > 1:
            groups = [level[start : start + FAN_IN] for start in range(0, len(level), FAN_IN)]
            level = [(f"merge-{name}", len(added) + place) for place in range(len(groups))]
            added |= {key: (join, *group) for key, group in zip(level, groups, strict=True)}
        if not level:
            return None
        graph = self._graph | added
        if len(tasks) != self.count:
            graph = cull(graph, level)[0]
        return Delayed(level[0], graph).compute(optimize_graph=False)

    def arrays(self, tasks: Sequence[Callable[..., Any]], lengths: Sequence[float], like: Sequence[Array]) -> list[Any]:
        name = uuid.uuid4().hex
        shared = self._graph | {(f"rows-{name}", k): (task, *self._keys[k]) for k, task in enumerate(tasks)}
        arrays = []
        for place, sample in enumerate(like):
            output_name = f"output{place}-{name}"
            tail = sample.shape[1:]
            pick = partial(_output, place, sample[:0])
            graph = shared | {
                (output_name, k, *[0] * len(tail)): (pick, (f"rows-{name}", k)) for k in range(self.count)
            }
            arrays.append(da.Array(graph, output_name, (tuple(lengths), *((size,) for size in tail)), meta=sample[:0]))
        return arrays


def _output(place: int, empty: Array, outputs: Sequence[Array] | None) -> Array:
    return empty if outputs is None else outputs[place]


def aligned(X: Any, vectors: Mapping[str, Any], order: Order) -> tuple[list[Any], tuple[int, ...] | None]:
    """Cut X and some vectors into the same partitions. Return them, and the partitions' lengths if known."""
    if X.ndim != 2:
        raise ValueError(f"X must have rows and columns, but it has {X.ndim} dimension{'' if X.ndim == 1 else 's'}.")
    if isinstance(X, da.Array) and not X.shape[1] > 0:
        raise ValueError("X must have a known number of columns, above 0. Call X.compute_chunk_sizes() first.")
    if isinstance(X, da.Array) and X.numblocks[1] > 1:
        X = X.rechunk({1: -1})
    lengths = _known_lengths(X)
    collections = [X]
    for name, given in vectors.items():
        vector: Any = given if dask.is_dask_collection(given) else np.asarray(given)
        if vector.ndim == 2 and vector.shape[1] == 1:
            vector = vector.iloc[:, 0] if hasattr(vector, "iloc") else vector[:, 0]
        if vector.ndim != 1:
            raise ValueError(f"{name} must hold one value for each row, but it has {vector.ndim} dimensions.")
        doubt = order.doubt(name)
        if doubt and vector.npartitions != X.npartitions:
            # Cutting by position would drop the index, which has yet to vouch for the order.
            if not (order.has_divisions and vector.known_divisions):
                raise ValueError(doubt)
            vector = vector.repartition(divisions=X.divisions, force=True)
        vector_lengths = _known_lengths(vector)
        # Partitions of unknown length are taken to match, and each is checked when it is read.
        if (
            isinstance(vector, np.ndarray)
            or vector.npartitions != X.npartitions
            or (vector_lengths and lengths and vector_lengths != lengths)
        ):
            lengths = lengths or _counted_lengths(X)
            vector = _in_partitions(vector, name, lengths)
        collections.append(vector)
    return collections, lengths


def _known_lengths(given: Any) -> tuple[int, ...] | None:
    return tuple(given.chunks[0]) if isinstance(given, da.Array) and not np.isnan(given.shape[0]) else None


def _counted_lengths(given: Any) -> tuple[int, ...]:
    source = DaskSource.of([given])
    return tuple(source.reduce(dict.fromkeys(range(source.count), _length), add))


def _length(block: Any) -> list[int]:
    return [len(block)]


def _in_partitions(vector: Any, name: str, lengths: tuple[int, ...]) -> Any:
    """Make a Dask array of a vector, in partitions of these lengths."""
    if hasattr(vector, "to_dask_array"):
        vector = vector.to_dask_array(lengths=True)
    elif isinstance(vector, da.Array) and np.isnan(vector.shape[0]):
        vector = vector.copy().compute_chunk_sizes()
    if len(vector) != sum(lengths):
        raise ValueError(f"{name} has {len(vector):,} values, but X has {sum(lengths):,} rows.")
    return vector.rechunk((lengths,)) if isinstance(vector, da.Array) else da.from_array(vector, (lengths,))
