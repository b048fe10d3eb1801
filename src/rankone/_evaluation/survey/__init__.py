"""What a random sample of labels, and predictions for every row, say of a whole table."""
