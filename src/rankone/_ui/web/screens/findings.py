"""What the labels so far show, for Progress: sentences, a table of the classes, and charts. It may take a model."""

from collections.abc import Iterator

import numpy as np

from rankone._aims.optimise import Optimise
from rankone._aims.status import ModelNeeded, ModelUnscored, Recall, Status
from rankone._aims.totals import SampleNeeded, SampleUnfinished, SampleWaiting
from rankone._core.messages import InputError, counted
from rankone._core.types import Record
from rankone._evaluation.study.learning import LearningCurve
from rankone._jobs.prisma import flow_with
from rankone._jobs.team.project import Project
from rankone._labelling.snapshot import Snapshot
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
        "charts": list(_charts(project, snapshot, status)),
        "sections": list(map(_section, listed)),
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
    if status.best:
        yield from status_view.chance_of_better(status.best)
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


def _charts(project: Project, snapshot: Snapshot, status: Status) -> Iterator[Record]:
    aim = project.aim(snapshot)
    curve = status.learning_curve
    if status.recall:
        yield from [_finds_chart(status.recall)] if status.recall.found else []
    elif isinstance(aim, Optimise):
        yield from [_runs_chart(aim)] if status.labelled > 1 else []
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


def _runs_chart(aim: Optimise) -> Record:
    target = aim.snapshot.target
    values = target.values[np.argsort(aim.snapshot.labelled_at[target.labelled], kind="stable")]
    runs = np.arange(1, len(values) + 1)
    best = aim.sign * np.maximum.accumulate(aim.sign * values)
    return {
        "title": "The runs so far",
        "caption": "Each dot is a result, in the order of entry. The line is the best single result up to then.",
        "x": "run",
        "y": target.name,
        "isShare": target.unit == "%",
        "series": [_series("best so far", "steps", runs, best), _series("each run", "dots", runs, values)],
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
