"""A fitted model's coefficients in the table's own units."""

from typing import Any

import numpy as np

from rankone._report.study import Study
from rankone.basis import Polynomial


def coefficient_record(study: Study) -> dict[str, Any]:
    """Strongest first, by `per_sd`: the effect of one standard deviation. Empty if columns have none."""
    estimator, encoder, X = study.estimator, study.data.features.encoder, study.data.features.X
    basis = getattr(estimator, "basis_", None)
    by_pair = study.family == "svm" and len(estimator.classes_) > 2
    if by_pair or not hasattr(estimator, "coef_") or not (basis is None or isinstance(basis, Polynomial)):
        return {"intercept": None, "coefficients": []}
    standardised, names = np.atleast_2d(estimator.coef_), encoder.encoded_names_
    if basis is None:
        own_units = standardised / encoder.scale_
        intercept = np.atleast_1d(estimator.intercept_) - own_units @ encoder.centre_
    else:
        centred = np.r_[estimator.intercept_, standardised[0] / basis._expand(encoder.scale_[None])[0]]
        intercept, own_units = np.split(basis._unshift(centred, encoder.centre_), [1])
        own_units, names, X = own_units[None], basis.get_feature_names_out(names).tolist(), basis._expand(X)
    classes = [None] if study.data.target.is_numeric else estimator.classes_.tolist()[-len(standardised) :]
    per_sd = standardised * X.std(axis=0)
    order = np.unravel_index(np.argsort(-np.abs(per_sd), axis=None, kind="stable"), per_sd.shape)
    return {
        "intercept": intercept.tolist(),
        "coefficients": [
            {"column": names[j], "class": classes[k], "value": own_units[k, j], "per_sd": per_sd[k, j]}
            for k, j in zip(*order, strict=True)
        ],
    }
