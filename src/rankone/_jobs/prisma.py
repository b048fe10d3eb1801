"""The flow of records through a review, as PRISMA 2020 counts it; its methods; and the records that it includes."""

from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from rankone._aims import aim_of
from rankone._aims.find import Find
from rankone._aims.full_text import decisions_on, dropped_decisions, undecided_labels
from rankone._aims.search import Search
from rankone._aims.status import Recall
from rankone._core.files import replacing
from rankone._core.messages import InputError, Note, OptionError, naming
from rankone._core.notes import Notes
from rankone._core.outputs import check_replaceable, checked_output
from rankone._core.result import HIDDEN, Result
from rankone._core.types import Array
from rankone._jobs.references.diagram import MADE_BY, flow_svg
from rankone._jobs.references.files import entries_path, read_entries
from rankone._jobs.references.joining import BY_HAND
from rankone._jobs.references.methods import methods_of
from rankone._jobs.references.pairs import pairs_in
from rankone._jobs.references.stages import stage_snapshot
from rankone._jobs.tables.options import Options
from rankone._labelling.agreement import agreement_of
from rankone._labelling.concerns import losses
from rankone._labelling.screening import FIRST_STAGE, NOT_RETRIEVED, SECOND_STAGE, decision_of, reason_of
from rankone._labelling.snapshot import Snapshot
from rankone._tables.cells import as_shown
from rankone._tables.decisions import EXCLUDE, INCLUDE, MAYBE
from rankone._tables.marks import RECORD_ID, marks_columns
from rankone._tables.options import ReadOptions
from rankone._tables.write import check_writable, table_bytes
from rankone._targets.base import Agreement

NO_REASON = "no reason given"


class NoListOfSources(Note):
    name: str
    template = "There is no {name} beside the table, so duplicates that were removed elsewhere are not counted."


class RecordsDeleted(Note):
    count: int
    template = (
        "The table has lost {count:#record} that `merge` put in it, as when an older copy is saved over it. They count "
        "as removed for other reasons. If that was a slip, put back a copy of the table that has them."
    )


@dataclass(frozen=True)
class Stage:
    """The work on a stage: the `agreement` of second readings, and those that are owed or disputed."""

    agreement: Agreement | None
    second_readings: int
    disagreements: int


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Flow(Result):
    """How many records reached each box. Each count is the one before it, less those that left on the way.

    Of those `identified`, from the `sources`, the `duplicates`, the `deleted` and the `unscreened` were not `screened`.
    Of those, the ones not `excluded` were `sought`. Of those, all but the `not_retrieved` and the `awaiting` were
    `assessed`, and then were either `included`, or excluded for one of the `reasons`.
    """

    sources: dict[str, int]
    identified: int
    duplicates: int
    deleted: int
    unscreened: int
    screened: int
    excluded: int
    sought: int
    not_retrieved: int
    awaiting: int
    assessed: int
    reasons: dict[str, int]
    included: int
    doubtful_pairs: int
    carried_over: int
    abstracts: Stage
    full_texts: Stage
    methods: str = ""
    recall: Recall = field(metadata=HIDDEN)
    was_merged: bool = field(metadata=HIDDEN)
    included_rows: Array = field(metadata=HIDDEN)
    full_text_snapshot: Snapshot = field(metadata=HIDDEN)

    def included_as(self, suffix: str) -> bytes:
        """Give the included records as a file with this ending."""
        table = self.full_text_snapshot.table
        return table_bytes(table.frame.iloc[self.included_rows].drop(columns=marks_columns(table)), suffix, table)


def _stage(snapshot: Snapshot) -> Stage:
    return Stage(agreement_of(snapshot), int(snapshot.is_owed_second.sum()), len(snapshot.disputed))


def _n_carried_over(search: Search) -> int:
    """Count the records whose first decision nobody gave through rankone."""
    snapshot = search.snapshot
    is_answered = np.zeros(len(snapshot.ids), dtype=bool)
    is_answered[snapshot.layout.originals[snapshot.record.summary["has_answer"][snapshot.ids]]] = True
    return int((search.is_read & ~is_answered).sum())


