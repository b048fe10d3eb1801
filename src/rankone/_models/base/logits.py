"""Held-out logits as a result, with their log-loss."""

import numpy as np

from rankone._core.labels import Labels
from rankone._core.types import Array
from rankone._models.base.decisions import choose_classes, class_log_probabilities, class_probabilities, decision_of
from rankone._models.base.held_out import HeldOut
from rankone._models.base.loo_result import LooResult
from rankone._models.base.scorer import Scorer


def logit_result(scorer: Scorer, labels: Labels, held_out: HeldOut, share_shifts: Array | None = None) -> LooResult:
    decision = decision_of(held_out.values)
    loss = log_losses(held_out.values, labels.codes)
    return LooResult(
        mean_loss=scorer.mean(loss, loss),
        mean_loss_bound=scorer.mean(loss_errors(loss, held_out.bound, len(labels.classes)), loss),
        decision=decision,
        proba=class_probabilities(decision),
        predicted=labels.classes[choose_classes(decision)],
        loss=loss,
        error_bound=held_out.bound + held_out.shift_bound,
        classes=labels.classes,
        unscored_rows=np.flatnonzero(np.isinf(loss)),
        share_shifts=share_shifts,
    )


def log_losses(logits: Array, codes: Array) -> Array:
    label_logs = class_log_probabilities(decision_of(logits))[np.arange(len(codes)), codes]
    return np.where(codes < 0, np.inf, 0.0 - label_logs)


def loss_errors(loss: Array, bounds: Array, n_classes: int) -> Array:
    """Bound how far each loss can be off: its slope is the chance of a miss, at the worst scores in the bound."""
    logit_change = bounds * min(2, n_classes - 1)
    return logit_change * np.minimum(1.0, np.maximum(-np.expm1(-loss), 1e-300) * np.exp(np.minimum(logit_change, 700)))
