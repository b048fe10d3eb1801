"""Choose the candidates of a comparison, and fit and score each by the same rules."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rankone._core import progress
from rankone._core.messages import Flags, InputError, Message, Note, OptionError, list_of
from rankone._core.notes import Notes
from rankone._core.types import Array
from rankone._evaluation.statistics.measures import MEASURES, Measure
from rankone._evaluation.study.dataset import Dataset, balanced_weights
from rankone._evaluation.study.duration import MOST_SECONDS, duration_notes, expected_seconds
from rankone._evaluation.study.family_choice import Size, choose_family, usable_features, vector_family
from rankone._evaluation.study.goals import Goals
from rankone._evaluation.study.run import Study, run_study
from rankone._models import families
from rankone._models.base.family import LOG_LOSS, Candidate, Family
from rankone._models.base.limits import Options
from rankone._models.base.solution import Certificate
from rankone._models.settings import Settings

# With a class rarer than this, the error rate can hardly tell a good model from guessing.
RARE_SHARE = 0.1


@dataclass(frozen=True)
class Standing:
    """One line of a comparison, with a score or an `error`. `fit` takes its `options`, the command its `flags`."""

    name: str
    model: str
    options: dict[str, Any]
    flags: str
    rank: int | None = None
    params: dict[str, Any] | None = None
    score: float | None = None
    behind: float | None = None
    interval: list[float] | None = None
    tied: bool = False
    loo_score: float | None = None
    log_loss: float | None = None
    certificate: Certificate | None = None
    error: Message | None = None
    notes: list[Note] = field(default_factory=list)


@dataclass(frozen=True)
class Rules:
    """The `measure` that ranks the families, the rows' `weights` in it, and the `options` that each family is given."""

    measure: Measure
    weights: Array
    options: dict[str, Any]
    goals: Goals

    @classmethod
    def of(cls, data: Dataset, goals: Goals, *, balanced: bool) -> "Rules":
        usual = data.target.error_measure
        if data.n_classes == 2 and not balanced:
            rarer_share = (data.weights / balanced_weights(data)).min() / 2
            usual = "auc" if rarer_share < RARE_SHARE else usual
        given = {"balanced": balanced, "group": data.group, "weight": data.weight, "measure": goals.measure}
        options = {name: value for name, value in given.items() if value}
        if goals.positive is not None:
            options["positive"] = goals.positive
        weights = balanced_weights(data) if balanced else data.weights
        return cls(goals.measure_for(data) or MEASURES[usual], weights, options, goals)

    def options_for(self, family: Family) -> dict[str, Any]:
        """Give a family its options. An SVM ranks a rare class well only if the classes weigh the same."""
        needs_balance = self.measure.kind == "rank" and family.loss != LOG_LOSS
        return self.options | ({"balanced": True} if needs_balance else {})


@dataclass(frozen=True)
class Entrant:
    """A candidate that was fitted. Its `losses` are on the common measure.

    Two biases are known in their mean. `optimism` is what the search gained by choosing on that measure, and
    `share_bias` is how much comes of each row's making its own class rarer as it leaves.
    """

    line: Standing
    study: Study
    losses: Array
    optimism: float
    share_bias: float


Contender = tuple[Family, Candidate]


def choose_candidates(only: Sequence[str] | None, skip: Sequence[str] | None, data: Dataset) -> list[Contender]:
    """List the usual candidates for a table, or `only` some, without those to `skip`."""
    predicts = data.target.predicted_as
    every = [(family, candidate) for family in families() for candidate in family.candidates()]
    if only:
        wanted = _named(every, "only", only)
    else:
        default, _ = choose_family(Settings(), predicts, data.features, Size.of(data), [])
        wanted = [
            (family, candidate) for family, candidate in every if not candidate.stands_in or family.name == default.name
        ]
    unwanted = _named(every, "skip", skip or ())
    chosen = [entry for entry in wanted if entry not in unwanted and entry[0].predicts == predicts]
    if not chosen:
        raise OptionError("only" if only else "skip", "{option} leaves no model for {kind} to compare.", kind=predicts)
    return chosen


