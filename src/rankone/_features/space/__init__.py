"""The runs that could be made, given by ranges and rules in place of a table. docs/experiments.md has the format."""
