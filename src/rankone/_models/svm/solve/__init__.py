"""Two-class support vector solutions.

    minimise  ½‖w‖² + Σ costᵢ·max(0, 1 − yᵢ(w·φᵢ + b))

The dual, in signed coefficients β = y·α with w = Σ βᵢφᵢ, is

    maximise  y·β − ½ βᵀKβ,   0 ≤ yᵢβᵢ ≤ costᵢ,   Σ β = 0 if there is an intercept.

A row's `score` is w·φ, without b, and its `residual` is y − score.
"""
