"""One batch of picks from a file or a folder, and the table of them that is handed out."""

import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from rankone._core.messages import InputError, Note, Option, naming
from rankone._core.notes import Notes
from rankone._core.outputs import check_replaceable, checked_output
from rankone._distributed.cluster import FOLDER_TEXT, is_folder, opened_folder
from rankone._jobs.tables.earlier_tables import are_picks, with_row_numbers
from rankone._jobs.tables.options import Options
from rankone._jobs.tables.photos import table_for
from rankone._jobs.team.offering import as_picks, offer, offer_new
from rankone._jobs.team.project import Project, sorted_options
from rankone._labelling.leases import Seat, person_named
from rankone._labelling.setup import COLUMN_CHOICES, READING
from rankone._picking.asking import Asking
from rankone._picking.picks import Picks
from rankone._tables.marks import marks_column
from rankone._tables.read import named_target, target_column
from rankone._tables.table import Table
from rankone._tables.write import check_writable, write_table


class SampleMarked(Note):
    column: str
    path: Path
    template = "The sample is marked 'random' under {column!r} in {path}."


class RowsHeld(Note):
    count: int
    template = "Left out {count:#row} that someone else is labelling."


class BatchNotKept(Note):
    template = (
        "The table's folder cannot be written to, so these rows are not recorded, and later ones may repeat them."
    )


class SecondReaderNeeded(Note):
    template = "For rows that need a second reading, name the reader with {annotator=}, here and with {from=}."


def next_rows(
    path: Path,
    target: str | None,
    *,
    n: int,
    random: bool,
    check: bool,
    out: Path | None,
    force: bool,
    scheduler: str | None,
    annotator: str | None = None,
    **options: Any,
) -> Picks:
    """Choose `n` rows. With `random`, they are a sample that is marked in the table. `options` are a Campaign's.

    The rows that a named `annotator` owes a second reading come first, without their labels.
    """
    path = table_for(path, target, Notes(), from_folders=options.pop("from_folders", False))
    if out := checked_output(out, path, options.get("labels")):
        check_writable(out)
    if is_folder(path, scheduler):
        recorded = {"random": random, "check": check, "count": options.get("count")}
        recorded["find"] = options.get("find") is not None
        recorded |= {name: options.get(name) for name in ("goals", "space", "bounds", "descriptors")}
        if name := next((name for name, is_asked in recorded.items() if is_asked), None):
            raise InputError(
                "{option} keeps a record beside the table, and a folder is only read.", option=Option(name), source=path
            )
        return _from_folder(path, target, n, out, force, scheduler, options)

    project = Project(path, target, options)
    store = project.store
    snapshot = store.snapshot()
    _check_out(out, snapshot.table, snapshot.target.columns, force)
    person = person_named(annotator)
    seat = Seat(person, str(out.resolve()), is_batch=True) if out else Seat(person, "next")
    with naming(path):
        # A batch that is written again, unanswered, gives up its rows first.
        if out and out.exists():
            store.release(seat)
        if check:
            project.start_check(seat)
        if random and store.draw(seat, n, project.seed) and store.path and not store.trouble:
            marked = store.snapshot()
            project.notes.add([SampleMarked(marks_column(marked.table, marked.target.name), store.path)])
    are_new = snapshot.setup.space is not None and not random
    if are_new:
        offers = offer_new(project, seat, n, leases=out is not None)
    else:
        _note_held_rows(project, seat)
        offers = offer(project, seat, n, leases=out is not None, seconds=annotator is not None)
    if not store.is_lasting and (out or snapshot.setup.find is not None):
        project.notes.add([BatchNotKept()])
    if annotator is None and snapshot.is_owed_second.any():
        project.notes.add([SecondReaderNeeded()])
    picks = replace(as_picks(project, offers, person), are_new=are_new)
    if out:
        try:
            _write(picks, snapshot.target.columns, out)
        except BaseException:
            store.release(seat, [offer.row for offer in offers])
            raise
    return picks


def _note_held_rows(project: Project, seat: Seat) -> None:
    snapshot = project.store.snapshot()
    is_open = snapshot.by_id(snapshot.is_open)
    now = time.time()
    held = [lease for lease in project.store.leases() if lease.is_out_for(seat, now)]
    if count := sum(bool(is_open[lease.row]) for lease in held):
        project.notes.add([RowsHeld(count), *project.batches_out()])


def _from_folder(
    path: Path,
    target: str | None,
    n: int,
    out: Path | None,
    force: bool,
    scheduler: str | None,
    options: dict[str, Any],
) -> Picks:
    seed = options.pop("random_state")
    strategy = options.pop("strategy")
    setup, given = sorted_options(options)
    setup = setup.over("{}")
    shared = Options.of(setup.subset((*READING, *COLUMN_CHOICES))).with_only_plain(FOLDER_TEXT)
    reading = replace(shared.reading, sheet=given.reading.sheet, labels=given.reading.labels)
    with opened_folder(path, reading, scheduler) as (folder, keep):
        from rankone._distributed.folder_picks import pick_from_folder

        notes = Notes()
        name = target_column(folder.header, named_target(folder.header, target), notes)
        asking = Asking.of(folder.header, name, setup, given.settings, strategy)
        _check_out(out, folder.header, [name], force)
        picks = pick_from_folder(folder, keep, asking, shared.columns, n, seed, notes)
    if out is not None:
        _write(picks, [name], out)
    return picks


def _check_out(out: Path | None, table: Table, targets: list[str], force: bool) -> None:
    check_replaceable(out, partial(are_picks, table, targets), "an unanswered list of picks", force=force)


def _write(picks: Picks, targets: list[str], out: Path) -> None:
    cells = picks.table.frame
    # The answers need a column, even if the table has none yet.
    cells = cells.assign(**{name: None for name in targets if name not in cells})
    write_table(with_row_numbers(cells, picks.to_dict()["rows"]), out, picks.table)
