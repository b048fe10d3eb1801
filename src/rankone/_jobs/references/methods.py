"""Describe a review for the methods section of a paper. It says only what the table and its journal show."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rankone import __version__
from rankone._aims.methods import at_least
from rankone._core.messages import counted

if TYPE_CHECKING:
    from rankone._jobs.prisma import Flow, Stage


def methods_of(flow: Flow) -> str:
    return " ".join([*_identification(flow), *_screening(flow), *_full_texts(flow)])


def _identification(flow: Flow) -> Iterator[str]:
    yield f"We identified {counted(flow.identified, 'record')}."
    if flow.duplicates:
        how = "DOI, PubMed ID, or title, year and author" if flow.was_merged else "their fields"
        how += ", or by a reviewer" * bool(flow.was_merged and flow.recall.duplicates)
        yield f"We removed {counted(flow.duplicates, 'duplicate')}, matched by {how}."
    if flow.deleted:
        yield f"We removed {counted(flow.deleted, 'record')} for other reasons."


def _screening(flow: Flow) -> Iterator[str]:
    recall = flow.recall
    total = flow.screened + flow.unscreened
    if not flow.screened:
        yield "Screening has not begun."
        return
    share = f"{flow.screened:,} of the" if flow.unscreened else "all"
    screened = f"We screened the titles and abstracts of {share} {counted(total, 'record')}"
    if flow.carried_over == flow.screened:
        yield f"{screened}."
    elif flow.carried_over:
        yield f"{screened}, using rankone {__version__}."
        yield f"The decisions on {flow.carried_over:,} of them were made or changed outside it."
    else:
        yield f"{screened}, using rankone {__version__}."
    if flow.unscreened and recall.picks and recall.found:
        yield (
            f"rankone offered the likeliest records first, and drew {recall.picks:,} at random from those then unread. "
            f"Those draws show, with 95% confidence, that we found at least {at_least(recall.low)} of the records that "
            "would have passed this stage. That bound holds whenever screening stops."
        )
    if flow.unscreened:
        state = "were not screened" if recall.can_stop else "have not been screened yet"
        yield f"The other {flow.unscreened:,} {state}." if flow.unscreened > 1 else "One record was not screened."
    yield from _readers(flow.abstracts, "record")


def _full_texts(flow: Flow) -> Iterator[str]:
    if not flow.sought:
        return
    lacking = f", of which {flow.not_retrieved:,} could not be retrieved" if flow.not_retrieved else ""
    yield f"We sought {counted(flow.sought, 'full text')}{lacking}."
    if flow.assessed:
        n_excluded = flow.assessed - flow.included
        yield f"We assessed {flow.assessed:,}, excluded {n_excluded:,} and included {flow.included:,}."
    if flow.awaiting:
        yield f"We have yet to assess {flow.awaiting:,}."
    yield from _readers(flow.full_texts, "full text")


def _readers(stage: Stage, noun: str) -> Iterator[str]:
    if agreement := stage.agreement:
        kappa = "" if agreement.kappa is None else f" (Cohen's kappa {agreement.kappa:.2f})"
        n_agreed = round(agreement.share * agreement.rows)
        yield f"Two reviewers independently read {counted(agreement.rows, noun)}, and agreed on {n_agreed:,}{kappa}."
    if stage.second_readings:
        yield f"A second reviewer has yet to read {counted(stage.second_readings, noun)}."
    if stage.disagreements:
        yield f"We have yet to settle {counted(stage.disagreements, 'disagreement')}."
