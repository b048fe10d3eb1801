"""Arrays in, one frozen solution with its certificate out."""
