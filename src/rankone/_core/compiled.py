"""How loops are compiled. Numba is slow to import, so it loads when one first runs."""

import functools
import pickle
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numpy as np

from rankone._core.background import on_another_thread

Function = TypeVar("Function", bound=Callable[..., Any])

# A loop reads and writes no files, so these come from Numba's cache, before the loop has run.
CACHE_ERRORS = (OSError, EOFError, pickle.UnpicklingError)


def compiled(function: Function, fastmath: tuple[str, ...] = ("contract",)) -> Function:
    """Compile a loop with Numba: serial, free of the GIL, and cached on disk where that is possible.

    A compiled loop calls no other, except the helpers here: the cache would miss a change to a callee in another file.
    """
    loop: Callable[..., Any] | None = None

    def compile_and_run(*args: Any) -> Any:
        nonlocal loop
        # Numba keeps what it compiled but could not write, so a second try needs no compiling.
        for _ in range(2):
            with suppress(*CACHE_ERRORS):
                cached = _compile(function, fastmath, cache=True)
                result = cached(*args)
                loop = cached
                return result
        loop = _compile(function, fastmath, cache=False)
        return loop(*args)

    @functools.wraps(function)
    def call(*args: Any) -> Any:
        if loop is not None:
            try:
                return loop(*args)
            except CACHE_ERRORS:
                # Arguments of new types make Numba compile again, so its cache can fail here too.
                pass
        # While it compiles, LLVM calls back into Python, where the main thread would lose a Ctrl-C.
        with on_another_thread(compile_and_run, *args) as outcome:
            return outcome()

    return cast(Function, call)


def compiled_sums(function: Function) -> Function:
    """Compile a loop that may add up in any order, which lets a dot product vectorise."""
    return compiled(function, ("contract", "reassoc"))


def compiled_strictly(function: Function) -> Function:
    """Compile a loop that rounds after every operation, as NumPy does."""
    return compiled(function, ())


def vector_exp(x: float) -> float:
    """Give exp(x) in a compiled loop, to about its last digit for abs(x) ≤ 700.

    It vectorises, and the C library's does not.
    """
    # Adding this leaves the nearest integer in a float's low bits.
    rounder = 1.5 * 2.0**52
    rounded = x * 1.4426950408889634 + rounder
    k = rounded - rounder
    # log 2, split so that its product with a small integer is exact.
    r = x - k * 0.6931471803691238 - k * 1.9082149292705877e-10
    square = r * r
    even = 1 / 720 + square * (1 / 40320 + square * (1 / 3628800 + square * (1 / 479001600)))
    even = 1 + square * (1 / 2 + square * (1 / 24 + square * even))
    odd = 1 / 5040 + square * (1 / 362880 + square * (1 / 39916800 + square * (1 / 6227020800)))
    odd = 1 + square * (1 / 6 + square * (1 / 120 + square * odd))
    return (even + r * odd) * np.int64((np.float64(rounded).view(np.int64) + 1023) << 52).view(np.float64)


def odds_and_miss(score: float, against: float) -> tuple[float, float]:
    """In a compiled loop, give a score's smaller odds, and the chance of the wrong class, whose sign is `against`."""
    size = abs(score)
    smaller = vector_exp(-size) if size < 700.0 else 0.0
    return smaller, (smaller if against * score < 0.0 else 1.0) / (1.0 + smaller)


def two_sum(total: float, term: float) -> tuple[float, float]:
    """In a compiled loop, give a sum, and exactly what its rounding lost.

    A plain running sum of many like terms gathers more rounding than an error bound allows for.
    """
    rounded = total + term
    taken = rounded - total
    return rounded, (total - (rounded - taken)) + (term - taken)


def product_row(features: Any, row: int, out: Any) -> None:
    """In a compiled loop, put in `out` the products of one row with all of them, given as (features, rows)."""
    for k in range(len(out)):
        out[k] = 0.0
    for feature in range(len(features)):
        values = features[feature]
        own = values[row]
        for k in range(len(out)):
            out[k] += own * values[k]


def prefetch(array: Any, index: int) -> None:
    """In a compiled loop, start to load this entry of a vector from memory, and do not wait for it.

    `ablate_prefetch` in benchmarks/ablations.py measures what this saves.
    """


@functools.cache
def _register_helpers() -> None:
    """Teach Numba the helpers here, so that compiled loops can call them."""
    import numba.extending
    from llvmlite import ir

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        """Write the LLVM instruction for `prefetch`."""
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), ir.IntType(8).as_pointer())
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        # A read, of data, to be kept in every level of cache.
        builder.call(
            builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind),
            [address, word(0), word(3), word(1)],
        )
        return context.get_dummy_value()

    # They keep flags of their own, since adding in another order would undo their care with rounding.
    for helper in (vector_exp, odds_and_miss, two_sum, product_row):
        numba.extending.register_jitable(forceinline=True, fastmath={"contract"})(helper)
    instruction = numba.extending.intrinsic(lambda _, array, index: (numba.types.none(array, index), emit))
    numba.extending.overload(prefetch, strict=False)(
        lambda array, index: lambda array, index: instruction(array, index)
    )


@functools.cache
def _compile(function: Callable[..., Any], fastmath: tuple[str, ...], *, cache: bool) -> Any:
    """Wrap a function with Numba, which compiles it on its first call."""
    import numba

    jit: Any = numba.njit
    _register_helpers()
    options = {"nogil": True, "error_model": "numpy", "fastmath": set(fastmath)}
    try:
        loop = jit(cache=cache, **options)(function)
    except RuntimeError:
        # No folder is writable.
        loop = jit(**options)(function)
    # Under NUMBA_DISABLE_JIT the loop runs as Python, where overflow would warn.
    return np.errstate(all="ignore")(function) if loop is function else loop
