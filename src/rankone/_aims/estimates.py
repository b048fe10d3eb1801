"""What `estimate` finds."""

from dataclasses import dataclass, field
from typing import Any

from rankone._core.result import HIDDEN, Reported
from rankone._evaluation.statistics.intervals import Estimate
from rankone._evaluation.study.terms import Term
from rankone._targets.base import Agreement

# The one key that stands in for the classes, when the labels are amounts.
MEAN = "mean"


@dataclass(frozen=True)
class Difference:
    """The share of a class, or the mean, in the `first` group less that in the `second`."""

    first: str
    second: str
    label: Any = field(metadata={"name": "class"})
    estimate: float
    low: float
    high: float


@dataclass(frozen=True)
class GroupSize:
    """A group's `rows`, and how many of them are `sampled` and have a label. With too few, it `is_thin`."""

    rows: int
    sampled: int
    is_thin: bool


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Estimates(Reported):
    """What a random sample of labels says of a whole table. An interval has an `estimate`, a `low` and a `high`.

    Each holds 95 times in 100, on its own. What cannot be said is NaN or None, and a note says why.

    Attributes
    ----------
    scope : "table" if the figures are of these very rows, or "population" if of whatever the rows were drawn from.
        The `terms` are always of the population.
    rows, sampled, unknown : the rows that are spoken for; and those of their sample that have a label, and have none
    overall, counts : each class's share and its number of rows, as intervals. For amounts, the one key is "mean", and
        its count is the total.
    positive : of two classes, the one that the screen's tables and the odds are for
    agreement : of any rows that two people labelled, as in `Status`
    groups, group_counts, group_sizes : the same for each level of the column `by`, and its rows and labels
    differences : between the groups, each with its `first` and `second` group, its `label`, and an interval
    guesses : for each guess, its `kind`, the share of rows that it has `answered`, its `accuracy`, and by class its
        `precision`, `recall` and `bias`. For amounts, its `bias` and `rmse`. A bias is among the answered rows.
    best_guess, tied_guesses : of several, the best, and those that the sample cannot tell from it
    outcome, terms : the column that a regression explains, and its terms, as in `fit`
    effective_labels : about how many labels a plain random sample would need for the overall intervals
    widest, width, labels_needed : the longest interval of a share or mean, the length that is wanted, and about how
        many more labels reach that. The last is None if no number would.
    methods : all that in words, for a paper

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from rankone import estimate
    >>> wine = load_wine(as_frame=True).frame
    >>> wine["target"] = wine["target"].sample(60, random_state=0)
    >>> share = estimate(wine, "target", all_random=True).overall[0]
    >>> bool(share.low < 59 / 178 < share.high)
    True
    """

    target: str
    measure: str
    scope: str
    rows: int
    covers_table: bool
    sampled: int
    unknown: int
    is_weighted: bool
    overall: dict[Any, Estimate]
    counts: dict[Any, Estimate]
    positive: Any
    agreement: Agreement | None
    by: str | None
    groups: dict[str, dict[Any, Estimate]]
    group_counts: dict[str, dict[Any, Estimate]]
    group_sizes: dict[str, GroupSize]
    differences: list[Difference]
    guesses: dict[str, dict[str, Any]]
    best_guess: str | None
    tied_guesses: list[str]
    outcome: str | None
    terms: list[Term]
    effective_labels: float | None
    widest: float
    width: float | None
    labels_needed: int | None
    methods: str
    source: str = field(metadata=HIDDEN)
    unit: str = field(metadata=HIDDEN)
    is_multilabel: bool = field(metadata=HIDDEN)
