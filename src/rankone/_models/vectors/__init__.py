"""Kernel least squares on blocks of features: vectors, text and plain columns, with the classes' names as a prior."""
