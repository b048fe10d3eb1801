"""Which rows to label next, as functions of a snapshot."""
