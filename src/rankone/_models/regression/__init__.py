"""Least squares and ridge regression on a basis."""
