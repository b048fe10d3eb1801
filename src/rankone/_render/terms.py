"""The table of terms."""

import math
from collections.abc import Iterator

from rankone._render.blocks import Block, Grid
from rankone._types import Record

SHOWN_TERMS = 8


def term_name(term: Record) -> str:
    return f"{term['column']}: {term['level']} vs {term['reference']}" if term["level"] else str(term["column"])


def term_rows(record: Record, terms: list[Record], heading: str) -> list[list[str]]:
    """Under a row of headings. A column with nothing in it is left out."""
    classes = record["classes"] or []

    def span(low: float, high: float, digits: int = 3) -> str:
        return "-" if math.isnan(low) else f"{low:.{digits}g} to {high:.{digits}g}"

    def cells(term: Record) -> list[str]:
        chance = "-" if math.isnan(own := term["p_value"]) else "<0.001" if own < 0.001 else f"{own:.3f}"
        # An odds ratio near 1 needs more digits to show how far from 1 it is.
        digits = max(3, min(9, 2 - math.floor(math.log10(abs(term["value"]) or 1.0))))
        odds = (
            [f"{term['odds_ratio']:.{digits}g}", span(term["odds_low"], term["odds_high"], digits)]
            if classes
            else ["-", "-"]
        )
        whose = f"{term['class']} vs {classes[0]}" if len(classes) > 2 else "-"
        return [
            term_name(term),
            whose,
            f"{term['value']:+.4g}",
            "-" if classes else span(term["low"], term["high"]),
            *odds,
            chance,
        ]

    value = f"log-odds of {classes[1]}" if len(classes) == 2 else "log-odds" if classes else "per unit"
    rows = [[heading, "class", value, "95% interval", "odds ratio", "95% interval", "p"], *map(cells, terms)]
    kept = [place for place in range(7) if not place or any(row[place] != "-" for row in rows[1:])]
    return [[row[place] for place in kept] for row in rows]


def strongest_terms(record: Record) -> list[Record]:
    return sorted((own for own in record["terms"] if own["value"]), key=lambda own: -abs(own["per_sd"]))


def terms_blocks(record: Record) -> Iterator[Block]:
    header, *rows = term_rows(record, strongest_terms(record)[:SHOWN_TERMS], "Strongest coefficients")
    yield Grid(header, rows)
    yield from record["terms_caveats"]
