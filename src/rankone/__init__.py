"""Certified fits, exact leave-one-out and active learning, for people whose labels are expensive."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rankone import basis as basis
    from rankone import datasets as datasets
    from rankone import geometry as geometry
    from rankone import kernels as kernels
    from rankone import plot as plot
    from rankone._aims.status import Status as Status
    from rankone._core.messages import InputError as InputError
    from rankone._core.messages import Note as Note
    from rankone._evaluation.audit import audit as audit
    from rankone._evaluation.conformal import Conformal as Conformal
    from rankone._evaluation.leave_one_out import leave_one_out as leave_one_out
    from rankone._evaluation.search import LooSearchCV as LooSearchCV
    from rankone._evaluation.statistics.pool_error import PoolError as PoolError
    from rankone._features.encoder import TableEncoder as TableEncoder
    from rankone._jobs.campaign import Campaign as Campaign
    from rankone._jobs.compare import Comparison as Comparison
    from rankone._jobs.compare import compare as compare
    from rankone._jobs.fit import fit as fit
    from rankone._jobs.fit_result import FitResult as FitResult
    from rankone._jobs.read import read_table as read_table
    from rankone._models.auto.estimator import AutoClassifier as AutoClassifier
    from rankone._models.auto.estimator import AutoRegressor as AutoRegressor
    from rankone._models.base.effects import Effect as Effect
    from rankone._models.base.loo_result import LooResult as LooResult
    from rankone._models.base.solution import Certificate as Certificate
    from rankone._models.gaussian.estimator import GaussianClassifier as GaussianClassifier
    from rankone._models.kernel.classifier import KernelLogisticRegression as KernelLogisticRegression
    from rankone._models.kernel.regressor import KernelRegression as KernelRegression
    from rankone._models.l2_svm.estimator import L2SVC as L2SVC
    from rankone._models.l2_svm.estimator import L2SVR as L2SVR
    from rankone._models.logistic.estimator import LogisticRegression as LogisticRegression
    from rankone._models.logistic.path import LogisticPath as LogisticPath
    from rankone._models.logistic.path import logistic_path as logistic_path
    from rankone._models.regression.estimator import BasisRegression as BasisRegression
    from rankone._models.svm.estimator import SVC as SVC
    from rankone._models.threshold import ThresholdClassifier as ThresholdClassifier
    from rankone._picking.design import Design as Design
    from rankone._picking.design import optimal_design as optimal_design
    from rankone._picking.learner import ActiveLearner as ActiveLearner
    from rankone._picking.strategies.standard import Strategy as Strategy
    from rankone._storage import load as load
    from rankone._storage import save as save

__version__ = "0.1.0"

# Names load on first use: scikit-learn takes over a second to import, and `rankone --help` needs none of it.
_HOMES = {
    "ActiveLearner": "_picking.learner",
    "AutoClassifier": "_models.auto.estimator",
    "AutoRegressor": "_models.auto.estimator",
    "BasisRegression": "_models.regression.estimator",
    "Campaign": "_jobs.campaign",
    "Certificate": "_models.base.solution",
    "Comparison": "_jobs.compare",
    "Conformal": "_evaluation.conformal",
    "Design": "_picking.design",
    "Effect": "_models.base.effects",
    "FitResult": "_jobs.fit_result",
    "GaussianClassifier": "_models.gaussian.estimator",
    "InputError": "_core.messages",
    "KernelLogisticRegression": "_models.kernel.classifier",
    "KernelRegression": "_models.kernel.regressor",
    "L2SVC": "_models.l2_svm.estimator",
    "L2SVR": "_models.l2_svm.estimator",
    "LogisticPath": "_models.logistic.path",
    "LogisticRegression": "_models.logistic.estimator",
    "LooResult": "_models.base.loo_result",
    "LooSearchCV": "_evaluation.search",
    "Note": "_core.messages",
    "PoolError": "_evaluation.statistics.pool_error",
    "SVC": "_models.svm.estimator",
    "Status": "_aims.status",
    "Strategy": "_picking.strategies.standard",
    "TableEncoder": "_features.encoder",
    "ThresholdClassifier": "_models.threshold",
    "audit": "_evaluation.audit",
    "compare": "_jobs.compare",
    "fit": "_jobs.fit",
    "leave_one_out": "_evaluation.leave_one_out",
    "load": "_storage",
    "logistic_path": "_models.logistic.path",
    "optimal_design": "_picking.design",
    "read_table": "_jobs.read",
    "save": "_storage",
}
__all__ = list(_HOMES)
_SUBPACKAGES = ["basis", "datasets", "geometry", "kernels", "plot"]


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return import_module(f"rankone.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'rankone' has no attribute {name!r}")
    return getattr(import_module(f"rankone.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*__all__, *_SUBPACKAGES, "__version__"])
