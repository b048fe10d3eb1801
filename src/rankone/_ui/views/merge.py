"""A merged review, on one screen."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from rankone._core.messages import Wording, counted
from rankone._jobs.references.files import entries_path
from rankone._ui.views.blocks import Block, Grid, Heading

if TYPE_CHECKING:
    from rankone._jobs.merge import Merge
    from rankone._jobs.references.pairs import Pair

SHOWN_PAIRS = 5


def merge_screen(merged: Merge, wording: Wording) -> Iterator[Block]:
    place = f" in {merged.out}" if merged.out else ""
    yield Heading(f"{counted(merged.records, 'record')}{place}, with {counted(merged.duplicates, 'duplicate')} removed")
    if merged.added != merged.records:
        yield f"New in this run: {counted(merged.added, 'record')}."
    n_removed = Counter(removal.source for removal in merged.removed)
    rows = [(source, f"{count:,}", f"{n_removed[source]:,}") for source, count in merged.sources.items()]
    yield Grid(["export", "records", "removed"], rows)
    if merged.duplicates and merged.out:
        template = "{name} lists each removal. To put one back, give its entry as {restore=}."
        yield wording.words(template, name=entries_path(merged.out).name)
    if merged.out is None:
        yield wording.words("Nothing was saved. For that, give {out=}.")
    yield from pair_blocks(merged.doubtful, SHOWN_PAIRS, wording)


def pair_blocks(pairs: list[Pair], most: int, wording: Wording) -> Iterator[Block]:
    if not pairs:
        return
    yield from ("", Heading(f"Possible duplicates, which are both kept: {counted(len(pairs), 'pair')}"))
    for pair in pairs[:most]:
        yield from (f"{name}: {words}" for name, words in zip(pair.ids, pair.citations, strict=True))
        yield ""
    more = f"There are {len(pairs) - most:,} more. " if len(pairs) > most else ""
    yield more + wording.words("Settle them under Review on the page, or with {pair_call}.")
