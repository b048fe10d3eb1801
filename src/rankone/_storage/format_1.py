"""The migration from format 1, which held each object's attributes under the names that its code then used."""

import math
from collections.abc import Callable
from typing import Any

from rankone._storage.archive import Saved

# These were objects of their own, and are now groups of fields.
RECORDS = ("Certificate", "Covariance", "Factor", "Gaussians", "Moments", "Recipe")

Attributes = dict[str, Any]


def migrated(saved: Saved) -> Saved:
    """Give the same object in format 2. Any object inside it has been built already."""
    name = saved.name
    params = saved.state["params"]
    old = saved.state["attributes"]
    if name == "Pipeline":
        return _pipeline(params["steps"])
    if name == "TableEncoder":
        return Saved(name, _encoder(params, old))
    count = old.pop("n_features_in_", None)
    names = old.pop("feature_names_in_", None)
    # An object that was never fitted has no count, and then its `inputs` are None.
    state = {"params": params, "inputs": count and {"count": count, "names": names}, "fitted": None}
    if name.endswith("Scaler"):
        output = old.pop("_sklearn_output_config", {}).get("transform")
        fitted = count and {key.rstrip("_"): value for key, value in old.items()}
        return Saved(name, state | {"output": None if output == "default" else output, "fitted": fitted})
    if count or old:
        state["fitted"] = _FITTED[name](old) if name in _FITTED else old
    return Saved(name, state)


def _pipeline(steps: list[tuple[str, Any]]) -> Saved:
    """Migrate a Pipeline. One that starts with a TableEncoder becomes a TablePipeline."""
    first = steps[0][1]
    first_class = first.name if isinstance(first, Saved) else type(first).__name__
    if first_class == "TableEncoder":
        return Saved("TablePipeline", {"steps": steps, "target": None})
    return Saved("Pipeline", {"steps": steps})


def _renamed(old: Attributes | None, **names: str) -> Any:
    """Pick some attributes, each given as `new_name="old name"`. None stays None."""
    return old and {new_name: old[old_name] for new_name, old_name in names.items()}


def _logistic(old: Attributes) -> Attributes:
    measured = old.get("_measured", ("given weights", None, None))
    stream = old.get("_stream")
    return {
        **_renamed(old, classes="classes_", weights="coef_", intercepts="intercept_"),
        "certificate": old.get("certificate_"),
        "uncertainty": measured and dict(zip(("method", "standard_errors", "freedom"), measured, strict=True)),
        "ascent": stream and {"seed": stream[0], "rows_seen": stream[1], **old["history_"]},
    }


def _regression(old: Attributes) -> Attributes:
    factor = _renamed(old["_factor"], triangular_factor="upper", n_unpenalised="n_free", ridge="alpha")
    factor |= _renamed(old["_factor"], ridge_is_in_factor="folded", total_weight="total_weight")
    weights = _renamed(old, centre="_centre", centred_weights="_beta", rank="rank_")
    return {**_renamed(old, basis="basis_", basis_origin="_origin"), **weights, **factor}


def _gaussian(old: Attributes) -> Attributes:
    gaussians = _renamed(old["_gaussians"], means="means", log_priors="log_priors", varying_columns="used")
    if gaussians:
        gaussians["covariances"] = [
            _renamed(
                covariance, column_scales="units", eigenvectors="axes", eigenvalues="sample", shrinkage="shrinkage"
            )
            for covariance in old["_gaussians"]["covariances"]
        ]
    moments = _renamed(old["_moments"], covariance="kind", class_totals="counts", means_in_two_parts="centres")
    if moments:
        moments |= {"scatters": old["_moments"]["scatters"], **old["_recipe"]}
    return {"classes": old["classes_"], "gaussians": gaussians, "moments": moments}


def _svm(old: Attributes) -> Attributes:
    same = ("classes", "kernel", "support_vectors", "certificate", "margin", "training_error_bound", "loo_error_bound")
    return {
        **{name: old[f"{name}_"] for name in same},
        **_renamed(old, support_rows="support_", support_counts="n_support_", dual_weights="dual_coef_"),
        **_renamed(old, primal_weights="_weights", intercepts="intercept_", probability_slope="_sharpness"),
        **_renamed(old, steps="n_iter_", slacks="slack_", positions="position_"),
    }


def _threshold(old: Attributes) -> Attributes:
    cut = _renamed(old, column="feature_", threshold="threshold_", direction="direction_")
    return {"classes": old["classes_"], "training_errors": old["error_"], **cut}


def _search(old: Attributes) -> Attributes:
    results = old["cv_results_"]
    low, high = old["corrected_score_interval_"]
    return {
        **_renamed(old, winner="best_index_", winning_model="best_estimator_"),
        "candidates": results["params"],
        "held_out_losses": -results["mean_test_score"],
        "held_out_loss_floors": -results["test_score_ceiling"],
        "training_losses": -results["mean_train_score"],
        "corrected_loss": -old["corrected_score_"],
        "corrected_loss_interval": [-high, -low],
    }


def _encoded_columns(params: Attributes, old: Attributes) -> list[Attributes]:
    """Give each column of a fitted TableEncoder its fields. Format 1 kept them in arrays over all the features."""
    columns = []
    feature = 0
    for name, kind in params["kinds"].items():
        if kind == "category":
            levels = old["levels_"][name]
            # Two levels were encoded as one feature, for the second of them.
            is_binary = len(levels) == 2
            n_features = 1 if is_binary else len(levels)
            shares = old["fill_"][feature : feature + n_features].tolist()
            if is_binary:
                shares = [1 - shares[0], *shares]
            kind_fields = {"exact": False, "apart": [], "levels": levels, "shares": shares}
        else:
            n_features = 1
            kind_fields = {
                "median": old["fill_"][feature],
                "mean": old["centre_"][feature],
                "deviation": old["scale_"][feature],
                "low": math.nan,
                "high": math.nan,
            }
            kind_fields |= {"order": None, "first_year": None} if kind == "date" else {"decimal": None, "unit": ""}
            if name in params["percentages"]:
                kind_fields["unit"] = "%"
        feature += n_features
        columns.append({"kind": kind, "name": name, "missing": [], **kind_fields})
    return columns


def _encoder(params: Attributes, old: Attributes) -> Attributes:
    """Migrate a TableEncoder. Format 1 kept no decimal mark or order of dates, so each new table settles those."""
    choices: Attributes = {"drop": (), "keep": (), "categorical": (), "missing": ()}
    choices |= dict.fromkeys(("decimal", "dates", "spellings", "years_from", "times"))
    return {
        "params": {**choices, "kinds": params["kinds"]},
        "inputs": None,
        "fitted": {"columns": _encoded_columns(params, old)} if old else None,
    }


# For each class, the function that turns its old attributes into its fitted fields.
_FITTED: dict[str, Callable[[Attributes], Attributes]] = {
    "BasisRegression": _regression,
    "GaussianClassifier": _gaussian,
    "LogisticRegression": _logistic,
    "LooSearchCV": _search,
    "Radial": lambda old: _renamed(old, centres="centers_", spread="spread_"),
    "SVC": _svm,
    "ThresholdClassifier": _threshold,
}
