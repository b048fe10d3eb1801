"""The files that Progress offers, for each aim."""

import io
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rankone._aims.experiment import Experiment
from rankone._aims.search import Search
from rankone._core.messages import Flags
from rankone._core.result import Reported
from rankone._core.types import Array, Record
from rankone._jobs.prisma import flow_with
from rankone._jobs.references.diagram import flow_svg
from rankone._jobs.team.from_model import best_model, predictions
from rankone._jobs.team.project import Project
from rankone._labelling.setup import EXPERIMENTS
from rankone._labelling.snapshot import Snapshot
from rankone._storage import write_model
from rankone._tables.marks import marks_columns
from rankone._tables.references import reference_columns
from rankone._tables.write import table_bytes
from rankone._ui.views import report_of


class Download(NamedTuple):
    """A file, and what it `needs`: "labels", "finds", "inclusions", a "model" or its "scores"."""

    title: str
    about: str
    needs: str
    make: Callable[[Project, Snapshot], bytes]


def _rows(snapshot: Snapshot, positions: Array, suffix: str = ".csv") -> bytes:
    table = snapshot.table
    return table_bytes(table.frame.iloc[positions].drop(columns=marks_columns(table)), suffix, table)


def _found(suffix: str) -> Callable[[Project, Snapshot], bytes]:
    return lambda project, snapshot: _rows(snapshot, Search(snapshot).found_rows, suffix)


def _included(suffix: str) -> Callable[[Project, Snapshot], bytes]:
    return lambda project, snapshot: flow_with(snapshot).included_as(suffix)


def _diagram(project: Project, snapshot: Snapshot) -> bytes:
    return flow_svg(flow_with(snapshot)).encode(errors="replace")


def _labelled(project: Project, snapshot: Snapshot) -> bytes:
    positions = np.flatnonzero(snapshot.target.labelled)
    if snapshot.goals:
        experiment = Experiment(snapshot, project.pool(snapshot))
        amounts = experiment.amounts[positions]
        merits = snapshot.goals[experiment.traded[0]].merits(amounts[:, experiment.traded[0]])
        positions = positions[np.lexsort((-merits, ~experiment.keeps_limits(amounts)))]
    return _rows(snapshot, positions)


def _model(project: Project, snapshot: Snapshot) -> bytes:
    write_model(best_model(project, snapshot), stream := io.BytesIO())
    return stream.getvalue()


def _report(result: Reported) -> bytes:
    return report_of(result, Flags()).encode(errors="replace")


DOWNLOADS = {
    "found.csv": Download("Rows found", "As a table", "finds", _found(".csv")),
    "found.ris": Download("References found", "As RIS, for Zotero or EndNote", "finds", _found(".ris")),
    "included.ris": Download("Included reports", "As RIS, for Zotero or EndNote", "inclusions", _included(".ris")),
    "included.csv": Download("Included reports, as a table", "With both decisions", "inclusions", _included(".csv")),
    "prisma.svg": Download("PRISMA diagram", "The flow of records, as SVG", "labels", _diagram),
    "runs.csv": Download("Runs", "Each setting and its result, best first", "labels", _labelled),
    "labelled.csv": Download("Labelled rows", "As a table", "labels", _labelled),
    "predictions.csv": Download(
        "Predictions", "The table, with the model's answer for every row", "model", predictions
    ),
    "model.rankone": Download("Model", "For “rankone predict” on other tables", "model", _model),
    "report.html": Download(
        "Model report",
        "Its scores and mistakes, as one page",
        "scores",
        lambda project, snapshot: _report(project.fit(snapshot)),
    ),
    "summary.html": Download(
        "Summary",
        "The results here, as one page to share",
        "labels",
        lambda project, snapshot: _report(project.status(snapshot)),
    ),
}
_FOR_A_MODEL = ("predictions.csv", "model.rankone", "report.html", "summary.html")
_BY_AIM = {
    "find": ("found.csv", "found.ris", "labelled.csv", "summary.html"),
    **dict.fromkeys(EXPERIMENTS, ("runs.csv", "summary.html")),
    "count": ("labelled.csv", "summary.html"),
    "full_text": ("included.ris", "included.csv", "prisma.svg"),
}


def names_for(snapshot: Snapshot) -> list[str]:
    names = _BY_AIM.get(snapshot.setup.aim_name or "", _FOR_A_MODEL)
    if snapshot.setup.is_screening and snapshot.setup.find is not None:
        names = (*names, "prisma.svg")
    has_references = "title" in reference_columns(snapshot.table.places)
    return [name for name in names if has_references or not name.endswith(".ris")]


def offered(project: Project, snapshot: Snapshot, findings: Record) -> list[Record]:
    """List this aim's files. One that cannot be made yet says why."""
    recall = project.aim(snapshot).progress.recall
    lacks = {
        "labels": None if snapshot.counts.n_labelled else "No row has a label yet.",
        "finds": None if recall and recall.found else "Nothing is found yet.",
        "inclusions": None if findings.get("included") else "No full text is included yet.",
        "model": findings["whyNoModel"],
        "scores": findings["whyNoScores"],
    }
    files = {name: DOWNLOADS[name] for name in names_for(snapshot)}
    return [
        {"name": name, "title": file.title, "about": file.about, "whyOff": lacks[file.needs]}
        for name, file in files.items()
    ]
