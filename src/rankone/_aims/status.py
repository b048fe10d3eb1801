"""How far a table's labelling has got, and what can be said of the whole table."""

from dataclasses import dataclass, field
from typing import Any

from rankone._aims.estimates import Estimates
from rankone._core.messages import Note
from rankone._core.result import HIDDEN, OPTIONAL, Reported
from rankone._evaluation.statistics.intervals import Estimate
from rankone._evaluation.study.learning import LearningCurve
from rankone._labelling.snapshot import Snapshot
from rankone._targets.base import Agreement


class ModelNeeded(Note):
    template = (
        "There is no model yet: it takes at least 3 labels, of which two differ and, if they are classes, two agree."
    )


class ModelUnscored(Note):
    template = "So far the model rests on the classes' names or the guesses. It takes more labels to score it."


@dataclass(frozen=True)
class Rates:
    """Of one class. Each is None if the sample has no row to judge it by."""

    precision: Estimate | None
    recall: Estimate | None


@dataclass(frozen=True)
class BestRun:
    """The best `setting` so far, whose `value` is the mean of its `runs`. The `row` is the first of those.

    The chances are that the likeliest one run that is left, or any of them, beats that value.
    """

    position: int = field(metadata=HIDDEN)
    row: int
    id: str | None
    value: float
    runs: int
    chance_next: float | None
    chance_any: float | None
    setting: dict[str, str]


@dataclass(frozen=True)
class FrontRun:
    """A `setting` that no other beats in every goal. Its `outcomes` are the means of its `runs`, from this `row` on."""

    position: int = field(metadata=HIDDEN)
    row: int
    id: str | None
    outcomes: dict[str, float]
    runs: int
    setting: dict[str, str]


@dataclass(frozen=True)
class GoalReport:
    """One goal's `wish`, and the `best` mean of a setting that keeps the limits.

    The model expects some further run to better that by `gain`, and hardly by over `most_gain`. `effects` has each
    factor's share in how it varies. `noise` is the standard deviation over so many `repeats`. The `results`, and the
    `best_so_far`, are in the order of entry. So is `counts`, which says whether each run is known to keep the limits.
    """

    wish: str
    best: float | None
    gain: float | None
    most_gain: float | None
    noise: float | None
    repeats: int
    effects: dict[str, float] | None
    results: list[float] = field(repr=False)
    best_so_far: list[float] | None = field(repr=False)
    counts: list[bool] = field(repr=False)
    unit: str = ""


@dataclass(frozen=True)
class LowerTarget:
    """A lower recall, and about how many more rows it would take to prove that one."""

    target: float
    to_read: int


@dataclass(frozen=True)
class Recall:
    """Of the rows of a class, so many are `found`. With 95% confidence that is at least the share `low` of them.

    It `can_stop` once that reaches the `target`, with no `second_readings` owed and no `disagreements`. The bound rests
    on the `picks` that were drawn at random and answered. If nothing more is found, about `to_read` more rows end the
    search; that is None while too many rows are `skipped`. The `curve` has the counts after each find.
    """

    label: Any = field(metadata={"name": "class"})
    target: float
    found: int
    low: float
    can_stop: bool
    most_left: int
    since_find: int
    is_checking: bool
    to_read: int | None
    lower: LowerTarget | None
    read: int
    picks: int
    unanswered_picks: int
    unread: int
    duplicates: int
    skipped: int
    second_readings: int
    disagreements: int
    curve: dict[str, list[int]] = field(repr=False)
    is_screening: bool = field(default=False, metadata=HIDDEN, repr=False)


