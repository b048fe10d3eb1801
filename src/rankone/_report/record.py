"""A study as plain data: what `--json` prints, and what the screen is drawn from."""

from dataclasses import asdict
from typing import Any

import numpy as np

from rankone._report.study import Study

Record = dict[str, Any]


def fit_record(study: Study) -> Record:
    data, estimator = study.data, study.estimator
    certificate = getattr(estimator, "certificate_", None)
    return {
        "model": study.family,
        "target": data.target.name,
        "rows": len(data.row_numbers),
        "columns": list(data.features.encoder.kinds),
        "classes": estimator.classes_.tolist(),
        "params": estimator.get_params(deep=False),
        "certificate": None if certificate is None else asdict(certificate),
        "search": _search_record(study),
        "loo": _loo_record(study) | _class_record(study),
        **_coefficient_record(study),
    }


def _search_record(study: Study) -> Record | None:
    if study.search is None:
        return None
    results, (low, high) = study.search.cv_results_, study.search.corrected_score_interval_
    rows = zip(results["params"], results["mean_train_score"], results["mean_test_score"], strict=True)
    return {
        "best_params": study.search.best_params_,
        "corrected_loss": -study.search.corrected_score_,
        "corrected_loss_interval": [-high, -low],
        "candidates": [{"params": params, "train_loss": -train, "loo_loss": -test} for params, train, test in rows],
    }


def _loo_record(study: Study) -> Record:
    loo, data = study.loo, study.data
    return {
        "method": "exact" if study.is_exact else "one-step",
        "group": data.group,
        "mean_loss": loo.mean_loss,
        "mean_loss_bound": loo.mean_loss_bound,
        "max_error_bound": loo.error_bound[np.isfinite(loo.loss)].max(),
        "unscored_rows": data.row_numbers[loo.unscored_rows].tolist(),
    }


def _class_record(study: Study) -> Record:
    loo, classes = study.loo, study.estimator.classes_
    truth, predicted = (
        np.searchsorted(classes, study.data.target.values),
        np.searchsorted(classes, loo.predicted),
    )
    confusion = np.bincount(truth * len(classes) + predicted, minlength=len(classes) ** 2).reshape(len(classes), -1)
    sizes, hits, scored = confusion.sum(axis=1), confusion.diagonal(), np.isfinite(loo.loss)
    with np.errstate(invalid="ignore"):
        precision = hits / confusion.sum(axis=0)
    record = {
        "error_rate": 1 - hits.sum() / len(truth),
        "balanced_error_rate": 1 - (hits / sizes).mean(),
        "baseline": {
            "class": classes.tolist()[sizes.argmax()],
            "mean_loss": -np.log(sizes / len(truth))[truth[scored]].mean(),
            "error_rate": 1 - sizes.max() / len(truth),
        },
        "confusion": confusion.tolist(),
        "precision": precision.tolist(),
        "recall": (hits / sizes).tolist(),
    }
    if study.balance is not None:
        record["balanced_loss"] = np.average(loo.loss[scored], weights=study.balance[scored])
    return record


def _coefficient_record(study: Study) -> Record:
    """In the table's own units, strongest first. `per_sd` is the effect of one standard deviation."""
    estimator, features = study.estimator, study.data.features
    encoder = features.encoder
    standardised = np.atleast_2d(estimator.coef_)
    classes = estimator.classes_.tolist()[-len(standardised) :]
    own_units = standardised / encoder.scale_
    per_sd = standardised * features.X.std(axis=0)
    order = np.unravel_index(np.argsort(-np.abs(per_sd), axis=None, kind="stable"), per_sd.shape)
    return {
        "intercept": (estimator.intercept_ - own_units @ encoder.centre_).tolist(),
        "coefficients": [
            {
                "column": encoder.encoded_names_[j],
                "class": classes[k],
                "value": own_units[k, j],
                "per_sd": per_sd[k, j],
            }
            for k, j in zip(*order, strict=True)
        ],
    }
