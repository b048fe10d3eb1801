"""The last steps of a graph: from encoded rows to predictions, probabilities and prediction sets."""

from typing import Any

import numpy as np
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

from rankone._core.graph import NotExportableError, Tensor
from rankone._core.graph_rows import GraphRows, Scores, as_logits
from rankone._evaluation.conformal import Conformal
from rankone._evaluation.predictions import Predictor
from rankone._evaluation.search import LooSearchCV
from rankone._models.multilabel.estimator import MultilabelClassifier

NAMES = ("prediction", "labels", "probabilities", "possible", "log_odds", "low", "high", "blank")
# Each output's tensor and type, and the shape of one row of it.
Outputs = dict[str, tuple[Any, ...]]


def steps_of(model: Any) -> list[Any]:
    """List the transformers and the final estimator inside any pipelines and wrappers."""
    if isinstance(model, LooSearchCV):
        return steps_of(model.best_estimator_)
    if isinstance(model, Conformal):
        return steps_of(model.estimator_)
    if hasattr(model, "steps"):
        return [inner for _, step in model.steps if step not in (None, "passthrough") for inner in steps_of(step)]
    return [model]


def add_outputs(predictor: Predictor, rows: GraphRows) -> list[str]:
    """Finish a graph, and list its outputs."""
    *scalers, estimator = steps_of(predictor.model)
    if not hasattr(estimator, "to_graph"):
        raise NotExportableError(f"the model {type(estimator).__name__}")
    scaled = rows
    for scaler in scalers:
        scaled = GraphRows.of(_scaled(scaler, scaled.dense), rows.width)
    scores = estimator.to_graph(scaled)
    if isinstance(estimator, MultilabelClassifier):
        outputs = _of_labels(estimator, scores, predictor.threshold)
    elif hasattr(estimator, "classes_"):
        outputs = _of_classes(estimator, scores, predictor)
    else:
        outputs = _of_amounts(scores, predictor)
    if predictor.encoder and predictor.encoder.encoding_.has_only_vectors:
        outputs["blank"] = _only_column(rows.squared_lengths()).apply("Equal", 0.0), bool
    for name, output in outputs.items():
        rows.graph.output(name, *output)
    return list(outputs)


def _scaled(scaler: Any, values: Tensor) -> Tensor:
    match scaler:
        case StandardScaler():
            return (values - (scaler.mean_ if scaler.with_mean else 0.0)) / (scaler.scale_ if scaler.with_std else 1.0)
        case RobustScaler():
            centred = values - scaler.center_ if scaler.with_centering else values
            return centred / scaler.scale_ if scaler.with_scaling else centred
        case MinMaxScaler():
            low, high = scaler.feature_range if scaler.clip else (-np.inf, np.inf)
            return (values * scaler.scale_ + scaler.min_).at_least(low).at_most(high)  # type: ignore[no-any-return]
        case MaxAbsScaler():
            most = 1.0 if scaler.clip else np.inf
            return (values / scaler.scale_).at_least(-most).at_most(most)  # type: ignore[no-any-return]
    raise NotExportableError(f"the step {type(scaler).__name__}")


def _of_amounts(scores: Scores, predictor: Predictor) -> Outputs:
    amounts = _only_column(scores.values)
    outputs: Outputs = {"prediction": (amounts, float)}
    if predictor.calibration:
        limit = predictor.calibration.limit(predictor.coverage)
        floor = 0.0 if predictor.calibration.is_never_negative else -np.inf
        outputs["low"] = (amounts - limit).at_least(floor), float
        outputs["high"] = (amounts + limit).at_least(floor), float
    return outputs


def _of_classes(estimator: Any, scores: Scores, predictor: Predictor) -> Outputs:
    classes = np.array(estimator.classes_.tolist())
    if classes.dtype.kind not in "bif":
        classes = np.array([str(name).encode(errors="replace").decode() for name in estimator.classes_], object)
    count = len(classes)
    logits = as_logits(scores.values, count)
    probabilities = (logits * scores.to_logits).apply("Softmax", axis=1)
    if predictor.threshold is None:
        choices = logits.apply("ArgMax", axis=1, keepdims=0)
    else:
        is_positive = probabilities.take(predictor.positive) > predictor.threshold
        choices = is_positive.apply("Where", predictor.positive, 1 - predictor.positive)
    outputs: Outputs = {"prediction": (logits.graph.node("Gather", classes, choices), classes.dtype)}
    if hasattr(estimator, "predict_proba"):
        outputs["probabilities"] = probabilities, float, count
    if predictor.calibration:
        others = logits.with_axis(1) + np.diag(np.full(count, -np.inf))
        best_other = others.reduced("Max", 2)
        log_odds = logits - best_other - (others - best_other.with_axis(2)).exp().reduced("Sum", 2).apply("Log")
        limit = predictor.calibration.limit(predictor.coverage)
        outputs["possible"] = log_odds.apply("GreaterOrEqual", np.float64(-limit)), bool, count
        outputs["log_odds"] = log_odds, float, count
    return outputs


def _of_labels(estimator: MultilabelClassifier, scores: Scores, threshold: float | None) -> Outputs:
    count = len(estimator.labels)
    decider = estimator.decider_
    probabilities = scores.values.apply("Sigmoid")
    is_given = probabilities > (decider.threshold if threshold is None else threshold)
    if decider.gives_one and threshold is None:
        is_given = is_given.apply("Or", probabilities.apply("ArgMax", axis=1).apply("Equal", np.arange(count)))
    return {"labels": (is_given, bool, count), "probabilities": (probabilities, float, count)}


def _only_column(values: Tensor) -> Tensor:
    return values.take(0)
