"""Notes, warnings and errors as data: each has fields, and a template that a `Wording` fills in.

A template is a format string. `{name=}` stands for an option and `{name=:value}` for one with a value,
which Python and the command spell differently. The specs `list`, `rows`, `row`, `columns`, `options` and
`#noun` give a short list, row numbers, one row number, named columns, options with values, and a count.
"""

import dataclasses
import re
import shlex
import string
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike
from typing import Any, dataclass_transform

# How scikit-learn's warning starts, that the classes may be amounts. Few labels of many classes set it off.
MOSTLY_DISTINCT = "The number of unique classes"


@dataclasses.dataclass(frozen=True)
class Option:
    """A keyword of the workflow, as a field of a message."""

    name: str


class Wording(string.Formatter):
    """How messages are put into words for a Python caller. `row_offset` is added to every row's number."""

    calls: Mapping[str, str] = {
        "fit_call": "call rankone.fit",
        "firth_option": "firth=True",
        "status_call": "`Campaign.status()`",
        "sample_call": "`Campaign.ask_random`",
        "filing_call": "Opening a `Campaign`",
        "review_call": "`Campaign.conflicts()`",
        "restore_call": "`Campaign.restore()`",
        "likely_call": "`Campaign.restore(likely=True)`",
        "dismiss_call": "`Campaign.dismiss()`",
        "settle_call": "`Campaign.tell(rows, labels, overrule=True)`",
        "check_call": "`Campaign.start_check()`",
        "cancel_sample_call": "`Campaign.cancel_sample()`",
        "cancel_batch_call": "`Campaign.cancel_batch(name)`",
        "pair_call": "`merge([], out=..., same=ids)` or `different=ids`",
    }

    # Whether a screen shows a spreadsheet's numbers for rows, and not their positions.
    numbers_rows = False

    def __init__(self, row_offset: int = 0) -> None:
        self.row_offset = row_offset

    def say(self, message: "Message") -> str:
        words = self.vformat(message.template, (), {**self.calls, **vars(message)})
        return f"{path}: {words}" if (path := getattr(message, "source", None)) else words

    def words(self, template: str, /, **fields: Any) -> str:
        return self.say(Message(template, **fields))

    def option(self, name: str, value: str) -> str:
        """Spell an option, with any value. `value` may be quoted already, or be several, as `one_of` lists them."""
        spelled = value if value.startswith(("'", '"')) else re.sub(r"(?<!\S)(?!or )\S+?(?=, | |$)", r"'\g<0>'", value)
        return f"`{name}={spelled}`" if value else f"`{name}`"

    def options(self, values: Mapping[str, Any]) -> str:
        return ", ".join(f"{name}={value!r}" for name, value in values.items())

    def get_field(self, field_name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        if field_name.endswith("="):
            return Option(field_name[:-1]), field_name
        return super().get_field(field_name, args, kwargs)

    def format_field(self, value: Any, format_spec: str) -> Any:
        if isinstance(value, Option):
            return self.option(value.name, format_spec)
        if isinstance(value, Message):
            return self.say(value)
        match format_spec:
            case "list":
                return list_of(value)
            case "options":
                return self.options(value)
            case "row":
                return f"row {value + self.row_offset}"
            case "rows":
                return f"{plural('row', len(value))} {list_of([row + self.row_offset for row in value])}"
            case "columns":
                return f"{plural('column', len(value))} {list_of(value, 10)}"
        return counted(value, format_spec[1:]) if format_spec.startswith("#") else format(value, format_spec)


class Flags(Wording):
    """Messages as the command words them."""

    calls: Mapping[str, str] = {
        "fit_call": "run rankone fit",
        "firth_option": "--firth",
        "status_call": "`rankone status`",
        "sample_call": "`rankone next --random`",
        "filing_call": "`rankone next`",
        "review_call": "`rankone review`",
        "restore_call": "`rankone review --restore`",
        "likely_call": "`rankone review --restore --likely`, or for one of them `--restore --row N`",
        "dismiss_call": "`rankone review --dismiss`",
        "settle_call": "`rankone review --row N --label LABEL`",
        "check_call": "`--check` with `rankone label` or `next`",
        "cancel_sample_call": "`rankone review --cancel-sample`",
        "cancel_batch_call": "`rankone review --cancel-batch FILE`",
        "pair_call": "`rankone merge --out TABLE --same ID ID` or `--different ID ID`",
    }
    numbers_rows = True

    def option(self, name: str, value: str) -> str:
        flag = {"n": "-n", "goals": "--goal"}.get(name, "--" + name.replace("_", "-"))
        return f"{flag} {value}".rstrip()

    def options(self, values: Mapping[str, Any]) -> str:
        def listed(value: Any) -> list[Any]:
            if isinstance(value, dict):
                return [f"{key}{'=' * (text[0] not in '<>')}{text}" for key, text in value.items()]
            return value if isinstance(value, list) else [value]

        pairs = [(name, one) for name, value in values.items() for one in listed(value)]
        return " ".join(self.option(name, "" if value is True else shlex.quote(str(value))) for name, value in pairs)


class Message:
    """Something to tell the user. Given a template of its own, it takes any fields."""

    template: str
    # As an exception has.
    args: Any = property(lambda self: (str(self),))

    def __init__(self, template: str, /, **fields: Any) -> None:
        vars(self).update(fields, template=template)

    def __str__(self) -> str:
        return Wording().say(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self)!r})"

    def __reduce__(self) -> Any:
        # An exception's own way loses its fields between a Dask worker and the client.
        return _blank, (type(self),), vars(self)


