"""rankone next"""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rankone._cli import options

if TYPE_CHECKING:
    from rankone._cli.terminal import Notes
    from rankone._report.picks import Labelling
    from rankone._report.picks_screen import Listing


def next_rows(
    table: options.TableOrFolder,
    *,
    target: options.TargetName = None,
    count: Annotated[int, typer.Option("-n", min=1, metavar="N", help="How many rows to choose.")] = 10,
    at_random: Annotated[
        bool, typer.Option("--random", help="Draw a sample that measures the error, and mark it in the table.")
    ] = False,
    out: Annotated[Path | None, typer.Option(metavar="TABLE", help="Also write the chosen rows here.")] = None,
    as_json: options.Json = False,
    choosing: options.Choosing,
    modelling: options.Modelling,
    columns: options.Columns,
    reading: options.Reading,
    scheduler: options.Scheduler = None,
) -> None:
    """Say which of the unlabelled rows are most worth labelling."""
    from rankone._cli import terminal
    from rankone._cli.cluster import is_folder

    with terminal.running() as notes:
        terminal.check_output(out, table, reading.labels)
        from rankone._cli.folders import list_folder
        from rankone._cli.inputs import open_pool, refuse_to_replace_labels
        from rankone._report.picks_screen import picks_record, picks_screen, picks_table
        from rankone._tables.read import naming
        from rankone._tables.write import write_table

        if is_folder(table, scheduler):
            if at_random:
                raise ValueError(f"{table}: --random marks its sample in the table, and a folder is only read.")
            if out is not None and out.is_file() and target is not None:
                refuse_to_replace_labels(out, target)
            listing = list_folder(
                table, reading, target, columns, modelling, choosing, notes, scheduler=scheduler, count=count
            )
        else:
            with naming(table):
                pool = open_pool(table, reading, target, columns, modelling, choosing, notes)
                if out is not None and out.is_file():
                    refuse_to_replace_labels(out, pool.target_name)
                listing = _list_table(pool, count, choosing.seed, notes, at_random=at_random)
        record = picks_record(listing)
        if out is not None:
            write_table(picks_table(listing), out, listing.rows)
        if as_json:
            terminal.show_json(record | {"notes": notes.said})
        else:
            terminal.show(picks_screen(record))


def _list_table(pool: "Labelling", count: int, seed: int, notes: "Notes", *, at_random: bool) -> "Listing":
    from rankone._report.picks_screen import Listing
    from rankone._tables.editors import open_editor
    from rankone._tables.marks import RANDOM, marks_column
    from rankone._tables.read import read_as_typed

    drawn = pool.draw_random(count, seed) if at_random else []
    picks = pool.picks(count, seed)
    cells = read_as_typed(pool.table).loc[[pick.row for pick in picks]]
    if len(drawn):
        name, rows = marks_column(pool.table), pool.table.frame.index[drawn]
        editor = open_editor(pool.table)
        editor.save({(row, name): RANDOM for row in rows})
        notes.add([*editor.notes, f"The sample is marked {RANDOM!r} under {name!r} in {editor.path}."])
    return Listing(pool.target_name, pool.id_column, pool.census(), picks, replace(pool.table, frame=cells))
