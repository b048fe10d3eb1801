"""Kernels. Their sums, products and positive multiples are kernels too: `2 * RBF(0.5) + Linear()`."""

from rankone.kernels._base import Kernel
from rankone.kernels._standard import RBF, Additive, Delta, FeatureMap, Function, Laplace, Linear, Polynomial

__all__ = ["RBF", "Additive", "Delta", "FeatureMap", "Function", "Kernel", "Laplace", "Linear", "Polynomial"]
