"""Kernels for `SVC`. Sums, products and positive multiples of kernels are kernels: `2 * RBF(0.5) + Linear()`."""

from rankone.kernels._base import Kernel
from rankone.kernels._standard import RBF, Delta, FeatureMap, Function, Linear, Polynomial

__all__ = ["RBF", "Delta", "FeatureMap", "Function", "Kernel", "Linear", "Polynomial"]
