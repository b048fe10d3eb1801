"""Results as records, and records as text for people."""
