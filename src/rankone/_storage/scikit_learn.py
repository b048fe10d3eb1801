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
    from sklearn.base import clone

    if hasattr(model, "steps"):
        return {"steps": [tuple(step) for step in model.steps]}
    params, learned = SCALERS[type(model).__name__]
    # What `set_output` chose shows only in the output, and the next step may count on it.
    container = type(clone(model).fit_transform(np.eye(2))).__module__.partition(".")[0]
    return {
        "params": {name: getattr(model, name) for name in ("copy", *params)},
        "output": None if container == "numpy" else container,
        "inputs": (inputs := inputs_state(model)),
        "fitted": inputs and {name.rstrip("_"): getattr(model, name) for name in learned},
    }


def from_state(kind: Any, state: State) -> Any:
    from rankone._evaluation.table_pipeline import name_encoded_columns

    fields = Fields(state, kind.__name__)
    if kind.__name__ in SCALERS:
        (names, learned) = SCALERS[kind.__name__]
        params = fields.part("params", optional=False)
        model = kind(**{name: params.take(name) for name in ("copy", *names)})
        model.set_output(transform=fields.choice("output", None, "pandas", "polars"))
        restore_inputs(model, fields)
        fitted = fields.part("fitted", optional=state["inputs"] is None)
        for name in learned if fitted else ():
            is_count = name == "n_samples_seen_"
            value = fitted.take(name[:-1]) if is_count else fitted.array(name[:-1], model.n_features_in_, optional=True)
            setattr(model, name, value)
    else:
        model = name_encoded_columns(kind(fields.take("steps", list)))
    fields.finish()
    return model
