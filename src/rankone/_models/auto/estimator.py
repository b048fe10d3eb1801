"""The automatic classifier and regressor, as scikit-learn estimators."""

from abc import abstractmethod
from dataclasses import asdict
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils.validation import check_is_fitted

from rankone._core import inputs
from rankone._core.graph_rows import GraphRows, Scores
from rankone._core.index_order import order_checked
from rankone._core.labels import class_factors, encode_labels
from rankone._core.matrix.threads import own_threads
from rankone._core.state import Fields, State, Stateful
from rankone._core.types import Array, Stored
from rankone._distributed.arrays.lazily import Classifier, Regressor, lazily
from rankone._models.auto.blend import Blend
from rankone._models.auto.effects import effects_of
from rankone._models.auto.graph import members_graph
from rankone._models.auto.members import Members
from rankone._models.auto.rows import Rows, dense_rows, weighted_rows
from rankone._models.auto.solve import GaussianProcess
from rankone._models.base.decisions import LogitClassifier, decision_of
from rankone._models.base.effects import Effect
from rankone._models.base.scorer import Accuracy, group_codes
from rankone._models.base.solution import Certificate, certificate_from, summed
from rankone._models.l2_svm.estimator import L2SVC, L2SVR, L2Model
from rankone._models.l2_svm.scorer import L2Scorer
from rankone.kernels._factor import KernelFactor


class AutoModel(Stateful, BaseEstimator):  # type: ignore[misc]
    """What the two automatic estimators share."""

    members_: Members
    # Sparse rows, such as text, get this in place of the members.
    _sparse_model: Any = None

    @abstractmethod
    def _for_sparse_rows(self) -> L2Model: ...

    @abstractmethod
    def training_rows(self, X: Array, y: Array, weights: Array, groups: Array | None) -> Rows:
        """Give the rows as the members take them. A classifier records its classes.

        :meta private:
        """

    def to_graph(self, rows: GraphRows) -> Scores:
        """Write the model into an ONNX graph.

        :meta private:
        """
        scores: Scores = self._sparse_model.to_graph(rows) if self._sparse_model else members_graph(self.members_, rows)
        return scores

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, *, groups: ArrayLike | None = None
    ) -> Self:
        """Tune and fit.

        Whole weights are counts of copies; any others say only how much each row matters beside the rest.
        With `groups`, it is tuned to predict groups that it has not seen.
        """
        with order_checked(X, y, sample_weight, groups), own_threads():
            values, targets = inputs.training_data(self, X, y)
            weights = inputs.row_weights(sample_weight, len(targets))
            self._sparse_model = None
            if issparse(values):
                self._fit_sparse(values, targets, weights, groups)
            else:
                self.members_ = Members.tuned(
                    self.training_rows(values, targets, weights, group_codes(groups, len(targets)))
                )
        return self

    def _fit_sparse(self, X: Stored, y: Array, weights: Array, groups: ArrayLike | None) -> None:
        if groups is None:
            # Copies of a row leave together, and a weight is then the same as a count of them.
            X = X[weights > 0]
            y = y[weights > 0]
            weights = weights[weights > 0]
            keys = np.column_stack(
                [X @ np.random.default_rng(0).random(X.shape[1]), np.unique(y, return_inverse=True)[1]]
            )
            _, firsts, places = np.unique(keys, axis=0, return_index=True, return_inverse=True)
            X = X[firsts]
            y = y[firsts]
            weights = np.bincount(places.ravel(), weights)
        model = self._for_sparse_rows()
        scorer = L2Scorer(model, X, y, weights, groups)
        C = min(
            scorer.default_grid()["C"], key=lambda C: scorer.score({"C": C}, Accuracy(np.inf, "mean")).result.mean_loss
        )
        self._sparse_model = model.set_params(C=C).fit(X, y, weights, groups=scorer.groups)
        self.__dict__.pop("members_", None)
        if hasattr(model, "classes_"):
            self.classes_ = model.classes_

    def explain(self, X: ArrayLike) -> list[Effect]:
        """Give each column's importance and effect on rows like these, the most important first."""
        check_is_fitted(self)
        rows = dense_rows(inputs.new_data(self, X), "explain")
        columns = [(name, np.array([j]), rows[:, j], True) for j, name in enumerate(inputs.feature_names(self))]
        return effects_of(self.members_, rows, columns)

    @property
    def shares_(self) -> dict[str, float]:
        if self._sparse_model:
            return {"linear": 1.0, "curved": 0.0}
        blend = self.members_.blend
        total = blend.curved_share + blend.linear_share or 1.0
        return {"linear": blend.linear_share / total, "curved": blend.curved_share / total}

    @property
    def landmarks_(self) -> Array:
        return self.members_.process.factor.landmarks

    @property
    def is_exact_(self) -> bool:
        return self.members_.process.factor.is_exact

    @property
    def certificate_(self) -> Certificate | None:
        if self._sparse_model:
            return cast(Certificate, self._sparse_model.certificate_)
        members = self.members_
        proofs = []
        if members.blend.linear_share:
            linear = members.linear
            proofs.append(linear.certificate_ if is_classifier(linear) else linear.certify())
        if members.blend.curved_share or not proofs:
            proofs.append(members.process.certificate)
        return None if None in proofs else summed(proofs)

    def _fitted_state(self) -> State:
        if self._sparse_model:
            return {"sparse_model": self._sparse_model}
        members = self.members_
        process = self.members_.process
        return {
            "factor": process.factor.to_state(),
            "noise": process.noise,
            "weights": process.beta,
            "inverse_factor": process.root,
            "certificate": process.certificate and asdict(process.certificate),
            "linear_model": members.linear,
            "linear_C": members.C,
            "noise_variance": members.noise_variance,
            **asdict(members.blend),
        }

    def _restore(self, fitted: Fields) -> None:
        if "sparse_model" in fitted:
            self._sparse_model = fitted.take("sparse_model", L2Model)
            return
        factor = KernelFactor.restored(fitted.part("factor", optional=False))
        certificate = fitted.part("certificate")
        arrays = (
            fitted.array("weights", len(factor) + 1, "targets"),
            fitted.array("inverse_factor", *[len(factor) + 1] * 2),
        )
        proof = certificate and certificate_from(certificate)
        process = GaussianProcess(factor, fitted.take("noise", float), *arrays, np.nan, np.nan, proof)
        shares = (fitted.take(name, float) for name in ("curved_share", "linear_share", "temperature"))
        blend = Blend(*shares, offsets=fitted.array("offsets", "classes", optional=True))  # type: ignore[misc]
        linear = fitted.take("linear_model", BaseEstimator, optional=True)
        C = fitted.take("linear_C", float)
        self.members_ = Members(process, linear, C, blend, fitted.take("noise_variance", float))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "members_") or self._sparse_model is not None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class AutoClassifier(LogitClassifier, Classifier, AutoModel):
    """A curved classifier that tunes itself, for any number of classes and columns in any units.

    It blends logistic regression with a Gaussian process whose kernel has linear, additive and full terms, and is
    linear alone where that is as good. Its `leave_one_out` allows for all that it chooses by looking at the labels.
    On sparse rows, such as text, it is an `L2SVC` whose C is chosen by leave-one-out.

    Parameters
    ----------
    class_weight : dict, "balanced" or None, default=None

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    shares_ : dict
        How much of the blend is "linear", and how much "curved".
    certificate_ : Certificate
        For the sum of the members' objectives, at the settings that were chosen.
    landmarks_, is_exact_ : as for `KernelLogisticRegression`

    Examples
    --------
    >>> from rankone import AutoClassifier, datasets
    >>> X, y = datasets.make_gaussians(100, random_state=0)
    >>> AutoClassifier().fit(X, y).predict([[-2, -2], [2, 2]])
    array([0, 1])
    """

    def __init__(self, *, class_weight: dict[Any, float] | str | None = None) -> None:
        self.class_weight = class_weight

    def training_rows(self, X: Array, y: Array, weights: Array, groups: Array | None) -> Rows:
        labels = encode_labels(y, weights, self.class_weight, keep_weightless=True)
        self.classes_ = labels.classes
        factors = class_factors(self.class_weight, labels.classes, np.bincount(labels.codes, weights))
        return weighted_rows(X, labels.codes, weights, groups, factors)

    def decision_for(self, rows: Stored) -> Array:
        if self._sparse_model:
            return self._sparse_model.decision_for(rows)
        return decision_of(self.members_.outputs(rows.toarray() if issparse(rows) else rows).T)

    def _for_sparse_rows(self) -> L2Model:
        return L2SVC(class_weight=self.class_weight)

    def _fitted_state(self) -> State:
        return super()._fitted_state() | {"classes": self.classes_}

    def _restore(self, fitted: Fields) -> None:
        self.classes_ = fitted.labels("classes")
        super()._restore(fitted)


