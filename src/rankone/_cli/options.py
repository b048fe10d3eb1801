"""Arguments that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class DateOrder(StrEnum):
    dmy = "dmy"
    mdy = "mdy"


def _separator(given: str | None) -> str | None:
    given = "\t" if given in ("tab", "\\t") else given
    if given is not None and (len(given) != 1 or given in '"\r\n' or not given.isascii()):
        raise typer.BadParameter("give one character, such as ';', or the word tab.")
    return given


def _decimal(given: str | None) -> str | None:
    if given not in (None, ".", ","):
        raise typer.BadParameter("give '.' or ','.")
    return given


TablePath = Annotated[Path, typer.Argument(metavar="TABLE", help="A table with a row of column names.")]
TargetName = Annotated[
    str, typer.Option("--target", metavar="COL", help="The column to predict. An empty cell means no label.")
]
Drop = Annotated[list[str] | None, typer.Option(metavar="COL", help="Leave this column out. May be repeated.")]
Keep = Annotated[
    list[str] | None, typer.Option(metavar="COL", help="Use this column though it looks like an identifier.")
]
Categorical = Annotated[
    list[str] | None,
    typer.Option(metavar="COL", help="Read this column as categories, even if it holds numbers."),
]
Group = Annotated[str | None, typer.Option(metavar="COL", help="Rows that share a value here are left out together.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Sep = Annotated[
    str | None, typer.Option(metavar="CHAR", callback=_separator, help="The separator, if it is not found.")
]
Encoding = Annotated[str, typer.Option(metavar="NAME", help="The file's encoding, such as windows-1252.")]
Decimal = Annotated[
    str | None,
    typer.Option(metavar="CHAR", callback=_decimal, help="The decimal mark, if 1,234 leaves it open."),
]
Dates = Annotated[DateOrder | None, typer.Option(help="The order of day and month, if 01/02/2024 leaves it open.")]
