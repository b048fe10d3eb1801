"""Certified fits, exact leave-one-out and active learning, for people whose labels are expensive."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rankone import basis as basis
    from rankone import datasets as datasets
    from rankone import geometry as geometry
    from rankone import kernels as kernels
    from rankone import plot as plot
    from rankone._active.design import Design as Design
    from rankone._active.design import optimal_design as optimal_design
    from rankone._active.estimate import PoolError as PoolError
    from rankone._active.learner import ActiveLearner as ActiveLearner
    from rankone._active.strategies import Strategy as Strategy
    from rankone._aims.status import Status as Status
    from rankone._auto.effects import Effect as Effect
    from rankone._auto.estimators import AutoClassifier as AutoClassifier
    from rankone._auto.estimators import AutoRegressor as AutoRegressor
    from rankone._jobs.campaign import Campaign as Campaign
    from rankone._messages import InputError as InputError
    from rankone._messages import Note as Note
    from rankone._models.gaussian import GaussianClassifier as GaussianClassifier
    from rankone._models.kernel_logistic import KernelLogisticRegression as KernelLogisticRegression
    from rankone._models.kernel_regression import KernelRegression as KernelRegression
    from rankone._models.l2_svm import L2SVC as L2SVC
    from rankone._models.l2_svm import L2SVR as L2SVR
    from rankone._models.logistic import LogisticRegression as LogisticRegression
    from rankone._models.path import LogisticPath as LogisticPath
    from rankone._models.path import logistic_path as logistic_path
    from rankone._models.regression import BasisRegression as BasisRegression
    from rankone._models.svm import SVC as SVC
    from rankone._models.threshold import ThresholdClassifier as ThresholdClassifier
    from rankone._scorers.result import LooResult as LooResult
    from rankone._solvers.solution import Certificate as Certificate
    from rankone._storage import load as load
    from rankone._storage import save as save
    from rankone._tables.encoder import TableEncoder as TableEncoder
    from rankone._validation.audit import audit as audit
    from rankone._validation.conformal import Conformal as Conformal
    from rankone._validation.leave_one_out import leave_one_out as leave_one_out
    from rankone._validation.search import LooSearchCV as LooSearchCV
    from rankone._workflow.compare import Comparison as Comparison
    from rankone._workflow.compare import compare as compare
    from rankone._workflow.fit import fit as fit
    from rankone._workflow.fit_result import FitResult as FitResult
    from rankone._workflow.read import read_table as read_table

__version__ = "0.1.0"

# Names load on first use: scikit-learn takes over a second to import, and `rankone --help` needs none of it.
_HOMES = {
    "ActiveLearner": "_active.learner",
    "AutoClassifier": "_auto.estimators",
    "AutoRegressor": "_auto.estimators",
    "BasisRegression": "_models.regression",
    "Campaign": "_jobs.campaign",
    "Certificate": "_solvers.solution",
    "Comparison": "_workflow.compare",
    "Conformal": "_validation.conformal",
    "Design": "_active.design",
    "Effect": "_auto.effects",
    "FitResult": "_workflow.fit_result",
    "GaussianClassifier": "_models.gaussian",
    "InputError": "_messages",
    "KernelLogisticRegression": "_models.kernel_logistic",
    "KernelRegression": "_models.kernel_regression",
    "L2SVC": "_models.l2_svm",
    "L2SVR": "_models.l2_svm",
    "LogisticPath": "_models.path",
    "LogisticRegression": "_models.logistic",
    "LooResult": "_scorers.result",
    "LooSearchCV": "_validation.search",
    "Note": "_messages",
    "PoolError": "_active.estimate",
    "SVC": "_models.svm",
    "Status": "_aims.status",
    "Strategy": "_active.strategies",
    "TableEncoder": "_tables.encoder",
    "ThresholdClassifier": "_models.threshold",
    "audit": "_validation.audit",
    "compare": "_workflow.compare",
    "fit": "_workflow.fit",
    "leave_one_out": "_validation.leave_one_out",
    "load": "_storage",
    "logistic_path": "_models.path",
    "optimal_design": "_active.design",
    "read_table": "_workflow.read",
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
