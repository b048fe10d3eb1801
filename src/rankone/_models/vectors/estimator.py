"""Kernel least squares on blocks of features, for classes and for amounts."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from rankone._core import inputs
from rankone._core.graph_rows import GraphRows, Scores, as_decision
from rankone._core.index_order import order_checked
from rankone._core.labels import Labels, class_factors, distinct_labels, encode_labels
from rankone._core.matrix.threads import blocks, own_threads
from rankone._core.state import Fields, State
from rankone._core.types import Array, Stored
from rankone._distributed.arrays.lazily import Classifier, Regressor, lazily
from rankone._models.base.decisions import LogitClassifier, decision_of
from rankone._models.base.held_out import lone_rows
from rankone._models.base.scorer import group_codes
from rankone._models.base.voting import calibrate
from rankone._models.vectors.base import BlockModel
from rankone._models.vectors.graph import scores_graph
from rankone._models.vectors.kernel import SELF_LIKENESS, Rows
from rankone._models.vectors.solve import System

USUAL_NOISE = 0.04
USUAL_TRUST = 1.5
# With fewer held-out rows than this, the names' own temperature stands.
FEWEST_CALIBRATING = 10


@dataclass(frozen=True)
class Problem:
    """What the kernel is fitted to: (rows, outputs) `targets`, which have had their `offsets` taken off."""

    targets: Array
    offsets: Array
    weights: Array
    labels: Labels | None = None
    # Of amounts, the part of the offsets that all rows share.
    centre: float = 0.0


class VectorModel(BlockModel):
    """What the estimators of one class a row, and of amounts, share."""

    @abstractmethod
    def problem(self, rows: Rows, y: Array, weights: Array) -> Problem:
        """Turn labels into targets."""

    @abstractmethod
    def _finish(self, problem: Problem, system: System, groups: Array | None) -> None:
        """Learn what comes after `beta_`."""

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, *, groups: ArrayLike | None = None
    ) -> Self:
        """Fit, in closed form. Rows in one of the `groups` leave together to calibrate it."""
        with order_checked(X, y, sample_weight), own_threads():
            values, labels = inputs.training_data(self, X, y)
            self.solve(values, labels, inputs.row_weights(sample_weight, len(labels)), group_codes(groups, len(labels)))
        return self

    def solve(self, X: Stored, y: Array, weights: Array, groups: Array | None = None) -> None:
        """Fit to rows that are already checked, and of which there may be none."""
        self.n_features_in_ = X.shape[1]
        kernel = self.kernel_for(X.shape[1])
        rows = Rows.of(X, kernel.parts)
        problem = self.problem(rows, y, weights)
        fitted = np.flatnonzero(problem.weights)
        system = System.of(kernel(rows[fitted], rows[fitted]), self.noise / problem.weights[fitted])
        self.rows_ = X[fitted]
        self.weights_ = problem.weights[fitted]
        self.beta_ = system.inverse @ problem.targets[fitted]
        self._finish(problem, system, groups)


class VectorClassifier(LogitClassifier, Classifier, VectorModel):
    """Least squares on one-hot classes, around `trust` times what their `names` say, and what any guesses say.

    With guesses or names, the state of a `Names`, it knows all their classes, even with no label at all. Its logits are
    its scores times a `temperature_`, which is fitted to the held-out ones and changes no prediction.
    """

    usual_guess_trust = 0.7

    def __init__(
        self,
        parts: Sequence[Sequence[Any]] | None = None,
        *,
        shares: Sequence[float] | None = None,
        sharpness: float = 1.0,
        noise: float = USUAL_NOISE,
        names: State | None = None,
        trust: float = USUAL_TRUST,
        guessed: State | None = None,
        guess_trusts: Sequence[float] | None = None,
        class_weight: dict[Any, float] | str | None = None,
    ) -> None:
        self.parts = parts
        self.shares = shares
        self.sharpness = sharpness
        self.noise = noise
        self.names = names
        self.trust = trust
        self.guessed = guessed
        self.guess_trusts = guess_trusts
        self.class_weight = class_weight

    @property
    def known_classes(self) -> Array | None:
        """The classes that it knows of without a label."""
        source = self.named_prior or self.guessed_prior
        return source.classes if source else None

    def labels_of(self, y: Array, weights: Array) -> Labels:
        """Encode labels among the classes that are named or labelled."""
        named = self.known_classes
        if named is None:
            return encode_labels(y, weights, self.class_weight, checks_kind=False)
        classes = distinct_labels(np.concatenate([named, y]))[0] if len(y) else named
        codes = np.searchsorted(classes, y) if len(y) else np.empty(0, dtype=np.intp)
        factors = class_factors(
            self.class_weight if len(y) else None, classes, np.bincount(codes, weights, len(classes))
        )
        return Labels(classes, codes, weights * factors[codes], classes)

    def problem(self, rows: Rows, y: Array, weights: Array) -> Problem:
        labels = self.labels_of(y, weights)
        n_classes = len(labels.classes)
        one_hot = (labels.codes[:, None] == np.arange(n_classes)) - 1 / n_classes
        offsets = self.prior(rows, labels.classes)
        return Problem(one_hot - offsets, offsets, labels.weights, labels)

    def unscorable(self, labels: Labels, groups: Array | None) -> Array:
        """Say which rows nothing else can speak for: their class has no name, and no row outside their group."""
        if not len(labels.codes):
            return np.zeros(0, dtype=bool)
        is_named = np.isin(labels.classes, labels.classes[:0] if self.known_classes is None else self.known_classes)
        return lone_rows(labels.codes, labels.weights, groups) & ~is_named[labels.codes]

    def temperature_for(self, scores: Array, labels: Labels, groups: Array | None) -> float:
        """Fit the factor that makes logits of held-out (rows, classes) scores.

        It is at least 1: with a handful of labels, they can argue for no model at all.
        """
        rows = (labels.weights > 0) & ~self.unscorable(labels, groups)
        if self.named_prior and rows.sum() < FEWEST_CALIBRATING:
            return self.named_prior.temperature / USUAL_TRUST
        if self.guessed and rows.sum() < FEWEST_CALIBRATING:
            return float(np.log(len(labels.classes)) + 1)
        if not rows.any():
            return 1.0
        return max(1.0, calibrate(decision_of(scores[rows].T), labels.codes[rows], labels.weights[rows]))

    def _finish(self, problem: Problem, system: System, groups: Array | None) -> None:
        assert problem.labels is not None
        fitted = problem.weights > 0
        scores = problem.targets + problem.offsets
        scores[fitted] -= system.misses(self.beta_, None if groups is None else groups[fitted])
        self.classes_ = problem.labels.classes
        self.temperature_ = self.temperature_for(scores, problem.labels, groups)

    def _scores(self, rows: Rows, likeness: Array) -> Array:
        """Score some rows as (rows, classes), given their kernel against the training rows."""
        return likeness @ self.beta_ + self.prior(rows, self.classes_)

    def decision_for(self, rows: Stored) -> Array:
        return decision_of(self.temperature_ * self._by_blocks(rows, self._scores).T)

    def to_graph(self, rows: GraphRows) -> Scores:
        """Write the model into an ONNX graph.

        :meta private:
        """
        return Scores(as_decision(scores_graph(self, rows, self.classes_) * self.temperature_, len(self.classes_)))

    def _fitted_state(self) -> State:
        return super()._fitted_state() | {"classes": self.classes_, "temperature": self.temperature_}

    def _restore(self, fitted: Fields) -> None:
        super()._restore(fitted)
        self.classes_ = fitted.labels("classes")
        self.temperature_ = fitted.take("temperature", float)


class VectorRegressor(Regressor, VectorModel):
    """A Gaussian process around the mean amount, `centre_`. A new measurement has the error `noise_variance_`."""

    # A guess may be on any scale.
    usual_guess_trust = 0.0

    def __init__(
        self,
        parts: Sequence[Sequence[Any]] | None = None,
        *,
        shares: Sequence[float] | None = None,
        sharpness: float = 1.0,
        noise: float = USUAL_NOISE,
        guessed: State | None = None,
        guess_trusts: Sequence[float] | None = None,
    ) -> None:
        self.parts = parts
        self.shares = shares
        self.sharpness = sharpness
        self.noise = noise
        self.guessed = guessed
        self.guess_trusts = guess_trusts

    def problem(self, rows: Rows, y: Array, weights: Array) -> Problem:
        prior = self.prior(rows)
        amounts = inputs.amounts(y)[:, None] - prior
        centre = np.average(amounts, axis=0, weights=weights)
        return Problem(amounts - centre, prior + centre, weights, centre=float(centre[0]))

    def _finish(self, problem: Problem, system: System, groups: Array | None) -> None:
        self.centre_ = problem.centre
        fit = float(problem.targets[problem.weights > 0, 0] @ self.beta_[:, 0])
        self.noise_variance_ = self.noise * fit / max(len(self.beta_) - 1, 1)

    @lazily
    def predict(self, X: ArrayLike, return_std: bool = False) -> Any:
        """Give the fitted amounts, and if asked their standard errors."""
        check_is_fitted(self)
        rows = inputs.new_data(self, X)
        with own_threads():
            means = (
                self.centre_
                + self._by_blocks(rows, lambda part, likeness: likeness @ self.beta_ + self.prior(part))[:, 0]
            )
            return (means, np.sqrt(self.noise_variance_ * Process(self).variances(rows))) if return_std else means

    def to_graph(self, rows: GraphRows) -> Scores:
        """Write the model into an ONNX graph.

        :meta private:
        """
        return Scores(scores_graph(self, rows, None) + self.centre_)

    def _fitted_state(self) -> State:
        return super()._fitted_state() | {"centre": self.centre_, "noise_variance": self.noise_variance_}

    def _restore(self, fitted: Fields) -> None:
        super()._restore(fitted)
        self.centre_ = fitted.take("centre", float)
        self.noise_variance_ = fitted.take("noise_variance", float)


class Process:
    """What a fitted model is still unsure of, in units of its noise."""

    def __init__(self, model: VectorModel) -> None:
        self._kernel = model.kernel_for(model.n_features_in_)
        self._training = Rows.of(model.rows_, self._kernel.parts)
        self._noise = model.noise
        self._inverse = System.of(self._kernel(self._training, self._training), model.noise / model.weights_).inverse

    def variances(self, X: Stored) -> Array:
        return np.concatenate([self.covariances(X[block], 0)[1] for block in blocks(X.shape[0], 2000)])

    def covariances(self, X: Stored, n_columns: int) -> tuple[Array, Array]:
        """Give the covariances between the rows and the leading `n_columns` of them, and the rows' variances."""
        rows = Rows.of(X, self._kernel.parts)
        likeness = self._kernel(rows, self._training)
        solved = likeness @ self._inverse
        covariances = self._kernel(rows, rows[:n_columns]) - solved @ likeness[:n_columns].T
        return covariances / self._noise, (SELF_LIKENESS - np.vecdot(solved, likeness)).clip(0) / self._noise
