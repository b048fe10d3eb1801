"""Small data for examples and experiments. Nothing is downloaded."""

from rankone.datasets._generators import load_binary_digits, make_gaussians, make_logistic, make_wave, wave
from rankone.datasets._papers import make_papers

__all__ = ["load_binary_digits", "make_gaussians", "make_logistic", "make_papers", "make_wave", "wave"]
