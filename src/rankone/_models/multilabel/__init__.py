"""Kernel least squares for rows that each have several labels, or none."""
