"""The public calls that label a table, and what they share."""
