"""The report: one HTML page that needs no other file, and runs no script."""

import base64
import io
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import jinja2
import matplotlib.style
from matplotlib.figure import Figure

from rankone import __version__, plot
from rankone._messages import Wording, counted, list_of
from rankone._render import comparison, fit, status
from rankone._render.audit import audit_in_words, shown_rows
from rankone._render.blocks import printable
from rankone._render.terms import term_rows
from rankone._render.words import word_rows
from rankone._types import Record

MOST_TERMS = 300
# Text stays text, so that the browser's own fonts draw any script.
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "rankone",
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


class Picture(NamedTuple):
    """`draw` is given the axes, as `ax`."""

    title: str
    caption: str
    draw: Callable[..., Any]


class Report(NamedTuple):
    """A fit and its audit, the name of their table, and any columns that give the target away."""

    fit: Record
    audit: Record
    pictures: Iterable[Picture]
    source: str
    leaks: list[str]


def fit_page(report: Report, wording: Wording) -> str:
    heading = f"{fit.title(report.fit)} for {report.fit['target']!r}"
    return _page(report, wording, heading=heading, verdict=list(fit.verdict(report.fit)), notes=report.fit["notes"])


def comparison_page(record: Record, advised: Report, wording: Wording) -> str:
    behind = Picture("Behind the best", "An interval that reaches zero is a tie.", partial(plot.comparison, record))
    return _page(
        advised,
        wording,
        heading=f"Families compared for {record['target']!r}",
        verdict=list(comparison.verdict(record, wording)),
        notes=record["notes"],
        standings=comparison.standings(record),
        footnotes=list(comparison.footnotes(record)),
        comparison=drawn(behind),
    )


def status_pictures(record: Record) -> list[Picture]:
    pictures = []
    if (curve := record["learning_curve"]) and len(curve["labels"]) > 1:
        measure = "RMS error" if record["measure"] == "rmse" else "error rate"
        draw = partial(plot.learning_curves, curve["labels"], {curve["scored_on"]: curve["error"]}, measure=measure)
        pictures.append(Picture("Learning curve", "Fits to random parts of the labels so far.", draw))
    if record["recall"]:
        caption = "A flat end alone proves little. The bound allows for how many rows are still unread."
        pictures.append(Picture("Recall", caption, partial(plot.recall_curve, record["recall"])))
    return pictures


def status_page(record: Record, source: str, wording: Wording) -> str:
    return _rendered(
        "status.html",
        heading=f"Status of {record['target']!r}",
        source=f"{source}: {status.counts_in_words(record)}",
        verdict=list(status.verdict(record, wording)),
        classes=record["prevalence"] and status.class_rows(record),
        more=list(status.more_labels(record)),
        pictures=list(map(drawn, status_pictures(record))),
        methods=record["methods"],
        notes=record["notes"],
    )


def _page(report: Report, wording: Wording, **parts: Any) -> str:
    record = report.fit
    return _rendered(
        "fit.html",
        source=f"{report.source}: {counted(record['rows'], 'row')}, {counted(len(record['columns']), 'column')}",
        leaks=list_of(report.leaks),
        model=fit.title(record),
        settings=fit.settings_in_words(record),
        certificate=record["certificate"] and fit.certificate_in_words(record),
        scores=fit.score_rows(record),
        caveats=list(fit.caveats(record, wording)),
        whole_table=fit.whole_table_rows(record),
        terms=record["terms"] and term_rows(record, record["terms"][:MOST_TERMS], "Term"),
        terms_caveats=record["terms_caveats"]
        + (["The JSON lists the rest."] if len(record["terms"]) > MOST_TERMS else []),
        words=record["words"] and word_rows(record),
        pictures=map(drawn, report.pictures),
        audit=audit_in_words(report.audit),
        suspects=shown_rows(report.audit, None),
        **parts,
    )


def _rendered(template: str, **parts: Any) -> str:
    loader = jinja2.PackageLoader(str(__package__))
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    # As on a terminal, a control character in a user's text is spelled out.
    environment.finalize = lambda value: printable(value) if type(value) is str else value
    return environment.get_template(template).render(version=__version__, **parts)


def drawn(picture: Picture) -> dict[str, str]:
    """Its `source` is a data URL. If it cannot be drawn it has none, and the caption says why."""
    # The browser has the glyphs that Matplotlib would warn of.
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings(action="ignore", category=UserWarning):
        figure = Figure((5.6, 4.0), layout="constrained")
        try:
            picture.draw(ax=figure.subplots())
        except ValueError as error:
            return {"title": picture.title, "caption": f"Not drawn. {error}"}
        figure.savefig(stream := io.BytesIO(), format="svg", dpi=150, metadata=dict.fromkeys(("Date", "Creator")))
    source = f"data:image/svg+xml;base64,{base64.b64encode(stream.getvalue()).decode()}"
    return {"title": picture.title, "caption": picture.caption, "source": source}
