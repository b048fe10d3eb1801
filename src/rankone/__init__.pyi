# The public names. Type checkers read this file, and so does the loader in __init__.py.

from . import basis as basis
from . import datasets as datasets
from . import geometry as geometry
from . import kernels as kernels
from . import plot as plot
from ._aims.status import Status as Status
from ._core.messages import InputError as InputError
from ._core.messages import Note as Note
from ._evaluation.audit import audit as audit
from ._evaluation.conformal import Conformal as Conformal
from ._evaluation.leave_one_out import leave_one_out as leave_one_out
from ._evaluation.search import LooSearchCV as LooSearchCV
from ._evaluation.statistics.pool_error import PoolError as PoolError
from ._features.encoder import TableEncoder as TableEncoder
from ._jobs.campaign import Campaign as Campaign
from ._jobs.compare import Comparison as Comparison
from ._jobs.compare import compare as compare
from ._jobs.fit import fit as fit
from ._jobs.fit_result import FitResult as FitResult
from ._jobs.merge import Merge as Merge
from ._jobs.merge import merge as merge
from ._jobs.read import read_table as read_table
from ._models.auto.estimator import AutoClassifier as AutoClassifier
from ._models.auto.estimator import AutoRegressor as AutoRegressor
from ._models.base.effects import Effect as Effect
from ._models.base.loo_result import LooResult as LooResult
from ._models.base.solution import Certificate as Certificate
from ._models.gaussian.estimator import GaussianClassifier as GaussianClassifier
from ._models.kernel.classifier import KernelLogisticRegression as KernelLogisticRegression
from ._models.kernel.regressor import KernelRegression as KernelRegression
from ._models.l2_svm.estimator import L2SVC as L2SVC
from ._models.l2_svm.estimator import L2SVR as L2SVR
from ._models.logistic.estimator import LogisticRegression as LogisticRegression
from ._models.logistic.path import LogisticPath as LogisticPath
from ._models.logistic.path import logistic_path as logistic_path
from ._models.regression.estimator import BasisRegression as BasisRegression
from ._models.svm.estimator import SVC as SVC
from ._models.threshold import ThresholdClassifier as ThresholdClassifier
from ._picking.design import Design as Design
from ._picking.design import optimal_design as optimal_design
from ._picking.learner import ActiveLearner as ActiveLearner
from ._picking.strategies.standard import Strategy as Strategy
from ._storage import load as load
from ._storage import save as save

__version__: str