class AutoRegressor(Regressor, AutoModel):
    """A curved regression that tunes itself, for columns in any units.

    It blends ridge regression with a Gaussian process whose kernel has linear, additive and full terms, and is
    linear alone where that is as good. Its `leave_one_out` allows for all that it chooses by looking at the labels.
    On sparse rows, such as text, it is an `L2SVR` whose C is chosen by leave-one-out.

    Attributes
    ----------
    shares_, certificate_, landmarks_, is_exact_ : as for `AutoClassifier`
    noise_variance_ : float
        Estimated from the held-out misses; infinite until two labels differ.

    Examples
    --------
    >>> from rankone import AutoRegressor, datasets
    >>> X, y = datasets.make_wave(random_state=0)
    >>> mean, std = AutoRegressor().fit(X, y).predict([[0.25]], return_std=True)
    >>> mean.round(1), std.round(1)
    (array([1.]), array([0.1]))
    """

    @lazily
    def predict(self, X: ArrayLike, return_std: bool = False) -> Array | tuple[Array, Array]:
        """Give the fitted function, and with `return_std` the standard error that the Gaussian process gives it.

        That leaves out the noise of a new measurement: add `noise_variance_` to its square for that.
        """
        check_is_fitted(self)
        rows: Stored = inputs.new_data(self, X)
        if self._sparse_model and return_std:
            raise ValueError("A model of sparse rows gives no standard errors.")
        if self._sparse_model:
            return self._sparse_model.predict(rows)
        rows = rows.toarray() if issparse(rows) else rows
        with own_threads():
            means = self.members_.outputs(rows)[:, 0]
            return (
                (means, np.sqrt(self.noise_variance_ * self.members_.process.variances(rows))) if return_std else means
            )

    @property
    def noise_variance_(self) -> float:
        return self.members_.noise_variance

    def training_rows(self, X: Array, y: Array, weights: Array, groups: Array | None) -> Rows:
        return weighted_rows(X, inputs.amounts(y), weights, groups, None)

    def _for_sparse_rows(self) -> L2Model:
        return L2SVR()
