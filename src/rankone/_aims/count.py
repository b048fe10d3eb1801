"""Count: label a random sample, for each class's share of the table or the mean of an amount."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from rankone._aims.base import Aim, Drawing, Fitter
from rankone._aims.estimating import Question, check_width, estimates_of
from rankone._aims.status import Status
from rankone._aims.surveying import Surveyed
from rankone._core.notes import Notes
from rankone._core.types import Array
from rankone._evaluation.survey.predictions import Predictions
from rankone._picking.picks import Rating
from rankone._picking.pool import Pool

# Every row keeps at least this share of an even chance, and has at most this multiple of it.
FLOOR = 0.3
MOST_WEIGHT = 30.0
# The weights go by a model once there are so many labels, and are renewed whenever the labels have grown by so much.
FEWEST_LABELS = 40
GROWTH = 1.5
# Weights that spread less than this would gain nothing.
LEAST_SPREAD = 0.15


class _Outlook(NamedTuple):
    """With the sample at `n_labels`, about so many more were `needed` for this `width`."""

    width: float
    n_labels: int
    needed: int


class Count(Aim):
    def rank(self, pool: Pool, is_out: Array, count: int, seed: int, notes: Notes) -> dict[int, Rating]:
        """Choose nothing, since a row that was chosen would say nothing of the table."""
        return {}

    def check(self) -> None:
        _ = Surveyed(self.snapshot, None).grouping
        check_width(self.snapshot, self.snapshot.setup.keywords.get("width"))

    def draw(self, drawing: Drawing, count: int, *, passing_over: list[int]) -> list[int]:
        pool = drawing.pool()
        surveyed = Surveyed(self.snapshot, pool.settled_features)
        count = min(count, self._rows_wanted(pool, surveyed, count))
        if not count:
            return []
        drawing.store.draw(drawing.seat, count + len(passing_over), drawing.seed, self._new_weights(pool, surveyed))
        snapshot = drawing.store.latest
        rows: list[int] = snapshot.ids[snapshot.sample_waiting].tolist()
        return rows

    def status(self, pool: Pool, fit: Fitter, notes: Notes) -> Status:
        return self.whole_table_status(pool, fit(), notes)

    def has_enough(self, pool: Pool) -> bool:
        return pool.remembered.get("outlook") == (self.snapshot.setup.keywords.get("width"), self._n_sampled, 0)

    @cached_property
    def _n_sampled(self) -> int:
        return int((self.snapshot.is_sampled & self.snapshot.target.labelled).sum())

    def _rows_wanted(self, pool: Pool, surveyed: Surveyed, count: int) -> int:
        """Say how many rows the wanted width still calls for. The intervals are looked at half way to that."""
        width = self.snapshot.setup.keywords.get("width")
        if width is None or self.snapshot.sample_standing is None or self._n_sampled < FEWEST_LABELS:
            return count
        last = pool.remembered.get("outlook")
        since = self._n_sampled - last.n_labels if last and last.width == width else -1
        if last is None or since < 0 or since >= min(max(last.needed / 2, 1), last.n_labels / 2):
            needed = estimates_of(surveyed, Question(width=width)).labels_needed
            # Skipped rows may keep an interval wide for good.
            last = pool.remembered["outlook"] = _Outlook(
                width, self._n_sampled, self._n_sampled if needed is None else needed
            )
            since = 0
        return int(last.needed - since)

    def _new_weights(self, pool: Pool, surveyed: Surveyed) -> Array | None:
        """Give each row's weight by its id, unless the ones in force will do."""
        snapshot = self.snapshot
        n_labels = snapshot.counts.n_labelled
        rounds = 0 if n_labels < FEWEST_LABELS else 1 + int(np.log(n_labels / FEWEST_LABELS) / np.log(GROWTH))
        stage = rounds, snapshot.setup
        if pool.remembered.get("weighted for") == stage:
            return None
        pool.remembered["weighted for"] = stage
        weights = draw_weights(surveyed.predictions if rounds and surveyed.outputs else None, surveyed)
        in_force = snapshot.record.sample.weightings[-1:]
        before = in_force[0].of(snapshot.ids) if in_force else 1.0
        if np.std(weights - before) < LEAST_SPREAD:
            return None
        return snapshot.by_id(weights - 1) + 1


def draw_weights(predictions: Predictions | None, surveyed: Surveyed) -> Array:
    """Weigh each row by how unsure its class is, and by how small its group. The weights' mean is about 1."""
    doubts = np.ones(len(surveyed.snapshot.ids))
    chances = [guess.leans[:, 0].astype(np.float64) for guess in surveyed.guesses if guess.kind == "probability"]
    if predictions is not None and surveyed.classes is not None:
        doubts = np.sqrt((predictions.values * (1 - predictions.values)).sum(axis=1).clip(0))
    elif chances and len(surveyed.outputs) == 2 and not surveyed.are_several:
        doubts = np.sqrt((0.25 - np.mean(chances, axis=0) ** 2).clip(0))
    doubts = FLOOR + (1 - FLOOR) * doubts / doubts.mean() if doubts.any() else np.ones(len(doubts))
    if surveyed.grouping is not None:
        codes = surveyed.grouping[0]
        # Equal widths take equal numbers of labels. Otherwise, the whole table's figures matter too.
        doubts /= np.bincount(codes)[codes] ** (1.0 if "width" in surveyed.snapshot.setup.keywords else 0.5)
    return np.clip(doubts / doubts.mean(), FLOOR, MOST_WEIGHT)
