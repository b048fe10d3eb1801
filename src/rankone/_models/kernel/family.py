"""Kernel logistic regression and kernel ridge regression."""

from typing import Any

from rankone._core.types import Array
from rankone._models.base.explanation import Explanation
from rankone._models.base.family import LOG_LOSS, SQUARED_ERROR, Candidate, Family
from rankone._models.base.kernel_choice import WITH_GAMMA
from rankone._models.base.limits import Limits, Options
from rankone._models.base.picking import Linearisation, Picking, kernel_linearisation
from rankone._models.kernel.classifier import KernelLogisticRegression
from rankone._models.kernel.regressor import KernelRegression
from rankone._models.kernel.scorer import KernelLogisticScorer, KernelRegressionScorer, kernel_on_partitions
from rankone._models.settings import require_owner

_OPTIONS = ("kernel", "gamma", "degree", "landmarks")


def kernel_options(options: Options) -> dict[str, Any]:
    """Give an estimator's `kernel`, `gamma` and `degree`."""
    kernel = options.get("kernel", "poly" if "degree" in options else "rbf")
    require_owner(options, "kernel", kernel, degree=["poly"], gamma=WITH_GAMMA)
    return {"kernel": kernel, "gamma": options.get("gamma", "scale"), "degree": options.get("degree", 3)}


class KernelExplanation(Explanation):
    def params(self, fitted: Any) -> dict[str, Any]:
        return super().params(fitted) | {"gamma": getattr(fitted.kernel_, "gamma", fitted.gamma)}

    def landmarks(self, fitted: Any) -> int | None:
        return None if fitted.is_exact_ else int(fitted.landmarks_.shape[0])


class _KernelLimits(Limits):
    def refuses_text(self, options: Options, n_rows: int, n_classes: int) -> None:
        return None


def _n_features(estimator: Any, options: Options, n_rows: int, n_scores: int) -> int:
    """Count the features that the kernel is factored into."""
    model = estimator(n_landmarks=options.get("landmarks", "auto"))
    return int(min(n_rows, model.landmark_count(n_rows, n_scores)))


class _Kernel(Family):
    name = "kernel"
    explanation = KernelExplanation()
    on_partitions = staticmethod(kernel_on_partitions)

    def build(self, options: Options) -> Any:
        penalty = options.get(self.tuned[0], 1.0)
        return self.estimator(penalty, **kernel_options(options), n_landmarks=options.get("landmarks", "auto"))

    def candidates(self) -> list[Candidate]:
        # The automatic model stands for these.
        return []


class AmountsPicking(Picking):
    ranks_partitions = True

    def linearise(self, estimator: Any, pool: Array, spreads: Array | None) -> Linearisation:
        return kernel_linearisation(estimator, pool, estimator.linear_model().alpha)


class AmountsLimits(_KernelLimits):
    def seconds(self, options: Options, n_rows: int, width: int, n_classes: int) -> float:
        order = _n_features(KernelRegression, options, n_rows, 1)
        return (n_rows + 4 * order) * order**2 / 2e10


class KernelAmounts(_Kernel):
    estimator = KernelRegression
    scorer = KernelRegressionScorer
    loss = SQUARED_ERROR
    options = ("alpha", *_OPTIONS)
    tuned = ("alpha", "gamma")
    penalty = ("alpha", max)
    predicts_variance = True
    picking = AmountsPicking
    limits = AmountsLimits()

    def title(self, params: Options, n_classes: int) -> str:
        return f"Kernel regression with the {params['kernel']} kernel"


class ClassesPicking(Picking):
    ranks_partitions = True

    def linearise(self, estimator: Any, pool: Array, spreads: Array | None) -> Linearisation:
        return kernel_linearisation(estimator, pool, 1 / estimator.linear_model().C)


class ClassesLimits(_KernelLimits):
    def seconds(self, options: Options, n_rows: int, width: int, n_classes: int) -> float:
        order = (n_classes - 1) * _n_features(KernelLogisticRegression, options, n_rows, n_classes - 1)
        return (n_rows * order**2 + order**3 / 3) / 2.5e9


class KernelClasses(_Kernel):
    estimator = KernelLogisticRegression
    scorer = KernelLogisticScorer
    loss = LOG_LOSS
    counterpart = KernelAmounts()
    options = ("C", "balanced", *_OPTIONS)
    tuned = ("C", "gamma")
    penalty = ("C", min)
    picking = ClassesPicking
    limits = ClassesLimits()

    def title(self, params: Options, n_classes: int) -> str:
        return f"Kernel {'logistic' if n_classes == 2 else 'softmax'} regression with the {params['kernel']} kernel"


KERNEL = KernelClasses()
