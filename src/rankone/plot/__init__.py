"""Figures. Each function draws on `ax`, or on the current axes, and returns them. None calls `show`."""

from rankone.plot._boundary import boundary

__all__ = ["boundary"]
