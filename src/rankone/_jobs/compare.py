"""Every family on one table: each is tuned by leave-one-out, and all are ranked on one measure."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rankone._core import progress
from rankone._core.messages import Flags, InputError, Message, Note, OptionError, list_of, naming
from rankone._core.notes import Notes
from rankone._core.outputs import Place, check_replaceable, checked_output, is_report
from rankone._core.result import HIDDEN, Reported
from rankone._core.types import Array, Record
from rankone._evaluation.statistics.measures import MEASURES, Measure
from rankone._evaluation.statistics.paired import paired_interval
from rankone._evaluation.study.dataset import Dataset
from rankone._evaluation.study.duration import MOST_SECONDS, duration_notes, expected_seconds
from rankone._evaluation.study.family_choice import suited, usable
from rankone._evaluation.study.goals import Goals
from rankone._evaluation.study.notes import AboutCandidate
from rankone._evaluation.study.run import Study, balanced_weights, run_study
from rankone._evaluation.table_pipeline import TablePipeline
from rankone._jobs.fit_result import FitResult
from rankone._jobs.tables.opening import opened
from rankone._jobs.tables.options import Options
from rankone._jobs.tables.preparing import labelled
from rankone._models import families
from rankone._models.base.family import LOG_LOSS, Candidate, Family
from rankone._models.base.solution import Certificate
from rankone._models.settings import Settings
from rankone._tables.read import path_of

# With a class rarer than this, the error rate can hardly tell a good model from guessing.
RARE_SHARE = 0.1
# Two models' held-out losses differ by luck in the training rows too, which their spread does not show.
PAIRED_INFLATION = 2.0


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


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Comparison(Reported):
    """The families, ranked. It shows as the command's screen.

    Attributes
    ----------
    models : a line for each, best first, with its `score`, its `interval` behind the best, and whether it is `tied`
    measure : "error_rate", or "auc" if one of two classes is rare, or "rmse"; unless another was asked for
    best, advised : the names of the winner, and of the simplest that ties with it
    fit, model : the advised one's FitResult, and its Pipeline
    baseline : the same figures for always guessing
    notes : list of Note

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from rankone import compare
    >>> wine = load_wine(as_frame=True).frame
    >>> ranking = compare(wine, "target", only=["lda", "naive-bayes"])
    >>> [(line.name, line.tied) for line in ranking.models]
    [('LDA', True), ('naive Bayes', True)]
    """

    target: str
    n_rows: int = field(metadata={"name": "rows"})
    columns: list[str]
    classes: list[Any] | None
    group: str | None
    groups: int | None
    measure: str
    best: str
    advised: str
    baseline: Record
    models: list[Standing]
    fit: FitResult = field(metadata=HIDDEN)
    model: TablePipeline = field(metadata=HIDDEN)


def compare(
    table: Any,
    target: str | None = None,
    *,
    balanced: bool = False,
    group: str | None = None,
    id: str | None = None,
    only: Sequence[str] | None = None,
    skip: Sequence[str] | None = None,
    report: Place | None = None,
    force: bool = False,
    **options: Any,
) -> Comparison:
    """Tune every family of models by leave-one-out, rank them, and say which of them tie.

    Parameters
    ----------
    table : a path, or a pandas or Polars frame
    target : the column to predict. An empty cell means no label.
    balanced : whether every class has the same weight
    group : a column. Rows that share a value in it are left out together.
    id : a column that names each row. It is not used to predict.
    only, skip : models to enter or to leave out, such as "svm"; or lines of the result, such as "L1 logistic"
    report : a path for the HTML report
    force : let that replace a file that is not an earlier report
    **options
        What `fit` takes, except for the options of one model.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from rankone import compare
    >>> wine = load_wine(as_frame=True).frame
    >>> ranking = compare(wine, "target", only=["lda", "qda"])
    >>> ranking.advised, ranking.model.predict(wine[:2])
    ('LDA', array([0, 0]))
    """
    given = Options.of(options, takes_model=False)
    path = path_of(table)
    notes = Notes()
    report = checked_output(report, path, given.reading.labels)
    check_replaceable(report, is_report, "a report", force=force)
    with naming(path):
        source = opened(table, target, given, id, notes)
        given = source.given
        id = source.id
        data = labelled(source, group, notes)
        if balanced and data.target.is_numeric:
            raise OptionError(
                "balanced", "{option} is for classes, but {target!r} holds amounts.", target=data.target.name
            )
        rules = _Rules.of(data, given.goals, balanced=balanced)
        candidates = _candidates(only, skip, data)
        with progress.stage("Tuning each family"):
            result = _ranked(*_enter_all(candidates, data, rules, notes), rules, notes)
    if report is not None:
        result.to_html(report, force=force)
    return result


@dataclass(frozen=True)
class _Rules:
    """The `measure` that ranks the families, the rows' `weights` in it, and the `options` that each family is given."""

    measure: Measure
    weights: Array
    options: dict[str, Any]
    goals: Goals

    @classmethod
    def of(cls, data: Dataset, goals: Goals, *, balanced: bool) -> "_Rules":
        is_rare = data.n_classes == 2 and (data.weights / balanced_weights(data)).min() / 2 < RARE_SHARE
        usual = "rmse" if not data.n_classes else "auc" if is_rare and not balanced else "error_rate"
        given = {"balanced": balanced, "group": data.group, "weight": data.weight, "measure": goals.measure}
        options = {name: value for name, value in given.items() if value}
        options |= {} if goals.positive is None else {"positive": goals.positive}
        weights = balanced_weights(data) if balanced else data.weights
        return cls(goals.measure_for(data) or MEASURES[usual], weights, options, goals)

    def for_family(self, family: Family) -> dict[str, Any]:
        """Log-loss serves for ranking a rare class. A margin does only if the classes weigh the same."""
        return self.options | ({"balanced": True} if self.measure.kind == "rank" and family.loss != LOG_LOSS else {})


