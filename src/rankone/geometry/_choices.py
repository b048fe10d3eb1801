"""How many different models a bound on the weights allows."""

import math

from rankone._core.inputs import require_count, require_number


def effective_choices(radius: float, epsilon: float, n_features: int = 2, *, log: bool = False) -> float:
    """Work out about how many logistic models with `||w||_2 <= radius` differ by `epsilon` in some log-probability.

    For inputs in [-1, 1], a log-probability changes by at most the L1 distance between two weights. So
    this is the volume of the L2 ball over that of an L1 ball of radius `epsilon`. It soon passes the
    largest float, and is then infinite: `log` gives its natural logarithm.

    Parameters
    ----------
    radius : float
        The bound on the weights' length.
    epsilon : float
        The least difference in a log-probability that counts.
    n_features : int
    log : bool, default=False

    Examples
    --------
    >>> from rankone import geometry
    >>> round(geometry.effective_choices(5, 0.5, 2))
    157
    """
    require_number("radius", radius, minimum=0, inclusive=False)
    require_number("epsilon", epsilon, minimum=0, inclusive=False)
    d = require_count("n_features", n_features, minimum=1)
    per_feature = math.log(math.sqrt(math.pi) / 2) + math.log(radius) - math.log(epsilon)
    logarithm = d * per_feature + math.lgamma(d + 1) - math.lgamma(d / 2 + 1)
    if log:
        return logarithm
    return math.exp(logarithm) if logarithm < 709.78 else math.inf
