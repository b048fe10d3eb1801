"""A review's flow, on one screen."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rankone._core.messages import Wording, counted
from rankone._jobs.references.diagram import tiers_of
from rankone._ui.views.blocks import Block, Grid

if TYPE_CHECKING:
    from rankone._jobs.prisma import Flow


def flow_rows(flow: Flow) -> list[tuple[str, str]]:
    """List the boxes of the diagram. Those that leave the flow are indented, and their parts more so."""
    rows = []
    for tier in tiers_of(flow):
        (title, count), *sources = tier.main
        rows += [(title, f"{count:,}"), *((f"  from {name}", f"{count:,}") for name, count in sources)]
        for place, (words, count) in enumerate(tier.leaving):
            if count is not None:
                is_reason = place > 0 and tier.leaving[0][0] == "Reports excluded"
                rows.append(
                    (f"    {words}", f"{count:,}") if is_reason else (f"  {words}", f"−{count:,}" if count else "0")
                )
    return rows


def flow_screen(flow: Flow, wording: Wording) -> Iterator[Block]:
    yield Grid(["PRISMA 2020", "n"], flow_rows(flow))
    if flow.doubtful_pairs:
        yield f"Possible duplicates, counted as two records until settled: {counted(flow.doubtful_pairs, 'pair')}."
    yield from ("", f"For a methods section: {flow.methods}")
