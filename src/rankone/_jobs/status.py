"""A file's status, its report, and the rows that a search has found."""

from pathlib import Path
from typing import Any

from rankone._aims.find import Find
from rankone._aims.status import Status
from rankone._core.messages import OptionError, naming
from rankone._core.outputs import check_replaceable, check_report_output, checked_output
from rankone._jobs.team.project import Project
from rankone._tables.marks import marks_columns
from rankone._tables.write import check_writable, write_table


def status(
    path: Path, target: str | None, *, out: Path | None, report: Path | None, force: bool, **options: Any
) -> Status:
    """Take stock, and change neither the table nor its journal. `options` are a Campaign's."""
    out = checked_output(out, path, options.get("labels"))
    report = checked_output(report, path, options.get("labels"))
    if out is not None:
        if report is not None and out.resolve() == report.resolve():
            raise OptionError("out", "{option} and {report=} need different files.")
        check_writable(out)
    check_replaceable(out, lambda _: False, "an empty file", force=force)
    check_report_output(report, force=force)
    project = Project(path, target, options, reads_only=True, tells_losses=False)
    aim = project.aim()
    if out is not None:
        if not isinstance(aim, Find):
            raise OptionError("out", "{option} writes the rows of one class. Name it with {find=}.")
        table = aim.snapshot.table
        with naming(out):
            write_table(table.frame.iloc[aim.search.found_rows].drop(columns=marks_columns(table)), out, table)
    result = project.status(aim.snapshot)
    if report is not None:
        result.to_html(report, force=force)
    return result
