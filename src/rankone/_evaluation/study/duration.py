"""Say at the start that a job will be long, and refuse one that would not end."""

from collections.abc import Iterable

from rankone._core.messages import InputError, Message, Note
from rankone._evaluation.study.dataset import Dataset
from rankone._models import families
from rankone._models.base.family import Family
from rankone._models.base.limits import Options

LONG_SECONDS = 600
MOST_SECONDS = 6 * 3600
# A search costs about this many scores for each setting that it tunes, as it soon gives up on most values.
SCORES_A_SETTING = 8


class LongJob(Note):
    minutes: int
    remedy: Message
    template = "This may take long: very roughly {minutes:#minute}. {remedy}"


def expected_seconds(family: Family, options: Options, data: Dataset) -> float:
    one_score = family.limits.seconds(options, len(data.row_numbers), data.features.X.shape[1], data.n_classes)
    return one_score * (1 + SCORES_A_SETTING * len(set(family.tuned) - set(options)))


def duration_notes(seconds: float, remedy: Message) -> Iterable[Note]:
    if seconds > MOST_SECONDS:
        template = "this would take very roughly {hours:,.0f} hours; the limit is {most}. {remedy}"
        raise InputError(template, hours=seconds / 3600, most=MOST_SECONDS // 3600, remedy=remedy)
    return [LongJob(int(float(f"{seconds / 60:.1g}")), remedy)] if seconds > LONG_SECONDS else []


def fit_duration_notes(family: Family, options: Options, data: Dataset) -> Iterable[Note]:
    seconds = expected_seconds(family, options, data)
    if seconds <= LONG_SECONDS:  # the remedy sizes every rival, at a pass over the labels each
        return []
    return duration_notes(seconds, _fit_remedy(family, options, data, seconds))


def _fit_remedy(family: Family, options: Options, data: Dataset, seconds: float) -> Message:
    fixing = " and ".join(f"{{{name}=}}" for name in family.tuned if name not in options)
    search = f"Giving {fixing} skips the search. " if fixing else ""
    rivals = [rival for rival in families() if rival.predicts == family.predicts]
    quick = [rival.name for rival in rivals if 0 < expected_seconds(rival, {}, data) < seconds / 10]
    others = "{model=:{name}} is far quicker." if quick else "Fewer columns, by {drop=}, are quicker."
    return Message(search + others, name=quick[0] if quick else None)