@dataclass(frozen=True)
class Progress:
    """The part of a `Status` that takes no model."""

    labelled: int
    unlabelled: int
    skipped: int
    waiting: int
    missing: int
    disagreements: int
    second_readings: int
    sample_left: int
    recall: Recall | None = None

    @classmethod
    def of(cls, snapshot: Snapshot) -> "Progress":
        return cls(
            labelled=snapshot.counts.n_labelled,
            unlabelled=snapshot.counts.n_open,
            skipped=len(snapshot.counts.skipped),
            waiting=snapshot.n_waiting,
            missing=len(snapshot.missing) + len(snapshot.homeless),
            disagreements=len(snapshot.disputed),
            second_readings=int(snapshot.is_owed_second.sum()),
            sample_left=len(snapshot.sample_waiting),
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Status(Reported):
    """What can be said of a table so far. What cannot is None, and a note says what would settle it.

    Attributes
    ----------
    aim : "find", "maximize", "minimize", "goals", "count", or None for a good model
    labelled, unlabelled, skipped : counts of rows
    waiting : the answers that are safe in the journal, and have yet to reach the file. They count as labels.
    missing, disagreements : the answers that the table has lost, and the rows on which people differ. See `conflicts`.
    second_readings : the rows that a second person has yet to label
    sampled, sample_left, drawn_from : the random sample's labelled and open rows, and the rows that it speaks for
    sample_unknown : its rows that have no label. Intervals for classes allow for whatever those may be.
    model, model_options : what the model that is measured is called, and the keywords with which `fit` makes it
    error : the model's error rate or RMS error on the rows spoken for, as an `estimate` with its `low` and `high`
    micro_f1 : with several labels a row, the model's F1 over all of them. `error` then counts a row with any one wrong.
    classes : each class's `precision` and `recall`, likewise
    prevalence, mean : each class's share of those rows, or the amount's mean, likewise
    labels_to_halve : how many more random labels would halve the intervals of the "error" and of the "totals"
    learning_curve : the `error` with fewer `labels`
    recall, methods : for `find`, how many are `found`, the bound `low`, whether you `can_stop`; and that in words
    estimates : with `count`, `guess` or `by`, all that `estimate` gives
    agreement : of the rows that were labelled twice, how many, the `share` that agree, and Cohen's `kappa`
    best : for an experiment with one goal, the best setting by the mean of its runs, and the chance of a better run
    pareto : with several goals, the settings that keep the limits, and that no other beats in every goal
    goals, failed : for an experiment, each goal's best, noise, effects and the gain that is left; the failed runs

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from rankone import Campaign
    >>> wine = load_wine(as_frame=True).frame
    >>> campaign = Campaign(wine.drop(columns="target"), "grape", kind="classes", random_state=0)
    >>> rows = campaign.ask_random(40)
    >>> campaign.tell(rows, wine["target"][rows])
    >>> status = campaign.status()
    >>> status.sampled, bool(status.error.low <= status.error.estimate <= status.error.high)
    (40, True)
    """

    target: str
    aim: str | None
    labelled: int
    unlabelled: int
    skipped: int
    waiting: int
    missing: int
    disagreements: int
    second_readings: int
    sampled: int
    sample_left: int
    sample_unknown: int = 0
    drawn_from: int | None = None
    covers_table: bool = True
    measure: str
    model: str | None = None
    model_options: dict[str, Any] | None = None
    is_multilabel: bool = field(default=False, metadata=HIDDEN)
    error: Estimate | None = None
    micro_f1: Estimate | None = field(default=None, metadata=OPTIONAL)
    classes: dict[Any, Rates] | None = None
    prevalence: dict[Any, Estimate] | None = None
    mean: Estimate | None = None
    labels_to_halve: dict[str, int | None] | None = None
    learning_curve: LearningCurve | None = None
    recall: Recall | None
    methods: str | None = None
    best: BestRun | None = None
    pareto: list[FrontRun] | None = field(default=None, metadata=OPTIONAL)
    goals: dict[str, GoalReport] | None = field(default=None, metadata=OPTIONAL)
    failed: int | None = field(default=None, metadata=OPTIONAL)
    estimates: Estimates | None = None
    agreement: Agreement | None
    in_space: bool = field(default=False, metadata=HIDDEN)
    source: str = field(metadata=HIDDEN)
    unit: str = field(default="", metadata=HIDDEN)
