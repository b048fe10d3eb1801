"""Replay the learning of a model, and score it on rows that were never offered."""

from typing import Any

import numpy as np
import pandas as pd

from rankone._core.types import Array
from rankone._jobs.campaign import Campaign
from rankone._jobs.simulate.replay import Advance, Replay, saving_of
from rankone._jobs.simulate.result import Curve, Run
from rankone._models.multilabel.estimator import micro_f1
from rankone._tables.cells.label_sets import NONE
from rankone._targets.multilabel import cells_of, indicators_of

HELD_OUT_SHARE = 0.3
MOST_HELD_OUT = 2000


class LearnReplay(Replay):
    @property
    def n_held_out(self) -> int:
        return min(round(HELD_OUT_SHARE * (self.n_rows - len(self.start))), MOST_HELD_OUT)

    @property
    def n_offered(self) -> int:
        return self.n_rows - self.n_held_out

    def run(self, seed: int, advance: Advance) -> Run:
        shuffled = self.shuffled(seed)
        held_out = shuffled[~np.isin(shuffled, self.start)][: self.n_held_out]
        rows = shuffled[~np.isin(shuffled, held_out)]
        campaign = self.campaign(rows, seed)
        picked = []
        for order in self.label(campaign, rows, lambda share: advance(0.6 * share)):  # noqa: B007
            picked.append(self._error(campaign, held_out))
        random = self._random_errors(self.random_order(rows, seed), held_out, seed, advance)
        return Run(seed, self.key.positions[order], np.array(picked), random)

    def _random_errors(self, order: Array, held_out: Array, seed: int, advance: Advance) -> Array:
        campaign = self.campaign(order, seed)
        errors = []
        for batch in np.split(np.arange(self.budget), self.checkpoints[:-1]):
            campaign.tell(batch, self.key.labels[order[batch]])
            errors.append(self._error(campaign, held_out))
            advance(0.4 * len(batch) / self.budget)
        return np.array(errors)

    def _error(self, campaign: Campaign, held_out: Array) -> float:
        """Score a campaign's model. Until it has one, it guesses its commonest class, or its mean."""
        target = self.key.target
        are_amounts = target.predicted_as == "amounts"
        model = campaign.model
        if target.predicted_as == "labels":
            has = target.indicators(target.classes)[held_out]
            cells = (
                cells_of(model.predict(self.key.cells.iloc[held_out]), model.classes_)
                if model
                else np.array([NONE] * len(has))
            )
            return 1 - micro_f1(indicators_of(cells, target.classes), has)
        if model is not None:
            guesses = pd.Series(model.predict(self.key.cells.iloc[held_out]))
        else:
            labels = campaign.labels
            guesses = pd.Series([labels.mean() if are_amounts else labels.mode().iloc[0]] * len(held_out))
        truth = self.key.labels[held_out]
        if are_amounts:
            return float(np.sqrt(np.mean(np.square(guesses.to_numpy(float) - truth))))
        keys = {label: target.key(label) for label in {*guesses, *truth}}
        return float(np.mean([keys[guess] != keys[label] for guess, label in zip(guesses, truth, strict=True)]))

    def figures(self, curve: Curve, runs: list[Run]) -> dict[str, Any]:
        measure = {"amounts": "rmse", "labels": "f1_loss"}.get(self.key.target.predicted_as, "error")
        return {"measure": measure, "held_out_rows": self.n_held_out, "saving": saving_of(curve)}
