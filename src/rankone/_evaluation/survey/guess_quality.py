"""How good some guesses are over a whole table, and which of them is best."""

from collections.abc import Mapping, Sequence
from functools import reduce
from itertools import combinations
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from rankone._core.types import Array
from rankone._evaluation.statistics.intervals import TAIL, Estimate
from rankone._evaluation.survey.means import SHARE, Domain, Mean, Survey, part_of
from rankone._features.guesses import Guess


class Judge(NamedTuple):
    """The `labels` and the `expected` ones are (rows, outputs). There are no `classes` for an amount.

    With several labels a row, `unasked` has the rows in which each late one is unknown, by its place.
    """

    survey: Survey
    labels: Array
    expected: Array
    classes: Sequence[Any] | None
    unasked: Mapping[int, Array] = MappingProxyType({})

    def quality(self, guess: Guess) -> dict[str, Any]:
        """Measure a guess. One that gives no answers, as a score does not, has no figures."""
        names = ("bias", "rmse") if self.classes is None else ("precision", "recall", "bias")
        found: dict[str, Any] = {"kind": guess.kind, "answered": None, "accuracy": None, **dict.fromkeys(names)}
        if guess.answers is None:
            return found
        is_answered = ~np.isnan(guess.answers) if self.classes is None else guess.answers >= 0
        found["answered"] = float(is_answered.reshape(len(is_answered), -1).any(axis=1).mean())
        return found | (self._of_amounts(guess.answers) if self.classes is None else self._of_classes(guess.answers))

    def best(self, guesses: Sequence[Guess]) -> tuple[str | None, list[str]]:
        """Name the best of several guesses, and those that the sample cannot tell from it."""
        answers = {guess.name: guess.answers for guess in guesses if guess.answers is not None}
        # Guesses at different labels are no rivals.
        scopes = {(answer >= 0).any(axis=0).tobytes() for answer in answers.values() if answer.ndim == 2}
        if len(answers) < 2 or len(scopes) > 1:
            return None, []
        # Any pair might have been the one to compare.
        tail = TAIL / len(list(combinations(answers, 2)))
        merits = {name: self._merit(answer) for name, answer in answers.items()}
        best = max(merits, key=lambda name: np.nan_to_num(merits[name], nan=-np.inf))
        leads = {name: self._lead(answers[best], answers[name], tail) for name in answers if name != best}
        return best, [name for name, lead in leads.items() if not lead.interval().low > 0]

    def survey_of(self, place: int) -> Survey:
        """Give the survey of one output."""
        return self.survey.without(self.unasked.get(place))

    def _within(self, is_among: Array | None = None, place: int | None = None) -> Domain:
        """Give some rows, for the output at one `place` or else for all at once."""
        unknown = list(self.unasked.values()) if place is None else [self.unasked.get(place)]
        survey = reduce(Survey.without, unknown, self.survey)
        return Domain(survey, np.arange(len(self.labels)) if is_among is None else np.flatnonzero(is_among))

    def _of_classes(self, answers: Array) -> dict[str, Any]:
        whole = self._within()
        precision: dict[Any, Estimate | None] = {}
        recall = {}
        bias = {}
        for place, name in enumerate(self.classes or ()):
            is_guessed, is_answered = (
                (answers == place, answers >= 0)
                if answers.ndim == 1
                else (answers[:, place] > 0, answers[:, place] >= 0)
            )
            if not is_answered.any():
                continue
            # Over all the rows, gaps would pass for too few guesses of every class.
            answered = self._within(is_answered, place)
            labels = self.labels[:, place]
            expected = self.expected[:, place]
            domains = self._within(is_guessed, place), self._within(~is_guessed, place)
            hits, missed = (_share(domain, labels, expected) for domain in domains)
            precision[name] = hits.interval(SHARE) if domains[0].n_answered else None
            is_seen = labels[self.survey.answered].any()
            recall[name] = (
                part_of(hits.times(is_guessed.mean()), missed.times(1 - is_guessed.mean())) if is_seen else None
            )
            said = 1.0 * is_guessed
            bias[name] = answered.mean(said - labels, said - expected, (said - 1, said)).interval((-1, 1))
        accuracy = whole.mean(*self._rightness(answers), SHARE).interval(SHARE)
        return {"accuracy": accuracy, "precision": precision, "recall": recall, "bias": bias}

    def _of_amounts(self, answers: Array) -> dict[str, Any]:
        domain = self._within(~np.isnan(answers))
        bias = domain.mean(answers - self.labels[:, 0], answers - self.expected[:, 0], None).interval()
        squares = domain.mean(*self._squares(answers), None).interval((0, np.inf))
        return {"bias": bias, "rmse": Estimate(*np.sqrt([squares.estimate, squares.low, squares.high]).tolist())}

    def _rightness(self, answers: Array) -> tuple[Array, Array]:
        """Say whether each row's guess is right, and how likely that was. No guess counts as a wrong one."""
        if answers.ndim == 2:
            # It is right if it is so about every label that it speaks of.
            is_spoken_of = (answers >= 0).any(axis=0)
            said = answers[:, is_spoken_of]
            pair = (chances[:, is_spoken_of] for chances in (self.labels, self.expected))
            is_right, chance = (
                np.prod((said >= 0) * np.where(said > 0, chances, 1 - chances), axis=1) for chances in pair
            )
            return is_right, chance
        rows = np.arange(len(answers))
        return self.labels[rows, answers] * (answers >= 0), self.expected[rows, answers] * (answers >= 0)

    def _squares(self, answers: Array) -> tuple[Array, Array]:
        return np.square(answers - self.labels[:, 0]), np.square(answers - self.expected[:, 0])

    def _merit(self, answers: Array) -> float:
        if self.classes is None:
            return -self._within(~np.isnan(answers)).mean(*self._squares(answers), None).estimate
        return self._within().mean(*self._rightness(answers), SHARE).estimate

    def _lead(self, first: Array, second: Array, tail: float) -> Mean:
        """Estimate by how much one guess is better than another, on the same rows."""
        if self.classes is None:
            values, expected = np.subtract(self._squares(second), self._squares(first))
            return self._within(~np.isnan(first + second)).mean(values, expected, None, tail)
        values, expected = np.subtract(self._rightness(first), self._rightness(second))
        differ = 1.0 * (first != second).reshape(len(first), -1).any(axis=1)
        return self._within().mean(values, expected, (-differ, differ), tail)


def _share(domain: Domain, labels: Array, expected: Array) -> Mean:
    """Estimate a share. With no label to go by, it could be anything."""
    if domain.n_answered:
        return domain.mean(labels, expected, SHARE)
    middle = float(expected[domain.rows].mean()) if len(domain.rows) else 0.0
    return Mean(middle, 0.0, 0.0, (middle, 1 - middle))
