"""Turn a table's columns into the numbers that a model takes."""
