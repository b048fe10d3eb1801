"""The report: one HTML page that needs no other file, and runs no script."""

from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2

from rankone import __version__, plot
from rankone._files import replacing
from rankone._report import contest_screen, fit_screen
from rankone._report.contest import Contest
from rankone._report.figures import picture, study_pictures
from rankone._report.record import Record, fit_record
from rankone._report.study import Study
from rankone._report.suspects import audit_in_words, audit_record, audited, shown_rows
from rankone._report.text import plain
from rankone._tables.table import counted, list_of


def write_fit_page(path: Path, study: Study, record: Record, notes: list[str]) -> None:
    heading = f"{fit_screen.title(record)} for {record['target']!r}"
    _write(path, study, record, notes, heading=heading, verdict=list(fit_screen.verdict(record)))


def write_contest_page(path: Path, contest: Contest, notes: list[str]) -> None:
    record = contest.record
    caption = "An interval that reaches zero is a tie."
    _write(
        path,
        contest.advised,
        fit_record(contest.advised),
        notes,
        heading=f"Families compared for {record['target']!r}",
        verdict=list(contest_screen.verdict(record)),
        standings=contest_screen.standings(record),
        footnotes=list(contest_screen.footnotes(record)),
        comparison=picture("Behind the best", caption, partial(plot.comparison, record)),
    )


def _write(path: Path, study: Study, record: Record, notes: list[str], **parts: Any) -> None:
    rows, data = audited(study), study.data
    audit = audit_record(study, rows, None)
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    # As on a terminal, a control character in a user's text is spelled out.
    environment.finalize = lambda value: plain(value).plain if type(value) is str else value
    page = environment.from_string(files("rankone._report").joinpath("page.html").read_text("utf-8")).render(
        source=f"{data.table.path.name}: {counted(record['rows'], 'row')}, {counted(len(record['columns']), 'column')}",
        giveaways=list_of(data.giveaways),
        model=fit_screen.title(record),
        settings=fit_screen.settings_in_words(record),
        certificate=record["certificate"] and fit_screen.certificate_in_words(record["certificate"]),
        scores=fit_screen.score_rows(record),
        caveats=list(fit_screen.caveats(record)),
        pictures=list(study_pictures(study, record, rows)),
        audit=audit_in_words(audit),
        suspects=shown_rows(audit, None),
        notes=notes,
        version=__version__,
        **parts,
    )
    with replacing(path) as stream:
        stream.write(page.encode(errors="replace"))
