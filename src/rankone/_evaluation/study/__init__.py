"""Tune, fit and score one family on the labelled rows of a table, and describe the result."""
