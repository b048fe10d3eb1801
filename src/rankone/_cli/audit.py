"""rankone audit"""

from typing import Annotated

import typer

from rankone._cli import options


def audit(
    table: options.TablePath,
    *,
    target: options.TargetName = None,
    count: Annotated[
        int | None, typer.Option("-n", min=1, metavar="N", help="List the N worst rows, whether they stand out or not.")
    ] = None,
    id_column: options.IdColumn = None,
    as_json: options.Json = False,
    balanced: options.Balanced = False,
    group: options.Group = None,
    modelling: options.Modelling,
    columns: options.Columns,
    reading: options.Reading,
) -> None:
    """List the labels that the other rows contradict, and the rows that move the fit most."""
    from rankone._cli import terminal

    with terminal.running() as notes:
        from rankone._cli.inputs import open_labelled
        from rankone._report.families import Settings, choose_family
        from rankone._report.record import fit_record
        from rankone._report.study import run_study
        from rankone._report.suspects import audit_record, audit_screen, audited
        from rankone._tables.cells import as_shown
        from rankone._tables.read import naming

        settings = Settings(**vars(modelling), balanced=balanced or None)
        with naming(table):
            data = open_labelled(table, reading, target, columns, settings, group, notes, id_column)
            with terminal.progress("Fitting and leaving rows out"):
                study = run_study(choose_family(settings, is_numeric=data.target.is_numeric), settings, data)
            ids = None if id_column is None else data.table.frame[data.table.column(id_column, "--id")].map(as_shown)
            fit, record = fit_record(study), audit_record(study, audited(study), count, ids)
        notes.add(study.notes)
        if as_json:
            about = {name: fit[name] for name in ("target", "model", "params")}
            terminal.show_json(about | record | {"notes": notes.said})
        else:
            terminal.show(audit_screen(fit, record, count))
