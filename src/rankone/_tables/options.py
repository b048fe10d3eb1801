"""What the user says about a file and its columns, where they do not speak for themselves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from rankone._core.messages import OptionError, one_of
from rankone._tables.cells import name_key

_CHOICES: dict[str, Sequence[object]] = {
    "decimal": (".", ","),
    "dates": ("dmy", "mdy", "ymd"),
    "spellings": ("merge", "keep"),
    "times": ("h:mm", "m:ss"),
    "skip_rows": range(1_000_001),
    "header_rows": range(1, 101),
    "years_from": range(1000, 3001),
}


@dataclass(frozen=True)
class ReadOptions:
    """`label_name` names the labels of a LIBSVM file, or those in the file `labels`.

    The `folder` is no option, but where the table was found. Its cells name files from there. Nor is
    `may_be_empty`, which is for a sheet that runs will be added to.
    """

    sep: str | None = None
    encoding: str = "utf-8"
    decimal: str | None = None
    dates: str | None = None
    sheet: str | None = None
    labels: Path | None = None
    label_name: str = "label"
    skip_rows: int | None = None
    header_rows: int | None = None
    no_header: bool = False
    all_rows: bool = False
    missing: Sequence[str] = ()
    spellings: str | None = None
    years_from: int | None = None
    times: str | None = None
    folder: Path | None = None
    may_be_empty: bool = False

    def __post_init__(self) -> None:
        vars(self).update(
            sep="\t" if self.sep in ("tab", "\\t") else self.sep, labels=self.labels and Path(self.labels)
        )
        if self.sep is not None and (len(self.sep) != 1 or self.sep in '"\r\n' or not self.sep.isascii()):
            raise OptionError("sep", "For {option}, give one character, such as ';', or the word tab.")
        codes: Any = [self.missing] if isinstance(self.missing, str | int | float) else self.missing or ()
        if isinstance(codes, Mapping):
            codes = [
                f"{name}={code}"
                for name, listed in codes.items()
                for code in np.atleast_1d(np.array(listed, dtype=object))
            ]
        vars(self).update(missing=[str(code) for code in codes])
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) is not None and value not in choices:
                listed = isinstance(choices, tuple)
                wanted = (
                    one_of(list(map(repr, choices))) if listed else f"a number from {choices[0]} to {choices[-1]:,}"
                )
                raise OptionError(name, "For {option}, give {wanted}.", wanted=wanted)
        if self.no_header and self.header_rows:
            raise OptionError("header_rows", "{option} and {no_header=} contradict each other.")

    def for_another_file(self) -> "ReadOptions":
        """Keep only what says how cells are meant, which also holds for a copy or an extract in another format."""
        return ReadOptions(
            dates=self.dates,
            missing=self.missing,
            spellings=self.spellings,
            years_from=self.years_from,
            times=self.times,
            may_be_empty=self.may_be_empty,
        )

    def codes_for(self, column: str) -> list[str]:
        """List what the user says stands for a gap in this column: each is given as CODE, or as COLUMN=CODE."""
        pairs = (code.rpartition("=") for code in self.missing)
        return [code for name, _, code in pairs if not name or name_key(name) == name_key(column)]


@dataclass(frozen=True)
class ColumnChoices:
    """Each is one name or several, but the one column of `weight` and the model to `embed` with.

    A job that can use only plain columns, and no text, gives its reason as `only_plain`. If
    `text_is_enough`, and there is some, a column that cannot be read is left out. If `embed` is a file of vectors that
    are not in the table's order, `vector_rows` has each row's place in it.
    """

    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    categorical: Sequence[str] = ()
    text: Sequence[str] = ()
    guess: Sequence[str] = ()
    embed: str | None = None
    weight: str | None = None
    only_plain: str = ""
    text_is_enough: bool = False
    vector_rows: Any = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        lists = {key: getattr(self, key) for key in ("drop", "keep", "categorical", "text", "guess")}
        vars(self).update({key: [names] if isinstance(names, str) else list(names) for key, names in lists.items()})
        vars(self).update(embed=self.embed and str(self.embed))
        if self.only_plain and (self.text or self.embed):
            raise OptionError("text" if self.text else "embed", "{option} cannot be used: {why}.", why=self.only_plain)

    @property
    def named(self) -> list[str]:
        """Every column that the user has made a choice about."""
        return [*self.drop, *self.keep, *self.categorical, *self.text]

    def without(self, *names: str | None) -> "ColumnChoices":
        return replace(self, drop=[*self.drop, *filter(None, names)])