@dataclass(frozen=True)
class _Entrant:
    """`losses` are on the common measure, and `optimism` is what the search gained by choosing on it.

    `tilt` is how much of the mean loss comes of each row's making its own class rarer as it leaves.
    """

    line: Standing
    study: Study
    losses: Array
    optimism: float
    tilt: float


def _candidates(
    only: Sequence[str] | None, skip: Sequence[str] | None, data: Dataset
) -> list[tuple[Family, Candidate]]:
    is_numeric = data.target.is_numeric
    default = suited(Settings(), data.features, len(data.row_numbers), data.n_classes, [])[0]
    every = [(family, candidate) for family in families() for candidate in family.candidates()]

    def named(option: str, given: Sequence[str]) -> list[tuple[Family, Candidate]]:
        names = [
            name.strip() for listed in ([given] if isinstance(given, str) else given) for name in listed.split(",")
        ]
        known = {name.casefold(): name for family, candidate in every for name in (candidate.name, family.name)}
        if strays := [name for name in names if name.casefold() not in known]:
            template = "{option} does not know {name!r}. Choose from {known}."
            raise OptionError(
                option, template, name=strays[0], known=list_of(sorted(known.values(), key=str.casefold), 99)
            )
        keys = set(map(str.casefold, names))
        return [
            (family, candidate)
            for family, candidate in every
            if keys & {family.name.casefold(), candidate.name.casefold()}
        ]

    usual = [(family, candidate) for family, candidate in every if not candidate.stands_in or family is default]
    wanted = named("only", only) if only else usual
    unwanted = named("skip", skip or ())
    if not (chosen := [pair for pair in wanted if pair not in unwanted and pair[0].is_numeric == is_numeric]):
        kind = "amounts" if is_numeric else "classes"
        raise OptionError("only" if only else "skip", "{option} leaves no model for {kind} to compare.", kind=kind)
    return chosen


def _enter_all(
    candidates: list[tuple[Family, Candidate]], data: Dataset, rules: _Rules, notes: Notes
) -> tuple[list[_Entrant], list[Standing]]:
    """Fit every candidate. Return those that could be fitted, simplest first, and the rest."""
    times = (_seconds(family, candidate.options, data) for family, candidate in candidates)
    notes.add(
        duration_notes(min(sum(times), MOST_SECONDS), Message("{skip=} or {only=} leaves out the slow families."))
    )
    entrants = []
    failures = []
    for family, (name, line_options, *_) in sorted(candidates, key=lambda pair: pair[1].complexity):
        options = {"model": family.name, **line_options, **rules.for_family(family)}
        line = Standing(name, family.name, options, Flags().options(options))
        try:
            with progress.part(1 / len(candidates)):
                entrants.append(_enter(family, line, data, rules))
        except (ValueError, MemoryError) as error:
            cause = Message("{cause}", cause=" ".join(str(error).split()) or "out of memory.")
            failures.append(replace(line, error=error if isinstance(error, Message) else cause))
    if not entrants:
        raise InputError("no family can be fitted. {cause}", cause=failures[0].error)
    return entrants, failures


def _check_size(family: Family, options: dict[str, Any], data: Dataset) -> None:
    sizes = np.unique(data.target.values, return_counts=True)[1] if data.n_classes else np.empty(0)
    family.limits.check_for_comparison(options, data.features.X.shape[1], sizes)
    if (hours := expected_seconds(family, options, data) / 3600) > 1:
        raise InputError("it would take very roughly {hours:.0f} h; compare stops at 1.", hours=hours)


def _usable(family: Family, options: Any, data: Dataset, notes: list[Note]) -> Dataset:
    return replace(data, features=usable(family, options, data.features, len(data.row_numbers), data.n_classes, notes))


def _seconds(family: Family, options: Any, data: Dataset) -> float:
    """Guess how long a candidate takes. One that will be refused takes 0."""
    with suppress(InputError):
        _check_size(family, options, data := _usable(family, options, data, []))
        return expected_seconds(family, options, data)
    return 0.0


