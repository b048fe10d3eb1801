"""Time adelie's path on the arrays in a folder, at one tolerance. It runs in its own environment."""

import sys
from pathlib import Path

import adelie
import numpy as np

from harness import best_time

folder, tol = Path(sys.argv[1]), float(sys.argv[2])
X, y, Cs = (np.load(folder / f"{name}.npy") for name in ("X", "y", "Cs"))
# It is given the column order that it prefers, and the better number of threads.
X, options = np.asfortranarray(X), {"early_exit": False, "progress_bar": False, "tol": tol, "irls_tol": tol}
runs = [
    best_time(
        lambda n=n: adelie.grpnet(X, adelie.glm.binomial(y * 1.0), lmda_path=1 / (Cs * len(y)), n_threads=n, **options),
        repeats=2,
    )
    for n in (1, 2)
]
seconds, state = min(runs, key=lambda run: run[0])
np.savez(folder / "found.npz", seconds=seconds, coefs=state.betas.toarray(), intercepts=state.intercepts)
