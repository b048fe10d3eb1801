"""Kernel logistic regression and kernel ridge regression."""
