"""Gaussian classes: linear and quadratic discriminants, and naive Bayes."""
