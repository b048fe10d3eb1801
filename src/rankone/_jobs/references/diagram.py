"""The PRISMA 2020 flow diagram, as SVG. The layout is that of Page et al., BMJ 2021;372:n71."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple
from xml.sax.saxutils import escape

if TYPE_CHECKING:
    from rankone._jobs.prisma import Flow

MADE_BY = "PRISMA 2020 flow diagram, made by rankone"
# In pixels, but for the characters of a line.
LEFT = 64
RIGHT = 414
WIDTH = 300
LINE = 18
PADDING = 12
GAP = 34
CHARACTERS = 38
LEAST_HEIGHT = {"Identification": 112, "Included": 76}


class Tier(NamedTuple):
    """A box in the main flow, and any box beside it for those that leave. Each line is words and any count."""

    phase: str
    main: list[tuple[str, int | None]]
    leaving: list[tuple[str, int | None]]


def tiers_of(flow: Flow) -> list[Tier]:
    removed: list[tuple[str, int | None]] = [("Records removed before screening:", None)]
    removed.append(("Duplicate records removed", flow.duplicates))
    if flow.unscreened:
        why = "Records left unread under the stopping rule" if flow.recall.can_stop else "Records not yet screened"
        removed.append((why, flow.unscreened))
    if flow.deleted:
        removed.append(("Records removed for other reasons", flow.deleted))
    unread: list[tuple[str, int | None]] = [("Reports not retrieved", flow.not_retrieved)]
    if flow.awaiting:
        unread.append(("Reports not yet assessed", flow.awaiting))
    excluded = [("Reports excluded", flow.assessed - flow.included), *flow.reasons.items()]
    return [
        Tier("Identification", [("Records identified", flow.identified), *flow.sources.items()], removed),
        Tier("Screening", [("Records screened", flow.screened)], [("Records excluded", flow.excluded)]),
        Tier("Screening", [("Reports sought for retrieval", flow.sought)], unread),
        Tier("Screening", [("Reports assessed for eligibility", flow.assessed)], list(excluded)),
        Tier("Included", [("Reports included in review", flow.included)], []),
    ]


def _lines(box: list[tuple[str, int | None]]) -> list[tuple[str, bool]]:
    """Wrap a box's text. Say of each line whether it is part of the first entry, which is bold."""
    lines = []
    for place, (words, count) in enumerate(box):
        plain = "".join(character if character.isprintable() else " " for character in words)
        text = plain if count is None else f"{plain} (n\xa0=\xa0{count:,})"
        lines += [(line, place == 0) for line in textwrap.wrap(text, CHARACTERS)]
    return lines


def _box(x: int, y: int, height: int, lines: list[tuple[str, bool]]) -> Iterator[str]:
    yield f'<rect x="{x}" y="{y}" width="{WIDTH}" height="{height}" fill="#fff" stroke="#222"/>'
    top = y + (height - LINE * len(lines)) // 2 + LINE - 5
    for place, (line, is_bold) in enumerate(lines):
        weight = ' font-weight="bold"' if is_bold else ""
        words = escape(line.replace("\xa0", " "))
        yield f'<text x="{x + PADDING}" y="{top + LINE * place}"{weight}>{words}</text>'


def _arrow(x: int, y: int, across: int, down: int) -> str:
    head = "l-8 -4v8z" if across else "l-4 -8h8z"
    return f'<path d="M{x} {y}l{across} {down}m0 0{head}" stroke="#222" fill="#222"/>'


def flow_svg(flow: Flow) -> str:
    parts: list[str] = []
    spans: dict[str, tuple[int, int]] = {}
    y = PADDING
    for tier in tiers_of(flow):
        main = _lines(tier.main)
        leaving = _lines(tier.leaving)
        height = max(LINE * max(len(main), len(leaving)) + 2 * PADDING, LEAST_HEIGHT.get(tier.phase, 0))
        parts += _box(LEFT, y, height, main)
        if leaving:
            parts += _box(RIGHT, y, height, leaving)
            parts.append(_arrow(LEFT + WIDTH, y + height // 2, RIGHT - LEFT - WIDTH, 0))
            parts.append(_arrow(LEFT + WIDTH // 2, y + height, 0, GAP))
        spans[tier.phase] = spans.get(tier.phase, (y,))[0], y + height
        y += height + GAP
    for phase, (top, bottom) in spans.items():
        parts.append(f'<rect x="{PADDING}" y="{top}" width="34" height="{bottom - top}" rx="8" fill="#c9ddf3"/>')
        turned = f"translate({PADDING + 22} {(top + bottom) // 2}) rotate(-90)"
        parts.append(f'<text transform="{turned}" text-anchor="middle" font-weight="bold">{phase}</text>')
    width = RIGHT + WIDTH + PADDING
    height = y - GAP + PADDING
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}"',
            f'font-family="Arial, Helvetica, sans-serif" font-size="13" fill="#222"><title>{MADE_BY}</title>',
            f'<rect width="{width}" height="{height}" fill="#fff"/>',
            *parts,
            "</svg>\n",
        ]
    )
