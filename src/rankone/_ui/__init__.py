"""The command, the labelling page, and the views of results. They hold no rules."""
