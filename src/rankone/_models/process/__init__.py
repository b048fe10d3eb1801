"""A Gaussian process for the few runs of an experiment. It picks runs, and is not a family: no file holds it."""
