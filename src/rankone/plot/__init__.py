"""Figures. Each function draws on `ax`, or on the current axes, and returns them. None calls `show`."""

from rankone.plot._band import predictive_band
from rankone.plot._boundary import boundary
from rankone.plot._curves import coefficient_path, learning_curves, search_curves, solver_history
from rankone.plot._effects import effect, importances
from rankone.plot._experiment import best_so_far, front
from rankone.plot._held_out import calibration, confusion, residuals, suspects
from rankone.plot._intervals import coefficients, comparison, intervals
from rankone.plot._ranking import precision_recall, roc
from rankone.plot._recall import recall_curve
from rankone.plot._simulation import simulation

__all__ = [
    "best_so_far",
    "boundary",
    "calibration",
    "coefficient_path",
    "coefficients",
    "comparison",
    "confusion",
    "effect",
    "front",
    "importances",
    "intervals",
    "learning_curves",
    "precision_recall",
    "predictive_band",
    "recall_curve",
    "residuals",
    "roc",
    "search_curves",
    "simulation",
    "solver_history",
    "suspects",
]
