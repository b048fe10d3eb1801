"""rankone next"""

from pathlib import Path
from typing import Annotated

import typer

from rankone._cli import options


def next_rows(
    table: options.TablePath,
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
) -> None:
    """Say which of the unlabelled rows are most worth labelling."""
    from rankone._cli import terminal

    with terminal.running() as notes:
        terminal.check_output(out, table, reading.labels)
        from rankone._cli.inputs import open_pool, refuse_to_replace_labels
        from rankone._report.picks_screen import picks_record, picks_screen, picks_table
        from rankone._tables.editors import open_editor
        from rankone._tables.marks import RANDOM, marks_column
        from rankone._tables.read import naming, read_as_typed
        from rankone._tables.write import write_table

        with naming(table):
            pool = open_pool(table, reading, target, columns, modelling, choosing, notes)
            if out is not None and out.is_file():
                refuse_to_replace_labels(out, pool)
            drawn = pool.draw_random(count, choosing.seed) if at_random else []
            picks = pool.picks(count, choosing.seed)
            cells = read_as_typed(pool.table).loc[[pick.row for pick in picks]]
            if len(drawn):
                name, rows = marks_column(pool.table), pool.table.frame.index[drawn]
                editor = open_editor(pool.table)
                editor.save({(row, name): RANDOM for row in rows})
                notes.add([*editor.notes, f"The sample is marked {RANDOM!r} under {name!r} in {editor.path}."])
        record = picks_record(pool, picks, cells)
        if out is not None:
            write_table(picks_table(picks, cells), out, pool.table)
        if as_json:
            terminal.show_json(record | {"notes": notes.said})
        else:
            terminal.show(picks_screen(record))
