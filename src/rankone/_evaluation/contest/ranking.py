"""Order the entrants of a comparison, and say how far each is behind the best."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from rankone._core.types import Array, Record
from rankone._evaluation.contest.entrants import Entrant, Rules, Standing
from rankone._evaluation.statistics.paired import paired_interval
from rankone._evaluation.study.dataset import balanced_weights
from rankone._evaluation.study.terms import FEWEST_GROUPS

# Two models' held-out losses differ by luck in the training rows too, which their spread does not show.
PAIRED_INFLATION = 2.0


class Ranking:
    def __init__(self, entrants: list[Entrant], rules: Rules) -> None:
        self._measure = rules.measure
        self._weights = rules.weights
        self._entrants = sorted(entrants, key=self._order)
        self._best = self._entrants[0]
        self._best_loss = self._mean(self._best.losses) + self._best.optimism

    def lines(self) -> list[Standing]:
        """Give each entrant its rank and its figures, the best first."""
        return [
            replace(
                entrant.line,
                rank=rank,
                loo_score=self._measure.shown(self._mean(entrant.losses)),
                **self._against_best(entrant.losses, entrant.optimism, entrant.share_bias),
            )
            for rank, entrant in enumerate(self._entrants, 1)
        ]

    def of_guessing(self) -> Record:
        """Give the same figures for a model that ignores the columns."""
        guesses = replace(self._best.study.held.as_baseline(), weights=self._weights)
        return self._against_best(self._measure.losses(guesses), 0.0, 0.0)

    def _mean(self, losses: Array) -> float:
        return float(np.average(losses, weights=self._weights))

    def _order(self, entrant: Entrant) -> tuple[float, float]:
        """Rank by the loss to expect, and break a tie by the log-loss."""
        return round(self._mean(entrant.losses) + entrant.optimism, 12), entrant.line.log_loss or 0

    def _against_best(self, losses: Array, optimism: float, share_bias: float) -> Record:
        loss = self._mean(losses) + optimism
        low, high = (loss, loss) if losses is self._best.losses else self._interval(losses, optimism, share_bias)
        return {
            "score": self._measure.shown(loss),
            "behind": self._behind(loss),
            "interval": [self._behind(low) if low > -np.inf else low, self._behind(high)],
            "tied": bool(low <= self._best_loss),
        }

    def _interval(self, losses: Array, optimism: float, share_bias: float) -> tuple[float, float]:
        """Give an interval for a rival's loss, taking the best one's as known."""
        best = self._best
        n_rivals = len(self._entrants) - 1
        groups = best.study.data.groups
        ends = paired_interval(losses - best.losses, self._weights, groups, n_rivals, self._step, PAIRED_INFLATION)
        # A correction for bias is no surer than its own size.
        doubt = optimism + best.optimism + share_bias + best.share_bias
        centre = self._best_loss + optimism - best.optimism
        # The best one's own share is not known, so a rival may be ahead of it by more than that.
        limits = (0, None) if self._measure.kind == "size" else (self._best_loss - 1, self._best_loss + 1)
        if self._measure.kind == "size" and best.study.held.n_units < FEWEST_GROUPS:
            # A model of so few rows can miss new ones by far more than it has missed any of these, the best one too.
            low = centre + ends[0] - doubt
            return float(low) if low > self._best_loss else -np.inf, np.inf
        low, high = np.clip([centre + ends[0] - doubt, centre + ends[1] + doubt], *limits)
        return float(low), float(high)

    @cached_property
    def _step(self) -> float:
        """How far one more row could move a mean loss. If the classes weigh the same, it is a row of the rarest."""
        study = self._best.study
        is_by_class = self._measure.kind == "rank" or self._measure.name == "balanced_error_rate"
        share = float((balanced_weights(study.data) if is_by_class else self._weights).max() / self._weights.sum())
        # A group is one draw, and moves it as all its rows do.
        share = max(share, 1 / study.held.n_units)
        if self._measure.kind != "size":
            return share
        # Such a loss has no ceiling, and few rows show less of its tail.
        return share * (2 + 80 / study.held.n_units) * self._best_loss

    def _behind(self, loss: float) -> float:
        """Say how much worse than the best a loss is, in the measure's own units."""
        if self._measure.kind != "size":
            return loss - self._best_loss
        return self._measure.shown(loss) - self._measure.shown(self._best_loss)
