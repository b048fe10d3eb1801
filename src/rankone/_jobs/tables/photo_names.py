"""Keep rows with their pictures, whose names may change, in a folder's table and in the batches that come from it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from rankone._core.messages import Note
from rankone._tables.cells import as_shown
from rankone._tables.image_folder import IMAGE_COLUMN, TABLE_NAME, cell_for, plain_path
from rankone._tables.image_prints import Print, bearers_of, read_prints
from rankone._tables.marks import IMAGE_ID
from rankone._tables.table import Table

SHARED_NAME = (
    f"Several images have had this name, and the row has no {IMAGE_ID}. Put that back, or label it in the table."
)


class NamesChangedHands(Note):
    names: list[str]
    is_transient = True
    template = (
        "Since the batch was sent, other images have taken the names {names:list}. Its answers are for the images "
        "that had those names then. If whoever answered saw the later ones, undo this step."
    )


def ids_in(frame: pd.DataFrame) -> list[str]:
    """Read each row's id, which is empty if it has none."""
    cells = frame[IMAGE_ID].astype(object).fillna("") if IMAGE_ID in frame else [""] * len(frame)
    return [as_shown(cell).strip() for cell in cells]


def with_current_names(
    frame: pd.DataFrame, ids: list[str], prints: Mapping[str, Print]
) -> tuple[pd.DataFrame, dict[str, str]]:
    """Give rows that have these ids the names that their images have now. Also pair the old names with the new.

    A name that the image never had was typed on purpose, so it stands, and the row takes that image's id.
    """
    names_by_id = {found.id: name for name, found in prints.items()}
    cells = frame[IMAGE_COLUMN].tolist()
    ids = list(ids)
    renamed = {}
    for place, name in enumerate(map(plain_path, frame[IMAGE_COLUMN])):
        current = names_by_id.get(ids[place])
        if current and current != name and name in prints[current].former:
            renamed[name] = current
            cells[place] = cell_for(current)
        elif name in prints:
            ids[place] = prints[name].id
    return frame.assign(**{IMAGE_COLUMN: cells, IMAGE_ID: ids}), renamed


class RenamedBatch(NamedTuple):
    """A `batch` with its images' names as they are now. For its `doubtful` rows, by number, there is no telling."""

    batch: Table
    doubtful: set[int]
    notes: list[Note]


def renamed_batch(batch: Table, table: Table) -> RenamedBatch:
    """Bring a batch from a folder's table up with the folder. A row with no id goes by its name."""
    has_images = IMAGE_ID in table.places and IMAGE_COLUMN in batch.places
    if table.path is None or table.path.name != TABLE_NAME or not has_images:
        return RenamedBatch(batch, set(), [])
    prints = read_prints(table.path.parent)
    bearers = bearers_of(prints)
    ids = ids_in(batch.frame)
    doubtful = set()
    for place, name in enumerate(map(plain_path, batch.frame[IMAGE_COLUMN])):
        if not ids[place] and name in bearers:
            ids[place] = min(bearers[name])
            doubtful |= {int(batch.frame.index[place])} if len(bearers[name]) > 1 else set()
    frame, renamed = with_current_names(batch.frame, ids, prints)
    frame.loc[sorted(doubtful), [IMAGE_COLUMN, IMAGE_ID]] = ""
    named = set(map(plain_path, batch.frame[IMAGE_COLUMN].drop(list(doubtful))))
    passed_on = [name for name in renamed if name in prints and name in named]
    places = {IMAGE_ID: len(batch.places)} | dict(batch.places)
    return RenamedBatch(
        replace(batch, frame=frame, places=places), doubtful, [NamesChangedHands(passed_on)] if passed_on else []
    )
