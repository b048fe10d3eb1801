"""Replay a count, and set the width of its interval beside that of a plain random sample's."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from rankone._core.types import Array
from rankone._evaluation.statistics.intervals import Estimate
from rankone._evaluation.statistics.sampling import controlled_means
from rankone._jobs.simulate.replay import Advance, Replay, saving_of
from rankone._jobs.simulate.result import Curve, Run


class CountReplay(Replay):
    # Each point takes a tuned and scored fit.
    n_points = 4

    def run(self, seed: int, advance: Advance) -> Run:
        rows = self.shuffled(seed)
        campaign = self.campaign(rows, seed)
        picked = []
        for order in self.label(campaign, rows, advance):  # noqa: B007
            status = campaign.status()
            picked.append(_widest([status.mean] if status.mean else (status.prevalence or {}).values()))
        sample = order[len(self.start) :]
        random = [self._plain_width(sample[: count - len(self.start)]) for count in self.checkpoints]
        return Run(seed, self.key.positions[order], np.array(picked), np.array(random))

    def _plain_width(self, sample: Array) -> float:
        """Measure the widest interval that these rows give with no model's help."""
        labels = self.key.labels[sample, None]
        are_shares = self.key.target.predicted_as == "classes"
        values = 1.0 * (labels == np.array(list(dict.fromkeys(labels[:, 0])), object)) if are_shares else labels
        means = values.mean(axis=0)
        guesses = np.tile(means, (len(values), 1))
        return _widest(controlled_means(values, guesses, means, self.n_rows, are_shares=are_shares))

    def figures(self, curve: Curve, runs: list[Run]) -> dict[str, Any]:
        is_mean = self.key.target.predicted_as == "amounts"
        return {"measure": "mean_width" if is_mean else "share_width", "saving": saving_of(curve)}


def _widest(intervals: Iterable[Estimate]) -> float:
    return max((interval.high - interval.low for interval in intervals), default=np.nan)
