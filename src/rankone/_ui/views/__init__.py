"""Results as screens and reports. Nothing here computes a result."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from rich.console import Console

from rankone._core.messages import Wording
from rankone._core.registry import Registry
from rankone._ui.views.blocks import Block, as_html, print_blocks

if TYPE_CHECKING:
    from rankone._core.result import Reported, Result

# Each result's views, under the name of its class. They load on first use, so `inspect` never waits for Matplotlib.
SCREENS: Registry[Callable[[Any, Wording], Iterable[Block]]] = Registry(
    {
        "AuditResult": "audit.audit_screen",
        "ClassList": "classes.classes_screen",
        "Comparison": "comparison.comparison_screen",
        "Conflicts": "review.review_screen",
        "DesignResult": "design.design_screen",
        "Estimates": "survey.estimates_screen",
        "Export": "export.export_screen",
        "FitResult": "fit.fit_screen",
        "LabelsAudit": "labels.labels_audit_screen",
        "LabelsFit": "labels.labels_fit_screen",
        "ReturnedBatch": "batch.batch_screen",
        "Flow": "flow.flow_screen",
        "Merge": "merge.merge_screen",
        "ModelInspection": "inspection.model_screen",
        "NamedModel": "classes.named_model_screen",
        "Picks": "picks.picks_screen",
        "Simulation": "simulation.simulation_screen",
        "Status": "status.status_screen",
        "TableInspection": "inspection.table_screen",
    },
    __name__,
)
REPORTS: Registry[Callable[[Any, Wording], str]] = Registry(
    {
        "Comparison": "page.comparison_page",
        "Estimates": "page.estimates_page",
        "FitResult": "page.fit_page",
        "LabelsFit": "page.labels_fit_page",
        "Simulation": "page.simulation_page",
        "Status": "page.status_page",
    },
    __name__,
)


def screen_of(result: Result, wording: Wording) -> Iterable[Block]:
    return SCREENS[type(result).__name__](result, wording)


def report_of(result: Reported, wording: Wording) -> str:
    return REPORTS[type(result).__name__](result, wording)


def as_text(result: Result) -> str:
    """Lay a result out for Python's prompt."""
    text = io.StringIO()
    print_blocks(_with_notes(result), Console(file=text, width=100, color_system=None, force_jupyter=False))
    return text.getvalue().rstrip()


def as_notebook_html(result: Result) -> str:
    return as_html(_with_notes(result))


def _with_notes(result: Result) -> list[Block]:
    return [*screen_of(result, Wording()), "", *(f"Note: {note}" for note in result.notes)]
