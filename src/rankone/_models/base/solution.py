"""What every solver returns."""

from dataclasses import dataclass
from typing import Literal, get_args

from rankone._core.state import Fields
from rankone._core.types import Array

Status = Literal["optimal", "stopped_early", "not_converged", "separated"]


@dataclass(frozen=True)
class Certificate:
    """How near the optimum a fit is.

    Attributes
    ----------
    status : str
        "optimal" when `gap <= tol * objective`, or when rounding allows no smaller gap;
        "separated" when no finite optimum exists; otherwise "not_converged".
    objective : float
        `C * sum(loss) + penalty` at the fit, or `sum(loss)` when C is infinite.
    gap : float
        A proven upper bound on `objective - optimum`, up to rounding.
    n_iter : int
        The steps that the solver took.

    Examples
    --------
    >>> from rankone import LogisticRegression, datasets
    >>> X, y = datasets.make_gaussians(100, random_state=0)
    >>> proof = LogisticRegression().fit(X, y).certificate_
    >>> proof.status, proof.gap <= 1e-8 * proof.objective
    ('optimal', True)
    """

    status: Status
    objective: float
    gap: float
    n_iter: int


def summed(proofs: list[Certificate]) -> Certificate:
    """Combine the proofs of separate problems into one, for the sum of their objectives."""
    is_optimal = all(proof.status == "optimal" for proof in proofs)
    return Certificate(
        status="optimal" if is_optimal else "not_converged",
        objective=sum(proof.objective for proof in proofs),
        gap=sum(proof.gap for proof in proofs),
        n_iter=sum(proof.n_iter for proof in proofs),
    )


def certificate_from(fields: Fields) -> Certificate:
    """Read the certificate in a model's state."""
    status = fields.choice("status", *get_args(Status))
    return Certificate(status, fields.take("objective", float), fields.take("gap", float), fields.take("n_iter", int))


@dataclass(frozen=True)
class Solution:
    """Weights (scores, width) with their certificate.

    When the classes are separated, the loss falls for ever along the direction `ray`.
    """

    weights: Array
    certificate: Certificate
    ray: Array | None = None
