"""rankone compare"""

from enum import StrEnum
from typing import Annotated

import typer

from rankone._cli import options


class Kind(StrEnum):
    classes = "classes"
    amounts = "amounts"


def compare(
    table: options.TablePath,
    *,
    target: options.TargetName = None,
    report: options.Report = None,
    as_json: options.Json = False,
    kind: Annotated[Kind | None, typer.Option(help="What the target holds, if its values leave that open.")] = None,
    balanced: options.Balanced = False,
    group: options.Group = None,
    columns: options.Columns,
    reading: options.Reading,
) -> None:
    """Tune every family of models by leave-one-out, rank them, and say which of them tie."""
    from rankone._cli import terminal

    with terminal.running() as notes:
        terminal.check_output(report, table, reading.labels)
        from rankone._cli.inputs import open_labelled
        from rankone._report.contest import run_contest
        from rankone._report.contest_screen import contest_screen
        from rankone._report.families import Settings
        from rankone._tables.read import naming

        notes.rewording = {"--model logistic": "--kind classes", "--model regression": "--kind amounts"}
        settings = Settings({Kind.classes: "logistic", Kind.amounts: "regression", None: None}[kind])
        with naming(table):
            data = open_labelled(table, reading, target, columns, settings, group, notes)
            if balanced and data.target.is_numeric:
                raise ValueError(f"--balanced is for classes, but {data.target.name!r} holds amounts.")
            with terminal.progress("Tuning each family"):
                contest = run_contest(data, balanced=balanced)
        notes.add(f"{contest.record['advised']}: {note}" for note in contest.advised.notes)
        if report is not None:
            from rankone._report.page import write_contest_page

            write_contest_page(report, contest, notes.said)
        if as_json:
            terminal.show_json(contest.record | {"notes": notes.said})
        else:
            terminal.show(contest_screen(contest.record))