def _blank(kind: type[Message]) -> Message:
    return kind.__new__(kind)


@dataclass_transform(eq_default=False)
class Note(Message, UserWarning):
    """Something that was guessed, changed or noticed on the way to a result.

    Each kind is a subclass with fields, and `str(note)` puts it into words. A result lists its notes;
    a function that has no result to put them in raises them as warnings.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from rankone import fit
    >>> wine = load_wine(as_frame=True).frame
    >>> notes = fit(wine.assign(batch=1), "target", kind="classes", C=1).notes
    >>> str(notes[0]), notes[0].columns
    ("Left out as constant: 'batch'.", ['batch'])
    """

    # Whether it tells of a state that will change, and so is not to be repeated later.
    is_transient = False

    def __init__(self) -> None:
        """A subclass takes its fields."""

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(eq=False, repr=False)(cls)


class InputError(Message, ValueError):
    """A table or an option that cannot be used. The facts in its message are also its attributes.

    `source` is the file at fault, if there is one. `row` is the row: as a spreadsheet numbers it in a
    file, and by position in a frame.

    Parameters
    ----------
    template : str
        The message, with a place for each field.
    **fields
        The facts, which become attributes.

    Examples
    --------
    >>> import pandas as pd
    >>> import rankone
    >>> table = pd.DataFrame({"dose": [*range(19), "lots"], "cured": [False, True] * 10})
    >>> try:
    ...     rankone.fit(table, "cured")
    ... except rankone.InputError as error:
    ...     print(error.row, error.column, error.value)
    19 dose lots
    """

    source: str | PathLike[str] | None = None
    row: int | None = None


class OptionError(InputError):
    """An `option` that does not suit the table, or the other options."""

    def __init__(self, option: str, template: str, /, **fields: Any) -> None:
        super().__init__(template, option=Option(option), **fields)


@contextmanager
def naming(source: str | PathLike[str] | None) -> Iterator[None]:
    """Put a file's name on whatever is found wrong inside."""
    try:
        yield
    except InputError as error:
        error.source = error.source or source
        raise
    except ValueError as error:
        if source is None:
            raise
        raise InputError("{cause}", cause=error, source=source) from error


def list_of(items: Any, most: int = 6, *, quoted: bool = True) -> str:
    shown = ", ".join(repr(str(item)[:40]) if quoted and isinstance(item, str) else str(item) for item in items[:most])
    return shown + (f" and {len(items) - most:,} more" if len(items) > most else "")


def clipped(text: str, most: int) -> str:
    """Cut a text short, with an ellipsis, if it has more than `most` characters."""
    return text if len(text) <= most else f"{text[: most - 1]}…"


def one_of(names: Sequence[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} or {last}" if others else last


def plural(noun: str, count: int) -> str:
    return noun if count == 1 else f"{noun}es" if noun.endswith("s") else f"{noun}s"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {plural(noun, count)}"
