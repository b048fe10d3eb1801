"""Kernel logistic regression and kernel ridge regression."""

from typing import Any

from rankone._families.base import LOG_LOSS, SQUARED_ERROR, Candidate, Family, Options
from rankone._families.picking import Linearisation, kernel_linearisation
from rankone._families.settings import require_owner
from rankone._models.kernel_choice import WITH_GAMMA
from rankone._models.kernel_logistic import KernelLogisticRegression
from rankone._models.kernel_regression import KernelRegression
from rankone._scorers.kernel import KernelLogisticScorer, KernelRegressionScorer, kernel_on_partitions
from rankone._types import Array

_OPTIONS = ("kernel", "gamma", "degree", "landmarks")


def kernel_options(options: Options) -> dict[str, Any]:
    """An estimator's `kernel`, `gamma` and `degree`."""
    kernel = options.get("kernel", "poly" if "degree" in options else "rbf")
    require_owner(options, "kernel", kernel, degree=["poly"], gamma=WITH_GAMMA)
    return {"kernel": kernel, "gamma": options.get("gamma", "scale"), "degree": options.get("degree", 3)}


class _Kernel(Family):
    name = "kernel"
    on_partitions, ranks_partitions = staticmethod(kernel_on_partitions), True

    def build(self, options: Options) -> Any:
        penalty = options.get(self.tuned[0], 1.0)
        return self.estimator(penalty, **kernel_options(options), n_landmarks=options.get("landmarks", "auto"))

    def candidates(self) -> list[Candidate]:
        # The automatic model stands for these.
        return []

    def refuses_text(self, options: Options, n_rows: int, n_classes: int) -> None:
        return None

    def params(self, fitted: Any) -> dict[str, Any]:
        return super().params(fitted) | {"gamma": getattr(fitted.kernel_, "gamma", fitted.gamma)}

    def landmarks(self, fitted: Any) -> int | None:
        return None if fitted.is_exact_ else int(fitted.landmarks_.shape[0])

    def _width(self, options: Options, n_rows: int, n_scores: int) -> int:
        return int(min(n_rows, self.build(options)._landmark_count(n_rows, n_scores)))


class KernelAmounts(_Kernel):
    estimator, scorer, loss = KernelRegression, KernelRegressionScorer, SQUARED_ERROR
    options, tuned, penalty = ("alpha", *_OPTIONS), ("alpha", "gamma"), ("alpha", max)
    predicts_variance = True

    def seconds(self, options: Options, n_rows: int, width: int, n_classes: int) -> float:
        order = self._width(options, n_rows, 1)
        return (n_rows + 4 * order) * order**2 / 2e10

    def linearise(self, estimator: Any, pool: Array, spreads: Array | None) -> Linearisation:
        return kernel_linearisation(estimator, pool, estimator._linear_model().alpha)

    def title(self, params: Options, n_classes: int) -> str:
        return f"Kernel regression with the {params['kernel']} kernel"


class KernelClasses(_Kernel):
    estimator, scorer, loss = KernelLogisticRegression, KernelLogisticScorer, LOG_LOSS
    options, tuned, penalty = ("C", "balanced", *_OPTIONS), ("C", "gamma"), ("C", min)
    counterpart = KernelAmounts()

    def seconds(self, options: Options, n_rows: int, width: int, n_classes: int) -> float:
        order = (n_classes - 1) * self._width(options, n_rows, n_classes - 1)
        return (n_rows * order**2 + order**3 / 3) / 2.5e9

    def linearise(self, estimator: Any, pool: Array, spreads: Array | None) -> Linearisation:
        return kernel_linearisation(estimator, pool, 1 / estimator._linear_model().C)

    def title(self, params: Options, n_classes: int) -> str:
        return f"Kernel {'logistic' if n_classes == 2 else 'softmax'} regression with the {params['kernel']} kernel"


KERNEL = KernelClasses()
