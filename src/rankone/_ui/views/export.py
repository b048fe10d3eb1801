"""An exported model, on one screen."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rankone._core.messages import Wording, counted, list_of
from rankone._ui.views.blocks import Block, Heading

if TYPE_CHECKING:
    from rankone._jobs.export import Export


def export_screen(exported: Export, wording: Wording) -> Iterator[Block]:
    yield Heading(f"Exported to {exported.folder}")
    yield f"predict.py needs {list_of(exported.requires, quoted=False)}. README.md has an example."
    if exported.runs_alone:
        yield "Other languages can run model.onnx by itself."
    yield f"It was run on {counted(exported.rows_checked, 'made-up row')}, and agrees with the model."
    yield from ("", Heading("What the folder reveals"), *exported.reveals)
