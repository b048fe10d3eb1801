"""What a replay would have saved, in sentences."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from statistics import fmean
from typing import TYPE_CHECKING

from rankone._core.messages import Wording, counted
from rankone._ui.views.blocks import Block, Heading, amount_in, percent

if TYPE_CHECKING:
    from rankone._jobs.simulate.result import Simulation


def simulation_screen(result: Simulation, wording: Wording) -> Iterator[Block]:
    yield Heading(f"Replay of {result.target!r}: {size_in_words(result)}")
    yield from verdict(result, wording)


def size_in_words(result: Simulation) -> str:
    return f"{counted(result.rows, 'row')}, {counted(len(result.runs), 'run')}, in batches of {result.batch:,}"


def verdict(result: Simulation, wording: Wording) -> Iterator[str]:
    """Say how the picks did beside random order, and what that saves."""
    if result.aim == "find":
        yield from _ranking(result, wording)
        yield from _stop(result, wording)
    elif any(math.isnan(run.picked[-1] + run.random[-1]) for run in result.runs):
        yield wording.words("With {count:#label}, some run had no interval yet. Raise {budget=}.", count=result.budget)
        return
    else:
        yield from _comparison(result)
        yield _saving(result)
    if len(result.runs) > 1:
        yield "Figures are means over the runs. Brackets hold the lowest and the highest run, if those differ."


def _spread(figures: Sequence[float], shown: Callable[[float], str]) -> str:
    low = shown(min(figures))
    high = shown(max(figures))
    return low if low == high else f"{shown(fmean(figures))} ({low} to {high})"


def _whole(count: float) -> str:
    return f"{count:,.0f}"


def _ranking(result: Simulation, wording: Wording) -> Iterator[str]:
    classes = " or ".join(map(repr, result.sought_classes))
    sought = f"the {counted(result.sought_rows or 0, 'row')} of the class {classes}"
    if result.wss_95 is None:
        found = _spread([run.picked[-1] for run in result.runs], percent)
        random = percent(result.curve.random[-1])
        yield f"In {counted(result.budget, 'row')}, the ranking found {found} of {sought}. Random order finds {random}."
        return
    read = _spread([0.95 - run.wss_95 for run in result.runs if run.wss_95 is not None], percent)
    yield f"The ranking found 95% of {sought} after reading {read} of the table."
    yield f"Against the 95% that random order roughly takes, the work saved (WSS@95) is {percent(result.wss_95)}."


def _stop(result: Simulation, wording: Wording) -> Iterator[str]:
    read = [run.read_at_stop for run in result.runs if run.read_at_stop is not None]
    found = [run.recall_at_stop for run in result.runs if run.recall_at_stop is not None]
    n_runs = len(result.runs)
    if len(read) < n_runs:
        template = "The budget ran out before the search could stop in {count} of {runs:#run}. Raise {budget=}."
        yield wording.words(template, count=n_runs - len(read), runs=n_runs)
        return
    yield f"A real search must also prove its recall. It said to stop after {_spread(read, percent)} of the table."
    unread = _spread([(1 - share) * result.rows for share in read], _whole)
    yield f"By then it had found {_spread(found, percent)} of them. Rows that nobody had to read: {unread}."
    target = result.recall or 0
    if n_short := sum(share < target - 1e-12 for share in found):
        yield f"In {n_short} of {counted(n_runs, 'run')}, it stopped short of the {100 * target:g}% that was asked for."


def _comparison(result: Simulation) -> Iterator[str]:
    shown = (
        percent if result.measure in ("error", "f1_loss", "share_width", "front_shortfall") else amount_in(result.unit)
    )
    picked = _spread([run.picked[-1] for run in result.runs], shown)
    random = _spread([run.random[-1] for run in result.runs], shown)
    after = f"After {counted(result.budget, 'label')}"
    if result.measure == "best":
        yield f"{after}, the {'highest' if result.aim == 'maximize' else 'lowest'} result was {picked}."
        yield f"With as many labels, random order reaches {random} on average."
    elif result.aim == "goals":
        yield f"{after}, the runs fell short of the whole table's best trade-offs by {picked}."
        yield f"With as many random rows, it was {random}."
        yield "That is by hypervolume: how much of the range of results some run is at least as good as."
    elif result.aim == "count":
        interval = "mean's 95% interval" if result.measure == "mean_width" else "widest 95% interval for a share"
        yield f"{after}, the {interval} had a width of {picked}."
        yield f"From the same random rows with no model's help, it was {random}."
    else:
        error = {"error": "error rate", "f1_loss": "shortfall from a perfect F1"}.get(result.measure, "RMS error")
        yield f"{after}, the model's {error} on {counted(result.held_out_rows or 0, 'held-out row')} was {picked}."
        n_ahead = sum(_is_lower(run.picked[-1], run.random[-1]) for run in result.runs)
        ahead = f"The picks were ahead in {n_ahead} of {counted(len(result.runs), 'run')}."
        yield f"With as many random rows it was {random}. {ahead}"


def _is_lower(figure: float, other: float) -> bool:
    """Say whether one figure is lower by more than rounding."""
    return figure < other and not math.isclose(figure, other, rel_tol=1e-6)


def _saving(result: Simulation) -> str:
    saving = result.saving
    if saving is None:
        if result.measure != "best" and _is_lower(result.curve.picked[-1], result.curve.random[-1]):
            return "Any saving in labels is smaller than the steps at which this replay measured."
        return "This replay shows no saving in labels."
    saved = f"a saving of {saving.random_labels - saving.labels:,}"
    if result.measure == "best":
        return f"For an even chance to match the median run, it needs {saving.random_labels:,} labels: {saved}."
    other = "with no model" if result.aim == "count" else "in random order"
    return f"On average, {counted(saving.labels, 'label')} did as well as {saving.random_labels:,} {other}: {saved}."
