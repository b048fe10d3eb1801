"""Scoring and tuning estimators by leave-one-out."""
