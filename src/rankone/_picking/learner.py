"""Ask which rows to label, and tell their labels."""

import numbers
import warnings
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone, is_classifier
from sklearn.model_selection import LeaveOneGroupOut
from sklearn.utils import check_random_state

from rankone._core import inputs
from rankone._core.fit_warnings import CovarianceWarning, UnscoredRowsWarning
from rankone._core.matrix.threads import own_threads
from rankone._core.messages import MOSTLY_DISTINCT, OptionError, list_of
from rankone._core.row_losses import softmax
from rankone._core.types import Array
from rankone._distributed.pool import PartitionedPool
from rankone._evaluation.leave_one_out import leave_one_out
from rankone._evaluation.pipelines import flatten, preprocess
from rankone._evaluation.statistics.measures import HeldRows
from rankone._evaluation.statistics.pool_error import PoolError, draw_numbers, pool_error
from rankone._evaluation.statistics.ties import closeness_of
from rankone._models import family_of
from rankone._models.base.family import ERROR_RATE
from rankone._models.gaussian.inputs import TooFewRowsError
from rankone._picking.memory_pool import MemoryPool
from rankone._picking.strategies import STRATEGIES
from rankone._picking.strategies.context import QueryContext, Request
from rankone._picking.strategies.standard import Strategy
from rankone._picking.without_family import picking_without_family


