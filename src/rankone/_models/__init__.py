"""Estimators: the lowest layer that knows labels, data frames and scikit-learn."""
