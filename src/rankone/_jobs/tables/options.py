"""A job's keywords, sorted by what they are for."""

import difflib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Self

from rankone._evaluation.study.goals import Goals
from rankone._labelling.setup import read_classes
from rankone._models import families
from rankone._models.settings import Settings
from rankone._tables.options import ColumnChoices, ReadOptions
from rankone._targets.reading import predicted_as

_NOT_KEYWORDS = ("only_plain", "text_is_enough", "vector_rows", "folder", "may_be_empty")


@dataclass(frozen=True)
class Options:
    """How to read the table, which columns to use, the model, and what it should be good at.

    `keywords` has all of those as they were given. `classes` has each declared class's description.
    """

    reading: ReadOptions
    columns: ColumnChoices
    settings: Settings
    goals: Goals
    keywords: Mapping[str, Any]
    classes: Mapping[str, str]

    @classmethod
    def of(cls, keywords: Mapping[str, Any], *, takes_model: bool = True) -> Self:
        """Sort and check a job's keywords. A keyword that is None or False counts as not given."""
        given = {
            name: value
            for name, value in keywords.items()
            if value is not None and (value is not False or name == "positive")
        }
        predicted_as(given.get("kind"))
        models = ["model", *(name for family in families() for name in family.options)] if takes_model else []
        known = [*_keywords_of(ReadOptions), *_keywords_of(ColumnChoices), *_keywords_of(Goals)]
        _refuse_unknown(keywords, [*known, "kind", "classes", "new_setup", *models])

        def filled(group: Any) -> Any:
            return group(**{name: given[name] for name in _keywords_of(group) if name in given})

        reading = filled(ReadOptions)
        columns = filled(ColumnChoices)
        settings = Settings.of({name: value for name, value in given.items() if name in ("kind", *models)})
        return cls(reading, columns, settings, filled(Goals), given, read_classes(given.get("classes", {}), "classes"))

    def with_only_plain(self, reason: str) -> Self:
        """Leave out any text, for this reason."""
        return replace(self, columns=replace(self.columns, only_plain=reason))


def _keywords_of(group: Any) -> list[str]:
    """List the fields of a group of options that a user may give."""
    return [entry.name for entry in fields(group) if entry.name not in _NOT_KEYWORDS]


def _refuse_unknown(keywords: Iterable[str], known: list[str]) -> None:
    for name in keywords:
        if name not in known:
            hint = "".join(f" Did you mean {close!r}?" for close in difflib.get_close_matches(name, known, n=1))
            raise TypeError(f"There is no option {name!r} here.{hint}")
