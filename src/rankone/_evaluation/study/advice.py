"""Tell the user of a linear fit when the automatic model would be clearly better."""

import numpy as np
from scipy.special import log_softmax

from rankone._core.matrix.threads import own_threads
from rankone._core.messages import Note
from rankone._evaluation.statistics.measures import MEASURES, HeldRows
from rankone._evaluation.statistics.paired import paired_interval
from rankone._evaluation.study.run import Study
from rankone._models import family_named
from rankone._models.auto.trial import quick_trial

# The error must fall to this share of the linear model's, and the loss by more than its 95% interval.
CLEAR_GAIN = 0.9


class CurvesDoBetter(Note):
    """The two models' errors by a `measure`, on `count` held-out rows."""

    curved: float
    linear: float
    count: int
    measure: str

    @property
    def template(self) -> str:  # type: ignore[override]
        measure = MEASURES[self.measure]
        spec = ".1%" if measure.kind == "share" else ".4g"
        scores = f"{measure.words} {{curved:{spec}}} against {{linear:{spec}}}"
        return f"{{model=:auto}} is clearly better here: {scores}, in a quick trial on {{count:#row}}."


def curvature_notes(study: Study) -> list[Note]:
    """Try a curved model on some of the rows, and say so if it clearly beats the study's linear one."""
    data = study.data
    loo = study.loo
    model = family_named("auto", study.family.predicts).build({})
    if study.is_balanced:
        model.set_params(class_weight=study.estimator.class_weight)
    scored = np.flatnonzero(np.isfinite(loo.loss))
    rows = model.training_rows(data.features.X, data.target.values, np.ones(len(loo.loss)), data.groups)[scored]
    linear_outputs = loo.predicted[scored, None] if loo.proba is None else loo.proba[scored, -rows.targets.shape[1] :]
    with own_threads():
        trial = quick_trial(rows, rows.targets - linear_outputs)
    if trial is None:
        return []
    places, outputs = trial
    rows = rows[places]
    tried = scored[places]
    if study.classes:
        losses = -log_softmax(outputs, axis=1)[np.arange(len(rows)), rows.y]
        predicted = study.estimator.classes_[outputs.argmax(axis=1)]
    else:
        losses = (outputs[:, 0] - rows.y) ** 2
        predicted = outputs[:, 0]
    measure = MEASURES[data.target.error_measure]
    curved = measure.value(HeldRows(data.target.values[tried], predicted, rows.costs, None))
    linear = measure.value(HeldRows(data.target.values[tried], loo.predicted[tried], rows.costs, None))
    _, most_extra_loss = paired_interval(losses - loo.loss[tried], rows.costs, rows.groups, 1)
    is_clear = most_extra_loss < 0 and curved < CLEAR_GAIN * linear
    return [CurvesDoBetter(curved, linear, len(rows), measure.name)] if is_clear else []