def flow_of(first: Snapshot, second: Snapshot) -> Flow:
    """Count the flow from the two stages of one table."""
    search = aim_of(first)
    if not isinstance(search, Find):
        raise InputError(
            "{name!r} is not being screened, but labelled with {aim:options}.",
            name=first.target.name,
            aim=first.setup.aim,
        )
    if len(first.ids) != len(second.ids):
        raise InputError("the table has just changed. Try again.")
    recall = search.progress.recall
    assert recall is not None and first.table.path is not None
    # The first stage's own snapshot also has the answers that have yet to reach the file.
    labels = decisions_on(second, search.search.is_found)
    included = sorted(position for position, label in labels.items() if decision_of(label) == INCLUDE)
    n_decided = Counter(map(decision_of, labels.values()))
    exclusions = [label for label in labels.values() if decision_of(label) in (EXCLUDE, None)]
    reasons = Counter(reason_of(label) or (NO_REASON if decision_of(label) else label) for label in exclusions)
    sources, n_removed, n_deleted = _identified(first)
    notes = [
        *([RecordsDeleted(n_deleted)] if n_deleted else []),
        *losses(first),
        *losses(second),
        *undecided_labels(second),
        *dropped_decisions(second, search.search.is_found),
    ]
    flow = Flow(
        sources=sources,
        identified=sum(sources.values()),
        duplicates=n_removed + recall.duplicates,
        deleted=n_deleted,
        unscreened=recall.unread + recall.skipped,
        screened=recall.read,
        excluded=recall.read - recall.found,
        sought=recall.found,
        not_retrieved=n_decided[NOT_RETRIEVED],
        awaiting=recall.found - len(labels) + n_decided[MAYBE],
        assessed=len(included) + len(exclusions),
        reasons=dict(reasons.most_common()),
        included=len(included),
        doubtful_pairs=sum(not pair.is_settled for pair in pairs_in(first.table)),
        carried_over=_n_carried_over(search.search),
        abstracts=_stage(first),
        full_texts=_stage(second),
        recall=recall,
        was_merged=entries_path(first.table.path).exists(),
        included_rows=np.array(included, dtype=np.intp),
        full_text_snapshot=second,
        notes=notes + (undecided_labels(first) if first.setup.is_screening else []),
        row_offset=first.table.row_offset,
    )
    unlisted = [] if flow.was_merged else [NoListOfSources(entries_path(first.table.path).name)]
    return replace(flow, methods=methods_of(flow), notes=flow.notes + unlisted)


def flow_with(snapshot: Snapshot) -> Flow:
    """Count the flow from one stage's snapshot. Of the other stage, answers that await a second reading are hidden."""
    table = snapshot.table
    assert table.path is not None
    is_first = snapshot.setup.find is not None
    place = ReadOptions(sheet=table.options.sheet)
    other = stage_snapshot(table.path, SECOND_STAGE if is_first else FIRST_STAGE, place).seen_by("")
    return flow_of(snapshot, other) if is_first else flow_of(other, snapshot)


def _identified(snapshot: Snapshot) -> tuple[dict[str, int], int, int]:
    """Count each source's records; and of them all, those that `merge` removed, and those that someone has deleted."""
    table = snapshot.table
    assert table.path is not None
    entries = read_entries(table.path)
    if not entries:
        return {table.path.name: len(table.frame)}, 0, 0
    if RECORD_ID not in table.places:
        raise InputError("a review needs its column {name!r}, which this has lost.", name=RECORD_ID)
    kept = {entry[RECORD_ID] for entry in entries if not entry["removed_as"]}
    n_present = len(kept & set(map(as_shown, table.frame[RECORD_ID])))
    sources = Counter(entry["source"] for entry in entries) + Counter({BY_HAND: len(table.frame) - n_present})
    return dict(sources), len(entries) - len(kept), len(kept) - n_present


def prisma(path: Path, target: str | None, *, svg: Path | None, out: Path | None, force: bool, **options: Any) -> Flow:
    """Count the flow, and write its diagram and the included records if asked. The table is not changed."""
    svg = checked_output(svg, path)
    out = checked_output(out, path, entries_path(path))
    if svg is not None and svg.suffix.lower() != ".svg":
        raise OptionError("svg", "{option} needs a name that ends in .svg.")
    if out is not None:
        check_writable(out)
    check_replaceable(svg, lambda file: MADE_BY.encode() in file.read_bytes()[:400], "an earlier diagram", force=force)
    check_replaceable(out, lambda _: False, "an empty file", force=force)
    reading = Options.of(options).reading
    first = stage_snapshot(path, target or FIRST_STAGE, reading)
    with naming(path):
        flow = flow_of(first, stage_snapshot(path, SECOND_STAGE, reading))
        if out is not None and not flow.included:
            template = "no full text is included yet. For the records that passed the first stage, use {found_call}."
            raise InputError(template, found_call=f"`rankone status --target {first.target.name} --out FILE`")
    Notes().add(flow.notes)
    for place, content in (
        (svg, svg and flow_svg(flow).encode(errors="replace")),
        (out, out and flow.included_as(out.suffix)),
    ):
        if place and content:
            with replacing(place) as stream:
                stream.write(content)
    return flow
