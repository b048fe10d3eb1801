"""The table of terms."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from rankone._core.messages import Wording
from rankone._ui.views.blocks import Block, Grid

if TYPE_CHECKING:
    from rankone._evaluation.study.terms import Term
    from rankone._jobs.fit_result import FitResult


SHOWN_TERMS = 7


def term_name(term: Term) -> str:
    return f"{term.column}: {term.level} vs {term.reference}" if term.level else str(term.column)


def strongest_terms(fit: FitResult) -> list[Term]:
    return sorted((term for term in fit.terms if term.value), key=lambda term: -abs(term.per_sd))


def terms_blocks(fit: FitResult, wording: Wording) -> Iterator[Block]:
    header, *rows = term_rows(fit, strongest_terms(fit)[:SHOWN_TERMS], "Most influential first")
    yield Grid(header, rows)
    yield from map(wording.say, fit.terms_caveats)


def term_rows(fit: FitResult, terms: list[Term], heading: str) -> list[list[str]]:
    classes = fit.classes or []
    unit = "log-odds" if classes else "per unit"
    if len(classes) == 2:
        unit += f" of {classes[fit.study.held.positive]}"
    return rows_of_terms(terms, heading, unit, classes[0] if len(classes) > 2 else None)


def rows_of_terms(terms: list[Term], heading: str, unit: str, against: object) -> list[list[str]]:
    """List terms under a row of headings, with any class that theirs is `against`. An empty column is left out."""
    header = [heading, "class", unit, "95% interval", "odds ratio", "95% interval", "p"]
    rows = [_term_row(term, against) for term in terms]
    kept = [0] + [column for column in range(1, len(header)) if any(row[column] != "-" for row in rows)]
    return [[row[column] for column in kept] for row in [header, *rows]]


def _term_row(term: Term, against: object) -> list[str]:
    whose = "-" if against is None else f"{term.label} vs {against}"
    if math.isnan(term.value):
        return [term_name(term), whose, *["-"] * 5]
    if term.odds_ratio is not None:
        # An odds ratio near 1 needs more digits to show how far from 1 it is.
        digits = max(3, min(9, 2 - math.floor(math.log10(abs(term.value) or 1.0))))
        intervals = ["-", f"{term.odds_ratio:.{digits}g}", _span(term.odds_low, term.odds_high, digits)]
    else:
        intervals = [_span(term.low, term.high, 3), "-", "-"]
    return [term_name(term), whose, f"{term.value:+.4g}", *intervals, _p_value(term.p_value)]


def _span(low: float | None, high: float | None, digits: int) -> str:
    return "-" if low is None or math.isnan(low) else f"{low:.{digits}g} to {high:.{digits}g}"


def _p_value(chance: float) -> str:
    if math.isnan(chance):
        return "-"
    return "<0.001" if chance < 0.001 else f"{chance:.3f}"
