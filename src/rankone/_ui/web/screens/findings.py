"""What the labels so far show, for Progress: sentences, a table of the classes, and charts. It may take a model."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from rankone._aims.status import GoalReport, ModelNeeded, ModelUnscored, Recall, Status
from rankone._aims.totals import SampleNeeded, SampleUnfinished, SampleWaiting
from rankone._core.messages import InputError, counted
from rankone._core.types import Record
from rankone._evaluation.study.learning import LearningCurve
from rankone._jobs.prisma import flow_with
from rankone._jobs.team.project import Project
from rankone._labelling.snapshot import Snapshot
from rankone._ui.views import experiment
from rankone._ui.views import status as status_view
from rankone._ui.views.estimates import with_confidence_level
from rankone._ui.views.flow import flow_rows
from rankone._ui.views.survey import Section, sections
from rankone._ui.web.wording import OnThePage

# An estimate from fewer random rows would only mislead.
FEWEST_SAMPLED = 10
MOST_ROWS = 100
# The page's own next step says these.
_UNSCORED = (ModelNeeded, ModelUnscored)
_ADVICE = (ModelNeeded, SampleNeeded, SampleUnfinished, SampleWaiting)


def findings(project: Project, snapshot: Snapshot) -> Record:
    wording = OnThePage()
    found: Record = {"labelled": snapshot.counts.n_labelled, "results": [], "charts": [], "sections": [], "notes": []}
    try:
        status = project.status(snapshot)
    except InputError as error:
        return found | {
            "whyNoModel": wording.sentence(error),
            "whyNoScores": wording.sentence(error),
            "notes": [wording.sentence(error)],
        }
    notes = [note for note in status.notes if not isinstance(note, _ADVICE) and not note.is_transient]
    has_model = not any(isinstance(note, ModelNeeded) for note in status.notes)
    is_count = status.aim == "count"
    listed = sections(status.estimates, has_overall=is_count) if status.estimates and _is_telling(status) else ()
    found |= {
        "results": list(_results(status)),
        "classes": _class_table(status) if status.prevalence and _is_telling(status) and not is_count else None,
        "charts": list(_charts(status)),
        "sections": [*map(_section, listed), *_experiment_tables(status)],
        "methods": status.methods if (status.recall.found if status.recall else _is_telling(status)) else None,
        "notes": list(map(wording.sentence, notes)),
        "whyNoModel": None if has_model else wording.sentence(ModelNeeded()),
        "whyNoScores": next((wording.sentence(note) for note in status.notes if isinstance(note, _UNSCORED)), None),
    }
    if snapshot.setup.is_screening:
        flow = flow_with(snapshot)
        found |= {"flow": flow_rows(flow), "methods": flow.methods, "included": flow.included}
    if snapshot.is_hidden.any():
        # It would count the hidden rows as unread.
        found |= {"methods": None, "flow": None}
    return found


def _is_telling(status: Status) -> bool:
    return status.sampled >= FEWEST_SAMPLED or not status.unlabelled


def _results(status: Status) -> Iterator[str]:
    yield from experiment.prospects(status)
    if status.recall and status.recall.found and (status.recall.unread or status.recall.skipped):
        most = counted(status.recall.most_left, "more row")
        yield (
            f"With 95% confidence, at most {most} that you seek could be among those that are unread or unsettled. "
            "That is the worst case, and not an estimate. Only rows that are drawn at random bring it down quickly."
        )
    if status.drawn_from and _is_telling(status):
        yield from with_confidence_level(status_view.whole_table(status))
        if status.unlabelled and status.aim != "count" and status.sampled < status.labelled:
            yield "A draw also counts the labelled rows that it meets, so a sample can be larger than you asked for."
        yield from status_view.labels_to_halve(status)
    if status.agreement:
        yield status_view.agreement_in_words(status.agreement, status.unit)
        yield from status_view.kappa_in_words(status.agreement)


def _class_table(status: Status) -> Record:
    header, *rows = status_view.class_rows(status)
    shares = [share.estimate for _, share in status_view.commonest_first(status)]
    return {
        "header": [heading.removesuffix(" (95%)").capitalize() for heading in header],
        "rows": rows,
        "bars": [share / (max(shares) or 1) for share in shares],
        "legend": status_view.class_legend(header),
    }


def _section(section: Section) -> Record:
    """Give a table, and for each of its rows where its interval lies in a strip from 0 to 100."""
    header, *rows = section.rows
    figures = np.array([[line.interval.low, line.interval.estimate, line.interval.high] for line in section.lines])
    ends = np.r_[figures[np.isfinite(figures)], [0.0] * (section.has_zero or not np.isfinite(figures).any())]
    places = 100 * (np.r_[figures.ravel(), 0] - ends.min()) / (np.ptp(ends) or 1.0)
    strips = [strip if np.isfinite(strip).all() else None for strip in places[:-1].reshape(-1, 3).tolist()]
    return {
        "title": section.title,
        "header": [heading.removesuffix(" (95%)") for heading in header],
        "rows": rows[:MOST_ROWS],
        "strips": strips[:MOST_ROWS],
        "zero": float(places[-1]) if section.has_zero else None,
        "legend": [
            *section.sentences,
            f"Each strip shows the {section.plotted}: a dot for the estimate, and a line for its 95% interval.",
            *["The summary under Downloads lists the rest."] * (len(rows) > MOST_ROWS),
        ],
    }


def _experiment_tables(status: Status) -> Iterator[Record]:
    if front := experiment.front_rows(status, OnThePage()):
        rows = [[f"Row {row}: {setting}", *results] for row, *results, setting in front[1 : MOST_ROWS + 1]]
        legend = ["No other setting is as good in every goal, and better in one."]
        legend += ["The summary under Downloads lists the rest."] * (len(front) > MOST_ROWS + 1)
        yield {"title": "The best trade-offs", "header": ["Setting", *front[0][1:-1]], "rows": rows, "legend": legend}
    for name, goal in (status.goals or {}).items():
        if goal.effects and len(goal.effects) > 1:
            yield {
                "title": f"What matters for {name}",
                "header": ["Factor", "Share"],
                "rows": [[factor, f"{share:.0%}"] for factor, share in goal.effects.items()],
                "bars": list(goal.effects.values()),
                "legend": [
                    "Each factor's share in how the model's predictions vary. With few runs, it is a rough guide."
                ],
            }


def _charts(status: Status) -> Iterator[Record]:
    curve = status.learning_curve
    if status.recall:
        yield from [_finds_chart(status.recall)] if status.recall.found else []
    elif status.goals:
        goals = experiment.traded(status) if status.labelled > 1 else []
        yield from (_front_chart(status, x, y) for (y, _), (x, _) in combinations(goals[:3], 2))
        yield from (_runs_chart(name, goal, is_only=len(status.goals) == 1) for name, goal in goals)
    elif curve and len(curve.labels) > 1 and status.aim != "count":
        yield _learning_chart(curve, status)


def _series(name: str, style: str, xs: object, ys: object) -> Record:
    points = np.column_stack([np.asarray(xs), np.asarray(ys)])
    return {"name": name, "style": style, "points": points[np.isfinite(points).all(axis=1)].tolist()}


def _finds_chart(recall: Recall) -> Record:
    total = recall.read + recall.unread + recall.skipped
    return {
        "title": "Found so far",
        "caption": "The line climbs with each find. A flat end suggests that few are left, but does not prove it.",
        "x": "rows read",
        "y": "rows found",
        "isCount": True,
        "series": [
            _series("found", "steps", recall.curve["read"], recall.curve["found"]),
            _series(
                "the same finds, in random order", "dashes", [0, recall.read], [0, recall.found * recall.read / total]
            ),
        ],
    }


def _run_series(xs: object, goal: GoalReport) -> list[Record]:
    within = _series("each run", "dots", xs, np.where(goal.counts, goal.results, np.nan))
    outside = _series("does not count", "faint", xs, np.where(goal.counts, np.nan, goal.results))
    return [within, outside] if outside["points"] else [within]


def _runs_chart(name: str, goal: GoalReport, *, is_only: bool) -> Record:
    runs = np.arange(1, len(goal.results) + 1)
    return {
        "title": "The runs so far" if is_only else f"The best {name} so far",
        "caption": experiment.runs_caption(goal),
        "x": "run",
        "y": name,
        "isShare": goal.unit == "%",
        "series": [
            _series("best so far", "steps", runs, goal.best_so_far),
            *_run_series(runs, goal),
        ],
    }


def _front_chart(status: Status, x: str, y: str) -> Record:
    goals = status.goals or {}
    front = ([run.outcomes[name] for run in status.pareto or ()] for name in (x, y))
    return {
        "title": f"{y} against {x}",
        "caption": experiment.front_caption(goals[y]),
        "x": f"{x} ({goals[x].wish})",
        "y": f"{y} ({goals[y].wish})",
        "isShare": goals[y].unit == "%",
        "isScatter": True,
        "isShareAcross": goals[x].unit == "%",
        "series": [
            *_run_series(goals[x].results, goals[y]),
            _series("best trade-offs", "marks", *front),
        ],
    }


def _learning_chart(curve: LearningCurve, status: Status) -> Record:
    is_rate = status.measure != "rmse"
    caption = "Models were fitted to fewer labels, and tested on rows that they had not seen. "
    caption += "While the line is still falling, more labels will help."
    if curve.scored_on != "random sample" and status.unlabelled:
        caption += " Rows that rankone picks are the hard ones, so expect fewer errors on the whole table."
    return {
        "title": "Are more labels helping?",
        "caption": caption,
        "x": "labels used",
        "y": f"{'wrong' if is_rate else 'typical miss'} on the {curve.scored_on}",
        "isShare": is_rate or status.unit == "%",
        "startsAtZero": True,
        "series": [_series("error", "line", curve.labels, curve.error)],
    }
