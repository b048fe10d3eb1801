"""Score and tune models by leave-one-out."""
