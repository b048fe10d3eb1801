"""Leave-one-out under an L1 or elastic-net penalty.

1. Every row takes one proximal Newton step from the full optimum, with no pass over the rows.
2. Rows whose bound is too large go on in batches, each with its own Hessian once the shared one is too far off.
3. The few that stall are refitted.
"""
