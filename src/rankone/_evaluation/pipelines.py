"""Pipelines under leave-one-out: the steps before the estimator are fitted once, with no labels."""

from typing import Any

from sklearn import get_config
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping

from rankone._core.inputs import refuse_dask
from rankone._models import families, family_of
from rankone._models.base.scorer import Scorer


def flatten(estimator: Any) -> tuple[list[tuple[str, Any]], Any, str]:
    """Give the named steps before the final estimator, that estimator, and the prefix of its parameters."""
    if not isinstance(estimator, Pipeline):
        return [], estimator, ""
    *steps, (name, last) = estimator.steps
    inner_steps, final, prefix = flatten(last)
    return [*steps, *inner_steps], final, f"{name}__{prefix}"


def preprocess(steps: list[tuple[str, Any]], X: Any, y: Any, sample_weight: Any = None) -> Any:
    """Fit the steps in place and transform X. They never see y, so they cannot leak it."""
    for name, step in steps:
        if step is None or step == "passthrough":
            continue
        refuse_dask(f"The step {name!r}", X)
        routed = _routed(step, sample_weight)
        try:
            X = _fit_transform(step, X, None, routed)
        except Exception as error:
            if y is None:
                error.add_note(f"The step {name!r} is fitted to the whole pool, so it cannot use labels.")
                raise
            # If it fails with the labels too, that error is the one to show.
            _fit_transform(clone(step), X, y, routed)
            raise ValueError(
                f"The step {name!r} ({type(step).__name__}) uses the labels. Leave-one-out fits preprocessing "
                "once, so it would leak each row's label into that row's score. Remove the step, or use "
                "GridSearchCV."
            ) from error
    return X


def _routed(step: Any, sample_weight: Any) -> dict[str, dict[str, Any]]:
    """Give the keywords for each of a step's methods. As in a Pipeline, it gets weights only by metadata routing."""
    methods = ["fit_transform"] if hasattr(step, "fit_transform") else ["fit", "transform"]
    if sample_weight is None or not get_config()["enable_metadata_routing"]:
        return {method: {} for method in methods}
    mapping = MethodMapping()
    for method in methods:
        mapping.add(caller="fit", callee=method)
    router = MetadataRouter(owner="Pipeline").add(step=step, method_mapping=mapping)
    return dict(router.route_params(caller="fit", params={"sample_weight": sample_weight})["step"])


def _fit_transform(step: Any, X: Any, y: Any, routed: dict[str, dict[str, Any]]) -> Any:
    if hasattr(step, "fit_transform"):
        return step.fit_transform(X, y, **routed["fit_transform"])
    return step.fit(X, y, **routed["fit"]).transform(X, **routed["transform"])


def make_scorer(estimator: Any, X: Any, y: Any, sample_weight: Any, groups: Any) -> Scorer:
    """Make a scorer for the estimator or Pipeline, whose preprocessing is fitted in place."""
    steps, final, _ = flatten(estimator)
    if (family := family_of(final)) is None:
        names = ", ".join(dict.fromkeys(family.estimator.__name__ for family in families()))
        raise TypeError(
            f"Exact leave-one-out needs one of rankone's estimators ({names}), "
            f"or a Pipeline that ends in one; got {type(final).__module__}.{type(final).__name__}."
        )
    return family.scorer(final, preprocess(steps, X, y, sample_weight), y, sample_weight, groups)
