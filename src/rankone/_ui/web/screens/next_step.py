"""The one thing to do next, for each aim; and what else can be done from Progress."""

from rankone._aims.base import Aim
from rankone._aims.optimise import Optimise
from rankone._aims.status import Recall
from rankone._aims.totals import is_measurable
from rankone._core.messages import counted
from rankone._core.types import Record
from rankone._ui.views.estimates import NARROW_ENOUGH

# A model is worth measuring once it has so many labels, and so many for each class.
LABELS_TO_MEASURE = 30
LABELS_A_CLASS = 5
SAMPLE_SIZE = 100


def _go(route: str, title: str, why: str) -> Record:
    return {"route": route, "title": title, "why": why}


def _download(name: str, title: str, why: str) -> Record:
    return {"download": name, "title": title, "why": why}


def next_step(aim: Aim, *, has_enough: bool) -> Record:
    progress = aim.progress
    is_done = progress.recall.to_read == 0 if progress.recall else not progress.unlabelled
    if progress.missing:
        why = f"The table lacks {counted(progress.missing, 'answer')} that people gave."
        return _go("review?list=missing", "See the missing answers", why)
    if progress.disagreements and is_done:
        why = f"People disagree on {counted(progress.disagreements, 'row')}."
        return _go("review?list=disputed", "Settle the disagreements", why)
    if aim.snapshot.is_hidden.any():
        return _go("label", "Give your second opinions", "Those rows come first under Label.")
    if progress.second_readings and is_done:
        why = f"Someone else has yet to read {counted(progress.second_readings, 'row')}. Send them this page's address."
        return _go("review?list=second", "See the rows that wait", why)
    if progress.recall:
        return _for_a_search(progress.recall)
    if is_done and aim.snapshot.setup.space:
        return _go("label", "Get the next runs", "No run is waiting for a result. New ones are added to the table.")
    if is_done and progress.skipped:
        why = f"All that is left is {counted(progress.skipped, 'skipped row')}."
        return _go("review?list=skipped", "Open the skipped rows", why)
    if aim.snapshot.setup.is_screening and is_done:
        return _download("prisma.svg", "Download the PRISMA diagram", "Every full text so far has a decision.")
    if aim.snapshot.setup.is_screening:
        return _go("label", "Go on reading", f"Still to decide: {counted(progress.unlabelled, 'full text')}.")
    if is_done:
        return _download("summary.html", "Download the summary", "Every row has a label.")
    if has_enough:
        return _download("summary.html", "Download the summary", NARROW_ENOUGH)
    if isinstance(aim, Optimise):
        return _go("label", "Go to the next run", "Each result helps to choose the run after it.")
    if aim.snapshot.setup.aim_name == "count":
        return _go("label", "Go on labelling", "Every row is drawn at random, so each label sharpens the estimate.")
    return _for_a_model(aim)


def _for_a_search(recall: Recall) -> Record:
    if recall.can_stop and recall.is_screening:
        why = "This stage is complete. Get the full texts, and then start “rankone screen” again with --full-text."
        return _download("found.csv", f"Download the {counted(recall.found, 'record')} to get", why)
    if recall.can_stop:
        return _download("found.csv", f"Download the {counted(recall.found, 'row')} found", "The search is complete.")
    if recall.to_read is None or not recall.unread:
        return _go(
            "review?list=skipped",
            "Open the skipped rows",
            "A skipped row may be one that you seek, so the search cannot end while too many are left.",
        )
    if recall.is_checking:
        return _go("label", "Go on reading", "Rows are now drawn at random, to prove that few are left.")
    return _go(
        "label", "Go on reading", "The likeliest rows come first. A random check follows a long run with no find."
    )


def _for_a_model(aim: Aim) -> Record:
    progress = aim.progress
    snapshot = aim.snapshot
    if progress.sample_left:
        why = f"The random sample has {counted(progress.sample_left, 'row')} to go. They come first under Label."
        why += " To see the result of those that are done, cancel the rest."
        return _go("label", "Label the sample", why)
    if is_measurable(snapshot) and snapshot.is_covered.all():
        why = "If the model is good enough, take its predictions. If not, label more rows."
        return _download("predictions.csv", "Download the predictions", why)
    enough = max(LABELS_TO_MEASURE, LABELS_A_CLASS * len(snapshot.target.classes))
    enough = min(enough, (progress.labelled + progress.unlabelled) // 2)
    if progress.labelled < enough:
        return _go("label", "Go on labelling", f"With about {enough:,} labels, the model will be worth measuring.")
    count = _sample_size(progress.unlabelled)
    why = "The rows that the model picks are the hard ones. Only a random sample shows how good it is on the rest."
    return {"sample": count, "title": f"Draw {counted(count, 'random row')}", "why": why}


def _sample_size(n_open: int) -> int:
    """Suggest a sample that leaves the model something to do."""
    return min(SAMPLE_SIZE, -(-n_open // 2))


def other_steps(aim: Aim) -> Record:
    """Say which of the lesser controls make sense now."""
    progress = aim.progress
    recall = progress.recall
    learns = aim.snapshot.setup.aim_name is None
    return {
        "sampleSize": _sample_size(progress.unlabelled) if learns and not progress.sample_left else 0,
        "canCancel": bool(progress.sample_left) and aim.snapshot.setup.aim_name != "count",
        "canCheck": bool(recall and recall.found and recall.to_read and not recall.is_checking),
    }
