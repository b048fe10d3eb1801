"""Any supported model as the quadric between each pair of its classes."""

from itertools import combinations
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from rankone._core.types import Array
from rankone._models import decisions_of
from rankone.geometry._quadric import Quadric


def bare(model: Any) -> Any:
    """Give the fitted estimator itself, out of any search."""
    model = getattr(model, "best_estimator_", model)
    if isinstance(model, Pipeline):
        raise TypeError("Give the Pipeline's last step, model[-1]. The answer is then in its transformed columns.")
    if decisions_of(model) is None:
        kind = f"{type(model).__module__}.{type(model).__name__}"
        raise TypeError(
            f"This needs rankone's GaussianClassifier, LogisticRegression or linear SVC, fitted; got {kind}."
        )
    check_is_fitted(model, "classes_")
    if decisions_of(model) == "votes" and not hasattr(model, "coef_"):
        raise TypeError("Only a linear SVC has a boundary in closed form. rankone.plot.boundary draws any kernel's.")
    return model


def pair_form(model: Any, first: int, second: int) -> Quadric:
    """Give the quadric that is positive where class number `second` beats `first`."""
    if decisions_of(model) == "gaussian":
        return Quadric.between(model.gaussians_, first, second)
    rows = np.column_stack([model.coef_, model.intercept_])
    if len(model.classes_) == 2:
        row = (second - first) * rows[0]
    elif decisions_of(model) == "votes":
        pairs = list(combinations(range(len(model.classes_)), 2))
        row = np.sign(first - second) * rows[pairs.index((min(first, second), max(first, second)))]
    else:
        row = rows[second] - rows[first]
    return _hyperplane(row[:-1], float(row[-1]))


def _hyperplane(slopes: Array, constant: float) -> Quadric:
    length = float(np.linalg.norm(slopes))
    extent = (abs(constant) + 5) / length if length else 1.0
    return Quadric.flat(slopes, constant, np.zeros(len(slopes)), np.full(len(slopes), extent))
