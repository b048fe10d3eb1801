"""The column to predict."""
