"""LAPACK's triangular factors and inverses, called without the GIL, so that threads can work on several at once.

SciPy's own wrappers hold it. Each function here reads one triangle, by default the lower, of a square array of floats
in Fortran's order. It writes its answer into that array, and returns it.
"""

import ctypes
import functools
from typing import Any

import numpy as np
from scipy.linalg import cython_lapack

from rankone._core.types import Array

STRIP = 64
PREFIXES: dict[np.dtype[Any], str] = {np.dtype(np.float32): "s", np.dtype(np.float64): "d"}


def factor(symmetric: Array, *, lower: bool = True) -> Array:
    """Find the Cholesky factor of a positive definite matrix."""
    return _in_place("potrf", symmetric, b"L" if lower else b"U")


def invert_factored(triangle: Array, *, lower: bool = True) -> Array:
    """Find the inverse of the matrix that has this Cholesky factor."""
    return _in_place("potri", triangle, b"L" if lower else b"U")


def invert_lower(lower: Array) -> Array:
    """Find the inverse of a lower triangular matrix."""
    return _in_place("trtri", lower, b"L", b"N")


def mirrored(lower: Array) -> Array:
    """Copy the lower triangle to the upper one, a strip at a time so that it stays in the cache."""
    for start in range(0, len(lower), STRIP):
        stop = start + STRIP
        corner = np.tril(lower[start:stop, start:stop])
        lower[start:stop, start:stop] = corner + np.tril(corner, -1).T
        lower[start:stop, stop:] = lower[stop:, start:stop].T
    return lower


def _in_place(name: str, matrix: Array, *flags: bytes) -> Array:
    order = len(matrix)
    is_plain = matrix.flags.f_contiguous and matrix.flags.behaved
    assert order and is_plain and matrix.shape == (order, order)
    size = ctypes.byref(ctypes.c_int(order))
    status = ctypes.c_int(0)
    routine = _routine(PREFIXES[matrix.dtype] + name, len(flags) + 4)
    routine(*flags, size, matrix.ctypes.data, size, ctypes.byref(status))
    if status.value:
        raise np.linalg.LinAlgError("The matrix is singular, or not positive definite.")
    return matrix


@functools.cache
def _routine(name: str, n_arguments: int) -> Any:
    """Find a routine among those that SciPy exports for compiled code. All their arguments are pointers."""
    capsule = cython_lapack.__pyx_capi__[name]
    name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
    pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * n_arguments)(pointer_of(capsule, name_of(capsule)))
