"""Follow the file that an experiment's space came from. One in the table's folder moves with that folder."""

import json
from dataclasses import replace
from pathlib import Path

from rankone._core.messages import Note
from rankone._core.notes import Notes
from rankone._features.space.read import read_space
from rankone._labelling.setup import Setup


class SpaceFileGone(Note):
    path: Path
    template = "The space's file {path} is gone, so the space stays as it was saved. {space=} names another."


def with_current_space(given: Setup, saved_json: str, table: Path | None, notes: Notes) -> Setup:
    """Add the saved space as its file now has it, if that has been edited and no other space is `given`."""
    folder = table.resolve().parent if table else Path.cwd()
    saved = {} if given.is_new else json.loads(saved_json).get("space", {})
    space = given.keywords.get("space")
    if space is None and "source" in saved:
        if not (path := folder / saved["source"]).is_file():
            notes.add([SpaceFileGone(path)])
            return given
        space = read_space(path)
    if space is None or "source" not in space:
        return given
    path = (folder / space["source"]).resolve()
    space = space | {"source": (path.relative_to(folder) if table and path.is_relative_to(folder) else path).as_posix()}
    if space == saved and "space" not in given.keywords:
        return given
    return replace(given, keywords={**given.keywords, "space": space})
