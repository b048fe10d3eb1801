"""Tell the user of a linear fit when the automatic model would be clearly better."""

import numpy as np
from scipy.special import log_softmax

from rankone._core.matrix.threads import own_threads
from rankone._core.messages import Note
from rankone._evaluation.statistics.paired import paired_interval
from rankone._evaluation.study.run import Study
from rankone._models import family_named
from rankone._models.auto.trial import quick_trial

# The error must fall to this share of the linear model's, and the loss by more than its 95% interval.
CLEAR_GAIN = 0.9


class CurvesDoBetter(Note):
    """The error rates, or the RMS errors, on `count` held-out rows."""

    curved: float
    linear: float
    count: int
    is_numeric: bool

    @property
    def template(self) -> str:  # type: ignore[override]
        measure, spec = ("RMS error", ".4g") if self.is_numeric else ("error rate", ".1%")
        scores = f"{{curved:{spec}}} against {{linear:{spec}}}"
        return f"{{model=:auto}} is clearly better here: {measure} {scores}, in a quick trial on {{count:#row}}."


def curvature_notes(study: Study) -> list[Note]:
    data = study.data
    loo = study.loo
    is_numeric = study.family.is_numeric
    model = family_named("auto", is_numeric=is_numeric).build({})
    weights = np.ones(len(loo.loss))
    if not is_numeric:
        model.set_params(class_weight=study.estimator.class_weight)
    rows = model._rows(data.features.X, data.target.values, weights, data.groups)
    rows = rows[scored := np.flatnonzero(np.isfinite(loo.loss))]
    fitted = loo.predicted[scored, None] if loo.proba is None else loo.proba[scored, -rows.targets.shape[1] :]
    with own_threads():
        if (trial := quick_trial(rows, rows.targets - fitted)) is None:
            return []
    rows = rows[trial[0]]
    outputs = trial[1]
    tried = scored[trial[0]]
    if is_numeric:
        losses = (outputs[:, 0] - rows.y) ** 2
        errors = [losses, loo.loss[tried]]
    else:
        losses = -log_softmax(outputs, axis=1)[np.arange(len(rows)), rows.y]
        errors = [outputs.argmax(axis=1) != rows.y, loo.predicted[tried] != data.target.values[tried]]
    curved, linear = np.average(errors, axis=1, weights=rows.costs) ** (0.5 if is_numeric else 1)
    high = paired_interval(losses - loo.loss[tried], rows.costs, rows.groups, 1)[1]
    is_clear = high < 0 and curved < CLEAR_GAIN * linear
    return [CurvesDoBetter(float(curved), float(linear), len(rows), is_numeric)] if is_clear else []
