"""Measures, intervals, calibration and inference, from held-out values and fitted terms."""
