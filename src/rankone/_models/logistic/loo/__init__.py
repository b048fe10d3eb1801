"""Leave-one-out for logistic models. Each takes arrays and a solution, and returns bounded held-out scores."""
