"""Which scorer serves which estimator."""

from typing import Any

from numpy.typing import ArrayLike

from rankone._models.gaussian import GaussianClassifier
from rankone._models.logistic import LogisticRegression
from rankone._models.regression import BasisRegression
from rankone._models.svm import SVC
from rankone._validation.gaussian import GaussianScorer
from rankone._validation.logistic import LogisticScorer
from rankone._validation.pipelines import flatten, preprocess
from rankone._validation.regression import RegressionScorer
from rankone._validation.scorer import Scorer
from rankone._validation.svm import SvmScorer

SCORERS: dict[type, type[Scorer]] = {
    LogisticRegression: LogisticScorer,
    BasisRegression: RegressionScorer,
    SVC: SvmScorer,
    GaussianClassifier: GaussianScorer,
}


def make_scorer(
    estimator: Any, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None, groups: ArrayLike | None
) -> Scorer:
    """A scorer for the estimator or Pipeline, whose preprocessing is fitted in place."""
    steps, final, _ = flatten(estimator)
    for family, scorer in SCORERS.items():
        if isinstance(final, family):
            return scorer(final, preprocess(steps, X, y), y, sample_weight, groups)
    raise TypeError(
        f"Exact leave-one-out needs one of rankone's estimators ({', '.join(f.__name__ for f in SCORERS)}), "
        f"or a Pipeline that ends in one; got {type(final).__module__}.{type(final).__name__}."
    )
