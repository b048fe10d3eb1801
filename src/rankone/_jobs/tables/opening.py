"""Open a table for a job that only reads it, with whatever its journal knows."""

from collections.abc import Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rankone._core.messages import Note
from rankone._core.notes import Notes
from rankone._core.types import Array
from rankone._jobs.tables.options import Options
from rankone._labelling.paths import has_journal
from rankone._labelling.setup import COLUMN_CHOICES, READING, Setup
from rankone._tables.counts import LabelCounts
from rankone._tables.image_folder import TABLE_NAME
from rankone._tables.image_prints import RECORD_NAME
from rankone._tables.marks import IMAGE_ID
from rankone._tables.notes import NewTarget
from rankone._tables.options import ReadOptions
from rankone._tables.read import open_with_target, path_of
from rankone._tables.table import Table

# `inspect` must not wait for SciPy, unless there is a journal.
if TYPE_CHECKING:
    from rankone._labelling.snapshot import Snapshot


class Opened(NamedTuple):
    """A table, and the options for it once the saved ones are filled in.

    A journal also gives the `counts`, and the rows that were `unasked` about each late label.
    """

    table: Table
    target: str
    given: Options
    id: str | None
    counts: LabelCounts | None = None
    unasked: Mapping[str, Array] = MappingProxyType({})

    @classmethod
    def of(cls, snapshot: "Snapshot", given: Options) -> "Opened":
        setup = snapshot.setup
        columns = replace(snapshot.column_choices, weight=given.columns.weight, only_plain=given.columns.only_plain)
        columns = columns.without(setup.keywords.get("cost"))
        given = replace(given, columns=columns, settings=snapshot.settings, classes=snapshot.descriptions)
        table = snapshot.table
        name = snapshot.target.name
        if snapshot.goals and len(
            lacking := snapshot.numbers[snapshot.target.labelled][np.isnan(snapshot.target.values)]
        ):
            # A run that failed has nothing to fit.
            table = table.with_cells(dict.fromkeys(((number, name) for number in lacking), ""))
        return cls(table, name, given, setup.keywords.get("id"), snapshot.counts, snapshot.unasked)


def follow_any_moves(source: Any, notes: Notes) -> None:
    """If the source is the table of a folder of images, bring its names up with any that have been moved."""
    path = path_of(source)
    if path is None or path.name != TABLE_NAME or not path.is_file():
        return
    if path.with_name(RECORD_NAME).exists() or IMAGE_ID.encode() in path.read_bytes():
        from rankone._jobs.tables.photos import follow_moves

        follow_moves(path, notes)


def opened(source: Any, target: str | None, given: Options, id: str | None, notes: Notes) -> Opened:
    """Read a table. If it has a journal, the answers that wait there count as labels, and the saved choices apply."""
    follow_any_moves(source, notes)
    path = given.reading.labels or path_of(source)
    if path is None or not has_journal(path):
        return Opened(*open_with_target(source, given.reading, target), given, id)
    from rankone._labelling.concerns import concerns, left_out
    from rankone._labelling.store import Store

    shared = (*READING, *COLUMN_CHOICES, "kind", "classes", "new_setup")
    setup = Setup.taken_from({name: value for name, value in given.keywords.items() if name in shared} | {"id": id})
    place = ReadOptions(sheet=given.reading.sheet, labels=given.reading.labels, label_name=given.reading.label_name)
    said = Notes()
    said.untold = (Note,)
    snapshot = Store(source, target, place, setup, given.settings, said, reads_only=True).snapshot()
    notes.add(note for note in said if not isinstance(note, NewTarget))
    notes.add(concerns(snapshot) + left_out(snapshot))
    return Opened.of(snapshot, given)
