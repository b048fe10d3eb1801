"""The state of scikit-learn's Pipeline and scalers, from their documented parameters and attributes alone."""

from typing import Any

import numpy as np

from rankone._core.state import Fields, State, inputs_state, restore_inputs

# Each one's parameters, and the attributes that it learns.
SCALERS = {
    "StandardScaler": (("with_mean", "with_std"), ("mean_", "var_", "scale_", "n_samples_seen_")),
    "MinMaxScaler": (
        ("feature_range", "clip"),
        ("min_", "scale_", "data_min_", "data_max_", "data_range_", "n_samples_seen_"),
    ),
    "MaxAbsScaler": (("clip",), ("scale_", "max_abs_", "n_samples_seen_")),
    "RobustScaler": (("with_centering", "with_scaling", "quantile_range", "unit_variance"), ("center_", "scale_")),
}


def to_state(model: Any) -> State:
    """Give the state of a Pipeline or a scaler."""
    from sklearn.base import clone

    if hasattr(model, "steps"):
        return {"steps": [tuple(step) for step in model.steps]}
    params, learned = SCALERS[type(model).__name__]
    # What `set_output` chose shows only in the output, and the next step may count on it.
    container = type(clone(model).fit_transform(np.eye(2))).__module__.partition(".")[0]
    inputs = inputs_state(model)
    return {
        "params": {name: getattr(model, name) for name in ("copy", *params)},
        "output": None if container == "numpy" else container,
        "inputs": inputs,
        "fitted": inputs and {name.rstrip("_"): getattr(model, name) for name in learned},
    }


def from_state(kind: Any, state: State) -> Any:
    """Build a Pipeline or a scaler, of the class `kind`, from its state."""
    from rankone._evaluation.table_pipeline import name_encoded_columns

    fields = Fields(state, kind.__name__)
    if kind.__name__ in SCALERS:
        model = _restored_scaler(kind, fields, state)
    else:
        model = name_encoded_columns(kind(fields.take("steps", list)))
    fields.finish()
    return model


def _restored_scaler(kind: Any, fields: Fields, state: State) -> Any:
    param_names, learned = SCALERS[kind.__name__]
    params = fields.part("params", optional=False)
    scaler = kind(**{name: params.take(name) for name in ("copy", *param_names)})
    scaler.set_output(transform=fields.choice("output", None, "pandas", "polars"))
    restore_inputs(scaler, fields)
    fitted = fields.part("fitted", optional=state["inputs"] is None)
    if fitted is None:
        return scaler
    for attribute in learned:
        name = attribute.removesuffix("_")
        if attribute == "n_samples_seen_":
            value = fitted.take(name)
        else:
            value = fitted.array(name, scaler.n_features_in_, optional=True)
        setattr(scaler, attribute, value)
    return scaler