class ActiveLearner:
    """Choose the rows of a pool that are most worth labelling.

    A row's number is its position in `pool`, for good. Rows that were asked for are pending until
    they are told, and later picks allow for them.

    Leave-one-out on actively chosen rows does not estimate the pool's error, because they are the
    hard ones. For that, label some rows from `ask_random` and call `pool_error`.

    Parameters
    ----------
    estimator : a rankone estimator, any scikit-learn classifier, or a Pipeline that ends in one
        It is not changed. Preprocessing and any basis are fitted once, to the whole pool. An automatic
        model is tuned again whenever the labels have grown by 15%, and is updated by rank one in between.
        Another library's classifier gives no variances, so it takes "margin", "random" or your own strategy.
    pool : array, data frame, sparse matrix or Dask collection of shape (n_rows, n_features)
    strategy : "auto", "variance", "variance_reduction", "margin", "random", "maximize", "minimize", or a `Strategy`
    costs : array of shape (n_rows,), optional
        Rows are then ranked by what they gain for each unit of cost.
    repeats : bool, default=False
        Allow a row to be asked for again. Each label told for it is then one more measurement.
    random_state : int, RandomState or None

    Attributes
    ----------
    estimator_ : fitted to the labels so far, or None until they are enough to fit one
    labelled_, labels_ : ndarray
        The rows told so far, and their labels.
    pending_, random_rows_ : ndarray
    scores_ : ndarray
        What each row of the last `ask` was expected to gain, by the strategy's own measure.
    variance_left_ : ndarray
        The pool's mean variance after each of those rows: in units of the noise variance for
        regression, and of log-odds for classes. It is infinite until the rows determine the model.

    Examples
    --------
    >>> from rankone import ActiveLearner, LogisticRegression, datasets
    >>> X, y = datasets.make_gaussians(100, random_state=0)
    >>> learner = ActiveLearner(LogisticRegression(), X, random_state=0)
    >>> rows = learner.ask(10)
    >>> learner.tell(rows, y[rows])
    >>> len(learner.labelled_), learner.estimator_.certificate_.status
    (10, 'optimal')
    """

    def __init__(
        self,
        estimator: Any,
        pool: ArrayLike,
        *,
        strategy: str | Strategy = "auto",
        costs: ArrayLike | None = None,
        repeats: bool = False,
        random_state: Any = None,
    ) -> None:
        self.strategy = strategy
        self.repeats = repeats
        if not isinstance(strategy, Strategy):
            inputs.require_choice("strategy", strategy, list(STRATEGIES))
        self._strategy = strategy if isinstance(strategy, Strategy) else STRATEGIES[strategy]()
        name = strategy if isinstance(strategy, str) else type(strategy).__name__
        inputs.require_flags(self, "repeats")
        self._template = clone(estimator)
        steps, self._final, _ = flatten(self._template)
        self._classifies = is_classifier(self._final)
        family = family_of(self._final)
        self._picking = family.picking() if family else picking_without_family(self._final)
        if self._strategy.needs_classifier and not self._classifies:
            raise OptionError("strategy", "{option:{name}} needs a classifier. Use {option:auto}.", name=name)
        if self._strategy.needs_amounts and self._classifies:
            raise OptionError("strategy", "{option:{name}} needs a regression.", name=name)
        with own_threads():
            given = preprocess(steps, pool, None)
            if inputs.is_dask(given) and not self._strategy.row_wise:
                raise OptionError("strategy", "{option:{name}} is not row_wise, so it cannot run on Dask.", name=name)
            self._pool = (PartitionedPool if inputs.is_dask(given) else MemoryPool)(
                self._picking, self._final, given, costs
            )
        if self._strategy.needs_variances and not self._pool.has_variances:
            raise TypeError(
                f"strategy={name!r} needs the variances of one of rankone's estimators, which "
                f"{type(self._final).__name__} does not give. Use strategy='margin'."
            )
        self._n_rows = self._pool.n_rows
        self.reset(random_state)

    def reset(self, random_state: Any = None) -> None:
        """Forget every answer and every pick. What was learned from the pool stays."""
        self._random = check_random_state(random_state)
        self._told: list[tuple[int, Any]] = []
        self._pending: list[int] = []
        self._skipped: set[int] = set()
        self._sampled: set[int] = set()
        self._fitted: Any = None
        self.scores_ = np.empty(0)
        self.variance_left_ = np.empty(0)

    @property
    def labelled_(self) -> Array:
        return np.array([row for row, _ in self._told], dtype=np.intp)

    @property
    def labels_(self) -> Array:
        return np.array([label for _, label in self._told])

    @property
    def pending_(self) -> Array:
        return np.array(self._pending, dtype=np.intp)

    @property
    def random_rows_(self) -> Array:
        return _numbers(self._sampled)

    @property
    def estimator_(self) -> Any:
        labels = self.labels_
        if self._fitted is None and len(np.unique(labels)) >= (2 if self._classifies else 1):
            rows = self._pool.given(self.labelled_)
            # Few labels are the norm here, and `shrinkage_` still tells.
            with warnings.catch_warnings(action="ignore", category=CovarianceWarning), suppress(TooFewRowsError):
                warnings.filterwarnings("ignore", MOSTLY_DISTINCT)
                final = self._picking.refit(self._final, self.labelled_, rows, labels)
                self._fitted = _with_final(self._template, final)
        return self._fitted

    def chances_of(self, label: Any) -> Array | None:
        """Give each row's chance of having this label, once there is a model."""
        fitted = flatten(self.estimator_)[1]
        if fitted is None:
            return None
        with own_threads():
            logits = self._picking.logits(fitted, self._pool.given(slice(None)))
        return softmax(logits)[fitted.classes_.tolist().index(label)]

    def ask(self, n: int = 1) -> Array:
        """Give the `n` rows to label next, best first; fewer if the pool runs out."""
        inputs.require_count("n", n, minimum=0)
        request = self._request(n)
        with own_threads():
            batch = self._pool.pick(self._strategy, request, self._random)
        self._pending += batch.rows.tolist()
        self.scores_ = batch.scores
        self.variance_left_ = batch.variance_left
        return batch.rows

    def context(self) -> QueryContext:
        """Give what a strategy would see now, in a pool that is in memory."""
        assert isinstance(self._pool, MemoryPool)
        return self._pool.context(self._request(1), self._random)

    def _request(self, n: int) -> Request:
        needs_model = self._classifies or self._strategy.needs_model
        fitted = self.estimator_ if needs_model or (self._picking.has_process and self._strategy.uses_process) else None
        known = self.labelled_, self.pending_, _numbers(self._skipped), int(self._random.randint(2**31))
        return Request(
            self._picking,
            n,
            self._classifies,
            self.repeats,
            flatten(fitted)[1],
            *known,
            self.labels_,
            self._pool.n_unknowns,
        )

    def ask_random(self, n: int = 1) -> Array:
        """Give `n` rows to label for a random sample of the whole pool, which `pool_error` uses."""
        inputs.require_count("n", n, minimum=0)
        touched = np.r_[self.labelled_, self.pending_]
        drawn = draw_numbers(self._pool.n_rows, _numbers(self._sampled | self._skipped), touched, n, self._random)
        self._sampled.update(drawn.tolist())
        rows = drawn[~np.isin(drawn, touched)]
        self._pending += rows.tolist()
        return rows

    def tell(self, rows: ArrayLike, labels: ArrayLike) -> None:
        """Record labels, for any rows. Without `repeats`, telling a row again corrects its label."""
        told = list(zip(*self._checked_answers(rows, labels), strict=True))
        self._told = self._told + told if self.repeats else list(dict(self._told + told).items())
        for row, _ in told:
            if row in self._pending:
                self._pending.remove(row)
            self._skipped.discard(row)
        self._fitted = None

    def mark_pending(self, rows: ArrayLike) -> None:
        """Allow for rows whose labels are on their way, though this learner did not ask for them."""
        self._pending += checked_rows(rows, self._n_rows)

    def skip(self, rows: ArrayLike) -> None:
        """Never ask for these rows again, as when they cannot be labelled."""
        self._skipped.update(checked_rows(rows, self._n_rows))
        self._pending = [row for row in self._pending if row not in self._skipped]

    def forget(self, rows: ArrayLike) -> None:
        """Put rows back in the pool, whether they were pending, skipped or labelled."""
        forgotten = set(checked_rows(rows, self._n_rows))
        self._skipped -= forgotten
        self._pending = [row for row in self._pending if row not in forgotten]
        self._told = [(row, label) for row, label in self._told if row not in forgotten]
        self._fitted = None

    def pool_error(self) -> PoolError:
        """Estimate the model's error over the whole pool, by leave-one-out on the rows from `ask_random`.

        Rows that were skipped before the draw are not part of that pool.
        """
        rows = self.labelled_
        is_sampled = np.isin(rows, self.random_rows_)
        if not is_sampled.any():
            raise ValueError(
                "Leave-one-out on actively chosen rows does not estimate the pool's error. "
                "Label some rows from ask_random first."
            )
        unlabelled = self._sampled - set(rows.tolist())
        if waiting := sorted(unlabelled - self._skipped):
            raise ValueError(
                f"The random sample is biased until all of it is labelled or skipped; "
                f"rows {list_of(waiting, 10)} are not."
            )
        X = self._pool.given(rows)
        y = self.labels_
        family = family_of(self._final)
        if family is None:
            held = _refitted(self._final, X, y, rows, is_sampled)
            return pool_error(held, np.ones(len(held.y), bool), np.unique(y), len(unlabelled))
        with warnings.catch_warnings(action="ignore", category=UnscoredRowsWarning):
            loo = leave_one_out(self._final, X, y, groups=rows if self.repeats else None)
        closeness = closeness_of(flatten(self.estimator_)[1], X, y, loo, counts_errors=family.loss == ERROR_RATE)
        held = replace(HeldRows.of(loo, y, np.ones(len(y)), None), closeness=closeness)
        return pool_error(held, is_sampled, loo.classes, len(unlabelled))

    def _checked_answers(self, rows: ArrayLike, labels: ArrayLike) -> tuple[list[int], list[Any]]:
        positions = checked_rows(rows, self._n_rows)
        given = np.atleast_1d(np.asarray(labels, dtype=object))
        if given.shape not in ((len(positions),), (len(positions), 1)):
            raise ValueError(f"tell needs one label for each of {len(positions)} rows; got the shape {given.shape}.")
        answers = [label.item() if isinstance(label, np.generic) else label for label in given.ravel()]
        first = self._told[0][1] if self._told else next(iter(answers), None)
        for row, label in zip(positions, answers, strict=True):
            if wanted := self._unmet_need(label, first):
                raise ValueError(f"The label for row {row} must be {wanted}; got {label!r}. Nothing was recorded.")
        return positions, answers

    def _unmet_need(self, label: Any, first: Any) -> str | None:
        """Say what a label should have been, if it does not go with the `first` one."""
        is_number = isinstance(label, numbers.Real) and np.isfinite(float(label))
        if not self._classifies:
            return None if is_number else "a finite number"
        if isinstance(first, str):
            return None if isinstance(label, str) else "text, as the others are"
        return None if is_number and not label % 1 else "a whole number"


