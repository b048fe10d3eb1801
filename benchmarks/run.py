"""Run every benchmark, or those named on the command line."""

import platform
import sys
from importlib.metadata import version

import ablations
import active
import analyst
import cluster
import curved
import gaussian
import intervals
import labelling
import lasso
import logistic
import scale
import sizes
import svm
import text
from threadpoolctl import threadpool_info

JOBS = {
    job.__name__: job
    for module in (
        logistic,
        lasso,
        active,
        curved,
        text,
        intervals,
        labelling,
        svm,
        gaussian,
        sizes,
        analyst,
        cluster,
        scale,
        ablations,
    )
    for job in module.JOBS
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(JOBS):
        sys.exit(f"No benchmark {', '.join(unknown)}. Choose from: {', '.join(JOBS)}")
    packages = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", "scikit-learn"))
    print(f"Python {platform.python_version()}, {packages}, {threadpool_info()[0]['num_threads']} threads")
    for name in sys.argv[1:] or JOBS:
        JOBS[name]()
