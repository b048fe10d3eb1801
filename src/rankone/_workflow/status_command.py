"""A file's status, its report, and the rows that a search has found."""

from pathlib import Path
from typing import Any

from rankone._messages import OptionError, naming
from rankone._tables.marks import marks_column
from rankone._tables.write import check_writable, write_table
from rankone._workflow.campaign import Campaign
from rankone._workflow.outputs import check_replaceable, checked_output, is_report
from rankone._workflow.status import Status


def status(
    path: Path, target: str | None, *, out: Path | None, report: Path | None, force: bool, **options: Any
) -> Status:
    """`options` are those of a Campaign."""
    out, report = (checked_output(place, path, options.get("labels")) for place in (out, report))
    if out is not None:
        if options["find"] is None:
            raise OptionError("out", "{option} writes the rows of one class. Name it with {find=}.")
        if report is not None and out.resolve() == report.resolve():
            raise OptionError("out", "{option} and {report=} need different files.")
        check_writable(out)
    check_replaceable(out, lambda _: False, "an empty file", force=force)
    check_replaceable(report, is_report, "a report", force=force)
    result = (campaign := Campaign(path, target, **options)).status()
    if out is not None and campaign._search:
        table = campaign._ledger.table
        with naming(out):
            found = table.frame[campaign._search.progress().found]
            write_table(found.drop(columns=marks_column(table), errors="ignore"), out, table)
    if report is not None:
        result.to_html(report, force=force)
    return result
