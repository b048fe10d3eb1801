"""What every screen shows: the counts, the classes, the result so far, and the person's last steps."""

from rankone._aims.experiment import Experiment
from rankone._core.types import Record
from rankone._jobs.classes import class_lines, edit_in_words
from rankone._jobs.team.grid import has_grid
from rankone._jobs.team.listing import OWED
from rankone._jobs.team.project import Project
from rankone._jobs.team.service import Service
from rankone._jobs.team.showing import step_in_words
from rankone._labelling.class_rules import last_edit
from rankone._labelling.classes import ClassEdit
from rankone._labelling.log import LABELLING, REVIEWING
from rankone._labelling.snapshot import Snapshot
from rankone._tables.marks import DUPLICATE_OF
from rankone._ui.views.estimates import NARROW_ENOUGH
from rankone._ui.views.experiment import best_run, front_in_words
from rankone._ui.views.recall import outlook, stopping_statement
from rankone._ui.web.request import journal_name
from rankone._ui.web.screens.duplicates import pairs_of
from rankone._ui.web.wording import OnThePage


def overview(service: Service, snapshot: Snapshot, person: str) -> Record:
    project = service.project
    store = project.store
    progress = project.aim(snapshot).progress
    seen = snapshot.seen_by(person)
    speller = store.speller(snapshot)
    troubles = dict.fromkeys(OnThePage().sentence(trouble) for trouble in (store.trouble, service.trouble) if trouble)
    n_doubtful = sum(not pair.is_settled for pair in pairs_of(snapshot))
    return {
        "project": f"{journal_name(snapshot)} {snapshot.target.name}",
        "step": snapshot.record.last_step,
        "table": store.path and store.path.name,
        "target": snapshot.target.name,
        "aim": snapshot.setup.aim_name,
        "hasClasses": snapshot.target.has_classes,
        "hasToggles": snapshot.target.widget == "toggles",
        "hasGrid": has_grid(project, snapshot),
        "imagesLeft": project.latest_pool.n_waiting,
        "unit": snapshot.target.unit,
        "results": [{"name": part.name, "unit": part.unit} for part in getattr(snapshot.target, "each", ())],
        "hasSpace": snapshot.setup.space is not None,
        "classes": [vars(line) for line in class_lines(speller)],
        "isClosed": speller.is_closed,
        "labelled": progress.recall.read if progress.recall else progress.labelled,
        "left": progress.recall.unread if progress.recall else progress.unlabelled,
        "sampleLeft": progress.sample_left,
        "hidden": int(seen.is_hidden.sum()),
        "owed": {name: len(rows_of(seen)) for name, rows_of in OWED.items()} | {"pairs": n_doubtful},
        "wasMerged": DUPLICATE_OF in snapshot.table.places,
        "isScreening": snapshot.setup.is_screening,
        "highlights": snapshot.setup.highlights,
        "guideStamp": hash(snapshot.setup.guide) % 2**31,
        "headline": _headline(project, seen),
        "last": {
            "label": _last_step(project, seen, person, LABELLING),
            "review": _last_step(project, seen, person, REVIEWING),
            "classes": _last_edit(seen),
        },
        "trouble": " ".join(troubles),
    }


def _headline(project: Project, snapshot: Snapshot) -> Record | None:
    """Give the aim's result so far, if that takes no model."""
    aim = project.aim(snapshot)
    if recall := aim.progress.recall:
        more = list(outlook(recall, OnThePage(), is_brief=True))
        return {"words": stopping_statement(recall), "more": more, "isDone": recall.can_stop}
    if snapshot.goals and snapshot.counts.n_labelled:
        words = _best_in_words(Experiment(snapshot, project.pool(snapshot)))
        return {"words": words, "more": [], "isDone": False} if words else None
    if aim.has_enough(project.latest_pool):
        return {"words": NARROW_ENOUGH, "more": [], "isDone": True}
    return None


def _best_in_words(experiment: Experiment) -> str | None:
    has_several = len(experiment.snapshot.goals) > 1
    if best := experiment.best_run():
        units = [target.unit for target in experiment.target.each] + [""] * len(experiment.snapshot.goals)
        return best_run(best, units[experiment.traded[0]], OnThePage(), has_limits=has_several)
    return front_in_words(experiment.front()) if has_several else None


def _last_step(project: Project, snapshot: Snapshot, person: str, kinds: tuple[str, ...]) -> Record | None:
    last = project.store.last_step(person, kinds) if person else None
    if last is None:
        return None
    step, entries = last
    states = [snapshot.state(entry.row) for entry in entries if snapshot.layout.position_of(entry.row) is not None]
    return {
        "step": step.id,
        "words": step_in_words(entries, snapshot),
        "rows": len(entries),
        "isFiled": all(state.label == state.filed for state in states),
    }


def _last_edit(snapshot: Snapshot) -> Record | None:
    step = last_edit(snapshot)
    if step is None:
        return None
    words = f"{step.person} {edit_in_words(ClassEdit.of(step))}."
    return {"step": step.id, "words": words, "rows": 1, "isFiled": not OWED["waiting"](snapshot)}
