"""Solvers of the logistic problem. Each takes arrays, and returns a frozen solution with its certificate."""
