"""rankone fit"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from rankone._cli import options


class Family(StrEnum):
    logistic = "logistic"


def fit(
    table: options.TablePath,
    target: options.TargetName,
    model: Annotated[Family | None, typer.Option(help="The kind of model.")] = None,
    C: Annotated[
        float | None,
        typer.Option(
            "--C",
            metavar="X",
            help="Inverse strength of the penalty; inf for none. Default: the best by leave-one-out.",
        ),
    ] = None,
    balanced: Annotated[bool, typer.Option("--balanced", help="Give every class the same total weight.")] = False,
    group: options.Group = None,
    drop: options.Drop = None,
    keep: options.Keep = None,
    categorical: options.Categorical = None,
    out: Annotated[Path | None, typer.Option(metavar="MODEL", help="Save the model to this file.")] = None,
    as_json: options.Json = False,
    sep: options.Sep = None,
    encoding: options.Encoding = "utf-8",
    decimal: options.Decimal = None,
    dates: options.Dates = None,
) -> None:
    """Fit a model to the labelled rows, prove it optimal, and score it by leave-one-out."""
    from rankone._cli import terminal

    with terminal.running() as notes:
        terminal.check_output(out, table)
        if C is not None and not C > 0:
            raise ValueError(f"--C must be above 0; got {C:g}.")
        from rankone._models.logistic import LogisticRegression
        from rankone._report.fit_screen import fit_screen
        from rankone._report.record import fit_record
        from rankone._report.study import run_study
        from rankone._storage import save
        from rankone._tables.dataset import ColumnChoices, labelled_dataset
        from rankone._tables.read import naming, read_table
        from rankone._tables.table import ReadOptions
        from rankone._tables.target import read_target

        with naming(table):
            choices = ColumnChoices(tuple(drop or ()), tuple(keep or ()), tuple(categorical or ()))
            as_text = [target, *choices.categorical, *([group] if group else [])]
            found = read_table(
                table, ReadOptions(sep, encoding, decimal, dates), expected=[target], text_columns=as_text
            )
            labels = read_target(found.frame[found.column(target, "--target")], found.options.decimal, False)
            data = labelled_dataset(found, labels, choices, group)
            notes.add(data.notes)
            with terminal.progress("Fitting and leaving rows out"):
                study = run_study("logistic", LogisticRegression(C or 1.0), data, tune=C is None, balanced=balanced)
        notes.add(study.notes)
        if out is not None:
            save(study.pipeline, out)
        record = fit_record(study)
        if as_json:
            terminal.show_json(record | {"notes": notes.said})
        else:
            terminal.show(fit_screen(record))
