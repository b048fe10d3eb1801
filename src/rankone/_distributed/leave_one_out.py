"""Leave-one-out on a Dask collection: the means are computed, and each row's values stay lazy."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from rankone._core import inputs
from rankone._core.matrix.partitions import Part, add
from rankone._core.types import Array
from rankone._distributed.arrays.survey import partitions_of, survey
from rankone._models import family_of
from rankone._models.base.decisions import choose_classes, class_probabilities, decision_of
from rankone._models.base.held_out import HeldOut
from rankone._models.base.logits import log_losses, loss_errors
from rankone._models.base.loo_result import LooResult
from rankone._models.base.partition_scorer import Holder

# A row with no closed form is brought here and refitted. This many are allowed, and this many unscored rows are named.
MOST_NAMED = 1000


class LazyLoo(NamedTuple):
    """The fit to all rows, its held-out results, and the largest bound among the rows that are scored."""

    model: Any
    result: LooResult
    is_exact: bool
    worst_bound: float
    sums: Any


def leave_partitions_out(
    estimator: Any, X: Any, y: Any, sample_weight: Any, measure: Callable[..., Any] | None = None
) -> LazyLoo:
    """Fit an estimator to Dask collections, and leave each row out.

    `measure(model, X, y, predicted, loss)` is added up over the partitions, in the same pass as the losses.
    """
    family = family_of(estimator)
    if family is None or family.on_partitions is None:
        inputs.refuse_dask(estimator, X)
    assert family is not None and family.on_partitions is not None
    model = clone(estimator)
    parts = partitions_of(model, X, y, sample_weight, labelled=True)
    found = survey(model, parts, classifies=family.predicts == "classes")
    holder, is_exact, refit = family.on_partitions(model, found)
    model_measure = None if measure is None else partial(measure, model)
    task = _PartitionTask(holder, found.encode, found.classes, found.counts == 1, {}, model_measure)
    (total, errors, weight, measured, unscored, to_refit), worst = found.given.reduce(task.sums, _merged)
    if to_refit and refit:
        if len(to_refit) > MOST_NAMED:
            raise ValueError(
                f"Over {MOST_NAMED:,} rows each hold up some part of the fit alone, and would need a refit. "
                "Add a penalty or shrinkage, or drop columns that few rows use."
            )
        fits = refit(found.encode(found.given.fetch(np.array(to_refit))), np.array(to_refit))
        task = replace(task, refitted=dict(zip(to_refit, fits, strict=True)))
        (total, errors, weight, measured, unscored, _), worst = found.given.reduce(task.sums, _merged)
    with np.errstate(all="ignore"):
        like = task.outputs(found.given.fetch(np.array([0])))
    decision, predicted, loss, bound, _, *proba = found.given.arrays(task.outputs, like)
    result = LooResult(
        mean_loss=float(total / weight) if weight else np.inf,
        mean_loss_bound=float(errors / weight) if weight else np.inf,
        decision=decision,
        proba=proba[0] if proba else None,
        predicted=predicted,
        loss=loss,
        error_bound=bound,
        classes=found.classes,
        unscored_rows=np.array(unscored, dtype=np.intp),
    )
    return LazyLoo(model, result, is_exact, float(worst), measured)


def _first_few(part: Part, mask: Array) -> Any:
    """List the numbers of the rows in a mask, up to one more than `MOST_NAMED`."""
    return (part.first + np.flatnonzero(mask)[: MOST_NAMED + 1]).tolist()


def _merged(one: Any, other: Any) -> Any:
    """Join two results of `_PartitionTask.sums`."""
    *sums, unscored, to_refit = add(one[0], other[0])
    return (*sums, unscored[:MOST_NAMED], to_refit[: MOST_NAMED + 1]), max(one[1], other[1])


@dataclass(frozen=True)
class _PartitionTask:
    """What a task needs to score a partition. `is_lone` marks the classes that have one row."""

    holder: Holder
    encode: Callable[[Part], Part]
    classes: Array | None
    is_lone: Array
    refitted: dict[int, HeldOut]
    measure: Callable[..., Any] | None

    def outputs(self, given: Part) -> tuple[Array, ...]:
        """Give each row's decision, prediction, loss, bound and error of the loss, and any probabilities.

        A row whose bound is NaN needs a refit.
        """
        part = self.encode(given)
        held_out = self.holder(part)
        values = held_out.values
        bound = held_out.bound
        for row, fit in self.refitted.items():
            place = row - part.first
            if 0 <= place < len(bound):
                values[:, place] = fit.values[:, 0]
                bound[place] = fit.bound[0]
        if self.classes is None:
            misses = np.abs(values[0] - inputs.amounts(part.y))
            return (
                values[0],
                values[0],
                np.where(np.isnan(misses), np.inf, misses**2),
                bound,
                bound * (2 * misses + bound),
            )
        lone = np.flatnonzero(self.is_lone[part.y] & (part.weights > 0))
        values[part.y[lone], lone] = -np.inf
        decision = decision_of(values)
        loss = log_losses(values, part.y)
        errors = loss_errors(loss, bound, len(values))
        return decision, self.classes[choose_classes(decision)], loss, bound, errors, class_probabilities(decision)

    def sums(self, given: Part) -> Any:
        """Give a partition's totals, and the largest bound among its scored rows.

        The totals are the weighted loss, its error, the weight, the measure, the unscored rows and the rows to refit.
        """
        _, predicted, loss, bound, errors, *_ = self.outputs(given)
        weights = given.weights
        scored = np.isfinite(loss) & (given.weights > 0)
        unscored = _first_few(given, np.isinf(loss) & (weights > 0))
        to_refit = _first_few(given, np.isnan(bound))
        sums = weights[scored] @ loss[scored], weights[scored] @ errors[scored], weights[scored].sum()
        measured = self.measure(given.X, given.y, predicted, loss) if self.measure else 0
        return (*sums, measured, unscored, to_refit), bound[scored].max(initial=0.0)
