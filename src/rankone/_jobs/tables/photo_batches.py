"""Find the images that a batch was about, though they have been renamed since it was sent."""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

from rankone._core.messages import Note
from rankone._labelling.history import Act
from rankone._labelling.reader import StoreReader
from rankone._labelling.snapshot import Snapshot
from rankone._tables.image_folder import IMAGE_COLUMN, TABLE_NAME, plain_path
from rankone._tables.image_prints import read_prints
from rankone._tables.table import Table

SHARED_NAME = (
    "Several images have had this name. Put back the row number that it was sent with, or label it in the table."
)


class NamesChangedHands(Note):
    names: list[str]
    is_transient = True
    template = (
        "Since the batch was sent, other images have taken the names {names:list}. Its answers are for the images "
        "that had those names then. If whoever answered saw the later ones, undo this step."
    )


class Renamed(NamedTuple):
    """A `batch` with its images' names as they are now. For its `doubtful` rows, by number, there is no telling."""

    batch: Table
    doubtful: set[int]
    notes: list[Note]


def with_current_names(batch: Table, numbers: list[str], store: StoreReader, snapshot: Snapshot) -> Renamed:
    """Give a batch's images the names that they have in a folder's table now.

    Where one name has served several images, the one that was sent under that row's number is meant.
    """
    table = snapshot.table
    if table.path is None or table.path.name != TABLE_NAME or IMAGE_COLUMN not in {*batch.places} & {*table.places}:
        return Renamed(batch, set(), [])
    cells = table.cells(IMAGE_COLUMN).tolist()
    positions = {plain_path(cell): position for position, cell in enumerate(cells)}
    heirs = defaultdict(set)
    for name, found in read_prints(table.path.parent).items():
        for former in found.former:
            heirs[former].add(name)

    def was_sent_as(name: str, number: str) -> bool:
        [entries] = store.history([int(snapshot.ids[positions[name]])]).values()
        return any(entry.act == Act.SEND and entry.value == number for entry in entries)

    current = batch.cells(IMAGE_COLUMN).tolist()
    doubtful = set()
    passed_on = []
    for place, (name, number) in enumerate(zip(list(map(plain_path, current)), numbers, strict=True)):
        bearers = (heirs[name] | {name}) & positions.keys()
        if len(bearers) > 1:
            bearers = {bearer for bearer in bearers if was_sent_as(bearer, number)}
            if len(bearers) != 1:
                doubtful.add(int(batch.frame.index[place]))
                current[place] = ""
                continue
            passed_on += [name] if name in positions and name not in bearers else []
        if bearers:
            current[place] = cells[positions[bearers.pop()]]
    renamed = replace(batch, frame=batch.frame.assign(**{IMAGE_COLUMN: current}))
    return Renamed(renamed, doubtful, [NamesChangedHands(passed_on)] if passed_on else [])
