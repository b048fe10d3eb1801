"""Values with an entry for each row of partitioned data, which exist only inside a task.

Two decorators let one solver serve both kinds of data. On arrays they just call the function.
Given any lazy argument,

    @row_wise       defers the call, and returns `RowValues`;
    @over_rows(...) makes a pass, with the call on each partition's own rows, and merges the results.

An argument is lazy if it has `parts`: `RowValues`, a partitioned matrix, or a record that holds them.
"""

from __future__ import annotations

import dataclasses
import functools
import operator
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, cast

import numpy as np

from rankone._core.matrix.partitions import Merge, Part, Partitions, add

Function = TypeVar("Function", bound=Callable[..., Any])


class Lazy:
    """A deferred call: `make(*args)` on one partition, with every lazy argument replaced by its value there."""

    def __init__(self, parts: Partitions, make: Callable[..., Any], *args: Any) -> None:
        self.parts = parts
        self.make = make
        self.args = args

    def __array__(self, *args: Any, **kwargs: Any) -> Any:
        raise TypeError("This step needs a value for every row in one place, which partitioned data does not allow.")


class RowValues(Lazy, np.lib.mixins.NDArrayOperatorsMixin):
    """A lazy array with an entry for each row. Arithmetic and indexing stay lazy."""

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        return RowValues(self.parts, ufunc, *inputs) if method == "__call__" and not options else NotImplemented

    def __getitem__(self, index: Any) -> RowValues:
        return RowValues(self.parts, operator.getitem, self, index)

    __iter__ = None


class _ThePart:
    """A placeholder, among the arguments of a `Lazy`, for the partition itself."""


THE_PART: Any = _ThePart()


class _Scope:
    """One task's lazy values, each of which is worked out once."""

    def __init__(self, part: Part) -> None:
        self._part = part
        self._known: dict[int, Any] = {}

    def local(self, value: Any) -> Any:
        if isinstance(value, _ThePart):
            return self._part
        if isinstance(value, Lazy):
            if id(value) not in self._known:
                self._known[id(value)] = value.make(*map(self.local, value.args))
            return self._known[id(value)]
        if type(value) is tuple:
            return tuple(map(self.local, value))
        if dataclasses.is_dataclass(value) and hasattr(value, "parts") and not isinstance(value, type):
            fields = {field.name: self.local(getattr(value, field.name)) for field in dataclasses.fields(value)}
            return dataclasses.replace(value, **fields)
        return value


def on_part(function: Callable[..., Any], args: tuple[Any, ...], part: Part) -> Any:
    return function(*_Scope(part).local(args))


def parts_of(args: Iterable[Any]) -> Partitions | None:
    for arg in args:
        if (parts := getattr(arg, "parts", None)) is not None:
            return cast(Partitions, parts)
    return None


def row_wise(function: Function) -> Function:
    @functools.wraps(function)
    def call(*args: Any) -> Any:
        parts = parts_of(args)
        return function(*args) if parts is None else RowValues(parts, call, *args)

    return cast(Function, call)


def over_rows(merge: Merge = add) -> Callable[[Function], Function]:
    """A decorator that runs a function on each partition, and merges the results.

    The function must cover the rows alone: a penalty inside it would count once for each partition.
    """

    def decorate(function: Function) -> Function:
        @functools.wraps(function)
        def call(*args: Any) -> Any:
            parts = parts_of(args)
            return function(*args) if parts is None else parts.reduce(functools.partial(on_part, call, args), merge)

        return cast(Function, call)

    return decorate
