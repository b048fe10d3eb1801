"""Which family fits a table, and on which of its columns."""

from rankone._core.messages import InputError, Note
from rankone._evaluation.study.dataset import Features
from rankone._models import family_named
from rankone._models.base.family import Family
from rankone._models.base.limits import Options
from rankone._models.settings import Settings
from rankone._tables.notes import TextLeftOut


class ManyClasses(Note):
    count: int
    template = "With {count:#class}, a linear L2-SVM stands in for softmax regression, which is far slower to score."


def suited(
    settings: Settings, features: Features, n_rows: int, n_classes: int, notes: list[Note]
) -> tuple[Family, Features]:
    """Choose the family for a table, and the features that it can use.

    Unless the user has asked for another, the L2-SVM takes text and very many classes. Amounts have 0 classes.
    """
    family = settings.family(is_numeric=not n_classes)
    wide = family_named("l2-svm", is_numeric=not n_classes)
    is_open = settings.options.keys() <= set(wide.options) and settings.options.get("C", 1) < float("inf")
    if is_open and settings.model in (None, "auto", "regression") and features.has_text:
        return wide, features
    if (
        is_open
        and settings.model is None
        and family.limits.has_too_many_classes(n_rows, features.X.shape[1], n_classes)
    ):
        notes.append(ManyClasses(n_classes))
        return wide, features
    return family, usable(family, settings.options, features, n_rows, n_classes, notes)


def usable(
    family: Family, options: Options, features: Features, n_rows: int, n_classes: int, notes: list[Note]
) -> Features:
    """Leave out any text that the family cannot take."""
    if not features.has_text or not (reason := family.limits.refuses_text(options, n_rows, n_classes)):
        return features
    if features.needs_text:
        raise InputError("the table needs its text, but {reason}. {model=:auto} takes it.", reason=reason)
    rest = features.without_text()
    notes.append(TextLeftOut([name for name in features.parsed if name not in rest.parsed], reason))
    return rest