def _named(every: list[Contender], option: str, given: Sequence[str]) -> list[Contender]:
    """Find the candidates that an option names, by their own names or their families'. Commas may join names."""
    lists = [given] if isinstance(given, str) else given
    names = [name.strip() for listed in lists for name in listed.split(",")]
    known = {name.casefold(): name for family, candidate in every for name in (candidate.name, family.name)}
    for name in names:
        if name.casefold() not in known:
            choices = list_of(sorted(known.values(), key=str.casefold), 99)
            raise OptionError(option, "{option} does not know {name!r}. Choose from {known}.", name=name, known=choices)
    keys = set(map(str.casefold, names))
    return [
        (family, candidate) for family, candidate in every if keys & {family.name.casefold(), candidate.name.casefold()}
    ]


def enter_all(
    candidates: list[Contender], data: Dataset, rules: Rules, notes: Notes
) -> tuple[list[Entrant], list[Standing]]:
    """Fit every candidate. Return those that could be fitted, simplest first, and the rest."""
    seconds = sum(_seconds(family, candidate.options, data) for family, candidate in candidates)
    remedy = Message("{skip=} or {only=} leaves out the slow families.")
    notes.add(duration_notes(min(seconds, MOST_SECONDS), remedy))
    entrants = []
    failures = []
    for family, candidate in sorted(candidates, key=lambda entry: entry[1].complexity):
        options = {"model": family.name, **candidate.options, **rules.options_for(family)}
        line = Standing(candidate.name, family.name, options, Flags().options(options))
        try:
            with progress.part(1 / len(candidates)):
                entrants.append(_enter(family, line, data, rules))
        except (ValueError, MemoryError) as error:
            cause = Message("{cause}", cause=" ".join(str(error).split()) or "out of memory.")
            failures.append(replace(line, error=error if isinstance(error, Message) else cause))
    if not entrants:
        raise InputError("no family can be fitted. {cause}", cause=failures[0].error)
    return entrants, failures


def _admitted(family: Family, options: Options, data: Dataset, notes: list[Note]) -> Dataset:
    """Give the columns that a candidate can use. Refuse one that would be too slow, or be scored unfairly."""
    data = replace(data, features=usable_features(family, options, data.features, Size.of(data), notes))
    family.limits.check(options, data.features.X.shape[1], data.class_sizes)
    family.limits.check_for_comparison(options, data.features.X.shape[1])
    hours = expected_seconds(family, options, data) / 3600
    if hours > 1:
        raise InputError("it would take very roughly {hours:.0f} h; compare stops at 1.", hours=hours)
    return data


def _seconds(family: Family, options: Options, data: Dataset) -> float:
    """Guess how long a candidate takes. One that will be refused takes 0."""
    with suppress(InputError):
        return expected_seconds(family, options, _admitted(family, options, data, []))
    return 0.0


def _enter(family: Family, line: Standing, data: Dataset, rules: Rules) -> Entrant:
    measure = rules.measure
    if "balanced" in line.options and "balanced" not in family.options:
        raise OptionError("balanced", "it does not take {option}.")
    if measure.name == "log_loss" and family.loss != LOG_LOSS:
        raise OptionError("measure", "it is not scored by {option:log_loss}.")
    notes: list[Note] = []
    data = _admitted(family, line.options, data, notes)
    if family.name == "vectors":
        family = vector_family(family.predicts, data.features, {})
    study = run_study(family, line.options, data, rules.goals)
    line = replace(
        line,
        params=study.search.best_params_ if study.search else {},
        log_loss=_log_loss(study, rules.weights),
        certificate=getattr(study.estimator, "certificate_", None),
        notes=list({str(note): note for note in [*notes, *study.notes]}.values()),
    )
    held = replace(study.ranked if measure.kind == "rank" else study.held, weights=rules.weights)
    # A row that no other can predict is as bad for every family, and tells none apart.
    losses = np.nan_to_num(measure.losses(held), posinf=0.0)
    # Tuning on one measure gains a family next to nothing on another.
    optimism = study.optimism if study.tuned_for.name == measure.name else 0.0
    share_bias = abs(measure.mean_loss(held) - measure.mean_loss(held.with_steady_shares()))
    return Entrant(line, study, losses, float(np.nan_to_num(optimism)), share_bias)


def _log_loss(study: Study, weights: Array) -> float | None:
    """Give the mean held-out log-loss, if the model has probabilities."""
    loo = study.loo
    if loo.proba is None:
        return None
    label_chances = loo.proba[np.arange(len(weights)), study.held.y]
    losses = loo.loss if study.family.loss == LOG_LOSS else -np.log(label_chances.clip(1e-300))
    is_scored = np.isfinite(loo.loss)
    return float(np.average(losses[is_scored], weights=weights[is_scored]))
