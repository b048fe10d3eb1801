"""Columns of text as numbers: bags of terms, and sentence embeddings."""
