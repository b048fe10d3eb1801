"""Proximal Newton steps for a batch of held-out problems, which share each pass over the rows."""

from __future__ import annotations

from dataclasses import dataclass, fields

import numpy as np

from rankone._core import row_losses
from rankone._core.types import EPS, Array
from rankone._models.logistic.loo.lasso.bounds import Prover, Steps
from rankone._models.logistic.solve.descent import ROUNDING
from rankone._models.logistic.solve.lasso.active_set import Quadratics
from rankone._models.logistic.solve.lasso.problem import Lasso, by_class, by_score, settle_ties
from rankone._models.logistic.solve.lasso.working_set import MAX_FACTORED

# A problem gets its own Hessian once some logit has moved this far, or its steps shrink by less than this.
MAX_LOGIT_CHANGE, SLOWEST_RATE = 1.2, 0.08
# Entries whose correlation is this share of l1 are in a problem's Hessian, and so are some more.
NEAR, SPARE_SHARE, SPARE = 0.97, 0.1, 8
MAX_STEPS = 60


class Start:
    """The fit that every problem starts from."""

    def __init__(self, lasso: Lasso, weights: Array) -> None:
        self.lasso, self.point, self.prover = lasso, lasso.evaluate(weights), Prover(lasso)
        self.proba, costs = row_losses.probabilities(self.point.scores), lasso.loss.costs
        losses, slopes = row_losses.loss_and_slope(self.point.scores, lasso.loss.labels)
        self.losses, self.responses = losses * costs, by_class(slopes * costs)
        self.noise = 4 * EPS * np.sqrt(len(costs) * lasso.matrix.column_squares(np.square(self.responses).sum(axis=0)))
        self._priority = np.where(lasso.penalised, 0.0, np.where(lasso.free_entries(), np.inf, -np.inf)).ravel()
        self.entries = self.choose(weights[None], self.point.gradient[None], 0)[0]
        self.hessian = lasso.hessian(self.proba, costs, self.entries)

    def choose(self, weights: Array, gradients: Array, fewest: int) -> Array:
        """Each problem's entries, equally many: those in use, and those of largest correlation."""
        correlations = np.where(weights != 0, 1e300, np.abs(gradients)).reshape(len(weights), -1) + self._priority
        needed = int(np.count_nonzero(correlations > NEAR * self.lasso.l1, axis=1).max())
        if needed > MAX_FACTORED:
            raise ValueError(
                f"Leave-one-out factors a Hessian of the weights that are not zero, or nearly in use, here {needed:,}; "
                f"the limit is {MAX_FACTORED:,}. Use a smaller C."
            )
        count = fewest if needed <= fewest and fewest else int(needed * (1 + SPARE_SHARE)) + SPARE
        if (every := int(np.count_nonzero(self._priority > -np.inf))) < 1.3 * count + 20:
            count = every
        return np.sort(np.argpartition(-correlations, count - 1, axis=1)[:, :count], axis=1)


@dataclass
class BatchResult:
    """The logits (problems, classes, queries) and bounds (problems, queries) of a batch.

    `bounds` hold up to a shift that all the classes share, which `shift_bounds` cover.
    """

    logits: Array
    bounds: Array
    shift_bounds: Array
    finished: Array

    @classmethod
    def blank(cls, n_problems: int, n_classes: int, n_queries: int) -> BatchResult:
        bounds, shift_bounds = np.full((2, n_problems, n_queries), np.inf)
        return cls(np.zeros((n_problems, n_classes, n_queries)), bounds, shift_bounds, np.zeros(n_problems, dtype=bool))


@dataclass
class _State:
    """Each problem's point, and its quadratic model, which was made at `model_scores`."""

    places: Array
    omitted: Array
    weights: Array
    gradients: Array
    objectives: Array
    scores: Array
    sizes: Array
    entries: Array
    quadratics: Quadratics
    scales: Array
    model_scores: Array
    top_curvatures: Array

    def __getitem__(self, kept: Array) -> _State:
        return _State(*(getattr(self, field.name)[kept] for field in fields(self)))

    def gather(self, arrays: Array) -> Array:
        return np.take_along_axis(arrays.reshape(len(arrays), -1), self.entries, axis=1)


