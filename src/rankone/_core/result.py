"""What every result can do: become plain data, and show itself."""

import math
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any

import numpy as np

from rankone._core import progress
from rankone._core.files import replacing
from rankone._core.messages import Message, Note, Wording
from rankone._core.outputs import Place, check_report_output, checked_output
from rankone._core.types import Record

# Metadata for a field that `to_dict` leaves out: always, or if it is None.
HIDDEN = {"name": None}
OPTIONAL = {"optional": True}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result:
    """The outcome of a job. `notes` say what was guessed, changed or noticed on the way.

    A frame's rows are numbered from 0. In the JSON they have a spreadsheet's numbers, which `row_offset` gives.
    """

    notes: list[Note]
    row_offset: int = field(metadata=HIDDEN)

    def to_dict(self) -> Record:
        """Give the command's JSON. As there, rows have a spreadsheet's numbers, and NaN and infinity are None."""
        return as_json(self, Wording(self.row_offset))

    # The views know every result, so a result can only import them when it is shown.

    def __repr__(self) -> str:
        from rankone._ui import views

        return views.as_text(self)

    def _repr_html_(self) -> str:
        from rankone._ui import views

        return views.as_notebook_html(self)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Reported(Result):
    """A result that also has a report."""

    def to_html(self, path: Place | None = None, *, force: bool = False) -> str:
        """Give the report, as one page with its figures, and write it to any `path`.

        It replaces a file that is not such a report only with `force`.
        """
        from rankone._ui import views

        out = checked_output(path)
        check_report_output(out, force=force)
        with progress.stage("Drawing the report"):
            page = views.report_of(self, progress.observer.get().wording(self.row_offset))
        if out is not None:
            with replacing(out) as stream:
                stream.write(page.encode(errors="replace"))
        return page


def as_json(instance: Any, wording: Wording) -> Record:
    """Turn a dataclass into values that JSON can hold. Its notes come last."""
    record = {}
    for entry in sorted(fields(instance), key=lambda entry: entry.name == "notes"):
        name = entry.metadata.get("name", entry.name)
        value = getattr(instance, entry.name)
        is_absent = value is None and entry.metadata.get("optional")
        if name is not None and not is_absent:
            record[name] = _json_value(value, wording)
    return record


def _json_value(value: Any, wording: Wording) -> Any:
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, Message):
        return wording.say(value)
    if is_dataclass(value):
        return as_json(value, wording)
    if isinstance(value, dict):
        return {str(key): _json_value(item, wording) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_json_value(item, wording) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    return None if isinstance(value, float) and not math.isfinite(value) else value
