"""From the user's options for a model to the family that takes them."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from rankone._core.messages import InputError, Option, OptionError, one_of
from rankone._models import FAMILIES, families, family_named

if TYPE_CHECKING:
    from rankone._models.base.family import Family

_POSITIVE = float, "above 0", lambda value: value > 0
_SHARE = float, "from 0 to 1", lambda value: 0 <= value <= 1
# Each numeric option's type, and its range in words and as a test.
_RANGES: dict[str, tuple[type, str, Callable[[Any], bool]]] = {
    **dict.fromkeys(("C", "gamma", "spread"), _POSITIVE),
    **dict.fromkeys(("l1_ratio", "shrinkage"), _SHARE),
    "alpha": (float, "0 or more", lambda value: value >= 0),
    "degree": (int, "a whole number from 1", lambda value: value >= 1 and value % 1 == 0),
    "landmarks": (int, "a whole number from 1 to 5,000", lambda value: value in range(1, 5001)),
    "centers": (int, "a whole number from 1 to 5,000", lambda value: value in range(1, 5001)),
}
_CHOICES = {
    "model": FAMILIES,
    "kernel": ("linear", "poly", "rbf", "laplace", "additive", "delta"),
    "basis": ("linear", "polynomial", "radial"),
}


@dataclass(frozen=True)
class Settings:
    """A family's name, the kind of target and the family's options, as far as the user gave them."""

    model: str | None = None
    kind: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Settings:
        options = {name: _checked(name, value) for name, value in given.items()}
        if options.get("firth"):
            # Firth's correction takes the place of a penalty.
            options.setdefault("C", float("inf"))
        return cls(options.pop("model", None), options.pop("kind", None), options)

    @property
    def target_kind(self) -> str | None:
        """The kind of target that these name or imply. None leaves it to the labels."""
        if self.kind is not None:
            return self.kind
        family = self._named_family()
        if family is None:
            return None
        if family.counterpart is None:
            return family.predicts
        # An option that only one of the two takes says which is meant.
        takers = [member for member in (family, family.counterpart) if set(self.options) <= set(member.options)]
        return takers[0].predicts if len(takers) == 1 else None

    @property
    def is_firm(self) -> bool:
        """Whether the user said what the target holds, and did not only give some family's option."""
        return self.kind is not None or (self.model is not None and self.target_kind is not None)

    @property
    def is_plain(self) -> bool:
        """Whether the model is left to rankone."""
        return self.model is None and not self.options.keys() - {"balanced"}

    def refuse_for_labels(self) -> None:
        """Refuse any choice of model, since only one takes several labels a row."""
        given = [*(["model"] if self.model not in (None, "auto", "vectors") else []), *self.options]
        if given:
            raise OptionError(given[0], "several labels a row have a model of their own, which takes no {option}.")

    def or_auto(self) -> Settings:
        return replace(self, model="auto") if self.is_plain else self

    def family(self, predicts: str) -> Family:
        """Give the family that these ask for, or else the default. Refuse an option that it does not take."""
        if predicts == "labels":
            raise InputError("the target has several labels a row, which this does not take. `fit` does, on one file.")
        named = self._named_family() or next(family for family in FAMILIES.values() if family.predicts == predicts)
        family = family_named(named.name, predicts)
        if family.predicts != predicts:
            raise OptionError("kind", "{kind=:{kind}} does not suit {model=:{name}}.", kind=self.kind, name=family.name)
        takers = {name: _families_taking(name) for name in self.options}
        require_owner(self.options, "model", family.name, **takers)
        for name in self.options.keys() - set(family.options):
            other = "classes" if predicts == "amounts" else "amounts"
            template = "{option} is for {other}, but the target holds {predicts}."
            raise OptionError(name, template, other=other, predicts=predicts)
        return family

    def _named_family(self) -> Family | None:
        if self.model is not None:
            return FAMILIES[self.model]
        return next((family for family in FAMILIES.values() if set(family.implied_by) & set(self.options)), None)


def _families_taking(option: str) -> list[str]:
    return list(dict.fromkeys(family.name for family in families() if option in family.options))


def require_owner(options: Mapping[str, Any], chooser: str, chosen: str, /, **owners: Sequence[str]) -> None:
    """Refuse an option that belongs only to other values of the option `chooser`."""
    for name, takers in owners.items():
        if name in options and chosen not in takers:
            template = "{option} is for {chooser:{takers}}, but the {chooser.name} is {chosen}."
            raise OptionError(name, template, chooser=Option(chooser), takers=one_of(takers), chosen=chosen)


def _checked(name: str, value: Any) -> Any:
    if name in _CHOICES:
        wanted = one_of(list(_CHOICES[name]))
        if isinstance(value, str) and value in _CHOICES[name]:
            return str(value)
    elif name in _RANGES:
        kind, wanted, holds = _RANGES[name]
        if isinstance(value, numbers.Real) and holds(value):
            return kind(value)
    else:
        return value
    raise OptionError(name, "{option} must be {wanted}; got {value!r}.", wanted=wanted, value=value)
