"""rankone fit"""

import zipfile
from pathlib import Path
from typing import Annotated

import typer

from rankone._cli import options


def fit(
    table: options.TableOrFolder,
    *,
    target: options.TargetName = None,
    out: Annotated[Path | None, typer.Option(metavar="MODEL", help="Save the model to this file.")] = None,
    report: options.Report = None,
    as_json: options.Json = False,
    balanced: options.Balanced = False,
    group: options.Group = None,
    modelling: options.Modelling,
    columns: options.Columns,
    reading: options.Reading,
    scheduler: options.Scheduler = None,
) -> None:
    """Fit a model to the labelled rows, prove it optimal, and score it by leave-one-out.

    Any penalty that is not given is chosen by leave-one-out.
    """
    from rankone._cli import terminal
    from rankone._cli.cluster import is_folder

    with terminal.running() as notes:
        terminal.check_output(out, table, reading.labels)
        terminal.check_output(report, table, reading.labels)
        _refuse_to_replace_other_files(out)
        if out is not None and report is not None and out.resolve() == report.resolve():
            raise ValueError(f"{out}: --out and --report need different files.")
        from rankone._cli.folders import fit_folder
        from rankone._cli.inputs import open_labelled
        from rankone._report.families import Settings, choose_family
        from rankone._report.fit_screen import fit_screen
        from rankone._report.record import fit_record
        from rankone._report.study import Study, run_study
        from rankone._storage import save
        from rankone._tables.read import naming

        settings = Settings(**vars(modelling), balanced=balanced or None)
        if is_folder(table, scheduler):
            study = fit_folder(
                table, reading, target, columns, settings, group, notes, scheduler=scheduler, reports=report is not None
            )
        else:
            with naming(table):
                data = open_labelled(table, reading, target, columns, settings, group, notes)
                with terminal.progress("Fitting and leaving rows out"):
                    study = run_study(choose_family(settings, is_numeric=data.target.is_numeric), settings, data)
        record = fit_record(study)
        notes.add(study.notes)
        if out is not None:
            save(study.pipeline, out)
        if report is not None:
            from rankone._report.page import write_fit_page

            assert isinstance(study, Study)
            write_fit_page(report, study, record, notes.said)
        if as_json:
            terminal.show_json(record | {"notes": notes.said})
        else:
            terminal.show(fit_screen(record))


def _refuse_to_replace_other_files(out: Path | None) -> None:
    """`--out` names a table in the other commands, so a slip here could erase one."""
    if out is None or not out.is_file() or not out.stat().st_size:
        return
    if not (zipfile.is_zipfile(out) and (zipfile.Path(out) / "model.json").exists()):
        raise ValueError(f"{out}: this is not a model file, and saving would erase it. Choose another name.")
