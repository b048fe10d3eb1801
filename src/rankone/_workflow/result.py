"""What every result can do: become plain data, and show itself."""

import io
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any

import numpy as np
from rich.console import Console

from rankone import _progress
from rankone._files import replacing
from rankone._messages import Message, Note, Wording
from rankone._render.blocks import Block, as_html, print_blocks
from rankone._types import Record
from rankone._workflow.outputs import Place, check_replaceable, checked_output, is_report

# Metadata for a field that `to_dict` leaves out: always, or if it is None.
HIDDEN, OPTIONAL = {"name": None}, {"optional": True}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result(ABC):
    """`notes` say what was guessed, changed or noticed on the way."""

    notes: list[Note]
    _row_offset: int = field(metadata=HIDDEN)

    def to_dict(self) -> Record:
        """The command's JSON. As there, rows have a spreadsheet's numbers, and NaN and infinity are None."""
        record: Record = _plain(self, Wording(self._row_offset), keeps_nan=False)
        return record

    def _record(self, wording: Wording) -> Record:
        return as_record(self, wording)

    def _shown(self, rows: Iterable[Any], wording: Wording) -> Record:
        """The record, with its `rows` numbered as this caller knows them."""
        record = self._record(wording)
        for entry, row in zip(record["rows"], rows, strict=True):
            entry["row"] = entry["row"] if wording.numbers_rows else row.position
        return record

    @abstractmethod
    def _screen(self, wording: Wording) -> Iterable[Block]: ...

    def _with_notes(self) -> list[Block]:
        return [*self._screen(Wording()), "", *(f"Note: {note}" for note in self.notes)]

    def __repr__(self) -> str:
        print_blocks(
            self._with_notes(), Console(file=(text := io.StringIO()), width=100, color_system=None, force_jupyter=False)
        )
        return text.getvalue().rstrip()

    def _repr_html_(self) -> str:
        return as_html(self._with_notes())


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Reported(Result):
    def to_html(self, path: Place | None = None, *, force: bool = False) -> str:
        """The report, as one page with its figures, which is also written to any `path`.

        It replaces a file that is not such a report only with `force`.
        """
        check_replaceable(out := checked_output(path), is_report, "a report", force=force)
        with _progress.stage("Drawing the report"):
            page = self._page(_progress.observer.get().wording(self._row_offset))
        if out is not None:
            with replacing(out) as stream:
                stream.write(page.encode(errors="replace"))
        return page

    @abstractmethod
    def _page(self, wording: Wording) -> str: ...


def as_record(value: Any, wording: Wording) -> Record:
    """A dataclass as a screen or a page takes it."""
    record: Record = _plain(value, wording, keeps_nan=True)
    return record


def _plain(value: Any, wording: Wording, *, keeps_nan: bool) -> Any:
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, Message):
        return wording.say(value)
    if is_dataclass(value):
        parts = ((own.metadata, own.name, getattr(value, own.name)) for own in fields(value))
        value = {
            about.get("name", name): part
            for about, name, part in parts
            if part is not None or not about.get("optional")
        }
        value.pop(None, None)
        # Notes come last, as the least of a result.
        value |= {"notes": value.pop("notes")} if "notes" in value else {}
    if isinstance(value, dict):
        return {str(key): _plain(item, wording, keeps_nan=keeps_nan) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_plain(item, wording, keeps_nan=keeps_nan) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not (keeps_nan or math.isfinite(value)) else value
