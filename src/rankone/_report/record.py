"""A study as plain data: what `--json` prints, and what the screen is drawn from."""

from dataclasses import asdict
from typing import Any

import numpy as np

from rankone._report.coefficients import coefficient_record
from rankone._report.study import Outcome
from rankone.basis import Radial

Record = dict[str, Any]


def fit_record(study: Outcome) -> Record:
    data, estimator = study.data, study.estimator
    certificate = getattr(estimator, "certificate_", None)
    return {
        "model": study.family,
        "target": data.target.name,
        "rows": study.tally.n_rows,
        "columns": list(data.features.encoder.kinds),
        "classes": None if data.target.is_numeric else estimator.classes_.tolist(),
        "params": _params(estimator),
        "certificate": None if certificate is None else asdict(certificate),
        "margin": _margin_record(estimator),
        "search": _search_record(study),
        "loo": _loo_record(study) | (_amount_record(study) if data.target.is_numeric else _class_record(study)),
        "unlabelled_rows": data.census.n_rows - study.tally.n_rows,
        "unlabelled_random_rows": len(data.census.waiting),
        "pool_error": study.pool_error and asdict(study.pool_error),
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


def _amount_record(study: Outcome) -> Record:
    n_rows, (missed, gaps, squares) = study.tally.n_rows, study.tally.misses / study.tally.n_rows
    # The mean of the other rows misses by n/(n − 1) of the distance to the mean of all.
    stretch = n_rows / (n_rows - 1)
    baseline = {"mean_loss": stretch**2 * squares, "rmse": stretch * np.sqrt(squares), "mae": stretch * gaps}
    return {
        "rmse": np.sqrt(study.mean_loss),
        "mae": missed,
        "r2": 1 - study.mean_loss / baseline["mean_loss"],
        "baseline": baseline,
    }


def _search_record(study: Outcome) -> Record | None:
    if study.search is None:
        return None
    results, (low, high) = study.search.cv_results_, study.search.corrected_score_interval_
    rows = zip(results["params"], results["mean_train_score"], results["mean_test_score"], strict=True)
    return {
        "rows": len(study.data.row_numbers),
        "best_params": study.search.best_params_,
        "corrected_loss": -study.search.corrected_score_,
        "corrected_loss_interval": [-high, -low],
        "candidates": [{"params": params, "train_loss": -train, "loo_loss": -test} for params, train, test in rows],
    }


def _loo_record(study: Outcome) -> Record:
    return {
        "method": "exact" if study.is_exact else "one-step",
        "group": study.data.group,
        "mean_loss": study.mean_loss,
        "mean_loss_bound": study.mean_loss_bound,
        "max_error_bound": study.worst_bound,
        "unscored_rows": study.unscored_rows,
    }


def _class_record(study: Outcome) -> Record:
    tally, classes = study.tally, study.estimator.classes_
    confusion, n_rows = tally.confusion, tally.n_rows
    sizes, hits = confusion.sum(axis=1), confusion.diagonal()
    with np.errstate(invalid="ignore"):
        precision = hits / confusion.sum(axis=0)
    guessing = np.arange(len(sizes)) != sizes.argmax() if study.family == "svm" else -np.log(sizes / n_rows)
    record = {
        "error_rate": 1 - hits.sum() / n_rows,
        "balanced_error_rate": 1 - (hits / sizes).mean(),
        "baseline": {
            "class": classes.tolist()[sizes.argmax()],
            "mean_loss": np.average(guessing, weights=tally.scored),
            "error_rate": 1 - sizes.max() / n_rows,
        },
        "confusion": confusion.tolist(),
        "precision": precision.tolist(),
        "recall": (hits / sizes).tolist(),
    }
    if study.estimator.class_weight is not None:
        record["balanced_loss"] = (tally.losses / sizes).sum() / (tally.scored / sizes).sum()
    return record
