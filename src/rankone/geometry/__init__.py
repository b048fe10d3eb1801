"""The exact shapes of a model's decisions, and conversions between Gaussian and softmax models."""

from rankone.geometry._boundary import Boundary, boundary
from rankone.geometry._choices import effective_choices
from rankone.geometry._conversions import to_gaussian, to_logistic, to_softmax
from rankone.geometry._regions import classes_without_region, softmax_can_draw

__all__ = [
    "Boundary",
    "boundary",
    "classes_without_region",
    "effective_choices",
    "softmax_can_draw",
    "to_gaussian",
    "to_logistic",
    "to_softmax",
]
