"""Arrays and a solution in, held-out scores and their error bounds out."""
