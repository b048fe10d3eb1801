"""Run every benchmark, or those named on the command line."""

import platform
import subprocess
import sys
import time
from importlib import import_module
from importlib.metadata import version

from threadpoolctl import threadpool_info

MODULES = (
    "logistic lasso active curved text embeddings vectors multilabel exporting intervals survey claims labelling "
    "experiments svm gaussian sizes analyst cluster scale references ablations"
)

if __name__ == "__main__":
    jobs, missing = {}, []
    for module in MODULES.split():
        if sys.argv[1:] and set(sys.argv[1:]) <= set(jobs):
            break
        try:
            jobs |= {job.__name__: job for job in import_module(module).JOBS}
        except ModuleNotFoundError as error:
            missing.append(f" Those of {module}.py need {error.name}.")
    if (unknown := set(sys.argv[1:]) - set(jobs)) or (missing and not sys.argv[1:]):
        sys.exit(f"Cannot run {', '.join(unknown) or 'them all'}. Choose from: {', '.join(jobs)}.{''.join(missing)}")
    if len(names := sys.argv[1:] or list(jobs)) > 1:
        # A process for each, so that no job inherits another's memory or threads.
        failed = [name for name in names if subprocess.run([sys.executable, __file__, name], check=False).returncode]
        sys.exit(f"Failed: {', '.join(failed)}." if failed else 0)
    packages = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", "scikit-learn"))
    threads, start = threadpool_info()[0]["num_threads"], time.perf_counter()
    print(f"[{names[0]}] Python {platform.python_version()}, {packages}, {threads} threads", flush=True)
    jobs[names[0]]()
    print(f"    The job took {time.perf_counter() - start:.0f} s.")
