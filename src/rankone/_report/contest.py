"""Every family on one table: each is tuned by leave-one-out, and all are ranked on one measure."""

import math
import warnings
from dataclasses import dataclass, replace

import numpy as np
from sklearn.utils.class_weight import compute_sample_weight

from rankone import _progress
from rankone._report.families import FAMILIES, Settings
from rankone._report.record import Record, fit_record
from rankone._report.study import Study, run_study
from rankone._tables.dataset import Dataset
from rankone._types import Array
from rankone._validation.paired import paired_interval

# The simplest to explain comes first, and is the one advised in a tie.
FOR_CLASSES = {
    "L2 logistic": Settings("logistic"),
    "L1 logistic": Settings("logistic", l1_ratio=1.0),
    "LDA": Settings("lda"),
    "naive Bayes": Settings("naive-bayes"),
    "linear SVM": Settings("svm", kernel="linear"),
    "QDA": Settings("qda"),
    "RBF SVM": Settings("svm", kernel="rbf"),
}
FOR_AMOUNTS = {
    "linear": Settings("regression"),
    "quadratic": Settings("regression", degree=2),
    "cubic": Settings("regression", degree=3),
    "radial": Settings("regression", basis="radial"),
}
# A polynomial with more terms than this would take minutes.
MOST_FEATURES = 3000


@dataclass(frozen=True)
class Contest:
    """`advised` is the simplest of the studies that tie with the best."""

    record: Record
    advised: Study


@dataclass(frozen=True)
class _Entrant:
    """`losses` are on the common measure, and `optimism` is what the search gained by choosing on it."""

    name: str
    settings: Settings
    study: Study
    fit: Record
    losses: Array
    optimism: float


def run_contest(data: Dataset, *, balanced: bool) -> Contest:
    y, is_numeric = data.target.values, data.target.is_numeric
    families = FOR_AMOUNTS if is_numeric else FOR_CLASSES
    weights = compute_sample_weight("balanced", y) if balanced else np.ones(len(y))
    entrants, failures = [], []
    for name, settings in families.items():
        settings = replace(settings, balanced=balanced or None)
        try:
            with _progress.part(1 / len(families)):
                entrants.append(_enter(name, settings, data))
        except (ValueError, MemoryError) as error:
            failures.append(_line(name, settings) | {"error": " ".join(str(error).split()) or "out of memory."})
    if not entrants:
        raise ValueError(f"no family can be fitted. {failures[0]['error']}")

    def expected(entrant: _Entrant) -> float:
        return float(np.average(entrant.losses, weights=weights)) + entrant.optimism

    ranked = sorted(entrants, key=lambda entrant: (round(expected(entrant), 12), _log_loss(entrant, weights) or 0))
    best, on_scale = ranked[0], np.sqrt if is_numeric else float

    def against_best(losses: Array, optimism: float) -> Record:
        score = float(np.average(losses, weights=weights)) + optimism
        ends = paired_interval(losses - best.losses, weights, data.groups, len(ranked) - 1, are_errors=not is_numeric)
        low, high = np.clip(expected(best) + optimism - best.optimism + np.array(ends), 0, None if is_numeric else 1)
        if losses is best.losses:
            low = high = score
        return {
            "score": on_scale(score),
            "behind": on_scale(score) - on_scale(expected(best)),
            "interval": [on_scale(end) - on_scale(expected(best)) for end in (low, high)],
            "tied": bool(low <= expected(best)),
        }

    lines = [
        _line(entrant.name, entrant.settings)
        | {"rank": rank, "params": entrant.study.search.best_params_ if entrant.study.search else {}}
        | against_best(entrant.losses, entrant.optimism)
        | {"loo_score": on_scale(expected(entrant) - entrant.optimism), "log_loss": _log_loss(entrant, weights)}
        | {"certificate": entrant.fit["certificate"], "notes": entrant.study.notes}
        for rank, entrant in enumerate(ranked, 1)
    ]
    tied = {line["name"] for line in lines if line["tied"]}
    advised = next(entrant for entrant in entrants if entrant.name in tied)
    record = {
        "target": data.target.name,
        "rows": len(y),
        "columns": list(data.features.encoder.kinds),
        "classes": best.fit["classes"],
        "group": data.group,
        "groups": None if data.groups is None else len(np.unique(data.groups)),
        "measure": "rmse" if is_numeric else "balanced_error_rate" if balanced else "error_rate",
        "best": best.name,
        "advised": advised.name,
        "baseline": {"class": best.fit["loo"]["baseline"].get("class")} | against_best(_guessing(data, best.fit), 0.0),
        "models": lines + failures,
    }
    return Contest(record, advised.study)


def _enter(name: str, settings: Settings, data: Dataset) -> _Entrant:
    width = data.features.X.shape[1]
    if (n_features := math.comb(width + (settings.degree or 0), width)) > MOST_FEATURES:
        raise ValueError(f"it would have {n_features:,} features; compare stops at {MOST_FEATURES:,}.")
    with warnings.catch_warnings(record=True, action="always") as caught:
        study = run_study(FAMILIES[str(settings.model)], settings, data)
    study = replace(study, notes=list(dict.fromkeys([*study.notes, *(str(warning.message) for warning in caught)])))
    losses = study.loo.loss if data.target.is_numeric else (study.loo.predicted != data.target.values).astype(float)
    # The others are tuned on log-loss, which gains them next to nothing on the error rate.
    tuned_on_it = study.search is not None and study.family in ("svm", "regression")
    gained = study.search.best_score_ - study.search.corrected_score_ if study.search and tuned_on_it else 0.0
    return _Entrant(name, settings, study, fit_record(study), losses, float(np.nan_to_num(gained)))


def _line(name: str, settings: Settings) -> Record:
    """Every line has the same fields, whether or not its family could be fitted."""
    values = {name: getattr(settings, name) for name in ("model", *settings.given())}
    flags = [f"--{name.replace('_', '-')}" + f" {value}" * (value is not True) for name, value in values.items()]
    absent = ("rank", "params", "score", "behind", "interval", "loo_score", "log_loss", "certificate", "error")
    return {"name": name, "model": settings.model, "flags": " ".join(flags), **dict.fromkeys(absent)} | {
        "tied": False,
        "notes": [],
    }


def _log_loss(entrant: _Entrant, weights: Array) -> float | None:
    loo, scored = entrant.study.loo, np.isfinite(entrant.study.loo.loss)
    if loo.proba is None or loo.classes is None:
        return None
    if entrant.study.family != "svm":
        return float(np.average(loo.loss[scored], weights=weights[scored]))
    own = loo.proba[np.arange(len(weights)), np.searchsorted(loo.classes, entrant.study.data.target.values)]
    return float(np.average(-np.log(own[scored].clip(1e-300)), weights=weights[scored]))


def _guessing(data: Dataset, fit: Record) -> Array:
    y = data.target.values
    if data.target.is_numeric:
        return ((y - y.mean()) * len(y) / (len(y) - 1)) ** 2
    return (y != fit["loo"]["baseline"]["class"]).astype(float)
