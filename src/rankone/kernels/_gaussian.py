"""A block of the RBF kernel, most of whose time is the exponential."""

from rankone._core.compiled import compiled, vector_exp
from rankone._core.types import Array


@compiled
def gaussian_in_place(products: Array, row_halves: Array, column_halves: Array) -> None:
    """Turn x·z into exp(x·z − ‖x‖²/2 − ‖z‖²/2). Values below 1e-100 become 0."""
    for i in range(products.shape[0]):
        row, half = products[i], row_halves[i]
        for j in range(len(row)):
            x = min(row[j] - half - column_halves[j], 0.0)
            row[j] = vector_exp(x) if x > -230.0 else 0.0
