"""A job's keywords, sorted by what they are for, and the table that they open."""

import difflib
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Self

from rankone._families import families
from rankone._families.settings import Settings
from rankone._messages import InputError, list_of
from rankone._tables.options import ColumnChoices, ReadOptions
from rankone._tables.read import open_table
from rankone._tables.table import Table
from rankone._workflow.goals import Goals


@dataclass(frozen=True)
class Options:
    reading: ReadOptions
    columns: ColumnChoices
    settings: Settings
    goals: Goals

    @classmethod
    def of(cls, keywords: Mapping[str, Any], *, takes_model: bool = True) -> Self:
        """A keyword that is None or False counts as not given."""
        given = {
            name: own for name, own in keywords.items() if own is not None and (own is not False or name == "positive")
        }
        reading, columns, goals = (
            [own.name for own in fields(kind) if own.name != "refuses_text"]
            for kind in (ReadOptions, ColumnChoices, Goals)
        )
        models = ["model", *(name for family in families() for name in family.options)] if takes_model else []
        if unknown := [
            name for name in keywords if name not in (known := [*reading, *columns, *goals, "kind", *models])
        ]:
            hint = "".join(f" Did you mean {close!r}?" for close in difflib.get_close_matches(unknown[0], known, n=1))
            raise TypeError(f"There is no option {unknown[0]!r} here.{hint}")
        groups = ({name: given.pop(name) for name in names if name in given} for names in (reading, columns, goals))
        reads, chosen, wanted = groups
        return cls(ReadOptions(**reads), ColumnChoices(**chosen), Settings.of(given), Goals(**wanted))

    def refusing_text(self, reason: str) -> Self:
        return replace(self, columns=replace(self.columns, refuses_text=reason))

    def open(self, source: Any, target: str | None) -> tuple[Table, str]:
        """The table, and the name of its target. Labels that start a file's lines need none."""
        reading = replace(self.reading, label_name=str(target)) if target is not None else self.reading
        table = open_table(source, reading, [reading.label_name] if target is not None and not reading.labels else [])
        return table, reading.label_name if table.label_lines else named_target(table, target)


def named_target(table: Table, target: str | None) -> str:
    if target is None:
        is_file = table.path is not None and table.path.is_file()
        otherwise = ", or a file of labels with {labels=}" if is_file else ""
        template = "name the column to predict with {target=}" + otherwise + ". The columns are {columns}."
        raise InputError(template, columns=list_of(list(table.places), 20))
    return str(target)
