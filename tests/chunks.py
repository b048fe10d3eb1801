"""Arrays in awkward partitions, and partitions that misbehave. Workers import this too."""

import os
import signal

import dask.array as da
import numpy as np


def uneven(n_rows, seed=0, count=5):
    """Lengths that include 0 and 1."""
    cuts = np.sort(np.random.default_rng(seed).integers(1, n_rows + 1, count))
    return tuple(np.diff([0, 0, 1, *cuts, n_rows]).tolist())


def chunked(*arrays, lengths=None):
    lengths = lengths or uneven(len(arrays[0]))
    return [da.from_array(array, chunks=(lengths, *array.shape[1:])) for array in arrays]


def die_once(block, folder, at_read, block_id=None):
    """Kill the worker that reads the third partition for the `at_read`th time."""
    if block_id[0] == 2:
        reads = len(list(folder.iterdir())) + 1
        (folder / str(reads)).write_text(str(os.getpid()))
        if reads == at_read:
            os.kill(os.getpid(), signal.SIGKILL)
    return block
