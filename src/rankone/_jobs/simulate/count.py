"""Replay a count, and set the width of its interval beside that of a plain random sample's."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from rankone._core.types import Array
from rankone._evaluation.statistics.intervals import Estimate
from rankone._evaluation.survey.means import SHARE, Domain, Survey
from rankone._jobs.simulate.replay import Advance, Replay, saving_of
from rankone._jobs.simulate.result import Curve, Run


class CountReplay(Replay):
    def run(self, seed: int, advance: Advance) -> Run:
        rows = self.shuffled(seed)
        campaign = self.campaign(rows, seed)
        picked = []
        for order in self.label(campaign, rows, advance):  # noqa: B007
            picked.append(_widest(campaign.estimate().overall.values()))
        plain = self.random_order(rows, seed)[len(self.start) :]
        random = [self._plain_width(plain[: count - len(self.start)]) for count in self.checkpoints]
        return Run(seed, self.key.positions[order], np.array(picked), np.array(random))

    def _plain_width(self, sample: Array) -> float:
        """Measure the widest interval that these rows give with no model's help."""
        target = self.key.target
        are_shares = target.has_classes
        values = 1.0 * target.indicators(target.classes) if are_shares else self.key.labels[:, None]
        values = values[:, values[sample].any(axis=0)] if are_shares else values
        is_drawn = np.isin(np.arange(self.n_rows), sample)
        whole = Domain(
            Survey(np.full(self.n_rows, is_drawn.mean()), is_drawn, is_drawn & False), np.arange(self.n_rows)
        )
        bounds = SHARE if are_shares else None
        means = (whole.mean(column, np.full(self.n_rows, column[sample].mean()), bounds) for column in values.T)
        return _widest(mean.interval(bounds or (-np.inf, np.inf)) for mean in means)

    def figures(self, curve: Curve, runs: list[Run]) -> dict[str, Any]:
        is_mean = self.key.target.predicted_as == "amounts"
        return {"measure": "mean_width" if is_mean else "share_width", "saving": saving_of(curve)}


def _widest(intervals: Iterable[Estimate]) -> float:
    return max((interval.high - interval.low for interval in intervals), default=np.nan)