def _refitted(classifier: Any, X: Any, y: Array, rows: Array, is_sampled: Array) -> HeldRows:
    """Predict each sampled row by a refit without it, for a classifier that has no exact leave-one-out."""
    take = getattr(X, "iloc", X)
    truth = []
    predicted = []
    for others, left_out in LeaveOneGroupOut().split(X, y, rows):
        if is_sampled[left_out[0]]:
            truth += list(y[left_out])
            predicted += list(clone(classifier).fit(take[others], y[others]).predict(take[left_out]))
    codes, guesses = np.searchsorted(np.unique(y), [truth, predicted])
    return HeldRows(codes, guesses, np.ones(len(codes)), None)


def checked_rows(rows: ArrayLike, n_rows: int) -> list[int]:
    positions = np.atleast_1d(rows)
    if positions.size and (positions.ndim != 1 or positions.dtype.kind not in "iu"):
        raise ValueError(f"rows must be whole numbers, the rows' positions in the pool; got {positions.dtype}.")
    if len(outside := positions[(positions < 0) | (positions >= n_rows)]):
        raise ValueError(f"Row {outside[0]} is not in the pool, whose rows are 0 to {n_rows - 1}.")
    return list(positions.tolist())


def _with_final(template: Any, final: Any) -> Any:
    """Give the template's fitted preprocessing, ending in another estimator."""
    if not hasattr(template, "steps"):
        return final
    *steps, (name, last) = template.steps
    return type(template)([*steps, (name, _with_final(last, final))])


def _numbers(rows: set[int]) -> Array:
    return np.array(sorted(rows), dtype=np.intp)
