"""rankone label"""

from typing import Annotated

import typer

from rankone._cli import options


def label(
    table: options.TablePath,
    *,
    target: options.TargetName = None,
    count: Annotated[int | None, typer.Option("-n", min=1, metavar="N", help="Stop after this many labels.")] = None,
    choosing: options.Choosing,
    modelling: options.Modelling,
    columns: options.Columns,
    reading: options.Reading,
) -> None:
    """Label the most useful rows one at a time. Each answer is saved in the table at once."""
    from rankone._cli import terminal

    with terminal.running() as notes:
        from rankone._cli.inputs import open_pool
        from rankone._cli.interview import Interview
        from rankone._tables.editors import open_editor
        from rankone._tables.read import naming

        with naming(table):
            pool = open_pool(table, reading, target, columns, modelling, choosing, notes)
            editor = open_editor(pool.table)
            notes.add(editor.notes)
            Interview(pool, editor, choosing.seed).run(count)
