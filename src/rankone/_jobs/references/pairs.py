"""Pairs of a review's rows that may be one paper, and a person's decision on one."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rankone._core.messages import InputError, clipped
from rankone._jobs.references.files import editing
from rankone._labelling.screening import FIRST_STAGE, SECOND_STAGE, goes_on
from rankone._tables.cells import as_shown
from rankone._tables.marks import DUPLICATE_OF, RECORD_ID
from rankone._tables.options import ReadOptions
from rankone._tables.table import Table

CITED = ("authors", "year", "title", "journal", "volume", "pages", "doi")
LONGEST_AUTHORS = 40


@dataclass(frozen=True)
class Pair:
    """Two rows' `ids` and `citations`. If it `is_settled`, someone has said that they are one paper."""

    ids: tuple[str, str]
    citations: tuple[str, str]
    is_settled: bool


def citation(record: Mapping[Any, Any]) -> str:
    parts = {name: as_shown(record.get(name)) for name in CITED}
    parts["authors"] = clipped(parts["authors"], LONGEST_AUTHORS)
    return " · ".join(filter(None, parts.values()))


def _numbers_by_id(table: Table) -> dict[str, Any]:
    return {as_shown(name): number for number, name in table.frame[RECORD_ID].items()}


def pairs_in(table: Table) -> list[Pair]:
    """List the pairs that the table's column of duplicates names, if both rows are still there."""
    if not {RECORD_ID, DUPLICATE_OF} <= table.places.keys():
        return []
    frame = table.frame
    links = frame[DUPLICATE_OF].dropna()
    numbers = _numbers_by_id(table) if len(links) else {}
    pairs = []
    for number, cell in links.items():
        for link in as_shown(cell).split():
            if (other := numbers.get(link.removesuffix("?"))) not in (None, number):
                first, second = frame.loc[[other, number]].to_dict("records")
                ids = as_shown(first[RECORD_ID]), as_shown(second[RECORD_ID])
                pairs.append(Pair(ids, (citation(first), citation(second)), not link.endswith("?")))
    return pairs


def settle_pair(path: Path, options: ReadOptions, ids: tuple[str, str], *, is_same: bool) -> None:
    """Record that two rows are one paper, or that they are two. Both stay in the table, so either can be said later."""
    with editing(path, options) as review:
        assert review.reading is not None
        table = review.reading.table
        numbers = _numbers_by_id(table)
        if strays := [name for name in ids if name not in numbers]:
            raise InputError("no row has the id {name!r}.", name=strays[0])
        if ids[0] == ids[1]:
            raise InputError("name two different rows.")
        if is_same:
            _check_decisions_agree(table, [numbers[name] for name in ids], ids)
        earlier, later = sorted(ids, key=lambda name: numbers[name])
        changes: dict[Any, str] = {}
        for name, other in ((earlier, later), (later, earlier)):
            before = as_shown(table.cells(DUPLICATE_OF)[numbers[name]]).split()
            links = [link for link in before if link.removesuffix("?") != other] + [earlier] * (
                is_same and name == later
            )
            if links != before:
                changes[numbers[name], DUPLICATE_OF] = " ".join(links)
        if changes:
            review.reading.write(changes, lambda: None)


def _check_decisions_agree(table: Table, numbers: list[int], ids: tuple[str, str]) -> None:
    """Refuse to make one paper of two rows, if that would overrule a decision on either."""
    for stage in (FIRST_STAGE, SECOND_STAGE):
        labels = list(filter(None, map(as_shown, table.cells(stage)[numbers])))
        if len(set(map(goes_on, labels))) > 1:
            template = "{ids[0]} and {ids[1]} have opposite decisions under {stage!r}. Make those agree first."
            raise InputError(template, ids=ids, stage=stage)
