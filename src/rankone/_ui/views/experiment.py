"""An experiment's results and prospects, in sentences and tables."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from rankone._core.messages import Wording, counted
from rankone._ui.views.blocks import amount_in, row_number

if TYPE_CHECKING:
    from rankone._aims.status import BestRun, FrontRun, GoalReport, Status
    from rankone._evaluation.statistics.intervals import Estimate

SHOWN_FACTORS = 4
LEAST_EFFECT = 0.05


def runs_caption(goal: GoalReport) -> str:
    return "Each dot is a result, in the order of entry. The line is the best single result up to then." + _rest(goal)


def front_caption(goal: GoalReport) -> str:
    return "Each dot is a run. A large one is a setting that none beats without giving way in some goal." + _rest(goal)


def _rest(goal: GoalReport) -> str:
    is_any_out = any(
        not (counts or math.isnan(result)) for counts, result in zip(goal.counts, goal.results, strict=True)
    )
    return " A run does not count if it failed, or is not known to keep the limits." if is_any_out else ""


def setting_in_words(setting: dict[str, str]) -> str:
    between = "; " if "," in "".join(setting.values()) else ", "
    return between.join(f"{name} {cell}" for name, cell in setting.items())


def forecast_in_words(forecast: Estimate, unit: str = "", lead: str = "") -> str:
    shown = amount_in(unit)
    ends = f" ({lead}{shown(forecast.low)} to {shown(forecast.high)})" if forecast.low < forecast.high else ""
    return shown(forecast.estimate) + ends


def outcomes_in_words(outcomes: Mapping[str, Estimate], target: Any) -> str:
    units = {part.name: part.unit for part in target.each}
    known = {name: forecast for name, forecast in outcomes.items() if not math.isnan(forecast.estimate)}
    return ", ".join(f"{name} {forecast_in_words(f, units.get(name, ''), 'very likely ')}" for name, f in known.items())


def heading_of(status: Status) -> str:
    goals = status.goals or {}
    return ", ".join(map(repr, goals)) if len(goals) > 1 else repr(status.target)


def best_run(best: BestRun, unit: str, wording: Wording, *, has_limits: bool = False) -> str:
    name = f" ({best.id})" if best.id else ""
    row = f"row {row_number(best, wording)}{name}"
    setting = setting_in_words(best.setting)
    value = amount_in(unit)(best.value)
    so_far = "so far within the limits" if has_limits else "so far"
    if best.runs == 1:
        return f"The best run {so_far} is {row}, with {value}: {setting}."
    return f"The best setting {so_far} is that of {row}, with a mean of {value} in {best.runs} runs: {setting}."


def front_in_words(front: list[FrontRun]) -> str:
    if not front:
        return "No run so far has every result and keeps every limit."
    if len(front) == 1:
        return "One setting is the best so far in every goal."
    return f"The best trade-offs so far are {len(front):,} settings: to gain in one goal, each gives way in another."


def results(status: Status, wording: Wording) -> Iterator[str]:
    """Give the best run, or say how many trade-offs there are."""
    if status.best:
        yield best_run(status.best, traded(status)[0][1].unit, wording, has_limits=status.pareto is not None)
    elif status.pareto is not None and status.labelled:
        yield front_in_words(status.pareto)


def traded(status: Status) -> list[tuple[str, GoalReport]]:
    return [(name, goal) for name, goal in (status.goals or {}).items() if goal.best_so_far is not None]


def prospects(status: Status) -> Iterator[str]:
    """Say which runs count, how much more could be gained, what matters, and how noisy the runs are."""
    goals = status.goals or {}
    limits = [f"{name} {goal.wish}" for name, goal in goals.items() if goal.best_so_far is None]
    if limits and status.labelled:
        yield f"Only the runs that keep the limits count: {', '.join(limits)}."
    if status.best and status.best.chance_any and traded(status)[0][1].gain is None:
        yield _chance_in_words(status.best.chance_any)
    gains = [
        _gain_in_words(name, goal, is_one=len(traded(status)) == 1)
        for name, goal in traded(status)
        if goal.gain is not None
    ]
    yield from gains
    if any(goal.most_gain for goal in goals.values()):
        yield "That goes by the model, which cannot see a peak that no run has come near."
    for name, goal in goals.items():
        leading = [pair for pair in (goal.effects or {}).items() if pair[1] >= LEAST_EFFECT][:SHOWN_FACTORS]
        if leading and len(goal.effects or ()) > 1:
            shares = ", ".join(f"{factor} {share:.0%}" for factor, share in leading)
            yield f"What seems to matter for {name!r}: {shares}."
        if goal.noise is not None:
            spread = amount_in(goal.unit)(goal.noise)
            basis = f"a standard deviation, from {counted(goal.repeats, 'repeat')}"
            yield f"Repeats of a setting vary in {name!r} by {spread}: {basis}."
    if status.failed:
        yield f"Failed, and not offered again: {counted(status.failed, 'run')}."


def _gain_in_words(name: str, goal: GoalReport, *, is_one: bool) -> str:
    shown = amount_in(goal.unit)
    subject = repr(name) if is_one else f"{name!r}, if that were the only goal,"
    if not goal.most_gain:
        return f"The model sees no run that would improve {subject.removesuffix(',')}."
    if goal.gain and _rounded(goal.gain) == _rounded(goal.most_gain):
        return f"More runs may improve {subject} by up to {shown(_rounded(goal.gain))}."
    most = f"hardly by more than {shown(_rounded(goal.most_gain))}"
    if not goal.gain:
        return f"More runs will probably not improve {subject.removesuffix(',')}, and {most}."
    return f"More runs may improve {subject} by about {shown(_rounded(goal.gain))}, and {most}."


def _rounded(value: float) -> float:
    return float(f"{value:.2g}")


def _chance_in_words(chance: float) -> str:
    """How far a chance can be trusted hangs on the surface, which is not known, so no figure is given."""
    if chance > 0.7:
        return "The model expects a better run among those that are left."
    if chance > 0.15:
        return "The runs so far cannot say whether a better one is left."
    return "The model sees no better run, but it cannot see a peak that no run has come near."


def front_rows(status: Status, wording: Wording) -> list[list[str]]:
    """List the front under a row of headings, or nothing if there is none to list."""
    goals = status.goals or {}
    if not status.pareto or status.best:
        return []
    rows = [["row", *goals, "setting"]]
    for run in status.pareto:
        results = [amount_in(goal.unit)(run.outcomes[name]) for name, goal in goals.items()]
        means = f" (means of {run.runs} runs)" * (run.runs > 1)
        rows.append([str(row_number(run, wording)), *results, setting_in_words(run.setting) + means])
    return rows
