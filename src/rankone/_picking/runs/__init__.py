"""Choose the next runs of an experiment, from a table of candidates or from a space."""
