"""A fitted object's state as named data, and the checks that it passes on its way back."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from rankone._core.messages import InputError
from rankone._core.types import Array

State = dict[str, Any]


class StateError(InputError):
    """A state whose `field` is missing, unknown or of the wrong form."""


class Fields:
    """A state that is being read. Each field must be taken once, and `finish` refuses any that were not.

    An array's axes are given as lengths or as names. The first array with a named axis sets its length.
    """

    def __init__(self, state: Any, path: str, lengths: dict[str, int] | None = None) -> None:
        if not isinstance(state, Mapping):
            raise StateError("{field} should hold named fields", field=path)
        self._untaken = dict(state)
        self._path = path
        self._lengths = {} if lengths is None else lengths
        self._parts: list[Fields] = []

    def __contains__(self, name: str) -> bool:
        return name in self._untaken

    def take(self, name: str, kind: Any = object, *, optional: bool = False) -> Any:
        """Take a value of some type. Whole numbers do for floats."""
        if name not in self._untaken:
            raise self.error(name, "is missing")
        value = self._untaken.pop(name)
        if optional and value is None:
            return None
        accepted = int | float if kind is float else kind
        if not isinstance(value, accepted):
            raise self.error(name, f"cannot be {type(value).__name__}")
        return value

    def choice(self, name: str, *choices: Any) -> Any:
        """Take a value that must be one of these."""
        value = self.take(name, str | None)
        if value not in choices:
            raise self.error(name, f"cannot be {value!r}")
        return value

    def array(self, name: str, *axes: int | str, dtypes: str = "f", optional: bool = False) -> Array:
        """Take an array, and check its shape. `dtypes` lists NumPy's letters for the kinds allowed."""
        value = self.take(name, np.ndarray, optional=optional)
        if value is None:
            return None
        expected = tuple(
            self._lengths.setdefault(axis, length) if isinstance(axis, str) else axis
            for axis, length in zip(axes, value.shape, strict=False)
        )
        if value.ndim != len(axes) or value.shape != expected or value.dtype.kind not in dtypes:
            raise self.error(name, f"does not fit the others: it is {value.dtype} of shape {value.shape}")
        return value

    def labels(self, name: str) -> Array:
        """Take a vector with one label for each class, of any type that a label can have."""
        return self.array(name, "classes", dtypes="biufUSOMm")

    def part(self, name: str, *, optional: bool = True) -> Any:
        """Take a group of fields, or None."""
        state = self.take(name, Mapping, optional=optional)
        return None if state is None else self._part(name, state, self._lengths)

    def parts(self, name: str) -> list[Fields]:
        """Take a list of groups, whose named axes may differ."""
        return [self._part(name, state, dict(self._lengths)) for state in self.take(name, list)]

    def _part(self, name: str, state: Any, lengths: dict[str, int]) -> Fields:
        self._parts.append(Fields(state, f"{self._path}.{name}", lengths))
        return self._parts[-1]

    def finish(self) -> None:
        """Refuse any field that was not taken, here or in a group that was taken from here."""
        if self._untaken:
            raise self.error(next(iter(self._untaken)), "is not known")
        for part in self._parts:
            part.finish()

    def error(self, name: str, problem: str) -> StateError:
        return StateError("the field {field} {problem}", field=f"{self._path}.{name}", problem=problem)


class Stateful:
    """An estimator that a model file can hold. If it learns anything, it defines the two private methods."""

    n_features_in_: int
    # The parameters that an older file lacks. They are saved only if they are set.
    _added_params: tuple[str, ...] = ()

    def to_state(self) -> State:
        """Give its settings, and all that it has learned, as named numbers, arrays, text and other estimators."""
        is_fitted = any(name.endswith("_") for name in vars(self))
        params = {}
        for name in inspect.signature(type(self)).parameters:
            value = getattr(self, name)
            is_left_out = name in self._added_params and (value is None or np.size(value) == 0)
            if not is_left_out:
                params[name] = value
        return {
            "params": params,
            "inputs": inputs_state(self),
            "fitted": self._fitted_state() if is_fitted else None,
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """Build the estimator whose `to_state` this is. A missing, unknown or misshapen field raises ValueError."""
        fields = Fields(state, cls.__name__)
        params = fields.part("params", optional=False)
        names = [name for name in inspect.signature(cls).parameters if name in params or name not in cls._added_params]
        model = cls(**{name: params.take(name) for name in names})
        restore_inputs(model, fields)
        fitted = fields.part("fitted", optional="n_features_in_" not in vars(model))
        if fitted is not None:
            model._restore(fitted)
        fields.finish()
        return model

    def _fitted_state(self) -> State:
        """Give what it has learned, as named fields. This default is for an estimator that learns nothing."""
        if learned := [name for name in vars(self) if name.endswith("_") and not name.endswith("_in_")]:
            raise TypeError(f"Cannot save {type(self).__name__}: it does not say how to store {learned[0]}.")
        return {}

    def _restore(self, fitted: Fields) -> None:
        """Take back the fields of `_fitted_state`."""


def inputs_state(model: Any) -> State | None:
    """Record the number and any names of the columns that it was fitted on."""
    if "n_features_in_" not in vars(model):
        return None
    return {"count": model.n_features_in_, "names": vars(model).get("feature_names_in_")}


def restore_inputs(model: Any, fields: Fields) -> None:
    """Set the number and any names of a model's columns, from the fields of `inputs_state`."""
    inputs = fields.part("inputs")
    if inputs is None:
        return
    model.n_features_in_ = inputs.take("count", int)
    names = inputs.array("names", model.n_features_in_, dtypes="O", optional=True)
    if names is None:
        return
    if not all(isinstance(name, str) for name in names):
        raise inputs.error("names", "should hold text")
    model.feature_names_in_ = names
