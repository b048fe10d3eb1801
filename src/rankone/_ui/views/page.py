"""The report: one HTML page that needs no other file, and runs no script."""

import base64
import io
import warnings
from functools import partial
from typing import Any

import jinja2
import matplotlib.style
from matplotlib.figure import Figure

from rankone import __version__, plot
from rankone._aims.estimates import Estimates
from rankone._aims.status import Status
from rankone._core.messages import Wording, list_of
from rankone._jobs.compare import Comparison
from rankone._jobs.fit_labels import LabelsFit
from rankone._jobs.fit_result import FitResult
from rankone._jobs.simulate.result import Simulation
from rankone._tables.notes import Leakage
from rankone._ui.views import comparison as comparison_view
from rankone._ui.views import experiment
from rankone._ui.views import fit as fit_view
from rankone._ui.views import labels as labels_view
from rankone._ui.views import scores as scores_view
from rankone._ui.views import simulation as simulation_view
from rankone._ui.views import status as status_view
from rankone._ui.views import survey as survey_view
from rankone._ui.views.audit import audit_in_words, shown_suspects
from rankone._ui.views.blocks import printable
from rankone._ui.views.figures import Picture, fit_pictures, section_picture, status_pictures
from rankone._ui.views.terms import term_rows
from rankone._ui.views.words import word_rows

MOST_TERMS = 300
# Text stays text, so that the browser's own fonts draw any script.
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "rankone",
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def fit_page(fit: FitResult, wording: Wording) -> str:
    return _model_page(
        fit,
        wording,
        heading=f"{fit_view.title(fit)} for {fit.target!r}",
        verdict=list(fit_view.verdict(fit)),
        notes=list(map(wording.say, fit.notes)),
    )


def comparison_page(comparison: Comparison, wording: Wording) -> str:
    """Report on the ranking, and then on the family that is advised."""
    draw = partial(plot.comparison, comparison.to_dict())
    return _model_page(
        comparison.fit,
        wording,
        heading=f"Families compared for {comparison.target!r}",
        verdict=list(comparison_view.verdict(comparison, wording)),
        notes=list(map(wording.say, comparison.notes)),
        standings=comparison_view.standings(comparison),
        footnotes=list(comparison_view.footnotes(comparison, wording)),
        comparison=drawn(Picture("Behind the best", "An interval that reaches zero is a tie.", draw)),
    )


def status_page(status: Status, wording: Wording) -> str:
    return _rendered(
        "status.html",
        heading=f"Status of {experiment.heading_of(status)}",
        source=f"{status.source}: {status_view.counts_in_words(status)}",
        verdict=list(status_view.verdict(status, wording)),
        classes=not (status.estimates and status.aim == "count")
        and status.prevalence
        and status_view.class_rows(status),
        legend=status_view.class_legend(status_view.class_rows(status)[0]),
        front=experiment.front_rows(status, wording),
        kappa=status_view.kappa_in_words(status.agreement),
        more=list(status_view.more_labels(status)),
        pictures=list(map(drawn, status_pictures(status))),
        sections=_sections(status.estimates, has_overall=status.aim == "count") if status.estimates else [],
        methods=status.methods,
        notes=list(map(wording.say, status.notes)),
    )


def labels_fit_page(fit: LabelsFit, wording: Wording) -> str:
    path = fit.study.data.table.path
    rows = labels_view.label_rows(fit)
    return _rendered(
        "status.html",
        heading=labels_view.heading(fit),
        source=path.name if path else "A frame",
        verdict=list(labels_view.verdict(fit)),
        classes=rows,
        legend=status_view.class_legend(rows[0]),
        notes=list(map(wording.say, fit.notes)),
    )


def estimates_page(found: Estimates, wording: Wording) -> str:
    return _rendered(
        "status.html",
        heading=f"Estimates for {found.target!r}",
        source=f"{found.source}: {survey_view.size_in_words(found)}",
        verdict=survey_view.verdict(found),
        sections=_sections(found, has_overall=True),
        methods=found.methods,
        notes=list(map(wording.say, found.notes)),
    )


def _sections(found: Estimates, *, has_overall: bool) -> list[dict[str, Any]]:
    """Give each section with its picture."""
    return [
        section._asdict() | {"picture": drawn(section_picture(section)) if section.lines else None}
        for section in survey_view.sections(found, has_overall=has_overall)
    ]


def simulation_page(result: Simulation, wording: Wording) -> str:
    caption = "A line is the mean of the runs, and a band goes from the lowest run to the highest."
    return _rendered(
        "simulation.html",
        heading=f"Replay of {result.target!r}",
        source=f"{result.source}: {simulation_view.size_in_words(result)}",
        verdict=list(simulation_view.verdict(result, wording)),
        picture=drawn(Picture("Beside random order", caption, partial(plot.simulation, result.to_dict()))),
        notes=list(map(wording.say, result.notes)),
    )


def _model_page(fit: FitResult, wording: Wording, **parts: Any) -> str:
    audit = fit.audit()
    path = fit.study.data.table.path
    terms_caveats = list(map(wording.say, fit.terms_caveats))
    if len(fit.terms) > MOST_TERMS:
        terms_caveats.append("The JSON lists the rest.")
    return _rendered(
        "fit.html",
        source=f"{path.name if path else 'A frame'}: {fit_view.size_in_words(fit)}",
        leaks=list_of([name for note in fit.notes if isinstance(note, Leakage) for name in note.columns]),
        model=fit_view.title(fit),
        settings=fit_view.settings_in_words(fit),
        certificate=" ".join(fit_view.certificate_in_words(fit, with_figures=True)),
        scores=scores_view.score_rows(fit),
        caveats=list(scores_view.caveats(fit, wording)),
        whole_table=scores_view.whole_table_rows(fit),
        legend=status_view.class_legend(["precision (95%)", "recall (95%)"]),
        meanings=scores_view.meanings(fit),
        terms=fit.terms and term_rows(fit, fit.terms[:MOST_TERMS], "Term"),
        terms_caveats=terms_caveats,
        words=fit.words and word_rows(fit),
        pictures=map(drawn, fit_pictures(fit, audit)),
        audit=audit_in_words(audit),
        suspects=shown_suspects(audit),
        **parts,
    )


def _rendered(template: str, **parts: Any) -> str:
    loader = jinja2.PackageLoader(str(__package__))
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    # As on a terminal, a control character in a user's text is spelled out.
    environment.finalize = lambda value: printable(value) if type(value) is str else value
    return environment.get_template(template).render(version=__version__, **parts)


def drawn(picture: Picture) -> dict[str, str]:
    """Draw a picture, and give it as a data URL under "source". If it cannot be drawn, the caption says why."""
    # The browser has the glyphs that Matplotlib would warn of.
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings(action="ignore", category=UserWarning):
        figure = Figure((4.8, picture.height), layout="constrained")
        try:
            picture.draw(ax=figure.subplots())
        except ValueError as error:
            return {"title": picture.title, "caption": f"Not drawn. {error}"}
        figure.savefig(stream := io.BytesIO(), format="svg", dpi=150, metadata=dict.fromkeys(("Date", "Creator")))
    source = f"data:image/svg+xml;base64,{base64.b64encode(stream.getvalue()).decode()}"
    return {"title": picture.title, "caption": picture.caption, "source": source}
