"""Feature maps for `BasisRegression` and `optimal_design`. Each is also a scikit-learn transformer."""

from rankone.basis._polynomial import Polynomial
from rankone.basis._radial import Radial

__all__ = ["Polynomial", "Radial"]