def _enter(family: Family, line: Standing, data: Dataset, rules: _Rules) -> _Entrant:
    if "balanced" in line.options and "balanced" not in family.options:
        raise OptionError("balanced", "it does not take {option}.")
    data = _usable(family, line.options, data, said := Notes())
    _check_size(family, line.options, data)
    study = run_study(family, line.options, data, replace(rules.goals, measure=line.options.get("measure")))
    loo = study.loo
    search = study.search
    y = data.target.values
    weights = rules.weights
    # Tuning on one measure gains a family next to nothing on another.
    gained = study.optimism if study.tuned_for.name == rules.measure.name else 0.0
    log_loss = None
    if loo.proba is not None and loo.classes is not None:
        label_chances = loo.proba[np.arange(len(y)), np.searchsorted(loo.classes, y)]
        scored = np.isfinite(loo.loss)
        log_losses = loo.loss if family.loss == LOG_LOSS else -np.log(label_chances.clip(1e-300))
        log_loss = float(np.average(log_losses[scored], weights=weights[scored]))
    params = search.best_params_ if search else {}
    certificate = getattr(study.estimator, "certificate_", None)
    notes = list({str(note): note for note in [*said, *study.notes]}.values())
    line = replace(line, params=params, log_loss=log_loss, certificate=certificate, notes=notes)
    held = replace(study.ranked if rules.measure.kind == "rank" else study.held, weights=weights)
    if rules.measure.name == "log_loss" and family.loss != LOG_LOSS:
        raise OptionError("measure", "it is not scored by {option:log_loss}.")
    # A row that no other can predict is as bad for every family, and tells none apart.
    losses = np.nan_to_num(rules.measure.losses(held), posinf=0.0)
    tilt = abs(rules.measure.mean_loss(held) - rules.measure.mean_loss(held.untilted()))
    return _Entrant(line, study, losses, float(np.nan_to_num(gained)), tilt)


def _ranked(entrants: list[_Entrant], failures: list[Standing], rules: _Rules, notes: Notes) -> Comparison:
    data = entrants[0].study.data
    measure = rules.measure
    weights = rules.weights

    def expected(entrant: _Entrant) -> float:
        return float(np.average(entrant.losses, weights=weights)) + entrant.optimism

    ranked = sorted(entrants, key=lambda entrant: (round(expected(entrant), 12), entrant.line.log_loss or 0))
    best = ranked[0]
    on_scale = measure.shown

    # How far one more row could move a mean: a row of the rarest class, if the classes weigh the same.
    step = (
        balanced_weights(data) if measure.kind == "rank" or "balanced" in measure.name else weights
    ).max() / weights.sum()
    step *= {"share": 1.0, "rank": 1.0, "size": (2 + 80 / best.study.held.n_units) * expected(best)}[measure.kind]

    def behind(loss: float) -> float:
        return (on_scale(loss) - on_scale(expected(best))) * (-1 if measure.kind == "rank" else 1) + 0.0

    def against_best(losses: Array, optimism: float, tilt: float) -> Record:
        score = float(np.average(losses, weights=weights)) + optimism
        ends = paired_interval(losses - best.losses, weights, data.groups, len(ranked) - 1, step, PAIRED_INFLATION)
        # A correction for bias is no surer than its own size.
        ends += (optimism + best.optimism + tilt + best.tilt) * np.array([-1, 1])
        low, high = np.clip(expected(best) + optimism - best.optimism + ends, 0, None if measure.kind == "size" else 1)
        if losses is best.losses:
            low = high = score
        return {
            "score": on_scale(score),
            "behind": behind(score),
            "interval": [behind(low), behind(high)],
            "tied": bool(low <= expected(best)),
        }

    lines = [
        replace(
            entrant.line,
            rank=rank,
            loo_score=on_scale(expected(entrant) - entrant.optimism),
            **against_best(entrant.losses, entrant.optimism, entrant.tilt),
        )
        for rank, entrant in enumerate(ranked, 1)
    ]
    advised = next(
        entrant for entrant in entrants if any(line.tied and line.name == entrant.line.name for line in lines)
    )
    notes.add(AboutCandidate(advised.line.name, note) for note in advised.line.notes)
    fit = FitResult.of(advised.study, notes)
    guess = fit.loo.baseline.get("class")
    guessing = measure.losses(replace(best.study.held.guessed(), weights=weights))
    return Comparison(
        **{
            name: getattr(fit, name)
            for name in ("target", "n_rows", "columns", "classes", "model", "notes", "row_offset")
        },
        group=data.group,
        groups=None if data.groups is None else len(np.unique(data.groups)),
        measure="balanced_error_rate" if measure.name == "error_rate" and "balanced" in rules.options else measure.name,
        best=best.line.name,
        advised=advised.line.name,
        baseline={"class": guess} | against_best(guessing, 0.0, 0.0),
        models=lines + failures,
        fit=fit,
    )
