"""A job's keywords, sorted by what they are for."""

import difflib
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Self

from rankone._evaluation.study.goals import Goals
from rankone._models import families
from rankone._models.settings import Settings
from rankone._tables.options import ColumnChoices, ReadOptions


@dataclass(frozen=True)
class Options:
    reading: ReadOptions
    columns: ColumnChoices
    settings: Settings
    goals: Goals
    keywords: Mapping[str, Any]

    @classmethod
    def of(cls, keywords: Mapping[str, Any], *, takes_model: bool = True) -> Self:
        """Sort and check a job's keywords. A keyword that is None or False counts as not given."""
        given = {
            name: value
            for name, value in keywords.items()
            if value is not None and (value is not False or name == "positive")
        }
        reading, columns, goals = (
            [entry.name for entry in fields(kind) if entry.name != "refuses_text"]
            for kind in (ReadOptions, ColumnChoices, Goals)
        )
        models = ["model", *(name for family in families() for name in family.options)] if takes_model else []
        if unknown := [
            name
            for name in keywords
            if name not in (known := [*reading, *columns, *goals, "kind", "new_setup", *models])
        ]:
            hint = "".join(f" Did you mean {close!r}?" for close in difflib.get_close_matches(unknown[0], known, n=1))
            raise TypeError(f"There is no option {unknown[0]!r} here.{hint}")
        as_given = dict(given)
        given.pop("new_setup", None)
        groups = ({name: given.pop(name) for name in names if name in given} for names in (reading, columns, goals))
        reads, chosen, wanted = groups
        return cls(ReadOptions(**reads), ColumnChoices(**chosen), Settings.of(given), Goals(**wanted), as_given)

    def refusing_text(self, reason: str) -> Self:
        return replace(self, columns=replace(self.columns, refuses_text=reason))
