"""Run every benchmark, or those named on the command line."""

import platform
import sys
from importlib import import_module
from importlib.metadata import version

from threadpoolctl import threadpool_info

MODULES = "logistic lasso active curved text intervals labelling svm gaussian sizes analyst cluster scale ablations"

if __name__ == "__main__":
    jobs, missing = {}, []
    for module in MODULES.split():
        try:
            jobs |= {job.__name__: job for job in import_module(module).JOBS}
        except ModuleNotFoundError as error:
            missing.append(f" Those of {module}.py need {error.name}.")
    if (unknown := set(sys.argv[1:]) - set(jobs)) or (missing and not sys.argv[1:]):
        sys.exit(f"Cannot run {', '.join(unknown) or 'them all'}. Choose from: {', '.join(jobs)}.{''.join(missing)}")
    packages = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", "scikit-learn"))
    print(f"Python {platform.python_version()}, {packages}, {threadpool_info()[0]['num_threads']} threads")
    for name in sys.argv[1:] or jobs:
        print(f"[{name}]", flush=True)
        jobs[name]()
