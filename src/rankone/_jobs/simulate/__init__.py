"""Replay a labelled table as if its labels were unknown, to see what an aim would have saved."""