class Batch:
    """Held-out problems that are solved together.

    `queries` (problems, any, width) are rows of the matrix. Adding `centre` gives the caller's own.
    """

    def __init__(self, start: Start, omitted: Array, queries: Array, centre: Array) -> None:
        self._start, self._lasso, self._queries, self._centre = start, start.lasso, queries, centre
        lasso, point, count = start.lasso, start.point, len(omitted)
        rows = lasso.matrix.rows(np.maximum(omitted, 0)) * (omitted >= 0)[:, None]
        classes, columns = np.divmod(start.entries, lasso.matrix.width)
        proba, omitted_rows = start.proba[:, omitted], rows[:, columns] * np.sqrt(lasso.loss.costs[omitted, None])
        spread = row_losses.variances(proba).T
        # In any other order, the loops over these are compiled again, and do not vectorise.
        hessians = np.einsum(
            "ij,ik->ijk", omitted_rows * spread if len(proba) == 2 else omitted_rows, omitted_rows, order="C"
        )
        if len(proba) > 2:
            pairs = -proba.T[:, :, None] * proba.T[:, None, :]
            pairs[:, range(len(proba)), range(len(proba))] = spread
            hessians *= pairs[:, classes[:, None], classes]
        np.subtract(start.hessian, hessians, out=hessians)
        diagonals = hessians.reshape(count, -1)[:, :: len(columns) + 1]
        np.maximum(diagonals, EPS * start.hessian.diagonal(), out=diagonals)
        scores = np.broadcast_to(point.scores, (count, *point.scores.shape))
        self._now = _State(
            places=np.arange(count),
            omitted=omitted,
            weights=np.tile(point.weights, (count, 1, 1)),
            gradients=point.gradient - start.responses.T[omitted, :, None] * rows[:, None, :],
            objectives=point.objective - start.losses[omitted] * (omitted >= 0),
            scores=scores,
            sizes=np.full(count, np.inf),
            entries=np.tile(start.entries, (count, 1)),
            quadratics=Quadratics.of(hessians),
            scales=np.tile(start.hessian.diagonal(), (count, 1)),
            model_scores=scores,
            top_curvatures=np.full(count, lasso.loss.costs.max() / 4),
        )
        self.result = BatchResult.blank(count, lasso.loss.n_classes, queries.shape[1])

    def step_once(self) -> BatchResult:
        """One step, with bounds that need no pass over the rows."""
        steps, moved = self._solve()
        change = np.vecdot(np.abs(steps), self._start.prover.peaks[self._now.entries % self._lasso.matrix.width])
        self._record(steps, moved, np.zeros(len(steps)), change, None)
        return self.result

    def converge(self, tolerances: Array) -> BatchResult:
        """Step until each problem's bounds are within its tolerance, or can fall no further."""
        self._now.model_scores = self._now.model_scores.copy()
        for _ in range(MAX_STEPS):
            now = self._now
            steps, moved = self._solve()
            scores = self._scores(moved)
            past, change = self._logit_changes(now.scores - now.model_scores), self._logit_changes(scores - now.scores)
            rates = self._record(steps, moved, past, change, tolerances[now.places])
            going = ~self.result.finished[now.places] & np.isfinite(now.sizes) & ~((past == 0) & (change < 1e-13))
            if not going.any():
                break
            if not going.all():
                self._now = now = now[going]
            self._move(moved[going], scores[going])
            correlations = (np.abs(now.gradients) * self._lasso.penalised).reshape(len(now.places), -1)
            np.put_along_axis(correlations, now.entries, 0.0, axis=1)
            stale = ((past + change > MAX_LOGIT_CHANGE) | (rates > SLOWEST_RATE))[going]
            self._renew(np.flatnonzero(stale | (correlations.max(axis=1) > self._lasso.l1 * 0.999)))
        return self.result

    def _solve(self) -> tuple[Array, Array]:
        now, lasso = self._now, self._lasso
        columns, weights = now.entries % lasso.matrix.width, now.gather(now.weights)
        l1, slack = lasso.l1 * lasso.penalised[columns], self._start.noise[columns] / 2
        steps, moved = now.quadratics.minimise(weights, now.gather(now.gradients), l1, slack), now.weights.copy()
        np.put_along_axis(moved.reshape(len(moved), -1), now.entries, weights + steps, axis=1)
        return steps, moved

    def _scores(self, weights: Array) -> Array:
        scores = self._lasso.matrix.dot(by_score(weights).reshape(-1, weights.shape[2]))
        return scores.reshape(len(weights), -1, scores.shape[1])

    def _without_omitted(self, values: Array, omitted: Array) -> Array:
        leaving = np.flatnonzero(omitted >= 0)
        values[leaving, ..., omitted[leaving]] = 0.0
        return values

    def _logit_changes(self, changes: Array) -> Array:
        """The most that the difference of two logits changes in any remaining row."""
        ranges = np.abs(changes[:, 0]) if changes.shape[1] == 1 else np.ptp(by_class(changes), axis=1)
        return self._without_omitted(ranges, self._now.omitted).max(axis=1)

    def _move(self, weights: Array, scores: Array) -> None:
        """Go to these points, or part of the way where the objective would rise."""
        now, lasso = self._now, self._lasso
        objectives, responses = self._evaluate(weights, scores, now.omitted)
        for _ in range(40):
            if not len(
                worse := np.flatnonzero(~(objectives <= now.objectives + ROUNDING * self._start.point.objective))
            ):
                break
            weights[worse] = now.weights[worse] + 0.4 * (weights[worse] - now.weights[worse])
            scores[worse] = self._scores(weights[worse])
            objectives[worse], responses[worse] = self._evaluate(weights[worse], scores[worse], now.omitted[worse])
        correlations = lasso.matrix.rmatvec(responses.reshape(-1, scores.shape[2])).reshape(*scores.shape[:2], -1)
        now.gradients = by_class(correlations) + lasso.l2 * lasso.penalised * weights
        now.weights, now.scores, now.objectives = weights, scores, objectives

    def _evaluate(self, weights: Array, scores: Array, omitted: Array) -> tuple[Array, Array]:
        loss, (count, n_scores, _) = self._lasso.loss, scores.shape
        flat = scores.transpose(1, 0, 2).reshape(n_scores, -1)
        losses, slopes = row_losses.loss_and_slope(flat, np.tile(loss.labels, count))
        responses = slopes.reshape(n_scores, count, -1).transpose(1, 0, 2) * loss.costs
        objectives = self._without_omitted(losses.reshape(count, -1), omitted) @ loss.costs
        return objectives + self._lasso.penalty(weights), self._without_omitted(responses, omitted)

    def _renew(self, stale: Array) -> None:
        """Give these problems their own entries, and the Hessian where they now stand."""
        now, lasso = self._now, self._lasso
        if not len(stale):
            return
        entries = self._start.choose(now.weights[stale], now.gradients[stale], now.entries.shape[1])
        if (count := entries.shape[1]) != now.entries.shape[1]:
            stale = np.arange(len(now.places))
            now.entries = entries = self._start.choose(now.weights, now.gradients, count)
            now.quadratics = Quadratics.of(np.empty((len(stale), entries.shape[1], entries.shape[1])))
            now.scales = np.empty(entries.shape)
        costs = self._without_omitted(np.tile(lasso.loss.costs, (len(stale), 1)), now.omitted[stale])
        for place, problem_entries, own_costs in zip(stale.tolist(), entries, costs, strict=True):
            proba = row_losses.probabilities(now.scores[place])
            now.quadratics.hessians[now.quadratics.slots[place]] = hessian = lasso.hessian(
                proba, own_costs, problem_entries
            )
            now.scales[place], now.top_curvatures[place] = (
                hessian.diagonal(),
                (own_costs * row_losses.variances(proba)).max(),
            )
        now.entries[stale], now.model_scores[stale] = entries, now.scores[stale]
        now.quadratics.sizes[now.quadratics.slots[stale]] = 0

    def _record(self, steps: Array, moved: Array, past: Array, change: Array, tolerances: Array | None) -> Array:
        """Record the logits at `moved`, with bounds where those may be good enough. Returns how the steps shrank.

        `past` is the largest logit change since each problem's Hessian, and `change` the largest in this step.
        """
        now, lasso, result = self._now, self._lasso, self.result
        products = now.quadratics.times(steps)
        sizes, change = np.sqrt(np.abs(np.vecdot(steps, products))), np.maximum(change, EPS)
        rates, now.sizes = sizes / now.sizes, sizes
        residuals = (np.exp(past) * np.expm1(change) / change - 1 + EPS) * sizes
        logits, unproved = self._logits(moved), np.isinf(result.bounds[now.places]).any(axis=1)
        result.logits[now.places[unproved]] = logits[unproved]

        classes, columns = np.divmod(now.entries, lasso.matrix.width)
        queries = np.take_along_axis(self._queries[now.places], columns[:, None], axis=2)
        ready = past + change < 2 * MAX_LOGIT_CHANGE
        if tolerances is not None:
            moved_any = now.gather(moved) != 0
            norms = np.sqrt(np.vecdot(queries**2, moved_any[:, None] / (now.scales[:, None] + 1e-300)))
            likely = residuals * np.exp(past + change) * norms.max(axis=1) * 2
            ready &= (likely <= tolerances) | (change < 1e-9) | ~moved_any.any(axis=1)
        if not ready.any():
            return rates
        queries, classes, columns, part = queries[ready], classes[ready], columns[ready], now.places[ready]
        n_rows = lasso.shape[0]
        shares = np.ones((1, 1, 1)) if n_rows == 1 else (classes[:, None] == np.arange(n_rows)[:, None]) - 1 / n_rows
        shifts = np.abs(queries + self._centre[columns][:, None]) * lasso.penalised[columns][:, None] * (n_rows > 1)
        slack = np.where(lasso.penalised, lasso.l1 - np.abs(now.gradients[ready]) - self._start.noise, np.inf)
        slack = (slack / np.maximum(lasso.lengths, 1e-300)).reshape(len(part), -1)
        np.put_along_axis(slack, now.entries[ready], np.inf, axis=1)
        taken = Steps(
            omitted=now.omitted[ready],
            entries=now.entries[ready],
            quadratics=now.quadratics[ready],
            scales=now.scales[ready],
            weights=now.gather(moved)[ready],
            slopes=(now.gather(now.gradients) + products)[ready],
            noise=self._start.noise[columns],
            sizes=sizes[ready],
            residuals=residuals[ready],
            changes=(past + change)[ready],
            clearances=slack.min(axis=1) / np.sqrt(now.top_curvatures[ready]) - sizes[ready],
            queries=(shares[:, :, None] * queries[:, None]).reshape(len(part), -1, queries.shape[2]),
            shifts=np.tile(shifts, (1, n_rows, 1)),
        )
        errors, shift_errors, at_floor = self._start.prover(taken, thorough=tolerances is not None)
        bounds, shift_bounds = (
            one.sum(axis=1).reshape(len(part), n_rows, -1).max(axis=1) for one in (errors, shift_errors)
        )
        better = (bounds + shift_bounds).max(axis=1) < (result.bounds + result.shift_bounds)[part].max(axis=1)
        result.logits[part[better]] = logits[ready][better]
        result.bounds[part[better]], result.shift_bounds[part[better]] = bounds[better], shift_bounds[better]
        if tolerances is not None:
            result.finished[part] = at_floor | ((errors + shift_errors)[:, 0].max(axis=1) <= tolerances[ready])
        return rates

    def _logits(self, weights: Array) -> Array:
        """The logits as the estimator reports them: ties settled, and the caller's intercepts summing to zero."""
        queries, weights = self._queries[self._now.places].transpose(0, 2, 1), settle_ties(self._lasso, weights)
        logits = weights @ queries
        if weights.shape[1] == 1:
            return np.concatenate([np.zeros_like(logits), logits], axis=1)
        shared = weights.mean(axis=1, keepdims=True) * self._lasso.penalised
        return logits - logits.mean(axis=1, keepdims=True) + shared @ (queries + self._centre[:, None])
