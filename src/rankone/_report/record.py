"""A study as plain data: what `--json` prints, and what the screen is drawn from."""

from dataclasses import asdict
from typing import Any

import numpy as np

from rankone._active.estimate import pool_error
from rankone._report.coefficients import coefficient_record
from rankone._report.study import Study
from rankone._tables.marks import RANDOM, read_marks
from rankone.basis import Radial

Record = dict[str, Any]


def fit_record(study: Study) -> Record:
    data, estimator = study.data, study.estimator
    certificate = getattr(estimator, "certificate_", None)
    return {
        "model": study.family,
        "target": data.target.name,
        "rows": len(data.row_numbers),
        "columns": list(data.features.encoder.kinds),
        "classes": None if data.target.is_numeric else estimator.classes_.tolist(),
        "params": _params(estimator),
        "certificate": None if certificate is None else asdict(certificate),
        "margin": _margin_record(estimator),
        "search": _search_record(study),
        "loo": _loo_record(study) | (_amount_record(study) if data.target.is_numeric else _class_record(study)),
        "unlabelled_rows": int(np.count_nonzero(~data.target.labelled)),
        "unlabelled_random_rows": _outstanding(study),
        "pool_error": _pool_record(study),
        **coefficient_record(study),
    }


def _params(estimator: Any) -> Record:
    params = estimator.get_params(deep=False)
    if (basis := getattr(estimator, "basis_", None)) is not None:
        fitted = {"centers": len(basis.centers_), "spread": basis.spread_} if isinstance(basis, Radial) else {}
        params["basis"] = {"kind": type(basis).__name__.lower(), **basis.get_params(), **fitted}
    if hasattr(getattr(estimator, "kernel_", None), "gamma"):
        params["gamma"] = estimator.kernel_.gamma
    return dict(params)


def _margin_record(estimator: Any) -> Record | None:
    if not hasattr(estimator, "margin_"):
        return None
    return {
        "width": np.min(estimator.margin_),
        "support_vectors": len(estimator.support_),
        "training_error_bound": estimator.training_error_bound_,
        "loo_error_bound": estimator.loo_error_bound_,
    }


def _pool_record(study: Study) -> Record | None:
    data = study.data
    sampled = (read_marks(data.table) == RANDOM)[data.target.labelled]
    # Until it is complete, the sample is mostly rows that were labelled for being hard.
    if not sampled.any() or _outstanding(study):
        return None
    return asdict(pool_error(study.loo, data.target.values, sampled))


def _outstanding(study: Study) -> int:
    return int(np.count_nonzero((read_marks(study.data.table) == RANDOM) & ~study.data.target.labelled))


def _amount_record(study: Study) -> Record:
    y = study.data.target.values
    # The mean of the other rows misses by n/(n − 1) of the distance to the mean of all.
    misses = (y - y.mean()) * len(y) / (len(y) - 1)
    baseline = {"mean_loss": np.mean(misses**2), "rmse": np.sqrt(np.mean(misses**2)), "mae": np.abs(misses).mean()}
    loo = study.loo
    return {
        "rmse": np.sqrt(loo.mean_loss),
        "mae": np.abs(loo.predicted - y).mean(),
        "r2": 1 - loo.mean_loss / baseline["mean_loss"],
        "baseline": baseline,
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
    guessing = np.arange(len(sizes)) != sizes.argmax() if study.family == "svm" else -np.log(sizes / len(truth))
    record = {
        "error_rate": 1 - hits.sum() / len(truth),
        "balanced_error_rate": 1 - (hits / sizes).mean(),
        "baseline": {
            "class": classes.tolist()[sizes.argmax()],
            "mean_loss": guessing[truth[scored]].mean(),
            "error_rate": 1 - sizes.max() / len(truth),
        },
        "confusion": confusion.tolist(),
        "precision": precision.tolist(),
        "recall": (hits / sizes).tolist(),
    }
    if study.balance is not None:
        record["balanced_loss"] = np.average(loo.loss[scored], weights=study.balance[scored])
    return record
