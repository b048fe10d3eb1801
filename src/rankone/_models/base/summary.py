"""A table of coefficients with their uncertainty."""

from typing import Any

import numpy as np
from scipy.special import ndtri, stdtrit

from rankone._core.inputs import require_share
from rankone._core.types import Array

MAXIMUM_LIKELIHOOD = "maximum likelihood"
POSTERIOR = "posterior approximation"


def summary_table(
    method: str,
    names: list[str],
    coef: Array,
    errors: Array | None,
    freedom: Array | None,
    *,
    level: float,
    classes: Array | None = None,
    odds: bool = False,
    residual_freedom: float = np.inf,
) -> Any:
    """Tabulate coefficients with their uncertainty.

    The arrays are (classes or 1, names). `method` shows above the names, and is kept in `attrs`.
    """
    import pandas as pd

    require_share("level", level)
    columns = {"coef": coef}
    with np.errstate(all="ignore"):
        if errors is not None:
            tail = (1 + level) / 2
            half_width = errors * (stdtrit(residual_freedom, tail) if 0 < residual_freedom < np.inf else ndtri(tail))
            columns |= {"std_error": errors, "lower": coef - half_width, "upper": coef + half_width}
        for name, source in (("odds_ratio", "coef"), ("odds_lower", "lower"), ("odds_upper", "upper")):
            if odds and source in columns:
                columns[name] = np.exp(columns[source])
    if freedom is not None:
        columns["effective_dof"] = freedom
    index = pd.Index(names) if classes is None else pd.MultiIndex.from_product([classes, names])
    table = pd.DataFrame({name: values.ravel() for name, values in columns.items()}, index=index)
    table.columns.name = method
    table.attrs = {"method": method, "level": level, "effective_dof": None if freedom is None else float(freedom.sum())}
    return table
