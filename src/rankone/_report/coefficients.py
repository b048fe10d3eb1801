"""A fitted model's coefficients in the table's own units."""

from typing import Any

import numpy as np
import pandas as pd

from rankone._report.study import Outcome, Study
from rankone.basis import Polynomial


def coefficient_record(study: Outcome) -> dict[str, Any]:
    """Strongest first, by `per_sd`: the effect of one standard deviation. Empty if columns have none."""
    estimator, encoder = study.estimator, study.data.features.encoder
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
        own_units, names = own_units[None], basis.get_feature_names_out(names).tolist()
    classes = [None] if study.data.target.is_numeric else estimator.classes_.tolist()[-len(standardised) :]
    per_sd = standardised * study.tally.spreads
    order = np.unravel_index(np.argsort(-np.abs(per_sd), axis=None, kind="stable"), per_sd.shape)
    return {
        "intercept": intercept.tolist(),
        "coefficients": [
            {"column": names[j], "class": classes[k], "value": own_units[k, j], "per_sd": per_sd[k, j]}
            for k, j in zip(*order, strict=True)
        ],
    }


def per_deviation(study: Study, record: dict[str, Any]) -> pd.DataFrame:
    """The effects of one standard deviation that are not zero, with intervals if the model has them."""
    estimator, data = study.estimator, study.data
    entries = [entry for entry in record["coefficients"] if entry["value"]]
    by_class = len(record["classes"] or ()) > 2
    names = [f"{entry['column']} ({entry['class']})" if by_class else entry["column"] for entry in entries]
    table = pd.DataFrame({"coef": [entry["per_sd"] for entry in entries]}, index=names)
    if not entries or not hasattr(estimator, "summary"):
        return table
    try:
        summary = estimator.summary(*[] if data.target.is_numeric else [data.features.X, data.target.values])
    except ValueError:
        # The Hessian is too large to factor.
        return table
    if "lower" in summary:
        summary = summary[summary.index.get_level_values(-1) != "intercept"]
        scaled = summary[["coef", "lower", "upper"]].mul(np.resize(study.tally.spreads, len(summary)), axis=0)
        order = np.argsort(-scaled["coef"].abs().to_numpy(), kind="stable")[: len(table)]
        table = scaled.iloc[order].set_axis(table.index)
        table.attrs["level"] = summary.attrs["level"]
    return table
