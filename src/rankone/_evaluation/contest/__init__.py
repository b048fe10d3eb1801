"""Fit several families to one table, and rank them on one measure."""
